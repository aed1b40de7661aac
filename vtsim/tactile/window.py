"""The window of the gel on which contact is solved. With a fixed number of cells, it follows the contact.

A window is (top, left, cell height, cell width) in whole steps of a lattice over the gel, so that forces pass
from one window to another without loss. A box is (top, left, bottom, right) on the same lattice.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from vtsim.compute import Ref, clamp, ti
from vtsim.tactile import cells as at

SAMPLES = 3  # gap samples along each side of a cell
STEPS = 12  # of the lattice in a cell of the widest window, which is the whole gel
WHOLE = (0, 0, STEPS, STEPS)
_SIZES = (10, 8, 7, 6, 5, 4, 3, 2, 1)  # steps in a narrower window's cell
_ASPECT = 4  # of a cell, at most
_ROOM, _SPARE = 1.04, 1.15  # a new window's size over the contact's, and that from which it may shrink
_FADED = 0.02  # of the greatest load on a cell: creep that a window may leave behind
_CLIFF = 3.0  # the slope from which a surface counts as a wall
_OVERHANG = 0.12  # fitted to flat punches on much finer grids


@ti.func
def _lowest_point(gaps: Ref, view: int, row: int, column: int) -> float:
    """The gap at a cell's centre, or of a ridge or a tip that passes beside it."""
    gap = gaps[view, row, column]
    for down, across in ti.static(((0, 1), (0, -1), (1, 0), (-1, 0))):
        beside = gaps[view, row + down, column + across]
        i, j = clamp(row + 2 * down, 0, gaps.shape[1] - 1), clamp(column + 2 * across, 0, gaps.shape[2] - 1)
        if beside < gaps[view, i, j]:
            gap = ti.min(gap, beside)
    return gap


@ti.func
def read_gaps(gaps: Ref, view: int, cells: Ref, gel: int, cell_size: float, curvature: float) -> float:
    """Fill GAP, relative to the nearest cell, and OVERHANG. Return that cell's gap."""
    rows, columns = gaps.shape[1] // SAMPLES, gaps.shape[2] // SAMPLES
    nearest, wall = at.NO_OBJECT, _CLIFF * cell_size
    for row, column in ti.ndrange(rows, columns):
        cell = row * (2 * columns - 1) + column
        samples = ti.Vector(
            [
                gaps[view, SAMPLES * row + i, SAMPLES * column + j]
                for i in ti.static(range(SAMPLES))
                for j in ti.static(range(SAMPLES))
            ]
        )
        near = ti.cast(samples <= samples.min() + wall, ti.f32)
        covered, gap = near.sum() / SAMPLES**2, samples.dot(near) / near.sum()
        if covered == 1:
            gap = _lowest_point(gaps, view, SAMPLES * row + 1, SAMPLES * column + 1)
        gap += curvature / 2 * (cells[gel, at.X, cell] ** 2 + cells[gel, at.Y, cell] ** 2)
        cells[gel, at.GAP, cell] = gap
        cells[gel, at.OVERHANG, cell] = _OVERHANG * (1 / covered**2 - 1)
        nearest = ti.min(nearest, gap)
    for row, column in ti.ndrange(rows, columns):
        cell = row * (2 * columns - 1) + column
        cells[gel, at.GAP, cell] = ti.min(cells[gel, at.GAP, cell] - nearest, at.NO_OBJECT)
    return nearest


@ti.func
def _including(box: Ref, low: Ref, high: Ref) -> Any:
    return ti.math.ivec4(ti.min(box.xy, low), ti.max(box.zw, high))


@ti.func
def needed_box(
    gaps: Ref, sag: Ref, cells: Ref, gel: int, window: Ref, approach: float, compliance: float
) -> Any:
    """Around all that passes the resting gel in `gaps[gel]`, the loaded cells, and what still creeps."""
    shape = ti.Vector([gaps.shape[1], gaps.shape[2]]) // SAMPLES
    box = ti.math.ivec4(shape * STEPS, 0, 0)
    for i, j in ti.ndrange(gaps.shape[1], gaps.shape[2]):
        if gaps[gel, i, j] + sag[i, j] < approach:
            place = (2 * ti.Vector([i, j]) + 1) * STEPS // (2 * SAMPLES)
            box = _including(box, place, place)
    greatest = 0.0
    for cell in range(cells.shape[2]):
        greatest = ti.max(greatest, compliance * cells[gel, at.FORCE_Z, cell] + cells[gel, at.LATE_Z, cell])
    for row, column in ti.ndrange(shape[0], shape[1]):
        cell = row * (2 * shape[1] - 1) + column
        corner = window.xy + ti.Vector([row, column]) * window.zw
        if cells[gel, at.FORCE_Z, cell] > 0:
            box = _including(box, corner - window.zw, corner + 2 * window.zw)
        elif cells[gel, at.LATE_Z, cell] > _FADED * greatest:
            box = _including(box, corner, corner + window.zw)
    return ti.math.ivec4(ti.max(box.xy, 0), ti.min(box.zw, shape * STEPS))


@ti.func
def _cell_size(extent: Ref, shape: Ref) -> Any:
    """The least at which `shape` cells span `extent`."""
    least = extent / shape
    least = ti.max(least, ti.min(least.max(), STEPS) / _ASPECT)
    size = ti.Vector([STEPS, STEPS])
    for smaller in ti.static(_SIZES):
        size = ti.select(smaller >= least, smaller, size)
    return size


@ti.func
def window_for(box: Ref, window: Ref, shape: Ref, may_shrink: int) -> Any:
    """The present `window` while it suits the `box`, or else a new one about it."""
    extent, wanted = box.zw - box.xy, window
    holds = (box.xy >= window.xy).all() and (box.zw <= window.xy + shape * window.zw).all()
    roomy = may_shrink and (_cell_size(_SPARE * extent, shape) < window.zw).any()
    if extent.min() >= 0 and (roomy or not holds):
        size = _cell_size(_ROOM * extent, shape)
        last = shape * (STEPS - size)
        # A whole number of cells from the gel's middle, so that a sliding contact's cells stay in line.
        offset = ti.round((box.xy + box.zw - shape * STEPS) / (2 * size), ti.i32) * size
        corner = clamp(last // 2 + offset, box.zw - shape * size, box.xy)
        wanted = ti.math.ivec4(clamp(corner, 0, last), size)
    return wanted


@lru_cache(maxsize=1024)
def _shares(count: int, offset: int, old: int, new: int, new_count: int) -> np.ndarray:
    """(new_count, count): how much of each `old` cell lies in each `new` one, `offset` further on."""
    before, after = old * np.arange(count), offset + new * np.arange(new_count)[:, None]
    overlap = np.minimum(before + old, after + new) - np.maximum(before, after)
    return (np.maximum(overlap, 0) / old).astype(np.float32)


def transferred(forces: np.ndarray, old: Any, new: Any, times: int = 1) -> np.ndarray:
    """Sums (..., rows, columns) on the cells of the window `old`, shared out among those of `new`.

    That has so many `times` as many rows and columns.
    """
    down, across = (
        _shares(count, new[axis] - old[axis], old[axis + 2], new[axis + 2], times * count)
        for axis, count in enumerate(forces.shape[-2:])
    )
    return np.asarray(down @ forces @ across.T)


def on_lattice(values: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Each gel's `values` (count, rows, columns, ...) over the whole gel, and zero outside its window."""
    count, rows, columns = values.shape[:3]
    whole = np.zeros((count, rows * STEPS, columns * STEPS, *values.shape[3:]), values.dtype)
    for gel, (top, left, height, width) in enumerate(windows.tolist()):
        inside = values[gel].repeat(height, axis=0).repeat(width, axis=1)
        whole[gel, top : top + rows * height, left : left + columns * width] = inside
    return whole


def window_views(whole: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """(1 or 2, count, 4, 4): the raster's view of each `whole` gel, then of each window if any differs."""
    views = np.tile(whole, (1 + (windows != WHOLE).any(), len(windows), 1, 1))
    views[-1, :, 1::-1, 3] -= windows[:, :2] * (SAMPLES / STEPS)
    views[-1, :, 1::-1] *= STEPS / windows[:, 2:, None]
    return views
