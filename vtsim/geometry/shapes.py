"""Solids of revolution and rounded boxes, as patches with smooth normals and uv in metres."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from vtsim.geometry.convex import revolved
from vtsim.geometry.surface import Material, Patch

Outline = Sequence[tuple[float, float]]  # (radius, z) points, from the bottom up

# A quarter turn in degrees from the x axis. Gels touch the sides that face x, so `fine` is finest there.
_FINE = np.array([0, 1.5, 3, 5, 7, 9, 11.5, 14, 17, 20, 24, 28, 33, 39, 47, 60, 75, 90])
_COARSE = np.linspace(0, 90, 7)
_CREASE = np.cos(np.radians(25))
_STRAIGHT = 5.0  # times as long as its neighbour, from which a segment is no part of that curve
_LATITUDES = np.radians(np.arange(-11.5, 12) * 7.5)
# The corners of a ball of unit diameter for collisions, with a facet facing along each axis.
(BALL,) = revolved(0.502 * np.column_stack([np.cos(_LATITUDES), np.sin(_LATITUDES)]), 1, 24)


def sweep(outline: Outline, material: Material, fine: bool, core: tuple[float, float] = (0, 0)) -> Patch:
    """`outline` taken around a rectangle of half-sides `core` (x, y). With no core, that is a lathe."""
    quarter = np.radians(_FINE if fine else _COARSE[:: 3 if any(core) else 1])
    turn = np.concatenate([-quarter[::-1], quarter, np.pi - quarter[::-1], np.pi + quarter])
    signs = np.repeat([(1, -1), (1, 1), (-1, 1), (-1, -1)], len(quarter), axis=0)
    outward = np.column_stack([np.cos(turn), np.sin(turn)])
    outward, centres = np.vstack([outward, outward[:1]]), np.vstack([signs, signs[:1]]) * np.array(core)

    points = np.array(outline, float)
    girth = centres + points[:, 0].max() * outward
    around = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(girth, axis=0), axis=1))])
    steps = np.diff(points, axis=0)
    flat = steps[:, ::-1] * (1, -1) / np.linalg.norm(steps, axis=1, keepdims=True)

    # (segments, 2 ends, around, 8): position, normal and uv.
    ends = np.stack([points[:-1], points[1:]], axis=1)[:, :, None]
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    normals = np.stack([_blended(flat, lengths, shift) for shift in (1, -1)], axis=1)[:, :, None]
    poles = (ends[..., 0] == 0) & (
        normals[..., 1] ** 2 > (1 + _CREASE) / 2
    )  # as a facet meets its mirror image
    normals[poles] = np.sign(normals[poles]) * (0, 1)
    grid = np.empty((len(flat), 2, len(outward), 8))
    grid[..., :2], grid[..., 2] = centres + ends[..., :1] * outward, ends[..., 1]
    grid[..., 3:5], grid[..., 5] = normals[..., :1] * outward, normals[..., 1]
    grid[..., 6], grid[..., 7] = around, ends[..., 1]
    level = np.abs(flat[:, 1]) > 0.95
    grid[level, ..., 6:] = grid[level, ..., 1::-1] * (1, -1)
    # Undersides and inner walls are seen from the other side, where print would be mirrored.
    grid[np.where(level, flat[:, 1], flat[:, 0]) < 0, ..., 6] *= -1

    a, b, c, d = grid[:, 0, :-1], grid[:, 0, 1:], grid[:, 1, 1:], grid[:, 1, :-1]
    corners = [np.stack(three, axis=2).reshape(-1, 3, 8) for three in ((a, b, c), (a, c, d))]
    for segment, end in ((0, 0), (-1, 1)):
        if ends[segment, end, 0, 0] == 0:
            corners.append(
                grid[segment, end, len(quarter) * np.array([[0, 1, 2], [0, 2, 3]])[:, :: 2 * end - 1]]
            )
    rows = np.concatenate(corners)
    rows = rows[
        np.abs(np.cross(rows[:, 1, :3] - rows[:, 0, :3], rows[:, 2, :3] - rows[:, 0, :3])).max(axis=1) > 1e-13
    ]
    return Patch(rows[..., :3], material, rows[..., 3:6], rows[..., 6:])


def _blended(own: np.ndarray, lengths: np.ndarray, shift: int) -> np.ndarray:
    """Each segment's normal at one end. A long straight side keeps its own where a short curve meets it."""
    neighbour, ratios = np.roll(own, shift, axis=0), np.roll(lengths, shift, axis=0) / lengths
    weights = np.where(ratios > _STRAIGHT, 1e6, ratios >= 1 / _STRAIGHT)
    mean = own + neighbour * weights * (np.sum(own * neighbour, axis=1, keepdims=True) > _CREASE)
    return mean / np.linalg.norm(mean, axis=1, keepdims=True)


def drum(radius: float, bottom: float, top: float, bevel: float = 0.001) -> Outline:
    """A closed cylinder with bevelled rims."""
    bevel = min(bevel, 0.8 * radius, 0.4 * (top - bottom))
    return [
        (0, bottom),
        (radius - bevel, bottom),
        (radius, bottom + bevel),
        (radius, top - bevel),
        (radius - bevel, top),
        (0, top),
    ]


def cuboid(size: Sequence[float], material: Material, fine: bool = False, rounding: float = 0.001) -> Patch:
    """Centred in x and y, standing on z = 0."""
    rounding = min(rounding, 0.45 * min(size[:2]))
    core = (size[0] / 2 - rounding, size[1] / 2 - rounding)
    return sweep(drum(rounding, 0, size[2], rounding / 2), material, fine, core)


def chamfered_box(size: Sequence[float], material: Material, chamfer: float) -> Patch:
    """Centred on the origin. Its normals turn across each chamfer, so that it shades as if rounded."""
    half, chamfer = np.multiply(size, 0.5), min(chamfer, 0.3 * min(size))
    signs, normals = _chamfered_cube()
    return Patch(signs * (half - chamfer) + chamfer * normals, material, normals)


@cache
def _chamfered_cube() -> tuple[np.ndarray, np.ndarray]:
    """For each corner of each triangle, (44, 3, 3): its octant's signs, and the normal of its face."""
    signs = np.repeat(np.indices((2, 2, 2)).reshape(3, -1).T * 2.0 - 1, 3, axis=0)
    normals = signs * np.tile(np.eye(3), (8, 1))
    faces = ConvexHull(points := signs + normals).simplices
    inward = np.linalg.det(points[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    return signs[faces], normals[faces]


def chamfered_cylinder(radius: float, length: float, material: Material, chamfer: float) -> Patch:
    """Along z about the origin, shaded as if its rims were rounded. A thin one has fewer sides."""
    chamfer, sides = min(chamfer, 0.3 * radius, 0.3 * length), 12 if radius < 0.006 else 24
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    outward, up = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]), np.tile((0.0, 0, 1), (sides, 1))
    normals = np.concatenate([-up, outward, outward, up])
    core = np.concatenate(
        [(radius - chamfer) * outward + end * (length / 2 - chamfer) * up for end in (-1, -1, 1, 1)]
    )
    a, fan = np.arange(3 * sides), np.arange(1, sides - 1)
    b = a - a % sides + (a + 1) % sides
    cap = np.array([0 * fan, fan, fan + 1])
    faces = np.hstack([(a, b, b + sides), (a, b + sides, a + sides), cap[::-1], cap + 3 * sides]).T
    return Patch((core + chamfer * normals)[faces], material, normals[faces])


def ellipse(radius: float, height: float, fine: bool) -> Outline:
    latitude = np.radians(np.unique([-_FINE, _FINE]) if fine else np.linspace(-90, 90, 13))
    points = np.column_stack([np.round(radius * np.cos(latitude), 12), height / 2 * (1 + np.sin(latitude))])
    return [(r, z) for r, z in points]
