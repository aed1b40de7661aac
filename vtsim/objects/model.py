"""An object's shape, look and typical physics, in its own frame."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vtsim.geometry.poses import ORIGIN, Vector
from vtsim.geometry.solid import Solid
from vtsim.geometry.surface import Patch, Surface
from vtsim.objects.silhouette import Silhouette
from vtsim.objects.stances import Stances
from vtsim.soft import SoftObject
from vtsim.state import Shared


@dataclass(frozen=True, eq=False)
class ObjectModel(Shared):
    """The two callables must survive pickling: use `functools.partial`, not a lambda.

    Its points are in the model's frame. Poses are given in the object's frame, which is that of the user's
    file. The two are one unless `model_from_object` is set.
    """

    name: str
    touch: Surface  # in full detail, for the gels
    looks: Callable[[], list[Patch]]  # few triangles, with textures, for the camera
    decompose: Callable[[], Solid]  # convex pieces, for Bullet
    mass: float  # kg, typical
    friction: float  # against the gel, typical
    ballast: Vector = ORIGIN  # m, from the shape's centroid to the centre of mass of a drawn instance
    centre_of_mass: Vector | None = None  # m, where its file or its fillers give one
    soft: SoftObject | None = None
    stated: frozenset[str] = frozenset()  # of "mass" and "friction": what its user gave, which no draw varies
    notes: dict[str, str] = field(default_factory=dict)  # what was assumed, scaled or missing, by topic
    model_from_object: np.ndarray | None = None  # (4, 4)
    stances: Stances | None = None  # for one that does not stand on z = 0, ready to be gripped along x

    @cached_property
    def solid(self) -> Solid:
        return self.decompose()

    @cached_property
    def silhouette(self) -> Silhouette:
        """For an object that rests on z = 0, about the z axis, and is to be gripped along x."""
        return Silhouette(self.touch)

    def object_pose(self, world_from_model: np.ndarray) -> np.ndarray:
        """`world_from_object`, for a pose of the model."""
        if self.model_from_object is None:
            return world_from_model
        return np.asarray(world_from_model @ self.model_from_object)

    def made_of(self, soft: SoftObject) -> "ObjectModel":
        """A copy with another material in the same shape, whose outlines are kept."""
        _ = self.silhouette
        twin = copy.copy(self)
        object.__setattr__(twin, "soft", soft)
        return twin
