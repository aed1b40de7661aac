"""The objects of a touch dataset: those of an `ObjectSet` with their height maps, and indenters."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vtsim.data.layout import checksum
from vtsim.data.splits import split_families
from vtsim.errors import InputError
from vtsim.geometry.surface import Surface
from vtsim.objects import indenters
from vtsim.objects.assets import Asset, recall_asset
from vtsim.objects.relief import ReliefFile, find_reliefs
from vtsim.soft import SoftObject
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.grasps import FRICTION_SPREAD
from vtsim_envs.generation.object_set import ObjectSet, gather_objects
from vtsim_envs.generation.touch_config import TouchConfig
from vtsim_envs.generation.touch_sites import SurfaceSites, TipSites


class Specimen(NamedTuple):
    """One object, ready to be touched."""

    surface: Surface
    sites: SurfaceSites | TipSites
    friction: float
    soft: SoftObject | None = None
    model_from_object: np.ndarray | None = None  # (4, 4), where `surface` is not in its file's frame


@dataclass(frozen=True, eq=False)
class TouchObjects:
    objects: ObjectSet
    indenters: tuple[str, ...] = ()
    reliefs: dict[str, ReliefFile] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return self.objects.names + self.indenters

    def name_for(self, episode: int, seed: int) -> str:
        return ObjectSet(self.names).name_for(episode, seed)

    def splits(self, seed: int) -> dict[str, list[str]]:
        tools = split_families({name: indenters.family_of(name) for name in self.indenters}, seed)
        return {split: sorted(names + tools[split]) for split, names in self.objects.splits(seed).items()}

    def specimen(self, name: str, rng: np.random.Generator, smooth: bool = True) -> Specimen:
        spread = log_uniform(rng, *FRICTION_SPREAD)
        if name in self.indenters:
            tip = TipSites(indenters.working_radius(name))
            return Specimen(indenters.indenter_surface(name), tip, spread * indenters.FRICTION)
        model, relief, path = self.objects.model(name, rng), self.reliefs.get(name), self.objects.path(name)
        surface = model.touch
        if relief is not None and path is not None:
            surface = _with_relief(
                recall_asset(path, self.objects.listings[name]), relief, relief.image.stat().st_mtime_ns
            )
        exact = model.soft is not None or "friction" in model.stated
        friction = model.friction * (1 if exact else spread)
        return Specimen(*_prepared(surface, smooth), friction, model.soft, model.model_from_object)


@lru_cache(maxsize=8)
def _with_relief(asset: Asset, relief: ReliefFile, modified: int) -> Surface:
    return relief.on(asset)


@lru_cache(maxsize=8)
def _prepared(surface: Surface, smooth: bool) -> tuple[Surface, SurfaceSites]:
    surface = surface if smooth else surface.faceted()
    return surface, SurfaceSites(surface)


def gather_touch_objects(config: TouchConfig, progress: bool) -> tuple[TouchObjects, dict[str, Any]]:
    """The objects, and what the manifest records of a user's files."""
    every = indenters.ALL in config.names
    tools = tuple(name for name in indenters.NAMES if every or name in config.names)
    others = [name for name in config.names if name not in (indenters.ALL, *tools)]
    if tools and not others and not config.objects:
        return TouchObjects(ObjectSet(()), tools), {}
    try:
        objects, inputs = gather_objects(config.objects, others, config.units, progress, graspable=False)
    except InputError as error:
        if config.objects:
            raise
        raise InputError(
            f"{error}. The indenters are {', '.join(indenters.NAMES)}, or all as `{indenters.ALL}`"
        ) from error
    if not config.objects:
        return TouchObjects(objects, tools), inputs
    folder = Path(config.objects).resolve()
    reliefs = find_reliefs(folder, objects.names)
    for name, relief in reliefs.items():
        if name.lower().endswith(".toml"):
            raise InputError(f"{name} is a soft object, which takes no height map; set its `relief` instead")
        relief.read()
        record = {"sha256": checksum(relief.image), "relief_m": relief.relief, "tile_m": relief.tile}
        inputs.setdefault("height_maps", {})[name] = {"file": relief.image.name} | record
    return TouchObjects(objects, tools, reliefs), inputs
