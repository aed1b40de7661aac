"""The simulated gripper and the arm that carries it."""

from dataclasses import dataclass

import numpy as np

from vtsim.errors import check_range
from vtsim.scene.bullet import Client, pybullet
from vtsim.scene.gripper_model import FINGERS, GIVES, LIFT, PAD_INERTIA, PAD_MASS, PADS

MAX_FORCE = 40.0  # N a pad
STROKE = 0.11  # m
CLOSING_SPEED = 0.02  # m/s of each finger
_TWIST_LAG = 0.06  # s: the twist's damping over its stiffness
_SPRUNG = (*GIVES, *PADS)


@dataclass(frozen=True)
class Drive:
    """What the fingers' motor can do."""

    max_force: float = MAX_FORCE
    squeezing_speed: float = CLOSING_SPEED  # m/s of each finger, once it is sinking into a soft object

    def check(self, width: float, force: float) -> None:
        if not (0 <= width <= STROKE and 0 <= force <= self.max_force):
            check_range("the grip width", width, 0, STROKE, "m")
            check_range("the grip force", force, 0, self.max_force, "N")


class SimulatedGripper:
    """Two geared fingers under force or width control, with pads that give in shear and torsion."""

    def __init__(self, client: Client, body: int, width: float, step: float, drive: Drive) -> None:
        self._client, self._body, self._step, self._drive = client, body, step, drive
        for joint in FINGERS:
            client.resetJointState(body, joint, width / 2)
        gear = client.createConstraint(
            body, FINGERS[0], body, FINGERS[1], pybullet.JOINT_GEAR, (1, 0, 0), (0, 0, 0), (0, 0, 0)
        )
        client.changeConstraint(gear, gearRatio=-1, erp=0.5, maxForce=1e3)
        client.setJointMotorControlArray(body, _SPRUNG, pybullet.VELOCITY_CONTROL, forces=[0] * 4)
        self._springs: list[tuple[float, ...]] = [(), ()]
        self.torques = [0.0, 0.0]  # N m about x on each pad's patch
        for pad in range(2):
            self.set_springs(pad, 2000, 0.02, 0)
        self.move(width, drive.max_force)

    @property
    def width(self) -> float:
        left, right = self._client.getJointStates(self._body, FINGERS)
        return float(left[0] + right[0])

    def grip(self, force: float) -> None:
        self._drive.check(0, force)
        self._client.setJointMotorControlArray(
            self._body,
            FINGERS,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=[-CLOSING_SPEED] * 2,
            forces=[force] * 2,
        )

    def move(self, width: float, force: float) -> None:
        self._drive.check(width, force)
        for joint in FINGERS:
            self._client.setJointMotorControl2(
                self._body,
                joint,
                pybullet.POSITION_CONTROL,
                width / 2,
                force=force,
                positionGain=0.3,
                maxVelocity=0.1,
            )

    def set_springs(self, pad: int, shear: float, twist: float, lever: float) -> None:
        """In N/m and N m/rad, about a patch that lies `lever` (m) along y from the pad's apex.

        The springs are explicit, so they are capped where the step would make them unstable.
        """
        shear, twist = min(shear, 1.2 * PAD_MASS / self._step**2), min(twist, PAD_INERTIA / self._step**2)
        damping = min(_TWIST_LAG * twist, 0.6 * PAD_INERTIA / self._step)
        self._springs[pad] = shear, (shear * PAD_MASS) ** 0.5, twist, damping, lever

    def drive_pads(self, gravity: float) -> None:
        """Apply the springs for one physics step. The pads' weight in this `gravity` is taken off."""
        carried = PAD_MASS * gravity
        states = self._client.getJointStates(self._body, _SPRUNG)
        forces = [0.0] * 4
        for pad, (shear, shear_damping, twist, twist_damping, lever) in enumerate(self._springs):
            give, turn = states[pad], states[2 + pad]
            force = shear * (give[0] + lever * turn[0]) + shear_damping * (give[1] + lever * turn[1])
            self.torques[pad] = twist * turn[0] + twist_damping * turn[1]
            forces[pad], forces[2 + pad] = carried - force, -self.torques[pad] - lever * force
        self._client.setJointMotorControlArray(self._body, _SPRUNG, pybullet.TORQUE_CONTROL, forces=forces)


class SimulatedArm:
    """A stiff Cartesian arm. Its speed ramps through each tick, so it runs half a tick behind its target."""

    def __init__(self, client: Client, body: int, origin: np.ndarray, period: float) -> None:
        self._client, self._body, self._origin, self._period = client, body, origin, period
        self._target = self._last_target = [0.0, 0.0, 0.0]  # m from the origin
        self._speed, self._driven = 0.0, -1.0  # m/s, upwards; and what Bullet was last told
        self._drift = [0.0, 0.0]  # m/s along x and y
        self.travel = [0.0, 0.0]  # m along x and y
        self.swerve = [0.0, 0.0]  # m/s^2 along x and y
        self.acceleration = 0.0  # upwards

    @property
    def position(self) -> np.ndarray:
        return self._origin + (*self.travel, self._client.getJointState(self._body, LIFT)[0])

    def move_to(self, position: np.ndarray) -> None:
        self._target = (position - self._origin).tolist()

    def start_tick(self) -> None:
        *drift, speed = [
            (new - old) / self._period for new, old in zip(self._target, self._last_target, strict=True)
        ]
        self._last_target = self._target
        self.acceleration = (speed - self._speed) / self._period
        for axis, (new, old) in enumerate(zip(drift, self._drift, strict=True)):
            self.swerve[axis] = (new - old) / self._period
            self.travel[axis] += (new + old) / 2 * self._period
        self._drift = drift

    def drive(self, step: float) -> None:
        self._speed += self.acceleration * step
        if self._speed != self._driven:
            self._driven = self._speed
            self._client.setJointMotorControlArray(
                self._body, (LIFT,), pybullet.VELOCITY_CONTROL, targetVelocities=(self._speed,), forces=(500,)
            )
