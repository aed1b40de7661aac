"""Soft objects as the gripper meets them and as a camera sees them."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from vtsim.geometry.remesh import subdivided
from vtsim.geometry.solid import Solid
from vtsim.geometry.surface import NORMAL, RADIUS, UV, Material, Patch, Surface
from vtsim.objects.model import ObjectModel
from vtsim.render.patterns import label, paint
from vtsim.soft import SoftObject
from vtsim.soft.shapes import MeshShape, Shape, surface_near

_SEGMENTS = 14  # at least, along the longest side


@lru_cache(maxsize=16)
def skin(solid: Shape, print_seed: int, segments: int = _SEGMENTS) -> Patch:
    """Printed, with enough triangles to dent."""
    rng = np.random.default_rng(print_seed)
    tint = 0.6 + 0.4 * np.array(paint(rng))
    material = Material(tuple(tint), gloss=0.03, texture=label(rng), texture_period=(0.07, 0.07))
    patch = subdivided(solid.patch(material, fine=False), 1.45 * max(solid.size) / segments)
    return (
        patch if patch.normals is not None else replace(patch, normals=surface_near(solid, patch.corners)[1])
    )


def welded(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of triangles (n, 3, 3) whose corners meet within a micrometre."""
    # The odd offset keeps round coordinates away from the edges of the bins.
    keys = np.floor(corners.reshape(-1, 3) * 1e6 + 0.4142).astype(np.int64) @ (1, 1 << 21, 1 << 42)
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return corners.reshape(-1, 3)[first].astype(float), index.reshape(-1, 3)


class Deformable:
    """A scene whose first part is soft."""

    def __init__(self, parts: list[Surface]) -> None:
        self.rest, (self.points, self._index) = Surface.join(parts), welded(parts[0].corners)
        self._normals = self._vertex_normals(self.points)

    def moved(self, motion: np.ndarray) -> Surface:
        """With each of `points` moved, and the normals turned to follow."""
        triangles, clusters, count = self.rest.triangles.copy(), self.rest.clusters.copy(), len(self._index)
        turn = self._vertex_normals(self.points + motion) - self._normals
        triangles[:count, :NORMAL] += motion[self._index].reshape(count, -1)
        triangles[:count, NORMAL:UV] += turn[self._index].reshape(count, -1)
        clusters[:, RADIUS] += np.abs(motion).sum(axis=1).max()
        return replace(self.rest, triangles=triangles, clusters=clusters)

    def _vertex_normals(self, points: np.ndarray) -> np.ndarray:
        a, b, c = points[self._index.T]
        faces = np.cross(b - a, c - a)
        sums = np.column_stack([np.bincount(self._index.ravel(), np.repeat(axis, 3)) for axis in faces.T])
        return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-30))


def finish(soft: SoftObject) -> Material:
    return Material(relief=soft.relief, relief_period=8 * soft.relief_pitch, relief_depth=soft.relief_depth)


def _looks(soft: SoftObject) -> list[Patch]:
    return [skin(soft.solid, soft.print_seed)]


def posed_as_its_file(model: ObjectModel) -> ObjectModel:
    """A soft object made from a mesh, with poses in that file's frame. Any other model is unchanged."""
    solid = model.soft and model.soft.solid
    return replace(model, model_from_object=solid.shape_from_file) if isinstance(solid, MeshShape) else model


def soft_model(soft: SoftObject) -> ObjectModel:
    touch = Surface.of([soft.solid.patch(finish(soft), fine=True)])
    mass, centre = soft.mass_and_centre
    shape = partial(_looks, soft), partial(Solid.of, [touch.corners])
    return ObjectModel(
        soft.name,
        touch,
        *shape,
        max(mass, 0.005),
        soft.pad_friction,
        centre_of_mass=tuple(centre.tolist()),
        soft=soft,
    )
