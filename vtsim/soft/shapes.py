"""Soft objects' shapes. Each stands on z = 0 about the z axis, and knows the distance to its surface."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy import ndimage

from vtsim.errors import InputError
from vtsim.geometry import shapes
from vtsim.geometry.mesh_files import Y_UP, read_mesh
from vtsim.geometry.remesh import decimated, planar_uv
from vtsim.geometry.smoothing import corner_normals
from vtsim.geometry.surface import NORMAL, Material, Patch, Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise

Size = tuple[float, float, float]
PRIMITIVES = ("cube", "cuboid", "cylinder", "sphere")
_ROUNDING = 0.04  # of the shortest side
_STENCIL = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
_VOXELS, _MARGIN = 64, 0.25  # along a mesh's longest side, and the share of that side which surrounds it


class Shape(Hashable, Protocol):
    @property
    def size(self) -> Size: ...

    @property
    def is_curved(self) -> bool: ...

    def distance(self, points: np.ndarray) -> np.ndarray:
        """From (..., 3) to the surface, and negative inside."""

    def patch(self, material: Material, fine: bool) -> Patch: ...

    def scaled(self, factor: float) -> "Shape": ...


def _rounded(size: Size, factor: float) -> Size:
    """Similar shapes must compare equal once scaled, to share their elasticity."""
    x, y, z = (float(f"{side * factor:.7g}") for side in size)
    return x, y, z


@dataclass(frozen=True)
class Primitive:
    kind: str
    size: Size

    @property
    def is_curved(self) -> bool:
        return self.kind != "cuboid"

    @cached_property
    def _rounding(self) -> float:
        return min(self.size) * (0.5 if self.kind == "sphere" else _ROUNDING)

    def distance(self, points: np.ndarray) -> np.ndarray:
        half = np.multiply(self.size, 0.5)
        beyond = np.abs(points - (0, 0, half[2]))
        if self.kind == "cylinder":
            beyond[..., :2] = np.hypot(beyond[..., :1], beyond[..., 1:2]) * (1, 0)
        beyond -= half - self._rounding
        outside = np.sqrt(np.square(np.maximum(beyond, 0)).sum(axis=-1))
        return np.asarray(outside + np.minimum(beyond.max(axis=-1), 0) - self._rounding)

    def patch(self, material: Material, fine: bool) -> Patch:
        if self.kind == "sphere":
            return shapes.sweep(shapes.ellipse(self.size[0] / 2, self.size[2], fine), material, fine)
        if self.kind == "cylinder":
            return shapes.sweep(
                shapes.drum(self.size[0] / 2, 0, self.size[2], self._rounding / 2), material, fine
            )
        return shapes.cuboid(self.size, material, fine, self._rounding)

    def scaled(self, factor: float) -> "Primitive":
        return Primitive(self.kind, _rounded(self.size, factor))


@dataclass(frozen=True, eq=False)
class _Solid:
    """A closed mesh whose longest side is 1."""

    corners: np.ndarray
    size: np.ndarray
    solid_from_file: np.ndarray  # (4, 4), once the file is scaled so that its longest side is 1
    extent: float  # that side, in the file's units

    @cached_property
    def distances(self) -> np.ndarray:
        """On a lattice of voxels about the middle of its bounds."""
        counts = np.ceil((self.size + 2 * _MARGIN) * _VOXELS).astype(int)
        surface, shape = Surface.of([Patch(self.corners)]), (counts[1], counts[0])
        view = orthographic((shape[0] / _VOXELS, shape[1] / _VOXELS), shape)[None, None]
        inside = np.zeros(counts, bool)
        for level in range(counts[2]):
            height = (level + 0.5 - counts[2] / 2) / _VOXELS + self.size[2] / 2
            depth, hits = rasterise(surface, view, shape, height, 2.0, hits=True)
            above = np.where(depth[0] < EMPTY, hits[0, ..., 0], 0).astype(int)
            inside[..., level] = ((depth[0] < EMPTY) & (surface.triangles[above, NORMAL + 2] > 0)).T
        if inside.sum() < 1000:
            raise InputError("the mesh is too thin to be filled; a soft object needs a solid shape")
        steps = np.where(
            inside,
            0.5 - ndimage.distance_transform_edt(inside),
            ndimage.distance_transform_edt(~inside) - 0.5,
        )
        return np.asarray(ndimage.gaussian_filter(steps / _VOXELS, 1.2, mode="nearest"))


@dataclass(frozen=True)
class MeshShape:
    solid: _Solid
    longest: float
    is_curved = True

    @property
    def size(self) -> Size:
        return _rounded(tuple(self.solid.size), self.longest)

    def distance(self, points: np.ndarray) -> np.ndarray:
        lattice = self.solid.distances
        last = np.array(lattice.shape) - 1
        place = (points / self.longest - (0, 0, self.solid.size[2] / 2)) * _VOXELS + last / 2
        within = np.clip(place, 0, last)
        near = ndimage.map_coordinates(lattice, within.reshape(-1, 3).T, order=1).reshape(points.shape[:-1])
        return np.asarray(self.longest * (near + np.linalg.norm(place - within, axis=-1) / _VOXELS))

    def patch(self, material: Material, fine: bool) -> Patch:
        patch = Patch(self.solid.corners * self.longest, material)
        if fine:
            return replace(planar_uv(patch), normals=corner_normals(patch.corners))
        return planar_uv(decimated(patch, 3000))

    @property
    def file_scale(self) -> float:
        """Metres in one of its file's units."""
        return self.longest / self.solid.extent

    @property
    def shape_from_file(self) -> np.ndarray:
        """(4, 4), for the file's points in metres."""
        pose = self.solid.solid_from_file.copy()
        pose[:3, 3] *= self.longest
        return pose

    def scaled(self, factor: float) -> "MeshShape":
        return MeshShape(self.solid, _rounded((self.longest,) * 3, factor)[0])


def mesh_shape(path: Path, longest: float) -> MeshShape:
    """The closed mesh in a file, standing as it does there, with this longest side."""
    if not path.is_file():
        raise InputError(f"unknown shape {str(path)!r}; give a mesh's path or one of {', '.join(PRIMITIVES)}")
    return MeshShape(_solid(path.resolve(), path.stat().st_mtime_ns), longest)


@lru_cache(maxsize=8)
def _solid(path: Path, modified: int) -> _Solid:
    import trimesh

    axes = [2, 0, 1] if path.suffix.lower() in Y_UP else [0, 1, 2]
    corners = read_mesh(path).corners[..., axes]
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    foot, extent = np.array((*(low + high)[:2] / 2, low[2])), float((high - low).max())
    corners, pose = (corners - foot) / extent, np.eye(4)
    pose[:3] = np.column_stack([np.eye(3)[axes], -foot / extent])
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners))
    mesh.update_faces(mesh.nondegenerate_faces(1e-12))
    if not (mesh.is_watertight and mesh.is_winding_consistent):
        raise InputError(
            f"{path}: the mesh is not closed, or its faces are wound both ways, so it can't be filled"
        )
    return _Solid(corners if mesh.volume > 0 else corners[:, ::-1], (high - low) / extent, pose, extent)


def surface_near(shape: Shape, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At (..., 3): the distance, the outward normal, and the mean curvature of the level surface there."""
    step = 0.02 * max(shape.size)
    values = shape.distance(points[..., None, :] + step * _STENCIL)
    slope = values[..., 1:4] - values[..., 4:]
    normal = slope / (np.sqrt(np.square(slope).sum(axis=-1, keepdims=True)) + 1e-12)
    return values[..., 0], normal, (values.sum(axis=-1) - 7 * values[..., 0]) / (2 * step**2)


def onto_surface(shape: Shape, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest points of the surface, and its normals there."""
    distance, normal, _ = surface_near(shape, points)
    return points - distance[..., None] * normal, normal
