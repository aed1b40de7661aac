"""The objects of a dataset, and their split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from vtsim.data.layout import checksum
from vtsim.data.splits import split_names
from vtsim.errors import InputError, check_choice
from vtsim.geometry.mesh_files import SUFFIXES
from vtsim.objects.catalogue import NAMES
from vtsim.objects.meshes import load_mesh
from vtsim.objects.model import ObjectModel
from vtsim_envs.core.grasps import find_object

MAX_MESHES = 20_000


@dataclass(frozen=True)
class ObjectSet:
    names: tuple[str, ...]
    folder: Path | None = None  # of meshes, whose names are their paths inside it

    def load(self, name: str, rng: np.random.Generator) -> ObjectModel:
        return find_object(name if self.folder is None else self.folder / name, rng)

    def name_for(self, episode: int, seed: int) -> str:
        """Every object takes a turn before any has a second."""
        lap, place = divmod(episode, len(self.names))
        return self.names[np.random.default_rng([seed, 5, lap]).permutation(len(self.names))[place]]

    def splits(self, seed: int) -> dict[str, list[str]]:
        return split_names(self.names, seed)


def gather_objects(
    folder: str, names: Sequence[str], notify: Callable[[str], None], progress: bool
) -> tuple[ObjectSet, dict[str, Any]]:
    """The usable objects, and what the manifest records of a user's meshes."""
    if not folder:
        for name in names:
            if Path(name).suffix:
                raise InputError(f"to use the file {name}, give its folder as the objects")
            find_object(name)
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
            if name.lower().endswith(".toml"):
                find_object(root / name)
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
