"""Reading users' mesh files."""

from pathlib import Path
from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.surface import TEXTURE_SIZE, Material, Patch

SUFFIXES = (".obj", ".stl", ".ply", ".glb")
MAX_BYTES, MAX_TRIANGLES = 200 << 20, 2_000_000


def read_mesh(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> Patch:
    """The file's triangles in its own units, with its texture if it has one."""
    import trimesh  # slow to import, and only users' meshes need it

    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: a mesh must be one of {', '.join(suffixes)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than {MAX_BYTES >> 20} MB")
    try:
        with np.errstate(all="ignore"):
            mesh = trimesh.load_mesh(path, file_type=path.suffix.lower()[1:], process=False)
            corners = np.array(mesh.vertices[mesh.faces] if len(mesh.faces) else (), float)
    except Exception as error:  # the parsers raise all sorts
        raise InputError(f"{path}: the mesh is corrupt ({type(error).__name__}: {error})") from error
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
    return _with_texture(corners, mesh)


def _with_texture(corners: np.ndarray, mesh: Any) -> Patch:
    material, uv = getattr(mesh.visual, "material", None), getattr(mesh.visual, "uv", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is None or min(image.size) < 8 or uv is None or len(uv) != len(mesh.vertices):
        return Patch(corners)
    texture = np.asarray(image.convert("RGB").resize((TEXTURE_SIZE, TEXTURE_SIZE)))[::-1]
    return Patch(
        corners, Material((1, 1, 1), texture=texture), uv=np.nan_to_num(uv[mesh.faces]).clip(-15, 15)
    )
