"""The grip force that follows a command: late, no faster than a limit, and with noise."""

from collections import deque

import numpy as np

from vtsim.hardware.grippers import ForceRange
from vtsim_envs.grip.levels import Level
from vtsim_envs.procedures.carry import STEPS

SLEW = 0.1  # of the most force, in a tick
_NOISE_KEPT = 0.7  # from one tick to the next


class Actuator:
    def __init__(self, forces: ForceRange, level: Level, rng: np.random.Generator) -> None:
        self._forces, self._force = forces, forces.low
        self._waiting = deque([forces.low] * level.delay)
        self._shocks = deque(
            (level.force_noise * (1 - _NOISE_KEPT**2) ** 0.5 * rng.standard_normal(STEPS)).tolist()
        )
        self._noise = 0.0

    def __call__(self, command: float) -> float:
        self._waiting.append(command)
        most = SLEW * self._forces.high
        self._force += min(max(self._waiting.popleft() - self._force, -most), most)
        self._noise = _NOISE_KEPT * self._noise + self._shocks.popleft()
        return self._forces.clipped(self._force * (1 + self._noise))
