"""What every emulator shares."""

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from vtsim.hardware.device import Device

LOOPBACK = "127.0.0.1"


class Emulator(Device):
    """Serves in a thread. To rehearse a fault, set `wire` to what turns each message into the pieces sent."""

    def __init__(self) -> None:
        self.wire: Callable[[bytes], Iterable[bytes]] = lambda message: [message]
        self._resources, self._closing = ExitStack(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._resources.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            self._serve()

    def _serve(self) -> None:
        """Do what is due, and wait a few milliseconds at most."""
        raise NotImplementedError
