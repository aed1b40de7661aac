"""Two baselines that any learned model should beat."""

import cv2
import numpy as np
import torch
from torch import nn

from vtsim_agents.layers import perceptron
from vtsim_agents.slip.model import Encoder, Frames, SlipModel, SlipSettings, Windows, resized

_CHANGED = 10  # grey levels
_STATISTICS = 8


class ChangedPixels(SlipModel):
    """A threshold on the share of pixels that a window changes, in the camera's centre or on the gel."""

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        count = len(self.modalities)
        self.threshold = nn.Sequential(nn.BatchNorm1d(count, affine=False), nn.Linear(count, 1))

    def forward(self, windows: Windows) -> torch.Tensor:
        shares = []
        for name in self.modalities:
            change = (windows[name][:, -1].short() - windows[name][:, 0]).abs().amax(dim=3)
            if name == "vision":
                _, rows, columns = change.shape
                change = change[:, rows // 4 : -rows // 4, columns // 3 : -columns // 3]
            shares.append((change > _CHANGED).float().mean(dim=(1, 2)))
        return self.threshold(torch.log(torch.stack(shares, dim=1) + 2e-3))[:, 0]


class _Tracker:
    """Statistics of how the gel's markers, or the corners in the camera's centre, move in each frame."""

    def __init__(self, modality: str, size: tuple[int, int]) -> None:
        self._size, self._touch = size, modality == "touch"
        self._mask = np.full(size, self._touch, np.uint8)
        self._mask[size[0] // 6 : -size[0] // 6, size[1] // 3 : -size[1] // 3] = 1
        self._before: np.ndarray | None = None

    def __call__(self, frames: Frames) -> np.ndarray:
        return np.array([self._step(frame) for frame in resized(frames, self._size)], np.float32)

    def _step(self, frame: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        if self._touch:
            grey = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((9, 9)))
        before, self._before = self._before, grey
        points = None if before is None else cv2.goodFeaturesToTrack(before, 60, 0.05, 6, mask=self._mask)
        if points is None:
            return np.zeros(_STATISTICS)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, grey, points, None, winSize=(9, 9), maxLevel=1)
        flow, place = ((moved - points) * found[..., None])[:, 0], points[:, 0] - points[:, 0].mean(axis=0)
        speed, reach = np.hypot(*flow.T), np.sqrt(np.square(place).sum() * len(place)) + 1e-6
        spin, swell = (
            (place[:, 0] @ flow[:, 1] - place[:, 1] @ flow[:, 0]) / reach,
            np.vdot(place, flow) / reach,
        )
        return np.array(
            [*flow.mean(axis=0), abs(spin), swell, speed.std(), *np.percentile(speed, [25, 50, 90])]
        )


class MarkerFlow(SlipModel):
    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        self.classifier = perceptron(
            len(self.modalities) * (settings.window - 1) * _STATISTICS, 64, 32, 1, dropout=0.1
        )

    def encoder(self, modality: str, rng: np.random.Generator | None = None) -> Encoder:
        return _Tracker(modality, self.settings.image_size)

    def forward(self, windows: Windows) -> torch.Tensor:
        flows = torch.cat([windows[name][:, 1:].flatten(1) for name in self.modalities], dim=1)
        return self.classifier(torch.asinh(flows / 0.03) / 2)[:, 0]
