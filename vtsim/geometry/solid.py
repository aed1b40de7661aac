"""An object as a rigid-body engine needs it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vtsim.geometry.convex import MAX_PIECES, convex_pieces, hull_corners, mass_properties, rounded

_PIECE, _OUTLINE = 1.5e-5, 1e-4  # m by which each may fall short of the shape, for having fewer corners


class Solid(NamedTuple):
    pieces: list[tuple[np.ndarray, float]]  # for gels to touch: a convex core, and the radius around it
    outlines: list[np.ndarray]  # the same with fewer corners, for all else
    hull: np.ndarray
    centroid: np.ndarray
    inertia: np.ndarray  # (3, 3) about the centroid, for each kilogram (m^2)

    @classmethod
    def of(cls, groups: Sequence[np.ndarray]) -> "Solid":
        """The hull of each group of points is a piece."""
        pieces = [hull_corners(points, within=_PIECE) for points in groups]
        outlines = [hull_corners(piece, within=_OUTLINE) for piece in pieces]
        hull = outlines[0] if len(pieces) == 1 else hull_corners(np.vstack(pieces), within=_OUTLINE)
        return cls(list(map(rounded, pieces)), outlines, hull, *mass_properties(pieces)[1:])

    @classmethod
    def cut_from(cls, corners: np.ndarray, most: int = MAX_PIECES) -> "Solid":
        return cls.of(convex_pieces(corners, most))
