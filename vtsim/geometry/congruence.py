"""Whether two meshes are one shape, whatever their poses, triangulations and orders of vertices."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

_DIRECTIONS = np.random.default_rng(0).normal(size=(48, 3))  # square to no face, so each picks a true corner
_GUESSES, _TRIALS = 600, 30  # rotations that are ranked, and those that are tried in full
_MEASURED = 200  # vertices with no partner, whose distance to the other surface is found


def tolerance(radius: float) -> float:
    """Metres within which two surfaces are one. It covers coordinates that were rounded to 0.1 mm."""
    return min(max(1e-4, 0.003 * radius), 0.01 * radius)


class CentredMesh:
    """Triangles (n, 3, 3; m) about the centroid of their surface."""

    def __init__(self, corners: np.ndarray) -> None:
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        shares = (areas + 1e-300) / (areas + 1e-300).sum()
        self.corners = corners = corners - shares @ corners.mean(axis=1)
        points = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
        covariance = (points * shares[:, None, None]).reshape(-1, 3).T @ points.reshape(-1, 3) / 12
        variances, self.axes = np.linalg.eigh(covariance)
        self.axes[:, 0] *= np.linalg.det(self.axes)
        self.radius = float(np.linalg.norm(corners, axis=2).max())
        # Lengths (m) that no pose or triangulation changes. Meshes that differ in them are not congruent.
        self.signature = np.append(np.sqrt(variances.clip(0)), self.radius)

    @cached_property
    def vertices(self) -> np.ndarray:
        return np.unique(self.corners.reshape(-1, 3), axis=0)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.vertices)

    def covers(self, points: np.ndarray, within: float) -> bool:
        """Whether the points lie on the surface. Those furthest from any vertex are measured."""
        from trimesh.triangles import closest_point  # slow to import

        gaps = self.tree.query(points)[0]
        apart = np.argsort(-gaps)[: np.count_nonzero(gaps > within)]
        low, high = self.corners.min(axis=1) - within, self.corners.max(axis=1) + within
        for point in points[apart[:: len(apart) // _MEASURED + 1]]:
            near = self.corners[((low <= point) & (point <= high)).all(axis=1)]
            with np.errstate(all="ignore"):  # of triangles with no area
                feet = closest_point(near, np.tile(point, (len(near), 1))) if len(near) else near[:, 0]
            if not (np.linalg.norm(feet - point, axis=1) <= within).any():
                return False
        return True


def congruent(first: CentredMesh, second: CentredMesh) -> bool:
    """Whether a rigid motion lays each mesh's vertices on the other's surface. A mirror image differs."""
    within = tolerance(first.radius)
    if np.abs(first.signature - second.signature).max() > 2 * within:
        return False
    tips = np.unique(first.vertices[[(first.vertices @ way).argmax() for way in _DIRECTIONS]], axis=0)
    probes = np.vstack([tips, first.vertices[:: len(first.vertices) // 64 + 1]])
    rotations = np.array(list(islice(_rotations(first, second, 4 * within), _GUESSES)))
    misses = second.tree.query(probes @ rotations.swapaxes(1, 2))[0].mean(axis=1)
    for rotation in rotations[np.argsort(misses, kind="stable")[:_TRIALS]]:
        shift = np.zeros(3)
        gaps, partners = second.tree.query(tips @ rotation.T)
        if (paired := gaps < 4 * within).sum() >= 4:  # rounding leaves the guess a little out
            ours, theirs = tips[paired], second.vertices[partners[paired]]
            fit = Rotation.align_vectors(theirs - theirs.mean(axis=0), ours - ours.mean(axis=0))[0]
            rotation = fit.as_matrix()
            shift = theirs.mean(axis=0) - rotation @ ours.mean(axis=0)
        if second.covers(first.vertices @ rotation.T + shift, within) and first.covers(
            (second.vertices - shift) @ rotation, within
        ):
            return True
    return False


def _rotations(first: CentredMesh, second: CentredMesh, slack: float) -> Iterator[np.ndarray]:
    """Guesses from the principal axes; then, since a symmetric shape has none, from pairs of vertices."""
    for signs in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)):
        yield second.axes * signs @ first.axes.T
    far = first.vertices[np.linalg.norm(first.vertices, axis=1).argmax()]
    wide = first.vertices[np.linalg.norm(np.cross(first.vertices, far), axis=1).argmax()]
    radii, ours = np.linalg.norm(second.vertices, axis=1), _frame(far, wide)

    def matching(errors: np.ndarray) -> np.ndarray:
        close = np.flatnonzero(errors < slack)
        return np.asarray(second.vertices[close[np.argsort(errors[close])]])

    for one in matching(np.abs(radii - np.linalg.norm(far)))[:_GUESSES]:
        spans = np.linalg.norm(second.vertices - one, axis=1)
        errors = np.hypot(radii - np.linalg.norm(wide), spans - np.linalg.norm(far - wide))
        for other in matching(errors)[:8]:
            yield _frame(one, other) @ ours.T


def _frame(along: np.ndarray, towards: np.ndarray) -> np.ndarray:
    axes = np.column_stack([along, normal := np.cross(along, towards), np.cross(along, normal)])
    return np.asarray(axes / (np.linalg.norm(axes, axis=0) + 1e-300))
