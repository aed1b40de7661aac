"""The whole haptic exploration of one object: presses, a stroke and, if asked, its outline."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim_envs.procedures.contour import Contour, follow_contour
from vtsim_envs.procedures.probe import Press, Probe

REACH = 0.27  # of the shorter side: how far from the top's middle the probe goes


@dataclass(frozen=True, eq=False)
class Exploration:
    presses: list[Press]
    frictions: np.ndarray
    contour: Contour | None

    @property
    def features(self) -> dict[str, float]:
        """Roughness is the standard deviation of friction along the stroke, sensor noise included."""
        features = {
            "stiffness_n_per_mm": float(np.mean([press.stiffness for press in self.presses])) / 1e3,
            "friction": float(self.frictions.mean()),
            "roughness": float(self.frictions.std()),
        }
        if self.contour is not None:
            features["curvature_per_m"] = float(np.median(self.contour.curvature))
            features["perimeter_m"] = float(
                np.linalg.norm(np.diff(self.contour.points, axis=0), axis=1).sum()
            )
        return features

    @property
    def arrays(self) -> dict[str, tuple[np.ndarray, str]]:
        """With their units, as a dataset holds them."""
        arrays = {
            "press_points": (np.array([press.point for press in self.presses]), "m"),
            "press_stiffness": (np.array([press.stiffness for press in self.presses]), "N/m"),
            "stroke_friction": (self.frictions, "1"),
        }
        if self.contour is not None:
            arrays |= {"outline": (self.contour.points, "m"), "curvature": (self.contour.curvature, "1/m")}
        return arrays


def press_somewhere(probe: Probe, reach: float, rng: np.random.Generator, hold: float = 0.0) -> Press:
    for _ in range(30):
        place = reach * math.sqrt(rng.random()) * np.exp(1j * rng.uniform(0, math.tau))
        if press := probe.press(probe.home[0] + place.real, probe.home[1] + place.imag, hold):
            return press
    raise InputError("the probe found no surface under the middle of the object")


def stroke_somehow(probe: Probe, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Across the middle at any heading, and shorter each time that the top falls away."""
    for attempt in range(10):
        frictions = probe.stroke_across(probe.home, reach * 0.8**attempt, rng.uniform(0, math.tau))
        if len(frictions) >= 5:
            return frictions
    raise InputError("the object's top is too steep or too small to stroke")


def explore(
    probe: Probe, size: Any, rng: np.random.Generator, contour: bool = True, hold: float = 0.0
) -> Exploration:
    """`size` is the object's rough extent (m) under the probe's home, as a camera would give it."""
    reach = REACH * min(size[:2])
    presses = [press_somewhere(probe, reach, rng, hold) for _ in range(probe.settings.presses)]
    frictions = stroke_somehow(probe, reach, rng)
    outline = follow_contour(probe, size[2] / 2, math.hypot(*size[:2]) / 2) if contour else None
    probe.travel(probe.home)
    return Exploration(presses, frictions, outline)
