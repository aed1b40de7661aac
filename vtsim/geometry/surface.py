"""Triangles and materials, packed for the rasteriser."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vtsim.state import Shared

TEXTURE_SIZE = 256  # texels a side; textures and reliefs tile
RELIEFS = ("ribs", "rings", "threads", "knurl", "lettering", "dots", "grain", "pebble")
CLUSTER = 32  # triangles that share a bounding sphere

# Columns of `Surface.triangles`: three corners of each, then the material's row.
POSITION, NORMAL, UV, MATERIAL = 0, 9, 18, 24
# Columns of `Surface.clusters`, after the sphere's centre.
RADIUS, FIRST, LAST, PART = 3, 4, 5, 6
# Columns of `Surface.materials`.
COLOUR, GLOSS, GLOW, TEXTURE, TEXELS, RELIEF, RELIEF_TEXELS, RELIEF_DEPTH, OWNER = 0, 3, 4, 5, 6, 8, 9, 10, 11


@dataclass(frozen=True, eq=False)
class Material:
    colour: tuple[float, float, float] = (0.7, 0.7, 0.7)  # multiplies the texture
    gloss: float = 0.1
    glow: float = 0.0  # the share of the colour that shows without light
    texture: np.ndarray | None = None  # (TEXTURE_SIZE, TEXTURE_SIZE, 3) uint8
    texture_period: tuple[float, float] = (1.0, 1.0)  # in units of uv
    relief: str | None = None  # one of RELIEFS
    relief_period: float = 1.0
    relief_depth: float = 0.0  # m


@dataclass(frozen=True, eq=False)
class Patch:
    """Triangles of one material. Without normals they are flat."""

    corners: np.ndarray  # (n, 3, 3), m
    material: Material = field(default_factory=Material)
    normals: np.ndarray | None = None  # (n, 3, 3)
    uv: np.ndarray | None = None  # (n, 3, 2)

    def moved(self, rotation: np.ndarray, offset: Any = 0.0) -> "Patch":
        normals = None if self.normals is None else self.normals @ rotation.T
        return Patch(self.corners @ rotation.T + offset, self.material, normals, self.uv)


@dataclass(frozen=True, eq=False)
class Surface(Shared):
    """One or more rigid parts, each of which gets its own pose when drawn."""

    triangles: np.ndarray
    clusters: np.ndarray
    materials: np.ndarray
    textures: np.ndarray  # int32 texels, red in the low byte
    # (1, rows, columns) float32: a height map's grooves, in place of the tiles of RELIEFS. For gels only.
    grooves: np.ndarray | None = None
    own_uv: bool = False  # whether a file gave its uv, which may then mirror a relief on purpose

    @classmethod
    def of(cls, patches: Sequence[Patch]) -> "Surface":
        """A single part."""
        materials = list(dict.fromkeys(patch.material for patch in patches))
        triangles = np.concatenate([_rows(patch, materials.index(patch.material)) for patch in patches])
        triangles = triangles[_spatial_order(triangles[:, :NORMAL].reshape(-1, 3, 3).mean(axis=1))]
        return cls(triangles, _clusters(triangles), *_tables(materials))

    @classmethod
    def join(cls, parts: Sequence["Surface"]) -> "Surface":
        """Single parts as one scene, numbered in order."""
        triangles, clusters, materials = [], [], []
        seen = np.zeros(3)  # triangles, materials and textures so far
        for number, part in enumerate(parts):
            triangles.append(part.triangles.copy())
            triangles[-1][:, MATERIAL] += seen[1]
            clusters.append(part.clusters.copy())
            clusters[-1][:, FIRST:] += (seen[0], seen[0], number)
            materials.append(part.materials.copy())
            materials[-1][part.materials[:, TEXTURE] >= 0, TEXTURE] += seen[2]
            materials[-1][:, OWNER] = number
            seen += (len(part.triangles), len(part.materials), len(part.textures))
        textures = np.concatenate([part.textures for part in parts])
        return cls(np.concatenate(triangles), np.concatenate(clusters), np.concatenate(materials), textures)

    @property
    def corners(self) -> np.ndarray:
        return self.triangles[:, :NORMAL].reshape(-1, 3, 3)

    def faceted(self) -> "Surface":
        """A copy whose triangles are all flat."""
        triangles = self.triangles.copy()
        triangles[:, NORMAL:UV] = _rows(Patch(self.corners), 0)[:, NORMAL:UV]
        return replace(self, triangles=triangles)


def _rows(patch: Patch, material: int) -> np.ndarray:
    rows = np.zeros((len(patch.corners), MATERIAL + 1), np.float32)
    rows[:, :NORMAL] = patch.corners.reshape(-1, 9)
    if patch.normals is None:
        a, b, c = np.moveaxis(patch.corners, 1, 0)
        flat = np.cross(b - a, c - a)
        rows[:, NORMAL:UV] = np.tile(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-30), 3)
    else:
        rows[:, NORMAL:UV] = patch.normals.reshape(-1, 9)
    if patch.uv is not None:
        rows[:, UV:MATERIAL] = patch.uv.reshape(-1, 6)
    rows[:, MATERIAL] = material
    return rows


def _spatial_order(points: np.ndarray) -> np.ndarray:
    """Morton order, so that neighbours in the list are neighbours in space."""
    cells = ((points - points.min(axis=0)) * (255 / (np.ptp(points, axis=0).max() + 1e-12))).astype(np.int32)
    spaced = sum(((np.arange(256) >> bit) & 1) << 3 * bit for bit in range(8))
    return np.argsort(np.take(spaced, cells) @ np.array([1, 2, 4]), kind="stable")


def _clusters(triangles: np.ndarray) -> np.ndarray:
    first = np.arange(0, len(triangles), CLUSTER)
    points = triangles[:, :NORMAL].reshape(-1, 3)
    low, high = np.minimum.reduceat(points, 3 * first), np.maximum.reduceat(points, 3 * first)
    radius = np.linalg.norm(high - low, axis=1) / 2
    last = np.minimum(first + CLUSTER, len(triangles))
    return np.column_stack([(low + high) / 2, radius, first, last, 0 * first]).astype(np.float32)


def _tables(materials: list[Material]) -> tuple[np.ndarray, np.ndarray]:
    rows: list[list[float]] = []
    textures: list[np.ndarray] = []
    for material in materials:
        row = [*material.colour, material.gloss, material.glow]
        row += [-1 if material.texture is None else len(textures)]
        row += [TEXTURE_SIZE / period for period in material.texture_period]
        row += [-1 if material.relief is None else RELIEFS.index(material.relief)]
        rows.append([*row, TEXTURE_SIZE / material.relief_period, material.relief_depth, 0])
        if material.texture is not None:
            red, green, blue = np.moveaxis(material.texture.astype(np.int32), -1, 0)
            textures.append(red | green << 8 | blue << 16)
    return np.array(rows, np.float32), np.array(textures, np.int32).reshape(-1, TEXTURE_SIZE, TEXTURE_SIZE)
