"""The WSG's binary frames: AA AA AA, an id, the payload's length, the payload and a checksum."""

import binascii
import struct
from collections.abc import Iterator
from enum import IntEnum

_PREAMBLE = b"\xaa\xaa\xaa"
_LONGEST = 64  # bytes of payload, beyond which the length itself must be damaged
# CCITT's table, which the WSG applies from the wrong end.
_TABLE = [binascii.crc_hqx(bytes([byte]), 0) for byte in range(256)]


class Id(IntEnum):
    DISCONNECT = 0x07
    HOME = 0x20
    MOVE = 0x21
    STOP = 0x22
    FAST_STOP = 0x23
    ACKNOWLEDGE = 0x24
    SET_FORCE = 0x32
    GET_FORCE = 0x33
    FLAGS = 0x40
    WIDTH = 0x43
    FORCE = 0x45
    LIMITS = 0x53


class Status(IntEnum):
    OK = 0
    UNAVAILABLE = 1
    NOT_HOMED = 3
    ALREADY_RUNNING = 4
    TIMEOUT = 7
    BAD_CHECKSUM = 11
    UNKNOWN_COMMAND = 14
    BAD_FORMAT = 15
    ACCESS_DENIED = 16
    FAILED = 18
    ABORTED = 19
    BAD_PARAMETER = 24
    PENDING = 26
    OUT_OF_RANGE = 28
    BLOCKED = 29


HOMED, MOVING, FAST_STOPPED, FAULTS = 1, 1 << 1, 1 << 12, 0b11111 << 14  # of the flags


def checksum(data: bytes | bytearray) -> int:
    crc = 0xFFFF
    for byte in data:
        crc = _TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    return crc


def encode(command: int, payload: bytes = b"") -> bytes:
    frame = _PREAMBLE + struct.pack("<BH", command, len(payload)) + payload
    return frame + struct.pack("<H", checksum(frame))


class Decoder:
    """Takes a stream in any pieces."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes | None]]:
        """Each frame's id and payload, which is None if the frame is damaged."""
        buffer = self._buffer
        buffer += data
        while (start := buffer.find(_PREAMBLE)) >= 0 and len(buffer) >= start + 6:
            del buffer[:start]
            command, length = struct.unpack_from("<BH", buffer, 3)
            if length <= _LONGEST and len(buffer) < length + 8:
                return
            if length <= _LONGEST and not checksum(frame := buffer[: length + 8]):
                del buffer[: length + 8]
                yield command, bytes(frame[6:-2])
            else:
                del buffer[:1]
                yield command, None
        del buffer[: start if start >= 0 else -2]
