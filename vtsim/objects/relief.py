"""The height maps that lie beside users' meshes."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.frames import IMAGE_SUFFIXES
from vtsim.geometry.mesh_files import read_mesh_file
from vtsim.geometry.smoothing import corner_normals
from vtsim.geometry.surface import Patch, Surface
from vtsim.objects.assets import Asset
from vtsim.objects.listing import BLANKS, TABLE, plain_path
from vtsim.tables import parse_number, read_table, table_columns
from vtsim.tactile.height_map import RELIEF, RELIEF_RANGE, TILE, TILE_RANGE, HeightMap, spread_uv

_COLUMNS = ("height_map", "relief_mm", "tile_mm")
_ENDINGS = tuple(f"{mark}height{suffix}" for mark in "._-" for suffix in IMAGE_SUFFIXES)


@dataclass(frozen=True)
class ReliefFile:
    image: Path
    relief: float = RELIEF  # m
    tile: float = TILE  # m

    def read(self) -> HeightMap:
        return HeightMap(self.image, self.relief, self.tile)

    def on(self, asset: Asset) -> Surface:
        """A user's mesh or URDF with this relief, in its file's frame."""
        return self.read().on(Patch(asset.corners, normals=corner_normals(asset.corners), uv=_uv(asset)))


class _Row(NamedTuple):
    where: str = ""
    image: Path | None = None
    relief_mm: str = ""
    tile_mm: str = ""


def find_reliefs(folder: Path, names: Sequence[str]) -> dict[str, ReliefFile]:
    """For those of the objects, named by their paths inside `folder`, that have a height map.

    An `objects.csv` may name it. Otherwise that of `mug.obj` is `mug.height.png`, in any image format.
    """
    rows: dict[str, _Row] = {}
    homes = sorted({folder / parent for name in names for parent in Path(name).parents})
    for home in homes:  # the nearest table has the last word
        rows |= _rows(home / TABLE)
    images, found = {home: _height_maps(home) for home in homes}, {}
    for name in names:
        path = folder / name
        row, beside = rows.get(_key(path), _Row()), images[path.parent].get(path.stem.lower(), [])
        if row.image is None and len(beside) > 1:
            raise InputError(f"{path} has more than one height map: {beside[0].name} and {beside[1].name}")
        if row.image is not None and not row.image.is_file():
            raise InputError(f"{row.where}: the height map {row.image} does not exist")
        if row.image is not None or beside:
            relief = _metres(row.relief_mm, f"{row.where}: relief_mm", RELIEF, RELIEF_RANGE)
            tile = _metres(row.tile_mm, f"{row.where}: tile_mm", TILE, TILE_RANGE)
            found[name] = ReliefFile(row.image or beside[0], relief, tile)
        elif row.relief_mm or row.tile_mm:
            raise InputError(
                f"{row.where}: {name} has a relief_mm or tile_mm, but no height_map, "
                f"and there is no {path.stem}.height.png beside it"
            )
    return found


def _key(path: Path) -> str:
    return unicodedata.normalize("NFC", str(plain_path(path)))


def _rows(table: Path) -> dict[str, _Row]:
    """By the `_key` of each one's file."""
    if not table.is_file() or set(_COLUMNS).isdisjoint(table_columns(table, ["file"])):
        return {}
    rows = {}
    for line, cells in read_table(table, ["file"], _COLUMNS):
        file, image, *sizes = ("" if cell.lower() in BLANKS else cell.replace("\\", "/") for cell in cells)
        where = f"{table}, line {line}"
        rows[_key(table.parent / file)] = _Row(where, table.parent / image if image else None, *sizes)
    return rows


def _height_maps(folder: Path) -> dict[str, list[Path]]:
    """By the stem of the mesh that each is named for, in lower case."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if path.name.lower().endswith(_ENDINGS):
            found.setdefault(path.stem.lower()[: -len(".height")], []).append(path)
    return found


def _metres(text: str, name: str, default: float, limits: tuple[float, float]) -> float:
    if not text:
        return default
    millimetres = parse_number(text, name)
    check_range(name, millimetres, 1e3 * limits[0], 1e3 * limits[1], "mm")
    return min(max(millimetres / 1e3, limits[0]), limits[1])


def _uv(asset: Asset) -> np.ndarray | None:
    """(n, 3, 2) for the asset's corners, if its files give uv for all of them."""
    if not asset.shapes:
        return spread_uv(read_mesh_file(asset.path).uv)
    parts = []
    for shape in asset.shapes:
        if (uv := spread_uv(shape.read().uv)) is None:
            return None
        parts.append(uv if shape.size.prod() > 0 else uv[:, ::-1])  # a mirrored mesh is wound anew
    return np.concatenate(parts)
