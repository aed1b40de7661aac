"""Single touches of an object's top, each with the few numbers that it tells."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vtsim_envs.procedures.explore import REACH, press_somewhere, stroke_somehow
from vtsim_envs.procedures.probe import Probe

# What each kind of touch measures. All but relaxation and hysteresis are logarithms; stiffness is N/mm.
MEASURES = {
    "press": ("stiffness",),
    "held press": ("stiffness", "relaxation", "hysteresis"),
    "stroke": ("friction", "roughness"),
    "gel": ("contrast", "frequency"),
}
FLOORS = {"stiffness": 0.001, "friction": 0.01, "roughness": 0.001}  # added before the logarithm
_HOLD = 0.5  # s

Gel = Callable[[], tuple[np.ndarray, np.ndarray]]  # a tactile image before and during a press


def texture(before: np.ndarray, during: np.ndarray) -> tuple[float, float]:
    """The logarithms of the relief's contrast (grey levels) and of its typical frequency (cycles a pixel)."""
    change = during.astype(np.float32) - before
    change -= cv2.GaussianBlur(change, (0, 0), len(change) / 12)
    window = np.outer(*(np.hanning(side) for side in change.shape[:2]))[..., None]
    power = np.square(np.abs(np.fft.rfft2(change * window, axes=(0, 1)))).sum(axis=2)
    power = np.maximum(power - 4 * np.median(power), 1e-9)  # less the camera's noise
    frequency = np.hypot(np.fft.fftfreq(len(change))[:, None], np.fft.rfftfreq(change.shape[1]))
    contrast = math.sqrt(2 * power.sum() / (np.square(window).sum() * change.size))
    return math.log(contrast + 0.05), math.log(np.average(frequency, weights=power**2))


class Toucher:
    """`size` is the object's rough extent (m) under the probe's home."""

    def __init__(self, probe: Probe, size: Any, rng: np.random.Generator, gel: Gel | None = None) -> None:
        self._probe, self._rng, self._gel, self._reach = probe, rng, gel, REACH * min(size[:2])
        self.kinds = [kind for kind in MEASURES if kind != "gel" or gel is not None]
        self.points: list[np.ndarray] = []  # where it pressed

    def __call__(self, kind: str) -> tuple[float, ...]:
        if kind == "gel" and self._gel is not None:
            return texture(*self._gel())
        if kind == "stroke":
            frictions = stroke_somehow(self._probe, self._reach, self._rng)
            return math.log(max(frictions.mean(), 0) + FLOORS["friction"]), math.log(
                frictions.std() + FLOORS["roughness"]
            )
        press = press_somewhere(self._probe, self._reach, self._rng, _HOLD * (kind == "held press"))
        self.points.append(press.point)
        values = math.log(press.stiffness / 1e3 + FLOORS["stiffness"]), press.relaxation, press.hysteresis
        return values[: len(MEASURES[kind])]
