"""Writing datasets: claiming a folder, and filling one shard."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from isal import isal_zlib

from vtsim.data import layout
from vtsim.data.folders import claim_folder
from vtsim.data.layout import Manifest
from vtsim.errors import InputError


class Recording(NamedTuple):
    arrays: dict[str, tuple[np.ndarray, str]]  # each with its unit
    attributes: dict[str, Any]


@contextmanager
def claim(folder: Path, wanted: Manifest) -> Iterator[Manifest]:
    """Hold a folder that is new, empty or an earlier run of the same dataset, which then never shrinks."""
    with claim_folder(folder, layout.MANIFEST, "a vtsim dataset", lambda: _continued(folder, wanted)):
        manifest = _continued(folder, wanted) if (folder / layout.MANIFEST).exists() else wanted
        manifest.save(folder)
        yield manifest


def _continued(folder: Path, wanted: Manifest) -> Manifest:
    def settings(manifest: Manifest) -> dict[str, Any]:
        values = json.loads(json.dumps(asdict(replace(manifest, episodes=0))))
        return dict(values.pop("config") | values)

    existing = layout.read_manifest(folder)
    before, now = settings(existing), settings(wanted)
    if changed := [key for key in now if before.get(key) != now[key]]:
        details = [
            f"the {key} differ"
            if isinstance(now[key], dict)
            else f"{key} was {before.get(key)!r}, not {now[key]!r}"
            for key in changed
        ]
        raise InputError(
            f"{folder} holds a dataset with a different config ({'; '.join(details)}); choose another folder"
        )
    return replace(existing, episodes=max(existing.episodes, wanted.episodes))


def write_shard(folder: Path, shard: int, episodes: Iterable[tuple[int, Recording]]) -> list[dict[str, Any]]:
    """Write one episode at a time, and return their attributes."""
    path = layout.shard_path(folder, shard)
    partial = layout.partial_path(path)
    labels = []
    try:
        with partial.open("w+b") as stream, h5py.File(stream, "w") as file:
            file.attrs["format_version"] = layout.FORMAT_VERSION
            for index, recording in episodes:
                _write_episode(file.create_group(layout.group_name(index)), recording)
                labels.append(recording.attributes)
        digest = layout.checksum(partial)
        layout.publish(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    layout.write_json(path.with_suffix(".json"), {"sha256": digest, "episodes": labels})
    return labels


def _write_episode(group: h5py.Group, recording: Recording) -> None:
    group.attrs.update(recording.attributes)
    for name, (array, unit) in recording.arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise FloatingPointError(f"{name} of {group.name} diverged, so the episode was not stored")
        if array.nbytes < 1 << 16 or array[0].nbytes < 1 << 10:
            stored = group.create_dataset(name, data=array)
        else:  # a chunk a frame, so that a window costs only its own frames
            chunks = (1, *array.shape[1:])
            stored = group.create_dataset(name, array.shape, array.dtype, chunks=chunks, compression="gzip")
            for index, frame in enumerate(array):  # ISA-L deflates several times faster than HDF5's own zlib
                place = (index,) + (0,) * frame.ndim
                stored.id.write_direct_chunk(place, isal_zlib.compress(frame.tobytes(), 1))
        stored.attrs["unit"] = unit
