"""Vahagn, the visual-haptic attention gate network. docs/slip-models.md lists how the paper was read."""

import math

import torch
from torch import nn

from vtsim_agents.layers import perceptron
from vtsim_agents.slip.model import (
    SlipModel,
    SlipSettings,
    Windows,
    flipped,
    patch_count,
    patches,
)

LAG = 2  # frames between the two of a difference
_FRAME_WIDTH, _HEAD_WIDTH = 512, 128
_GRID = 8  # places a side that a frame's convolution is pooled to
_FAINT = 6.0  # grey levels at which a difference is squashed to half of the largest


class Gate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.opening = nn.Sequential(perceptron(width, width, width, width), nn.Sigmoid())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features * self.opening(features)


class SpatialEncoder(nn.Module):
    """The last difference as patches, each weighted by squeeze-and-excitation."""

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__()
        count, self.patch_size = patch_count(settings), settings.patch_size
        self.embedding = nn.Linear(3 * math.prod(self.patch_size), settings.patch_width)
        self.positions = nn.Parameter(0.02 * torch.randn(count, settings.patch_width))
        self.excitation = nn.Sequential(perceptron(count, max(count // 4, 1), count), nn.Sigmoid())
        self.output = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(count * settings.patch_width, settings.width),
            nn.BatchNorm1d(settings.width),
        )

    def forward(self, differences: torch.Tensor) -> torch.Tensor:
        features = self.embedding(patches(differences[:, -1], self.patch_size)).relu() + self.positions
        return self.output((features * self.excitation(features.amax(dim=2))[..., None]).flatten(1))


class TemporalEncoder(nn.Module):
    """A convolution of every difference, then self-attention over time."""

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__()
        stride, steps = max(min(settings.image_size) // 32, 1), settings.window - LAG
        self.convolution = nn.Conv2d(3, _FRAME_WIDTH // _GRID**2, stride, stride, bias=False)
        self.norm = nn.BatchNorm1d(_FRAME_WIDTH)
        self.times = nn.Parameter(0.3 * torch.randn(steps, _FRAME_WIDTH))
        self.projection = nn.Linear(_FRAME_WIDTH, 3 * _HEAD_WIDTH)
        self.attention = nn.Softmax(dim=-1)
        self.output = nn.Sequential(
            nn.Linear(steps * _HEAD_WIDTH, settings.width), nn.BatchNorm1d(settings.width)
        )

    def forward(self, differences: torch.Tensor) -> torch.Tensor:
        maps = self.convolution(differences.flatten(0, 1).permute(0, 3, 1, 2)).relu_()
        frames = self.norm(
            torch.log(nn.functional.adaptive_avg_pool2d(maps, _GRID).flatten(1).float() + 0.01)
        )
        query, key, value = self.projection(frames.unflatten(0, differences.shape[:2]) + self.times).chunk(
            3, -1
        )
        attended = self.attention(query @ key.mT / _HEAD_WIDTH**0.5) @ value
        return self.output((value + attended).flatten(1))


class Branch(nn.Module):
    """One kind of encoder for each modality, fused through the modality gates."""

    def __init__(self, kind: type[nn.Module], modalities: tuple[str, ...], settings: SlipSettings) -> None:
        super().__init__()
        width, gate = settings.width, Gate if settings.gates else nn.Identity
        self.encoders = nn.ModuleDict({name: kind(settings) for name in modalities})
        self.modality_gates = nn.ModuleDict({name: gate(width) for name in modalities})
        self.fusion = nn.Sequential(nn.Linear(len(modalities) * width, 2 * width), nn.ReLU())
        self.gate = gate(2 * width)

    def forward(self, differences: Windows) -> torch.Tensor:
        gated = [
            self.modality_gates[name](encoder(differences[name])) for name, encoder in self.encoders.items()
        ]
        return self.gate(self.fusion(torch.cat(gated, dim=1)))


class Vahagn(SlipModel):
    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        kinds: dict[str, type[nn.Module]] = {"spatial": SpatialEncoder, "temporal": TemporalEncoder}
        self.branches = nn.ModuleDict(
            {
                name: Branch(kind, self.modalities, settings)
                for name, kind in kinds.items()
                if settings.encoders in (name, "both")
            }
        )
        width = settings.width
        self.fusion = nn.Linear(len(self.branches) * 2 * width, width)
        self.classifier = perceptron(width, max(width // 2, 2), max(width // 4, 2), 2)

    def forward(self, windows: Windows) -> torch.Tensor:
        windows = flipped(windows) if self.training else windows
        differences = {name: _differences(frames) for name, frames in windows.items()}
        fused = self.fusion(torch.cat([branch(differences) for branch in self.branches.values()], dim=1))
        slip, stable = self.classifier(fused).unbind(dim=1)
        return slip - stable


def _differences(frames: torch.Tensor) -> torch.Tensor:
    levels = frames.bfloat16()  # exact for bytes and their differences, and half the memory
    signed = levels[:, LAG:] - levels[:, :-LAG]
    signed /= signed.abs().add_(_FAINT)
    return signed if torch.is_autocast_enabled(frames.device.type) else signed.float()
