"""The places on an object at which a sensor is aimed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtsim.geometry.surface import NORMAL, UV, Surface
from vtsim.render.raster import EMPTY, rasterise

_PIXELS = 16  # along each side of the six views from a point
_OPEN = 0.01  # of the directions from a point that must lead away, or it is shut in


class Site(NamedTuple):
    """In the object's frame."""

    point: np.ndarray  # m
    normal: np.ndarray  # of unit length, towards the sensor


class SurfaceSites:
    """Both sides of every triangle, by area. `is_outside` tells which side is in the open."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        a, b, c = surface.corners.swapaxes(0, 1)
        self._faces = np.cross(b - a, c - a)
        self._areas = np.cumsum(np.linalg.norm(self._faces, axis=1), dtype=float)
        # An inside-out mesh has a negative volume.
        self._winding = math.copysign(1, np.einsum("ij,ij->", a - a.mean(axis=0), self._faces, dtype=float))

    def draw(self, first: float, rng: np.random.Generator) -> Iterator[Site]:
        """Sites without end. The `first` lies this share of the way through the area, in spatial order."""
        share = first
        while True:
            index = min(
                int(np.searchsorted(self._areas, share * self._areas[-1], "right")), len(self._areas) - 1
            )
            row, weights = self._surface.triangles[index].astype(float), rng.dirichlet((1, 1, 1))
            normal = weights @ row[NORMAL:UV].reshape(3, 3)
            if (length := np.linalg.norm(normal)) > 0.1:
                for side in rng.permutation([1, -1]):
                    yield Site(weights @ row[:NORMAL].reshape(3, 3), side * normal / length)
            elif not self._areas[-1]:
                return
            share = rng.random()

    def is_outside(self, point: np.ndarray) -> bool:
        """Whether a point is in the open: neither in the solid, nor in a closed hollow."""
        turns = np.array([np.roll(np.eye(3), turn, axis=0) * sign for turn in range(3) for sign in (1, -1)])
        x, y, z = np.concatenate([turns, -turns @ point[:, None]], axis=2).swapaxes(0, 1)
        views = np.stack([(x + z) * _PIXELS / 2, (y + z) * _PIXELS / 2, z, z], axis=1)[:, None]
        depth, hits = rasterise(self._surface, views, (_PIXELS, _PIXELS), 1e-4, EMPTY, hits=True)
        seen = hits[depth < EMPTY, 0].astype(int)
        facing = np.einsum("ij,ij->i", self._surface.corners[seen, 0] - point, self._faces[seen])
        # From inside a mesh with holes, the backs of faces fill more of the view than the holes do.
        return bool(depth.size - len(seen) > max(_OPEN * depth.size, (self._winding * facing > 0).sum()))


class TipSites:
    """An indenter's tip, or its flat end within `radius` (m) of the axis."""

    def __init__(self, radius: float) -> None:
        self._radius = radius

    def draw(self, first: float, rng: np.random.Generator) -> Iterator[Site]:
        while True:
            distance, turn = self._radius * math.sqrt(rng.random()), rng.uniform(0, math.tau)
            yield Site(distance * np.array([math.cos(turn), math.sin(turn), 0]), np.array([0, 0, -1.0]))

    def is_outside(self, point: np.ndarray) -> bool:
        return True
