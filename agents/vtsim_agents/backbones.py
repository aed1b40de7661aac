"""Frozen ImageNet networks, with the parameter names of their published weights."""

from collections import OrderedDict
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from vtsim.errors import InputError

PUBLISHED = {"vgg16": "timm/vgg16.tv_in1k", "resnet18": "timm/resnet18.a1_in1k"}
RANDOM = "random"  # weights for a smoke test, which downloads nothing
_WEIGHTS = "model.safetensors"


class Vgg16(nn.Module):
    """To the 4096 features of its last hidden layer."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        before = 3
        for width, count in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
            for _ in range(count):
                layers += [nn.Conv2d(before, width, 3, padding=1), nn.ReLU(inplace=True)]
                before = width
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        self.features = nn.Sequential(*layers)
        self.pre_logits = nn.Sequential(
            OrderedDict(fc1=nn.Conv2d(512, 4096, 7), fc2=nn.Conv2d(4096, 4096, 1))
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = nn.functional.adaptive_avg_pool2d(self.features(images), 7).permute(0, 2, 3, 1).flatten(1)
        for layer in self.pre_logits:  # as matrices, which is many times faster
            weight, bias = layer.parameters()
            x = nn.functional.linear(x, weight.permute(0, 2, 3, 1).flatten(1), bias).relu()
        return x


class _Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = (
            nn.Conv2d(before, width, 3, width // before, 1, bias=False),
            nn.BatchNorm2d(width),
        )
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if width != before:
            self.downsample.extend([nn.Conv2d(before, width, 1, 2, bias=False), nn.BatchNorm2d(width)])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x))


class ResNet18(nn.Sequential):
    """To its last map: 512 channels at 1/32 of the image's size."""

    def __init__(self) -> None:
        layers: OrderedDict[str, nn.Module] = OrderedDict(
            conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
            bn1=nn.BatchNorm2d(64),
            relu=nn.ReLU(),
            pool=nn.MaxPool2d(3, 2, 1),
        )
        for stage, width in enumerate((64, 128, 256, 512), 1):
            layers[f"layer{stage}"] = nn.Sequential(_Block(max(width // 2, 64), width), _Block(width, width))
        super().__init__(layers)


def weights_file(source: str) -> Path:
    """From a folder, a safetensors file or a name on Hugging Face."""
    if Path(source).exists():
        return Path(source) if Path(source).is_file() else Path(source, _WEIGHTS)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, _WEIGHTS))
    except (OSError, ValueError) as error:
        raise InputError(
            f"the backbone {source!r} is not a folder, and can't be downloaded from Hugging Face: {error}"
        ) from error


@lru_cache(maxsize=2)
def frozen_backbone(architecture: str, source: str, device: torch.device) -> nn.Module:
    with torch.device("meta"):
        network = {"vgg16": Vgg16, "resnet18": ResNet18}[architecture]()
    wanted = network.state_dict()
    if source == RANDOM:
        generator = torch.Generator().manual_seed(0)
        tensors = {name: _drawn(name, like, generator) for name, like in wanted.items()}
    else:
        try:
            tensors = load_file(weights_file(source))
        except SafetensorError as error:
            raise InputError(f"the backbone {source!r} is not a safetensors file: {error}") from error
    if missing := [
        name for name in wanted if name not in tensors or tensors[name].shape != wanted[name].shape
    ]:
        raise InputError(f"the backbone {source!r} is not a {architecture}: it has no such {missing[0]}")
    network.load_state_dict({name: tensors[name] for name in wanted}, assign=True)
    return network.eval().requires_grad_(False).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _drawn(name: str, like: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    if like.ndim > 1:
        return nn.init.kaiming_uniform_(torch.empty(like.shape), generator=generator)
    return torch.full(like.shape, name.endswith(("weight", "running_var")), dtype=like.dtype)


def standardised(images: torch.Tensor) -> torch.Tensor:
    """(N, H, W, 3) uint8 as ImageNet's networks take it."""
    mean, deviation = torch.tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], device=images.device)
    return ((images / 255 - mean) / deviation).permute(0, 3, 1, 2)
