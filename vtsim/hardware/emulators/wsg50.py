"""A WSG 50 on a TCP port."""

import select
import socket
import struct
import time

from vtsim.hardware import wsg_frames
from vtsim.hardware.emulators.emulator import LOOPBACK, Emulator
from vtsim.hardware.emulators.fingers import Fingers
from vtsim.hardware.wsg_frames import Id, Status

_SPEEDS, _ACCELERATIONS = (5.0, 420.0), (100.0, 5000.0)  # mm/s and mm/s^2
_STREAMED = (Id.FLAGS, Id.WIDTH, Id.FORCE)
_REQUESTS = {Id.HOME: "<B", Id.MOVE: "<Bff", Id.SET_FORCE: "<f", Id.ACKNOWLEDGE: "3s"} | dict.fromkeys(
    _STREAMED, "<BH"
)


class WSG50Emulator(Emulator):
    """Takes one client at a time, and the commands in `wsg_frames.Id`. Port 0 is any free one."""

    def __init__(self, fingers: Fingers, port: int = 0, homed: bool = True) -> None:
        super().__init__()
        self._fingers, self.homed, self.fast_stopped = fingers, homed, False
        self._listener = self._resources.enter_context(socket.create_server((LOOPBACK, port)))
        self._resources.callback(self.disconnect)
        self.host, self.port = self._listener.getsockname()
        self._client: socket.socket | None = None
        self._force, self._moving = 2 * fingers.force_range.high, False  # N, of both pads
        self._thread.start()

    def disconnect(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            self.fast_stopped |= not self._announced
            client.close()

    def _serve(self) -> None:
        client = self._client
        try:
            if client is None:
                if select.select([self._listener], [], [], 0.01)[0]:
                    self._accept()
                return
            if select.select([client], [], [], 0.002)[0]:
                if not (data := client.recv(4096)):
                    raise ConnectionError
                for command, payload in self._decoder.feed(data):
                    self._answer(command, payload)
            if self._moving and (self._fingers.arrived or self._fingers.blocked):
                self._end_move(Status.OK if self._fingers.arrived else Status.BLOCKED)
            for command, (period, due) in self._updates.items():
                if time.monotonic() >= due:
                    self._updates[command] = period, time.monotonic() + period
                    self._send(command, Status.OK, self._reading(command))
        except (OSError, ValueError):  # the second is of a socket that another thread closed
            self.disconnect()

    def _accept(self) -> None:
        self._decoder, self._announced = wsg_frames.Decoder(), False
        self._updates: dict[int, tuple[float, float]] = {}
        self._client = self._listener.accept()[0]
        self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.settimeout(1.0)

    def _send(self, command: int, status: int, data: bytes = b"") -> None:
        for piece in self.wire(wsg_frames.encode(command, struct.pack("<H", status) + data)):
            if (client := self._client) is not None:
                client.sendall(piece)

    def _answer(self, command: int, payload: bytes | None) -> None:
        if payload is None:
            self._send(command, Status.BAD_CHECKSUM)
        elif command not in list(Id):
            self._send(command, Status.UNKNOWN_COMMAND)
        elif len(payload) != struct.calcsize(layout := _REQUESTS.get(Id(command), "")):
            self._send(command, Status.BAD_FORMAT)
        elif command in (Id.HOME, Id.MOVE):
            self._start(command, struct.unpack(layout, payload))
        else:
            status = self._obey(command, struct.unpack(layout, payload))
            self._send(command, status, self._reading(command) if status == Status.OK else b"")

    def _obey(self, command: int, values: tuple[float, ...]) -> Status:
        fingers = self._fingers
        if command == Id.SET_FORCE:
            if not fingers.force_range.low <= values[0] / 2 <= fingers.force_range.high:
                return Status.OUT_OF_RANGE
            self._force = values[0]
            if self._moving and fingers.command is not None:
                fingers.move(fingers.command[0], self._force / 2)
        elif command in (Id.STOP, Id.FAST_STOP):
            self.fast_stopped |= command == Id.FAST_STOP
            self._end_move(Status.ABORTED)
            fingers.move(min(max(fingers.width, 0), fingers.stroke), self._force / 2)
        elif command in _STREAMED:
            self._updates.pop(command, None)
            if int(values[0]) & 1:
                self._updates[command] = values[1] / 1e3, time.monotonic() + values[1] / 1e3
        self.fast_stopped &= command != Id.ACKNOWLEDGE
        self._announced |= command == Id.DISCONNECT
        return Status.OK

    def _start(self, command: int, values: tuple[float, ...]) -> None:
        stroke = self._fingers.stroke
        width, speed = (stroke, _SPEEDS[0]) if command == Id.HOME else (round(values[1], 3) / 1e3, values[2])
        refusals = {
            Status.ACCESS_DENIED: self.fast_stopped,
            Status.NOT_HOMED: command == Id.MOVE and not self.homed,
            Status.ALREADY_RUNNING: self._moving,
            Status.OUT_OF_RANGE: not (0 <= width <= stroke and _SPEEDS[0] <= speed <= _SPEEDS[1]),
        }
        status = next((status for status, applies in refusals.items() if applies), Status.PENDING)
        if status == Status.PENDING:
            self._fingers.move(width, self._force / 2)
            self._moving, self.homed = command == Id.MOVE, True
        self._send(command, status)
        if (command, status) == (
            Id.HOME,
            Status.PENDING,
        ):  # at once: the simulation may be waiting for the driver
            self._send(command, Status.OK)

    def _end_move(self, status: Status) -> None:
        if self._moving:
            self._moving = False
            self._send(Id.MOVE, status)

    def _reading(self, command: int) -> bytes:
        fingers, forces = self._fingers, self._fingers.force_range
        if command == Id.FLAGS:
            states = {
                wsg_frames.HOMED: self.homed,
                wsg_frames.MOVING: self._moving,
                wsg_frames.FAST_STOPPED: self.fast_stopped,
            }
            return struct.pack("<I", sum(flag for flag, on in states.items() if on))
        numbers: dict[int, tuple[float, ...]] = {
            Id.WIDTH: (1e3 * fingers.width,),
            Id.FORCE: (2 * fingers.pressing,),
            Id.GET_FORCE: (self._force,),
            Id.LIMITS: (
                1e3 * fingers.stroke,
                *_SPEEDS,
                *_ACCELERATIONS,
                2 * forces.low,
                *[2 * forces.high] * 2,
            ),
        }
        return b"".join(struct.pack("<f", number) for number in numbers.get(command, ()))
