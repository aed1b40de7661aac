"""Glowing materials: the light that they spill on their surroundings, and their bloom in the lens."""

import cv2
import numpy as np

from vtsim.geometry.surface import COLOUR, GLOW, MATERIAL, OWNER, Surface
from vtsim.render.visibility import BAND

# Columns of a light: its centre, its colour, that colour's change with direction (3x3), its radius, its part.
CENTRE, TINT, HUES, LIGHT_RADIUS, LIGHT_PART = 0, 3, 6, 15, 16
_BLOOM, _BLOOM_ANGLE = 0.42, 0.017  # the share of a glow that the lens scatters, and by how many rad


def find_lights(scene: Surface) -> np.ndarray:
    """(lights, 17): a ball of light for each part that glows, in that part's frame."""
    lights = []
    for part in np.unique(scene.materials[scene.materials[:, GLOW] > 0, OWNER]):
        materials = scene.materials[scene.triangles[:, MATERIAL].astype(int)]
        glowing = (materials[:, GLOW] > 0) & (materials[:, OWNER] == part)
        corners, materials = scene.corners[glowing].astype(float), materials[glowing]
        areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1) / 2
        if not areas.any():
            continue
        shares, middles = areas / areas.sum(), corners.mean(axis=1)
        colours = materials[:, COLOUR : COLOUR + 3] * materials[:, GLOW, None]
        centre, tint = shares @ middles, shares @ colours
        radius = np.sqrt(areas.sum() / (4 * np.pi))
        outward = (middles - centre) / np.maximum(np.linalg.norm(middles - centre, axis=1), radius)[:, None]
        hues = 3 * (shares * (colours - tint).T) @ outward  # the first spherical harmonic
        lights.append([*centre, *tint, *hues.ravel(), radius, part])
    return np.array(lights, np.float32).reshape(-1, LIGHT_PART + 1)


def placed(lights: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """`lights` in the world, where their parts have `poses`."""
    moved = lights.copy()
    for light in moved:
        pose = poses[int(light[LIGHT_PART])]
        light[CENTRE:TINT] = pose[:3, :3] @ light[CENTRE:TINT] + pose[:3, 3]
        light[HUES:LIGHT_RADIUS] = (light[HUES:LIGHT_RADIUS].reshape(3, 3) @ pose[:3, :3].T).ravel()
    return moved


def bloom_cell(focal: float) -> int:
    """The side in pixels of the cells that gather glow: a power of two, as wide as the bloom allows."""
    return min(1 << max(int(_BLOOM_ANGLE * focal).bit_length() - 1, 0), BAND)


def add_bloom(rgb: np.ndarray, emitted: np.ndarray, focal: float) -> None:
    """Scatter the glow that is in view over `rgb`, in place. `emitted` is its sum over each `bloom_cell`."""
    left, top, width, height = cv2.boundingRect((emitted > 0).view(np.uint8).reshape(len(emitted), -1))
    if not height:
        return
    cell = bloom_cell(focal)
    sigma = _BLOOM_ANGLE * focal / cell
    margin = int(3 * sigma) + 1
    bottom, right = top + height + margin, (left + width + 2) // 3 + margin
    top, left = max(top - margin, 0), max(left // 3 - margin, 0)
    halo = cv2.GaussianBlur(emitted[top:bottom, left:right], (2 * margin + 1,) * 2, sigma)
    halo = cv2.resize(cv2.convertScaleAbs(halo, alpha=_BLOOM / cell**2), None, fx=cell, fy=cell)
    window = rgb[top * cell : bottom * cell, left * cell : right * cell]
    halo = halo[: window.shape[0], : window.shape[1]]
    window[:] = cv2.add(window, cv2.multiply(halo, ~window, scale=1 / 255))  # it shows most on what is dark
