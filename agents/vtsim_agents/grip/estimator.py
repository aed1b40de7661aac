"""Estimating the force that will be needed, from what a rig can sense."""

import torch
from torch import nn

from vtsim_envs.core.observations import FINGERS
from vtsim_envs.grip.task import ACTION, LAGS
from vtsim_envs.procedures.carry import AHEAD

Tensors = dict[str, torch.Tensor]
QUANTILES = (0.5, 0.9)
SENSES = ("markers", "tactile", "none")
_FLOW_FLOOR = 0.03  # mm, below which a flow's shape is mostly noise


class _Markers(nn.Module):
    """The size of a pad's flow tells its load, and the shape how much of it has begun to slip."""

    width = len(LAGS) * 25

    def __init__(self, markers: int) -> None:
        super().__init__()
        self.pad = nn.Sequential(nn.Linear(2 * markers + 4, 96), nn.SiLU(), nn.Linear(96, 24), nn.SiLU())

    def forward(self, inputs: Tensors) -> torch.Tensor:
        flow = inputs["touch"].float()
        mean = flow.mean(3, keepdim=True)
        size = (2 * flow.square().mean((3, 4), keepdim=True) + _FLOW_FLOOR**2).sqrt()
        level = inputs["proprio"][:, :, None, ACTION, None].expand(-1, -1, 2, -1)
        parts = [
            (4 * (flow - mean) / size).flatten(3),
            (mean / size).flatten(3),
            size.log().flatten(3) + 1,
            level,
        ]
        growth = (size / size[:, :1]).log().mean(2).flatten(1)
        return torch.cat([self.pad(torch.cat(parts, -1)).mean(2).flatten(1), 5 * growth], 1)


class _Images(nn.Module):
    width = 96

    def __init__(self) -> None:
        super().__init__()
        self.pad = nn.Sequential(
            *(nn.Conv2d(1, 16, 6, 3), nn.SiLU(), nn.Conv2d(16, 32, 3, 2), nn.SiLU()),
            *(nn.Conv2d(32, 32, 3, 2), nn.SiLU(), nn.AdaptiveAvgPool2d((3, 5)), nn.Flatten()),
            *(nn.Linear(480, self.width), nn.SiLU()),
        )

    def forward(self, inputs: Tensors) -> torch.Tensor:
        light = (inputs["touch"].float() + 8).log().flatten(0, 1)[:, None]
        detail = light - nn.functional.avg_pool2d(light, 7, 1, 3, count_include_pad=False)
        return self.pad(6 * detail).unflatten(0, (-1, 2)).mean(1)


class NeedEstimator(nn.Module):
    """Gives `QUANTILES` of log(the least force in the next few ticks / the last command)."""

    def __init__(self, sense: str, markers: int) -> None:
        super().__init__()
        self.sense = sense
        self.touch = _Markers(markers) if sense == "markers" else _Images() if sense == "tactile" else None
        width = 4 * len(LAGS) + 2 * AHEAD + (self.touch.width if self.touch else 0)
        self.head = nn.Sequential(
            nn.Linear(width, 128), nn.SiLU(), nn.Linear(128, 128), nn.SiLU(), nn.Linear(128, len(QUANTILES))
        )

    def inputs(self, observations: Tensors) -> Tensors:
        """All that it reads, in as few bytes as will do."""
        inputs = {name: observations[name].float() for name in ("proprio", "plan")}
        if self.sense == "markers":
            inputs["touch"] = observations["markers"].half()
        if self.sense == "tactile":
            images = torch.stack([observations[name] for name in FINGERS], 1)
            inputs["touch"] = (images.sum(-1, dtype=torch.int16) // 3).byte()
        return inputs

    def forward(self, inputs: Tensors) -> torch.Tensor:
        levels = inputs["proprio"][:, :, ACTION]
        parts = [inputs["proprio"].flatten(1), 5 * (levels - levels[:, :1]), 4 * inputs["plan"].flatten(1)]
        return self.head(torch.cat(parts + ([self.touch(inputs)] if self.touch else []), 1))


def pinball_loss(estimates: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    error, quantiles = truth[:, None] - estimates, estimates.new_tensor(QUANTILES)
    return torch.maximum(quantiles * error, (quantiles - 1) * error).mean()
