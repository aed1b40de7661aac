"""A soft object between two pads: how far each side sinks under a grip force, over time."""

import math
from typing import Any

import numpy as np

from vtsim.soft.compliance import PAD_RADIUS, Dent
from vtsim.soft.objects import SoftObject
from vtsim.soft.press import HARDNESS, MAX_STRAIN
from vtsim.soft.shapes import onto_surface

_PLASTIC = 8.0  # the compliance beyond yield, over the elastic one
_STRAINS = np.concatenate([[0], np.geomspace(1e-3, 1e3, 120)])


class Squeeze:
    """`ends` (2, 3) are where the two pads first touch it, in the object's frame."""

    def __init__(self, soft: SoftObject, ends: np.ndarray) -> None:
        width = float(np.linalg.norm(ends[1] - ends[0]))
        axis, size = (ends[1] - ends[0]) / width, np.array(soft.solid.size)
        self.dent = Dent.of(soft, onto_surface(soft.solid, ends)[0], np.array([axis, -axis]), PAD_RADIUS)
        self.filler = soft.filler_at(ends[:, 2].mean())
        self.youngs_modulus = 0.6 / self.dent.near * (1 - self.filler.poisson_ratio**2)  # Pa, at the surface
        self._deepest = MAX_STRAIN * width / 2
        self._section = float(size.prod() / (np.abs(axis) @ size))
        self._stresses = _STRAINS * self.filler.stiffening(_STRAINS)  # over the modulus
        self._area = math.pi * PAD_RADIUS**2
        self._compliance = self.dent.near / PAD_RADIUS + self.dent.far  # m/N
        self._creep = self._set = 0.0
        self.depth = 0.0  # m, of each side

    def get_state(self) -> tuple[float, ...]:
        return self._area, self._compliance, self._creep, self._set, self.depth

    def set_state(self, state: tuple[float, ...]) -> None:
        self._area, self._compliance, self._creep, self._set, self.depth = state

    def depth_after(self, force: Any, duration: float) -> Any:
        """If each pad pressed with `force` (N, or an array) for `duration`."""
        return self._deepest * np.tanh(sum(self._parts(force, duration)) / self._deepest)

    def advance(self, force: float, duration: float, sunk: float, area: float) -> None:
        """`sunk` (m) and `area` (m^2) are the contact solver's, for a half-space of `youngs_modulus`."""
        if force > 1e-3 and area > 0:
            self._compliance, self._area = max(sunk / force + self.dent.far, 0.2 * sunk / force), area
        self.depth = float(self.depth_after(force, duration))
        _, self._creep, self._set = self._parts(force, duration)

    def _parts(self, force: Any, duration: float) -> tuple[Any, Any, Any]:
        """The sudden, late and kept parts of the depth."""
        filler, scale = self.filler, self._area * self.youngs_modulus
        relaxed = self._compliance * scale * np.interp(force / scale, self._stresses, _STRAINS)
        kept = math.exp(-duration * (1 - filler.relaxation) / filler.relaxation_time)
        limit = filler.yield_stress * min(HARDNESS * self._area, self._section)
        return (
            (1 - filler.relaxation) * relaxed,
            kept * self._creep + (1 - kept) * filler.relaxation * relaxed,
            np.maximum(self._set, _PLASTIC * self._compliance * np.maximum(force - limit, 0)),
        )
