"""The one place where observations are put together, in simulation and on a rig."""

from collections import deque
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Protocol

import cv2
import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice
from vtsim_envs.core.task import GripperTask, Task

OBS_MODES = ("state", "markers", "tactile", "full")
FINGERS = ("tactile_left", "tactile_right")
MARKER_LIMIT = 5.0  # mm
Observation = dict[str, np.ndarray]


class Senses(Protocol):
    """A workcell's sensors, at the task's sizes."""

    def markers(self) -> np.ndarray:
        """(sensors, M, 2), mm."""

    def tactile_images(self) -> np.ndarray: ...

    def camera_image(self) -> np.ndarray: ...


class History:
    """Rows from so many ticks ago, newest first. Until then, `first` stands in for them."""

    def __init__(self, first: Any, lags: Sequence[int]) -> None:
        self._rows = deque([np.asarray(first, np.float32)] * (max(lags) + 1), max(lags) + 1)
        self._lags = list(lags)

    def push(self, row: Any) -> np.ndarray:
        self._rows.appendleft(np.asarray(row, np.float32))
        return np.array([self._rows[lag] for lag in self._lags])


def observation_space(task: Task, mode: str) -> spaces.Dict:
    check_choice("obs_mode", mode, OBS_MODES)
    parts: dict[str, spaces.Space[Any]] = dict(deepcopy(task.own_spaces))
    if mode == "state":
        if task.state_space is None:
            raise InputError(f'{type(task).__name__} has no state_space, so no obs_mode="state"')
        parts["state"] = deepcopy(task.state_space)
    if isinstance(task, GripperTask) and mode == "markers":
        rows = (len(task.sensing.lags),) if task.sensing.lags else ()
        shape = *rows, task.sensors, len(task.sensor.marker_positions), 2
        parts["markers"] = spaces.Box(-MARKER_LIMIT, MARKER_LIMIT, shape)
    if isinstance(task, GripperTask) and mode in ("tactile", "full"):
        for name in FINGERS[: task.sensors]:
            parts[name] = spaces.Box(0, 255, (*task.sensor.image_size, 3), np.uint8)
    if mode == "full":
        parts["camera"] = spaces.Box(0, 255, (*task.camera_size, 3), np.uint8)
    return spaces.Dict(parts)


class Observer:
    """The observations of one episode. The gels' arrive `latency` ticks late."""

    def __init__(self, task: Task, space: spaces.Dict, latency: int) -> None:
        self._names = set(space.spaces)
        self._late: deque[np.ndarray] = deque(maxlen=latency + 1)
        self._markers: History | None = None
        if isinstance(task, GripperTask) and task.sensing.lags and "markers" in space.spaces:
            self._markers = History(np.zeros((space["markers"].shape or ())[1:]), task.sensing.lags)

    def observe(self, task: Task, rig: Any, world: Any, senses: Senses) -> Observation:
        observation = {
            name: _within(task.own_spaces, name, value) for name, value in task.observe(rig).items()
        }
        if len(observation) != len(task.own_spaces):
            raise InputError(
                f"observe gave {sorted(observation)}, and own_spaces has {sorted(task.own_spaces)}"
            )
        if "state" in self._names and task.state_space is not None:
            observation["state"] = _within({"state": task.state_space}, "state", task.true_state(world))
        if "markers" in self._names:
            self._late.append(np.minimum(np.maximum(senses.markers(), -MARKER_LIMIT), MARKER_LIMIT))
            observation["markers"] = (
                self._markers.push(self._late[0]) if self._markers else self._late[0].copy()
            )
        if FINGERS[0] in self._names:
            self._late.append(senses.tactile_images())
            observation |= dict(zip(FINGERS, self._late[0].copy(), strict=False))
        if "camera" in self._names:
            observation["camera"] = senses.camera_image()
        return observation


def _within(boxes: dict[str, spaces.Box], name: str, value: Any) -> np.ndarray:
    if (box := boxes.get(name)) is None or (array := np.asarray(value, box.dtype)).shape != box.shape:
        raise InputError(f"the observation {name!r} has the shape {np.shape(value)}, and its space is {box}")
    return np.asarray(np.minimum(np.maximum(array, box.low), box.high))


def side_by_side(images: Sequence[np.ndarray]) -> np.ndarray:
    rows = len(images[0])
    return np.hstack(
        [cv2.resize(image, (round(image.shape[1] * rows / len(image)), rows)) for image in images]
    )
