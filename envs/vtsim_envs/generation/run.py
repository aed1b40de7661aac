"""Generating a dataset: from settings to a finished folder."""

import os
import shutil
import sys
import time
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vtsim.data.layout import MAX_EPISODES, Manifest, checksum, shard_path
from vtsim.data.writer import claim
from vtsim.errors import InputError, check_count
from vtsim.tactile import load_profile, shipped_profiles
from vtsim_envs.draws import MAX_SEED, LookSeeds
from vtsim_envs.generation.object_set import gather_objects
from vtsim_envs.generation.slip import SlipEpisodes
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.generation.workers import Recipe, ShardJob, run_shards

_COMPRESSED = 0.6  # of the images' raw size, as measured with the default config


def generate_slip(
    out: str | Path,
    episodes: int,
    seed: int = 0,
    config: SlipConfig | None = None,
    workers: int | None = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """Write, finish or extend a slip dataset. `workers=None` takes every core."""
    config = config or SlipConfig()
    check_count("episodes", episodes, 1, MAX_EPISODES)
    check_count("seed", seed, 0, MAX_SEED)
    own_seeds = {field.name: getattr(config, field.name) for field in fields(LookSeeds)}
    LookSeeds.chosen(config.appearance_seed or 0, **own_seeds)
    profile = load_profile(config.sensor)
    episode_bytes = _COMPRESSED * config.image_bytes(config.tactile_size or profile.image_size)

    def notify(message: str) -> None:
        if progress:
            tqdm.write(message, sys.stderr)

    objects, inputs = gather_objects(config.objects, config.names, notify, progress)
    if config.sensor not in shipped_profiles():
        inputs["sensor_sha256"] = checksum(Path(config.sensor))
    manifest = Manifest(
        "slip", asdict(config), seed, episodes, config.shard_size, objects.splits(seed), inputs
    )
    results = _fill(
        Path(out), manifest, SlipEpisodes(config, seed, objects, profile), episode_bytes, workers, progress
    )
    scaled = {name: mesh["scale"] for name, mesh in inputs.get("meshes", {}).items() if mesh["scale"] != 1}
    return results | {"scaled": scaled, "skipped": inputs.get("skipped", {})}


def _fill(
    folder: Path, wanted: Manifest, recipe: Recipe, episode_bytes: float, workers: int | None, progress: bool
) -> dict[str, Any]:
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
        done = stable = 0
        job = ShardJob(recipe, folder.resolve(), manifest)
        with tqdm(total=manifest.episodes, unit="episode", disable=not progress) as bar:
            for labels in run_shards(job, range(manifest.shards), min(workers, manifest.shards)):
                done += len(labels)
                stable += sum(label["stable"] for label in labels)
                bar.set_postfix(stable=f"{stable / done:.0%}", refresh=False)
                bar.update(len(labels))
    seconds = round(time.perf_counter() - start, 2)
    return {"out": str(folder), "episodes": done, "stable_fraction": stable / done, "seconds": seconds}
