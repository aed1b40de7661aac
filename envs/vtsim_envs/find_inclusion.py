"""`vtsim/FindInclusion-v0`: find a hard piece inside a soft cube, or say that there is none."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice, check_range
from vtsim.soft import Inclusion, soft_object
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.probe_env import Observation, ProbeEnv, Step
from vtsim_envs.procedures.inclusion import find_inclusion, grid_places

SIDE, PIECE = 0.06, 0.01  # m, of the cube and of the piece
SPAN, TOLERANCE = 0.025, 0.005  # m: from the middle to an action of 1, and from the piece to a right answer
MAX_PRESSES, PRESS_COST = 100, 0.005
NONE, PRESS, HERE = -1.0, 0.0, 1.0
_FARTHEST = 0.02  # m from the middle to the piece's centre, along x and y


class FindInclusionEnv(ProbeEnv):
    """See docs/probing.md for the spaces, the reward and the options of `reset`."""

    felt = {"presses": spaces.Box(-10, 10, (MAX_PRESSES, 4))}  # noqa: RUF012
    truth = spaces.Box(-1, 1, (3,))

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.soft_model != "condensed":
            raise InputError(f"soft_model={self.soft_model!r} has no inclusions")
        self.action_space = spaces.Box(-1, 1, (3,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rng = self.np_random
        drawn = {"present": rng.random() < 0.5, "place": rng.uniform(-_FARTHEST, _FARTHEST, 2), "depth": 0.01}
        drawn |= {
            "filler": "silicone" if rng.random() < 0.5 else "sponge",
            "stiffness": log_uniform(rng, 0.7, 4),
        }
        for key in options or {}:
            check_choice("option", key, drawn)
        chosen: dict[str, Any] = drawn | (options or {})
        check_range("depth", chosen["depth"], 0.002, SIDE - PIECE - 0.002, "m")
        check_range("stiffness", chosen["stiffness"], 0.2, 20)
        piece = Inclusion((*np.ravel(chosen["place"]), SIDE - chosen["depth"] - PIECE / 2), PIECE)
        cube = soft_object(f"{chosen['filler']}-cube").stiffened(chosen["stiffness"])
        self._place(replace(cube, inclusions=(piece,) * bool(chosen["present"])))
        self._truth = np.array([1, *np.divide(piece.centre[:2], SPAN)]) * bool(chosen["present"])
        self._presses, self._count = np.zeros((MAX_PRESSES, 4)), 0
        return self._observation({"presses": self._presses}, self._truth), {"presses": 0}

    def _step(self, action: np.ndarray) -> Step:
        probe, values = self.probe, np.asarray(action, float)
        if values.shape != (3,) or not np.isfinite(values).all():
            raise InputError(f"the action must be three finite numbers, not {action!r}")
        x, y, decision = values.clip(-1, 1).tolist()
        info: dict[str, Any] = {}
        if abs(decision) <= 0.5 and self._count < MAX_PRESSES:
            press = probe.press(*probe.home[:2] + (x * SPAN, y * SPAN))
            self._presses[self._count] = 1, x, y, math.log(max(press.stiffness / 1e3 if press else 0, 1e-4))
            self._count += 1
            reward = -PRESS_COST
        else:
            present, miss = bool(self._truth[0]), SPAN * math.dist((x, y), self._truth[1:])
            info["is_success"] = decision > 0.5 and miss <= TOLERANCE if present else decision < -0.5
            info |= {"present": present} | ({"miss": miss} if present else {})
            reward = float(info["is_success"])
        observation = self._observation({"presses": self._presses}, self._truth)
        return observation, reward, "is_success" in info, False, info | {"presses": self._count}


def scripted_policy(observation: Observation) -> np.ndarray:
    """Press a grid, then answer from the stiffness map."""
    made, grid = (
        observation["presses"][observation["presses"][:, 0] > 0].astype(float),
        grid_places((SIDE, SIDE)),
    )
    if len(made) < len(grid):
        return np.array([*grid[len(made)] / SPAN, PRESS], np.float32)
    finding = find_inclusion(made[:, 1:3] * SPAN, np.exp(made[:, 3]), (SIDE, SIDE))
    return np.array([*finding.place / SPAN, HERE if finding.found else NONE], np.float32)
