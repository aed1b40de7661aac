"""`vtsim train grip`. The actor learns from reward, and between its rollouts the estimator from the truth."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from threadpoolctl import threadpool_limits

from vtsim.hardware.grippers import FORCE_RANGES
from vtsim.tactile import TactileSensor
from vtsim_agents.grip.estimator import pinball_loss
from vtsim_agents.grip.learned import ALGORITHMS, NETWORK, GripModel, GripSettings, LearnedPolicy
from vtsim_agents.grip.practice import ENVS, Practice
from vtsim_agents.grip.trials import Trials
from vtsim_agents.training import Schedule, Task, changed, claim_run, fit

_ROLLOUT = 128 * ENVS  # steps between updates
_BATCHES = {"markers": 96, "tactile": 32, "none": 16}  # of the estimator, after each rollout
_PRESETS = {
    "smoke": (GripSettings(steps_per_epoch=_ROLLOUT, validation_episodes=4), 1),
    "cpu": (GripSettings(), 9),
    "paper": (GripSettings(validation_episodes=500), 30),
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "ppo": {"n_steps": _ROLLOUT // ENVS, "batch_size": 512, "n_epochs": 4, "gae_lambda": 0.9},
    "sac": {"buffer_size": 200_000, "n_steps": 4, "batch_size": 256, "ent_coef": 0.01},
}
_ACTOR_RATE = 0.2  # of the estimator's learning rate
_DISCOUNT = 0.95


def train_grip(out: Path, preset: str, changes: Mapping[str, Any], progress: bool = False) -> dict[str, Any]:
    settings, epochs = _PRESETS[preset]
    schedule = Schedule(epochs, batch_size=128, learning_rate=2.5e-3, weight_decay=0.05, anneal=True)
    settings, schedule = changed(settings, schedule, changes, ["samples_per_epoch"])
    forces, markers = (
        FORCE_RANGES[settings.gripper],
        len(TactileSensor(settings.sensor, markers=True).marker_positions),
    )
    details = {
        "task": "grip",
        "settings": asdict(settings),
        "force_range": astuple(forces),
        "markers": markers,
    }
    rollouts = -(-settings.steps_per_epoch // _ROLLOUT)
    all_steps = schedule.epochs * rollouts * _ROLLOUT
    torch.manual_seed(schedule.seed)
    policy = LearnedPolicy(model := GripModel(settings, markers), forces)
    trials = Trials(settings.gripper, settings.difficulty, "val")

    with (
        threadpool_limits(1),  # the networks are too small to share
        claim_run(out, details, schedule),
        closing(Practice(policy, np.random.default_rng(schedule.seed))) as practice,
    ):
        learner = ALGORITHMS[settings.algorithm](
            "MlpPolicy",
            practice,
            lambda _: _ACTOR_RATE * schedule.rate_at(min(int(model.steps) / all_steps, 1)),
            gamma=_DISCOUNT,
            policy_kwargs=NETWORK | {"log_std_init": -1.7},
            device="cpu",
            **_OPTIONS[settings.algorithm],
        )
        learner.set_logger(Logger(None, []))
        model.actor = learner.policy

        def losses(rng: np.random.Generator) -> Iterator[torch.Tensor]:
            if not learner.num_timesteps:
                learner.set_random_seed(int(rng.integers(2**31)))
            # Steps are not saved, so a resumed run first gathers an epoch's worth again.
            regained = rollouts * _ROLLOUT if model.steps and not learner.num_timesteps else 0
            for rollout in range(rollouts):
                with torch.autocast("cpu", enabled=False):
                    learner.learn(_ROLLOUT + regained * (rollout == 0), reset_num_timesteps=False)
                model.steps += _ROLLOUT
                for _ in range(_BATCHES[settings.sense]):
                    batch = practice.replay.sample(schedule.batch_size)
                    with torch.autocast("cpu", enabled=False):
                        loss = pinball_loss(model.estimator(batch), batch["need"])
                    yield loss

        def validate() -> tuple[float, float]:
            rows = trials.run(policy, range(settings.validation_episodes))
            return float(np.mean([row.outcome != "success" for row in rows])), float(
                np.mean([row.reward for row in rows])
            )

        task = Task(rollouts * _BATCHES[settings.sense], losses, validate)
        return fit(model, task, schedule, out, details, progress) | {"steps": int(model.steps)}
