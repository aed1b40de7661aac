"""The DH-Robotics AG-95 gripper, over Modbus RTU."""

import logging
import time
from collections.abc import Callable
from typing import Any

from vtsim.errors import check_count, check_range
from vtsim.hardware.device import TIMEOUT, Device, DeviceError
from vtsim.hardware.grippers import FORCE_RANGES

INITIALISE, FORCE, TARGET, SPEED, READY, STATE, POSITION = (
    0x0100,
    0x0101,
    0x0103,
    0x0104,
    0x0200,
    0x0201,
    0x0202,
)
LEAST_PERCENT, FULL_TRAVEL = 20, 1000
STROKE, FORCES = 0.095, FORCE_RANGES["ag95"]
_HOMING_TIME = 15.0  # s
_TRIES = 2


class AG95(Device):
    """A `Gripper`. Newtons are taken as linear in its percent, and width in its counts.

    Sources differ on which end is 1000, hence `reversed`. The first motion homes it, if it needs that.
    """

    stroke, force_range = STROKE, FORCES

    def __init__(
        self, port: str, device_id: int = 1, reversed: bool = False, timeout: float = TIMEOUT / 2
    ) -> None:
        from pymodbus.client import ModbusSerialClient

        check_count("device_id", device_id, 1, 247)
        logging.getLogger("pymodbus.logging").setLevel(logging.CRITICAL)  # its errors are raised here
        self._name, self._id, self._reversed, self._timeout = (
            f"the AG-95 on {port}",
            device_id,
            reversed,
            timeout,
        )
        self._client = ModbusSerialClient(port, baudrate=115200, timeout=timeout, retries=0)
        self._sent: tuple[int, int] | None = None
        self._lost = ""
        if "://" in port or not self._client.connect():
            raise DeviceError(f"{self._name}: the serial port can't be opened")
        try:
            self._read(READY)
        except BaseException:
            self.close()
            raise

    @property
    def width(self) -> float:
        if (counts := self._read(POSITION)) > FULL_TRAVEL:
            raise DeviceError(f"{self._name} gave the position {counts}, beyond {FULL_TRAVEL}; home it")
        return STROKE * self._oriented(counts) / FULL_TRAVEL

    @property
    def homed(self) -> bool:
        return self._read(READY) == 1

    def home(self) -> None:
        self._write(INITIALISE, 1)
        deadline, self._sent = time.monotonic() + _HOMING_TIME, None
        while not self.homed:
            if time.monotonic() > deadline:
                raise DeviceError(f"{self._name} did not home in {_HOMING_TIME:g} s")
            time.sleep(0.05)

    def grip(self, force: float) -> None:
        self.move(0.0, force)

    def move(self, width: float, force: float) -> None:
        check_range("the width", width, 0, STROKE, "m")
        check_range("an AG-95's force a pad", force, FORCES.low, FORCES.high, "N")
        if self._sent is None and not self.homed:
            self.home()
        share = (force - FORCES.low) / (FORCES.high - FORCES.low)
        # Rounded down, so that it never presses harder than was asked.
        wanted = (
            LEAST_PERCENT + int(share * (100 - LEAST_PERCENT) + 1e-6),
            self._oriented(round(width / STROKE * FULL_TRAVEL)),
        )
        if wanted != self._sent:
            self._write(FORCE, wanted[0])
            self._write(TARGET, wanted[1])
            self._sent = wanted

    def check(self) -> None:
        self._read(STATE)

    def close(self) -> None:
        self._lost = "is closed"
        self._client.close()

    def _oriented(self, counts: int) -> int:
        return FULL_TRAVEL - counts if self._reversed else counts

    def _read(self, register: int) -> int:
        return int(
            self._ask(lambda: self._client.read_holding_registers(register, device_id=self._id)).registers[0]
        )

    def _write(self, register: int, value: int) -> None:
        self._ask(lambda: self._client.write_register(register, value, device_id=self._id))

    def _ask(self, request: Callable[[], Any]) -> Any:
        from pymodbus import ModbusException

        if self._lost:  # a late answer would pass for the next request's
            raise DeviceError(f"{self._name} {self._lost}")
        for attempt in range(_TRIES):
            try:
                reply = request()
            except (ModbusException, OSError) as error:
                cause = error
                continue
            if attempt:  # a reply names no register, so a late twin must pass before the next request
                time.sleep(self._timeout)
            if reply.isError():
                raise DeviceError(
                    f"{self._name} refused a request, with Modbus exception {reply.exception_code}"
                )
            return reply
        self._lost = f"gave no sound answer in {_TRIES * self._timeout:g} s ({cause}); connect again"
        raise DeviceError(f"{self._name} {self._lost}")
