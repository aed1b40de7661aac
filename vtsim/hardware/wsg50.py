"""The Weiss WSG 50 gripper, over TCP."""

import queue
import socket
import struct
import time
from contextlib import suppress

from vtsim.errors import check_range
from vtsim.hardware import wsg_frames
from vtsim.hardware.device import CONNECT_TIMEOUT, TIMEOUT, Device, DeviceError, Newest
from vtsim.hardware.grippers import ForceRange
from vtsim.hardware.wsg_frames import Id, Status

_UPDATE_PERIOD = 10  # ms
_HOMING_TIME = 15.0  # s
_TRIES = 2
_ENDINGS = (Status.OK, Status.BLOCKED, Status.ABORTED)  # of an earlier move, which may come at any time


class WSG50(Device):
    """A `Gripper`. Its own unit of force is the two pads' sum; this class takes one pad's.

    `speed` (m/s) is of one finger against the other. The first motion homes it, if it needs that.
    """

    def __init__(self, host: str, port: int = 1000, speed: float = 0.04, timeout: float = TIMEOUT) -> None:
        check_range("speed", speed, 0.005, 0.42, "m/s")
        self._name, self._speed, self._timeout = f"the WSG 50 at {host}:{port}", speed, timeout
        try:
            self._socket = socket.create_connection((host, port), CONNECT_TIMEOUT)
        except OSError as error:
            raise DeviceError(f"{self._name} can't be reached: {error}") from error
        self._socket.settimeout(timeout / 5)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._decoder = wsg_frames.Decoder()
        self._replies: dict[int, queue.SimpleQueue[tuple[int, bytes]]] = {
            one: queue.SimpleQueue() for one in Id
        }
        self.stream: Newest[float] = Newest(self._name, timeout)
        self.stream.start(self._receive)
        self._sent: tuple[float, float] | None = None  # the width and force in effect
        try:
            stroke, *_, least, most, _ = self._read(Id.LIMITS, "<8f")
            self.stroke, self.force_range = stroke / 1e3, ForceRange(least / 2, most / 2)
            self._ask(Id.WIDTH, struct.pack("<BH", 1, _UPDATE_PERIOD))
        except BaseException:
            self.close()
            raise

    @property
    def width(self) -> float:
        return self.stream.get()

    @property
    def homed(self) -> bool:
        (flags,) = self._read(Id.FLAGS, "<I", bytes(3))
        if int(flags) & wsg_frames.FAULTS:
            raise DeviceError(f"{self._name} reports a fault (flags {int(flags):#x}); see its web page")
        return bool(int(flags) & wsg_frames.HOMED)

    def home(self) -> None:
        """Clear a fast stop, and open the fingers fully."""
        self.acknowledge()
        self._ask(Id.HOME, b"\x01", (Status.PENDING,))
        status = self._reply(Id.HOME, time.monotonic() + _HOMING_TIME)[0]
        if status != Status.OK:
            raise DeviceError(f"{self._name} failed to home: {_meaning(status)}")
        self._sent = None

    def acknowledge(self) -> None:
        """Clear a fast stop, such as a dropped connection leaves."""
        self._ask(Id.ACKNOWLEDGE, b"ack")

    def grip(self, force: float) -> None:
        self.move(0.0, force)  # its own grasp command needs the part's width

    def move(self, width: float, force: float) -> None:
        check_range("the width", width, 0, self.stroke, "m")
        check_range("a WSG 50's force a pad", force, self.force_range.low, self.force_range.high, "N")
        if self._sent is None and not self.homed:
            self.home()
        if self._sent == (width, force):
            return
        self._ask(Id.SET_FORCE, struct.pack("<f", 2 * force))
        payload = struct.pack("<Bff", 0, 1e3 * width, 1e3 * self._speed)
        status, _ = self._ask(Id.MOVE, payload, (Status.PENDING, Status.ALREADY_RUNNING))
        if status == Status.ALREADY_RUNNING and (self._sent is None or self._sent[0] != width):
            self._ask(Id.STOP)
            self._ask(Id.MOVE, payload, (Status.PENDING, Status.ALREADY_RUNNING))
        self._sent = width, force

    def check(self) -> None:
        self.stream.get()

    def refresh(self) -> None:
        self._ask(Id.GET_FORCE)  # updates that were already on their way come before its reply
        self._ask(Id.WIDTH, struct.pack("<BH", 1, _UPDATE_PERIOD))

    def close(self) -> None:
        with suppress(DeviceError):  # unannounced, the gripper would latch a fast stop
            self._ask(Id.DISCONNECT, tries=1)
        self.stream.stop()
        self._socket.close()

    def _receive(self) -> None:
        with suppress(TimeoutError):
            if not (data := self._socket.recv(4096)):
                raise ConnectionError("it closed the connection")
            for command, payload in self._decoder.feed(data):
                if payload is None or len(payload) < 2:
                    continue
                status = int.from_bytes(payload[:2], "little")
                if command == Id.WIDTH and status == Status.OK and len(payload) == 6:
                    self.stream.put(struct.unpack_from("<f", payload, 2)[0] / 1e3)
                if command in self._replies and self._replies[command].qsize() < 8:
                    self._replies[command].put((status, payload[2:]))

    def _reply(self, command: Id, deadline: float) -> tuple[int, bytes]:
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                return self._replies[command].get(timeout=0.02)
            self.stream.raise_failure()
        return Status.TIMEOUT, b""

    def _ask(
        self, command: Id, payload: bytes = b"", accepted: tuple[int, ...] = (Status.OK,), tries: int = _TRIES
    ) -> tuple[int, bytes]:
        """A request or a reply that is lost or damaged is tried again."""
        for _ in range(tries):
            self.stream.raise_failure()
            while not self._replies[command].empty():
                self._replies[command].get()
            try:
                self._socket.sendall(wsg_frames.encode(command, payload))
            except OSError as error:
                raise DeviceError(f"{self._name}: {error}") from error
            deadline = time.monotonic() + self._timeout
            status, data = self._reply(command, deadline)
            while command == Id.MOVE and status in _ENDINGS:
                status, data = self._reply(command, deadline)
            if status in accepted:
                return status, data
            if status not in (Status.TIMEOUT, Status.BAD_CHECKSUM):
                break
        raise DeviceError(f"{self._name} failed at {command.name}: {_meaning(status)}")

    def _read(self, command: Id, layout: str, payload: bytes = b"") -> tuple[float, ...]:
        data = self._ask(command, payload)[1]
        if len(data) != struct.calcsize(layout):
            raise DeviceError(f"{self._name} answered {command.name} with {len(data)} bytes")
        return struct.unpack(layout, data)


def _meaning(status: int) -> str:
    if status == Status.TIMEOUT:
        return "no sound answer came in time"
    if status == Status.ACCESS_DENIED:
        return "it is in a fast stop; clear that on its web page, or call acknowledge()"
    return next(
        (known.name.lower().replace("_", " ") for known in Status if known == status), f"status {status}"
    )
