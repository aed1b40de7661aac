"""Users' mesh files as objects: read, scaled to metres, stood on the table and turned to suit the gripper."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.transform import Rotation

from vtsim.errors import InputError
from vtsim.geometry.mesh_files import read_mesh
from vtsim.geometry.remesh import decimated
from vtsim.geometry.smoothing import touch_surface
from vtsim.geometry.solid import Solid
from vtsim.geometry.surface import Patch, Surface
from vtsim.objects.files import DENSITY, _patch_object, for_camera
from vtsim.objects.model import ObjectModel
from vtsim.objects.silhouette import MAX_WIDTH, MIN_HEIGHT, MIN_WIDTH, Silhouette

SMALLEST, LARGEST = 0.015, 0.4  # m across; outside this, a mesh is taken to be in other units
RESCALED_TO = 0.06  # m


@dataclass(frozen=True, eq=False)
class LoadedMesh:
    object: ObjectModel
    scale: float
    note: str  # what was done to its size, or nothing
    fingerprint: int  # the same for one shape in any file format or unit


def load_mesh(path: str | Path) -> LoadedMesh:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    status = path.stat()
    return _load(path, status.st_mtime_ns, status.st_size)


def mesh_in_metres(path: Path) -> ObjectModel:
    """A mesh in its file's frame, whether or not it can be grasped."""
    patch = read_mesh(path)
    scale = 0.001 if np.ptp(patch.corners, axis=(0, 1)).max() > 1 else 1.0
    return _patch_object(path.name, replace(patch, corners=patch.corners * scale), False, True)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, size: int) -> LoadedMesh:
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
            f"{MIN_WIDTH * 1e3:g} to {MAX_WIDTH * 1e3:g} mm apart, "
            f"at least {MIN_HEIGHT * 1e3:g} mm above the table and near its top"
        )
    patch = _stood(patch, rotation)
    touch, looks = touch_surface(patch.corners), for_camera(patch, seed).copy
    mass = float(np.clip(DENSITY * hull.volume, 0.02, 0.6))
    friction = np.random.default_rng(seed).uniform(0.5, 1.1)
    body = ObjectModel(path.name, touch, looks, partial(Solid.cut_from, touch.corners), mass, friction)
    return LoadedMesh(body, scale, note, seed)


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
    rough = decimated(patch, 20_000)
    corners = hull.points[hull.vertices]
    for down in _resting_directions(hull, y_up):
        upright = Rotation.align_vectors([(0, 0, -1)], [down])[0].as_matrix()
        turns = Rotation.from_rotvec(np.outer(np.radians(np.arange(180)), (0, 0, 1))).as_matrix() @ upright
        narrowest = np.ptp(corners @ turns[:, 0].T, axis=0).argmin()
        levers = {}
        for degrees in (narrowest + np.array([0, 90, 45, 135, 22, 67, 112, 157])) % 180:
            silhouette = Silhouette(Surface.of([_stood(Patch(rough.corners), turns[degrees])]))
            if len(silhouette.sites) >= 3:
                levers[degrees] = np.abs(silhouette.sites[:, 1] - silhouette.centroid[1]).min()
                if levers[degrees] < 0.002:
                    break
        for degrees in sorted(levers, key=levers.__getitem__):
            if len(Silhouette(Surface.of([_stood(Patch(patch.corners), turns[degrees])])).sites):
                return np.asarray(turns[degrees])
    return None
