"""Convex pieces, which are what a rigid-body engine collides. A piece is its corners: (n, 3), m."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, HalfspaceIntersection

from vtsim.geometry.remesh import decimated
from vtsim.geometry.surface import Patch

MAX_CORNERS = 600  # of a piece: a ball's facets then lie within 0.4% of its radius
MAX_PIECES = 24
TOLERANCE = 3e-4  # m by which a piece may stand proud of the surface
_BLOB, _SMOOTH = 100, 0.9  # a blob's least corners, and the least cosine between a corner and its facets
_TRIANGLES, _SAMPLES = 20_000, 400  # of a mesh that is cut, and of a part whose hollows are measured


def _hull(points: np.ndarray, corners: int = MAX_CORNERS, within: float = 0.0) -> ConvexHull:
    """Joggled, so that flat and repeated points have a hull too."""
    if len(points) < 4:
        points = np.resize(points, (4, 3))
    return ConvexHull(points, qhull_options=f"QJ Q9 TA{corners}" + f" W{within:.9f}" * (within > 0))


def hull_corners(points: np.ndarray, most: int = MAX_CORNERS, within: float = 0.0) -> np.ndarray:
    """A piece around the points, less those that lie `within` so many metres of it."""
    points = np.asarray(points, float).reshape(-1, 3)
    keys = np.rint((points - points.min(axis=0)) / (np.ptp(points) + 1e-12) * 1e6) @ (1, 2**20, 2**40)
    hull = _hull(points[np.unique(keys, return_index=True)[1]], most, within)
    return np.asarray(hull.points[hull.vertices])


def clipped(piece: np.ndarray, normal: np.ndarray, offset: float) -> np.ndarray:
    """The part of a piece where `point @ normal` is at most `offset`. It has no corners if none is left."""
    heights = piece @ normal - offset
    kept, cut = piece[heights <= 0], piece[heights > 0]
    if not len(kept) or not len(cut):
        return kept
    below, above = heights[heights <= 0, None, None], heights[heights > 0, None]
    crossings = kept[:, None] + below / (below - above) * (cut - kept[:, None])
    return hull_corners(np.vstack([kept, crossings.reshape(-1, 3)]))


def rounded(piece: np.ndarray) -> tuple[np.ndarray, float]:
    """A core and a radius (m) that make a blob with far smaller facets. Other pieces are their own core."""
    if len(piece) < _BLOB:
        return piece, 0.0
    hull, middle = _hull(piece), piece.mean(axis=0)
    inside = -(hull.equations @ (*middle, 1)).max()
    normals = np.zeros_like(piece)
    np.add.at(normals, hull.simplices, hull.equations[:, None, :3])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    if np.einsum("fcx,fx->fc", normals[hull.simplices], hull.equations[:, :3]).min() > _SMOOTH:
        for radius in inside * np.array([0.85, 0.6, 0.35]):
            core = HalfspaceIntersection(
                hull.equations + (0, 0, 0, radius), middle, qhull_options="QJ"
            ).intersections
            if ((normals * piece).sum(axis=1) - (normals @ core.T).max(axis=1)).max() < radius + TOLERANCE:
                return hull_corners(core, within=1e-6), float(radius)
    return piece, 0.0


def revolved(
    section: Sequence[tuple[float, float]] | np.ndarray, sectors: int, steps: int = 48
) -> list[np.ndarray]:
    """The pieces of a convex `section` of (radius, z) points, taken around the z axis in `steps` facets."""
    radius, z = np.array(section).T
    turn = np.exp(2j * np.pi * (np.arange(steps + 1) + 0.5 + steps // sectors // 2) / steps)
    around = np.outer(turn, radius)
    points = np.stack([around.real, around.imag, np.broadcast_to(z, around.shape)], axis=-1)
    width = steps // sectors
    return [points[first : first + width + 1].reshape(-1, 3) for first in range(0, steps, width)]


def mass_properties(pieces: Sequence[np.ndarray]) -> tuple[float, np.ndarray, np.ndarray]:
    """The volume (m^3), the centroid, and the inertia tensor about it for each kilogram (m^2)."""
    solids = []
    for piece in pieces:
        hull = _hull(piece)
        middle = np.broadcast_to(piece.mean(axis=0), (len(hull.simplices), 1, 3))
        solids.append(np.concatenate([middle, hull.points[hull.simplices]], axis=1))
    tetrahedra = np.concatenate(solids)
    volumes = np.abs(np.linalg.det(tetrahedra[:, 1:] - tetrahedra[:, :1])) / 6 + 1e-30
    shares = volumes / volumes.sum()
    centroid = shares @ tetrahedra.mean(axis=1)
    corners = np.concatenate([tetrahedra - centroid, (tetrahedra - centroid).sum(1, keepdims=True)], axis=1)
    spread = (corners * shares[:, None, None]).reshape(-1, 3).T @ corners.reshape(-1, 3) / 20
    return float(volumes.sum()), centroid, np.trace(spread) * np.eye(3) - spread


def components(corners: np.ndarray) -> list[np.ndarray]:
    """Triangles (n, 3, 3), in groups that share no corner."""
    count = len(corners)
    numbers = np.unique(corners.reshape(-1, 3).round(7), axis=0, return_inverse=True)[1].ravel()
    edges = np.ones(3 * count), (np.repeat(np.arange(count), 3), count + numbers)
    graph = sparse.coo_array(edges, shape=(count + numbers.max() + 1,) * 2)
    labels = sparse.csgraph.connected_components(graph, directed=False)[1][:count]
    return np.split(corners[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])


@dataclass(frozen=True)
class _Mesh:
    digest: bytes
    corners: list[np.ndarray] = field(compare=False)  # emptied once it is cut, so that the cache stays small


def convex_pieces(
    corners: np.ndarray, most: int = MAX_PIECES, tolerance: float = TOLERANCE
) -> list[np.ndarray]:
    """Cut triangles (n, 3, 3) with planes, worst hollow first, until `tolerance` or `most` is reached.

    The pieces' corners lie on the mesh, so its convex parts and its flat faces stay exact.
    """
    corners = np.ascontiguousarray(corners, float)
    return list(_pieces(_Mesh(hashlib.blake2b(corners.data).digest(), [corners]), most, tolerance))


class _Part(NamedTuple):
    corners: np.ndarray  # its triangles
    points: np.ndarray  # on them, evenly by area
    normals: np.ndarray
    gaps: np.ndarray  # m from each point, along its normal, to the part's hull
    hollow: float  # m^3, roughly


@lru_cache(maxsize=1024)
def _pieces(mesh: _Mesh, most: int, tolerance: float) -> list[np.ndarray]:
    from trimesh.intersections import slice_faces_plane  # slow to import

    rng = np.random.default_rng(0)
    corners = decimated(Patch(mesh.corners.pop()), _TRIANGLES).corners
    if np.linalg.det(corners - corners.mean(axis=(0, 1))).sum() < 0:  # wound inside out
        corners = corners[:, ::-1]
    parts = [_part(corners, rng)]
    if parts[0].gaps.max() > tolerance and 1 < len(solids := components(corners)) <= most:
        parts = [_part(solid, rng) for solid in solids]
    done: list[_Part] = []
    while parts and len(parts) + len(done) < most:
        parts.sort(key=lambda part: (part.gaps.max() > tolerance) * part.hollow)
        if parts[-1].gaps.max() < tolerance:
            break
        worst = parts.pop()
        origin, normal = _best_cut(worst)
        vertices = worst.corners.reshape(-1, 3)
        faces = np.arange(len(vertices)).reshape(-1, 3)
        halves = [slice_faces_plane(vertices, faces, side * normal, origin)[:2] for side in (1, -1)]
        if all(len(faces) for _, faces in halves):
            parts += [_part(vertices[faces], rng) for vertices, faces in halves]
        else:
            done.append(worst)
    return [hull_corners(part.corners) for part in parts + done]


def _part(corners: np.ndarray, rng: np.random.Generator) -> _Part:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) + 1e-30
    chosen = rng.choice(len(corners), _SAMPLES, p=areas / areas.sum())
    points = (rng.dirichlet(np.ones(3), _SAMPLES)[:, None] @ corners[chosen])[:, 0]
    normals = normals[chosen] / areas[chosen, None]
    gaps = _gaps(_hull(hull_corners(corners)), points, normals)
    return _Part(corners, points, normals, gaps, float(areas.sum() / 2 * gaps.mean()))


def _gaps(hull: ConvexHull, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    inside = np.maximum(-points @ hull.equations[:, :3].T - hull.equations[:, 3], 0)
    facing = normals @ hull.equations[:, :3].T
    return np.asarray(np.where(facing > 1e-3, inside / np.maximum(facing, 1e-3), 1.0).min(axis=1))


def _best_cut(part: _Part) -> tuple[np.ndarray, np.ndarray]:
    """The plane, as a point and a normal, that leaves the least hollow. It may hold a hollow's own face."""
    _, points, normals, gaps, _ = part
    deepest, middle = gaps.argmax(), (points.min(axis=0) + points.max(axis=0)) / 2
    hollow = np.flatnonzero(gaps > 0.3 * gaps.max())
    axes = [*np.eye(3), np.linalg.eigh(np.cov(points.T))[1][:, 2]]
    planes = [(points[face], normals[face]) for face in hollow[:: len(hollow) // 4 + 1]]
    # A bore or a groove is best cut along its length, through the middle of its wall.
    along = np.linalg.eigh(normals[hollow].T @ normals[hollow])[1][:, 0]
    face = hollow[(normals[hollow] @ normals[hollow].sum(axis=0)).argmax()]
    across = np.cross(along, normals[face])
    planes += [(points[face], across / np.linalg.norm(across))] if across @ across > 0.1 else []
    planes += [(origin, axis) for origin in (middle, points[deepest]) for axis in axes]

    def hollow_left(plane: tuple[np.ndarray, np.ndarray]) -> float:
        # A face that lies in the plane goes with the solid behind it.
        above = (points - plane[0]) @ plane[1] > 1e-7 * np.sign(normals @ plane[1])
        if min(above.sum(), (~above).sum()) < 5:
            return np.inf
        return sum(_gaps(_hull(points[side]), points[side], normals[side]).sum() for side in (above, ~above))

    return min(planes, key=hollow_left)
