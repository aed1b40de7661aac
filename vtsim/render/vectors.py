"""Small arithmetic for the camera's kernels.

`lesser`, `greater` and `within` ignore NaN, and so take a third of the instructions of `ti.min` and `ti.max`.
"""

from typing import Any

from vtsim.compute import Ref, ti


@ti.func
def lesser(a: Ref, b: Ref) -> Any:
    return ti.select(a < b, a, b)


@ti.func
def greater(a: Ref, b: Ref) -> Any:
    return ti.select(a > b, a, b)


@ti.func
def within(value: Ref, low: Ref, high: Ref) -> Any:
    return lesser(greater(value, low), high)


@ti.func
def least(vector: Ref) -> Any:
    return lesser(lesser(vector[0], vector[1]), vector[2])


@ti.func
def most(vector: Ref) -> Any:
    return greater(greater(vector[0], vector[1]), vector[2])


@ti.func
def three(table: Ref, row: int, column: int) -> Any:
    """Three neighbours in a row of a 2D array."""
    return ti.Vector([table[row, column + k] for k in ti.static(range(3))])


@ti.func
def view_of(views: Ref, part: int) -> Any:
    """A part's 3x4 matrix, from its row of 12."""
    return ti.Matrix([[views[part, 4 * i + j] for j in ti.static(range(4))] for i in ti.static(range(3))])


@ti.func
def viewed(triangles: Ref, index: int, view: Ref) -> Any:
    """The x, y and z of a triangle's three corners, through a 3x4 `view`."""
    turned = view[:, :3] @ ti.Matrix.cols([three(triangles, index, 3 * c) for c in ti.static(range(3))])
    return turned[0, :] + view[0, 3], turned[1, :] + view[1, 3], turned[2, :] + view[2, 3]


@ti.func
def packed(colour: Ref) -> int:
    """RGB from 0 to 255, rounded down, in one integer with red in the low byte."""
    return int(colour.x) | int(colour.y) << 8 | int(colour.z) << 16


@ti.func
def unpacked(pixel: int) -> Any:
    return ti.Vector([pixel & 255, (pixel >> 8) & 255, pixel >> 16])
