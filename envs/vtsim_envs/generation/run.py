"""Generating a dataset: from settings to a finished folder."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vtsim.data.layout import MAX_EPISODES, Manifest, shard_path
from vtsim.data.writer import claim
from vtsim.errors import InputError, check_count
from vtsim_envs.draws import MAX_SEED
from vtsim_envs.generation.workers import Recipe, ShardJob, run_shards


def fill(
    folder: Path,
    wanted: Manifest,
    recipe: Recipe,
    episode_bytes: float,
    workers: int | None,
    progress: bool,
    finish: Callable[[Path], None] | None = None,
) -> dict[str, Any]:
    """`workers=None` takes every core. `finish` runs last, while the folder is still held."""
    check_count("episodes", wanted.episodes, 1, MAX_EPISODES)
    check_count("seed", wanted.seed, 0, MAX_SEED)
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    check_count("workers", workers, 1, 1024)
    written = sum(1 for _ in folder.glob(shard_path(folder, 0).name.replace("000000", "*")))
    needed = max(wanted.episodes - written * wanted.shard_size, 0) * episode_bytes
    free = shutil.disk_usage(next(path for path in (folder, *folder.resolve().parents) if path.exists())).free
    if needed > 2 * free:  # the estimate is rough, and a disk that fills up loses nothing
        raise InputError(
            f"{wanted.episodes:,} episodes need about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free"
        )

    start = time.perf_counter()
    with claim(folder, wanted) as manifest:
        if progress:
            size = tqdm.format_sizeof(manifest.episodes * episode_bytes, "B")
            tqdm.write(
                f"{manifest.episodes:,} episodes will take about {size} on disk in {folder}", sys.stderr
            )
        done, stable, balance = 0, 0, {}
        job = ShardJob(recipe, folder.resolve(), manifest)
        with tqdm(total=manifest.episodes, unit="episode", disable=not progress) as bar:
            for labels in run_shards(job, range(manifest.shards), min(workers, manifest.shards)):
                done += len(labels)
                if "stable" in labels[0]:
                    stable += sum(label["stable"] for label in labels)
                    balance["stable_fraction"] = stable / done
                    bar.set_postfix(stable=f"{stable / done:.0%}", refresh=False)
                bar.update(len(labels))
        if finish is not None:
            finish(folder)
    seconds = round(time.perf_counter() - start, 2)
    return {"out": str(folder), "episodes": done, **balance, "seconds": seconds}
