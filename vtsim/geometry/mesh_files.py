"""Reading users' mesh files."""

import codecs
import io
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.obj_text import tidy_obj
from vtsim.geometry.surface import TEXTURE_SIZE, Material, Patch

SUFFIXES = (".obj", ".stl", ".ply", ".glb", ".gltf", ".dae", ".off")
Y_UP = (".glb", ".gltf")
_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp")
MAX_BYTES, MAX_TRIANGLES = 200 << 20, 2_000_000


class MeshFile(NamedTuple):
    patch: Patch
    uv: np.ndarray | None  # (n, 3, 2), also where there is no texture
    companions: tuple[Path, ...]  # the materials, textures and buffers that were read with it
    missing: tuple[str, ...]  # those that it names, and that are absent or unreadable


class _Companions:
    """Hands trimesh the files that a mesh names, and records which, since it drops them in silence."""

    def __init__(self, mesh: Path) -> None:
        self._folders = [mesh.parent]
        self.found: dict[Path, None] = {}
        self.missing: dict[str, None] = {}

    def __getitem__(self, name: str) -> bytes:
        name = name.strip().replace("\\", "/")
        if name.startswith("-"):  # an MTL's options, as in `map_Kd -s 1 1 1 wood.png`
            name = name.split()[-1]
        # Exporters write their own machine's paths, and Gazebo's models keep textures apart.
        tails = name, Path(name).name, f"../materials/textures/{Path(name).name}"
        paths = (folder / tail for folder in self._folders for tail in tails)
        path = next((path for path in paths if path.is_file() and path.stat().st_size <= MAX_BYTES), None)
        if path is not None:
            self.found[path] = None
        if path is None or (path.suffix.lower() in _IMAGES and read_texture(path) is None):
            self.missing[name] = None
            raise FileNotFoundError(name)
        if path.suffix.lower() != ".mtl":
            return path.read_bytes()
        self._folders.insert(0, path.parent)
        return path.read_bytes().removeprefix(codecs.BOM_UTF8)

    get = __getitem__


def read_mesh(path: Path) -> Patch:
    """The file's triangles in its own units, with its texture if it has one."""
    return read_mesh_file(path).patch


def read_mesh_file(path: Path) -> MeshFile:
    """Read a mesh, and what it depends on. A COLLADA file states its unit, and comes in metres."""
    import trimesh  # slow to import, and only users' meshes need it

    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: a mesh must be one of {', '.join(SUFFIXES)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than {MAX_BYTES >> 20} MB")
    data, companions = path.read_bytes().removeprefix(codecs.BOM_UTF8), _Companions(path)
    try:
        with np.errstate(all="ignore"):
            data = tidy_obj(trimesh.util.decode_text(data)).encode() if suffix == ".obj" else data
            scene = trimesh.load_scene(io.BytesIO(data), suffix[1:], companions, process=False)
            mesh = scene.to_mesh()
            corners = np.array(mesh.vertices[mesh.faces] if len(mesh.faces) else (), float)
            if suffix == ".dae" and scene.units:
                corners *= trimesh.units.unit_conversion(scene.units, "meters")
    except Exception as error:  # the parsers raise all sorts
        raise InputError(f"{path}: the mesh is corrupt ({type(error).__name__}: {error})") from error
    _check_corners(path, corners)
    patch, uv = Patch(corners), getattr(mesh.visual, "uv", None)
    uv = None if uv is None or len(uv) != len(mesh.vertices) else np.nan_to_num(uv[mesh.faces]).clip(-15, 15)
    material = getattr(mesh.visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is not None and min(image.size) >= 8:  # trimesh makes smaller ones of plain colours
        patch = textured(patch, uv, _texels(image))
    return MeshFile(patch, uv, tuple(companions.found), tuple(companions.missing))


def _check_corners(path: Path, corners: np.ndarray) -> None:
    if not corners.size:
        raise InputError(f"{path}: the mesh is empty or corrupt: no triangles were found")
    if corners.shape[1:] != (3, 3):
        raise InputError(f"{path}: the mesh is corrupt: its vertices don't have three coordinates")
    if len(corners) > MAX_TRIANGLES:
        raise InputError(f"{path}: the mesh has {len(corners):,} triangles; the limit is {MAX_TRIANGLES:,}")
    if not np.isfinite(corners).all():
        raise InputError(f"{path}: the mesh has non-finite vertices (NaN or infinity)")
    if not np.ptp(corners, axis=(0, 1)).any():
        raise InputError(f"{path}: the mesh is empty: all its vertices are one point")


def _texels(image: Any) -> np.ndarray | None:
    try:
        return np.asarray(image.convert("RGB").resize((TEXTURE_SIZE, TEXTURE_SIZE)))[::-1]  # v runs upwards
    except (OSError, ValueError):
        return None


def read_texture(path: Path) -> np.ndarray | None:
    """An image file as a `Material`'s texture, or None if it is absent or unreadable."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            return _texels(image)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def textured(patch: Patch, uv: np.ndarray | None, texture: np.ndarray | None) -> Patch:
    """The patch with a texture, if there are both the image and its coordinates."""
    if uv is None or texture is None:
        return patch
    return replace(patch, material=Material((1, 1, 1), texture=texture), uv=uv)
