"""Lifting a gripped object straight up."""

import math
from dataclasses import dataclass

import numpy as np

from vtsim.hardware import GraspRig
from vtsim.ripple import FLAT, Ripple


@dataclass(frozen=True)
class Lift:
    speed: float = 0.03  # m/s
    duration: float = math.inf  # s, from the start until it starts to slow
    ramp: float = 0.4  # s to reach the speed, and to lose it; at 0.4, inertia adds about 1% to the weight
    tremor: Ripple = FLAT  # m against seconds, while it moves

    def height(self, time: float) -> float:
        shaking = self.tremor(min(max(time, 0.0), self.duration))
        return self.speed * (self._ramped(time) - self._ramped(time - self.duration)) + shaking

    def path(self, ticks: int, period: float) -> np.ndarray:
        """(ticks + 1, 3), m from the start."""
        return np.array([(0, 0, self.height(tick * period)) for tick in range(ticks + 1)])

    def _ramped(self, time: float) -> float:
        """The integral of a smooth step."""
        share = min(max(time / self.ramp, 0.0), 1.0)
        return self.ramp * (share**3 - share**4 / 2) + max(time - self.ramp, 0.0)


class LiftProcedure:
    """Holds the arm still for `delay` ticks, then lifts. Command the gripper before each `advance`."""

    def __init__(self, rig: GraspRig, lift: Lift, delay: int) -> None:
        self._rig, self._lift, self.start = rig, lift, rig.arm.position
        self.ticks = -delay  # since the lift began

    def advance(self) -> None:
        self.ticks += 1
        self._rig.arm.move_to(self.start + (0, 0, self._lift.height(self.ticks * self._rig.period)))
        self._rig.tick()
