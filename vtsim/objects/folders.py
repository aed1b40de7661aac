"""Which files in a user's folder are objects, and which are only parts of them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vtsim.config import read_toml
from vtsim.errors import InputError
from vtsim.geometry.mesh_files import SUFFIXES
from vtsim.geometry.urdf import named_meshes
from vtsim.objects.listing import TABLE, Listing, plain_path, read_listings

MAX_OBJECTS = 20_000
_MODELS = (".urdf", ".toml")
_COLLISION = re.compile(r"collision|collider|v-?hacd|coacd|convex[_-]?(hull|decomp|piece|part)", re.I)
_BESIDE_URDF = re.compile(r"(^|[\W_])(col|coll|hull|convex|decomp|visual|vis)([\W_\d]|$)", re.I)


class Contents(NamedTuple):
    """Names are paths inside the folder."""

    objects: dict[str, Listing]
    leftovers: dict[str, str]  # meshes that no model names and that are no objects either, with the reasons
    tables: list[str]


def scan_folder(root: Path) -> Contents:
    """A mesh that an `objects.csv` lists is always an object."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder of meshes")
    root, files, tables = plain_path(root), [], []
    for path in root.rglob("*"):
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts):
            if path.suffix.lower() in (*SUFFIXES, *_MODELS) and path.is_file():
                files.append(path)
            elif path.name.lower() == TABLE:
                tables.append(path)
        if len(files) > 20 * MAX_OBJECTS:  # a model may have many parts
            raise InputError(f"{root} holds more than {MAX_OBJECTS:,} meshes")
    if not files:
        raise InputError(f"{root} holds no {', '.join(SUFFIXES)}, .urdf or .toml files")
    listings: dict[Path, Listing] = {}
    for table in sorted(tables, key=lambda table: len(table.parts)):  # the nearest has the last word
        listings |= read_listings(table)

    def name(path: Path) -> str:
        return path.relative_to(root).as_posix()

    parts = {part.resolve() for path in files for part in parts_of(path)}
    unnamed = [path for path in sorted(files, key=name) if path in listings or path.resolve() not in parts]
    reasons = _leftovers(root, [path for path in unnamed if path not in listings], files, parts)
    objects = {name(path): listings.get(path, Listing()) for path in unnamed if path not in reasons}
    if len(objects) > MAX_OBJECTS:
        raise InputError(f"{root} holds more than {MAX_OBJECTS:,} meshes")
    return Contents(objects, {name(path): why for path, why in reasons.items()}, sorted(map(name, tables)))


def parts_of(path: Path) -> list[Path]:
    """The meshes that a URDF or a soft object's TOML file names."""
    with suppress(InputError, OSError):  # it is reported when the object is read
        if path.suffix.lower() == ".urdf":
            return named_meshes(path)
        if path.suffix.lower() == ".toml" and isinstance(shape := read_toml(path).get("shape"), str):
            return [path.parent / shape] if (path.parent / shape).is_file() else []
    return []


def _leftovers(root: Path, paths: list[Path], files: list[Path], parts: set[Path]) -> dict[Path, str]:
    homes = {path.parent for path in files if path.suffix.lower() == ".urdf"}
    stems = {part.with_suffix("") for part in parts}
    has_others = any(not _COLLISION.search(str(path.relative_to(root))) for path in files)
    reasons = {}
    for path in paths:
        if path.suffix.lower() in _MODELS:
            continue
        inside, above = str(path.relative_to(root)), homes.intersection(path.parents)
        if has_others and _COLLISION.search(inside):
            reasons[path] = "its name is a collision mesh's"
        elif above - {root} or (above and _BESIDE_URDF.search(inside)):
            reasons[path] = "it lies in a URDF model's folder"
        elif path.resolve().with_suffix("") in stems:
            reasons[path] = "it is another format of a model's mesh"
    return {path: f"{why}; list it in {TABLE} to make it an object" for path, why in reasons.items()}
