"""A vtsim dataset for torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from vtsim.data import open_dataset
from vtsim.errors import InputError, check_choice, check_count

_KEYS = ("tactile", "vision", "slip", "stable")
_TOUCH_KEYS = ("tactile", "gel_depth", "contact_mask", "force")


class WindowDataset(torch.utils.data.Dataset[dict[str, torch.Tensor]]):
    """Every `stride`th run of `window` frames. An item reads only its own frames, and leaves no file open.

    It has each of `keys`, which are arrays or numeric attributes, and `episode` and `start`. By default
    they are the images and the slip labels; of a touch dataset, the images, depths, masks and forces.
    """

    def __init__(
        self,
        folder: str | Path,
        window: int = 8,
        keys: Sequence[str] | None = None,
        split: str | None = None,
        stride: int = 1,
    ) -> None:
        check_count("window", window, 1, 100_000)
        check_count("stride", stride, 1, 100_000)
        self.dataset, self.window, self.stride = open_dataset(folder), window, stride
        if not len(self.dataset):
            raise InputError(f"{folder} holds no episode")
        first = self.dataset[0]
        if keys is None:
            keys = _TOUCH_KEYS if self.dataset.manifest.kind == "touch" else _KEYS
        frames = len(first["time"] if "time" in first else first["vision"])
        spare = {name: frames - len(first[name]) for name in keys if name in first.units}  # 1 for an action
        for name in keys:
            numeric = [key for key, value in first.attributes.items() if not isinstance(value, str)]
            check_choice("key", name, [*first.units, *numeric])
            if spare.get(name, 0) not in ((1,) if name in ("action", "reward") else (0,)):
                raise InputError(f"{name} has no value for each frame; read it from the episode")
        self._arrays, attributes = list(spare), [name for name in keys if name not in spare]

        # In one array, which forked workers share; a list's pages would be copied as they are read.
        rows = np.zeros((len(self.dataset), 1 + len(attributes)))
        for episode, (row, label) in enumerate(zip(rows, self.dataset.labels(), strict=True)):
            if split in (None, label.get("split")):
                probed = self.dataset.manifest.kind == "explore" and "frames" not in label
                length = len(self.dataset[episode]["time"]) if probed else label.get("frames", frames)
                row[:] = length - max(spare.values(), default=0), *(label.get(k, np.nan) for k in attributes)
        self._attributes = {name: rows[:, k].astype(np.float32) for k, name in enumerate(attributes, 1)}
        self._firsts = np.cumsum(np.append(0, ((rows[:, 0] - window) // stride + 1).clip(0))).astype(int)
        if not len(self):
            where = f" in the split {split!r}" if split else ""
            raise InputError(f"{folder} has no episode of {window} frames or more{where}")

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        index = range(len(self))[index]
        episode = int(np.searchsorted(self._firsts, index, "right")) - 1
        start = int(index - self._firsts[episode]) * self.stride
        item = self.dataset[episode].read_many(self._arrays, slice(start, start + self.window))
        item |= {name: column[episode] for name, column in self._attributes.items()}
        return {
            name: torch.as_tensor(value)
            for name, value in (item | {"episode": episode, "start": start}).items()
        }
