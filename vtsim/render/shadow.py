"""The lamp's soft shadow on the table, about the world's origin.

Each cell of its map holds 31 samples as the bits of an integer, so the shadow moves smoothly. An edge's bits
are looked up by its direction and distance, at a cost that does not grow with the number of samples.
"""

from functools import cache

import cv2
import numpy as np

from vtsim.compute import Floats, Ints, kernel, outer_loop, ti
from vtsim.geometry.surface import FIRST, LAST, PART, RADIUS, Surface
from vtsim.render.vectors import least, most, three, view_of, viewed, within

CELLS = 64  # a side
PITCH = 0.5 / CELLS  # m
_SAMPLES, _SLOPES, _STEPS = 31, 32, 32  # in a cell; directions in half a turn; distances across a cell


@cache
def _half_planes() -> np.ndarray:
    """(2 * (slopes + 1) * (steps + 1),): the samples inside an edge whose gradient has |x| + |y| = 1."""
    k = np.arange(_SAMPLES)
    x, y = (np.array([k, 12 * k % _SAMPLES]) + 0.5) / _SAMPLES - 0.5  # one in each row and each column
    per_x = np.linspace(-1, 1, _SLOPES + 1)[:, None, None]
    per_y = np.multiply.outer((1, -1), 1 - np.abs(per_x))
    inside = per_x * x + per_y * y + np.linspace(-0.5, 0.5, _STEPS + 1)[:, None] > -1e-9
    return np.asarray(inside @ (1 << k), np.int32).ravel()


@kernel
def _cast(  # type: ignore[no-untyped-def]
    triangles: Floats, clusters: Floats, views: Floats, half_planes: Ints, shaded: Ints, lit: Floats
):
    """`views` take each part to (column, row, height). Only the faces that the lamp lights cast a shadow."""
    outer_loop()
    for cluster in range(clusters.shape[0]):
        view = view_of(views, int(clusters[cluster, PART]))
        off_centre = ti.abs(view[:2, :3] @ three(clusters, cluster, 0) + view[:2, 3] - CELLS / 2)
        reach = clusters[cluster, RADIUS] * ti.Vector([view[0, :3].norm(), view[1, :3].norm()])
        if (off_centre - reach).max() > CELLS / 2:
            continue
        for index in range(int(clusters[cluster, FIRST]), int(clusters[cluster, LAST])):
            x, y, z = viewed(triangles, index, view)
            per_x, per_y = y.yzx - y.zxy, x.zxy - x.yzx
            if (per_x[0] * per_y[1] - per_x[1] * per_y[0] > 0.01) & (most(z) > 0):
                # The rim stays lit, as all beyond it is.
                box = ti.Vector([least(x), most(x) + 1, least(y), most(y) + 1])
                left, right, top, bottom = ti.cast(within(box, 1.0, CELLS - 1.0), ti.i32)
                shrink = 1 / (ti.abs(per_x) + ti.abs(per_y))
                slopes = ti.cast((per_x * shrink + 1) * (_SLOPES / 2) + 0.5, ti.i32)
                starts = (slopes + ti.select(per_y < 0, _SLOPES + 1, 0)) * (_STEPS + 1)
                per_x, per_y = per_x * shrink * _STEPS, per_y * shrink * _STEPS
                base = per_x * (0.5 - x.yzx) + per_y * (0.5 - y.yzx) + (_STEPS + 1) / 2
                for i in range(top, bottom):
                    for j in range(left, right):
                        at = starts + ti.cast(within(base + i * per_y + j * per_x, 0.0, 1.0 * _STEPS), ti.i32)
                        shaded[i * CELLS + j] |= half_planes[at[0]] & half_planes[at[1]] & half_planes[at[2]]
    outer_loop()
    for cell in range(CELLS * CELLS):
        lit[cell] = 1 - ti.math.popcnt(shaded[cell]) * (1 / _SAMPLES)


def table_shadow(
    scene: Surface, poses: np.ndarray, to_lamp: tuple[float, float, float], softness: float
) -> np.ndarray:
    """(CELLS, CELLS): the share of the lamp that reaches the table. Rows run along y; `softness` is in m."""
    x, y, z = to_lamp
    view = np.array(
        [[1 / PITCH, 0, -x / z / PITCH, CELLS / 2], [0, 1 / PITCH, -y / z / PITCH, CELLS / 2], [0, 0, 1, 0]]
    )
    shaded, lit = np.zeros(CELLS**2, np.int32), np.empty(CELLS**2, np.float32)
    views = (view @ poses).reshape(-1, 12).astype(np.float32)
    _cast(scene.triangles, scene.clusters, views, _half_planes(), shaded, lit)
    side = 2 * int(2.5 * softness / PITCH + 1) + 1
    return np.asarray(cv2.GaussianBlur(lit.reshape(CELLS, CELLS), (side, side), softness / PITCH))
