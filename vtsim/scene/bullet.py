"""PyBullet without its banner, with one connection for each owner."""

import weakref
from functools import partial
from typing import Any

import numpy as np

from vtsim.quiet import silenced

with silenced():
    import pybullet

__all__ = ["GRAVITY", "HULL_MARGIN", "Client", "pose_matrix", "pybullet"]

GRAVITY = 9.81  # m/s^2
HULL_MARGIN = 0.001  # m by which Bullet inflates every convex hull


class Client:
    """PyBullet's functions, bound to a new headless connection or to the one with this `id`."""

    def __init__(self, id: int | None = None) -> None:
        self.id = pybullet.connect(pybullet.DIRECT) if id is None else id
        self.close = weakref.finalize(self, pybullet.disconnect, self.id) if id is None else lambda: None
        self._rows: list[list[float]] = []

    def convex_shape(self, corners: np.ndarray) -> int:
        """PyBullet never lets go of the rows that it is given, so it gets the same ones each time."""
        self._rows += [[] for _ in range(len(corners) - len(self._rows))]
        for row, corner in zip(self._rows, corners.tolist(), strict=False):
            row[:] = corner
        return int(self.createCollisionShape(pybullet.GEOM_MESH, vertices=self._rows[: len(corners)]))

    def __getattr__(self, name: str) -> Any:
        bound = partial(getattr(pybullet, name), physicsClientId=self.id)
        setattr(self, name, bound)
        return bound


def pose_matrix(position: Any, quaternion: Any) -> np.ndarray:
    r = pybullet.getMatrixFromQuaternion(quaternion)
    x, y, z = position
    return np.array([(*r[:3], x), (*r[3:6], y), (*r[6:], z), (0, 0, 0, 1)])
