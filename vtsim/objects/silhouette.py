"""What two pads closing along x can reach of an object, and where they can hold it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vtsim.geometry.poses import transformed
from vtsim.geometry.surface import Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise

STEP = 0.001  # m, the maps' resolution
MAX_WIDTH, MIN_WIDTH = 0.1, 0.002  # m
MIN_HEIGHT = 0.011  # m: lower, the fingertips would meet the table
MAX_SINK = 0.045  # m below the object's top
_BELOW_TOP = 0.003  # m from the object's top to a site, at least; or above it, at most, if it is low
LOWEST = MIN_HEIGHT - _BELOW_TOP  # m: the height of the lowest object that can be held
_BEARING = 4e-4  # m: the dent at which the width of a contact is taken
_PAD = (21, 15)  # steps along z and y of a typical pad
_DOME_RADIUS = 0.06  # m
_FINGER_RECESS = 0.004  # m by which a finger stands back from its pad
_FINGER_WIDTH = 39  # steps along y, with a little room


class Site(NamedTuple):
    """Where the point between the pads goes, and their distance at first touch."""

    x: float
    y: float
    z: float
    width: float


class Silhouette:
    """Maps over (z, y) of the first surface that each pad meets: x from the left, and -x from the right.

    With `table_from_model`, the surface is first put on the table, and only what the fingers reach is mapped.
    """

    def __init__(self, surface: Surface, table_from_model: np.ndarray | None = None) -> None:
        pose = np.eye(4) if table_from_model is None else table_from_model
        points = surface.corners.reshape(-1, 3)
        points = points if table_from_model is None else transformed(pose, points)
        low, high = points.min(axis=0), points.max(axis=0)
        self.top = float(high[2])
        half_columns = int(max(-low[1], high[1]) / STEP) + 2
        self.y = np.arange(-half_columns, half_columns + 1) * STEP
        self.z = (np.arange(int(max(self.top, MIN_HEIGHT + _BELOW_TOP) / STEP) + 2) + 0.5) * STEP
        if table_from_model is not None:
            self.z = self.z[self.z > self.top - MAX_SINK - _PAD[0] * STEP]
        shape = (len(self.z), len(self.y))
        sides = np.array(
            [[(0, 1, 0, 0), (0, 0, 1, -self.z.mean()), (s, 0, 0, 0), (0, 0, 0, 1)] for s in (1, -1)]
        )
        views = orthographic((shape[0] * STEP, shape[1] * STEP), shape) @ sides @ pose
        self.faces = rasterise(surface, views[:, None], shape, -1.0, 1.0).depth

    @cached_property
    def centroid(self) -> np.ndarray:
        """Of the solid between the two faces."""
        solid = (self.faces < EMPTY).all(axis=0)
        rows, columns = np.nonzero(solid)
        left, right = self.faces[0][solid].astype(float), -self.faces[1][solid]
        points = np.column_stack([(left + right) / 2, self.y[columns], self.z[rows]])
        return np.asarray(np.average(points, axis=0, weights=np.maximum(right - left, 1e-5)))

    @cached_property
    def _stops(self) -> np.ndarray:
        """Where each pad's apex is when the pad first touches."""
        stops = self.faces
        for axis, steps in enumerate(_PAD, 1):
            sag = ((np.arange(steps) - steps // 2) * STEP) ** 2 / (2 * _DOME_RADIUS)
            structure = -sag.reshape([steps if k == axis else 1 for k in range(3)])
            stops = ndimage.grey_erosion(stops, structure=structure, mode="nearest")
        return stops

    @cached_property
    def sites(self) -> np.ndarray:
        """(n, 5), a `Site` and its slope: where the pads meet the object squarely and opposite each other."""
        stops = self._stops
        width = -stops.sum(axis=0)
        slopes = np.array(np.gradient(stops, STEP, axis=(1, 2)))  # of the contact's normal
        slope = np.hypot(*slopes).max(axis=0)
        # The dome touches off its apex by the slope times its radius, as far as its rim.
        offsets = np.clip(slopes * _DOME_RADIUS, -0.007, 0.007)
        askew = np.hypot(*(offsets[:, 0] - offsets[:, 1]))
        above = np.minimum.accumulate(
            ndimage.minimum_filter1d(self.faces, _FINGER_WIDTH, axis=2)[:, ::-1], axis=1
        )[:, ::-1]
        solid, highest = np.asarray((self.faces < EMPTY).all(axis=0)), self.top - _BELOW_TOP
        if highest < MIN_HEIGHT + STEP / 2:  # a low object is held by the lower half of each pad
            solid[:], highest = solid[self.z > LOWEST].any(axis=0), MIN_HEIGHT + STEP
        usable = (
            solid
            & (width > MIN_WIDTH)
            & (width < MAX_WIDTH)
            & (askew < 0.15 * width + 0.001)
            & (above > stops - _FINGER_RECESS).all(axis=0)
            & ((self.z >= max(MIN_HEIGHT, self.top - MAX_SINK)) & (self.z <= highest))[:, None]
        )
        squarest = slope[usable].min(initial=np.inf)
        rows, columns = np.nonzero(usable & (slope < min(squarest + 0.04, 0.2)))
        middle = (stops[0, rows, columns] - stops[1, rows, columns]) / 2
        return np.column_stack(
            [middle, self.y[columns], self.z[rows], width[rows, columns], slope[rows, columns]]
        ).astype(np.float32)

    def bearing(self, site: Site) -> float:
        """Metres along y over which the pad that touches less bears at a site. On an edge it is small."""
        y, z = self.y - site.y, self.z - site.z
        columns, rows = np.abs(y) <= _PAD[1] * STEP / 2, np.abs(z) <= _PAD[0] * STEP / 2
        gaps = self.faces[:, rows][..., columns] + (y[columns] ** 2 + z[rows, None] ** 2) / (2 * _DOME_RADIUS)
        touching = gaps < gaps.min(axis=(1, 2), keepdims=True) + _BEARING
        return float(touching.any(axis=1).sum(axis=1).min() * STEP)


def nearest_site(sites: np.ndarray, y: float, z: float, squarest: bool = False) -> Site:
    """The site nearest to a wish. A miss in y counts most: it is a lever for the weight."""
    miss = 4 * np.abs(sites[:, 1] - y) + np.abs(sites[:, 2] - z) + 2 * squarest * sites[:, 4]
    return Site(*sites[miss.argmin(), :4].tolist())
