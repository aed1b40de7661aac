"""The grippers' ranges of force, and the scale on which an action spans one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtsim.errors import InputError, check_range


@dataclass(frozen=True)
class ForceRange:
    """Newtons a pad. An action from -1 to 1 spans it logarithmically, and stops at its ends."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g} N"

    def clipped(self, newtons: float) -> float:
        return min(max(newtons, self.low), self.high)

    def covers(self, other: "ForceRange") -> bool:
        return self.low <= other.low and other.high <= self.high

    def level(self, newtons: float) -> float:
        return 2 * math.log(self.clipped(newtons) / self.low) / math.log(self.high / self.low) - 1

    def to_action(self, newtons: float) -> np.ndarray:
        check_range("the force", newtons, 0, math.inf, "N")
        return np.array([self.level(newtons)], np.float32)

    def to_force(self, action: Any) -> float:
        try:
            level = np.asarray(action, float).item()
        except (TypeError, ValueError):
            level = math.nan
        if not math.isfinite(level):
            raise InputError(f"the action must be one finite number, not {action!r}")
        return self.clipped(self.low * (self.high / self.low) ** ((min(max(level, -1), 1) + 1) / 2))


# The WSG 50's data sheet gives 5 to 80 N for the two fingers together, and the AG-95's 45 to 160 N a jaw.
# The GCN paper reports 6 to 30 N for its AG-95, which no real one is known to reach.
FORCE_RANGES = {
    "wsg50": ForceRange(2.5, 40.0),
    "ag95-paper": ForceRange(6.0, 30.0),
    "ag95": ForceRange(45.0, 160.0),
}
