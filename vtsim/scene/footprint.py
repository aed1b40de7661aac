"""Where a mounted gel lies on its link, and which of the link's contacts are on it."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from vtsim.geometry.surface import Patch, Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise

Size = tuple[float, float]  # m, a gel's height and width
BURIED, PROUD = 0.003, 0.008  # m by which a gel's centre may lie under its link's surface, and above it
_FLUSH = 2e-4  # m within which an object's surface counts as lying on the link
_RIM = 3e-4  # m of gel beyond the image
_PIXELS = 64


def _depths(surface: Surface, sensor_from_part: np.ndarray, size: Size, near: float) -> np.ndarray:
    """The least z beyond `near` of a surface, over a window about the gel's centre."""
    view = orthographic(size, (_PIXELS, _PIXELS)) @ sensor_from_part
    return rasterise(surface, view[None, None], (_PIXELS, _PIXELS), near, EMPTY).depth[0]


def mounting_fault(corners: np.ndarray, size: Size) -> str:
    """Why the gel can't be touched, if so. `corners` are the link's triangles in the sensor's frame."""
    link = Surface.of([Patch(corners)])
    back, front = (side * _depths(link, np.diag([1, 1, side, 1]), size, -EMPTY) for side in (1, -1))
    if not (covered := back < EMPTY).any():
        nearest = np.linalg.norm(np.clip(0, corners.min(axis=(0, 1)), corners.max(axis=(0, 1))))
        return f"no part of the link lies behind it, and the link is {1e3 * nearest:.0f} mm or more away"
    back, front = float(back[covered].min()), float(front[covered].max())
    if front > 0 and abs(back) < front / 2:
        return "its z axis points into the link"
    if front > BURIED:
        return f"along its z axis, it lies {1e3 * front:.1f} mm under the link's collision surface"
    return f"it floats {-1e3 * front:.1f} mm off the link's collision surface" if front < -PROUD else ""


def on_gel(
    places: np.ndarray, surface: Surface, sensor_from_object: np.ndarray, size: Size
) -> Sequence[bool]:
    """Which of an object's contact points (n, 3) on the link's face, in the sensor's frame, load the gel.

    Bullet holds a flat face at the corners of its overlap with the link, which may all lie around the gel.
    So points beside the gel count too, if the object's surface lies on the link from them to the gel.
    """
    half = np.array(size[::-1]) / 2 + _RIM
    inside = (np.abs(places[:, :2]) <= half).all(axis=1)
    if inside.all():
        return list(inside)
    reach = 1.05 * np.maximum(np.abs(places[:, :2]).max(axis=0), half)
    depths = _depths(surface, sensor_from_object, (2 * reach[1], 2 * reach[0]), places[:, 2].min() - BURIED)
    if depths.min() == EMPTY:
        return list(inside)
    flush = depths < depths.min() + _FLUSH + np.ptp(places[:, 2])
    regions = ndimage.label(flush)[0]
    nearest = regions[
        tuple(ndimage.distance_transform_edt(~flush, return_distances=False, return_indices=True))
    ]
    columns, rows = ((places[:, :2] / reach + 1) * _PIXELS / 2).astype(int).T
    steps = np.abs(2 * (np.arange(_PIXELS) + 0.5) / _PIXELS - 1)
    window = regions[np.ix_(steps * reach[1] <= half[1], steps * reach[0] <= half[0])]
    for region in set(own := nearest[rows, columns]):
        group = places[own == region, :2]
        around = (group.min(axis=0) <= half).all() and (group.max(axis=0) >= -half).all()
        covered = np.count_nonzero(window == region) / max(window.size, 1)
        inside |= (own == region) & (covered > (0 if around else 0.25))
    return list(inside)
