"""Adding real episodes to a dataset. They can't be made again, so each is a shard of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data.layout import REAL, UNLABELLED, Manifest, shard_path
from vtsim.data.reader import Episode
from vtsim.data.writer import Recording, claim, write_receipt, write_shard

TIMESTAMP = "s, since 1970"
LABELS = {"stable": 1, "slipped": 0, "none": UNLABELLED}


@contextmanager
def appending(folder: Path, kind: str) -> Iterator[Callable[[Recording], int]]:
    """Gives what stores an episode, which has a `timestamp`, and returns its number."""
    with claim(folder, Manifest(kind, {"source": REAL}, 0, 0, 1, {})) as manifest:
        count = manifest.episodes
        while (path := shard_path(folder, count)).exists():  # whole, but left uncounted by a crash
            write_receipt(path, [Episode(path, count).attributes])
            count += 1
        replace(manifest, episodes=count).save(folder)

        def add(recording: Recording) -> int:
            nonlocal count
            times = recording.arrays["timestamp"][0]
            arrays = recording.arrays | {"time": (times - times[0], "s")}
            attributes = {"split": "", "frames": len(times), "started": started(times[0])}
            write_shard(
                folder,
                count,
                [(count, recording._replace(arrays=arrays, attributes=attributes | recording.attributes))],
            )
            count += 1
            replace(manifest, episodes=count).save(folder)
            return count - 1

        yield add


def started(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")


def labelled_grasp(arrays: dict[str, tuple[np.ndarray, str]], stable: int, **attributes: Any) -> Recording:
    """Nothing measures slip on a rig, so `slip` only repeats the grasp's label after the `lift_frame`."""
    lifted = np.arange(len(arrays["timestamp"][0])) > attributes["lift_frame"]
    slip = lifted & (stable == 0), "bool, from the grasp's label"
    return Recording(arrays | {"slip": slip}, attributes | {"stable": stable})
