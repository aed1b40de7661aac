"""The environments as the actor meets them in training, and what the estimator learns from on the way."""

from collections import deque
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper

from vtsim_agents.grip.estimator import Tensors
from vtsim_agents.grip.learned import ACTOR_INPUT, ACTOR_OUTPUT, LearnedPolicy
from vtsim_envs.core import Env
from vtsim_envs.grip.task import AdaptiveGrip

ENVS = 16
_HORIZON = 4  # ticks: the latency, the actuator's delay, and one to spare
_REPLAY_BYTES = 600 << 20
_SLIGHTEST = 0.5  # of the gripper's least force: a smaller need makes no difference


class _Brief(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A vector environment copies each `info` in depth, which would cost a tenth of the step."""

    def step(self, action: Any) -> Any:
        *step, info = self.env.step(action)
        return *step, {"least_force": info["least_force"], "in_air": info["in_air"]}


class Replay:
    """An even sample of the steps so far."""

    def __init__(self, example: Tensors, rng: np.random.Generator) -> None:
        capacity = min(_REPLAY_BYTES // sum(part[0].nbytes for part in example.values()), 300_000)
        self._rows = {name: part.new_empty((capacity, *part.shape[1:])) for name, part in example.items()}
        self._capacity, self._rng, self.offered = capacity, rng, 0

    def offer(self, rows: Tensors) -> None:
        numbers = self.offered + np.arange(ENVS)
        places = torch.from_numpy(
            np.where(numbers < self._capacity, numbers, self._rng.integers(numbers + 1))
        )
        kept = places < self._capacity
        for name, part in rows.items():
            self._rows[name][places[kept]] = part[kept]
        self.offered += ENVS

    def sample(self, count: int) -> Tensors:
        chosen = torch.from_numpy(self._rng.integers(min(self.offered, self._capacity), size=count))
        return {name: part.index_select(0, chosen) for name, part in self._rows.items()}


class Practice(VecEnvWrapper):
    def __init__(self, policy: LearnedPolicy, rng: np.random.Generator) -> None:
        self._policy, self._rng, self._model = policy, rng, policy.model
        settings = self._model.settings

        def make() -> gymnasium.Env[Any, Any]:
            return _Brief(
                Env(
                    AdaptiveGrip,
                    gripper=settings.gripper,
                    difficulty=settings.difficulty,
                    **policy.env_settings,
                )
            )

        super().__init__(DummyVecEnv([make] * ENVS), ACTOR_INPUT, ACTOR_OUTPUT)
        self._recent: deque[tuple[Tensors, np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=_HORIZON)

    def reset(self) -> np.ndarray:
        self._see(self.venv.reset())
        self.replay = Replay(self._inputs | {"need": torch.zeros(ENVS)}, self._rng)
        return self._seen

    def step_async(self, actions: np.ndarray) -> None:
        forces = self._commanded * self._model.grip_factors(self._seen, actions)
        self.venv.step_async(np.array([[self._policy.force_range.level(force)] for force in forces.tolist()]))

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        least, in_air = (np.array([info[name] for info in infos]) for name in ("least_force", "in_air"))
        # On the table it can't fall, and guessing its weight there would crush the light ones.
        self._recent.append((self._inputs, self._commanded, least, in_air & ~dones))
        if len(self._recent) == _HORIZON:
            self._label_oldest()
        self._see(observations)
        # Episodes end and are never cut short, so no learner looks at the last observation.
        return self._seen, rewards, dones, [{} for _ in infos]

    def _see(self, observations: Any) -> None:
        self._inputs, self._commanded = self._model.read(observations), self._policy.commanded(observations)
        self._seen = self._model.actor_input(self._inputs)

    def _label_oldest(self) -> None:
        need, running = np.full(ENVS, _SLIGHTEST * self._policy.force_range.low), np.ones(ENVS, bool)
        for _, _, least, going_on in self._recent:
            need, running = np.maximum(need, least * running), running & going_on
        inputs, commanded, _, _ = self._recent[0]
        self.replay.offer(inputs | {"need": torch.from_numpy(np.log(need / commanded)).float()})
