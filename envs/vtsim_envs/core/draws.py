"""Random looks, shared by the environments and the dataset generators."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from vtsim.errors import check_count
from vtsim.scene.appearance import Appearance
from vtsim.tactile import Gel, TactileSensor

MAX_SEED = 2**63 - 1


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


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
