"""What every grip policy offers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim.hardware.grippers import ForceRange
from vtsim_envs.grip.task import ACTION

Batch = Mapping[str, np.ndarray]
_NEEDS = {"state": "state", "markers": "markers", "tactile": "tactile_left"}


class GripPolicy:
    """Subclass it and write `forces`. `env_settings` are what it needs of `gym.make`."""

    stateless = True  # else it takes one environment, and `reset` at the start of each episode

    def __init__(self, force_range: ForceRange, obs_mode: str = "markers", **env_settings: Any) -> None:
        self.force_range, self.env_settings = force_range, {"obs_mode": obs_mode, **env_settings}

    def reset(self, info: Mapping[str, Any]) -> None:
        """`info` is from the environment's `reset`."""

    def forces(self, observations: Batch) -> np.ndarray:
        """Newtons a pad, for each of a batch."""
        raise NotImplementedError

    def predict(
        self, observation: Batch, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """As in Stable-Baselines3: the action for one observation, or the actions for a batch."""
        mode = self.env_settings["obs_mode"]
        if not isinstance(observation, Mapping) or not {"plan", _NEEDS[mode]} <= set(observation):
            raise InputError(
                f'this policy takes observations of vtsim/AdaptiveGrip-v0 with obs_mode="{mode}"'
            )
        single = np.ndim(observation["proprio"]) == 2
        batch = (
            {name: np.asarray(part)[None] for name, part in observation.items()} if single else observation
        )
        if not self.stateless and len(batch["proprio"]) > 1:
            raise InputError("this policy remembers its episode, so it takes one environment at a time")
        actions = np.array(
            [[self.force_range.level(force)] for force in self.forces(batch).tolist()], np.float32
        )
        return actions[0] if single else actions, None

    def check(self, force_range: ForceRange) -> None:
        """An action means another force on another gripper."""
        if force_range != self.force_range:
            raise InputError(
                f"this policy is for {self.force_range} a pad, and the gripper spans {force_range}"
            )

    def commanded(self, observations: Batch) -> np.ndarray:
        """The last command, in newtons."""
        low, high = self.force_range.low, self.force_range.high
        return np.asarray(low * (high / low) ** ((observations["proprio"][:, 0, ACTION] + 1) / 2))
