"""Reading datasets. No file stays open, so they are safe to share with forked workers."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib

from vtsim.data.layout import check_shard, group_name, read_manifest, shard_path
from vtsim.errors import InputError
from vtsim.frames import decode_image


def _frames_of(stored: h5py.Dataset, frames: slice) -> np.ndarray:
    if (shape := stored.attrs.get("jpeg_shape")) is not None:
        numbers = np.arange(len(stored)).reshape(shape[:-3])[frames]
        images = [decode_image(stored[number]) for number in numbers.flat]
        return np.array(images, np.uint8).reshape(*numbers.shape, *shape[-3:])
    if stored.compression != "gzip" or stored.shuffle or stored.chunks != (1, *stored.shape[1:]):
        return np.asarray(stored[frames])
    # ISA-L inflates several times faster than HDF5's own zlib, and lets other threads run.
    indices = range(len(stored))[frames]
    array = np.empty((len(indices), *stored.shape[1:]), stored.dtype)
    for frame, index in zip(array, indices, strict=True):
        chunk = stored.id.read_direct_chunk((index,) + (0,) * frame.ndim)[1]
        frame[...] = np.frombuffer(isal_zlib.decompress(chunk), array.dtype).reshape(frame.shape)
    return array


class Episode(Mapping[str, Any]):
    """One episode's arrays and attributes by name. An array is read each time it is asked for."""

    def __init__(self, path: Path, index: int) -> None:
        self.path, self.index = path, index

    @contextmanager
    def _group(self) -> Iterator[h5py.Group]:
        try:
            with h5py.File(self.path, "r", locking=False) as file:
                if group_name(self.index) not in file:
                    raise OSError(f"it lacks episode {self.index}")
                yield file[group_name(self.index)]
        except (OSError, isal_zlib.error) as error:  # type: ignore[misc]
            raise InputError(f"{self.path} can't be read ({error}); see `vtsim inspect`") from error

    @cached_property
    def _contents(self) -> tuple[dict[str, Any], dict[str, str]]:
        with self._group() as group:
            attributes = {
                name: v.item() if isinstance(v, np.generic) else v for name, v in group.attrs.items()
            }
            return attributes, {name: array.attrs["unit"] for name, array in group.items()}

    @property
    def attributes(self) -> dict[str, Any]:
        return dict(self._contents[0])

    @property
    def units(self) -> dict[str, str]:
        return dict(self._contents[1])

    @cached_property
    def coordinate_frames(self) -> dict[str, str]:
        """The frame of each array of points, vectors or poses. Formats 1 and 2 stored none."""
        with self._group() as group:
            return {name: array.attrs["frame"] for name, array in group.items() if "frame" in array.attrs}

    def read(self, name: str, frames: slice = slice(None)) -> np.ndarray:
        """Some frames of an array, without reading the rest."""
        return self.read_many([name], frames)[name]

    def read_many(self, names: Iterable[str], frames: slice = slice(None)) -> dict[str, np.ndarray]:
        with self._group() as group:
            return {name: _frames_of(group[name], frames) for name in names}

    def __getitem__(self, name: str) -> Any:
        return self.read(name) if name in self._contents[1] else self._contents[0][name]

    def __contains__(self, name: object) -> bool:
        return any(name in names for names in self._contents)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._contents[0], *self._contents[1]])

    def __len__(self) -> int:
        return sum(map(len, self._contents))


class Dataset(Sequence[Episode]):
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        self.manifest = read_manifest(Path(folder))

    def __len__(self) -> int:
        return self.manifest.episodes

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[operator.index(index)]
        return Episode(shard_path(self.folder, index // self.manifest.shard_size), index)

    def labels(self, thorough: bool = False) -> Iterator[dict[str, Any]]:
        """Each episode's attributes, from the shards' receipts. `thorough` checks their checksums too."""
        for shard in range(self.manifest.shards):
            labels, problem = check_shard(self.folder, self.manifest, shard, thorough)
            if problem:
                raise InputError(f"{self.folder}: {problem}. {self.remedy}")
            yield from labels

    @property
    def remedy(self) -> str:
        if self.manifest.recorded:
            return "Restore it from a copy"
        return "Run the same generate command to mend it, with the version of vtsim that made it"


def open_dataset(folder: str | Path) -> Dataset:
    """The episodes in order, each a mapping of arrays and attributes."""
    return Dataset(folder)
