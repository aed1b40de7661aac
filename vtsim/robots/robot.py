"""The description of a robot with two gels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vtsim.errors import InputError, check_range
from vtsim.geometry.poses import ORIGIN, UNTURNED, as_quaternion, as_vector


@dataclass(frozen=True)
class Mount:
    """A sensor's frame in a link's URDF frame: its origin at the gel's centre, and its z out of the gel.

    `housing` adds a box behind the gel, for a finger that lacks one: its metres along the sensor's x, y and
    z. It starts at the gel's +x edge, so point x towards the fingertip.
    """

    link: str
    position: Sequence[float] = ORIGIN
    orientation: Sequence[float] = UNTURNED
    housing: Sequence[float] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", as_vector("a mount's position", self.position, 1))
        object.__setattr__(self, "orientation", as_quaternion("a mount's orientation", self.orientation))
        if self.housing is not None:
            object.__setattr__(self, "housing", as_vector("a mount's housing", self.housing, 1))
            check_range("each side of a housing", min(self.housing), 0.001, 1, "m")


@dataclass(frozen=True)
class Robot:
    """An arm, if the URDF has joints between its root and `hand`; otherwise a hand on an ideal carrier."""

    urdf: str | Path
    hand: str  # the link that carries the fingers
    fingers: Sequence[str]  # the driven joints. They are geared together, with any that mimic them.
    sensors: Sequence[Mount]  # left, then right
    max_force: float = 40.0  # N a pad
    arm_force: float = 150.0  # N at the hand, along each axis
    arm_torque: float = 15.0  # N m at the hand, about each axis
    position: Sequence[float] = ORIGIN  # of an arm's base, in the world
    orientation: Sequence[float] = UNTURNED
    rest: Mapping[str, float] | Sequence[tuple[str, float]] = ()  # joints' positions at the start, by name
    camera_offset: Sequence[float] = ORIGIN  # m in the hand's frame, added to the camera's place

    def __post_init__(self) -> None:
        if isinstance(self.fingers, str) or not len(self.fingers):
            raise InputError(f"fingers must be a list of joints' names, not {self.fingers!r}")
        if len(self.sensors) != 2 or not all(isinstance(mount, Mount) for mount in self.sensors):
            raise InputError("sensors must be two of vtsim.robots.Mount: the left, then the right")
        check_range("max_force", self.max_force, 0.1, 500, "N")
        check_range("arm_torque", self.arm_torque, 0.01, 500, "N m")
        check_range("arm_force", self.arm_force, self.arm_torque, 5000, "N")
        for name, value in {
            "urdf": Path(self.urdf).absolute(),
            "fingers": tuple(self.fingers),
            "sensors": tuple(self.sensors),
            "position": as_vector("a robot's position", self.position),
            "orientation": as_quaternion("a robot's orientation", self.orientation),
            "camera_offset": as_vector("camera_offset", self.camera_offset, 1),
            "rest": tuple(dict(self.rest).items()),
        }.items():
            object.__setattr__(self, name, value)
