"""`vtsim/HapticExplore-v0`: press and stroke an object, then name it."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice
from vtsim.soft import soft_object
from vtsim.soft.catalogue import TABLE_1, TEN
from vtsim_envs.probe_env import Observation, ProbeEnv, Step
from vtsim_envs.procedures.explore import REACH

PRESS, STROKE, ANSWER = range(3)
PLACES, HEADINGS, MAX_MOVES = 5, 4, 20
MOVE_COST = 0.02
_SAMPLES = 32
_SIZE_NOISE = 0.001  # m, as of a depth camera


class HapticExploreEnv(ProbeEnv):
    """See docs/probing.md for the spaces, the reward and the options of `reset`."""

    felt = {  # noqa: RUF012
        "features": spaces.Box(-10, 10, (5,)),
        "size": spaces.Box(0, 4, (3,)),
        "wrench": spaces.Box(-200, 200, (_SAMPLES, 6)),
    }
    truth = spaces.Box(0, 1, (len(TEN),))

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.action_space = spaces.MultiDiscrete([3, PLACES, PLACES, HEADINGS, len(TEN)])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        options, rng = options or {}, self.np_random
        for key in options:
            check_choice("option", key, ("object", "nominal"))
        kind = soft_object(
            options.get("object", TEN[rng.integers(5 * (self.soft_model != "condensed"), len(TEN))])
        )
        self._place(kind if options.get("nominal") else kind.instance(rng))
        self._size = np.array(kind.solid.size) + rng.normal(0, _SIZE_NOISE, 3)
        if self.rig is not None and not self.knows_object:
            from vtsim_envs.rigs.probing import object_size

            self._size = np.array(object_size(self.rig))
        self._stiffness: list[float] = []
        self._frictions: list[np.ndarray] = []
        self._moves = 0
        return self._observe(np.zeros((_SAMPLES, 6))), self._info()

    def _step(self, action: np.ndarray) -> Step:
        probe = self.probe
        if np.shape(action) != (5,) or np.asarray(action) not in self.action_space:
            raise InputError(f"the action must be in {self.action_space}, not {action!r}")
        kind, column, row, heading, label = (int(value) for value in action)
        if kind == ANSWER:
            right = TEN[label] == self.soft.name
            return (
                self._observe(np.zeros((_SAMPLES, 6))),
                float(right),
                True,
                False,
                self._info() | {"is_success": right},
            )

        reach, start = REACH * min(self._size[:2]), probe.ticks
        x, y = 0.7 * reach * (2 * np.array([column, row]) / (PLACES - 1) - 1)
        if kind == PRESS and (press := probe.press(*probe.home[:2] + (x, y))):
            self._stiffness.append(press.stiffness / 1e3)
        if kind == STROKE and len(
            frictions := probe.stroke_across(
                probe.home[:2] + (x / 2, y / 2), reach, heading * math.pi / HEADINGS
            )
        ):
            self._frictions.append(frictions)
        wrenches = probe.trace(start)["wrench"][0]
        self._moves += 1
        spent = self._moves >= MAX_MOVES
        samples = wrenches[np.linspace(0, len(wrenches) - 1, _SAMPLES).astype(int)] * (1, 1, 1, 100, 100, 100)
        return (
            self._observe(samples),
            -MOVE_COST,
            spent,
            False,
            self._info() | ({"is_success": False} if spent else {}),
        )

    def _observe(self, wrench: np.ndarray) -> Observation:
        frictions = np.concatenate(self._frictions or [np.zeros(1)])
        stiffness = math.log(max(float(np.mean(self._stiffness or [1])), 1e-4))
        features = (
            len(self._stiffness) / 5,
            len(self._frictions) / 5,
            stiffness,
            frictions.mean(),
            frictions.std(),
        )
        felt = {"features": features, "size": 10 * self._size, "wrench": wrench}
        return self._observation(felt, [name == self.soft.name for name in TEN])

    def _info(self) -> dict[str, Any]:
        known = {"object": self.soft.name} if self.knows_object else {}
        return known | {"robot_seconds": self.probe.ticks * self.probe.rig.period}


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
