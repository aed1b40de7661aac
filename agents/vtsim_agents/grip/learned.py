"""A learned policy: an estimator of the force needed, and a Stable-Baselines3 actor that chooses the grip."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO, SAC
from torch import nn

from vtsim.config import from_mapping
from vtsim.errors import InputError, check_choice, check_count
from vtsim.hardware.grippers import FORCE_RANGES, ForceRange
from vtsim_agents.checkpoints import open_checkpoint
from vtsim_agents.grip.estimator import QUANTILES, SENSES, NeedEstimator, Tensors
from vtsim_agents.grip.policy import Batch, GripPolicy
from vtsim_envs.grip.levels import LEVELS
from vtsim_envs.grip.task import ACTION, HEIGHT, LAGS
from vtsim_envs.procedures.carry import AHEAD

ALGORITHMS: dict[str, Any] = {"ppo": PPO, "sac": SAC}
ACTOR_INPUT = spaces.Box(-np.inf, np.inf, (len(QUANTILES) + 2 * len(LAGS) + AHEAD + 1,))
ACTOR_OUTPUT = spaces.Box(-1, 1, (1,))
NETWORK = {"net_arch": [64, 64]}
# The actor's output spans these logarithms of the grip over the high estimate. SAC explores all of its
# range, so a range as wide as PPO's would have it drop or crush most objects.
_MIDDLE, _REACH = 0.25, {"ppo": 0.6, "sac": 0.2}


@dataclass(frozen=True)
class GripSettings:
    algorithm: str = "ppo"
    sense: str = "markers"
    gripper: str = "wsg50"
    difficulty: str = "normal"
    sensor: str = "gelsight-mini"
    steps_per_epoch: int = 102_400  # of the environment
    validation_episodes: int = 160

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("sense", self.sense, SENSES)
        check_choice("gripper", self.gripper, FORCE_RANGES)
        check_choice("difficulty", self.difficulty, LEVELS)
        check_count("steps_per_epoch", self.steps_per_epoch, 1, 10**8)
        check_count("validation_episodes", self.validation_episodes, 1, 10**5)

    @property
    def obs_mode(self) -> str:
        return "tactile" if self.sense == "tactile" else "markers"


class GripModel(nn.Module):
    def __init__(self, settings: GripSettings, markers: int) -> None:
        super().__init__()
        self.settings, self.markers = settings, markers
        self.estimator = NeedEstimator(settings.sense, markers)
        kind = ALGORITHMS[settings.algorithm].policy_aliases["MlpPolicy"]
        self.actor = kind(ACTOR_INPUT, ACTOR_OUTPUT, lambda _: 0.0, **NETWORK)
        self.steps: torch.Tensor
        self.register_buffer("steps", torch.tensor(0))  # of the environment, so far

    def read(self, observations: Batch) -> Tensors:
        if self.settings.sense == "markers" and (found := observations["markers"].shape[-2]) != self.markers:
            raise InputError(
                f"this policy is for {self.settings.sensor}, with {self.markers} markers, not {found}"
            )
        return self.estimator.inputs({name: torch.as_tensor(part) for name, part in observations.items()})

    @torch.no_grad()
    def actor_input(self, inputs: Tensors) -> np.ndarray:
        estimates, proprio = self.estimator(inputs).numpy(), inputs["proprio"].numpy()
        levels, doubt = proprio[:, :, ACTION], estimates[:, 1:] - estimates[:, :1]
        changes = 5 * (levels[:, :1] - levels[:, 1:])
        parts = 2 * estimates, 5 * doubt, levels[:, :1], changes, 5 * proprio[:, :, HEIGHT]
        return np.hstack([*parts, 4 * inputs["plan"].numpy()[:, :, 1]])

    def grip_factors(self, actor_input: np.ndarray, actor_output: np.ndarray) -> np.ndarray:
        """By which the last command is multiplied."""
        reach = _REACH[self.settings.algorithm]
        return np.asarray(np.exp(actor_input[:, 1] / 2 + _MIDDLE + reach * actor_output[:, 0]))


class LearnedPolicy(GripPolicy):
    def __init__(self, model: GripModel, force_range: ForceRange) -> None:
        super().__init__(force_range, model.settings.obs_mode, sensor=model.settings.sensor)
        self.model = model

    def forces(self, observations: Batch) -> np.ndarray:
        seen = self.model.actor_input(self.model.read(observations))
        return self.commanded(observations) * self.model.grip_factors(
            seen, self.model.actor.predict(seen, deterministic=True)[0]
        )


def load_learned(name: str | Path) -> LearnedPolicy:
    tensors, details = open_checkpoint(name, "grip")
    with torch.random.fork_rng():
        model = GripModel(from_mapping(GripSettings, details["settings"]), details["markers"])
    model.load_state_dict(tensors)
    return LearnedPolicy(model.eval(), ForceRange(*details["force_range"]))
