"""`vtsim/HapticExplore-v0`: press and stroke an object, then name it."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError
from vtsim.scene.probe_world import ProbeWorld
from vtsim.soft import soft_object
from vtsim.soft.catalogue import TABLE_1, TEN
from vtsim_envs.core import Outcome, ProbeTask
from vtsim_envs.core.observations import Observation
from vtsim_envs.core.task import Info, Options
from vtsim_envs.procedures.explore import REACH
from vtsim_envs.procedures.probe import Probe

PRESS, STROKE, ANSWER = range(3)
PLACES, HEADINGS, MAX_MOVES = 5, 4, 20
MOVE_COST = 0.02
_SAMPLES = 32
_SIZE_NOISE = 0.001  # m, as of a depth camera


class HapticExplore(ProbeTask):
    """See docs/probing.md for the spaces, the reward and the options of `reset`."""

    action_space = spaces.MultiDiscrete([3, PLACES, PLACES, HEADINGS, len(TEN)])
    own_spaces = {  # noqa: RUF012
        "features": spaces.Box(-10, 10, (5,)),
        "size": spaces.Box(0, 4, (3,)),
        "wrench": spaces.Box(-200, 200, (_SAMPLES, 6)),
    }
    state_space = spaces.Box(0, 1, (len(TEN),))
    options = rig_options = ("object", "nominal")
    needs_size = True

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        kind = soft_object(
            options.get("object", TEN[rng.integers(5 * (self.soft_model != "condensed"), len(TEN))])
        )
        self.soft = kind if options.get("nominal") else kind.instance(rng)

    def start(self, probe: Probe, rng: np.random.Generator) -> None:
        seen = np.array(self.soft.solid.size) + rng.normal(0, _SIZE_NOISE, 3)
        self._size = seen if self.size is None else np.array(self.size)
        self._stiffness: list[float] = []
        self._frictions: list[np.ndarray] = []
        self._moves, self._wrenches = 0, np.zeros((_SAMPLES, 6))
        self._answer: str | None = None

    def act(self, probe: Probe, action: Any) -> None:
        if np.shape(action) != (5,) or np.asarray(action) not in self.action_space:
            raise InputError(f"the action must be in {self.action_space}, not {action!r}")
        kind, column, row, heading, label = (int(value) for value in action)
        self._answer, self._wrenches = TEN[label] if kind == ANSWER else None, np.zeros((_SAMPLES, 6))
        if kind == ANSWER:
            return
        reach, start = REACH * min(self._size[:2]), probe.ticks
        place = 0.7 * reach * (2 * np.array([column, row]) / (PLACES - 1) - 1)
        if kind == PRESS and (press := probe.press(*probe.home[:2] + place)):
            self._stiffness.append(press.stiffness / 1e3)
        if kind == STROKE:
            frictions = probe.stroke_across(probe.home[:2] + place / 2, reach, heading * math.pi / HEADINGS)
            self._frictions += [frictions] if len(frictions) else []
        wrenches = probe.trace(start)["wrench"][0] * (1, 1, 1, 100, 100, 100)
        self._moves, self._wrenches = (
            self._moves + 1,
            wrenches[np.linspace(0, len(wrenches) - 1, _SAMPLES).astype(int)],
        )

    def observe(self, probe: Probe) -> dict[str, Any]:
        frictions = np.concatenate(self._frictions or [np.zeros(1)])
        stiffness = math.log(max(float(np.mean(self._stiffness or [1])), 1e-4))
        features = (
            len(self._stiffness) / 5,
            len(self._frictions) / 5,
            stiffness,
            frictions.mean(),
            frictions.std(),
        )
        return {"features": features, "size": 10 * self._size, "wrench": self._wrenches}

    def finished(self) -> bool:
        return self._answer is not None or self._moves >= MAX_MOVES

    def cost(self) -> float:
        return MOVE_COST if self._answer is None else 0.0

    def judge(self, world: ProbeWorld) -> Outcome:
        right = self._answer == self.soft.name
        return Outcome(float(right), True, {"is_success": right}) if self.finished() else Outcome()

    def info(self, world: ProbeWorld) -> Info:
        return {"object": self.soft.name}

    def sensed_info(self, probe: Probe) -> Info:
        return {"robot_seconds": probe.ticks * probe.rig.period}

    def true_state(self, world: ProbeWorld) -> list[bool]:
        return [name == self.soft.name for name in TEN]


def scripted_policy(observation: Observation) -> np.ndarray:
    """The paper's procedure: five presses and a stroke. Then the nearest object, by size and by Table 1."""
    presses, strokes, *felt = observation["features"] * (5, 5, 1, 1, 1)
    if round(presses) < 5:
        return np.array([PRESS, *((2, 2), (0, 1), (3, 0), (4, 3), (1, 4))[round(presses)], 0, 0])
    if round(strokes) < 1:
        return np.array([STROKE, 2, 2, 0, 0])
    sizes = np.array([soft_object(name).solid.size for name in TEN])
    misses = np.square((sizes - observation["size"] / 10) / _SIZE_NOISE).sum(axis=1)
    label = int(misses.argmin())
    if label >= 5:
        typical = np.log(TABLE_1)[:, :2]
        label = 5 + int(np.square(typical - (felt[0], math.log(max(felt[1], 0.01)))).sum(axis=1).argmin())
    return np.array([ANSWER, 0, 0, 0, label])
