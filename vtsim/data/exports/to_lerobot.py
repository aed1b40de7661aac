"""LeRobot's layout, version 3.0, with PNG images inside its Parquet files. A row is a step."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from vtsim.data.exports.trajectories import Trajectory, trajectories
from vtsim.data.layout import write_json
from vtsim.data.reader import Dataset
from vtsim.frames import encode_image

_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_A_CHUNK, _FILE_MB = 1000, 100
_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_TASKS = {
    "slip": "Lift the object",
    "touch": "Touch the object",
    "grip": "Carry the object gently",
    "explore": "Probe the object",
}
_STATE = ("proprio", "width", "hand_position", "position", "wrench", "sensor_pose", "force", "torque")
_EXPOSURES = ("tactile_time", "vision_time")  # s on the clock of `timestamp`
Columns = dict[str, np.ndarray]


def _columns(one: Trajectory, episode: int, first_row: int, rate: int) -> Columns:
    """Images are (steps, H, W, 3), and the rest (steps,) or (steps, n)."""
    steps, state = np.arange(len(one.actions)), []
    columns: Columns = {}
    for name, array in one.observations.items():
        if array.dtype != np.uint8:
            flat = array[:-1].reshape(len(steps), -1).astype(np.float32)
            if name in _STATE:
                state.append(flat)
            else:
                columns[f"observation.{'environment_state' if name == 'state' else name}"] = flat
        elif array.ndim == 5:
            for finger, side in enumerate(("left", "right")[: array.shape[1]]):
                columns[f"observation.images.{name}_{side}"] = array[:-1, finger]
        else:
            columns[f"observation.images.{name}"] = array[:-1]
    columns |= {"observation.state": np.hstack(state)} if state else {}
    columns |= {name: one.others[name][:-1].astype(np.float32) for name in _EXPOSURES if name in one.others}
    columns |= {
        "action": one.actions,
        "next.reward": one.rewards.astype(np.float32),
        "next.done": steps[::-1] == 0,
        "timestamp": (steps / rate).astype(np.float32),
        "frame_index": steps,
        "episode_index": np.full_like(steps, episode),
        "index": first_row + steps,
        "task_index": np.zeros_like(steps),
    }
    return {name: array[:, 0] if array.shape[1:] == (1,) else array for name, array in columns.items()}


def _arrow(array: np.ndarray) -> pa.Array:
    if array.ndim == 4:
        return pa.array([{"bytes": encode_image(image, ".png"), "path": None} for image in array], _IMAGE)
    return (
        pa.array(array)
        if array.ndim == 1
        else pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])
    )


def _feature(array: np.ndarray) -> dict[str, Any]:
    if array.ndim == 4:
        return {"dtype": "image", "shape": array.shape[1:], "names": ["height", "width", "channels"]}
    return {"dtype": array.dtype.name, "shape": array.shape[1:] or (1,), "names": None}


class _Moments:
    """Of one column so far. An image's are by channel, from 0 to 1, over a sample of its pixels."""

    def __init__(self) -> None:
        self._low, self._high, self._sums = np.array(np.inf), np.array(-np.inf), np.array(0.0)
        self._rows = self._count = 0

    def add(self, array: np.ndarray) -> None:
        image = array.ndim == 4
        values = (
            array[:, ::4, ::4].reshape(-1, 3, 1, 1) / 255 if image else array.reshape(len(array), -1) * 1.0
        )
        self._low, self._high = np.minimum(self._low, values.min(0)), np.maximum(self._high, values.max(0))
        self._sums = self._sums + np.array([values.sum(0, float), np.square(values, dtype=float).sum(0)])
        self._rows, self._count = self._rows + len(array), self._count + len(values)

    def summary(self) -> dict[str, Any]:
        mean, square = self._sums / self._count
        figures = {
            "min": self._low,
            "max": self._high,
            "mean": mean,
            "std": (square - mean**2).clip(0) ** 0.5,
        }
        return {name: array.tolist() for name, array in figures.items()} | {"count": [self._rows]}


def write(dataset: Dataset, folder: Path) -> dict[str, Any]:
    rate, task = round(1 / _period(dataset)), _TASKS[dataset.manifest.kind]
    moments: dict[str, _Moments] = {}
    episodes: list[dict[str, Any]] = []
    waiting: list[pa.Table] = []
    files = rows = 0

    def flush() -> None:
        chunk, file = divmod(files, _FILES_A_CHUNK)
        _save(pa.concat_tables(waiting), folder / _DATA.format(chunk_index=chunk, file_index=file))
        waiting.clear()

    for one in trajectories(dataset):
        if sum(table.nbytes for table in waiting) > _FILE_MB << 20:
            flush()
            files += 1
        columns, steps = _columns(one, len(episodes), rows, rate), len(one.actions)
        waiting.append(pa.table({name: _arrow(array) for name, array in columns.items()}))
        for name, array in columns.items():
            moments.setdefault(name, _Moments()).add(array)
        place = dict(zip(("data/chunk_index", "data/file_index"), divmod(files, _FILES_A_CHUNK), strict=True))
        place |= {"dataset_from_index": rows, "dataset_to_index": rows + steps}
        place |= {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
        row = {"episode_index": len(episodes), "tasks": [task], "length": steps}
        episodes.append(row | place | {"vtsim": json.dumps(one.attributes)})
        rows += steps
    flush()
    _save(pa.Table.from_pylist(episodes), folder / "meta/episodes/chunk-000/file-000.parquet")
    pd.DataFrame({"task_index": [0]}, index=pd.Index([task], name="task")).to_parquet(
        folder / "meta/tasks.parquet"
    )
    write_json(folder / "meta/stats.json", {name: column.summary() for name, column in moments.items()})
    info = {
        "codebase_version": "v3.0",
        "robot_type": "vtsim",
        "total_episodes": len(episodes),
        "total_frames": rows,
        "total_tasks": 1,
        "chunks_size": _FILES_A_CHUNK,
        "data_files_size_in_mb": _FILE_MB,
        "video_files_size_in_mb": _FILE_MB,
        "fps": rate,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": _DATA,
        "video_path": None,
        "features": {name: _feature(array) for name, array in columns.items()},
    }
    write_json(folder / "meta/info.json", info)
    return {"episodes": len(episodes), "frames": rows}


def _period(dataset: Dataset) -> float:
    gaps = (np.diff(episode["time"]) for episode in dataset)
    return min(next((float(np.median(gap)) for gap in gaps if len(gap)), 1.0), 1.0)


def _save(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, row_group_size=256)
