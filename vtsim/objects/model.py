"""An object's shape, look and typical physics, in its own frame."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from vtsim.geometry.poses import ORIGIN, Vector
from vtsim.geometry.solid import Solid
from vtsim.geometry.surface import Patch, Surface
from vtsim.objects.silhouette import Silhouette
from vtsim.soft import SoftObject
from vtsim.state import Shared


@dataclass(frozen=True, eq=False)
class ObjectModel(Shared):
    """The two callables must survive pickling: use `functools.partial`, not a lambda."""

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

    @cached_property
    def solid(self) -> Solid:
        return self.decompose()

    @cached_property
    def silhouette(self) -> Silhouette:
        """For an object that rests on z = 0, about the z axis, and is to be gripped along x."""
        return Silhouette(self.touch)

    def made_of(self, soft: SoftObject) -> "ObjectModel":
        """A copy with another material in the same shape, whose outlines are kept."""
        _ = self.silhouette
        twin = copy.copy(self)
        object.__setattr__(twin, "soft", soft)
        return twin
