"""The objects of a dataset, and their split."""

import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from tqdm import tqdm

from vtsim.data.layout import checksum
from vtsim.data.splits import split_families
from vtsim.errors import InputError, check_choice
from vtsim.objects import object_model
from vtsim.objects.catalogue import NAMES
from vtsim.objects.folders import scan_folder
from vtsim.objects.listing import TABLE, Listing, parse_unit, plain_path
from vtsim.objects.meshes import read_user_file
from vtsim.objects.model import ObjectModel
from vtsim.objects.notes import ObjectWarning
from vtsim.objects.relief import find_reliefs
from vtsim.objects.soft import posed_as_its_file
from vtsim.objects.twins import Candidate, find_twins
from vtsim.soft import soft_object
from vtsim.soft.catalogue import is_soft
from vtsim_envs.core.grasps import find_object
from vtsim_envs.generation.object_records import CHECKSUMS, record_line, rigid_record, soft_record


@dataclass(frozen=True)
class ObjectSet:
    names: tuple[str, ...]
    folder: Path | None = None  # of a user's files, whose names are their paths inside it
    listings: dict[str, Listing] = field(default_factory=dict, hash=False)  # what the user states of each

    def path(self, name: str) -> Path | None:
        """The object's file, or None if it is of the catalogue."""
        return None if self.folder is None else self.folder / name

    def model(self, name: str, rng: np.random.Generator) -> ObjectModel:
        """The object in its file's frame, in metres.

        A soft one is a new instance, standing on z = 0; its `model_from_object` leads from its mesh's frame.
        """
        path = self.path(name)
        if is_soft(path or name):
            return posed_as_its_file(object_model(soft_object(path or name).instance(rng)))
        return object_model(name) if path is None else read_user_file(path, self._listing(name)).in_file_frame

    def load(self, name: str, rng: np.random.Generator) -> ObjectModel:
        """The object, ready for `draw_grasp`."""
        path = self.path(name)
        if path is None or is_soft(path):
            return find_object(path or name, rng)
        return read_user_file(path, self._listing(name)).object

    def name_for(self, episode: int, seed: int) -> str:
        """Every object takes a turn before any has a second."""
        lap, place = divmod(episode, len(self.names))
        return self.names[np.random.default_rng([seed, 5, lap]).permutation(len(self.names))[place]]

    def splits(self, seed: int) -> dict[str, list[str]]:
        return split_families({name: self._family(name) for name in self.names}, seed)

    def _listing(self, name: str) -> Listing:
        return self.listings.get(name, Listing())

    def _family(self, name: str) -> str:
        if self.folder is None and name in NAMES:
            return name.split("-")[0]
        return self._listing(name).family or name


def gather_objects(
    folder: str, names: Sequence[str], units: str = "", progress: bool = False, graspable: bool = True
) -> tuple[ObjectSet, dict[str, Any]]:
    """The usable objects, and what the manifest records of a user's files.

    `units` is that of plain meshes which `objects.csv` gives none. With `progress` a line is printed for each
    object; otherwise what was assumed, scaled, missing or skipped is an `ObjectWarning`.
    """
    units, load = parse_unit(units), find_object if graspable else object_model
    if not folder:
        for name in names:
            if Path(name).suffix:
                raise InputError(f"to use the file {name}, give its folder as the objects")
            load(name)
        return ObjectSet(tuple(dict.fromkeys(names)) or NAMES), {}
    found, leftovers, tables = scan_folder(Path(folder))
    root, skipped = plain_path(Path(folder)), {} if names else dict(leftovers)
    wanted = sorted({_full_name(name, list(found)) for name in names}) or list(found)
    listings = {name: found[name]._replace(units=found[name].units or units) for name in wanted}
    used, candidates = {}, {}
    for name in tqdm(wanted, "Reading objects", leave=False, disable=not progress or len(wanted) < 50):
        path = root / name
        try:
            if is_soft(path):
                used[name] = soft_record(path, load(path), found[name])
                continue
            mesh = read_user_file(path, listings[name])
            if graspable:
                mesh.check_graspable()
            used[name], candidates[name] = rigid_record(mesh, found[name]), Candidate.of(mesh.asset)
        except (InputError, OSError) as error:
            skipped[name] = str(error).removeprefix(f"{path}: ").replace(f"{root}{os.sep}", "")
    skipped |= _copies(root, candidates, listings, reliefs_matter=not graspable)
    used = {name: record for name, record in used.items() if name not in skipped}
    if not used:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(skipped.items())[:5])
        raise InputError(f"no mesh in {folder} can be used. {reasons}")
    _tell(used, skipped, progress)
    inputs = {"meshes": used, "skipped": skipped, "tables": {name: checksum(root / name) for name in tables}}
    return ObjectSet(tuple(used), root, {name: listings[name] for name in used}), inputs


def _copies(
    root: Path, candidates: dict[str, Candidate], listings: dict[str, Listing], reliefs_matter: bool
) -> dict[str, str]:
    """The reason for skipping each copy of a shape. To the touch, another height map makes another object."""

    def corners(name: str) -> np.ndarray:
        return read_user_file(root / name, listings[name]).asset.corners

    reliefs = find_reliefs(root, list(candidates)) if reliefs_matter else {}
    groups: dict[object, dict[str, Candidate]] = {}
    for name, candidate in candidates.items():
        finish = (relief := reliefs.get(name)) and (checksum(relief.image), relief.relief, relief.tile)
        groups.setdefault(finish, {})[name] = candidate
    doubt = f". It seems to be in another unit; if not, state `units` in {TABLE}"
    return {
        name: f"it is the same shape as {twin}, which is kept; both would leak between splits"
        + doubt * (factor != 1)
        for group in groups.values()
        for name, (twin, factor) in find_twins(group, corners).items()
    }


def _full_name(name: str, known: list[str]) -> str:
    """A model may go by its folder, or a file without its suffix, where that leaves no doubt."""
    wanted = PurePosixPath(name.replace("\\", "/"))
    paths = map(PurePosixPath, () if name in known else known)
    matches = [str(path) for path in paths if wanted in (path, path.parent, path.with_suffix(""))]
    if len(matches) == 1:
        return matches[0]
    check_choice("mesh", name, known)
    return name


def _tell(used: dict[str, Any], skipped: dict[str, str], progress: bool) -> None:
    lines = [(record_line(name, one), bool(one["assumed"] or one["notes"])) for name, one in used.items()]
    for line, doubtful in lines + [(f"{name}: skipped: {why}", True) for name, why in skipped.items()]:
        if progress:
            tqdm.write(line, sys.stderr)
        elif doubtful:
            warnings.warn(line, ObjectWarning, stacklevel=4)


def object_results(inputs: dict[str, Any]) -> dict[str, Any]:
    """What a command's result says of a user's objects, from the `inputs` of `gather_objects`."""
    records = inputs.get("meshes", {})
    return {
        "objects": {
            name: {key: value for key, value in record.items() if key not in CHECKSUMS}
            for name, record in records.items()
        },
        "scaled": {name: record["scale"] for name, record in records.items() if record["scale"] != 1},
        "skipped": inputs.get("skipped", {}),
    }
