"""Users' mesh files as objects: read, scaled to metres, stood on the table and turned to suit the gripper."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.transform import Rotation

from vtsim.errors import InputError
from vtsim.render.patterns import label
from vtsim.render.surface import TEXTURE_SIZE, Material, Patch, Surface
from vtsim.scene import grasps
from vtsim.scene.objects import RigidObject

SUFFIXES = (".obj", ".stl", ".ply", ".glb")
MAX_BYTES, MAX_TRIANGLES = 200 << 20, 2_000_000
SMALLEST, LARGEST = 0.015, 0.4  # m across; outside this, a mesh is taken to be in other units
RESCALED_TO = 0.06  # m
_CAMERA_TRIANGLES = 2500
_DENSITY = 600  # kg/m^3


@dataclass(frozen=True, eq=False)
class LoadedMesh:
    object: RigidObject
    scale: float
    note: str  # what was done to its size, or nothing
    fingerprint: int  # the same for one shape in any file format or unit


def load_mesh(path: str | Path) -> LoadedMesh:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    status = path.stat()
    return _load(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, size: int) -> LoadedMesh:
    if size > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than {MAX_BYTES >> 20} MB")
    patch = read_mesh(path)
    extent = float(np.ptp(patch.corners, axis=(0, 1)).max())
    scale, note = 1.0, ""
    if SMALLEST <= extent / 1000 <= LARGEST:
        scale, note = 0.001, f"{extent:.4g} units across, so scaled from millimetres to metres"
    elif not SMALLEST <= extent <= LARGEST:
        scale, note = (
            RESCALED_TO / extent,
            f"{extent:.4g} units across, so scaled to {RESCALED_TO * 1e3:g} mm",
        )
    patch = replace(patch, corners=(patch.corners - patch.corners.mean(axis=(0, 1))) * scale)
    radii = np.linalg.norm(patch.corners, axis=-1)
    seed = zlib.crc32(f"{radii.size} {radii.mean():.4g} {radii.std():.4g} {radii.max():.4g}".encode())
    try:
        hull = ConvexHull(patch.corners.reshape(-1, 3), qhull_options="Qt Q9 TA400")
    except QhullError as error:
        raise InputError(f"{path}: the mesh is flat, so it can't be grasped") from error
    rotation = _graspable_pose(patch, hull, y_up=path.suffix.lower() == ".glb")
    if rotation is None:
        sides = " x ".join(f"{side:.0f}" for side in np.ptp(patch.corners, axis=(0, 1)) * 1e3)
        raise InputError(
            f"{path}: can't be grasped. At {sides} mm it has no two opposite sides "
            f"{grasps.MIN_WIDTH * 1e3:g} to {grasps.MAX_WIDTH * 1e3:g} mm apart, "
            f"at least {grasps.MIN_HEIGHT * 1e3:g} mm above the table and near its top"
        )
    patch = _stood(patch, rotation)
    looks = _for_camera(patch, seed)
    mass = float(np.clip(_DENSITY * hull.volume, 0.02, 0.6))
    friction = np.random.default_rng(seed).uniform(0.5, 1.1)
    body = RigidObject(path.name, Surface.of([Patch(patch.corners)]), lambda: [looks], mass, friction)
    return LoadedMesh(body, scale, note, seed)


def read_mesh(path: Path) -> Patch:
    """The file's triangles in its own units, with its texture if it has one."""
    import trimesh  # slow to import, and only users' meshes need it

    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a mesh must be one of {', '.join(SUFFIXES)}")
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


def _stood(patch: Patch, rotation: np.ndarray) -> Patch:
    turned = patch.corners @ rotation.T
    low, high = turned.min(axis=(0, 1)), turned.max(axis=(0, 1))
    return patch.moved(rotation, -np.array([*(low + high)[:2] / 2, low[2]]))


def _resting_directions(hull: ConvexHull, y_up: bool) -> Iterator[np.ndarray]:
    """Directions that can point down: the file's own axes if it stands that way, then its hull's faces."""
    faces = hull.points[hull.simplices]
    volumes = np.abs(np.linalg.det(faces))
    centre = np.average(faces.sum(axis=1) / 4, axis=0, weights=volumes)
    corners = hull.points[hull.vertices]
    normals = hull.equations[np.argsort(-hull.equations @ (*centre, 1)), :3]
    axes = -np.eye(3)[[1, 2, 0] if y_up else [2, 1, 0]]
    tried: list[np.ndarray] = []
    for down in [*axes, *-axes, *normals]:
        base = corners[corners @ down > (corners @ down).max() - 5e-4] - centre
        around = np.cross(down, np.eye(3)[np.abs(down).argmin()])
        angles = np.sort(np.arctan2(base @ around, base @ np.cross(down, around)))
        supported = np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi + 1e-3
        if supported and all(down @ other < 0.9 for other in tried):
            tried.append(down)
            yield down


def _graspable_pose(patch: Patch, hull: ConvexHull, y_up: bool) -> np.ndarray | None:
    """The first resting pose with a grasp; turned so that one is near the centroid, on square sides."""
    rough = _decimated(patch, 20_000)
    corners = hull.points[hull.vertices]
    for down in _resting_directions(hull, y_up):
        upright = Rotation.align_vectors([(0, 0, -1)], [down])[0].as_matrix()
        turns = Rotation.from_rotvec(np.outer(np.radians(np.arange(180)), (0, 0, 1))).as_matrix() @ upright
        narrowest = np.ptp(corners @ turns[:, 0].T, axis=0).argmin()
        levers = {}
        for degrees in (narrowest + np.array([0, 90, 45, 135, 22, 67, 112, 157])) % 180:
            silhouette = grasps.Silhouette(Surface.of([_stood(Patch(rough.corners), turns[degrees])]))
            if len(silhouette.sites) >= 3:
                levers[degrees] = np.abs(silhouette.sites[:, 1] - silhouette.centroid[1]).min()
                if levers[degrees] < 0.002:
                    break
        for degrees in sorted(levers, key=levers.__getitem__):
            if len(grasps.Silhouette(Surface.of([_stood(Patch(patch.corners), turns[degrees])])).sites):
                return np.asarray(turns[degrees])
    return None


def _decimated(patch: Patch, most: int) -> Patch:
    """Corners that share a cell of a grid become one, on ever coarser grids."""
    cell = np.ptp(patch.corners, axis=(0, 1)).max() / np.sqrt(most)
    while len(patch.corners) > most:
        points = patch.corners.reshape(-1, 3)
        keys = np.floor((points - points.min(axis=0)) / cell).astype(np.int64) @ (1, 1 << 16, 1 << 32)
        _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(groups, axis) for axis in points.T]) / counts[:, None]
        faces = groups.reshape(-1, 3)
        _, kept = np.unique(np.sort(faces, axis=1) @ (1, 1 << 21, 1 << 42), return_index=True)
        kept = kept[(faces[kept] != np.roll(faces[kept], 1, axis=1)).all(axis=1)]
        patch = Patch(means[faces[kept]], patch.material, uv=None if patch.uv is None else patch.uv[kept])
        cell *= 1.25
    return patch


def _for_camera(patch: Patch, seed: int) -> Patch:
    patch = _decimated(patch, _CAMERA_TRIANGLES)
    if patch.uv is not None:
        return patch
    material = Material((1, 1, 1), texture=label(np.random.default_rng(seed)), texture_period=(0.09, 0.09))
    return Patch(patch.corners, material, uv=patch.corners @ np.array([(1, 0.3), (0.5, -0.7), (0, 0.7)]))
