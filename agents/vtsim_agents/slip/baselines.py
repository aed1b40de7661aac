"""The three networks that the Vahagn paper compares with."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from vtsim.errors import InputError
from vtsim_agents.backbones import PUBLISHED, frozen_backbone, standardised
from vtsim_agents.devices import mixed_precision
from vtsim_agents.layers import perceptron
from vtsim_agents.slip.model import (
    Encoder,
    Frames,
    SlipModel,
    SlipSettings,
    Windows,
    flipped,
    patch_count,
    patches,
    resized,
)


class _OnBackbone(SlipModel):
    architecture: str

    @property
    def encoding(self) -> Any:
        return self.architecture, self.settings.backbone, self.settings.image_size

    def encoder(self, modality: str, rng: np.random.Generator | None = None) -> Encoder:
        source = self.settings.backbone or PUBLISHED[self.architecture]
        network = frozen_backbone(self.architecture, source, self.device)

        def encode(frames: Frames) -> np.ndarray:
            images = torch.from_numpy(resized(frames, self.settings.image_size)).to(self.device)
            with torch.no_grad(), mixed_precision(self.device):
                return (
                    torch.cat([network(standardised(some)) for some in images.split(32)]).half().cpu().numpy()
                )

        return encode


class CnnLstm(_OnBackbone):
    """Li, Dong and Adelson (2018)."""

    architecture = "vgg16"

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        features = 4096 * len(self.modalities)
        self.reduce = nn.Sequential(nn.BatchNorm1d(features), nn.Linear(features, 64), nn.ReLU())
        self.lstm = nn.LSTM(64, 64, num_layers=2, batch_first=True, dropout=0.2)
        self.classifier = nn.Linear(64, 1)

    def forward(self, windows: Windows) -> torch.Tensor:
        joined = torch.cat([windows[name].float() for name in self.modalities], dim=2)
        steps = self.reduce(joined.flatten(0, 1)).unflatten(0, joined.shape[:2])
        return self.classifier(self.lstm(steps)[0][:, -1])[:, 0]


class Vtfsa(_OnBackbone):
    """Cui et al. (2020): self-attention over all pairs of a visual and a tactile position, in one frame."""

    architecture = "resnet18"

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        width = 512 * len(self.modalities)
        self.query, self.key, self.value = (
            nn.Linear(width, size) for size in (width // 8, width // 8, width)
        )
        self.gain = nn.Parameter(torch.zeros(()))
        self.classifier = perceptron(width, 128, 1, dropout=0.2)

    def forward(self, windows: Windows) -> torch.Tensor:
        pairs, *others = (windows[name][:, -1].float().flatten(2).mT for name in self.modalities)
        for other in others:
            pairs = torch.cat(torch.broadcast_tensors(pairs[:, :, None], other[:, None]), dim=3).flatten(1, 2)
        attended = nn.functional.scaled_dot_product_attention(
            self.query(pairs), self.key(pairs), self.value(pairs)
        )
        return self.classifier((pairs + self.gain * attended).mean(dim=1))[:, 0]


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), nn.MultiheadAttention(width, heads, batch_first=True)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """Along the axis before last of (batch, groups, tokens, width)."""
        x = self.norm(tokens.flatten(0, 1))
        return tokens + self.attention(x, x, x)[0].view_as(tokens)


class _DividedBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.time, self.space = _Attention(width, heads), _Attention(width, heads)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """(batch, frames, 1 + patches, width). The frames' copies of the class token are averaged."""
        timed = self.time(tokens[:, :, 1:].transpose(1, 2)).transpose(1, 2)
        tokens = self.space(torch.cat([tokens[:, :, :1], timed], dim=2))
        summary = tokens[:, :, :1].mean(dim=1, keepdim=True).expand_as(tokens[:, :, :1])
        tokens = torch.cat([summary, tokens[:, :, 1:]], dim=2)
        return tokens + self.mlp(tokens)


class _Tower(nn.Module):
    def __init__(self, settings: SlipSettings) -> None:
        super().__init__()
        width, self.patch_size = settings.width, settings.patch_size
        if width % settings.heads:
            raise InputError(f"heads ({settings.heads}) must divide width ({width})")
        self.embedding = nn.Linear(3 * math.prod(self.patch_size), width)
        self.positions = nn.Parameter(0.02 * torch.randn(1 + patch_count(settings), width))
        self.times = nn.Parameter(0.02 * torch.randn(settings.window, 1, width))
        blocks = [_DividedBlock(width, settings.heads) for _ in range(settings.depth)]
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        tokens = self.embedding(patches(frames / 64 - 2, self.patch_size)) + self.times
        return self.blocks(nn.functional.pad(tokens, (0, 0, 1, 0)) + self.positions)[:, 0, 0]


class TimeSformer(SlipModel):
    """Han et al. (2023): a tower of divided space-time attention for each modality."""

    def __init__(self, settings: SlipSettings) -> None:
        super().__init__(settings)
        self.towers = nn.ModuleDict({name: _Tower(settings) for name in self.modalities})
        self.classifier = perceptron(len(self.modalities) * settings.width, settings.width, 1)

    def forward(self, windows: Windows) -> torch.Tensor:
        windows = flipped(windows) if self.training else windows
        return self.classifier(
            torch.cat([tower(windows[name]) for name, tower in self.towers.items()], dim=1)
        )[:, 0]
