"""Running a policy through numbered episodes, which are the same for every policy."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vtsim_agents.grip.policy import GripPolicy
from vtsim_envs.core import Env
from vtsim_envs.grip.episodes import SPLITS
from vtsim_envs.grip.task import AdaptiveGrip
from vtsim_envs.procedures.carry import RATE

_AT_ONCE = 16
_REACTED = 1.1  # times the force when the pouring starts


class Trial(NamedTuple):
    episode: int
    outcome: str
    reward: float
    force: float  # N a pad, the mean in the air; 0 if it was never lifted
    least: float  # N: the mean of the least force that holds, or of the gripper's floor
    reaction: float | None  # s from the start of the pouring until the grip has risen by a tenth
    soft: bool


@dataclass
class Trace:
    """One episode, step by step."""

    episode: int
    rewards: list[float] = field(default_factory=list)
    infos: list[dict[str, Any]] = field(default_factory=list)

    def column(self, name: str) -> np.ndarray:
        return np.array([info[name] for info in self.infos])

    def trial(self, env: Env) -> Trial:
        force, in_air = self.column("normal_force").mean(axis=1), self.column("in_air")
        least = np.maximum(self.column("least_force"), env.forces.low)
        pouring = force[env.episode.fill_tick - 1 :][: RATE * 2 // 3]
        risen = np.flatnonzero(pouring > _REACTED * pouring[:1])
        return Trial(
            self.episode,
            self.infos[-1]["outcome"],
            sum(self.rewards),
            float(force[in_air].sum() / max(in_air.sum(), 1)),
            float(least[in_air].sum() / max(in_air.sum(), 1)),
            int(risen[0]) / RATE if len(risen) else None,
            env.episode.grasp.object.soft is not None,
        )


@dataclass(frozen=True)
class Trials:
    gripper: str = "wsg50"
    difficulty: str = "normal"
    split: str = "test"

    def make(self, policy: GripPolicy, **settings: Any) -> Env:
        settings = policy.env_settings | settings
        env = Env(
            AdaptiveGrip, gripper=self.gripper, difficulty=self.difficulty, split=self.split, **settings
        )
        policy.check(env.forces)
        return env

    def seed(self, episode: int) -> int:
        return episode * len(SPLITS) + SPLITS.index(self.split)

    def run(self, policy: GripPolicy, episodes: Iterable[int]) -> list[Trial]:
        return sorted(trace.trial(env) for trace, env in self.traces(policy, episodes))

    def traces(self, policy: GripPolicy, episodes: Iterable[int]) -> Iterator[tuple[Trace, Env]]:
        """Each as it ends. Several run side by side, so that a network sees a batch."""
        waiting = list(episodes)[::-1]
        with ExitStack() as stack:
            count = min(_AT_ONCE if policy.stateless else 1, len(waiting))
            idle = [stack.enter_context(self.make(policy)) for _ in range(count)]
            running: dict[Env, tuple[Trace, Any]] = {}
            while waiting or running:
                while waiting and idle:
                    env, trace = idle.pop(), Trace(waiting.pop())
                    observation, info = env.reset(seed=self.seed(trace.episode))
                    policy.reset(info)
                    running[env] = trace, observation
                seen = [observation for _, observation in running.values()]
                actions = policy.predict({name: np.array([one[name] for one in seen]) for name in seen[0]})[0]
                for (env, (trace, _)), action in zip(list(running.items()), actions, strict=True):
                    observation, reward, ended, _, info = env.step(action)
                    trace.rewards.append(reward)
                    trace.infos.append(info)
                    running[env] = trace, observation
                    if ended:
                        yield trace, env
                        del running[env]
                        idle.append(env)
