"""The triangle that a perspective camera sees at each pixel's centre.

Nearness is 1 / depth, which is linear across the image. The table counts as one more triangle, after the
scene's. Edges are tested in homogeneous coordinates, so triangles that pass the camera need no clipping.
"""

from typing import Any, NamedTuple

import numpy as np

from vtsim.compute import Floats, Ints, Ref, kernel, outer_loop, ti
from vtsim.geometry.surface import FIRST, LAST, PART, RADIUS, Surface
from vtsim.render.adjacency import CLOSED
from vtsim.render.vectors import greater, least, most, three, view_of, viewed, within

NEAR, FAR = 0.01, 3.0  # m
BAND = 16  # rows that one thread draws
_OVERLAP = 2e-3  # pixels by which neighbouring triangles overlap, against rounding

# Columns of `Visible.projected`. From the pixel at ORIGIN (column, row) on, the corners' weights times the
# nearness are BASE + PER_X * columns + PER_Y * rows. LEAST and MOST bound the nearness. FACING is 1 for a
# triangle seen from the front, -1 from the back, and 0 if it is not drawn.
PER_X, PER_Y, BASE, ORIGIN, LEAST, MOST, FACING, _WIDTH = 0, 3, 6, 9, 11, 12, 13, 14


class Visible(NamedTuple):
    projected: np.ndarray  # (triangles + 1, 15)
    nearness: np.ndarray  # (H * W,), 1/m
    triangle: np.ndarray  # (H * W,)


@ti.func
def weights_at(projected: Ref, index: int, i: int, j: int) -> Any:
    """A triangle's corner weights times its nearness at a pixel, and their change per column and per row."""
    per_x, per_y = three(projected, index, PER_X), three(projected, index, PER_Y)
    columns, rows = j - projected[index, ORIGIN], i - projected[index, ORIGIN + 1]
    return three(projected, index, BASE) + columns * per_x + rows * per_y, per_x, per_y


@ti.func
def _project(
    triangles: Ref, index: int, view: Ref, closed: int, projected: Ref, height: int, width: int
) -> Any:
    """Fill a triangle's row of `projected`. Returns its first row of pixels, and the one after its last."""
    x, y, w = viewed(triangles, index, view)
    top, bottom, left, right, facing = 0, height, 0, width, 0.0
    if least(w) > 1e-4:
        columns, rows = x / w, y / w
        left = int(within(least(columns) + (0.5 - _OVERLAP), 0.0, float(width)))
        right = int(within(most(columns) + (0.5 + _OVERLAP), 0.0, float(width)))
        top = int(within(least(rows) + (0.5 - _OVERLAP), 0.0, float(height)))
        bottom = int(within(most(rows) + (0.5 + _OVERLAP), 0.0, float(height)))
    x, y = x - (left + 0.5) * w, y - (top + 0.5) * w  # from the first pixel, for precision
    base = x.cross(y)
    volume = base.dot(w)
    if (volume < -1e-12) | ((volume > 1e-12) & (closed == 0)):
        facing, inverse = ti.select(volume < 0, 1.0, -1.0), 1 / volume
        per_x, per_y = y.cross(w), w.cross(x)
        for k in ti.static(range(3)):
            projected[index, PER_X + k] = per_x[k] * inverse
            projected[index, PER_Y + k] = per_y[k] * inverse
            projected[index, BASE + k] = base[k] * inverse
        projected[index, ORIGIN], projected[index, ORIGIN + 1], projected[index, _WIDTH] = (
            left,
            top,
            right - left,
        )
        projected[index, LEAST], projected[index, MOST] = (
            1 / greater(most(w), 1e-4),
            1 / greater(least(w), 1e-4),
        )
    projected[index, FACING] = facing
    drawn = (facing != 0) & (left < right) & (top < bottom) & (most(w) > NEAR)
    return ti.select(drawn, top, height), ti.select(drawn, bottom, 0)


@ti.func
def _fill(
    projected: Ref, index: int, top: int, bottom: int, width: int, nearness: Ref, triangle: Ref
) -> None:
    left, columns = int(projected[index, ORIGIN]), projected[index, _WIDTH]
    at_left, per_x, per_y = weights_at(projected, index, top, left)
    lowest, highest, slope = projected[index, LEAST], projected[index, MOST], per_x.sum()
    # The columns at which each edge crosses a row bound it on the left or on the right.
    reach = -1 / ti.select(ti.abs(per_x) < 1e-12, 1e-12, per_x)
    crossing = (at_left + _OVERLAP * (ti.abs(per_x) + ti.abs(per_y))) * reach + 1
    lefts, rights = ti.select(reach < 0, crossing, 0.0), ti.select(reach < 0, 1e9, crossing)
    lefts_per_y, rights_per_y = (
        ti.select(reach < 0, per_y * reach, 0.0),
        ti.select(reach < 0, 0.0, per_y * reach),
    )
    for row in range(bottom - top):
        first = int(within(most(lefts + row * lefts_per_y), 0.0, columns))
        last = int(within(least(rights + row * rights_per_y), 0.0, columns))
        start, on_row = (top + row) * width + left, at_left.sum() + row * per_y.sum()
        for column in range(first, last):
            here = within(on_row + column * slope, lowest, highest)  # edge on, the plane is wild
            if nearness[start + column] < here < 1 / NEAR:
                nearness[start + column], triangle[start + column] = here, index


@kernel
def _find(  # type: ignore[no-untyped-def]
    triangles: Floats,
    clusters: Floats,
    adjacency: Ints,
    views: Floats,
    rows: Ints,
    projected: Floats,
    nearness: Floats,
    triangle: Ints,
    height: int,
    width: int,
):
    """`rows` takes each triangle's range of rows, and then each cluster's."""
    count = triangles.shape[0]
    outer_loop()
    for cluster in range(clusters.shape[0]):
        view, top, bottom = view_of(views, int(clusters[cluster, PART])), height, 0
        centre, inside = three(clusters, cluster, 0), True
        for k in ti.static(range(4)):
            wall = view[k % 2, :]
            if ti.static(k > 1):
                wall = (width, height)[k % 2] * view[2, :] - wall
            inside &= wall.xyz.dot(centre) + wall.w > -clusters[cluster, RADIUS] * wall.xyz.norm()
        if inside:
            for index in range(int(clusters[cluster, FIRST]), int(clusters[cluster, LAST])):
                first, last = _project(
                    triangles, index, view, adjacency[index, CLOSED], projected, height, width
                )
                rows[2 * index], rows[2 * index + 1] = first, last
                top, bottom = ti.min(top, first), ti.max(bottom, last)
        rows[2 * (count + cluster)], rows[2 * (count + cluster) + 1] = top, bottom

    outer_loop()
    for band in range((height + BAND - 1) // BAND):
        start, end = band * BAND, band * BAND + BAND
        for cluster in range(clusters.shape[0]):
            if rows[2 * (count + cluster)] < end and rows[2 * (count + cluster) + 1] > start:
                for index in range(int(clusters[cluster, FIRST]), int(clusters[cluster, LAST])):
                    top, bottom = ti.max(rows[2 * index], start), ti.min(rows[2 * index + 1], end)
                    if top < bottom:
                        _fill(projected, index, top, bottom, width, nearness, triangle)


def find_visible(
    scene: Surface, adjacency: np.ndarray, views: np.ndarray, table: np.ndarray, shape: tuple[int, int]
) -> Visible:
    """`views` (parts, 3, 4) take each part to (column * depth, row * depth, depth).

    `table` takes (column, row, 1) to the table's nearness. Pixel centres are at halves.
    """
    count, (height, width), (per_x, per_y, base) = len(scene.triangles), shape, table.tolist()
    base += (per_x + per_y) / 2
    projected = np.zeros((count + 1, _WIDTH + 1), np.float32)
    projected[count, :FACING] = per_x, 0, 0, per_y, 0, 0, base, 0, 0, 0, 0, 1 / FAR, 1e9
    steps = np.arange(max(shape), dtype=np.float32)
    nearness = (steps[:height, None] * per_y + base + steps[:width] * per_x).ravel()
    if base + min(per_x * width, 0) + min(per_y * height, 0) < 1 / FAR:
        np.maximum(nearness, 1 / FAR, out=nearness)
    visible = Visible(projected, nearness, np.full(height * width, count, np.int32))
    rows = np.empty(2 * (count + len(scene.clusters)), np.int32)
    _find(
        scene.triangles,
        scene.clusters,
        adjacency,
        views.reshape(-1, 12).astype(np.float32),
        rows,
        *visible,
        *shape,
    )
    return visible
