"""Which triangles of a scene meet, and which belong to closed solids."""

from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vtsim.geometry.smoothing import shared_sides
from vtsim.geometry.surface import FIRST, MATERIAL, NORMAL, PART, UV, Surface

# Columns of `adjacency`. Edge k lies opposite corner k.
NEIGHBOUR, CREASED, CLOSED = 0, 3, 6
_CREASE = np.cos(np.radians(20))


def adjacency(scene: Surface) -> np.ndarray:
    """(triangles, 7) int32: for each edge, how many rows on its other triangle is (0 at a border).

    Then whether the look changes abruptly at each edge, and whether the triangle's back is inside a solid.
    """
    firsts = scene.clusters[np.diff(scene.clusters[:, PART], prepend=-1) != 0, FIRST].astype(int)
    parts = np.split(scene.triangles.copy(), firsts[1:])
    for part in parts:
        part[:, MATERIAL] -= part[0, MATERIAL]  # so that a part is known again in another scene
    return np.concatenate([_of_part(part.tobytes()) for part in parts])


@lru_cache(maxsize=32)
def _of_part(packed: bytes) -> np.ndarray:
    triangles = np.frombuffer(packed, np.float32).reshape(-1, MATERIAL + 1)
    count, corners = len(triangles), triangles[:, :NORMAL].reshape(-1, 3, 3).astype(float)
    one, other = shared_sides(corners)
    own, facing = np.append(one, other), np.append(other, one)
    rows, edges, matching = own // 3, (own + 2) % 3, facing - facing % 3 + (facing + 1) % 3
    normals, uv = triangles[:, NORMAL:UV].reshape(-1, 3), triangles[:, UV:MATERIAL].reshape(-1, 2)
    creased = np.einsum("ij,ij->i", normals[own], normals[matching]) < _CREASE
    creased |= np.abs(uv[own] - uv[matching]) @ (1, 1) > 1e-2
    creased |= triangles[rows, MATERIAL] != triangles[facing // 3, MATERIAL]
    table = np.zeros((count, CLOSED + 1), np.int32)
    table[rows, NEIGHBOUR + edges] = facing // 3 - rows
    table[rows, CREASED + edges] = creased | np.roll(creased, len(one))

    links = coo_array((np.ones(len(one), bool), (one // 3, other // 3)), (count, count))
    pieces = connected_components(links, directed=False)[1]
    borders = np.bincount(pieces, (table[:, NEIGHBOUR:CREASED] == 0).any(axis=1))
    volumes = np.bincount(
        pieces, np.einsum("ij,ij->i", corners[:, 0], np.cross(corners[:, 1], corners[:, 2]))
    )
    table[:, CLOSED] = ((borders == 0) & (volumes > 0))[pieces]
    return table
