"""A touch dataset, from its settings."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from vtsim.data.layout import Manifest, checksum
from vtsim.errors import check_count
from vtsim.tactile import load_profile, shipped_profiles
from vtsim_envs.core.draws import MAX_SEED
from vtsim_envs.generation.object_set import object_results
from vtsim_envs.generation.run import Workforce, fill
from vtsim_envs.generation.touch import TouchEpisodes
from vtsim_envs.generation.touch_config import TouchConfig
from vtsim_envs.generation.touch_objects import gather_touch_objects

# Bytes on disk for a pixel, as measured with the default config: of each kind of image, and of the labels.
_LOSSLESS, _JPEG, _LABELS, _NORMALS = 2.3, 0.2, 0.8, 4.7
_FRAME_BYTES = 9000  # of the tractions and the markers


def generate_touch(
    out: str | Path,
    episodes: int,
    seed: int = 0,
    config: TouchConfig | None = None,
    workers: Workforce | int | None = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """Write, finish or extend a touch dataset."""
    config = config or TouchConfig()
    check_count("seed", seed, 0, MAX_SEED)
    profile = load_profile(config.sensor)
    rows, columns = size = config.tactile_size or profile.image_size
    config.check_size(size)
    pixel_bytes = (_JPEG if config.jpeg_quality else _LOSSLESS) + _LABELS + _NORMALS * config.normals

    objects, inputs = gather_touch_objects(config, progress)
    if config.sensor not in shipped_profiles():
        inputs["sensor_sha256"] = checksum(Path(config.sensor))
    manifest = Manifest(
        "touch", asdict(config), seed, episodes, config.shard_size, objects.splits(seed), inputs
    )
    recipe, episode_bytes = (
        TouchEpisodes(config, seed, objects, profile),
        config.frames * (rows * columns * pixel_bytes + _FRAME_BYTES),
    )
    results = fill(Path(out), manifest, recipe, episode_bytes, workers, progress) | object_results(inputs)
    return results | {
        "height_maps": {name: own["file"] for name, own in inputs.get("height_maps", {}).items()}
    }
