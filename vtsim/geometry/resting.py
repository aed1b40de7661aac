"""The ways in which a rigid body can rest on a table."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

_TOUCHING = 3e-4  # m above the table, within which a corner bears
_DISTINCT = math.cos(math.radians(25))


class Rest(NamedTuple):
    down: np.ndarray  # (3,), a unit vector in the body's frame
    tipping_angle: float  # rad by which it can lean before it falls


def centre_of_volume(corners: np.ndarray, hull_centroid: np.ndarray) -> np.ndarray:
    """The centroid of the solid that triangles (n, 3, 3) enclose, or that of their hull if they are open."""
    corners = corners - hull_centroid
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    volumes = np.einsum("ij,ij->i", corners[:, 0], normals)
    opening = np.linalg.norm(normals.sum(axis=0)) / np.linalg.norm(normals, axis=1).sum()
    if opening > 0.01 or abs(volumes.sum()) < 0.01 * np.abs(volumes).sum():
        return hull_centroid
    return np.asarray(hull_centroid + volumes @ corners.sum(axis=1) / 4 / volumes.sum())


def rests(hull: np.ndarray, centre: np.ndarray, first: np.ndarray) -> Iterator[Rest]:
    """Distinct rests of a hull's corners with this centre of mass, the lowest first.

    Before them come those of the directions `first` (n, 3) on which it rests.
    """
    points = hull - centre
    facets = ConvexHull(points, qhull_options="QJ").equations
    found: list[np.ndarray] = []
    for down in [*first, *facets[np.argsort(-facets[:, 3].round(7), kind="stable"), :3]]:
        if any(down @ other > _DISTINCT for other in found):
            continue
        depths = points @ down
        across = np.cross(down, np.eye(3)[np.abs(down).argmin()])
        across /= np.linalg.norm(across)
        base = points[depths > depths.max() - _TOUCHING] @ np.column_stack([across, np.cross(down, across)])
        if len(base) < 3:
            continue
        margin = -ConvexHull(base, qhull_options="QJ").equations[:, 2].max()
        if margin > 0:
            found.append(down)
            yield Rest(down, math.atan2(margin, abs(depths.max())))
