"""Random grasps and random looks, shared by the environments and the dataset generator."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from vtsim.errors import check_choice, check_count, check_range
from vtsim.objects.catalogue import NAMES, catalogue_object
from vtsim.objects.meshes import load_mesh
from vtsim.objects.model import Graspable
from vtsim.objects.soft import graspable
from vtsim.ripple import Ripple
from vtsim.scene.fem_grasp import FemGraspWorld
from vtsim.scene.grasp_body import Grasp
from vtsim.scene.grasp_world import GraspWorld
from vtsim.scene.views import Appearance
from vtsim.soft import SOFT_MODELS, SoftObject, soft_object
from vtsim.soft.catalogue import is_soft
from vtsim.tactile import Gel, TactileSensor

OBS_MODES = ("state", "markers", "tactile", "full")
MAX_SEED = 2**63 - 1
FEM_NAMES = ("sponge-cube", "silicone-cube")  # drawn from under soft_model="bullet-fem"


def find_object(name: str | Path | SoftObject, rng: np.random.Generator | None = None) -> Graspable:
    """By name, or from a mesh or a TOML file. With `rng`, a soft one is another of its kind."""
    if isinstance(name, SoftObject) or is_soft(name):
        return graspable(soft_object(name) if rng is None else soft_object(name).instance(rng))
    if name not in NAMES and Path(name).suffix:
        return load_mesh(name).object
    return catalogue_object(str(name))


def grasp_world(rate: float, sensors: int, soft_model: str) -> GraspWorld:
    check_choice("soft_model", soft_model, SOFT_MODELS)
    return (GraspWorld if soft_model == "condensed" else FemGraspWorld)(rate, sensors)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_grasp(
    body: Graspable, rng: np.random.Generator, nominal: bool = False, offset: float | None = None
) -> Grasp:
    """`offset` (m) is from the centre of mass along the pads; left out, about a third of grasps have one."""
    mass, friction = body.mass * log_uniform(rng, 0.75, 1.33), body.friction * log_uniform(rng, 0.85, 1.18)
    lever = rng.uniform(0.004, 0.025) * rng.choice([-1, 1]) if rng.random() < 0.35 else rng.normal(0, 0.001)
    sink, yaw = rng.uniform(0.006, 0.035), math.radians(rng.uniform(-1.5, 1.5))
    if body.soft is not None:
        mass, friction = body.mass, body.friction  # its instance is already drawn
    if offset is not None:
        check_range("offset", offset, -0.2, 0.2, "m")
    centre = body.centroid + body.ballast
    if nominal:
        height = max(body.silhouette.top - 0.025, body.centroid[2])
        site = body.silhouette.site_near(body.centroid[1] + (offset or 0), height, squarest=True)
        return Grasp(body, site, body.mass, body.friction, (site.x, site.y - (offset or 0), body.centroid[2]))
    site = body.silhouette.site_near(
        centre[1] + (lever if offset is None else offset), body.silhouette.top - sink
    )
    patchiness = Ripple.drawn(rng, rng.uniform(0.02, 0.1), 0.005, 0.05)
    return Grasp(body, site, mass, friction, (centre[0], centre[1], centre[2]), yaw, patchiness)


@dataclass(frozen=True)
class LookSeeds:
    """A seed for each part of the look. None of them changes a label."""

    lighting_seed: int
    table_seed: int
    camera_seed: int
    sensor_seed: int

    def __post_init__(self) -> None:
        for field in fields(self):
            check_count(field.name, getattr(self, field.name), 0, MAX_SEED)

    @classmethod
    def chosen(cls, appearance_seed: int, **own: int | None) -> "LookSeeds":
        """`appearance_seed` stands in for those that are not given."""
        check_count("appearance_seed", appearance_seed, 0, MAX_SEED)
        return cls(*(appearance_seed if (seed := own.get(f.name)) is None else seed for f in fields(cls)))


def draw_look(
    model: TactileSensor,
    gel: Gel,
    camera_size: tuple[int, int],
    seeds: LookSeeds,
    noise: bool,
    episode: int = 0,
) -> tuple[TactileSensor, Appearance]:
    """A unit of the sensor `model` with this `gel`, and the scene's look."""
    lighting, table, camera, unit = (
        np.random.default_rng([getattr(seeds, field.name), part, episode])
        for part, field in enumerate(fields(seeds), 1)
    )
    sensor = TactileSensor(model.profile.varied(unit), model.image_size, model.markers, gel=gel, rng=unit)
    appearance = Appearance.drawn(camera_size, lighting, table, camera)
    return sensor, appearance if noise else replace(appearance, noise=0.0)
