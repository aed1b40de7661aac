"""Anti-aliasing from the geometry, after Laine et al.'s nvdiffrast (2020).

Between two neighbouring pixels that show different triangles lies a silhouette, a crease or an intersection.
Its exact place says how much of one pixel the other's colour covers. A walk across the mesh finds it, however
thin the triangles at a curved outline are. Detail that falls between pixels' centres is missed.
"""

from typing import Any

import numpy as np

from vtsim.compute import Floats, Ints, Ref, kernel, outer_loop, ti
from vtsim.render.adjacency import CREASED, NEIGHBOUR
from vtsim.render.vectors import greater, packed, unpacked, within
from vtsim.render.visibility import FACING, Visible, weights_at

_CONTRAST = 6  # grey levels, summed over the channels, below which a step doesn't show
_STRIDES = 48  # triangles that a walk may cross


@ti.func
def _walk(projected: Ref, adjacency: Ref, first: int, i: int, j: int, down: int, sign: float) -> Any:
    """Follow a surface from a pixel's centre to the next: along a column if `down`, back if `sign` < 0.

    Returns the share of the way at which it ends or creases, or 1; and that edge's gradient along and across.
    """
    index, found, facing = first, ti.Vector([1.0, 1.0, 0.0]), projected[first, FACING]
    for _ in range(_STRIDES):
        weights, per_x, per_y = weights_at(projected, index, i, j)
        along, across = sign * ti.select(down, per_y, per_x), ti.select(down, per_x, per_y)
        edge, leaving = -1, ti.Vector([1.0, 1.0, 0.0])
        for k in ti.static(range(3)):
            if (along[k] < 0) & (weights[k] + leaving[0] * along[k] < 0):
                edge, leaving = k, ti.Vector([-weights[k] / along[k], along[k], across[k]])
        if edge < 0:
            break
        offset = adjacency[index, NEIGHBOUR + edge]
        ends = (offset == 0) | (projected[index + offset, FACING] != facing)
        if ends | (adjacency[index, CREASED + edge] != 0):
            found = leaving
        if ends:
            break
        index += offset
    return found


@ti.func
def _boundary(
    projected: Ref, adjacency: Ref, own: int, other: int, i: int, j: int, down: int, nearer: int
) -> float:
    """The share of the next pixel that this one's triangle covers; or minus the reverse.

    An edge is shared between the pairs along rows and those along columns, by its direction.
    """
    found = ti.Vector([1.0, 1.0, 0.0])
    for attempt in range(2):
        far_side = attempt ^ 1 ^ nearer
        index = ti.select(far_side, other, own)
        if index < adjacency.shape[0]:
            row, column = i + far_side * down, j + far_side * (1 - down)
            found = _walk(projected, adjacency, index, row, column, down, 1.0 - 2 * far_side)
            if found[0] < 1:
                found[0] = ti.select(far_side, 1 - greater(found[0], 1e-6), found[0])
                break
    if found[0] >= 1:
        weights, per_x, per_y = weights_at(projected, own, i, j)
        other_weights, other_per_x, other_per_y = weights_at(projected, other, i, j)
        lead, x, y = (weights - other_weights).sum(), (per_x - other_per_x).sum(), (per_y - other_per_y).sum()
        along, across = ti.select(down, y, x), ti.select(down, x, y)
        found[0] = 0.5
        if lead > 0 > lead + along and ti.abs(along) > 1e-4 * weights.sum():  # the two planes cut each other
            found = ti.Vector([-lead / along, along, across])
    return (greater(found[0], 0.0) - 0.5) * found[1] ** 2 / (found[1] ** 2 + found[2] ** 2 + 1e-30)


@kernel
def _antialias(  # type: ignore[no-untyped-def]
    adjacency: Ints,
    projected: Floats,
    nearness: Floats,
    triangle: Ints,
    pixels: Ints,
    blends: Ints,
    width: int,
):
    """A row of `blends` takes the number of that row's blends, then each one's pixel and change of colour."""
    height = blends.shape[0]
    outer_loop()
    for i in range(height):
        count = 0
        for down in range(ti.min(2, height - i)):
            stride = ti.select(down, width, 1)
            for j in range(width - 1 + down):
                at = i * width + j
                own, other = triangle[at], triangle[at + stride]
                if own == other:
                    continue
                step = unpacked(pixels[at]) - unpacked(pixels[at + stride])
                if ti.abs(step).sum() > _CONTRAST:
                    nearer = ti.select(nearness[at] > nearness[at + stride], 1, 0)
                    share = _boundary(projected, adjacency, own, other, i, j, down, nearer)
                    blends[i, 2 * count + 1] = at + ti.select(share > 0, stride, 0)
                    blends[i, 2 * count + 2] = packed(ti.cast(share * step + 128.49, ti.i32))
                    count += 1
        blends[i, 0] = count

    outer_loop()
    for i in range(height):
        for row in range(ti.max(i - 1, 0), i + 1):
            for k in range(blends[row, 0]):
                at, change = blends[row, 2 * k + 1], unpacked(blends[row, 2 * k + 2]) - 128
                if i * width <= at < (i + 1) * width:
                    pixels[at] = packed(within(unpacked(pixels[at]) + change, 0, 255))


def antialias(pixels: np.ndarray, visible: Visible, adjacency: np.ndarray) -> None:
    """Blend the edges in `pixels` (H, W; int32 with red in the low byte), in place."""
    height, width = pixels.shape
    _antialias(adjacency, *visible, pixels.ravel(), np.empty((height, 4 * width + 1), np.int32), width)
