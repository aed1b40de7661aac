"""Patches with fewer or more triangles."""

from dataclasses import replace

import numpy as np

from vtsim.geometry.surface import Patch

_SIDES = np.vstack([np.eye(3), -np.eye(3)])
_UPS = np.eye(3)[[2, 2, 1, 2, 2, 1]]  # of the print on each side


def decimated(patch: Patch, most: int) -> Patch:
    """Corners that share a cell of a grid become one, on ever coarser grids."""
    cell = np.ptp(patch.corners, axis=(0, 1)).max() / np.sqrt(most)
    while len(patch.corners) > most:
        points = patch.corners.reshape(-1, 3)
        keys = np.floor((points - points.min(axis=0)) / cell).astype(np.int64) @ (1, 1 << 16, 1 << 32)
        _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(groups, axis) for axis in points.T]) / counts[:, None]
        faces = groups.reshape(-1, 3)
        _, kept = np.unique(np.sort(faces, axis=1) @ (1, 1 << 21, 1 << 42), return_index=True)
        kept = kept[(faces[kept] != np.roll(faces[kept], 1, axis=1)).all(axis=1)]
        patch = Patch(means[faces[kept]], patch.material, uv=None if patch.uv is None else patch.uv[kept])
        cell *= 1.25
    return patch


def subdivided(patch: Patch, longest: float) -> Patch:
    """Halve each triangle's longest edge until none is over `longest`. Neighbours split alike."""
    assert patch.uv is not None
    normals = np.zeros_like(patch.corners) if patch.normals is None else patch.normals
    rows, done = np.concatenate([patch.corners, patch.uv, normals], axis=2), []
    while len(rows):
        edges = np.linalg.norm(rows[..., :3] - np.roll(rows[..., :3], -1, axis=1), axis=2)
        long = edges.max(axis=1) > longest
        done.append(rows[~long])
        order = (edges[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(rows[long], order[..., None], axis=1).swapaxes(0, 1)
        rows = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    rows = np.concatenate(done)
    return Patch(
        rows[..., :3], patch.material, None if patch.normals is None else rows[..., 5:], rows[..., 3:5]
    )


def planar_uv(patch: Patch) -> Patch:
    """With uv in metres, projected from the six sides of a box so that print reads from outside."""
    corners = patch.corners
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    if np.vdot(areas, corners[:, 0] - corners.mean(axis=(0, 1))) < -1e-12:  # wound inside out
        areas = -areas
    own = areas @ _SIDES.T
    # A scan's rough faces follow their neighbourhood, or print would break into shards between two sides.
    points = corners.reshape(-1, 3)
    cells = ((points - points.min(axis=0)) * (15.99 / (np.ptp(points, axis=0).max() + 1e-30))).astype(int)
    cells = cells @ (1, 16, 256)
    around = np.column_stack([np.bincount(cells, axis.repeat(3)) for axis in areas.T])
    votes = around[cells.reshape(-1, 3)].sum(axis=1) @ _SIDES.T
    side = np.where(own >= 0.5 * own.max(axis=1, keepdims=True), votes, -np.inf).argmax(axis=1)
    return replace(patch, uv=corners @ np.stack([np.cross(_UPS, _SIDES), _UPS], axis=2)[side])
