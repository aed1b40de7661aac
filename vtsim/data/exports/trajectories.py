"""An episode as observations, actions and rewards."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from vtsim.data.layout import OBSERVED
from vtsim.data.reader import Dataset, Episode
from vtsim.errors import InputError

_SENSED = ("tactile", "vision", "markers", "width", "hand_position", "position", "wrench")
_SENSED_IN_TOUCH = ("tactile", "markers", "sensor_pose", "force", "torque")


class Trajectory(NamedTuple):
    observations: dict[str, np.ndarray]  # T frames of what a rig can sense
    actions: np.ndarray  # (T - 1, n)
    rewards: np.ndarray  # (T - 1,)
    others: dict[str, np.ndarray]  # every other array
    attributes: dict[str, Any]


def trajectories(dataset: Dataset) -> Iterator[Trajectory]:
    """Those of more than one frame, which must all have the same shapes."""
    first = None
    for episode in tqdm(dataset, unit="episode", leave=False, disable=None):
        if len(episode["time"]) < 2:
            continue
        one = _trajectory(episode, dataset.manifest.kind)
        shapes = {name: array.shape[1:] for name, array in one.observations.items()}
        if shapes != (first := first or shapes):
            raise InputError(f"episode {episode.index} holds {shapes}, and the first one {first}")
        yield one
    if first is None:
        raise InputError(f"{dataset.folder} holds no episode of two frames or more")


def _trajectory(episode: Episode, kind: str) -> Trajectory:
    arrays = episode.read_many(episode.units)
    if kind == "grip":
        names = [name for name in arrays if name.startswith(OBSERVED) or name in ("tactile", "vision")]
        actions, rewards = arrays.pop("action"), arrays.pop("reward")
    elif kind == "touch":  # the action is the sensor's next shift (m) and turn (rad), in its own frame
        names, poses = list(_SENSED_IN_TOUCH), arrays["sensor_pose"].astype(float)
        steps = np.linalg.inv(poses[:-1]) @ poses[1:]
        actions = np.hstack([steps[:, :3, 3], Rotation.from_matrix(steps[:, :3, :3]).as_rotvec()])
        rewards = 0.0 - arrays["slip"][1:]
    else:  # scripted, so the action is the hand's next step, and a frame of slip costs 1
        names, zeros = [name for name in _SENSED if name in arrays], np.zeros((len(arrays["time"]), 3))
        actions = np.diff(arrays.get("position", arrays.get("hand_position", zeros)), axis=0)
        rewards = 0.0 - arrays.get("slip", zeros[:, 0])[1:]
    observations = {name.removeprefix(OBSERVED): arrays.pop(name) for name in names}
    return Trajectory(observations, actions.astype(np.float32), rewards, arrays, episode.attributes)
