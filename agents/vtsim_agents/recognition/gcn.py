"""Fusing nodes of features: the paper's graph network, and its Conv1D baseline."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import nn
from torch_geometric.nn import BatchNorm, GCNConv, TopKPooling, global_max_pool, global_mean_pool
from torch_geometric.utils import softmax

from vtsim.errors import check_choice
from vtsim_agents.layers import perceptron

_NODE, _GRAPH = 32, 128


@dataclass(frozen=True)
class FusionSettings:
    model: str
    classes: tuple[str, ...]
    nodes: Mapping[str, int]  # how many values each has

    def __post_init__(self) -> None:
        check_choice("model", self.model, ("gcn", "conv1d"))


class Fusion(nn.Module):
    """Takes (batch, values), the nodes side by side. Another modality needs only a name and a width."""

    mean: torch.Tensor
    deviation: torch.Tensor
    centres: torch.Tensor  # of each class, in z-scores
    spreads: torch.Tensor

    def __init__(self, settings: FusionSettings) -> None:
        super().__init__()
        self.settings, self._widths = settings, list(settings.nodes.values())
        self.embeddings = nn.ModuleList(nn.Linear(width, _NODE) for width in self._widths)
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.ones(sum(self._widths)))
        for name in ("centres", "spreads"):
            self.register_buffer(name, torch.ones(len(settings.classes), sum(self._widths)))

    def standardise_on(self, values: torch.Tensor, labels: torch.Tensor) -> None:
        self.mean[:], self.deviation[:] = values.mean(dim=0), values.std(dim=0) + 1e-9
        for label in labels.unique():
            own = (values[labels == label] - self.mean) / self.deviation
            self.centres[label], self.spreads[label] = own.mean(dim=0), own.std(dim=0, correction=0) + 0.02

    def strangeness(self, values: torch.Tensor, label: int) -> float:
        """By how many of a class's standard deviations a sample's oddest value misses it."""
        return float(
            (((values - self.mean) / self.deviation - self.centres[label]) / self.spreads[label]).abs().max()
        )

    def embedded(self, values: torch.Tensor) -> torch.Tensor:
        """(batch, nodes, 32)."""
        parts = ((values - self.mean) / self.deviation).split(self._widths, dim=1)
        return torch.stack([embed(part) for embed, part in zip(self.embeddings, parts, strict=True)], dim=1)


class Gcn(Fusion):
    def __init__(self, settings: FusionSettings) -> None:
        super().__init__(settings)
        count = len(settings.nodes)
        self.plane = nn.Linear(_NODE, 2, bias=False)
        self.all_nodes, self.all_edges = nn.Linear(count * _NODE, 64), nn.Linear(count * (count - 1) // 2, 64)
        self.balance = nn.Parameter(torch.zeros(()))  # lambda is its sigmoid
        self.graph = nn.Linear(3 * 64, _GRAPH)
        self.convolutions = nn.ModuleList(
            GCNConv(_NODE, _NODE, add_self_loops=False, normalize=False) for _ in range(3)
        )
        self.norms = nn.ModuleList(BatchNorm(_NODE) for _ in range(3))
        self.poolings = nn.ModuleList(TopKPooling(_NODE, 0.8) for _ in range(3))
        self.classifier = perceptron(_GRAPH + 3 * 2 * _NODE, 256, _GRAPH, len(settings.classes))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        with torch.autocast(values.device.type, enabled=False):  # too small to gain from bfloat16
            nodes = self.embedded(values)
            samples, count, _ = nodes.shape
            pairs = torch.triu_indices(count, count, 1, device=values.device)
            places = self.plane(nodes)
            edges = ((places[:, pairs[0]] - places[:, pairs[1]]).square().sum(dim=2) + 1e-9).sqrt().sigmoid()
            by_nodes, by_edges = self.all_nodes(nodes.flatten(1)), self.all_edges(edges)
            overall = torch.lerp(by_edges, by_nodes, self.balance.sigmoid())
            readouts = [self.graph(torch.cat([by_edges, by_nodes, overall], dim=1))]

            graphs = torch.arange(samples, device=values.device)
            index = (torch.cat([pairs, pairs.flip(0)], dim=1)[:, None] + count * graphs[:, None]).flatten(1)
            x, weights, graphs = (
                nodes.flatten(0, 1),
                edges.repeat(1, 2).flatten(),
                graphs.repeat_interleave(count),
            )
            for convolve, norm, pool in zip(self.convolutions, self.norms, self.poolings, strict=True):
                x = x + norm(convolve(x, index, softmax(weights, index[1], num_nodes=len(x)))).relu()
                x, index, weights, graphs, _, _ = pool(x, index, weights, graphs)
                readouts += [global_mean_pool(x, graphs, samples), global_max_pool(x, graphs, samples)]
            return self.classifier(torch.cat(readouts, dim=1))


class Conv1d(Fusion):
    def __init__(self, settings: FusionSettings) -> None:
        super().__init__(settings)
        length = max(-(-len(settings.nodes) // 4), 2)
        self.layers = nn.Sequential(
            nn.Conv1d(_NODE, 64, 3, 2, 1),
            nn.ReLU(),
            nn.Conv1d(64, 128, 3, 2, 1),
            nn.ReLU(),
            nn.AdaptiveAvgPool1d(length),  # changes nothing from five nodes up
            nn.Conv1d(128, 32, 2),
            nn.Flatten(),
            perceptron(32 * (length - 1), 256, _GRAPH, len(settings.classes)),
        )

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.layers(self.embedded(values).mT)
