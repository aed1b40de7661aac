"""Finding objects in a colour image."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch

from vtsim.config import from_mapping
from vtsim.errors import InputError, check_choice, check_count
from vtsim_agents.checkpoints import open_checkpoint
from vtsim_agents.recognition.boxes import suppress
from vtsim_agents.recognition.yolo import SIZES, STRIDES, Yolo, decoded

_LEAST_OBJECTNESS = 0.01


class Detection(NamedTuple):
    box: tuple[float, ...]  # left, top, right and bottom, in the image's pixels
    confidence: float
    label: str


class Detector(Protocol):
    """What the recognition loop needs. Any other detector can stand in."""

    @property
    def gate(self) -> float:
        """The confidence from which its label is taken without a touch."""

    def __call__(self, rgb: np.ndarray) -> Sequence[Detection]:
        """One for each object, the most confident first."""


@dataclass(frozen=True)
class DetectorSettings:
    classes: tuple[str, ...]
    size: str = "n"
    input_size: tuple[int, int] = (128, 160)

    def __post_init__(self) -> None:
        check_choice("size", self.size, SIZES)
        for side in self.input_size:
            check_count("each side of input_size", side, 32, 1280)
        if len(self.input_size) != 2 or any(side % STRIDES[-1] for side in self.input_size):
            raise InputError(f"input_size must be two multiples of {STRIDES[-1]}, not {self.input_size}")


def equalised(rgb: np.ndarray) -> np.ndarray:
    """With adaptive histogram equalisation of V in HSV, against changes of light."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    hsv[..., 2] = cv2.createCLAHE(2.0, (4, 4)).apply(hsv[..., 2])
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def prepared(rgb: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, float]:
    """Equalised and scaled into the top left of a grey image of `size`; and that scale."""
    scale = min(size[0] / len(rgb), size[1] / rgb.shape[1])
    small, image = (
        equalised(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)),
        np.full((*size, 3), 114, np.uint8),
    )
    image[: len(small), : small.shape[1]] = small
    return image, scale


class YoloDetector:
    def __init__(self, settings: DetectorSettings, gate: float = 0.8) -> None:
        self.settings, self.gate = settings, gate
        self.network = Yolo(settings.size, len(settings.classes))

    @torch.no_grad()
    def candidates(self, images: np.ndarray) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """For each prepared image, its objects' boxes and their confidence in every class."""
        network, levels = self.network, []
        outputs = network(torch.from_numpy(images).to(network.anchors.device))
        for logits, anchors, stride in zip(outputs, network.anchors.cpu(), STRIDES, strict=True):
            cells = torch.from_numpy(np.indices(logits.shape[2:4])[::-1].transpose(1, 2, 0).copy())
            boxes = decoded(logits.cpu(), cells, anchors[:, None, None], stride)
            levels.append(torch.cat([boxes, logits[..., 4:].sigmoid().cpu()], dim=-1).flatten(1, 3))
        results = []
        for rows in torch.cat(levels, dim=1):
            rows = rows[rows[:, 4] > _LEAST_OBJECTNESS]
            rows = rows[suppress(rows[:, :4], rows[:, 4])]
            results.append((rows[:, :4], rows[:, 4:5] * rows[:, 5:]))
        return results

    def __call__(self, rgb: np.ndarray) -> list[Detection]:
        image, scale = prepared(rgb, self.settings.input_size)
        ((boxes, scores),) = self.candidates(image[None])
        found = [
            Detection(
                tuple((box / scale).tolist()), float(row.max()), self.settings.classes[int(row.argmax())]
            )
            for box, row in zip(boxes, scores, strict=True)
            if row.sum() > 0.3  # some object, even if it is unsure which
        ]
        return sorted(found, key=lambda detection: -detection.confidence)


def load_detector(name: str | Path = "detector") -> YoloDetector:
    tensors, details = open_checkpoint(name, "detect")
    detector = YoloDetector(from_mapping(DetectorSettings, details["settings"]), details.get("gate", 0.8))
    detector.network.load_state_dict(tensors)
    detector.network.eval()
    return detector
