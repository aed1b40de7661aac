"""The task in simulation. See docs/adaptive-grip.md."""

import math
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from vtsim.errors import check_choice, check_count, check_range
from vtsim.scene.grasp_world import GraspWorld
from vtsim.scene.gripper import Drive
from vtsim.tactile import Profile
from vtsim_envs.core.draws import MAX_SEED, LookSeeds, draw_look
from vtsim_envs.grip.actuator import SLEW, Actuator
from vtsim_envs.grip.episodes import SOFT_SHARE, SPLITS, UNITS, draw_episode, draw_name, least_force
from vtsim_envs.grip.levels import LEVELS, SUITED
from vtsim_envs.grip.task import GripTask
from vtsim_envs.gripper_env import FINGERS, MARKER_LIMIT, Observation, Step, contact_info, side_by_side
from vtsim_envs.procedures import carry
from vtsim_envs.procedures.carry import AHEAD, RATE, STEPS

SLID, DROPPED = 0.005, 0.015  # m of slip
RESOLUTION = 12  # solver cells along a pad: finer than its markers
# The reward's charges: a mm of slip, a step at e times the least force, a step at 10% strain, and failing.
SLIP_COST, FORCE_COST, DEFORMATION_COST, FAILURE_COST, SUCCESS_REWARD = 0.2, 0.025, 0.005, 5.0, 5.0
_OPTIONS = ("object", "mass", "friction", "strength", "nominal", "appearance_seed")
SQUEEZING_SPEED = 0.1  # m/s
_EXPLORATION_ERROR = 0.15  # a hard tip cannot feel how friction on a gel varies, 14% among the soft objects


class AdaptiveGripEnv(GripTask):
    def __init__(
        self,
        obs_mode: str = "markers",
        gripper: str = "wsg50",
        difficulty: str = "normal",
        split: str = "train",
        soft_share: float = SOFT_SHARE,
        sensor: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        camera_size: tuple[int, int] = (64, 64),
        noise: bool = True,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(obs_mode, gripper, sensor, image_size, camera_size, render_mode)
        check_choice("difficulty", difficulty, LEVELS)
        check_choice("split", split, SPLITS)
        check_range("soft_share", soft_share, 0, 1)
        self.level, self.split, self._soft_share, self._noise = LEVELS[difficulty], split, soft_share, noise
        self.world = GraspWorld(RATE, 2, RESOLUTION, Drive(self.forces.high, SQUEEZING_SPEED))
        self._started = self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        options = options or {}
        for key in options:
            check_choice("option", key, _OPTIONS)
        check_count("appearance_seed", options.get("appearance_seed", 0), 0, MAX_SEED)
        super().reset(seed=seed)
        self._running, rng, level = False, self.np_random, self.level
        name, unit = draw_name(rng, self.split, self._soft_share), int(rng.choice(UNITS[self.split]))
        drawn, motor, self._sensing = (np.random.default_rng(n) for n in rng.integers(MAX_SEED, size=3))
        self.episode = episode = draw_episode(drawn, self.gripper, level, {"object": name} | options)
        nominal = bool(options.get("nominal"))

        gel = self.sensor.gel if nominal else self.sensor.gel.varied(np.random.default_rng([unit, 8]))
        gel = replace(gel, youngs_modulus=gel.youngs_modulus * SUITED[self.gripper].gel)
        look = options.get("appearance_seed", int(self._sensing.integers(MAX_SEED)))
        seeds = LookSeeds.chosen(look, sensor_seed=options.get("appearance_seed", unit))
        sensor, appearance = draw_look(self.sensor, gel, self.camera_size, seeds, self._noise)
        self.world.reset(episode.grasp, sensor, appearance)
        self._actuator = Actuator(self.forces, replace(level, force_noise=0) if nominal else level, motor)
        self._loads, self._torques = (column.tolist() for column in episode.loads())
        self._masses, self._taps = episode.masses.tolist(), episode.taps.tolist()
        self._targets = self.world.state.hand_position + episode.carry.path
        self._start(episode.carry, float(self.world.state.finger_positions.sum()))
        self._late: deque[np.ndarray] = deque(maxlen=level.latency + 1)
        self._bounds = [(1e3 * edge).clip(-MARKER_LIMIT, MARKER_LIMIT) for edge in sensor.marker_bounds]
        self._slip = self._slip_before = self._strain = 0.0
        self._least, self._outcome = 0.0, ""
        self._started = self._running = True

        # What a look and a probe would tell of it beforehand.
        stiffness, friction = np.exp(drawn.normal(0, _EXPLORATION_ERROR, 2)).tolist()
        explored = {
            "explored_stiffness": episode.stiffness * stiffness,
            "explored_friction": episode.grasp.friction * friction,
            "typical_mass": episode.typical_mass,
        }
        return self._observe(), self._info() | explored | {"unit": unit}

    def step(self, action: np.ndarray) -> Step:
        if not self._running:
            raise gymnasium.error.ResetNeeded("call reset before step, and after an episode has ended")
        command, world = self.forces.to_force(action), self.world
        self._level = self.forces.level(command)
        self._tick = tick = self._tick + 1
        world.gripper.grip(self._actuator(command))
        world.arm.move_to(self._targets[tick])
        world.fill(self._masses[tick])
        world.push = 0.0, 0.0, -self._taps[tick]
        world.tick()

        state, before = world.state, self._slip
        if tick <= (carry.LOAD + 0.1) * RATE:  # squaring up between the closing pads is not slip
            self._slip_before = state.slip_distance
        self._slip = state.slip_distance - self._slip_before
        self._strain = 0.0 if world.squeeze is None else 2 * world.squeeze.depth / world.grasp.site.width
        self._least = self._needs(tick)
        if state.on_table:  # the pads carry only part of its weight
            self._least *= min(abs(float(state.shear_force[:, 0].sum())) / self._loads[tick], 1)
        force = max(state.normal_force.tolist())

        failed_before = bool(self._outcome)
        if force > self.episode.strength:
            self._outcome = "crushed"
        elif self._slip > SLID:
            self._outcome = "dropped" if self._slip > DROPPED or force <= 0 else "slid"
        landed = tick == STEPS or (state.on_table and tick > carry.LOWER * RATE)
        terminated = landed or self._outcome in ("crushed", "dropped")
        terms = {
            "reward_slip": -SLIP_COST * 1e3 * (min(self._slip, SLID) - min(before, SLID)),
            "reward_force": -FORCE_COST * math.log(max(force / max(self._least, self.forces.low), 1)),
            "reward_deformation": -DEFORMATION_COST * self._strain / 0.1,
            "reward_outcome": -FAILURE_COST if self._outcome and not failed_before else 0.0,
        }
        info = self._info()
        if terminated:
            terms["reward_outcome"] += SUCCESS_REWARD * (not self._outcome)
            info |= {"is_success": not self._outcome, "outcome": self._outcome or "success"}
            self._running = False
        return self._observe(), sum(terms.values()), terminated, False, info | terms

    def render(self) -> Any:
        """The camera, then each sensor at the same height."""
        if self.render_mode is None or not self._started:
            return None
        return side_by_side([self.world.camera.frame((240, 320)).rgb, *self.world.touch.frame()[0]])

    def close(self) -> None:
        self._started = self._running = False
        self.world.close()

    def _needs(self, tick: int) -> float:
        radius = max(self.world.patch_radius, 0.002)
        return float(least_force(self._loads[tick], self._torques[tick], self.world.friction, radius))

    def _needs_ahead(self) -> float:
        """The least command now that will hold, given the actuator's delay and its slew."""
        first, slew = self._tick + 1 + self.level.delay, SLEW * self.forces.high
        ticks = range(max(first - 1, int((carry.LOAD + 0.1) * RATE)), self._tick + 1 + AHEAD)
        return max([self._needs(t) - slew * max(t - first, 0) for t in ticks] + [0.0])

    def _observe(self) -> Observation:
        world, state = self.world, self.world.state
        left, right = state.finger_positions.tolist()
        observation = self._own_senses(left + right, float(state.hand_position[2]) - world.grasp.site.z)
        if self.obs_mode == "state":
            truth = [world.mass, world.friction, self.episode.strength, self._least, self._needs_ahead()]
            truth += state.normal_force.tolist() + state.shear_force.ravel().tolist()
            truth += [*state.stick_fraction.tolist(), 1e3 * self._slip, self._strain]
            observation["state"] = np.array([min(max(value, -1e3), 1e3) for value in truth], np.float32)
        elif self.obs_mode == "markers":
            shifts = 1e3 * world.pads.marker_shifts()
            if self._noise:
                shifts += (
                    1e3 * self.level.marker_noise * self._sensing.standard_normal(shifts.shape, np.float32)
                )
            # A marker that leaves the image is last seen at its edge.
            self._late.append(np.minimum(np.maximum(shifts, self._bounds[0]), self._bounds[1]))
            observation["markers"] = self._markers.push(self._late[0])
        else:
            self._late.append(world.touch.read())
            observation |= dict(zip(FINGERS, self._late[0].copy(), strict=True))
        if self.obs_mode == "full":
            observation["camera"] = world.camera.read()[0]
        return observation

    def _info(self) -> dict[str, Any]:
        return contact_info(self.world) | {
            "slip_distance": self._slip,
            "least_force": self._least,
            "strength": self.episode.strength,
            "strain": self._strain,
            "in_air": self._tick > 0 and not self.world.state.on_table,
        }
