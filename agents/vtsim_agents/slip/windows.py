"""Batches of windows. Each clip is encoded once, to a file that is then mapped and never loaded whole."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from vtsim.data.layout import replacing
from vtsim.errors import InputError
from vtsim_agents.slip.clips import UNUSED, Clip, fingerprint
from vtsim_agents.slip.model import SlipModel, Windows

BLACK = np.zeros((16, 16, 3), np.uint8)  # what a blinded modality sees


def encoded(
    model: SlipModel, clips: Sequence[Clip], modality: str, blind: bool = False, variant: int = 0
) -> Iterator[np.ndarray]:
    """Each clip's encodings, made by as many threads as torch has. Variant 0 is the clip as it is."""

    def encode(index: int) -> np.ndarray:
        rng = np.random.default_rng([variant, index, modality == "touch"]) if variant else None
        clip = clips[index]
        return model.encoder(modality, rng)([BLACK] * clip.frames if blind else clip.read(modality))

    yield encode(0)  # alone, since it may load a backbone
    waiting, threads = iter(range(1, len(clips))), torch.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        while some := list(islice(waiting, 8 * threads)):
            yield from pool.map(encode, some)


def cached(
    model: SlipModel, clips: Sequence[Clip], modality: str, variant: int, cache: Path, progress: bool
) -> np.ndarray:
    """The encodings of all frames of all clips, end to end."""
    path = cache / f"{modality}-{fingerprint(clips, model.encoding, variant)}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        arrays = encoded(model, clips, modality, variant=variant)
        with replacing(path) as partial, partial.open("wb") as file:
            bar = tqdm(arrays, f"Encoding {modality}", len(clips), leave=False, disable=not progress)
            for index, array in enumerate(bar):
                if index == 0:
                    shape = (sum(clip.frames for clip in clips), *array.shape[1:])
                    header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, header)
                file.write(array.tobytes())
    return np.asarray(np.load(path, mmap_mode="r"))


class WindowSet:
    """The labelled windows of some clips. For training, simulated ones from before the lift count too."""

    def __init__(
        self, model: SlipModel, clips: Sequence[Clip], cache: Path, training: bool, progress: bool = False
    ) -> None:
        settings, self._device = model.settings, model.device
        self._frames = np.arange(settings.window)
        rows, offset = [], 0
        for clip in clips:
            labels = clip.labels(settings.window, settings.target)
            first = (
                0
                if training and clip.motion is not None
                else clip.first_scored(settings.window, settings.target)
            )
            rows += [(offset + k, labels[k]) for k in range(first, len(labels)) if labels[k] != UNUSED]
            offset += clip.frames
        if len(rows) < 1 + training:
            raise InputError(
                f"the data has too few windows of {settings.window} frames to train and validate on"
            )
        self._starts, self.labels = np.array(rows).T
        variants = range(1, settings.variants + 1) if training and settings.variants else [0]
        self._stores = {
            name: [cached(model, clips, name, variant, cache, progress) for variant in variants]
            for name in model.modalities
        }

    def __len__(self) -> int:
        return len(self.labels)

    def batch(
        self, indices: np.ndarray, rng: np.random.Generator | None = None
    ) -> tuple[Windows, torch.Tensor]:
        frames = self._starts[indices, None] + self._frames
        windows = {
            name: torch.from_numpy(stores[rng.integers(len(stores)) if rng else 0][frames]).to(self._device)
            for name, stores in self._stores.items()
        }
        return windows, torch.from_numpy(self.labels[indices]).float().to(self._device)
