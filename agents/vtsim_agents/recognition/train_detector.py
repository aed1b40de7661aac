"""Training the detector."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from vtsim.data.layout import MANIFEST, checksum
from vtsim_agents.checkpoints import BEST, load_checkpoint, save_checkpoint
from vtsim_agents.devices import choose_device
from vtsim_agents.recognition.boxes import complete_iou
from vtsim_agents.recognition.detector import DetectorSettings, YoloDetector
from vtsim_agents.recognition.scenes import Curves, Scenes, scene_classes
from vtsim_agents.recognition.yolo import ANCHORS, STRIDES, Yolo, decoded
from vtsim_agents.training import Schedule, Task, changed, claim_run, fit

_PRESETS: dict[str, tuple[dict[str, Any], Schedule]] = {
    "smoke": ({"input_size": (64, 96)}, Schedule(1, 4, samples_per_epoch=8)),
    "cpu": ({}, Schedule(10, 16, 3e-3, 0.02, anneal=True, samples_per_epoch=3000)),
    "paper": ({"size": "l", "input_size": (480, 640)}, Schedule(500, 16, 1e-3, 0.02, anneal=True)),
}
_OBJECTNESS = (4.0, 1.0, 0.4)  # its weight at each stride
_NEIGHBOURS = torch.tensor([(0, 0), (0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)])


def yolo_loss(network: Yolo, images: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """`targets` are rows of image, class and box.

    An object is learnt by its own cell and the two nearest, with each anchor within four times its size.
    """
    total, boxes = torch.zeros((), device=images.device), targets[:, 2:]
    for logits, anchors, stride, weight in zip(
        network(images), network.anchors, STRIDES, _OBJECTNESS, strict=True
    ):
        centres = (boxes[:, :2] + boxes[:, 2:]) / (2 * stride)
        cells = (centres[:, None] + _NEIGHBOURS.to(centres)).floor().long()
        usable = ((cells >= 0) & (cells < torch.tensor(logits.shape[3:1:-1]).to(cells))).all(dim=2)
        usable[:, 1:] &= (cells[:, 1:] != cells[:, :1]).any(dim=2)
        suited = ((boxes[:, None, 2:] - boxes[:, None, :2]) / anchors).log().abs().amax(dim=2) < np.log(4)
        target, neighbour, anchor = (usable[:, :, None] & suited[:, None]).nonzero(as_tuple=True)
        cell, objectness = cells[target, neighbour], torch.zeros_like(logits[..., 4])
        if len(target):
            place = targets[target, 0].long(), anchor, cell[:, 1], cell[:, 0]
            overlap = complete_iou(decoded(logits[place], cell, anchors[anchor], stride), boxes[target])
            objectness[place] = overlap.detach().clamp(min=0)
            classes = torch.eye(logits.shape[-1] - 5, device=images.device)[targets[target, 1].long()]
            total = total + 0.2 * (1 - overlap).mean() + 0.5 * cross_entropy(logits[place][:, 5:], classes)
        total = total + weight * cross_entropy(logits[..., 4], objectness)
    return total


def _batch(
    scenes: Scenes, indices: np.ndarray, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Mirrored, scaled, shifted and tinted."""
    images, targets, size = [], [], np.array(scenes.images.shape[2:0:-1])
    for place, index in enumerate(indices):
        scale = rng.uniform(0.8, 1.25) * np.array([rng.choice([-1, 1]), 1])
        shift = size * ((1 - scale) / 2 + rng.uniform(-0.12, 0.12, 2))
        image = cv2.warpAffine(
            scenes.images[index],
            np.column_stack([np.diag(scale), shift]),
            size.tolist(),
            borderValue=(114,) * 3,
        )
        images.append(cv2.transform(image, np.diag(rng.uniform(0.8, 1.2) * rng.uniform(0.93, 1.07, 3))))
        whole = np.sort(scenes.boxes[index].reshape(-1, 2, 2) * scale + shift, axis=1)
        shown = whole.clip(0, size)
        seen = np.ptp(shown, axis=1).prod(axis=1) > 0.3 * np.ptp(whole, axis=1).prod(axis=1)
        targets += [
            (place, label, *box.ravel())
            for label, box in zip(scenes.labels[index][seen], shown[seen], strict=True)
        ]
    return torch.from_numpy(np.array(images)), torch.tensor(targets, dtype=torch.float32).reshape(-1, 6)


def train_detector(
    data: Path, folder: Path, preset: str, changes: Mapping[str, Any], device: str | None, progress: bool
) -> dict[str, Any]:
    sizes, schedule = _PRESETS[preset]
    settings, schedule = changed(
        DetectorSettings(scene_classes(data), **sizes), schedule, changes, fixed=["classes"]
    )
    details = {"task": "detect", "settings": asdict(settings)}
    with claim_run(folder, details | {"data": checksum(data / MANIFEST)}, schedule):
        training, validation = (Scenes.read(data, split, settings) for split in ("train", "val"))
        torch.manual_seed(schedule.seed)
        detector, where = YoloDetector(settings), choose_device(device)
        network = detector.network.to(where, memory_format=torch.channels_last)  # type: ignore[call-overload]
        sides = np.ptp(np.concatenate(training.boxes).reshape(-1, 2, 2), axis=1)
        shares = np.linspace(0.05, 0.95, len(STRIDES) * ANCHORS)
        network.anchors[:] = torch.from_numpy(np.quantile(sides, shares, axis=0)).view_as(network.anchors)
        steps = max((schedule.samples_per_epoch or len(training.images)) // schedule.batch_size, 1)

        def losses(rng: np.random.Generator) -> Iterator[torch.Tensor]:
            for indices in np.resize(rng.permutation(len(training.images)), (steps, schedule.batch_size)):
                yield yolo_loss(network, *(part.to(where) for part in _batch(training, indices, rng)))

        @torch.no_grad()
        def validate() -> tuple[float, float]:
            some = _batch(validation, np.arange(min(len(validation.images), 32)), np.random.default_rng(0))
            loss = yolo_loss(network, *(part.to(where) for part in some))
            return float(loss), float(Curves(detector, validation).average_precision.mean())

        results = fit(network, Task(steps, losses, validate), schedule, folder, details, progress)
        curves = Curves(detector, validation)
        curves.plot(folder / "precision.png")
        tensors, header = load_checkpoint(folder / BEST)
        save_checkpoint(folder / BEST, tensors, header | {"gate": curves.gate})
    return results | curves.summary() | {"gate": curves.gate}
