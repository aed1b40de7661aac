"""Convex pieces for Bullet that agree with the drawn surface wherever the pads will pass."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from vtsim.objects.grasps import Silhouette, Site
from vtsim.render.raster import EMPTY

TOLERANCE = 1e-4  # m by which a piece may stand proud of what a pad can reach
MAX_PIECES = 10
_EMPHASIS = 30  # x is stretched by this, so that a hull spends its corners on the sides that face the pads


class _Piece(NamedTuple):
    rows: slice
    columns: slice
    corners: np.ndarray
    excess: np.ndarray  # m, over its rows and columns


@lru_cache(maxsize=4)
def convex_pieces(silhouette: Silhouette, site: Site) -> list[np.ndarray]:
    """Corners of pieces around `site`, cut along the worst hollow until none is left on the pads' way up."""
    y, z, faces = silhouette.y, silhouette.z, silhouette.faces
    allowed = silhouette.swept(site)

    def piece(rows: slice, columns: slice) -> _Piece:
        window = faces[:, rows, columns]
        side, row, column = np.nonzero(window < EMPTY)
        excess = np.zeros(window.shape[1:])
        if len(side) < 8:
            return _Piece(rows, columns, np.empty((0, 3)), excess)
        points = np.column_stack(
            [window[side, row, column] * (1 - 2 * side), y[columns][column], z[rows][row]]
        )
        hull = ConvexHull(points * (_EMPHASIS, 1, 1), qhull_options="QJ Q9 TA70")
        row, column = np.nonzero(allowed[0, rows, columns] > -EMPTY)
        # Each plane bounds x from one side, at every place.
        planes = hull.equations.astype(np.float32)
        normal_x = np.where(np.abs(planes[:, :1]) < 1e-6, 1e-6, planes[:, :1]) * _EMPHASIS
        places = np.array([y[columns][column], z[rows][row], np.ones(len(row))], np.float32)
        bounds = -planes[:, 1:] / normal_x @ places
        left = bounds[normal_x[:, 0] < 0].max(axis=0, initial=-EMPTY)
        right = bounds[normal_x[:, 0] > 0].min(axis=0, initial=EMPTY)
        proud = (allowed[:, rows, columns][:, row, column] - [left, -right]).max(axis=0)
        excess[row, column] = np.where(left < right, np.clip(proud, 0, 0.01), 0)
        return _Piece(rows, columns, points[hull.vertices], excess)

    def halves(whole: slice, worst: int) -> tuple[slice, slice]:
        cut = min(max(whole.start + worst, whole.start + 1), whole.stop - 2)
        return slice(whole.start, cut + 1), slice(cut, whole.stop)

    first, last = np.searchsorted(y, (site.y - 0.03, site.y + 0.03))
    pieces = [piece(slice(np.searchsorted(z, site.z - 0.025), len(z)), slice(first, last))]
    while len(pieces) < MAX_PIECES:
        pieces.sort(key=lambda one: one.excess.max())
        rows, columns, _, excess = pieces[-1]
        if excess.max() < TOLERANCE:
            break
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        cut = [piece(half, columns) for half in halves(rows, int(row))]
        if sum(one.excess.sum() for one in cut) > 0.5 * excess.sum():
            other = [piece(rows, half) for half in halves(columns, int(column))]
            cut = min(cut, other, key=lambda pair: sum(one.excess.sum() for one in pair))
        pieces[-1:] = cut
    return [one.corners for one in pieces if len(one.corners)]
