"""Triangles to depth, for orthographic and perspective views alike.

A view is a 4x4 matrix from a part's frame to (column * w, row * w, depth, w), with pixel centres at halves.
Edges are tested in those homogeneous coordinates, so triangles that pass the camera need no clipping.
"""

from typing import Any, NamedTuple

import numpy as np

from vtsim.compute import Floats, Ref, clamp, kernel, outer_loop, start, ti
from vtsim.geometry.surface import FIRST, LAST, NORMAL, PART, RADIUS, Surface

EMPTY = 1e3  # m: the depth where nothing was drawn
_OVERLAP = 2e-3  # pixels by which neighbouring triangles overlap, against rounding
_GLANCING = 0.35  # the cosine between a normal and the view, below which a triangle's curve fades out


class Raster(NamedTuple):
    depth: np.ndarray  # (B, H, W), m
    hits: np.ndarray  # (B, H, W, 3): the triangle, and the weights of its second and third corners


@ti.func
def _bulges(triangles: Ref, index: int, points: Ref, along: Ref) -> Any:
    """[i, j]: how much further `along` the view than corner j the tangent plane at corner i lies."""
    bulges = ti.Matrix.zero(ti.f32, 3, 3)
    for i in ti.static(range(3)):
        normal = ti.Vector([triangles[index, NORMAL + 3 * i + a] for a in ti.static(range(3))])
        facing = normal.dot(along)
        for j in ti.static(range(3)):
            bulges[i, j] = normal.dot(points[:, i] - points[:, j]) * facing / ti.max(facing**2, _GLANCING**2)
    return bulges


@ti.func
def _draw(
    triangles: Ref,
    index: int,
    view: Ref,
    depth: Ref,
    hits: Ref,
    image: int,
    near: float,
    far: float,
    curved: int,
) -> None:
    height, width = depth.shape[1], depth.shape[2]
    points = ti.Matrix(
        [[triangles[index, 3 * c + a] for c in ti.static(range(3))] for a in ti.static(range(3))]
    )
    projected = view[:, :3] @ points
    x, y = projected[0, :] + view[0, 3], projected[1, :] + view[1, 3]
    z, w = projected[2, :] + view[2, 3], projected[3, :] + view[3, 3]
    top, bottom, left, right = 0, height, 0, width
    if w.min() > 1e-4:
        columns, rows = clamp(x / w, -1.0, width + 1.0), clamp(y / w, -1.0, height + 1.0)
        left = ti.max(int(columns.min() + 2.5 - _OVERLAP) - 2, 0)
        right = ti.min(int(columns.max() + 2.5 + _OVERLAP) - 2, width)
        top = ti.max(int(rows.min() + 2.5 - _OVERLAP) - 2, 0)
        bottom = ti.min(int(rows.max() + 2.5 + _OVERLAP) - 2, height)
    bulges, lowest = ti.Matrix.zero(ti.f32, 3, 3), z.min()
    if curved and left < right and top < bottom:
        bulges = _bulges(triangles, index, points, view[2, :3])
        lowest += 0.4 * bulges.min()
    bent = ti.abs(bulges).max() > 1e-8
    if left < right and top < bottom and z.max() > near and lowest < far:
        # From the first pixel, for precision. Corner k weighs per_x[k] * column + per_y[k] * row + base[k].
        x, y = x - (left + 0.5) * w, y - (top + 0.5) * w
        per_x, per_y, base = y.cross(w), w.cross(x), x.cross(y)
        volume = base.dot(w)
        if volume != 0:
            per_x, per_y, base = per_x / volume, per_y / volume, base / volume
            slack = _OVERLAP * (ti.abs(per_x) + ti.abs(per_y))
            reach = -1 / ti.select(per_x == 0, 1e-20, per_x)
            for row in range(bottom - top):
                at_left = base + row * per_y
                crossing = (at_left + slack) * reach
                first = clamp(ti.select(per_x >= 0, crossing, 0.0).max(), 0.0, right - left)
                last = clamp(ti.select(per_x < 0, crossing, 1e9).min(), -1.0, right - left - 1)
                for column in range(ti.ceil(first, ti.i32), int(last + 1)):
                    weights = at_left + column * per_x
                    weights *= 1 / weights.sum()
                    distance = clamp(weights.dot(z), z.min(), z.max())  # edge on, the weights are wild
                    if bent:  # a cubic, as in Vlachos et al.'s point-normal triangles
                        inside = clamp(weights, 0.0, 1.0)
                        distance += (inside * inside).dot(bulges @ inside)
                        distance += 0.5 * inside.x * inside.y * inside.z * bulges.sum()
                    if near < distance < ti.min(far, depth[image, top + row, left + column]):
                        depth[image, top + row, left + column] = distance
                        if hits.shape[1] == height:
                            hits[image, top + row, left + column, 0] = index
                            hits[image, top + row, left + column, 1] = weights[1]
                            hits[image, top + row, left + column, 2] = weights[2]


@kernel
def _rasterise(  # type: ignore[no-untyped-def]
    triangles: Floats,
    clusters: Floats,
    views: Floats,
    depth: Floats,
    hits: Floats,
    near: float,
    far: float,
    curved: int,
):
    outer_loop()
    for image in range(depth.shape[0]):
        part = -1
        view = ti.Matrix.zero(ti.f32, 4, 4)
        walls = ti.Matrix.zero(ti.f32, 6, 4)  # of the visible volume, with unit normals pointing in
        for cluster in range(clusters.shape[0]):
            if int(clusters[cluster, PART]) != part:
                part = int(clusters[cluster, PART])
                for i, j in ti.static(ti.ndrange(4, 4)):
                    view[i, j] = views[image, part, i, j]
                one = ti.Vector([0.0, 0.0, 0.0, 1.0])
                for axis in ti.static(range(3)):
                    low, high = view[axis, :] - near * one, far * one - view[axis, :]
                    if ti.static(axis < 2):
                        low, high = view[axis, :], depth.shape[2 - axis] * view[3, :] - view[axis, :]
                    walls[2 * axis, :] = low / low.xyz.norm()
                    walls[2 * axis + 1, :] = high / high.xyz.norm()
            centre = ti.Vector([clusters[cluster, 0], clusters[cluster, 1], clusters[cluster, 2], 1.0])
            if (walls @ centre).min() > -clusters[cluster, RADIUS]:
                for index in range(int(clusters[cluster, FIRST]), int(clusters[cluster, LAST])):
                    _draw(triangles, index, view, depth, hits, image, near, far, curved)


def rasterise(
    surface: Surface,
    views: np.ndarray,
    shape: tuple[int, int],
    near: float,
    far: float,
    hits: bool = False,
    curved: bool = False,
) -> Raster:
    """The nearest surface between `near` and `far`, in each of `views` (B, parts, 4, 4).

    In an orthographic view, `curved` bends each triangle to follow the normals at its corners.
    """
    start()
    depth = np.full((len(views), *shape), EMPTY, np.float32)
    found = np.empty((len(views), *(shape if hits else (shape[0] + 1, 1)), 3), np.float32)
    _rasterise(surface.triangles, surface.clusters, views.astype(np.float32), depth, found, near, far, curved)
    return Raster(depth, found)


def orthographic(size: tuple[float, float], shape: tuple[int, int]) -> np.ndarray:
    """The view along +z of a window of `size` (height, width; m) about the origin."""
    view = np.eye(4)
    view[0, 0], view[1, 1] = shape[1] / size[1], shape[0] / size[0]
    view[:2, 3] = shape[1] / 2, shape[0] / 2
    return view


@ti.func
def interpolate(triangles: Ref, index: int, column: Ref, count: Ref, second: float, third: float) -> Any:
    """A corner attribute of `count` numbers at a hit."""
    return ti.Vector(
        [
            (1 - second - third) * triangles[index, column + k]
            + second * triangles[index, column + count + k]
            + third * triangles[index, column + 2 * count + k]
            for k in ti.static(range(count))
        ]
    )
