"""What counts as a stable grasp, measured from the simulated motion."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vtsim.scene import World
from vtsim.scene.grasp import GraspState
from vtsim.scene.slip import Sliding
from vtsim.soft.labels import SoftState

STABLE_SHIFT, STABLE_TURN = 0.0005, math.radians(2)  # m and rad against the pads
STABLE_TILT = math.radians(6)  # rad against the hand, the gels' twist included
INCIPIENT_BELOW = 0.5  # stick fraction


def _hand_from_object(state: GraspState) -> np.ndarray:
    return np.asarray(state.world_from_hand[:3, :3].T @ state.world_from_object[:3, :3])


def _pads_from_object(state: GraspState) -> np.ndarray:
    """The object's rotation in the hand, less the gels' twist."""
    cos, sin = math.cos(state.twist), math.sin(state.twist)
    return np.asarray(np.array([(1, 0, 0), (0, cos, sin), (0, -sin, cos)]) @ _hand_from_object(state))


def _angle_between(first: np.ndarray, second: np.ndarray) -> float:
    return math.acos(min(max((float(np.vdot(first, second)) - 1) / 2, -1.0), 1.0))


def over_ticks(states: Sequence[GraspState], before: GraspState, period: float) -> GraspState:
    """The last of `states`, with the sliding of them all: one frame of `period` seconds since `before`."""
    if len(states) == 1:
        return states[0]
    x, y, spin = np.sum([state.sliding for state in states], axis=0).tolist()
    slid = Sliding((x, y, spin), states[-1].slip_distance - before.slip_distance)
    return replace(states[-1], sliding=np.array(slid.motion), slip=slid.is_slip(period))


class SlipMeter:
    """The object's motion against the pads since `start`. Elastic give, the gel's or its own, is not slip."""

    def __init__(self, start: GraspState) -> None:
        self._start = self.state = start
        self.motion = np.zeros(3)  # m down the pads, m across them, and rad about the grip's axis
        self.distance = 0.0  # m, along the path
        self.turn = 0.0  # rad, about any axis
        self.largest_shift = self.largest_turn = 0.0
        self.largest_tilt = 0.0  # rad against the hand
        self.slipped = start.slip  # in any frame

    def update(self, state: GraspState) -> None:
        self.state, self.slipped = state, self.slipped or state.slip
        self.motion = self.motion + state.sliding
        self.distance = state.slip_distance - self._start.slip_distance
        turn = _angle_between(_pads_from_object(state), _pads_from_object(self._start))
        self.turn = abs(self.motion[2]) if state.soft else turn
        self.largest_shift = max(self.largest_shift, math.hypot(*self.motion[:2]))
        self.largest_turn = max(self.largest_turn, self.turn)
        tilt = _angle_between(_hand_from_object(state), _hand_from_object(self._start))
        self.largest_tilt = max(self.largest_tilt, tilt)

    @property
    def excess(self) -> float:
        """The largest shift or turn on the pads, over its limit."""
        return max(self.largest_shift / STABLE_SHIFT, self.largest_turn / STABLE_TURN)

    @property
    def in_place(self) -> bool:
        """Whether the object has stayed where it was on the pads."""
        return self.excess < 1

    @property
    def stable(self) -> bool:
        """A dataset's label: in place, with no frame of slip, and hardly turned in the hand."""
        return self.in_place and not self.slipped and self.largest_tilt < STABLE_TILT

    @property
    def kind(self) -> str:
        """How an unstable grasp failed: whichever limit was passed by more, or came nearer."""
        if self.stable:
            return "none"
        twisted = self.in_place and self.largest_tilt >= STABLE_TILT
        turned = self.largest_turn / STABLE_TURN > self.largest_shift / STABLE_SHIFT
        return "rotational" if twisted or turned else "translational"


def soft_truth(state: SoftState) -> dict[str, tuple[Any, str]]:
    """One frame of a soft object's labels, with their units."""
    return {
        "soft_vertices": (state.vertices, "m"),
        "soft_points": (state.points, "m"),
        "soft_volumes": (state.volumes, "m^3"),
        "soft_strain": (state.strain, "logarithmic"),
        "soft_stress": (state.stress, "Pa"),
    }


def grasp_truth(world: World, meter: SlipMeter) -> dict[str, tuple[Any, str]]:
    """One frame of a dataset's labels, with their units."""
    state, sensors = meter.state, world.scene.sensors
    layer, touching = world.gels.touches[world.followed].pads.layer, state.normal_force > 0
    incipient = not state.slip and bool((state.stick_fraction[touching] < INCIPIENT_BELOW).any())
    return {
        "slip": (state.slip, "bool"),
        "incipient_slip": (incipient, "bool"),
        "stick_fraction": (state.stick_fraction, "1"),
        "contact_zones": (layer.zones()[:sensors], "0 free, 1 stuck, 2 slipped"),
        "relative_motion": (meter.motion, "m, m, rad"),
        "relative_rotation": (meter.turn, "rad"),
        "gel_twist": (state.twist, "rad"),
        "slip_distance": (meter.distance, "m"),
        "normal_force": (state.normal_force, "N"),
        "shear_force": (state.shear_force, "N"),
        "torque": (state.torque, "N m"),
        "width": (world.gripper.width, "m"),
        "object_pose": (state.world_from_object, "4x4, m"),
        "hand_position": (world.arm.position, "m"),
    }
