"""The objects of a dataset, and their split."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from vtsim.data.layout import checksum
from vtsim.data.splits import split_families
from vtsim.errors import InputError, check_choice
from vtsim.geometry.mesh_files import SUFFIXES
from vtsim.objects import object_model
from vtsim.objects.catalogue import NAMES
from vtsim.objects.meshes import load_mesh, mesh_in_metres
from vtsim.objects.model import ObjectModel
from vtsim.soft import soft_object
from vtsim.soft.catalogue import is_soft
from vtsim_envs.core.grasps import find_object

MAX_MESHES = 20_000


@dataclass(frozen=True)
class ObjectSet:
    names: tuple[str, ...]
    folder: Path | None = None  # of meshes, whose names are their paths inside it

    def path(self, name: str) -> Path | None:
        """The object's file, or None if it is of the catalogue."""
        return None if self.folder is None else self.folder / name

    def model(self, name: str, rng: np.random.Generator) -> ObjectModel:
        """The object in its file's frame, in metres. A soft one is a new instance."""
        path = self.path(name)
        if is_soft(path or name):
            return object_model(soft_object(path or name).instance(rng))
        return object_model(name) if path is None else mesh_in_metres(path)

    def load(self, name: str, rng: np.random.Generator) -> ObjectModel:
        """The object, ready for `draw_grasp`."""
        return find_object(self.path(name) or name, rng)

    def name_for(self, episode: int, seed: int) -> str:
        """Every object takes a turn before any has a second."""
        lap, place = divmod(episode, len(self.names))
        return self.names[np.random.default_rng([seed, 5, lap]).permutation(len(self.names))[place]]

    def splits(self, seed: int) -> dict[str, list[str]]:
        return split_families({name: self._family(name) for name in self.names}, seed)

    def _family(self, name: str) -> str:
        return name.split("-")[0] if name in NAMES and self.folder is None else name


def gather_objects(
    folder: str, names: Sequence[str], units: str = "", progress: bool = False, graspable: bool = True
) -> tuple[ObjectSet, dict[str, Any]]:
    """The usable objects, and what the manifest records of a user's meshes."""

    def notify(message: str) -> None:
        if progress:
            tqdm.write(message, sys.stderr)

    check = find_object if graspable else object_model
    if not folder:
        for name in names:
            if Path(name).suffix:
                raise InputError(f"to use the file {name}, give its folder as the objects")
            check(name)
        return ObjectSet(tuple(dict.fromkeys(names)) or NAMES), {}
    root = Path(folder)
    found = _mesh_names(root)
    for name in names:
        check_choice("mesh", name, found)
    wanted = sorted(set(names)) or found
    used: dict[str, Any] = {}
    skipped: dict[str, str] = {}
    shapes: dict[int, str] = {}
    for name in tqdm(wanted, "Reading meshes", leave=False, disable=not progress or len(wanted) < 50):
        try:
            if (soft := is_soft(root / name)) or not graspable:
                (check if soft else mesh_in_metres)(root / name)
                used[name] = {"sha256": checksum(root / name), "scale": 1}
                continue
            mesh = load_mesh(root / name)
            if (twin := shapes.setdefault(mesh.fingerprint, name)) != name:
                raise InputError(
                    f"{root / name}: it is the same shape as {twin}, and would leak between splits"
                )
        except InputError as error:
            skipped[name] = str(error).removeprefix(f"{root / name}: ")
            notify(f"Error: skipped {error}")
            continue
        used[name] = {"sha256": checksum(root / name), "scale": mesh.scale}
        if mesh.note:
            notify(f"{name}: {mesh.note}")
    if not used:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(skipped.items())[:5])
        raise InputError(f"no mesh in {root} can be used. {reasons}")
    return ObjectSet(tuple(used), root.resolve()), {"meshes": used, "skipped": skipped}


def object_results(inputs: dict[str, Any]) -> dict[str, Any]:
    """What a command's result says of a user's objects, from the `inputs` of `gather_objects`."""
    scaled = {name: mesh["scale"] for name, mesh in inputs.get("meshes", {}).items() if mesh["scale"] != 1}
    return {"scaled": scaled, "skipped": inputs.get("skipped", {})}


def _mesh_names(root: Path) -> list[str]:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder of meshes")
    names = []
    for path in root.rglob("*"):
        inside = path.relative_to(root)
        hidden = any(part.startswith((".", "__MACOSX")) for part in inside.parts)
        if path.suffix.lower() in (*SUFFIXES, ".toml") and path.is_file() and not hidden:
            names.append(inside.as_posix())
        if len(names) > MAX_MESHES:
            raise InputError(f"{root} holds more than {MAX_MESHES:,} meshes")
    if not names:
        raise InputError(f"{root} holds no {', '.join(SUFFIXES)} or .toml files")
    return sorted(names)
