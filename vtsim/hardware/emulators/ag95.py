"""An AG-95 on a pseudo-terminal."""

import os
import select
import struct

from vtsim.hardware import ag95
from vtsim.hardware.emulators.emulator import Emulator
from vtsim.hardware.emulators.fingers import Fingers

_READ, _WRITE = 3, 6
_NO_FUNCTION, _NO_REGISTER, _BAD_VALUE = 1, 2, 3  # Modbus exceptions
_WRITABLE = {
    ag95.INITIALISE: (1, 0xA5),
    ag95.FORCE: range(ag95.LEAST_PERCENT, 101),
    ag95.TARGET: range(ag95.FULL_TRAVEL + 1),
    ag95.SPEED: range(1, 101),
}


class AG95Emulator(Emulator):
    """Device 1 on the serial port `port`."""

    def __init__(self, fingers: Fingers, homed: bool = True) -> None:
        import tty  # which Windows lacks

        from pymodbus.framer import FramerRTU

        super().__init__()
        self._fingers, self.homed, self._crc = fingers, homed, FramerRTU.compute_CRC
        self._line, far_end = os.openpty()
        for end in (self._line, far_end):
            self._resources.callback(os.close, end)
        tty.setraw(far_end)
        self.port, self._buffer = os.ttyname(far_end), b""
        self._settings = {ag95.INITIALISE: 0, ag95.FORCE: 100, ag95.TARGET: ag95.FULL_TRAVEL, ag95.SPEED: 100}
        self._thread.start()

    def _serve(self) -> None:
        if select.select([self._line], [], [], 0.01)[0]:
            self._buffer += os.read(self._line, 256)
        while len(self._buffer) >= 8:  # the length of both requests. A damaged one gets no answer.
            request = self._buffer[:8]
            sound = self._framed(request[:6]) == request
            self._buffer = self._buffer[8 if sound else 1 :]
            if sound and request[0] == 1:
                for piece in self.wire(
                    self._framed(b"\x01" + self._answer(*struct.unpack(">BHH", request[1:6])))
                ):
                    os.write(self._line, piece)

    def _framed(self, message: bytes) -> bytes:
        return message + int(self._crc(message)).to_bytes(2, "big")

    def _answer(self, function: int, register: int, value: int) -> bytes:
        if function == _READ:
            known, wanted = self._settings | self._readings(), range(register, register + value)
            if value and all(one in known for one in wanted):
                return struct.pack(f">BB{value}H", function, 2 * value, *(known[one] for one in wanted))
        elif function == _WRITE and value in _WRITABLE.get(register, ()):
            self._write(register, value)
            return struct.pack(">BHH", function, register, value)
        wrong = _BAD_VALUE if function == _WRITE and register in _WRITABLE else _NO_REGISTER
        return bytes([function | 0x80, wrong if function in (_READ, _WRITE) else _NO_FUNCTION])

    def _write(self, register: int, value: int) -> None:
        settings, forces = self._settings, ag95.FORCES
        settings[register] = value
        if register == ag95.INITIALISE:
            self.homed, settings[ag95.TARGET] = True, ag95.FULL_TRAVEL
        if self.homed and register in (ag95.INITIALISE, ag95.TARGET):
            share = (settings[ag95.FORCE] - ag95.LEAST_PERCENT) / (100 - ag95.LEAST_PERCENT)
            width = ag95.STROKE * (settings[ag95.TARGET] / ag95.FULL_TRAVEL)
            self._fingers.move(width, forces.low + share * (forces.high - forces.low))

    def _readings(self) -> dict[int, int]:
        fingers = self._fingers
        return {
            ag95.READY: int(self.homed),
            ag95.STATE: 1 if fingers.arrived else 2 if fingers.blocked else 0,
            ag95.POSITION: round(min(max(fingers.width / ag95.STROKE, 0), 1) * ag95.FULL_TRAVEL),
        }
