"""What a slip model is: a fixed encoder of frames, then a network over a window of encodings."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from torch import nn

from vtsim.errors import InputError, check_choice, check_count, check_image_size

MODALITIES = {"vision": ("vision",), "touch": ("touch",), "both": ("vision", "touch")}

Frames = Sequence[np.ndarray] | np.ndarray  # each (H, W, 3) uint8 RGB, of any size
Encoder = Callable[[Frames], np.ndarray]  # takes one stream's frames in order, some at a time
Windows = dict[str, torch.Tensor]  # by modality: (batch, window, ...) encodings


@dataclass(frozen=True)
class SlipSettings:
    """All that rebuilds a model and its preprocessing. A model ignores the sizes that it has no use for."""

    model: str
    modality: str = "both"
    window: int = 8  # frames
    target: str = "slip"  # or "warning": slip that is about to start
    image_size: tuple[int, int] = (64, 64)
    patch_size: tuple[int, int] = (8, 8)
    patch_width: int = 768
    width: int = 512
    depth: int = 8
    heads: int = 16
    encoders: str = "both"  # Vahagn's: or "spatial" or "temporal" alone
    gates: bool = True
    backbone: str = ""  # a name on Hugging Face or a folder; empty for the published weights
    variants: int = 0  # roughened copies of each training clip, if the model makes any

    def __post_init__(self) -> None:
        check_choice("modality", self.modality, MODALITIES)
        check_choice("target", self.target, ("slip", "warning"))
        check_choice("encoders", self.encoders, ("both", "spatial", "temporal"))
        check_count("window", self.window, 3, 64)
        check_count("variants", self.variants, 0, 32)
        check_image_size("image_size", self.image_size)
        for name, most in (("patch_width", 4096), ("width", 4096), ("depth", 48), ("heads", 64)):
            check_count(name, getattr(self, name), 1, most)
        if not isinstance(self.patch_size, tuple) or len(self.patch_size) != 2:
            raise InputError(f"patch_size must be [rows, columns], not {self.patch_size!r}")
        for side in self.patch_size:
            check_count("each side of patch_size", side, 2, 4096)


class SlipModel(nn.Module):
    """Subclass this and write `forward`. By default a frame is encoded by resizing it to `image_size`."""

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__()
        self.settings = settings
        self.modalities = MODALITIES[settings.modality]
        self.seen: list[str] = []  # the objects that it was trained or chosen on

    def forward(self, windows: Windows) -> torch.Tensor:
        """(batch,) logits of slip."""
        raise NotImplementedError

    def encoder(self, modality: str, rng: np.random.Generator | None = None) -> Encoder:
        """A new encoder for one stream. With `rng`, it may roughen the frames for training."""
        return lambda frames: resized(frames, self.settings.image_size)

    @property
    def encoding(self) -> Any:
        """Models whose value here is the same share their cached encodings."""
        return inspect.getsource(type(self).encoder), self.settings.image_size

    def loss(self, windows: Windows, labels: torch.Tensor) -> torch.Tensor:
        return nn.functional.binary_cross_entropy_with_logits(self(windows).float(), labels)

    def sensing(self, modalities: Sequence[str]) -> tuple[str, ...]:
        """The inputs that it needs when only `modalities` are sensed. The others are shown black frames."""
        return self.modalities

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


def resized(frames: Frames, size: tuple[int, int]) -> np.ndarray:
    def shrunk(frame: np.ndarray) -> np.ndarray:
        while len(frame) >= 4 * size[0] and frame.shape[1] >= 4 * size[1]:  # exact halving is far faster
            frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA))

    return np.array([shrunk(frame) for frame in frames])


def patches(images: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """(..., H, W, C) to (..., patches, values). With a Linear after it, this beats a strided convolution."""
    tiles = images.unflatten(-2, (-1, size[1])).unflatten(-4, (-1, size[0])).transpose(-4, -3)
    return tiles.flatten(-3).flatten(-3, -2)


def patch_count(settings: SlipSettings) -> int:
    (rows, spare_rows), (columns, spare_columns) = map(divmod, settings.image_size, settings.patch_size)
    if spare_rows or spare_columns:
        raise InputError(f"patch_size {settings.patch_size} must divide image_size {settings.image_size}")
    return rows * columns


def flipped(windows: Windows) -> Windows:
    """Images mirrored at random along each axis, with one draw a sample for every modality."""
    first = next(iter(windows.values()))
    windows = {name: images.clone() for name, images in windows.items()}
    for axis in (2, 3):
        chosen = torch.rand(len(first), device=first.device) < 0.5
        for images in windows.values():
            images[chosen] = images[chosen].flip(axis)
    return windows
