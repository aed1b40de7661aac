"""The one rule for slip: an object's motion against a pad's surface, whose own elastic give doesn't count."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vtsim.geometry.poses import ORIGIN, Vector

SLIP_SPEED, SLIP_SPIN = 0.001, math.radians(4)  # m/s and rad/s, from which a tick counts as slip


class Sliding(NamedTuple):
    """In one tick, at a patch's centre, in the sensor's frame."""

    motion: Vector = ORIGIN  # m, m and rad
    distance: float = 0.0  # m, counting spin at the patch's radius

    def is_slip(self, period: float) -> bool:
        return self.distance > SLIP_SPEED * period or abs(self.motion[2]) > SLIP_SPIN * period


def surface_motion(before: np.ndarray, after: np.ndarray, centres: Sequence[Sequence[float]]) -> list[Vector]:
    """How far along x and y, and about z, the object moved at each of `centres` (x, y) on the gels.

    `before` and `after` (n, 4, 4) are the object in the sensors' frames.
    """
    motions = []
    for (along_x, along_y), (x, y) in zip(
        (after @ np.linalg.inv(before))[:, :2].tolist(), centres, strict=True
    ):
        (a, b, _, shift_x), (c, d, _, shift_y) = along_x, along_y
        motions.append((a * x + b * y + shift_x - x, c * x + d * y + shift_y - y, math.atan2(c - b, a + d)))
    return motions


def sliding(motion: Vector, give: Vector, centre: Sequence[float], radius: float) -> Sliding:
    """The object's `motion` at a patch, less the `give` of the pad about its own centre in that time."""
    x, y = motion[0] - give[0] + give[2] * centre[1], motion[1] - give[1] - give[2] * centre[0]
    return Sliding((x, y, motion[2] - give[2]), math.hypot(x, y, (motion[2] - give[2]) * radius))
