"""A slip dataset, from its settings."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from vtsim.data.layout import Manifest, checksum
from vtsim.errors import check_count
from vtsim.tactile import load_profile, shipped_profiles
from vtsim_envs.core.draws import MAX_SEED, LookSeeds
from vtsim_envs.generation.object_set import gather_objects, object_results
from vtsim_envs.generation.run import Workforce, fill
from vtsim_envs.generation.slip import SlipEpisodes
from vtsim_envs.generation.slip_config import SlipConfig

_LOSSLESS, _JPEG = 0.68, 0.08  # of the images' raw size, as measured with the default config


def generate_slip(
    out: str | Path,
    episodes: int,
    seed: int = 0,
    config: SlipConfig | None = None,
    workers: Workforce | int | None = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """Write, finish or extend a slip dataset."""
    config = config or SlipConfig()
    check_count("seed", seed, 0, MAX_SEED)
    own_seeds = {field.name: getattr(config, field.name) for field in fields(LookSeeds)}
    LookSeeds.chosen(config.appearance_seed or 0, **own_seeds)
    profile = load_profile(config.sensor)
    episode_bytes = (_JPEG if config.jpeg_quality else _LOSSLESS) * config.image_bytes(
        config.tactile_size or profile.image_size
    )
    objects, inputs = gather_objects(config.objects, config.names, config.units, progress)
    if config.sensor not in shipped_profiles():
        inputs["sensor_sha256"] = checksum(Path(config.sensor))
    manifest = Manifest(
        "slip", asdict(config), seed, episodes, config.shard_size, objects.splits(seed), inputs
    )
    results = fill(
        Path(out), manifest, SlipEpisodes(config, seed, objects, profile), episode_bytes, workers, progress
    )
    return results | object_results(inputs)
