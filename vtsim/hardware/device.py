"""What every driver shares: its error, its closing, and readings that say when they have gone stale."""

import threading
import time
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")
TIMEOUT = 0.5  # s: of silence, after which a device counts as lost
CONNECT_TIMEOUT = 5.0  # s


class DeviceError(OSError):
    """A device is lost, stale or refusing. The message names it and the cause."""


class Device:
    """A context manager. Connecting never moves anything, and closing never lets go of a grip."""

    def close(self) -> None:
        pass

    def check(self) -> None:
        """Raise a `DeviceError` if it has gone silent."""

    def refresh(self) -> None:
        """Wait for a reading that was taken after this call."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Newest(Generic[T]):
    """The last value that a stream gave. `start` runs the stream in a thread."""

    def __init__(self, name: str, timeout: float) -> None:
        self._name, self._timeout, self._arrived = name, timeout, threading.Condition()
        self._value: T | None = None
        self._failure: Exception | None = None
        self._thread: threading.Thread | None = None
        self._stopping = False
        self.time, self.count = time.monotonic(), 0

    def put(self, value: T) -> None:
        with self._arrived:
            self._value, self.time, self.count = value, time.monotonic(), self.count + 1
            self._arrived.notify_all()

    def raise_failure(self) -> None:
        if self._failure is not None:
            raise DeviceError(f"{self._name}: {self._failure}") from self._failure

    def get(self) -> T:
        self.raise_failure()
        # After a pause of this whole process, the stream gets a moment to catch up.
        if self._value is None or time.monotonic() - self.time > self._timeout:
            self.wait(timeout=0.05)
        assert self._value is not None
        return self._value

    def wait(self, count: int = 1, timeout: float | None = None) -> None:
        """For `count` more values."""
        with self._arrived:
            wanted = self.count + count
            self._arrived.wait_for(lambda: self.count >= wanted or self._failure, timeout or self._timeout)
            if self.count < wanted:
                cause = self._failure or f"no reading for {time.monotonic() - self.time:.1f} s"
                raise DeviceError(f"{self._name}: {cause}")

    def start(self, poll: Callable[[], Any]) -> None:
        """Call `poll`, which may `put`, until `stop` or until it fails."""

        def run() -> None:
            try:
                while not self._stopping:
                    poll()
            except Exception as error:
                with self._arrived:
                    self._failure = error
                    self._arrived.notify_all()

        self._thread = threading.Thread(target=run, name=self._name, daemon=True)
        self._thread.start()

    def stop(self) -> bool:
        """Whether the thread has ended. It may be stuck in a device's own call."""
        self._stopping, self._failure = True, self._failure or DeviceError("it is closed")
        if self._thread is not None:
            self._thread.join(2 * self._timeout)
        return self._thread is None or not self._thread.is_alive()
