"""Normals that make a mesh's curved parts smooth, and leave its edges sharp and its flat faces flat."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vtsim.geometry.surface import Patch, Surface

CREASE = np.radians(28)  # between two faces, from which their edge is real
_SCANNED_CREASE = np.radians(44)  # the same among a scan's triangles, no two of which are in one plane
_FLAT = np.radians(0.1)  # within which they are one facet
_ROUNDING = 6e-4  # m: an edge is real too if a curve through it would stand further than this off its faces
_POINTED = np.radians(12)  # between a cone's side and its base, from which its tip is real
_FILLET = 3  # how many times narrower than its neighbour a face is, from which it yields to it
_WELD = 1 << 20  # places across the mesh; corners at the same one are one vertex


def touch_surface(corners: np.ndarray, smooth: bool = True) -> Surface:
    """Triangles (n, 3, 3; m) as a gel feels them."""
    return Surface.of([Patch(corners, normals=corner_normals(corners) if smooth else None)])


def corner_normals(corners: np.ndarray) -> np.ndarray:
    """(n, 3, 3): at each corner, the mean normal of the faces that meet there without a real edge between."""
    corners = np.asarray(corners, np.float64)  # in float32, the guards below would be zero
    sides = np.roll(corners, -1, axis=1) - corners  # side k runs from corner k to the next
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", sides, sides))
    normals = np.cross(sides[:, 0], sides[:, 1])
    areas = np.linalg.norm(normals, axis=1)  # twice
    normals /= areas[:, None] + 1e-300

    one, other = shared_sides(corners)
    bends = _angles(normals[one // 3], normals[other // 3])
    facets = _groups(len(corners), one[bends < _FLAT] // 3, other[bends < _FLAT] // 3)
    widths = areas[:, None] / (lengths + 1e-300)  # across each side
    triangles = np.bincount(facets)[facets]
    faces = triangles > 2  # a strip of a curved surface has two
    widths[faces] = np.maximum(widths, np.sqrt(np.bincount(facets, areas) / 2)[facets, None])[faces]
    widths = widths.ravel() + 1e-300
    slight = np.tile((bends >= _FLAT) & (bends < CREASE), 2)
    scanned = (triangles == 1) & (np.bincount(np.append(one, other) // 3, slight, len(corners)) > 0)
    gentle = bends < np.where(scanned[one // 3] & scanned[other // 3], _SCANNED_CREASE, CREASE)
    gentle &= np.minimum(widths[one], widths[other]) * bends / 8 < _ROUNDING
    gentle &= (bends < _FLAT) | _curving(facets[one // 3], facets[other // 3], gentle & (bends >= _FLAT))
    one, other, bends = one[gentle], other[gentle], bends[gentle]
    starts, opposite = np.append(one, other), np.append(other, one)
    ends = starts - starts % 3 + (starts + 1) % 3
    fans = _groups(lengths.size, ends, opposite)

    # A face counts by its angle, so that triangulation doesn't matter, and far more beside a narrow fillet.
    weights = np.arctan2(areas[:, None], -np.einsum("ijk,ijk->ij", sides, np.roll(sides, 1, axis=1))).ravel()
    wider = (widths[starts] / widths[opposite] / _FILLET).clip(1, 30) ** 3 - 1
    for corner in (starts, ends):
        weights += np.bincount(corner, wider * np.tile(bends >= _FLAT, 2), len(weights))
    own = normals.repeat(3, axis=0)
    means = np.column_stack([np.bincount(fans, weights * axis) for axis in own.T])
    means = (means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-300))[fans]

    sharpest = np.zeros(fans.max() + 1)
    np.maximum.at(sharpest, fans[starts], np.tile(bends, 2))
    tips = _angles(means, own) > np.clip(2.5 * sharpest[fans], _POINTED, _SCANNED_CREASE)
    means[tips] = own[tips]
    return np.asarray(means.reshape(corners.shape))


def _angles(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.arccos(np.einsum("ij,ij->i", first, second).clip(-1, 1)))


def _groups(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each of `count` things, the same for those that pairs join."""
    pairs = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(pairs, directed=False)[1])


def shared_sides(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of sides, numbered as their first corners, that run along one edge in opposite directions."""
    points = corners.reshape(-1, 3)
    places = np.rint((points - points.min()) * (_WELD / (np.ptp(points) + 1e-300))).astype(np.int64)
    starts = np.unique(places @ (1, 2 * _WELD, 4 * _WELD**2), return_inverse=True)[1]
    ends = np.roll(starts.reshape(-1, 3), -1, axis=1).ravel()
    keys = np.minimum(starts, ends) * len(points) + np.maximum(starts, ends)
    order = np.argsort(keys)
    one, other = order[:-1], order[1:]
    shared = (starts[one] == ends[other]) & (ends[one] == starts[other])
    return one[shared], other[shared]


def _curving(first: np.ndarray, second: np.ndarray, bent: np.ndarray) -> np.ndarray:
    """Whether either of each pair of facets also bends gently to a third. A lone blunt ridge does not."""
    count = max(first.max(initial=0), second.max(initial=0)) + 1
    pairs = np.unique(
        np.minimum(first, second)[bent].astype(np.int64) * count + np.maximum(first, second)[bent]
    )
    neighbours = np.bincount(np.concatenate(np.divmod(pairs, count)), minlength=count)
    return np.asarray(np.maximum(neighbours[first], neighbours[second]) > 1)
