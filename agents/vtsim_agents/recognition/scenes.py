"""A dataset of scenes, prepared for the detector, and the detector's scores on it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from vtsim.data import open_dataset
from vtsim.errors import InputError
from vtsim_agents.recognition.boxes import iou
from vtsim_agents.recognition.detector import DetectorSettings, YoloDetector, prepared

MAX_BYTES = 8 << 30  # of prepared images, which are held in memory


def scene_classes(folder: Path) -> tuple[str, ...]:
    if (manifest := open_dataset(folder).manifest).kind != "detect":
        raise InputError(f"{folder} holds {manifest.kind} episodes; make scenes with `vtsim generate detect`")
    return tuple(manifest.inputs["classes"])


@dataclass(frozen=True, eq=False)
class Scenes:
    images: np.ndarray
    boxes: list[np.ndarray]  # in the prepared images' pixels
    labels: list[np.ndarray]

    @classmethod
    def read(cls, folder: Path, split: str, settings: DetectorSettings) -> "Scenes":
        if scene_classes(folder) != settings.classes:
            raise InputError(f"{folder} has other classes than the detector")
        dataset, images, boxes, labels = open_dataset(folder), [], [], []
        if len(dataset) * 3 * np.prod(settings.input_size) > MAX_BYTES:
            raise InputError(f"{folder} would take over {MAX_BYTES >> 30} GB at this input size")
        for scene in dataset:
            if split in ("all", scene["split"]):
                image, scale = prepared(scene["vision"][0], settings.input_size)
                images.append(image)
                boxes.append(scale * scene["boxes"])
                labels.append(scene["labels"])
        if not images:
            raise InputError(f"{folder} has no {split} scenes")
        return cls(np.array(images), boxes, labels)


class Curves:
    """By class, every detection from the most confident down. A hit overlaps an unclaimed object by half."""

    def __init__(self, detector: YoloDetector, scenes: Scenes) -> None:
        self.classes = detector.settings.classes
        found = [
            row
            for k in range(0, len(scenes.images), 50)
            for row in detector.candidates(scenes.images[k : k + 50])
        ]
        scores, hits = [], []
        for (boxes, confidence), truth, labels in zip(found, scenes.boxes, scenes.labels, strict=True):
            hit = np.zeros(confidence.shape, bool)
            for overlaps, label in zip(
                iou(torch.from_numpy(truth)[:, None], boxes), labels.tolist(), strict=True
            ):
                eligible = (overlaps >= 0.5).numpy() & ~hit[:, label]
                if eligible.any():
                    hit[(confidence[:, label].numpy() * eligible).argmax(), label] = True
            scores.append(confidence.numpy())
            hits.append(hit)
        order = np.argsort(-np.concatenate(scores), axis=0)
        self.confidence, self.hit = (
            np.take_along_axis(np.concatenate(rows), order, 0) for rows in (scores, hits)
        )
        self._counts = np.bincount(np.concatenate(scenes.labels), minlength=len(self.classes))
        self.precision = self.hit.cumsum(axis=0) / np.arange(1, len(order) + 1)[:, None]
        self.recall = self.hit.cumsum(axis=0) / np.maximum(self._counts, 1)

    @property
    def average_precision(self) -> np.ndarray:
        envelope = np.maximum.accumulate(self.precision[::-1], axis=0)[::-1]
        return np.asarray((envelope * self.hit).sum(axis=0) / np.maximum(self._counts, 1))

    @property
    def gate(self) -> float:
        """The paper's 0.8, or more if over one object in 500 would be named wrongly near that."""
        wrong = np.sort(self.confidence[~self.hit])[::-1][self._counts.sum() // 500 :]
        return float(np.clip(wrong.max(initial=0) + 0.1, 0.8, 0.95))

    def summary(self) -> dict[str, Any]:
        by_class = dict(zip(self.classes, self.average_precision.round(4).tolist(), strict=True))
        return {
            "mean_average_precision": round(float(self.average_precision.mean()), 4),
            "average_precision": by_class,
        }

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(11, 3.8), layout="constrained")
        left, right = figure.subplots(1, 2)
        left.plot(self.recall, self.precision)
        left.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.02))
        lines = right.plot(
            self.confidence, 2 * self.precision * self.recall / (self.precision + self.recall + 1e-9)
        )
        right.set(xlabel="confidence", ylabel="F1", xlim=(0, 1), ylim=(0, 1.02))
        figure.legend(
            lines,
            [name.replace("$", r"\$") for name in self.classes],
            loc="outside right upper",
            frameon=False,
        )
        figure.savefig(path, dpi=85)
