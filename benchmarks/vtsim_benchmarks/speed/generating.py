"""Generating and reading datasets."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data import open_dataset
from vtsim.data.layout import shard_path
from vtsim.data.writer import write_shard
from vtsim.objects import indenters
from vtsim.objects.catalogue import NAMES
from vtsim.tactile import load_profile
from vtsim_benchmarks.speed.timing import in_new_process, milliseconds
from vtsim_envs.generation.object_set import ObjectSet
from vtsim_envs.generation.slip import SlipEpisodes
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.generation.touch import TouchEpisodes
from vtsim_envs.generation.touch_config import TouchConfig
from vtsim_envs.generation.touch_objects import gather_touch_objects


def stages(episodes: int) -> dict[str, Any]:
    """Of one worker."""
    config = SlipConfig()
    recipe = SlipEpisodes(config, 0, ObjectSet(NAMES), load_profile(config.sensor))
    with recipe.open() as record, tempfile.TemporaryDirectory() as folder:
        record(episodes)
        record.seconds.clear()
        start = time.perf_counter()
        write_shard(Path(folder), 0, ((index, record(index)) for index in range(episodes)))
        total = time.perf_counter() - start
        size = shard_path(Path(folder), 0).stat().st_size
    stages = dict(record.seconds) | {"writing": total - sum(record.seconds.values())}
    return {
        "episodes_per_second": round(episodes / total, 2),
        "ms_per_episode": {stage: round(1e3 * seconds / episodes, 1) for stage, seconds in stages.items()},
        "bytes_per_episode": size // episodes,
    }


def touch(episodes: int) -> dict[str, Any]:
    """Labelled and stored frames of `generate touch` at 320x240, on one worker."""
    results = {}
    for row, config in (
        ("catalogue", TouchConfig()),
        ("indenters", TouchConfig(names=(indenters.ALL,))),
        ("catalogue_jpeg", TouchConfig(jpeg_quality=90)),
    ):
        recipe = TouchEpisodes(config, 0, gather_touch_objects(config, False)[0], load_profile(config.sensor))
        recipe.record(episodes)
        with tempfile.TemporaryDirectory() as folder:
            start, frames = time.perf_counter(), episodes * config.frames
            recordings = ((index, recipe.record(index)) for index in range(episodes))
            write_shard(Path(folder), 0, recordings, config.jpeg_quality)
            seconds = time.perf_counter() - start
            size = shard_path(Path(folder), 0).stat().st_size
        results[row] = {"ms_per_frame": round(1e3 * seconds / frames, 2), "bytes_per_frame": size // frames}
    return results


def _generated(episodes: int, workers: int, *options: str) -> dict[str, Any]:
    """The whole command, from its start. Memory is that of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = f"-m vtsim generate slip --episodes {episodes} --workers {workers}".split()
        run = in_new_process(*arguments, "--out", folder, *options)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        dataset, rng = open_dataset(folder), np.random.default_rng(0)
        reading = milliseconds(
            lambda: dataset[rng.integers(episodes)].read_many(("tactile", "vision"), slice(5, 13)), 0.5
        )
    return {
        "episodes": episodes,
        "seconds": run.seconds,
        "ms_per_episode": round(1e3 * run.seconds / episodes, 1),
        "peak_mb": run.peak_mb,
        "bytes_per_episode": size // episodes,
        "random_window_ms": reading,
    }


def scaling(episodes: int) -> dict[str, Any]:
    """Default episodes: a tenth of them on one worker and on two, and all of them on two."""
    tenth = max(episodes // 10, 1)
    one, two, whole = _generated(tenth, 1), _generated(tenth, 2), _generated(episodes, 2)
    return {
        "one_worker": one,
        "two_workers": two,
        "two_workers_times_faster": round(one["seconds"] / two["seconds"], 2),
        "two_workers_ten_times_the_episodes": whole,
        "compact": _generated(min(tenth, 32), 2, "--jpeg-quality", "90"),
    }
