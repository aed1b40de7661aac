"""Boxes as (..., 4) tensors of left, top, right and bottom."""

import math

import torch


def _sides(boxes: torch.Tensor) -> torch.Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def iou(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    shared = (
        (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    )
    return shared / (_sides(a).prod(-1) + _sides(b).prod(-1) - shared + 1e-9)


def complete_iou(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """IoU, less penalties for the centres' distance and for unlike aspects (Zheng et al., 2020)."""
    overlap = iou(a, b)
    hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    apart = ((a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2).square().sum(-1)
    aspect = (2 / math.pi * (torch.atan2(*_sides(a).unbind(-1)) - torch.atan2(*_sides(b).unbind(-1)))) ** 2
    weight = (aspect / (1 - overlap + aspect + 1e-7)).detach()
    return overlap - apart / (hull.square().sum(-1) + 1e-9) - weight * aspect


def suppress(boxes: torch.Tensor, scores: torch.Tensor, most: int = 20, overlap: float = 0.45) -> list[int]:
    """Non-maximum suppression: the boxes to keep, best first."""
    order, kept = scores.argsort(descending=True), list[int]()
    while len(order) and len(kept) < most:
        kept.append(int(order[0]))
        order = order[1:][iou(boxes[order[0]], boxes[order[1:]]) <= overlap]
    return kept
