"""Textures averaged over a pixel's footprint, so that fine print and far tables don't shimmer."""

from typing import Any

import cv2
import numpy as np

from vtsim.compute import Ref, clamp, ti
from vtsim.geometry.surface import TEXTURE_SIZE
from vtsim.render.vectors import greater, lesser

_LEVELS = TEXTURE_SIZE.bit_length()
_CHAIN = (4 * TEXTURE_SIZE**2 - 1) // 3  # texels in all of a texture's levels
_WIDEST = 1.35  # texels of a level that one tap stands for


def mipmaps(textures: np.ndarray) -> np.ndarray:
    """Each texture and its halvings down to one texel, end to end. A texel is a float, or RGB in an int32."""
    chains = np.empty((len(textures), _CHAIN), textures.dtype)
    for chain, texture in zip(chains, textures, strict=True):
        level = texture.view(np.uint8).reshape(*texture.shape, 4) if texture.dtype == np.int32 else texture
        levels = [level]
        while len(level) > 1:
            levels.append(level := cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        np.concatenate([level.ravel().view(textures.dtype) for level in levels], out=chain)
    return chains.ravel()


@ti.func
def footprint(texture: int, across: Ref, down: Ref, most_taps: float) -> Any:
    """How to filter a pixel whose sides are `across` and `down`, in texels, with at most so many taps.

    Returns where its level starts in `mipmaps`, the level, the number of taps, and the footprint's long side.
    """
    side = ti.select(across.norm_sqr() > down.norm_sqr(), across, down)
    length = side.norm() + 1e-6
    breadth = greater(ti.abs(across.cross(down)) / length, length / most_taps)
    exponent = (ti.bit_cast(breadth * (2 / _WIDEST), ti.i32) >> 23) - 127  # the floor of its logarithm
    level = clamp(exponent, 0, _LEVELS - 1)
    taps = int(lesser(length / (_WIDEST * (1 << level)) + 1, most_taps))
    return texture * _CHAIN + (3 * _CHAIN + 1 - ((3 * _CHAIN + 1) >> 2 * level)) // 3, level, taps, side


@ti.func
def texels_around(start: int, level: int, place: Ref) -> Any:
    """The four texels around `place`, which is in the level's texels from the first one's centre."""
    corner = ti.floor(place)
    low, last = ti.cast(corner, ti.i32), (TEXTURE_SIZE >> level) - 1
    left, right = start + (low.x & last), start + ((low.x + 1) & last)
    top, bottom = (low.y & last) * (last + 1), ((low.y + 1) & last) * (last + 1)
    return ti.Vector([top + left, top + right, bottom + left, bottom + right]), place - corner


@ti.func
def grey_tap(chains: Ref, start: int, level: int, place: Ref) -> float:
    at, t = texels_around(start, level, place)
    top, bottom = chains[at[0]], chains[at[2]]
    top, bottom = top + t.x * (chains[at[1]] - top), bottom + t.x * (chains[at[3]] - bottom)
    return top + t.y * (bottom - top)


@ti.func
def colour_tap(chains: Ref, start: int, level: int, place: Ref) -> Any:
    """Bilinear RGB, from 0 to 1. Red and blue are blended together, in one integer."""
    at, t = texels_around(start, level, place)
    right, down = int(16 * t.x + 0.5), int(16 * t.y + 0.5)
    red_blue, green = 0, 0
    for k in ti.static(range(4)):
        texel, weight = chains[at[k]], (16 - down, down)[k // 2] * (16 - right, right)[k % 2]
        red_blue += (texel & 0xFF00FF) * weight
        green += (texel & 0xFF00) * weight
    return ti.Vector([red_blue & 0xFFFF, green >> 8, (red_blue >> 16) & 0xFFFF]) * (1 / 256 / 255)
