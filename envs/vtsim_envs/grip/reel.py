"""What a policy saw and did in one episode, in simulation or on a rig."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vtsim.data.layout import OBSERVED, RGB
from vtsim.data.writer import Reel
from vtsim_envs.core import Env
from vtsim_envs.procedures.carry import STEPS

_UNITS = {"markers": "mm"}


class GripReel:
    """T observations, with T - 1 actions and rewards between them."""

    def __init__(self) -> None:
        self._seen, self._done = Reel(STEPS + 1), Reel(STEPS)

    def play(self, env: Env, policy: Any, **reset: Any) -> Iterator[dict[str, Any]]:
        """The `info` of each frame. `policy` has Stable-Baselines3's `predict`, and perhaps `reset(info)`."""
        (observation, info), ended, memory, force = env.reset(**reset), False, None, 0.0
        if hasattr(policy, "reset"):
            policy.reset(info)
        while True:
            self._seen.add(
                {
                    OBSERVED + name: (
                        part,
                        RGB if part.dtype == np.uint8 else _UNITS.get(name, "as observed"),
                    )
                    for name, part in observation.items()
                }
                | {"commanded_force": (force, "N")}
            )
            yield info
            if ended:
                return
            action, memory = policy.predict(observation, state=memory, deterministic=True)
            observation, reward, ended, _, info = env.step(action)
            force, action = env.action_to_force(action), np.array(action, np.float32).reshape(1).clip(-1, 1)
            self._done.add({"action": (action, "-1 to 1"), "reward": (float(reward), "1")})

    @property
    def arrays(self) -> dict[str, tuple[np.ndarray, str]]:
        return self._seen.arrays | self._done.arrays
