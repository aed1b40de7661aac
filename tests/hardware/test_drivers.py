"""Drivers and emulators against the published bytes, each without the other; then together, under faults."""

import itertools
import os
import socket
import struct
import threading
import time
import tty
from contextlib import contextmanager

import numpy as np
import pytest

from vtsim.errors import InputError
from vtsim.hardware import AG95, WSG50, DeviceError, NetFT, ag95, wsg_frames
from vtsim.hardware.emulators import AG95Emulator, Fingers, NetFTEmulator, WSG50Emulator
from vtsim.hardware.grippers import FORCE_RANGES

hexed = bytes.fromhex
WSG = {
    "empty": hexed("AA AA AA 01 00 00 E8 10"),
    "two bytes": hexed("AA AA AA 01 02 00 12 34 6D 66"),
    "homed": hexed("AA AA AA 20 02 00 00 00 B3 FD"),
    "pending": hexed("AA AA AA 21 02 00 1A 00 67 CB"),
    "moved": hexed("AA AA AA 21 02 00 00 00 28 04"),
    "unknown": hexed("AA AA AA 90 02 00 0E 00 FD 02"),
    "150": hexed("AA AA AA 30 06 00 00 00 00 00 16 43 DC CB"),
    "acknowledge": hexed("AA AA AA 24 03 00 61 63 6B DC B9"),
    "move": hexed("AA AA AA 21 09 00 00 00 00 48 42 00 00 C8 42 47 4C"),
}
DH = {
    "home": hexed("01 06 01 00 00 01 49 F6"),
    "force 30": hexed("01 06 01 01 00 1E 59 FE"),
    "target 500": hexed("01 06 01 03 01 F4 78 21"),
    "ready?": hexed("01 03 02 00 00 01 85 B2"),
    "state?": hexed("01 03 02 01 00 01 D4 72"),
    "position?": hexed("01 03 02 02 00 01 24 72"),
    "0": hexed("01 03 02 00 00 B8 44"),
    "1": hexed("01 03 02 00 01 79 84"),
    "2": hexed("01 03 02 00 02 39 85"),
}
START, STOP = hexed("12 34 00 02 00 00 00 00"), hexed("12 34 00 00 00 00 00 00")
LOAD = np.array([1.5, -2.0, 30.0, 0.1, -0.2, 0.05])


def wsg_fingers():
    return Fingers(FORCE_RANGES["wsg50"], 0.11)


def dh_fingers():
    return Fingers(ag95.FORCES, ag95.STROKE)


@contextmanager
def fails_within(seconds, words):
    start = time.monotonic()
    with pytest.raises(DeviceError, match=words):
        yield
    assert time.monotonic() - start < seconds + 2  # a loaded machine's share


def poll(read):
    for _ in range(1000):
        read()
        time.sleep(0.005)


def flipped(message, place=-3):
    damaged = bytearray(message)
    damaged[place] ^= 0x40
    return bytes(damaged)


def every_other(fault):
    count = itertools.count()
    return lambda message: fault(message) if next(count) % 2 == 0 else [message]


@pytest.mark.parametrize("frame", WSG.values(), ids=WSG)
def test_wsg_frames_match_the_published_bytes(frame):
    assert wsg_frames.encode(frame[3], frame[6:-2]) == frame
    assert list(wsg_frames.Decoder().feed(frame)) == [(frame[3], frame[6:-2])]


def test_wsg_frames_survive_any_cuts_and_noise():
    rng = np.random.default_rng(0)
    for _ in range(200):
        frames = [list(WSG.values())[k] for k in rng.integers(len(WSG), size=8)]
        junk = [flipped(frame, rng.integers(len(frame))) + rng.bytes(rng.integers(4)) for frame in frames]
        stream = b"".join(itertools.chain(*zip(junk, frames, strict=True))) + bytes(80)
        cuts, decoder = [0, *np.sort(rng.integers(len(stream), size=12)), len(stream)], wsg_frames.Decoder()
        found = [one for a, b in itertools.pairwise(cuts) for one in decoder.feed(stream[a:b])]
        assert [one for one in found if one[1] is not None] == [(f[3], f[6:-2]) for f in frames]


def test_the_wsg_driver_speaks_the_published_bytes():
    data = {
        0x53: struct.pack("<8f", 110, 5, 420, 100, 5000, 5, 80, 80),
        0x43: struct.pack("<f", 42),
        0x40: bytes(4),
    }
    canned, heard = {0x20: wsg_frames.encode(0x20, b"\x1a\0") + WSG["homed"], 0x21: WSG["pending"]}, []

    def serve():
        with server.accept()[0] as line:
            while request := line.recv(99):
                heard.append(request)
                command = request[3]
                line.sendall(
                    canned.get(command) or wsg_frames.encode(command, b"\0\0" + data.get(command, b""))
                )

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with WSG50(*server.getsockname(), speed=0.1) as gripper:
            assert gripper.width == pytest.approx(0.042)
            assert {request[3] for request in heard} == {0x53, 0x43}  # connecting only reads
            gripper.move(0.05, 10.0)
    assert WSG["acknowledge"] in heard and WSG["move"] in heard and heard[-1][3] == 0x07
    assert [request[6:-2] for request in heard if request[3] == 0x32] == [struct.pack("<f", 20)]


def test_the_wsg_emulator_speaks_the_published_bytes():
    fingers = wsg_fingers()
    with (
        WSG50Emulator(fingers) as emulator,
        socket.create_connection((emulator.host, emulator.port), 5) as line,
    ):
        answers = line.makefile("rb")
        line.sendall(wsg_frames.encode(0x90) + wsg_frames.encode(0x20, b"\0") + WSG["move"])
        replies = [answers.read(10) for _ in range(4)]
        assert [replies[0], *replies[2:]] == [WSG["unknown"], WSG["homed"], WSG["pending"]]
        fingers.width = 0.05
        assert answers.read(10) == WSG["moved"]
        line.sendall(wsg_frames.encode(0x32, struct.pack("<f", 4.9)) + flipped(WSG["acknowledge"]))
        assert [answers.read(10)[6] for _ in range(2)] == [28, 11]  # out of range, and a bad checksum


@pytest.mark.parametrize(
    "wire",
    [
        lambda message: [bytes([byte]) for byte in message],
        lambda message: [flipped(message) + message],
        lambda message: [b"\xaa\xaa", b"\x00junk" + message],
    ],
    ids=["split", "merged with a damaged twin", "noise"],
)
def test_the_wsg_driver_reads_through_a_bad_line(wire):
    fingers = wsg_fingers()
    with WSG50Emulator(fingers) as emulator:
        emulator.wire, fingers.width = wire, 0.061
        with WSG50(emulator.host, emulator.port) as gripper:
            gripper.grip(7.0)
            assert fingers.command == (0, 7.0) and gripper.width == pytest.approx(0.061)
    assert fingers.command == (0, 7.0) and not emulator.fast_stopped


def test_the_wsg_driver_asks_again_for_a_lost_answer_and_reports_a_lost_gripper():
    fingers, lost = wsg_fingers(), []
    with WSG50Emulator(fingers) as emulator, WSG50(emulator.host, emulator.port) as gripper:
        emulator.wire = lambda message: (
            [message] if message[3] != 0x32 or lost else lost.append(message) or []
        )
        gripper.grip(9.0)
        assert lost and fingers.command == (0, 9.0)
        with pytest.raises(InputError, match=r"2\.5 to 40"):
            gripper.grip(1.0)
        emulator.wire = lambda message: []
        with fails_within(0.5, "no reading"):
            poll(lambda: gripper.width)
        with fails_within(1.0, "no sound answer"):
            gripper.grip(10.0)
        emulator.disconnect()
        with fails_within(0.5, "closed the connection|reset"):
            poll(lambda: gripper.stream.raise_failure())


def test_the_ag95_driver_speaks_the_published_bytes():
    line, far_end = os.openpty()
    tty.setraw(far_end)
    heard = []

    def serve():
        while not heard or heard[-1] != DH["position?"]:
            heard.append(request := os.read(line, 8))
            ready = DH["1"] if DH["home"] in heard else DH["0"]
            os.write(line, {DH["ready?"]: ready, DH["position?"]: DH["2"]}.get(request, request))

    threading.Thread(target=serve, daemon=True).start()
    with AG95(os.ttyname(far_end)) as gripper:
        assert heard == [DH["ready?"]]
        gripper.move(0.0475, 45 + 115 / 8)
        assert gripper.width == pytest.approx(0.095 * 2 / 1000)
    assert [one for one in heard if one[1] == 6] == [DH["home"], DH["force 30"], DH["target 500"]]


def test_the_ag95_emulator_speaks_the_published_bytes_and_keeps_its_range():
    fingers = dh_fingers()
    with AG95Emulator(fingers, homed=False) as emulator, open(emulator.port, "r+b", 0) as line:  # noqa: PTH123

        def ask(request):
            line.write(request)
            return line.read(16)

        assert ask(DH["ready?"]) == DH["0"]
        assert all(ask(DH[name]) == DH[name] for name in ("home", "force 30", "target 500"))
        assert fingers.command == pytest.approx((0.0475, 45 + 115 / 8))
        fingers.pressing = 60.0
        assert ask(flipped(DH["home"]) + DH["state?"]) == DH["2"]
        assert ask(hexed("01 06 01 01 00 0A 59 F1"))[:3] == hexed("01 86 03")  # 10% is an illegal value


@pytest.mark.parametrize(
    "fault",
    [lambda m: [m[:3], m[3:]], lambda m: [flipped(m)], lambda m: []],
    ids=["split", "bad checksum", "lost"],
)
def test_the_ag95_driver_recovers_and_then_reports_silence(fault):
    fingers = dh_fingers()
    with AG95Emulator(fingers) as emulator, AG95(emulator.port) as gripper:
        emulator.wire, fingers.width = every_other(fault), 0.019
        assert gripper.width == pytest.approx(0.019)
        with pytest.raises(InputError, match="45 to 160"):
            gripper.grip(30.0)
        emulator.wire = lambda message: []
        with fails_within(0.5, "no sound answer"):
            gripper.check()


def test_an_unplugged_ag95_is_reported():
    emulator = AG95Emulator(dh_fingers())
    with AG95(emulator.port) as gripper:
        emulator.close()
        with fails_within(0.5, "AG-95"):
            gripper.check()


def test_the_netft_driver_speaks_the_published_bytes():
    with (
        NetFTEmulator(lambda: LOAD, units=("lbf", "lbf-in")) as page,
        socket.socket(type=socket.SOCK_DGRAM) as line,
    ):
        line.bind(("127.0.0.1", 0))
        line.settimeout(5)
        heard = []

        def serve():
            request, client = line.recvfrom(64)
            line.sendto(struct.pack(">3I6i", 1, 7, 0, 10_000, 0, -20_000, 0, 0, 10_000), client)
            heard.extend([request, line.recv(64)])

        (thread := threading.Thread(target=serve)).start()
        with NetFT(*line.getsockname(), page.http_port, timeout=2) as sensor:
            assert sensor.read() == pytest.approx([4.44822, 0, -8.89644, 0, 0, 0.112985], rel=1e-5)
        thread.join()
    assert heard == [START, STOP]


def test_the_netft_emulator_speaks_the_published_bytes():
    with NetFTEmulator(lambda: LOAD) as emulator, socket.socket(type=socket.SOCK_DGRAM) as line:
        line.settimeout(5)
        line.sendto(START, (emulator.host, emulator.port))
        first, second = (struct.unpack(">3I6i", line.recv(64)) for _ in range(2))
    assert (first[0], second[0], first[2]) == (1, 2, 0) and second[1] > first[1]
    assert np.divide(first[3:], 1e4) == pytest.approx([1.5, -2, 30, 100, -200, 50])  # N and N mm


def test_the_netft_driver_gives_no_wrong_reading():
    load = LOAD.copy()
    with (
        NetFTEmulator(load.copy) as emulator,
        NetFT(emulator.host, emulator.port, emulator.http_port) as sensor,
    ):
        for fault in (lambda m: [], lambda m: [m[:20], m[20:]], lambda m: [m, m]):
            emulator.wire = every_other(fault)
            load += 0.25
            time.sleep(0.05)
            sensor.refresh()
            assert sensor.read() == pytest.approx(load, abs=1e-3)
        load[0] = 200
        with fails_within(0.25, "saturated"):
            poll(sensor.read)
        emulator.wire = lambda message: []
        time.sleep(0.3)
        with fails_within(0.25, "no reading"):
            sensor.read()
