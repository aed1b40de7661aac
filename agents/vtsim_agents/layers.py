"""Layers that several models share."""

from itertools import pairwise

from torch import nn


def perceptron(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Linear(widths[0], widths[1])]
    for before, width in pairwise(widths[1:]):
        layers += [nn.ReLU(), nn.Dropout(dropout), nn.Linear(before, width)]
    return nn.Sequential(*layers)
