"""`vtsim/FindInclusion-v0`: find a hard piece inside a soft cube, or say that there is none."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_range
from vtsim.scene.probe_world import ProbeWorld
from vtsim.soft import Inclusion, soft_object
from vtsim_envs.core import Outcome, ProbeTask
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.observations import Observation
from vtsim_envs.core.task import Info, Options
from vtsim_envs.procedures.inclusion import find_inclusion, grid_places
from vtsim_envs.procedures.probe import Probe

SIDE, PIECE = 0.06, 0.01  # m, of the cube and of the piece
SPAN, TOLERANCE = 0.025, 0.005  # m: from the middle to an action of 1, and from the piece to a right answer
MAX_PRESSES, PRESS_COST = 100, 0.005
NONE, PRESS, HERE = -1.0, 0.0, 1.0
_FARTHEST = 0.02  # m from the middle to the piece's centre, along x and y


class FindInclusion(ProbeTask):
    """See docs/probing.md for the spaces, the reward and the options of `reset`."""

    action_space = spaces.Box(-1, 1, (3,))
    own_spaces = {"presses": spaces.Box(-10, 10, (MAX_PRESSES, 4))}  # noqa: RUF012
    state_space = spaces.Box(-1, 1, (3,))
    options = rig_options = ("present", "place", "depth", "filler", "stiffness")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.soft_model != "condensed":
            raise InputError(f"soft_model={self.soft_model!r} has no inclusions")

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        drawn = {"present": rng.random() < 0.5, "place": rng.uniform(-_FARTHEST, _FARTHEST, 2), "depth": 0.01}
        drawn |= {
            "filler": "silicone" if rng.random() < 0.5 else "sponge",
            "stiffness": log_uniform(rng, 0.7, 4),
        }
        chosen: dict[str, Any] = drawn | options
        check_range("depth", chosen["depth"], 0.002, SIDE - PIECE - 0.002, "m")
        check_range("stiffness", chosen["stiffness"], 0.2, 20)
        piece = Inclusion((*np.ravel(chosen["place"]), SIDE - chosen["depth"] - PIECE / 2), PIECE)
        cube = soft_object(f"{chosen['filler']}-cube").stiffened(chosen["stiffness"])
        self.soft = replace(cube, inclusions=(piece,) * bool(chosen["present"]))
        self._truth = np.array([1, *np.divide(piece.centre[:2], SPAN)]) * bool(chosen["present"])

    def start(self, probe: Probe, rng: np.random.Generator) -> None:
        self._presses, self._count = np.zeros((MAX_PRESSES, 4)), 0
        self._answer: tuple[float, float, float] | None = None

    def act(self, probe: Probe, action: Any) -> None:
        values = np.asarray(action, float)
        if values.shape != (3,) or not np.isfinite(values).all():
            raise InputError(f"the action must be three finite numbers, not {action!r}")
        x, y, decision = values.clip(-1, 1).tolist()
        self._answer = (x, y, decision) if abs(decision) > 0.5 or self._count == MAX_PRESSES else None
        if self._answer is None:
            press = probe.press(*probe.home[:2] + (x * SPAN, y * SPAN))
            self._presses[self._count] = 1, x, y, math.log(max(press.stiffness / 1e3 if press else 0, 1e-4))
            self._count += 1

    def observe(self, probe: Probe) -> dict[str, Any]:
        return {"presses": self._presses}

    def finished(self) -> bool:
        return self._answer is not None

    def cost(self) -> float:
        return PRESS_COST if self._answer is None else 0.0

    def judge(self, world: ProbeWorld) -> Outcome:
        if self._answer is None:
            return Outcome()
        (x, y, decision), present = self._answer, bool(self._truth[0])
        miss = SPAN * math.dist((x, y), self._truth[1:])
        right = decision > 0.5 and miss <= TOLERANCE if present else decision < -0.5
        return Outcome(
            float(right),
            True,
            {"is_success": right, "present": present} | ({"miss": miss} if present else {}),
        )

    def sensed_info(self, probe: Probe) -> Info:
        return {"presses": self._count}

    def true_state(self, world: ProbeWorld) -> np.ndarray:
        return np.asarray(self._truth)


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
