"""The room that a sensor takes up, and where it first touches an object."""

from typing import NamedTuple

import numpy as np

from vtsim.geometry.surface import Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise
from vtsim.tactile.gel import Gel
from vtsim.tactile.grids import cell_centres, grid_shape
from vtsim.tactile.pads import REACH

RIM, BACK = (
    0.005,
    0.02,
)  # m by which the housing passes the image on each side, and lies behind the gel's apex
_FACE = 0.75  # of the gel's height, from its apex back to the housing
_TALLEST = 0.005  # m by which a gel stands out at most
_PIXELS = 64  # along the long side
_TOUCHING = 2e-5  # m from the nearest point, within which others count as touching too


def gel_height(gel: Gel) -> float:
    """Metres from a gel's apex back to its base, or to where a very thick one is taken to be held."""
    return min(gel.thickness, _TALLEST)


class FirstTouch(NamedTuple):
    """In the sensor's frame."""

    gap: float  # m that the sensor must advance
    point: np.ndarray  # (3,), m: the middle of what it then touches, where that is now
    off_centre: float  # 0 at the image's centre and 1 at its border: the mean over what it touches


class Housing:
    """A box behind a gel whose image has `size` (height, width; m)."""

    def __init__(self, gel: Gel, size: tuple[float, float]) -> None:
        self._gel, self._half = gel, np.array(size[::-1]) / 2
        self.size = size[0] + 2 * RIM, size[1] + 2 * RIM
        face = _FACE * gel_height(gel)
        self._shape = grid_shape(self.size, _PIXELS)
        self._front = orthographic(self.size, self._shape)
        self._places = np.stack(cell_centres(self.size, self._shape), axis=-1)
        self._in_view = self.off_centre(self._places) <= 1
        self._sag = np.minimum(gel.sag(*cell_centres(self.size, self._shape)), face)

        # The box as a unit cube, seen along each axis: a wall that is edge on to one view shows in another.
        cube = np.diag([1 / self.size[1], 1 / self.size[0], 1 / (BACK - face), 1])
        cube[:3, 3] = 0.5, 0.5, BACK / (BACK - face)
        pixels = np.diag([_PIXELS, _PIXELS, 1, 1])
        self._sides = np.array([pixels @ cube[[*np.roll((0, 1, 2), turn), 3]] for turn in range(3)])

    def collides(self, surface: Surface, sensor_from_object: np.ndarray) -> bool:
        views = (self._sides @ sensor_from_object)[:, None]
        return bool(rasterise(surface, views, (_PIXELS, _PIXELS), 0.0, 1.0).depth.min() < EMPTY)

    def off_centre(self, places: np.ndarray) -> np.ndarray:
        """For (..., 2) places on the gel: 0 at the image's centre, and 1 on its border."""
        return np.asarray(np.abs(places / self._half).max(axis=-1))

    def first_touch(self, surface: Surface, sensor_from_object: np.ndarray) -> FirstTouch | None:
        """Where the gel meets a surface that is within `REACH` of it.

        None if it doesn't, or if the gel's dome, continued over the rim, would touch there first.
        """
        view = (self._front @ sensor_from_object)[None, None]
        gaps = rasterise(surface, view, self._shape, -REACH, REACH, curved=True).depth[0] + self._sag
        in_view = gaps[self._in_view]
        if (gap := float(in_view.min())) >= min(EMPTY, gaps.min() + 2 * _TOUCHING):
            return None
        places = self._places[self._in_view][in_view < gap + _TOUCHING]
        x, y = places.mean(axis=0)
        point = np.array([x, y, gap - self._gel.sag(x, y)])
        return FirstTouch(gap, point, float(self.off_centre(places).mean()))
