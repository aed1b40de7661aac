"""Writing datasets: claiming a folder, and filling one shard."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from isal import isal_zlib

from vtsim.data import layout
from vtsim.data.coordinates import FRAME_OF
from vtsim.data.folders import WHOLE, claim_folder
from vtsim.data.layout import Manifest
from vtsim.errors import InputError
from vtsim.frames import encode_image


class Recording(NamedTuple):
    arrays: dict[str, tuple[np.ndarray, str]]  # each with its unit
    attributes: dict[str, Any]
    frames: Mapping[str, str] = FRAME_OF  # the coordinate frames of those that have one


class Reel:
    """Arrays that are filled a frame at a time. Floats are kept as float32, but for times."""

    def __init__(self, most_frames: int) -> None:
        self._most, self.frames = most_frames, 0
        self._arrays: dict[str, tuple[np.ndarray, str]] = {}

    def add(self, frame: Mapping[str, tuple[Any, str]], rows: int = 1) -> None:
        for name, (value, unit) in frame.items():
            if name not in self._arrays:
                kind = np.asarray(value).dtype
                kind = np.dtype(np.float32) if kind.kind == "f" and unit.split(",")[0] != "s" else kind
                self._arrays[name] = np.empty((self._most, *np.shape(value)), kind), unit
            self._arrays[name][0][self.frames : self.frames + rows] = value
        self.frames += rows

    @property
    def arrays(self) -> dict[str, tuple[np.ndarray, str]]:
        return {name: (array[: self.frames], unit) for name, (array, unit) in self._arrays.items()}


@contextmanager
def claim(folder: Path, wanted: Manifest, shards: range = WHOLE) -> Iterator[Manifest]:
    """Hold a folder that is new, empty or an earlier run of the same dataset, which then never shrinks."""

    def continued() -> Manifest:
        return _continued(folder, wanted) if (folder / layout.MANIFEST).exists() else wanted

    with claim_folder(
        folder, layout.MANIFEST, "a vtsim dataset", continued, lambda: continued().save(folder), shards
    ):
        yield continued()


def _maker(manifest: Manifest) -> str:
    code = f", code {manifest.simulator}" if manifest.simulator else ""
    return f"vtsim {manifest.vtsim_version} (format {manifest.format_version}{code})"


def _continued(folder: Path, wanted: Manifest) -> Manifest:
    def settings(manifest: Manifest) -> dict[str, Any]:
        values = json.loads(json.dumps(asdict(replace(manifest, episodes=0))))
        return dict(values.pop("config") | values)

    existing = layout.read_manifest(folder)
    if existing.kind != wanted.kind or existing.recorded != wanted.recorded:
        source = "recorded" if existing.recorded else "simulated"
        raise InputError(
            f"{folder} holds {source} {existing.kind} episodes, which have a different config; "
            "choose another folder"
        )
    if existing.recorded:  # no simulator made these, so any version may add to them
        return replace(existing, format_version=wanted.format_version)
    if _maker(existing) != _maker(wanted):
        raise InputError(
            f"{folder} was made by another version of the simulator: {_maker(existing)}, and this is "
            f"{_maker(wanted)}. Extending or repairing it would mix two kinds of physics. It is unchanged "
            "and can still be read; generate into a new folder, or use the version that made it"
        )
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


def write_shard(
    folder: Path, shard: int, episodes: Iterable[tuple[int, Recording]], jpeg_quality: int | None = None
) -> list[dict[str, Any]]:
    """Write one episode at a time, and return their attributes."""
    path, labels = layout.shard_path(folder, shard), []
    with layout.replacing(path) as partial:
        with _Stream(partial, "w+") as stream, h5py.File(stream, "w") as file:
            file.attrs["format_version"] = layout.FORMAT_VERSION
            for index, recording in episodes:
                _write_episode(file.create_group(layout.group_name(index)), recording, jpeg_quality)
                labels.append(recording.attributes)
                if stream.failure is not None:
                    break
        if stream.failure is not None:
            raise OSError(
                f"{path} can't be written ({stream.failure.strerror}). Finished shards are kept; "
                "make room, and run the same command to go on"
            ) from stream.failure
    write_receipt(path, labels)
    return labels


def write_receipt(shard: Path, labels: list[dict[str, Any]]) -> None:
    layout.write_json(shard.with_suffix(".json"), {"sha256": layout.checksum(shard), "episodes": labels})


class _Stream(io.FileIO):
    """Keeps a failure to write from HDF5, which can't close a file after one, and may crash."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and self.failure is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        return super().truncate(size) if self.failure is None else 0


def _write_episode(group: h5py.Group, recording: Recording, jpeg_quality: int | None) -> None:
    group.attrs.update(recording.attributes)
    for name, (array, unit) in recording.arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise FloatingPointError(f"{name} of {group.name} diverged, so the episode was not stored")
        if jpeg_quality and unit == layout.RGB:
            images = array.reshape(-1, *array.shape[-3:])
            stored = group.create_dataset(name, (len(images),), h5py.vlen_dtype(np.uint8))
            for index, image in enumerate(images):
                stored[index] = np.frombuffer(encode_image(image, ".jpg", jpeg_quality), np.uint8)
            stored.attrs["jpeg_shape"] = array.shape
        elif array.nbytes < 1 << 16 or array[0].nbytes < 1 << 10:
            stored = group.create_dataset(name, data=array)
        else:  # a chunk a frame, so that a window costs only its own frames
            chunks = (1, *array.shape[1:])
            stored = group.create_dataset(name, array.shape, array.dtype, chunks=chunks, compression="gzip")
            for index, frame in enumerate(array):  # ISA-L deflates several times faster than HDF5's own zlib
                place = (index,) + (0,) * frame.ndim
                stored.id.write_direct_chunk(place, isal_zlib.compress(frame.tobytes(), 1))
        stored.attrs["unit"] = unit
        if name in recording.frames:
            stored.attrs["frame"] = recording.frames[name]
