"""Meshes and URDFs as objects, in metres and in their own frames."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.convex import MAX_PIECES
from vtsim.geometry.poses import ORIGIN, pose_matrix
from vtsim.geometry.remesh import decimated, planar_uv
from vtsim.geometry.smoothing import corner_normals, touch_surface
from vtsim.geometry.solid import Solid
from vtsim.geometry.surface import Material, Patch
from vtsim.geometry.urdf import Shape
from vtsim.objects.assets import Asset, check_size, recall_asset
from vtsim.objects.listing import listing_of
from vtsim.objects.model import ObjectModel
from vtsim.render.patterns import label

MOST_PIECES = 60  # of a fixed object or a URDF: each is two of the 128 links that Bullet allows a body
DENSITY, FRICTION = 600, 0.8  # kg/m^3 over the hull, and against a gel, where nothing says otherwise
_CAMERA_TRIANGLES = 2500
_FAR = 0.5  # m from its file's origin, beyond which a mesh is centred, for the sake of float32


def _looks(asset: Asset, origin: np.ndarray) -> list[Patch]:
    """Few triangles. A plain mesh with no texture gets a printed one, as does any whose own is missing."""
    looks = []
    for patch, shape in zip(asset.patches, asset.shapes or [None], strict=True):
        primitive = shape is not None and shape.file is None
        patch = shape.patch(fine=False) if shape and primitive else decimated(patch, _CAMERA_TRIANGLES)
        patch = patch.moved(np.eye(3), -origin)
        if patch.uv is None and (shape is None or "texture" in asset.notes):
            texture = label(np.random.default_rng(asset.seed))
            material = Material((1, 1, 1), texture=texture, texture_period=(0.09, 0.09))
            patch = planar_uv(Patch(patch.corners, material))
        looks.append(patch if primitive else replace(patch, normals=corner_normals(patch.corners)))
    return looks


def _solid_of(shapes: tuple[Shape, ...], shift: np.ndarray) -> Solid:
    moved = [replace(shape, link_from_shape=shift @ shape.link_from_shape) for shape in shapes]
    return Solid.of([piece for shape in moved for piece in shape.pieces(MOST_PIECES // len(shapes))])


def model_origin(asset: Asset) -> np.ndarray:
    """Where in the file's frame a model's own origin is best put."""
    return asset.middle if np.abs(asset.middle).max() > _FAR else np.zeros(3)


def asset_model(
    asset: Asset, origin: Any = ORIGIN, most: int = MAX_PIECES, smooth: bool = True
) -> ObjectModel:
    """The model about a point of the file's frame. Bullet gets the collision shapes, or `most` cut pieces."""
    origin = np.asarray(origin, float)
    touch, shift = touch_surface(asset.corners - origin, smooth), pose_matrix((-origin).tolist())
    primitives = () if any(shape.file for shape in asset.shapes) else asset.shapes
    if 0 < len(solids := asset.collisions or primitives) <= MOST_PIECES:
        decompose = partial(_solid_of, solids, shift)
    else:
        decompose = partial(Solid.cut_from, touch.corners, most)
    centre = asset.centre_of_mass and tuple((asset.centre_of_mass - origin).tolist())
    return ObjectModel(
        asset.name,
        touch,
        _looks(asset, origin).copy,
        decompose,
        asset.mass or DENSITY * asset.volume,
        asset.friction or FRICTION,
        centre_of_mass=centre,
        stated=frozenset(name for name in ("mass", "friction") if getattr(asset, name)),
        notes=asset.notes,
        model_from_object=shift if origin.any() else None,
    )


def mesh_object(mesh: Any, fixed: bool = False, smooth: bool = True) -> ObjectModel:
    """From a trimesh mesh. A `fixed` one is cut into more pieces."""
    corners = np.array(getattr(mesh, "triangles", ()), float)
    if not corners.size or not np.isfinite(corners).all():
        raise InputError(
            "an object must be a name, a path, a SoftObject, or a trimesh mesh with triangles and finite "
            f"vertices, not {mesh!r:.80}"
        )
    asset = Asset(Path("the mesh"), [Patch(corners)])
    check_size(asset.name, asset.size)
    return _as_it_is(asset, fixed, smooth)


def file_object(path: Path, fixed: bool = False, smooth: bool = True) -> ObjectModel:
    """From a mesh, which is in metres unless an `objects.csv` says otherwise, or from a URDF."""
    listing = listing_of(path)
    return _file_object(recall_asset(path, listing._replace(units=listing.units or "m")), fixed, smooth)


def _as_it_is(asset: Asset, fixed: bool, smooth: bool) -> ObjectModel:
    return asset_model(asset, model_origin(asset), MOST_PIECES if fixed else MAX_PIECES, smooth)


_file_object = lru_cache(maxsize=8)(_as_it_is)
