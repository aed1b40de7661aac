"""A Minari dataset that loses nothing: arrays that are not observations go to `infos`."""

from itertools import chain
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from vtsim.data.exports.trajectories import Trajectory, trajectories
from vtsim.data.reader import Dataset


def _space(array: np.ndarray) -> spaces.Box:
    low, high = (0, 255) if array.dtype == np.uint8 else (-np.inf, np.inf)
    return spaces.Box(low, high, array.shape[1:], array.dtype.type)


def write(dataset: Dataset, folder: Path) -> dict[str, Any]:
    first, attributes = next(rest := trajectories(dataset)), []
    observed = spaces.Dict({name: _space(array) for name, array in first.observations.items()})
    bound = np.pi if dataset.manifest.kind == "touch" else 1  # a touch's action holds a rotation vector
    acted = spaces.Box(-bound, bound, first.actions.shape[1:])
    storage = MinariStorage.new(folder / "data", observed, acted, jpeg_encoding=False)

    def buffer(one: Trajectory) -> EpisodeBuffer:
        attributes.append(one.attributes)
        last, cut = np.arange(len(one.actions))[::-1] == 0, bool(one.attributes.get("interrupted"))
        ends: dict[str, Any] = {"terminations": last & (not cut), "truncations": last & cut}
        parts: dict[str, Any] = {
            "observations": one.observations,
            "actions": one.actions,
            "infos": one.others,
        }
        return EpisodeBuffer(rewards=one.rewards.tolist(), **parts, **ends)

    storage.update_episodes(map(buffer, chain([first], rest)))
    storage.update_episode_metadata(attributes)
    storage.update_metadata(
        {
            "dataset_id": f"vtsim/{dataset.manifest.kind}-v0",
            "minari_version": minari.__version__,
            "units": dataset[0].units,
            "coordinate_frames": dataset[0].coordinate_frames,
        }
    )
    return {"episodes": len(attributes)}
