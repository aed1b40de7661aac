"""Lifting a gripped object straight up, gently enough that inertia adds under 3% to its weight."""

import math
from dataclasses import dataclass

from vtsim.hardware import GraspRig


@dataclass(frozen=True)
class Lift:
    speed: float = 0.03  # m/s
    duration: float = math.inf  # s, from the start until it starts to slow
    ramp: float = 0.4  # s to reach the speed, and to lose it

    def height(self, time: float) -> float:
        return self.speed * (self._ramped(time) - self._ramped(time - self.duration))

    def _ramped(self, time: float) -> float:
        """The integral of a smooth step."""
        share = min(max(time / self.ramp, 0.0), 1.0)
        return self.ramp * (share**3 - share**4 / 2) + max(time - self.ramp, 0.0)


class LiftProcedure:
    """Holds the arm still for `delay` ticks, then lifts. Command the gripper before each `advance`."""

    def __init__(self, rig: GraspRig, lift: Lift, delay: int) -> None:
        self._rig, self._lift, self._start = rig, lift, rig.arm.position
        self.ticks = -delay  # since the lift began

    def advance(self) -> None:
        self.ticks += 1
        self._rig.arm.move_to(self._start + (0, 0, self._lift.height(self.ticks * self._rig.period)))
        self._rig.tick()
