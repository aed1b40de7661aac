"""The YOLOv5 network: a CSPDarknet backbone, a PANet neck, and anchors at three strides."""

import math

import torch
from torch import nn

SIZES = {"n": (1 / 3, 0.25), "s": (1 / 3, 0.5), "m": (2 / 3, 0.75), "l": (1.0, 1.0)}  # depth and width
STRIDES, ANCHORS = (8, 16, 32), 3


def _conv(before: int, width: int, size: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, width, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width, momentum=0.03), nn.SiLU(inplace=True))


class _CrossStage(nn.Module):
    """Half of the channels go through bottlenecks, and half go around them."""

    def __init__(self, before: int, width: int, count: int, residual: bool) -> None:
        super().__init__()
        half, self.residual = width // 2, residual
        self.through, self.around, self.join = _conv(before, half), _conv(before, half), _conv(width, width)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(_conv(half, half), _conv(half, half, 3)) for _ in range(count)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.through(x)
        for bottleneck in self.bottlenecks:
            y = y + bottleneck(y) if self.residual else bottleneck(y)
        return self.join(torch.cat([y, self.around(x)], dim=1))


class _PyramidPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.reduce, self.join = _conv(width, width // 2), _conv(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = [self.reduce(x)]
        for _ in range(3):
            levels.append(nn.functional.max_pool2d(levels[-1], 5, 1, 2))
        return self.join(torch.cat(levels, dim=1))


class Yolo(nn.Module):
    anchors: torch.Tensor  # (strides, ANCHORS, 2): widths and heights in pixels

    def __init__(self, size: str, classes: int) -> None:
        super().__init__()
        depth, scale = SIZES[size]
        a, b, c, d, e = (int(width * scale) for width in (64, 128, 256, 512, 1024))

        def stage(before: int, width: int, count: int) -> list[nn.Module]:
            return [_conv(before, width, 3, 2), _CrossStage(width, width, round(count * depth), True)]

        self.backbone = nn.ModuleList(
            [
                nn.Sequential(_conv(3, a, 6, 2), *stage(a, b, 3), *stage(b, c, 6)),
                nn.Sequential(*stage(c, d, 9)),
                nn.Sequential(*stage(d, e, 3), _PyramidPooling(e)),
            ]
        )
        count = round(3 * depth)
        self.narrow = nn.ModuleList([_conv(e, d), _conv(d, c)])
        self.top_down = nn.ModuleList(_CrossStage(2 * width, width, count, False) for width in (d, c))
        self.shrink = nn.ModuleList(_conv(width, width, 3, 2) for width in (c, d))
        self.bottom_up = nn.ModuleList(_CrossStage(width, width, count, False) for width in (d, e))
        heads = [nn.Conv2d(width, ANCHORS * (5 + classes), 1) for width in (c, d, e)]
        for head in heads:  # start from few objects, and from classes that are equally likely
            assert head.bias is not None
            head.bias.data.view(ANCHORS, -1)[:, 4:] = torch.tensor([-4.5] + [-math.log(classes)] * classes)
        self.heads = nn.ModuleList(heads)
        self.register_buffer("anchors", torch.ones(len(STRIDES), ANCHORS, 2))

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        """From (B, H, W, 3) uint8, for each stride (B, ANCHORS, rows, columns, 5 + classes) logits."""
        x, levels, sideways = images.permute(0, 3, 1, 2) / 255, [], []
        for stage in self.backbone:
            levels.append(x := stage(x))
        for narrow, merge, finer in zip(self.narrow, self.top_down, levels[1::-1], strict=True):
            sideways.append(narrow(x))
            x = merge(torch.cat([nn.functional.interpolate(sideways[-1], scale_factor=2), finer], dim=1))
        outputs = [x]
        for shrink, merge, coarser in zip(self.shrink, self.bottom_up, sideways[::-1], strict=True):
            outputs.append(merge(torch.cat([shrink(outputs[-1]), coarser], dim=1)))
        return [
            head(x).unflatten(1, (ANCHORS, -1)).movedim(2, -1).float()
            for head, x in zip(self.heads, outputs, strict=True)
        ]


def decoded(logits: torch.Tensor, cells: torch.Tensor, anchors: torch.Tensor, stride: int) -> torch.Tensor:
    """(..., 4) boxes as left, top, right and bottom, from the cells' columns and rows."""
    shares = 2 * logits[..., :4].sigmoid()
    centre, half = (cells + shares[..., :2] - 0.5) * stride, anchors * shares[..., 2:] ** 2 / 2
    return torch.cat([centre - half, centre + half], dim=-1)
