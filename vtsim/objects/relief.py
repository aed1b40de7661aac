"""The height maps that lie beside users' meshes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.frames import IMAGE_SUFFIXES
from vtsim.geometry.smoothing import corner_normals
from vtsim.geometry.surface import NORMAL, UV, Patch, Surface
from vtsim.tables import parse_number, read_table, table_columns
from vtsim.tactile.height_map import RELIEF, RELIEF_RANGE, TILE, TILE_RANGE, HeightMap, mesh_uv

TABLE = "objects.csv"
_COLUMNS = ("height_map", "relief_mm", "tile_mm")
_ENDINGS = tuple(f"{mark}height{suffix}" for mark in "._-" for suffix in IMAGE_SUFFIXES)


@dataclass(frozen=True)
class ReliefFile:
    image: Path
    relief: float = RELIEF  # m
    tile: float = TILE  # m

    def read(self) -> HeightMap:
        return HeightMap(self.image, self.relief, self.tile)

    def on(self, surface: Surface, mesh: Path) -> Surface:
        """The `surface` that was read from the file `mesh`, with this relief."""
        patch = _with_uv(mesh, surface.corners)
        return self.read().on(
            patch or Patch(surface.corners, normals=surface.triangles[:, NORMAL:UV].reshape(-1, 3, 3))
        )


def find_reliefs(folder: Path, names: Sequence[str]) -> dict[str, ReliefFile]:
    """For those of the objects, named by their paths inside `folder`, that have a height map.

    `objects.csv` may name it. Otherwise that of `mug.obj` is `mug.height.png`, in any image format.
    """
    rows, found = _rows(folder / TABLE), {}
    listings = {parent: _height_maps(parent) for parent in {(folder / name).parent for name in names}}
    for name in names:
        path = folder / name
        where, image, *sizes = rows.get(name.lower()) or ("", "", "", "")
        beside = listings[path.parent].get(path.stem.lower(), [])
        if not image and len(beside) > 1:
            raise InputError(f"{path} has more than one height map: {beside[0].name} and {beside[1].name}")
        if image and not (folder / image).is_file():
            raise InputError(f"{where}: the height map {folder / image} does not exist")
        if image or beside:
            relief = _metres(sizes[0], f"{where}: relief_mm", RELIEF, RELIEF_RANGE)
            tile = _metres(sizes[1], f"{where}: tile_mm", TILE, TILE_RANGE)
            found[name] = ReliefFile(folder / image if image else beside[0], relief, tile)
        elif any(sizes):
            raise InputError(
                f"{where}: {name} has a relief_mm or tile_mm, but no height_map and no {path.stem}.height.png"
            )
    return found


def _rows(table: Path) -> dict[str, tuple[str, ...]]:
    """By file in lower case: the place of its row, and then `_COLUMNS`."""
    if not table.is_file() or set(_COLUMNS).isdisjoint(table_columns(table, ["file"])):
        return {}
    return {
        Path(file.replace("\\", "/")).as_posix().lower(): (
            f"{table}, line {n}",
            image.replace("\\", "/"),
            *rest,
        )
        for n, (file, image, *rest) in read_table(table, ["file"], _COLUMNS)
    }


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


def _with_uv(path: Path, corners: np.ndarray) -> Patch | None:
    """The file's triangles with their uv, scaled to the size of `corners`; or None if it has no uv."""
    import trimesh  # slow to import

    if path.suffix.lower() not in (".obj", ".ply", ".glb"):
        return None
    # Part by part, since joining them would pack their uv into an atlas.
    parts = trimesh.load(path, file_type=path.suffix.lower()[1:], process=False, force="scene").dump()
    parts = [part for part in parts if len(getattr(part, "faces", ()))]
    uvs = [mesh_uv(part) for part in parts]
    if all(uv is None for uv in uvs):
        return None
    own = np.concatenate([part.triangles for part in parts])
    own *= np.ptp(corners, axis=(0, 1)).max() / np.ptp(own, axis=(0, 1)).max()
    uv = [
        np.zeros((len(part.faces), 3, 2)) if uv is None else uv for part, uv in zip(parts, uvs, strict=True)
    ]
    return Patch(own, normals=corner_normals(own), uv=np.concatenate(uv))
