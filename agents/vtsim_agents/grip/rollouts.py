"""A policy's episodes as a dataset. Episode i depends on the policy, the config, the seed and i alone."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data.layout import RGB, Manifest
from vtsim.data.writer import Recording, Reel
from vtsim.errors import check_choice, check_count
from vtsim.soft import Diverged
from vtsim_agents.grip.policy import GripPolicy
from vtsim_agents.grip.registry import find_policy, identity
from vtsim_envs.core import Env
from vtsim_envs.core.draws import MAX_SEED
from vtsim_envs.core.slip_labels import SlipMeter, grasp_truth
from vtsim_envs.generation.run import Workforce, fill
from vtsim_envs.generation.shards import Recipe
from vtsim_envs.grip.episodes import SPLITS
from vtsim_envs.grip.reel import GripReel
from vtsim_envs.grip.task import AdaptiveGrip
from vtsim_envs.procedures.carry import RATE, STEPS


@dataclass(frozen=True)
class RolloutConfig:
    gripper: str = "wsg50"
    difficulty: str = "normal"
    split: str = "train"
    obs_mode: str = "markers"  # for a policy that doesn't state its own
    images: bool = False  # also store what the sensors and the camera see
    shard_size: int = 16
    jpeg_quality: int | None = None

    def __post_init__(self) -> None:
        check_choice("split", self.split, SPLITS)
        check_count("shard_size", self.shard_size, 1, 1000)


@dataclass(frozen=True, eq=False)
class Rollouts(Recipe):
    policy: Any  # a name, or anything with Stable-Baselines3's `predict`
    config: RolloutConfig
    seed: int

    @contextmanager
    def open(self) -> Iterator[Callable[[int], Recording]]:
        config, policy = self.config, self.policy
        policy = find_policy(policy, config.gripper, {}) if isinstance(policy, str | Path) else policy
        settings: dict[str, Any] = getattr(policy, "env_settings", {"obs_mode": config.obs_mode})
        with Env(
            AdaptiveGrip, gripper=config.gripper, difficulty=config.difficulty, split=config.split, **settings
        ) as env:
            if isinstance(policy, GripPolicy):
                policy.check(env.forces)
            yield partial(self._play, env, policy)

    def _play(self, env: Env, policy: Any, index: int) -> Recording:
        seed = int(
            np.random.default_rng([self.seed, index, SPLITS.index(self.config.split)]).integers(MAX_SEED)
        )
        reel, truth, world = GripReel(), Reel(STEPS + 1), env.world
        for info in reel.play(env, policy, seed=seed):
            if not truth.frames:
                meter = SlipMeter(world.grasp)
            meter.update(world.grasp)
            frame = grasp_truth(world, meter) | {"slip_distance": (info["slip_distance"], "m")}
            frame |= {"least_force": (info["least_force"], "N"), "mass": (info["mass"], "kg")}
            frame |= {
                "markers": (world.touch.marker_shifts(), "m"),
                "camera_pose": (world.camera.pose, "4x4, m"),
            }
            if self.config.images:
                # Without noise, whose draws would change what the policy observes.
                frame["tactile"] = world.touch.frame()[0], RGB
                frame["vision"] = world.camera.frame((96, 128)).rgb, RGB
            truth.add(frame)
        if env.flattened:
            raise Diverged(
                f"the policy squeezes {info['object']} flat in episode {index}, which can't be simulated"
            )
        arrays = reel.arrays | truth.arrays | {"marker_positions": (env.sensor.marker_positions, "m")}
        attributes = {name: info[name] for name in ("object", "outcome", "friction")} | {
            "strength_n": info["strength"],
            "mass_kg": env.episode.grasp.mass,
            "split": self.config.split,
            "frames": truth.frames,
            "seed": seed,
        }
        return Recording(arrays | {"time": (np.arange(truth.frames) / RATE, "s")}, attributes)


def record_rollouts(
    policy: Any,
    out: str | Path,
    episodes: int,
    seed: int = 0,
    config: RolloutConfig | None = None,
    workers: Workforce | int | None = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """A policy that is given as an object can't be recognised later, so its dataset can't be extended."""
    config = config or RolloutConfig()
    recipe = Rollouts(policy, config, seed)
    with recipe.open():  # refused before the folder is made
        name = identity(policy) if isinstance(policy, str | Path) else f"unnamed {secrets.token_hex(6)}"
    manifest = Manifest("grip", asdict(config) | {"policy": name}, seed, episodes, config.shard_size, {})
    return fill(Path(out), manifest, recipe, 5e6 if config.images else 8e5, workers, progress)
