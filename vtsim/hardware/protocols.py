"""Small device protocols, in SI units. Commands return at once and act during the rig's next tick."""

from typing import Protocol

import numpy as np


class Gripper(Protocol):
    @property
    def width(self) -> float:
        """Metres between the pads."""

    def grip(self, force: float) -> None:
        """Close until each pad presses with `force`, and keep pressing."""

    def move(self, width: float, force: float) -> None:
        """Go to `width` and stay there, pressing with at most `force` a pad."""


class Arm(Protocol):
    @property
    def position(self) -> np.ndarray:
        """The tool's point in the world, with z up."""

    def move_to(self, position: np.ndarray) -> None:
        """Servo to a nearby point."""


class ForceSensor(Protocol):
    def read(self) -> np.ndarray:
        """The newest untared force and torque on the tool, about the sensor's origin, in the world's axes."""


class TactileCamera(Protocol):
    def read(self) -> np.ndarray:
        """The newest frames: (sensors, H, W, 3) uint8 RGB."""


class RgbdCamera(Protocol):
    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The newest (H, W, 3) uint8 RGB, and (H, W) depth aligned to it."""


class FixedCamera(RgbdCamera, Protocol):
    @property
    def intrinsics(self) -> np.ndarray:
        """3x3, with pixel centres at halves."""

    @property
    def pose(self) -> np.ndarray:
        """4x4, in the arm's world, whose table is at z = 0."""


class GraspRig(Protocol):
    @property
    def period(self) -> float:
        """Seconds a tick."""

    @property
    def gripper(self) -> Gripper: ...

    @property
    def arm(self) -> Arm: ...

    @property
    def touch(self) -> TactileCamera: ...

    @property
    def camera(self) -> RgbdCamera: ...

    def tick(self) -> None:
        """Let one control period pass."""


class ProbeRig(Protocol):
    """A ball that points down from a force sensor. The arm's position is the ball's centre."""

    @property
    def period(self) -> float:
        """Seconds a tick."""

    @property
    def tip_radius(self) -> float: ...

    @property
    def tip_offset(self) -> float:
        """From the sensor's origin down to the ball's centre."""

    @property
    def arm(self) -> Arm: ...

    @property
    def force_sensor(self) -> ForceSensor: ...

    def tick(self) -> None:
        """Let one control period pass."""
