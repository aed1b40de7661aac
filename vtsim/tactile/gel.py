"""The gel's material and shape."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vtsim.errors import check_range


@dataclass(frozen=True)
class Gel:
    """An elastic layer bonded to a rigid base, which relaxes as a standard linear solid."""

    youngs_modulus: float = 4.35e5  # Pa, once relaxed: three times the shear modulus of GelSight's silicone
    poisson_ratio: float = 0.499
    thickness: float = 0.003  # m
    dome_radius: float = math.inf  # m, of the resting surface
    relaxation: float = 0.15  # the share of a held load's final dent that comes late
    relaxation_time: float = 0.25  # s

    def __post_init__(self) -> None:
        check_range("youngs_modulus", self.youngs_modulus, 1e3, 1e8, "Pa")
        check_range("poisson_ratio", self.poisson_ratio, 0.0, 0.5)
        check_range("thickness", self.thickness, 5e-4, 10.0, "m")
        check_range("dome_radius", self.dome_radius, 0.015, math.inf, "m")
        check_range("relaxation", self.relaxation, 0.0, 0.9)
        check_range("relaxation_time", self.relaxation_time, 1e-3, 1e3, "s")

    @property
    def plane_modulus(self) -> float:
        """Hertz's E*, in Pa."""
        return self.youngs_modulus / (1 - self.poisson_ratio**2)

    def sag(self, x: Any, y: Any) -> Any:
        """Metres by which the resting surface lies below its apex."""
        return (x**2 + y**2) / (2 * self.dome_radius)

    def varied(self, rng: np.random.Generator) -> "Gel":
        """Another casting of the same gel."""
        return replace(
            self,
            youngs_modulus=self.youngs_modulus * math.exp(rng.uniform(-0.4, 0.4)),
            relaxation=min(self.relaxation * rng.uniform(0.6, 1.6), 0.9),
            relaxation_time=min(self.relaxation_time * math.exp(rng.uniform(0, 1)), 1e3),
        )
