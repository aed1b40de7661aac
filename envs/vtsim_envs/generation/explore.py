"""Haptic explorations as a dataset. Episode i depends on the config, the seed and i alone."""

import csv
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data import open_dataset
from vtsim.data.layout import Manifest, replacing
from vtsim.data.splits import IN_TURN
from vtsim.data.writer import Recording
from vtsim.errors import check_count
from vtsim.scene.probe_world import ProbeConfig, ProbeWorld
from vtsim.soft import SoftObject
from vtsim.tables import as_text
from vtsim_envs.generation.run import Workforce, fill
from vtsim_envs.generation.shards import Recipe
from vtsim_envs.generation.soft_set import gather_soft_objects
from vtsim_envs.procedures.explore import explore
from vtsim_envs.procedures.probe import PHASES, Probe, ProbeSettings

_EPISODE_BYTES = 2.2e5
_TRACE_COLUMNS = "episode time_s phase x_m y_m z_m fx_n fy_n fz_n tx_nm ty_nm tz_nm"


@dataclass(frozen=True)
class ExploreConfig:
    objects: str = ""  # a folder of soft objects' TOML files; empty for the named ones
    names: tuple[str, ...] = ()  # the objects to use; empty for the ten, or for the whole folder
    contour: bool = True
    probe: ProbeConfig = field(default_factory=ProbeConfig)
    procedure: ProbeSettings = field(default_factory=ProbeSettings)
    shard_size: int = 20

    def __post_init__(self) -> None:
        check_count("shard_size", self.shard_size, 1, 1000)


@dataclass(frozen=True, eq=False)
class ExploreEpisodes(Recipe):
    config: ExploreConfig
    seed: int
    kinds: dict[str, SoftObject]

    def record(self, index: int) -> Recording:
        lap, label = divmod(index, len(self.kinds))
        name = list(self.kinds)[label]
        instance, world, places = np.random.default_rng([self.seed, index]).spawn(3)
        soft = self.kinds[name].instance(instance)
        probe = Probe(ProbeWorld(soft, world, self.config.probe), self.config.procedure)
        found = explore(probe, soft.solid.size, places, self.config.contour)
        truth = {"true_modulus_pa": soft.filler[0].youngs_modulus, "true_friction": soft.friction}
        attributes = {"object": name, "label": label, "split": IN_TURN[lap % len(IN_TURN)]}
        return Recording(probe.trace() | found.arrays, attributes | found.features | truth)


def generate_explore(
    out: str | Path,
    episodes: int,
    seed: int = 0,
    config: ExploreConfig | None = None,
    workers: Workforce | int | None = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """Write, finish or extend a dataset of explorations, and its two CSV files."""
    config, folder = config or ExploreConfig(), Path(out)
    kinds, inputs = gather_soft_objects(config.objects, config.names)
    manifest = Manifest("explore", asdict(config), seed, episodes, config.shard_size, {}, inputs)
    recipe = ExploreEpisodes(config, seed, kinds)
    results = fill(folder, manifest, recipe, _EPISODE_BYTES, workers, progress, _write_tables)
    return results | {table.stem: str(table) for table in sorted(folder.glob("*.csv"))}


def _write_tables(folder: Path) -> None:
    with (
        replacing(folder / "features.csv") as first,
        replacing(folder / "traces.csv") as second,
        first.open("w", newline="", encoding="utf-8") as one,
        second.open("w") as other,
    ):
        features, dataset = csv.writer(one), open_dataset(folder)
        columns = sorted(
            dataset[0].attributes, key=lambda name: (name not in ("object", "label", "split"), name)
        )
        features.writerow(["episode", *columns])
        other.write(_TRACE_COLUMNS.replace(" ", ",") + "\n")
        for episode in dataset:
            features.writerow([episode.index, *(as_text(episode[name]) for name in columns)])
            numbers = np.hstack([episode["position"], episode["wrench"]]).tolist()
            for time, phase, row in zip(
                episode["time"].tolist(), episode["phase"].tolist(), numbers, strict=True
            ):
                other.write(
                    f"{episode.index},{time:.6g},{PHASES[phase]},{','.join(f'{x:.6g}' for x in row)}\n"
                )
