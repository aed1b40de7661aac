"""Users' meshes and URDFs as objects to touch or grasp, with the physics that they lack assumed."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from vtsim.errors import InputError
from vtsim.geometry.convex import mass_properties
from vtsim.geometry.mesh_files import Y_UP
from vtsim.geometry.remesh import decimated
from vtsim.geometry.resting import centre_of_volume
from vtsim.geometry.surface import Patch, Surface
from vtsim.objects.assets import Asset, recall_asset, size_text
from vtsim.objects.files import DENSITY, asset_model, model_origin
from vtsim.objects.listing import Listing, listing_of
from vtsim.objects.model import ObjectModel
from vtsim.objects.silhouette import LOWEST, MAX_WIDTH, MIN_WIDTH
from vtsim.objects.stances import Stances

GRASP_MASSES, GRASP_FRICTIONS = (0.005, 10.0), (0.05, 3.0)  # kg, and against a gel
_ASSUMED_MASSES, _ASSUMED_FRICTIONS = (0.02, 0.6), (0.5, 1.1)
_FLAT = 1e-6  # m thick
_OUTLINED = 60_000  # triangles, at most, on which sites are sought


@dataclass(frozen=True, eq=False)
class LoadedMesh:
    asset: Asset

    @cached_property
    def mass(self) -> float:
        return self.asset.mass or float(np.clip(DENSITY * self.asset.volume, *_ASSUMED_MASSES))

    @cached_property
    def friction(self) -> float:
        return self.asset.friction or np.random.default_rng(self.asset.seed).uniform(*_ASSUMED_FRICTIONS)

    @cached_property
    def notes(self) -> dict[str, str]:
        asset = self.asset
        if asset.centre_of_mass is not None:
            facets = ConvexHull(asset.hull - asset.centre_of_mass, qhull_options="QJ").equations
            if facets[:, 3].max() > 1e-3:
                return asset.notes | {"centre_of_mass": "its stated centre of mass lies outside its shape"}
        return asset.notes

    @property
    def note(self) -> str:
        return "; ".join(self.notes.values())

    def _model(self, origin: np.ndarray) -> ObjectModel:
        # Pads must stop at the surface that they feel, and a URDF's collision shapes are millimetres off it.
        model = asset_model(replace(self.asset, collisions=()), origin)
        return replace(model, mass=self.mass, friction=self.friction, notes=self.notes)

    @cached_property
    def in_file_frame(self) -> ObjectModel:
        """The model, whose points are the file's in metres, whether or not it can be grasped."""
        return self._model(np.zeros(3))

    @cached_property
    def object(self) -> ObjectModel:
        """The model with its stances. It is an error if it can't be grasped."""
        asset, origin = self.asset, model_origin(self.asset)
        hull = asset.hull - origin
        if np.linalg.svd(hull - hull.mean(axis=0), compute_uv=False)[-1] < _FLAT:
            raise self._refusal("the mesh is flat, so it can't be grasped")
        for name, value, (low, high), unit in (
            ("mass", self.mass, GRASP_MASSES, " kg"),
            ("friction", self.friction, GRASP_FRICTIONS, ""),
        ):
            if not low <= value <= high:
                raise self._refusal(
                    f"can't be grasped. Its stated {name} is {value:g}{unit}, and a grasp takes {low:g} to "
                    f"{high:g}{unit}"
                )
        model = self._model(origin)
        centre = model.centre_of_mass or centre_of_volume(asset.corners - origin, mass_properties([hull])[1])
        surface = model.touch
        if len(asset.corners) > _OUTLINED:
            surface = Surface.of([decimated(Patch(asset.corners - origin), _OUTLINED)])
        stances = Stances(surface, hull, np.array(centre), 1 if asset.path.suffix.lower() in Y_UP else 2)
        if next(stances.in_order(), None) is None:
            raise self._refusal(
                f"can't be grasped. At {size_text(asset.size)} it has no two opposite sides "
                f"{MIN_WIDTH * 1e3:g} to {MAX_WIDTH * 1e3:g} mm apart, "
                f"at least {LOWEST * 1e3:g} mm above the table and near its top"
            )
        return replace(model, stances=stances)

    def check_graspable(self) -> None:
        _ = self.object

    def _refusal(self, reason: str) -> InputError:
        return InputError("; ".join([f"{self.asset.path}: {reason}", *self.notes.values()]))


def read_user_file(path: Path, listing: Listing) -> LoadedMesh:
    """Read a mesh or a URDF, or recall it."""
    return _loaded(recall_asset(path, listing))


@lru_cache(maxsize=8)
def _loaded(asset: Asset) -> LoadedMesh:
    return LoadedMesh(asset)


def load_mesh(path: str | Path) -> LoadedMesh:
    """A lone mesh or URDF, with its row of an `objects.csv`. It is an error if it can't be grasped."""
    mesh = read_user_file(Path(path), listing_of(Path(path)))
    mesh.check_graspable()
    return mesh
