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
_SQUEEZE = 0.0008  # m of dent in a firm grip
_FINGER_RECESS = 0.004  # m by which a finger stands back from its pad


class Site(NamedTuple):
    """Where the point between the pads goes, and their distance at first touch."""

    x: float
    y: float
    z: float
    width: float


def _pad_filter(maps: np.ndarray, erode: bool) -> np.ndarray:
    for axis, steps in enumerate(_PAD, 1):
        sag = ((np.arange(steps) - steps // 2) * STEP) ** 2 / (2 * _DOME_RADIUS)
        structure = -sag.reshape([steps if k == axis else 1 for k in range(3)])
        maps = (ndimage.grey_erosion if erode else ndimage.grey_dilation)(
            maps, structure=structure, mode="nearest"
        )
    return maps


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
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the solid between the two faces."""
        solid = (self.faces < EMPTY).all(axis=0)
        rows, columns = np.nonzero(solid)
        left, right = self.faces[0][solid].astype(float), -self.faces[1][solid]
        thickness = np.maximum(right - left, 1e-5)
        points = np.column_stack([(left + right) / 2, self.y[columns], self.z[rows]])
        centroid = np.average(points, axis=0, weights=thickness)
        spread = np.square(points - centroid) + np.outer(thickness**2 / 12, (1, 0, 0))
        return centroid, np.average(spread, axis=0, weights=thickness)

    @property
    def centroid(self) -> np.ndarray:
        return self._moments[0]

    @property
    def inertia(self) -> np.ndarray:
        """About x, y and z, for each kilogram (m^2)."""
        return self._moments[1].sum() - self._moments[1]

    @cached_property
    def _stops(self) -> np.ndarray:
        """Where each pad's apex is when the pad first touches."""
        return _pad_filter(self.faces, erode=True)

    def swept(self, site: Site) -> np.ndarray:
        """Like `faces`: how far the pads get, from `site` upwards. -EMPTY where they never pass."""
        on_path = (self.z > site.z - 0.0015)[:, None] & (np.abs(self.y - site.y) < 0.0025)
        reach = _pad_filter(np.where(on_path, self._stops, np.float32(-EMPTY)), erode=False)
        return np.where(reach < -1, np.float32(-EMPTY), np.minimum(reach + _SQUEEZE, self.faces))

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
        above = np.minimum.accumulate(ndimage.minimum_filter1d(self.faces, 25, axis=2)[:, ::-1], axis=1)[
            :, ::-1
        ]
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

    def site_near(self, y: float, z: float, squarest: bool = False) -> Site:
        """The usable site nearest to a wish. A miss in y counts most: it is a lever for the weight."""
        miss = (
            4 * np.abs(self.sites[:, 1] - y) + np.abs(self.sites[:, 2] - z) + 2 * squarest * self.sites[:, 4]
        )
        return Site(*self.sites[miss.argmin(), :4].tolist())
