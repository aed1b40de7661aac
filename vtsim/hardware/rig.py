"""Devices as one `GraspRig` or `ProbeRig`, which keeps time and stops when anything goes wrong."""

import math
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Protocol

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.geometry.poses import UNTURNED, as_quaternion
from vtsim.hardware.device import Device, DeviceError
from vtsim.hardware.rig_file import RigFile
from vtsim.hardware.safety import Guard

_TRAVEL_SPEED = 0.05  # m/s, on average


class Backdrop(Protocol):
    """The simulation behind the devices that are not real."""

    def tick(self, arm_step: np.ndarray, grip: tuple[float, float] | None) -> None:
        """With this tick's commands, which it needs for the devices that are real."""


class Rig(Device):
    """After any error or Ctrl-C the arm is stopped, the grip stays, and all is refused until `resume`.

    `resources` closes the devices, at the latest when the program ends.
    """

    def __init__(
        self,
        file: RigFile,
        rate: float,
        devices: Mapping[str, Any],
        resources: ExitStack,
        backdrop: Backdrop | None = None,
    ) -> None:
        self.file, self.period, self.devices, self.backdrop = file, 1 / rate, devices, backdrop
        self._finish = weakref.finalize(self, resources.close)
        self.guard = Guard(file.limits, self.period)
        self.paced = file.scene.realtime or any(file.devices[name].real for name in devices)
        self.missed_periods = self._ticks = 0
        self._opened = time.time(), time.monotonic()
        self._deadline: float | None = None
        self._halted = ""
        self._grip: tuple[float, float] | None = None
        self._sent = self._target = self._bias = np.zeros(3)
        self._driving = False
        self.resume()
        self.tare()

    gripper = property(lambda self: _Gripper(self))
    arm = property(lambda self: _Arm(self))
    touch = property(lambda self: _Sensor(self, "touch"))
    camera = property(lambda self: _Sensor(self, "camera"))
    force_sensor = property(lambda self: _Sensor(self, "force_sensor"))

    @property
    def tip_radius(self) -> float:
        assert self.file.probe is not None
        return self.file.probe.tip_radius

    @property
    def tip_offset(self) -> float:
        assert self.file.probe is not None
        return self.file.probe.tip_offset

    def device(self, name: str) -> Any:
        if name not in self.devices:
            raise InputError(f"this needs a [{name}] in the rig's file")
        return self.devices[name]

    def now(self) -> float:
        """Seconds since 1970, which never jump. A rig that doesn't keep to the clock counts its ticks."""
        return self._opened[0] + (
            time.monotonic() - self._opened[1] if self.paced else self._ticks * self.period
        )

    def tick(self) -> None:
        with self.guarded():
            self._ticks += 1
            self._deadline = (self._deadline or time.monotonic()) + self.period
            if self._grip is not None:
                self.devices["gripper"].move(*self._grip)
            if self._driving:
                self.devices["arm"].move_to(self._target)
            step, self._sent = self._target - self._sent, self._target
            if self.backdrop is not None:
                self.backdrop.tick(step, self._grip)
            self._keep_time(self._deadline)
            for name, device in self.devices.items():
                if not self.file.devices[name].real:
                    device.refresh()
                device.check()
            if self._driving:
                self.guard.lag(self.devices["arm"].position, self._target)
            if "force_sensor" in self.devices:
                self.guard.contact(self.devices["force_sensor"].read()[:3] - self._bias)

    def travel(self, goal: np.ndarray) -> None:
        """Slowly, in a straight line."""
        start, limits = self._sent, self.file.limits
        speed = min(_TRAVEL_SPEED, limits.max_speed / 2, limits.max_step / self.period / 2)
        ticks = math.ceil(round(math.dist(start, goal), 6) / (speed * self.period))
        for share in np.linspace(0, 1, ticks + 1)[1:]:
            self.arm.move_to(start + (goal - start) * (1 - math.cos(math.pi * share)) / 2)
            self.tick()

    def rest(self) -> None:
        """Stop the arm and the clock, before a pause."""
        driving, self._driving, self._target, self._deadline = self._driving, False, self._sent, None
        if driving:
            self.devices["arm"].stop()

    def resume(self) -> None:
        """Go on from where the arm really is."""
        self._halted = ""
        with self.guarded():
            self.rest()
            if "arm" in self.devices:
                self._sent = self._target = np.array(self.devices["arm"].position)

    def tare(self) -> None:
        """Take the force that the tool now feels as none, for the limit."""
        if "force_sensor" in self.devices:
            self._bias = self.force_sensor.read()[:3]

    @contextmanager
    def guarded(self) -> Iterator[None]:
        if self._halted:
            raise DeviceError(f"the rig has stopped, after: {self._halted}")
        try:
            yield
        except BaseException as error:
            self._halted = self._halted or str(error) or type(error).__name__
            with suppress(DeviceError):  # a lost arm stops by itself, and the first error is the cause
                self.rest()
            raise

    def close(self) -> None:
        self._halted = "it was closed"
        try:
            self.rest()
        finally:
            self._finish()

    def _keep_time(self, deadline: float) -> None:
        if not self.paced:
            return
        if (early := deadline - time.monotonic()) >= 0:
            time.sleep(early)
        else:
            self.missed_periods += math.ceil(-early / self.period)
            self._deadline = time.monotonic()

    def command_arm(self, position: Any, orientation: Any = None) -> None:
        with self.guarded():
            self.device("arm")
            if orientation is not None and abs(as_quaternion("orientation", orientation)[3]) < 1 - 1e-12:
                raise InputError("a rig's arm can't turn; leave the orientation out")
            if (target := np.array(position, float)).shape != (3,):
                raise InputError(f"the arm's target must be three numbers, not {position!r}")
            self.guard.path([self._sent, target])
            self._target, self._driving = target, True

    def command_gripper(self, width: float, force: float) -> None:
        with self.guarded():
            gripper = self.device("gripper")
            check_range("the width", width, 0, gripper.stroke, "m")
            self._grip = float(width), float(self.guard.grip(force, gripper.force_range))

    @property
    def commanded_position(self) -> np.ndarray:
        return self._sent.copy()


class _Gripper:
    def __init__(self, rig: Rig) -> None:
        self._rig, self.move = rig, rig.command_gripper

    @property
    def width(self) -> float:
        with self._rig.guarded():
            return float(self._rig.device("gripper").width)

    def grip(self, force: float) -> None:
        self.move(0.0, force)


class _Arm:
    """It reports where it was sent, as the simulated probe does: a servo's lag would shorten each step."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self.move_to = rig, rig.command_arm

    @property
    def position(self) -> np.ndarray:
        return self._rig.commanded_position

    @property
    def orientation(self) -> np.ndarray:
        return np.array(UNTURNED)


class _Sensor:
    def __init__(self, rig: Rig, name: str) -> None:
        self._rig, self._device = rig, rig.device(name)

    def read(self) -> Any:
        with self._rig.guarded():
            return self._device.read()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._device, name)
