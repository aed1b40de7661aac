"""Generating a dataset: from settings to a finished folder."""

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vtsim.data.folders import WHOLE
from vtsim.data.layout import MAX_EPISODES, Manifest, shard_path
from vtsim.data.writer import claim
from vtsim.errors import InputError, check_count
from vtsim.workers import local_workers, ray_workers, worker_count
from vtsim_envs.core.draws import MAX_SEED
from vtsim_envs.generation.shards import Recipe, ShardJob
from vtsim_envs.generation.simulator import simulator_checksum


@dataclass(frozen=True)
class Workforce:
    """Who makes which shards. The arrays don't depend on it."""

    workers: int | None = None  # local processes; by default one a core
    ray: str | None = None  # a cluster's address, in their place
    shards: range = WHOLE


def fill(
    folder: Path,
    wanted: Manifest,
    recipe: Recipe,
    episode_bytes: float,
    workers: Workforce | int | None,
    progress: bool,
    finish: Callable[[Path], None] | None = None,
) -> dict[str, Any]:
    """`workers=None` takes every core. `finish` runs last, while the folder is still held."""
    check_count("episodes", wanted.episodes, 1, MAX_EPISODES)
    check_count("seed", wanted.seed, 0, MAX_SEED)
    wanted = replace(wanted, simulator=simulator_checksum())
    force = workers if isinstance(workers, Workforce) else Workforce(workers)
    count, part = worker_count(force.workers), slice(force.shards.start, force.shards.stop)
    if not range(wanted.shards)[part]:
        raise InputError(f"{wanted.episodes:,} episodes fill only the shards 0:{wanted.shards}")
    written = sum(1 for _ in folder.glob(shard_path(folder, 0).name.replace("000000", "*")))
    needed = max(wanted.episodes - written * wanted.shard_size, 0) * episode_bytes
    free = shutil.disk_usage(next(path for path in (folder, *folder.resolve().parents) if path.exists())).free
    if needed > 2 * free:  # the estimate is rough, and a disk that fills up loses nothing
        raise InputError(
            f"{wanted.episodes:,} episodes need about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free"
        )

    start = time.perf_counter()
    count = min(count, len(range(wanted.shards)[part]))
    with (
        claim(folder, wanted, force.shards) as manifest,
        ray_workers(force.ray) if force.ray else local_workers(count) as runner,
    ):
        shards = range(manifest.shards)[part]
        episodes = manifest.episodes_of(shards[-1]).stop - manifest.episodes_of(shards[0]).start
        if progress:
            size = tqdm.format_sizeof(episodes * episode_bytes, "B")
            tqdm.write(f"{episodes:,} episodes will take about {size} on disk in {folder}", sys.stderr)
        done, stable, balance = 0, 0, {}
        job = ShardJob(recipe, folder.resolve(), manifest)
        with tqdm(total=episodes, unit="episode", disable=not progress) as bar:
            for labels in runner(job, shards):
                done += len(labels)
                if "stable" in labels[0]:
                    stable += sum(label["stable"] for label in labels)
                    balance["stable_fraction"] = stable / done
                    bar.set_postfix(stable=f"{stable / done:.0%}", refresh=False)
                bar.update(len(labels))
        if finish is not None and force.shards == WHOLE:
            finish(folder)
    seconds = round(time.perf_counter() - start, 2)
    return {"out": str(folder), "episodes": done, **balance, "seconds": seconds}
