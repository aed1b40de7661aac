"""Bullet's side of its coupling to the gels: a pad's contact, and the three springs behind it.

Bullet's contact gives the normal stiffness and the friction, and a joint draws the pad back from a deep dent.
 The springs give the elastic shear and twist.
They are explicit, so a stiff gel shortens the step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vtsim.geometry.poses import ORIGIN, Vector
from vtsim.scene.bullet import Client, pybullet
from vtsim.scene.contacts import PadLoad
from vtsim.scene.pad_settings import PadSetting
from vtsim.scene.robot_body import PAD_INERTIA, PAD_MASS, RobotBody

_DAMPING = 1.4  # times the root of a contact's stiffness: critical for a finger of 0.5 kg
_TWIST_LAG = 0.06  # s: the twist's damping over its stiffness


@dataclass
class PadsState:
    settings: Sequence[PadSetting] = (PadSetting(),) * 2
    gives: Sequence[Vector] = (ORIGIN,) * 2  # m, m and rad, in each sensor's frame
    torques: Sequence[float] = (0.0, 0.0)  # N m on each pad, about the springs' centre


class SprungPads:
    def __init__(self, client: Client, body: RobotBody) -> None:
        self._client, self._body = client, body
        self.state = PadsState()
        self._springs: list[tuple[float, ...]] = []

    def prepare(self, period: float, step: float, accelerations: Sequence[Sequence[float]]) -> None:
        """Set up a tick. `accelerations` are the hand's, less gravity, in each sensor's axes."""
        self._springs = []
        client, body, settings = self._client, self._body, self.state.settings
        for joint, (contact, *_) in zip(body.retreats, settings, strict=True):
            client.resetJointState(body.id, joint, contact.first_retreat)
        speeds = [(contact.retreat - contact.first_retreat) / period for contact, *_ in settings]
        client.setJointMotorControlArray(
            body.id, body.retreats, pybullet.VELOCITY_CONTROL, targetVelocities=speeds, forces=(1e4, 1e4)
        )
        for link, (contact, friction, pad), (x, y, _) in zip(body.pads, settings, accelerations, strict=True):
            # No friction anchor: an anchored point ignores new stiffness and spinning friction.
            client.changeDynamics(
                body.id,
                link,
                contactStiffness=contact.stiffness / contact.points,
                contactDamping=_DAMPING * math.sqrt(contact.stiffness) / contact.points,
                lateralFriction=friction.sliding,
                spinningFriction=friction.spinning,
                rollingFriction=friction.rolling,
            )
            damping = 0.7 * math.sqrt(pad.shear * PAD_MASS)
            twist_damping = min(_TWIST_LAG * pad.twist, 0.5 * PAD_INERTIA / step)
            carried = PAD_MASS * x, PAD_MASS * y
            self._springs.append(
                (pad.shear, pad.twist, damping, twist_damping, *pad.centre, *pad.rest, *carried)
            )

    def efforts(self) -> list[float]:
        """The springs' forces and torques for one step, in the order of their joints."""
        joints, torques = self._client.getJointStates(self._body.id, self._body.springs), []
        efforts: list[float] = []
        for first, spring in zip((0, 3), self._springs, strict=True):
            shear, twist, damping, twist_damping, cx, cy, rest_x, rest_y, carried_x, carried_y = spring
            x, y, turn = joints[first : first + 3]
            fx = shear * (x[0] - cy * turn[0] - rest_x) + damping * (x[1] - cy * turn[1])
            fy = shear * (y[0] + cx * turn[0] - rest_y) + damping * (y[1] + cx * turn[1])
            torques.append(twist * turn[0] + twist_damping * turn[1])
            efforts += carried_x - fx, carried_y - fy, cy * fx - cx * fy - torques[-1]
        self.state.torques = torques
        return efforts

    def hold_back(self, drift: np.ndarray, world_from_sensor: np.ndarray) -> None:
        """Undo the sliding that Bullet's stepping adds to a hand on a curve. See `SimulatedArm.finish`.

        A turn adds more: friction ties the pad to a point of the object that lies deeper than its surface.
        """
        shifts, turns = (drift @ world_from_sensor[:, :3, :2]).swapaxes(0, 1).tolist()
        drifts: list[float] = []
        for (x, y), (about_x, about_y), pad in zip(shifts, turns, self.state.settings, strict=True):
            drifts += x - about_y * pad.contact.depth, y + about_x * pad.contact.depth
        slides = self._body.springs[:2] + self._body.springs[3:5]
        for joint, state, slid in zip(
            slides, self._client.getJointStates(self._body.id, slides), drifts, strict=True
        ):
            self._client.resetJointState(self._body.id, joint, state[0] - slid, state[1])

    def read_gives(self) -> list[Vector]:
        a, b, c, x, y, z = (
            joint[0] for joint in self._client.getJointStates(self._body.id, self._body.springs)
        )
        return [(a, b, c), (x, y, z)]


def with_torques(loads: Sequence[PadLoad], torque: float, centre: Sequence[float]) -> list[PadLoad]:
    """Share a pad's `torque` about `centre` among its objects, less what their forces' levers explain."""
    total = sum(load.pressing for load in loads)
    if sum(load.pressing > 0 for load in loads) > 1:
        torque -= sum(
            (load.centre[0] - centre[0]) * load.force[1] - (load.centre[1] - centre[1]) * load.force[0]
            for load in loads
        )
    return [load._replace(torque=torque * load.pressing / total) if total else load for load in loads]
