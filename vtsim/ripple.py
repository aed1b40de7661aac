"""Smooth random variation along a line, in space or time."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Ripple:
    """A sum of sines that starts from zero."""

    waves: tuple[tuple[float, float, float], ...] = ()  # amplitude, wavenumber and phase

    @classmethod
    def drawn(
        cls, rng: np.random.Generator, deviation: float, shortest: float, longest: float, count: int = 3
    ) -> "Ripple":
        lengths = np.exp(rng.uniform(math.log(shortest), math.log(longest), count))
        amplitude = deviation * math.sqrt(2 / count)
        return cls(
            tuple((amplitude, math.tau / length, rng.uniform(0, math.tau)) for length in lengths.tolist())
        )

    def __call__(self, place: float) -> float:
        return sum(size * (math.sin(k * place + phase) - math.sin(phase)) for size, k, phase in self.waves)


FLAT = Ripple()
