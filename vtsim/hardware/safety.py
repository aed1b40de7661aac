"""A rig's limits. Every command passes through the `Guard`, and nothing else enforces them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtsim.errors import InputError, check_range, check_vector
from vtsim.hardware.device import DeviceError
from vtsim.hardware.grippers import ForceRange

_ROUNDING = 1e-9


class SafetyError(DeviceError):
    """A command or a reading was beyond the rig's limits."""


@dataclass(frozen=True)
class Limits:
    max_force: float  # N: that of one pad, and that on a force sensor
    max_speed: float  # m/s of the tool
    max_step: float  # m in one tick
    workspace_low: tuple[float, ...]  # m, the corners of a box in the world
    workspace_high: tuple[float, ...]
    max_lag: float = 0.05  # m from the tool to its target

    def __post_init__(self) -> None:
        check_range("max_force", self.max_force, 0.1, 1000, "N")
        check_range("max_speed", self.max_speed, 1e-3, 2, "m/s")
        check_range("max_step", self.max_step, 1e-5, 0.05, "m")
        check_range("max_lag", self.max_lag, 1e-3, 0.2, "m")
        check_vector("workspace_low", self.workspace_low, 3, 5, "m")
        check_vector("workspace_high", self.workspace_high, 3, 5, "m")
        if not np.less(self.workspace_low, self.workspace_high).all():
            raise InputError("workspace_low must be under workspace_high along x, y and z")

    def grip_forces(self, device: ForceRange) -> ForceRange:
        if self.max_force < device.low:
            raise InputError(
                f"max_force is {self.max_force:g} N, but this gripper never grips with less than "
                f"{device.low:g} N"
            )
        return ForceRange(device.low, min(device.high, self.max_force))


class Guard:
    def __init__(self, limits: Limits, period: float) -> None:
        self.limits, self._period = limits, period
        self._box = np.array(limits.workspace_low) - _ROUNDING, np.array(limits.workspace_high) + _ROUNDING

    def path(self, points: Any) -> None:
        """(n, 3): where the tool is, and then a target for each tick."""
        limits, points = self.limits, np.asarray(points, float)
        if (
            outside := points[~((points >= self._box[0]) & (points <= self._box[1])).all(axis=1)]
            .round(4)
            .tolist()
        ):
            raise SafetyError(
                f"{outside[0]} is outside the workspace, {limits.workspace_low} to {limits.workspace_high} m"
            )
        step = float(np.linalg.norm(np.diff(points, axis=0), axis=1).max(initial=0)) - _ROUNDING
        if step > limits.max_step:
            raise SafetyError(f"a step of {step:.4g} m is beyond max_step, {limits.max_step:g} m")
        if step > limits.max_speed * self._period:
            raise SafetyError(f"{step / self._period:.3g} m/s is beyond max_speed, {limits.max_speed:g} m/s")

    def grip(self, force: float, device: ForceRange) -> float:
        """The force to send: too much is capped, and less than the gripper can give is refused."""
        if not force >= device.low:
            raise SafetyError(
                f"{force:g} N was asked, but this gripper never grips with less than {device.low:g} N"
            )
        return min(force, self.limits.grip_forces(device).high)

    def lag(self, position: np.ndarray, target: np.ndarray) -> None:
        if not (distance := math.dist(position, target)) <= self.limits.max_lag:
            raise SafetyError(
                f"the tool is {distance:.3g} m from its target, beyond max_lag, {self.limits.max_lag:g} m"
            )

    def contact(self, force: np.ndarray) -> None:
        """`force` is less what the sensor read at the start."""
        if not (size := math.hypot(*force)) <= self.limits.max_force:
            raise SafetyError(f"the tool feels {size:.3g} N, beyond max_force, {self.limits.max_force:g} N")
