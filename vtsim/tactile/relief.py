"""A surface's relief as a gel feels it: grooves below the mesh, at the pixels of a raster."""

import cv2
import numpy as np

from vtsim.compute import Floats, Ref, kernel, outer_loop, ti
from vtsim.geometry.surface import MATERIAL, RELIEF, RELIEF_DEPTH, RELIEF_TEXELS, UV, Surface
from vtsim.render.patterns import relief_tiles
from vtsim.render.raster import EMPTY, Raster, interpolate


@ti.func
def _is_mirrored(triangles: Ref, index: int, along: Ref) -> bool:
    """Whether a triangle's uv is left-handed, to one who looks `along` at it."""
    a, b, c = ti.static([ti.Vector([triangles[index, 3 * i + k] for k in range(3)]) for i in range(3)])
    p, q, r = ti.static([ti.Vector([triangles[index, UV + 2 * i + k] for k in range(2)]) for i in range(3)])
    return (b - a).cross(c - a).dot(along) * (q - p).cross(r - p) > 0


@ti.func
def _sample(tiles: Ref, index: int, place: Ref) -> float:
    """A repeating tile of any size, between its texels."""
    size = ti.Vector([tiles.shape[2], tiles.shape[1]])
    inside = place - ti.floor(place / size) * size
    low = ti.max(ti.min(int(inside), size - 1), 0)
    high, t = ti.select(low + 1 < size, low + 1, 0), inside - low
    top = ti.math.mix(tiles[index, low.y, low.x], tiles[index, low.y, high.x], t.x)
    bottom = ti.math.mix(tiles[index, high.y, low.x], tiles[index, high.y, high.x], t.x)
    return top + t.y * (bottom - top)


@kernel
def _carve(  # type: ignore[no-untyped-def]
    triangles: Floats,
    materials: Floats,
    tiles: Floats,
    directions: Floats,
    hits: Floats,
    overlap: Floats,
    own_uv: int,
):
    outer_loop()
    for view, i in ti.ndrange(overlap.shape[0], overlap.shape[1]):
        along = ti.Vector([directions[view, k] for k in ti.static(range(3))])
        last, tile, depth, texels = -1, -1, 0.0, ti.Vector([0.0, 0.0])
        for j in range(overlap.shape[2]):
            if overlap[view, i, j] > -0.5 * EMPTY:
                index = int(hits[view, i, j, 0])
                if index != last:
                    last, material = index, int(triangles[index, MATERIAL])
                    tile, depth = int(materials[material, RELIEF]), materials[material, RELIEF_DEPTH]
                    texels = ti.Vector([1.0, 1.0]) * materials[material, RELIEF_TEXELS]
                    if not own_uv and _is_mirrored(triangles, index, along):
                        texels.x = -texels.x
                if tile >= 0:
                    uv = interpolate(triangles, index, UV, 2, hits[view, i, j, 1], hits[view, i, j, 2])
                    overlap[view, i, j] = overlap[view, i, j] - depth * _sample(tiles, tile, uv * texels)


def has_relief(surface: Surface) -> bool:
    return bool(surface.materials[:, RELIEF].max() >= 0)


def carve(surface: Surface, views: np.ndarray, hits: np.ndarray, overlap: np.ndarray) -> None:
    """Take the grooves' depth (m) from `overlap` wherever the surface was drawn. `hits` are those of `views`.

    A tile reads the right way round from whichever side it is seen, however the mesh is wound.
    """
    tiles = relief_tiles() if surface.grooves is None else surface.grooves
    directions = views[:, 0, 2, :3].astype(np.float32)
    _carve(surface.triangles, surface.materials, tiles, directions, hits, overlap, surface.own_uv)


def bridged_gaps(surface: Surface, views: np.ndarray, raster: Raster, span: int) -> np.ndarray:
    """The raster's depth (m) with its grooves, for a gel that bridges those under `span` pixels wide."""
    heights = np.where(raster.depth < EMPTY, np.float32(0), np.float32(-EMPTY))
    carve(surface, views, raster.hits, heights)
    square = np.ones((span, span), np.uint8)
    crests = np.array([cv2.morphologyEx(height, cv2.MORPH_CLOSE, square) for height in heights])
    return np.minimum(raster.depth - crests, np.float32(EMPTY))
