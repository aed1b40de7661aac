"""A dataset in the layouts that other tools read. Each module has `write(dataset, folder)`."""

from importlib import import_module
from pathlib import Path
from typing import Any

from vtsim.data.folders import new_folder
from vtsim.data.reader import open_dataset
from vtsim.errors import InputError, check_choice

_TRAJECTORIES = ("slip", "touch", "grip", "explore")
KINDS = {"slip2018": ("slip",), "yolo": ("detect",), "minari": _TRAJECTORIES, "lerobot": _TRAJECTORIES}


def export(source: str | Path, layout: str, out: str | Path) -> dict[str, Any]:
    """`out` must be new or empty, and appears only once it is whole."""
    check_choice("format", layout, KINDS)
    dataset = open_dataset(source)
    if (kind := dataset.manifest.kind) not in KINDS[layout]:
        fitting = [name for name, kinds in KINDS.items() if kind in kinds]
        raise InputError(f"{source} holds {kind} episodes, which export as {' or '.join(fitting)}")
    write = import_module(f"{__name__}.to_{layout}").write
    with new_folder(Path(out)) as folder:
        if not sum(1 for _ in dataset.labels(thorough=True)):
            raise InputError(f"{source} holds no episode")
        return {"out": str(out), "format": layout} | dict(write(dataset, folder))
