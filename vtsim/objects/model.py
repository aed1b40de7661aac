"""An object, ready to be grasped.

Its frame has it resting on z = 0, about the z axis, with the grip closing along x.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from vtsim.geometry.surface import Patch, Surface
from vtsim.objects.grasps import Silhouette
from vtsim.soft import SoftObject


@dataclass(frozen=True, eq=False)
class Graspable:
    name: str
    touch: Surface  # in full detail, for the gels
    looks: Callable[[], list[Patch]]  # few triangles, with textures, for the camera
    mass: float  # kg, typical
    friction: float  # against the gel, typical
    ballast: tuple[float, float, float] = (0, 0, 0)  # m, from the shape's centroid to the centre of mass
    soft: SoftObject | None = None

    @cached_property
    def silhouette(self) -> Silhouette:
        return Silhouette(self.touch)

    @cached_property
    def hull(self) -> np.ndarray:
        """The corners of a convex outline with few enough of them for Bullet."""
        points = self.touch.corners.reshape(-1, 3).astype(float)
        base = points[points[:, 2] < 2e-4]
        directions = np.exp(2j * np.pi * np.arange(12) / 12)
        footprint = base[(base[:, :2] @ [directions.real, directions.imag]).argmax(axis=0)]
        return np.unique(
            np.vstack([points[ConvexHull(points, qhull_options="QJ Q9 TA40").vertices], footprint]), axis=0
        )

    def made_of(self, soft: SoftObject) -> "Graspable":
        """With another material in the same shape, whose outlines are kept."""
        _ = self.silhouette, self.hull
        twin = copy.copy(self)
        object.__setattr__(twin, "soft", soft)
        return twin

    @property
    def centroid(self) -> np.ndarray:
        return self.silhouette.centroid
