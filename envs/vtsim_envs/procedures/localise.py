"""From a detector's box to the place to touch. The table is at z = 0."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy import ndimage

_ABOVE_TABLE, _TOP_SLAB, _CELL = 0.006, 0.004, 0.005  # m
_MARGIN = 0.2  # of a box, added on each side in case it is tight


class Location(NamedTuple):
    contour: np.ndarray  # (n, 2), pixels
    centroid: np.ndarray  # (3,), m: the point of the surface under the contour's centroid
    touch_point: np.ndarray  # (3,), m: the middle of the top
    size: tuple[float, float, float]  # m: the footprint's short and long sides, and the height


def localise(
    rgb: np.ndarray, depth: np.ndarray, box: Any, intrinsics: np.ndarray, pose: np.ndarray
) -> Location | None:
    """`box` is left, top, right and bottom, and `depth` is aligned to `rgb`. None if nothing is there."""
    corners = np.reshape(box, (2, 2))
    grown = corners + _MARGIN * np.outer((-1, 1), corners[1] - corners[0])
    (left, top), (right, bottom) = np.clip(np.rint(grown), 0, depth.shape[::-1]).astype(int)
    if min(right - left, bottom - top) < 5:
        return None
    rows, columns = np.mgrid[top:bottom, left:right] + 0.5
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(intrinsics).T
    ranges = depth[top:bottom, left:right]
    points = (rays * ranges[..., None]) @ pose[:3, :3].T + pose[:3, 3]
    raised = (points[..., 2] > _ABOVE_TABLE) & (ranges > 0)
    if raised.sum() < 20:
        return None

    # Of the things that stand apart on the table, the one that fills most of the box.
    cells = tuple(((points[raised, :2] - points[raised, :2].min(axis=0)) / _CELL).astype(int).T)
    footprints = np.zeros(np.max(cells, axis=1) + 1, bool)
    footprints[cells] = True
    things = np.zeros(raised.shape, int)
    things[raised] = ndimage.label(footprints, np.ones((3, 3)))[0][cells]
    middle = corners.mean(axis=0)
    nearness = 1 / (
        1 + (np.hypot(columns - middle[0], rows - middle[1]) * 4 / np.ptp(corners, axis=0).max()) ** 4
    )
    own = things == np.bincount(things[raised], nearness[raised]).argmax()

    # Print and shadows have edges too, so Canny sees the colours against a blanked surround.
    grey = cv2.cvtColor(rgb[top:bottom, left:right], cv2.COLOR_RGB2GRAY)
    edges = cv2.dilate(cv2.Canny(np.pad(own * (100 + grey // 2), 3), 60, 150), np.ones((2, 2)))
    contours = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours or (moments := cv2.moments(contour := max(contours, key=cv2.contourArea)))["m00"] == 0:
        return None
    column, row = moments["m10"] / moments["m00"] + left - 3, moments["m01"] / moments["m00"] + top - 3
    surface = points[own]
    centroid = surface[np.hypot(columns[own] - column, rows[own] - row).argmin()]

    # The paper adds half a width to the centroid, which suits only cubes. The top's points suit any shape.
    height = np.percentile(surface[:, 2], 97)
    crown = surface[surface[:, 2] > height - _TOP_SLAB]
    (x, y), _, _ = cv2.minAreaRect(crown[:, :2].astype(np.float32))
    z = np.median(crown[np.hypot(crown[:, 0] - x, crown[:, 1] - y).argsort()[:25], 2])
    short, long = sorted(cv2.minAreaRect(surface[:, :2].astype(np.float32))[1])
    return Location(
        contour[:, 0] + (left - 3, top - 3), centroid, np.array([x, y, z]), (short, long, float(z))
    )
