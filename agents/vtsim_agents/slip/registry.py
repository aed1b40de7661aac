"""Slip models by name, their sizes under each preset, and loading them."""

import importlib.util
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from vtsim.config import from_mapping
from vtsim.errors import InputError, check_choice
from vtsim_agents.backbones import RANDOM
from vtsim_agents.checkpoints import open_checkpoint
from vtsim_agents.devices import choose_device
from vtsim_agents.slip.baselines import CnnLstm, TimeSformer, Vtfsa
from vtsim_agents.slip.model import SlipModel, SlipSettings
from vtsim_agents.slip.motion_net import MotionNet
from vtsim_agents.slip.simple import ChangedPixels, MarkerFlow
from vtsim_agents.slip.vahagn import Vahagn
from vtsim_agents.training import Schedule, changed

MODELS: dict[str, type[SlipModel]] = {
    "changed-pixels": ChangedPixels,
    "marker-flow": MarkerFlow,
    "cnn-lstm": CnnLstm,
    "vtfsa": Vtfsa,
    "timesformer": TimeSformer,
    "vahagn": Vahagn,
    "slip": MotionNet,
}

_TRACKING = {"image_size": (120, 160)}
_FULL = {"image_size": (224, 224)}
# Each model's settings under the presets `paper` and `cpu`.
_SIZES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "changed-pixels": ({}, {}),
    "marker-flow": (_TRACKING, _TRACKING),
    "cnn-lstm": (_FULL, {"image_size": (48, 48)}),
    "vtfsa": (_FULL, {}),
    "timesformer": (
        {"image_size": (120, 160), "patch_size": (12, 16), "width": 256},
        {"patch_size": (16, 16), "width": 64, "depth": 2, "heads": 4},
    ),
    "vahagn": (_FULL | {"patch_size": (28, 28)}, {"patch_width": 32, "width": 128}),
    "slip": ({"width": 48, "variants": 2}, {"width": 32, "variants": 1}),
}
_SCHEDULES = {
    "paper": Schedule(200),
    "cpu": Schedule(8, learning_rate=2e-3, weight_decay=0.05, anneal=True, samples_per_epoch=4800),
    "smoke": Schedule(2, batch_size=16, samples_per_epoch=32),
}


def preset(name: str, size: str) -> tuple[SlipSettings, Schedule]:
    """A user's own model starts from the plain settings."""
    check_choice("preset", size, _SCHEDULES)
    model_class(name)
    settings = SlipSettings(name, **_SIZES.get(name, ({}, {}))[size != "paper"])
    schedule = _SCHEDULES[size]
    if size == "smoke":
        settings = replace(settings, backbone=RANDOM, image_size=(32, 32))
    elif name == "changed-pixels":
        schedule = replace(_SCHEDULES["cpu"], learning_rate=0.1, weight_decay=0.0, samples_per_epoch=1200)
    elif name == "slip" and size == "paper":
        schedule = replace(_SCHEDULES["cpu"], epochs=12, samples_per_epoch=38_400)
    return settings, schedule


def prepare(
    name: str,
    size: str,
    changes: Mapping[str, Any],
    init: str | Path | None = None,
    device: str | None = None,
) -> tuple[SlipModel, Schedule]:
    """A model to train, new or from `init`, with `changes` to the preset's settings and schedule."""
    settings, schedule = preset(name, size)
    start = None if init is None else load_model(init, device, None if name in MODELS else name)
    if start is not None:
        schedule = replace(schedule, learning_rate=schedule.learning_rate / 5)
        settings = start.settings
    settings, schedule = changed(replace(settings, model=name), schedule, changes, fixed=["model"])
    if start is not None:
        if settings != start.settings:
            raise InputError(
                f"{init} is a {start.settings.model} model on {start.settings.modality}, "
                "and fine-tuning can change only its schedule"
            )
        return start, schedule
    torch.manual_seed(schedule.seed)
    return model_class(name)(settings).to(choose_device(device)), schedule


def model_class(name: str) -> type[SlipModel]:
    """By its name here, or as `FILE.py:CLASS`."""
    file, _, attribute = name.rpartition(":")
    if not file.endswith(".py"):
        check_choice("model", name, [*MODELS, "FILE.py:CLASS"])
        return MODELS[name]
    specification = importlib.util.spec_from_file_location(f"vtsim_user_{Path(file).stem}", file)
    assert specification is not None and specification.loader is not None
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    found = getattr(module, attribute, None)
    if not (isinstance(found, type) and issubclass(found, SlipModel)):
        raise InputError(f"{file} has no subclass of SlipModel named {attribute!r}")
    return found


def load_model(name: str | Path = "slip", device: str | None = "cpu", code: str | None = None) -> SlipModel:
    """From a shipped name, a run's folder or a checkpoint.

    A checkpoint never makes code run, so that of a user's own model needs its class again, as `code`.
    """
    tensors, details = open_checkpoint(name, "slip")
    settings = from_mapping(SlipSettings, details["settings"])
    if code is None and settings.model not in MODELS:
        raise InputError(f"{name} is of your own model {settings.model!r}; name its class again with --code")
    model = model_class(code or settings.model)(settings)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{name} does not fit {type(model).__name__}: {error}") from error
    model.seen = details["objects"]
    return model.to(choose_device(device)).eval()
