"""What two pads closing along x can reach of an object, and where they can hold it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vtsim.geometry.surface import Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise

STEP = 0.001  # m, the maps' resolution
MAX_WIDTH, MIN_WIDTH = 0.1, 0.002  # m
MIN_HEIGHT = 0.011  # m: lower, the fingertips would meet the table
MAX_SINK = 0.045  # m below the object's top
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
    """Maps over (z, y) of the first surface that each pad meets: x from the left, and -x from the right."""

    def __init__(self, surface: Surface) -> None:
        low, high = surface.corners.min(axis=(0, 1)), surface.corners.max(axis=(0, 1))
        self.top = float(high[2])
        half_columns = int(max(-low[1], high[1]) / STEP) + 2
        self.y = np.arange(-half_columns, half_columns + 1) * STEP
        self.z = (np.arange(int(self.top / STEP) + 2) + 0.5) * STEP
        shape = (len(self.z), len(self.y))
        sides = np.array(
            [[(0, 1, 0, 0), (0, 0, 1, -self.z.mean()), (s, 0, 0, 0), (0, 0, 0, 1)] for s in (1, -1)]
        )
        views = orthographic((shape[0] * STEP, shape[1] * STEP), shape) @ sides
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
        usable = (
            (self.faces < EMPTY).all(axis=0)
            & (width > MIN_WIDTH)
            & (width < MAX_WIDTH)
            & (askew < 0.15 * width + 0.001)
            & (above > stops - _FINGER_RECESS).all(axis=0)
            & ((self.z >= max(MIN_HEIGHT, self.top - MAX_SINK)) & (self.z <= self.top - 0.003))[:, None]
        )
        squarest = slope[usable].min(initial=np.inf)
        rows, columns = np.nonzero(usable & (slope < min(squarest + 0.04, 0.2)))
        middle = (stops[0, rows, columns] - stops[1, rows, columns]) / 2
        return np.column_stack(
            [middle, self.y[columns], self.z[rows], width[rows, columns], slope[rows, columns]]
        ).astype(np.float32)

    def site_near(self, y: float, z: float, squarest: bool = False, widest: float = MAX_WIDTH) -> Site | None:
        """The usable site nearest to a wish. A miss in y counts most: it is a lever for the weight."""
        sites = self.sites[self.sites[:, 3] <= widest]
        miss = 4 * np.abs(sites[:, 1] - y) + np.abs(sites[:, 2] - z) + 2 * squarest * sites[:, 4]
        return Site(*sites[miss.argmin(), :4].tolist()) if len(sites) else None
