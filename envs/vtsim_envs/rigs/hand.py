"""Getting a rig's hand ready for an episode."""

import math

import numpy as np

from vtsim.hardware import DeviceError
from vtsim.hardware.rig import Rig
from vtsim_envs.rigs.backdrops import GraspBackdrop

_STILL, _STILL_TICKS, _SETTLING_TIME = 2e-4, 6, 8.0  # m over so many ticks; and s


class Hand:
    """Episodes start where the arm first stood, with the fingers as open as they first were."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.start = rig, rig.arm.position
        self.forces = rig.guard.limits.grip_forces(rig.device("gripper").force_range)
        self._opening: float | None = None

    def ready(self, path: np.ndarray) -> None:
        """Set down what is held, and open. A `path` (m from the start) beyond the limits is refused first."""
        rig, gripper = self.rig, self.rig.device("gripper")
        rig.guard.path(self.start + path)
        rig.resume()
        with rig.guarded():
            rig.travel(np.append(self.start[:2], max(rig.arm.position[2], self.start[2])))
            rig.travel(self.start)
            rig.rest()
            if self._opening is None:
                if not gripper.homed:
                    gripper.home()
                    self._settle()
                self._opening = min(max(rig.gripper.width, 0), gripper.stroke)
            else:
                rig.gripper.move(self._opening, self.forces.low)
                self._settle()
                if isinstance(rig.backdrop, GraspBackdrop):
                    rig.backdrop.place()
            rig.rest()
        rig.missed_periods = 0

    def close_gently(self) -> None:
        """Until the pads touch, with the least force."""
        self.rig.gripper.grip(self.forces.low)
        self._settle()
        self.rig.rest()
        self.rig.missed_periods = 0

    def _settle(self) -> None:
        widths: list[float] = []
        for _ in range(math.ceil(_SETTLING_TIME / self.rig.period)):
            self.rig.tick()
            widths.append(self.rig.gripper.width)
            if len(widths) > _STILL_TICKS and np.ptp(widths[-_STILL_TICKS:]) < _STILL:
                return
        raise DeviceError(f"the fingers did not come to rest in {_SETTLING_TIME:g} s")
