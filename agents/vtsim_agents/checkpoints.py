"""Checkpoints: safetensors files whose metadata says how to rebuild the model and prepare its input."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

import vtsim_assets
from vtsim import __version__
from vtsim.data.layout import replacing
from vtsim.errors import InputError

FORMAT_VERSION = 1
BEST = "model.safetensors"
SHIPPED = vtsim_assets.ROOT / "weights"


def save_checkpoint(path: Path, tensors: Mapping[str, torch.Tensor], details: Mapping[str, Any]) -> None:
    header = {"format_version": FORMAT_VERSION, "vtsim_version": __version__, **details}
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(plain, {"vtsim": json.dumps(header)}))


def find_checkpoint(name: str | Path) -> Path:
    """From a file, a run's folder or a shipped name."""
    for path in (Path(name), Path(name) / BEST, SHIPPED / f"{name}.safetensors"):
        if path.is_file():
            return path
    shipped = ", ".join(sorted(path.stem for path in SHIPPED.glob("*.safetensors")))
    raise InputError(
        f"there is no model {str(name)!r}; give a run's folder, a checkpoint or one of: {shipped}"
    )


def load_checkpoint(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            details = json.loads(file.metadata()["vtsim"])
            if details["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"its format version is {details['format_version']}, so it needs a newer vtsim"
                )
            return {name: file.get_tensor(name) for name in file.keys()}, details  # noqa: SIM118
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} can't be read as a vtsim checkpoint: {error}") from error


def open_checkpoint(name: str | Path, task: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    tensors, details = load_checkpoint(find_checkpoint(name))
    if details.get("task") != task:
        raise InputError(f"{name} is a checkpoint for the task {details.get('task')!r}, not {task!r}")
    return tensors, details
