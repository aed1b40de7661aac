"""Following an object's outline with the probe."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vtsim.errors import InputError
from vtsim_envs.procedures.probe import Follower, Probe

_SMOOTHING = 0.003  # m along the ball's path
_MAX_LENGTH = 2.0  # m


class Contour(NamedTuple):
    points: np.ndarray  # (n, 3), m, on the surface as it is when barely touched
    curvature: np.ndarray  # (n,), 1/m, positive where it is convex


def follow_contour(probe: Probe, height: float, clearance: float) -> Contour:
    """Once around, anticlockwise, at `height`. The object lies within `clearance` (m) of the probe's home."""
    radius, step = probe.rig.tip_radius, 2 * probe.settings.speed * probe.rig.period
    outside = probe.home + (clearance + radius + 0.002, 0, 0)
    probe.travel(outside)
    probe.travel((*outside[:2], max(height, radius + 0.002)))
    inward = np.array([-1.0, 0.0, 0.0])
    if (first := probe.approach(inward, 2 * (clearance + radius))) is None:
        probe.rise()
        raise InputError(f"the probe met nothing {height * 1e3:.0f} mm above the table")
    follower = Follower(probe, first, inward, probe.settings.contour_force, "contour")
    centres: list[np.ndarray] = []
    normals, turned = [], 0.0
    while len(centres) * step < _MAX_LENGTH:
        x, y, _ = before = follower.normal
        climb = min(max(first.centre[2] - probe.rig.arm.position[2], -step), step)
        centres.append(follower.advance(np.array([-y * step, x * step, 0.5 * climb])).centre)
        normals.append(follower.normal)
        turned += math.atan2(x * normals[-1][1] - y * normals[-1][0], before[:2] @ normals[-1][:2])
        if turned > 1.5 * math.pi and 0 <= centres[-1][1] - centres[0][1] < 2 * step:
            break
    else:
        probe.rise()
        raise InputError("the probe lost the object's outline")
    probe.travel(centres[-1] + (follower.depth + 0.002) * normals[-1])
    probe.rise()

    path, outward = (
        ndimage.gaussian_filter1d(rows, 0.5 * _SMOOTHING / step, axis=0, mode="wrap")
        for rows in (centres, normals)
    )
    points = path - (radius - follower.depth) * outward / np.linalg.norm(outward, axis=1, keepdims=True)
    swing, advance = (
        ndimage.gaussian_filter1d(rows[:, 0] + 1j * rows[:, 1], _SMOOTHING / step, order=1, mode="wrap")
        for rows in (outward, points)
    )
    turning = (swing / (outward[:, 0] + 1j * outward[:, 1])).imag
    return Contour(points, turning / np.maximum(np.abs(advance), 0.05 * step))
