"""The shipped `slip` model: a small network over maps of motion, with a verdict from each sense and both."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from vtsim_agents.layers import perceptron
from vtsim_agents.slip import motion
from vtsim_agents.slip.model import Encoder, SlipModel, SlipSettings, Windows, resized
from vtsim_agents.slip.roughen import roughened

_SLOW = 0.04  # pixels a frame; flow is linear below this and logarithmic above
_ALONG_X, _ALONG_Y = [motion.FLOW_X, motion.MARKER_X], [motion.FLOW_Y, motion.MARKER_Y]


def _block(before: int, width: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(before, width, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(True),
    ]


class _Tower(nn.Module):
    def __init__(self, modality: str, steps: int, width: int) -> None:
        super().__init__()
        self.touch = modality == "touch"
        channels = (9 if self.touch else 4) * steps + (14 if self.touch else 8)
        self.layers = nn.Sequential(
            *_block(channels, width, 1),
            *_block(width, width, 3, 1 if self.touch else 2),
            *_block(width, 2 * width, 3, 2),
            *_block(2 * width, 2 * width),
        )
        self.verdict = perceptron(4 * width, width, 1, dropout=0.2)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """(batch, steps, channels, rows, columns) to (batch, 4 * width)."""
        flows, halves = maps[:, :, :2], (0, maps.shape[1] // 2)
        planes = [maps[:, :, motion.CHANGE] / 2, maps[:, [0, -1], motion.TEXTURE] / 2]
        if self.touch:
            markers, tints = maps[:, :, motion.MARKER_X : motion.TINT_A], maps[:, :, motion.TINT_A :]
            planes += [_compressed(x) for x in (markers, _length(markers), _length(flows - markers))]
            planes += [_compressed(30 * _length(x)) for x in (tints, tints.flip(1).cumsum(1))]
            slid = (flows - markers) * (maps[:, :, motion.TEXTURE, None] / 2).clamp(
                max=1
            )  # where there is relief
            planes += [
                _compressed(x[:, first:].sum(1) / 2) for x in (markers, flows, slid) for first in halves
            ]
        else:
            axes = (torch.linspace(-1, 1, side, device=maps.device) for side in maps.shape[-2:])
            planes.append(torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(maps), -1, -1, -1))
            planes += [
                _compressed(_length(flows)),
                *(_compressed(flows[:, first:].sum(1)) for first in halves),
            ]
        planes.append(_compressed(flows))
        x = self.layers(torch.cat(planes, dim=1).contiguous(memory_format=torch.channels_last)).flatten(2)
        return torch.cat([x.amax(dim=2), x.mean(dim=2)], dim=1)


def _length(vectors: torch.Tensor) -> torch.Tensor:
    return torch.hypot(vectors[:, :, 0], vectors[:, :, 1])


def _compressed(values: torch.Tensor) -> torch.Tensor:
    return values.abs().div_(_SLOW).log1p_().copysign_(values).flatten(1, -3)


def _varied(maps: torch.Tensor, touch: bool) -> torch.Tensor:
    """Another gain for each sample, and another way round for the batch: a sensor may be mounted any way."""
    gain = torch.exp(torch.empty(len(maps), 1, 1, 1, 1, device=maps.device).uniform_(-0.2, 0.15))
    along_x, along_y = (axes[: 1 + touch] for axes in (_ALONG_X, _ALONG_Y))
    maps[:, :, along_x + along_y] *= gain
    if not touch:  # a camera may be blocked, or in the dark
        maps *= torch.rand_like(gain) > 0.06
    mirror, invert, transpose = (torch.rand(3) < torch.tensor([0.5, 0.5 * touch, 0.25 * touch])).tolist()
    for chosen, axis, channels in ((mirror, -1, along_x), (invert, -2, along_y)):
        if chosen:
            maps = maps.flip(axis)
            maps[:, :, channels] *= -1
    if transpose:
        maps = maps.mT.contiguous()
        maps[:, :, along_x + along_y] = maps[:, :, along_y + along_x]
    return maps


class MotionNet(SlipModel):
    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.towers = nn.ModuleDict(
            {name: _Tower(name, settings.window - 1, width) for name in self.modalities}
        )
        self.joint = perceptron(8 * width, width, 1, dropout=0.2) if len(self.modalities) == 2 else None

    @property
    def encoding(self) -> Any:
        return "motion"

    def encoder(self, modality: str, rng: np.random.Generator | None = None) -> Encoder:
        encode = motion.MotionEncoder(modality)
        if rng is None:
            return encode
        return lambda frames: encode(roughened(resized(frames, motion.SIZE), modality, rng))

    def sensing(self, modalities: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in self.modalities if name in modalities)

    def forward(self, windows: Windows) -> torch.Tensor:
        return self._verdicts(windows)[-1]

    def loss(self, windows: Windows, labels: torch.Tensor) -> torch.Tensor:
        logits = torch.stack(self._verdicts(windows)).float()
        return nn.functional.binary_cross_entropy_with_logits(
            logits, (0.01 + 0.98 * labels).expand_as(logits)
        )

    def _verdicts(self, windows: Windows) -> list[torch.Tensor]:
        features, logits = [], []
        for name in self.sensing(list(windows)):
            maps, tower = windows[name][:, 1:].float(), self.towers[name]
            features.append(tower(_varied(maps, name == "touch") if self.training else maps))
            logits.append(tower.get_submodule("verdict")(features[-1])[:, 0])
        if self.joint is not None and len(features) == 2:
            logits.append(self.joint(torch.cat(features, dim=1))[:, 0])
        return logits
