"""A soft object on a table, under a ball on a force-torque sensor on a Cartesian arm."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from vtsim.errors import check_choice, check_range
from vtsim.scene.fem_probe import FemBallContact
from vtsim.soft import SOFT_MODELS, SoftObject
from vtsim.soft.press import BallContact

_TABLE_STIFFNESS = 2e5  # N/m
_ERROR_LENGTH = 0.002  # m of travel over which the arm's error changes
_START_GAP = 0.01  # m from the ball to the object's top


@dataclass(frozen=True)
class ProbeConfig:
    tip_radius: float = 0.01  # m
    tip_offset: float = 0.02  # m, from the sensor's origin down to the ball's centre
    rate: float = 100.0  # Hz
    position_noise: float = 5e-5  # m, the standard deviation along each axis of the arm's error
    force_noise: float = 0.01  # N, also the size of a count
    torque_noise: float = 1e-4  # N m, likewise
    bias: float = 30.0  # the standard deviation of the sensor's offset, in counts
    max_force: float = 150.0  # N, at which the arm stalls
    max_speed: float = 0.25  # m/s

    def __post_init__(self) -> None:
        check_range("tip_radius", self.tip_radius, 0.002, 0.03, "m")
        check_range("tip_offset", self.tip_offset, 0, 0.2, "m")
        check_range("rate", self.rate, 50, 1000, "Hz")
        check_range("position_noise", self.position_noise, 0, 5e-4, "m")
        check_range("force_noise", self.force_noise, 1e-6, 0.1, "N")
        check_range("torque_noise", self.torque_noise, 1e-8, 0.002, "N m")
        check_range("bias", self.bias, 0, 1000)
        check_range("max_force", self.max_force, 5, 2000, "N")
        check_range("max_speed", self.max_speed, 0.1, 2, "m/s")


class Placement(NamedTuple):
    """Of an object on the table, in m and rad."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @property
    def pose(self) -> np.ndarray:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([(cos, -sin, 0, self.x), (sin, cos, 0, self.y), (0, 0, 1, 0), (0, 0, 0, 1)])


class Touched(Protocol):
    """The object's side of the contact."""

    @property
    def normal(self) -> np.ndarray: ...

    def step(self, centre: np.ndarray, duration: float) -> np.ndarray:
        """The force on the ball, once it has moved to `centre`."""

    def deformation(self, points: np.ndarray) -> np.ndarray: ...


class CartesianArm:
    """It reports where it was sent. Its true position differs by an error that wanders as it travels."""

    def __init__(self, start: np.ndarray) -> None:
        self.position = self.target = start

    def move_to(self, position: np.ndarray) -> None:
        self.target = np.array(position, float)


class SimulatedForceSensor:
    def __init__(self, config: ProbeConfig, rng: np.random.Generator) -> None:
        self._count, self._rng = np.repeat([config.force_noise, config.torque_noise], 3), rng
        self._bias = rng.normal(0, config.bias, 6)
        self.load(np.zeros(6))

    def load(self, wrench: np.ndarray) -> None:
        self._reading = (
            np.rint(wrench / self._count + self._bias + self._rng.standard_normal(6)) * self._count
        )

    def read(self) -> np.ndarray:
        return self._reading.copy()


class ProbeWorld:
    """A `ProbeRig`. By default the object stands at the origin, and the ball starts above it."""

    def __init__(
        self,
        soft: SoftObject,
        rng: np.random.Generator,
        config: ProbeConfig | None = None,
        soft_model: str = "condensed",
        placement: Placement | None = None,
        start: Any = None,
    ) -> None:
        check_choice("soft_model", soft_model, SOFT_MODELS)
        self.soft, self.config = soft, config or ProbeConfig()
        self.period, self.tip_radius = 1 / self.config.rate, self.config.tip_radius
        self.tip_offset = self.config.tip_offset
        pose = (placement or Placement()).pose
        self._turn, self._origin = pose[:3, :3], pose[:3, 3]
        above = self._origin + (0, 0, soft.solid.size[2] + self.tip_radius + _START_GAP)
        self.tip = above if start is None else np.array(start, float)  # the truth
        surface, self._rng, sensor = rng.spawn(3)
        self.contact: Touched
        if soft_model == "condensed":
            self.contact = BallContact(soft, self.tip_radius, surface)
        else:
            self.contact = FemBallContact(soft, self.tip_radius, (self.tip - self._origin) @ self._turn)
        self.arm = CartesianArm(self.tip)
        self.force_sensor = SimulatedForceSensor(self.config, sensor)
        self.force, self._error = np.zeros(3), np.zeros(3)

    def tick(self) -> None:
        config, arm = self.config, self.arm
        step = arm.target - arm.position
        length = math.sqrt(step @ step)
        if length > 0 and not (self.force @ self.force > config.max_force**2 and step @ self.force < 0):
            travel = min(length, config.max_speed * self.period)
            arm.position = arm.position + step * (travel / length)
            kept = math.exp(-travel / _ERROR_LENGTH)
            self._error = kept * self._error + self._rng.normal(
                0, config.position_noise * math.sqrt(1 - kept**2), 3
            )
        self.tip = arm.position + self._error

        self.force = self._turn @ self.contact.step((self.tip - self._origin) @ self._turn, self.period)
        x, y, z = (self._turn @ self.contact.normal * -self.tip_radius).tolist()
        z -= self.tip_offset
        fx, fy, fz = self.force.tolist()
        torque = y * fz - z * fy, z * fx - x * fz, x * fy - y * fx
        if (sunk := self.tip_radius - self.tip[2]) > 0:  # the table pushes along the tool's axis
            self.force = self.force + (0, 0, _TABLE_STIFFNESS * sunk)
        self.force_sensor.load(np.concatenate([self.force, torque]))
