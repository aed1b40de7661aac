"""Shortcuts: what can be scored without watching the grasp."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from vtsim_agents.slip import SlipModel, SlipSettings
from vtsim_agents.slip.clips import Clip
from vtsim_agents.slip.evaluate import score
from vtsim_agents.slip.model import Windows

LIMIT = 0.7  # accuracy above which a shortcut makes the data unfit
_BAND = 1.5  # the ratio of the forces at a band's ends
FIRST_FRAME = SlipSettings("first-frame", window=3)


class FirstFrame(SlipModel):
    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        layers: list[nn.Module] = []
        for before, width in ((6, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(before, width, 3, 2, 1), nn.BatchNorm2d(width), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 1))

    def forward(self, windows: Windows) -> torch.Tensor:
        images = torch.cat([windows[name][:, 0] for name in self.modalities], dim=3)
        return self.layers(images.permute(0, 3, 1, 2) / 64 - 2)[:, 0]


def first_frames(clips: Sequence[Clip]) -> list[Clip]:
    """Each grasp as one window of its first frame, with the grasp's label."""

    def frozen(clip: Clip) -> Clip:
        def read(modality: str) -> list[np.ndarray]:
            return [clip.read(modality)[0]] * FIRST_FRAME.window

        return replace(
            clip,
            key=f"{clip.key} first",
            frames=FIRST_FRAME.window,
            lift_frame=0,
            read=read,
            motion=None,
            slip=None,
        )

    return [frozen(clip) for clip in clips]


def force_matched(clips: Sequence[Clip]) -> list[Clip]:
    """The test grasps that remain once every band of grip force has as many that hold as that slip.

    A firmer grip holds more often, which a model could read from the size of the contact alone.
    """
    bands: dict[int, tuple[list[Clip], list[Clip]]] = {}
    for clip in clips:
        if clip.split == "test":
            bands.setdefault(math.floor(math.log(clip.grip_force, _BAND)), ([], []))[clip.stable].append(clip)
    matched = {clip for band in bands.values() for pair in zip(*band, strict=False) for clip in pair}
    return [clip for clip in clips if clip.split != "test" or clip in matched or not matched]


def grip_force_alone(clips: Sequence[Clip]) -> dict[str, Any]:
    """The threshold that is best on the training grasps."""
    training, test = (
        [clip for clip in first_frames(clips) if clip.split == split] for split in ("train", "test")
    )
    forces, slipped = np.array([(clip.grip_force, not clip.stable) for clip in training]).T
    threshold = forces[((forces < forces[:, None]) == slipped).sum(axis=1).argmax()]
    return score(test, [np.array([clip.grip_force < threshold]) for clip in test], FIRST_FRAME.window)


def shuffled(clips: Sequence[Clip]) -> list[Clip]:
    """Each grasp with the labels of another of its split."""
    rng, result = np.random.default_rng(0), []
    for split in ("train", "val", "test"):
        own = [clip for clip in clips if clip.split == split]
        others = [own[index] for index in rng.permutation(len(own))]
        result += [
            replace(a, stable=b.stable, motion=b.motion, slip=b.slip)
            for a, b in zip(own, others, strict=True)
        ]
    return result
