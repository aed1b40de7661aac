"""Shortcuts: what can be scored without watching the grasp."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict
from torch import nn

from vtsim.data import Episode, open_dataset
from vtsim_agents.slip import SlipModel, SlipSettings
from vtsim_agents.slip.clips import Clip
from vtsim_agents.slip.model import Windows
from vtsim_benchmarks.runs import Row

LIMIT = 0.55  # accuracy above which a shortcut makes the data unfit
_ATTRIBUTES = {"grip force": "grip_force_n", "mass": "mass_kg", "offset": "offset_m", "friction": "friction"}
_EXEMPT = ("friction alone", "shuffled labels")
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


def single_clues(folder: str | Path) -> dict[str, Row]:
    """How well a random forest names a slip dataset's labels from each clue alone, by cross-validation."""
    dataset = open_dataset(folder)
    labels = list(dataset.labels())
    stable = np.array([label["stable"] for label in labels])
    objects = np.unique([label["object"] for label in labels], return_inverse=True)[1]
    clues = {name: np.array([[label[key]] for label in labels]) for name, key in _ATTRIBUTES.items()}
    clues |= {"object": objects[:, None], "first frame": np.array([_thumbnails(one) for one in dataset])}
    return {f"{name} alone": _cross_validated(values, stable) for name, values in clues.items()}


def _thumbnails(episode: Episode) -> np.ndarray:
    images = episode.read_many(("vision", "tactile"), slice(1))
    first = images["vision"][0], images["tactile"][0, 0]
    return np.ravel([cv2.resize(image, (16, 12), interpolation=cv2.INTER_AREA) for image in first])


def _cross_validated(values: np.ndarray, stable: np.ndarray) -> Row:
    forest = RandomForestClassifier(min(len(stable), 200), min_samples_leaf=0.02, random_state=0)
    guesses = cross_val_predict(forest, values, stable, cv=KFold(5, shuffle=True, random_state=0))
    test = binomtest(int((guesses == stable).sum()), len(stable))
    return {
        "accuracy": round(test.statistic, 4),
        "accuracy_interval": np.round(test.proportion_ci(), 4).tolist(),
        "majority_class": round(float(max(stable.mean(), 1 - stable.mean())), 4),
    }


def found(rows: dict[str, Row]) -> bool:
    """Whether a clue that should say nothing is surely over the limit. Friction is what decides a grasp."""
    return any(row["accuracy_interval"][0] > LIMIT for name, row in rows.items() if name not in _EXEMPT)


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
