"""Lifting a gripped object, holding it, carrying it along the pads and setting it down."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

RATE, STEPS = 30, 120
# Seconds from the start, at which each phase begins. The hand is still from HOLD to CARRY.
LOAD, LIFT, HOLD, CARRY, LOWER, END = 0.2, 0.9, 1.5, 2.4, 3.3, STEPS / RATE
AHEAD = 8  # ticks for which the path is known beyond its end
_LOADING = 0.004  # m, slowly, in which the gels take the weight


def smooth_step(time: np.ndarray, start: float, end: float) -> np.ndarray:
    """From 0 to 1 with the least jerk."""
    share = np.clip((time - start) / (end - start), 0, 1)
    return np.asarray(share**3 * (10 - 15 * share + 6 * share**2))


TIMES = np.arange(STEPS + AHEAD + 1) / RATE  # at the end of each tick; the first is the start


@dataclass(frozen=True)
class Carry:
    height: float = 0.05  # m
    distance: float = 0.15  # m along y, either way
    arc: float = 0.02  # m by which the hand rises and falls on the way

    @cached_property
    def path(self) -> np.ndarray:
        """(ticks, 3): the hand's targets, in metres from its start."""
        path, middle = np.zeros((len(TIMES), 3)), (CARRY + LOWER) / 2
        path[:, 1] = self.distance * smooth_step(TIMES, CARRY, LOWER)
        path[:, 2] = (
            _LOADING * smooth_step(TIMES, LOAD, LIFT + 0.2)
            + (self.height - _LOADING) * smooth_step(TIMES, LIFT, HOLD)
            + self.arc * (smooth_step(TIMES, CARRY, middle) - smooth_step(TIMES, middle, LOWER))
            - self.height * smooth_step(TIMES, LOWER, END)
        )
        return path

    @cached_property
    def acceleration(self) -> np.ndarray:
        """(ticks, 3), m/s^2 during each tick."""
        return np.diff(self.path, 2, axis=0, prepend=np.zeros((2, 3))) * RATE**2
