"""`vtsim/SlipLift-v0`: close on an object and lift it slowly. The action is the grip force."""

import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from vtsim.errors import check_choice
from vtsim.hardware.grippers import ForceRange
from vtsim.objects.catalogue import NAMES
from vtsim.scene.gripper import MAX_FORCE, STROKE
from vtsim.tactile import Profile
from vtsim_envs.core.draws import (
    FEM_NAMES,
    MAX_SEED,
    LookSeeds,
    draw_grasp,
    draw_look,
    find_object,
    grasp_world,
)
from vtsim_envs.core.slip_labels import SlipMeter
from vtsim_envs.gripper_env import (
    FINGERS,
    MARKER_LIMIT,
    GripperEnv,
    Observation,
    Step,
    contact_info,
    side_by_side,
)
from vtsim_envs.procedures.lift import Lift, LiftProcedure

FORCES = ForceRange(0.05, MAX_FORCE)
RATE = 30  # Hz
CLOSING_STEPS, LIFTING_STEPS = 10, 50
LIFT = Lift(speed=0.03, duration=1.0)
DROPPED = 0.01  # m of slip that ends an episode
_LOOK_OPTIONS = tuple(field.name for field in fields(LookSeeds))
_OPTIONS = ("object", "mass", "friction", "offset", "nominal", "appearance_seed", *_LOOK_OPTIONS)


class SlipLiftTask(GripperEnv):
    """What the task is in simulation and on a rig alike."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012
    force_to_action, action_to_force = staticmethod(FORCES.to_action), staticmethod(FORCES.to_force)

    def __init__(
        self,
        obs_mode: str,
        sensor: str | Path | Profile,
        image_size: tuple[int, int] | None,
        camera_size: tuple[int, int],
        sensors: int,
        markers: bool,
        render_mode: str | None,
    ) -> None:
        super().__init__(obs_mode, FORCES, sensor, image_size, camera_size, markers, render_mode)
        parts = {"proprio": spaces.Box(-1, 1, (4,))}
        if obs_mode == "state":
            parts["state"] = spaces.Box(-100, 100, (15,))
        if obs_mode == "markers":
            shape = sensors, len(self.sensor.marker_positions), 2
            parts["markers"] = spaces.Box(-MARKER_LIMIT, MARKER_LIMIT, shape)
        self.observation_space = spaces.Dict(parts | self._image_spaces(sensors))
        self._lift: LiftProcedure | None = None
        self._action = -1.0

    def _own_senses(self, lift: LiftProcedure, width: float, height: float) -> Observation:
        proprio = width / STROKE, self._action, height / LIFT.height(2.0), lift.ticks / LIFTING_STEPS
        return {"proprio": np.array(proprio, np.float32).clip(-1, 1)}


class SlipLiftEnv(SlipLiftTask):
    """See docs/slip-lift.md for the spaces, the reward and the options of `reset`."""

    def __init__(
        self,
        obs_mode: str = "markers",
        sensor: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        camera_size: tuple[int, int] = (240, 320),
        sensors: int = 2,
        markers: bool = True,
        noise: bool = True,
        soft_model: str = "condensed",
        render_mode: str | None = None,
    ) -> None:
        self.world, self._noise = grasp_world(RATE, sensors, soft_model), noise
        super().__init__(obs_mode, sensor, image_size, camera_size, sensors, markers, render_mode)
        self._names = NAMES if soft_model == "condensed" else FEM_NAMES

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        for key in options:
            check_choice("option", key, _OPTIONS)
        rng, nominal = self.np_random, bool(options.get("nominal"))
        name, appearance_seed = self._names[rng.integers(len(self._names))], int(rng.integers(MAX_SEED))
        body = find_object(options.get("object", name), None if nominal else rng)
        grasp = draw_grasp(body, rng, nominal, options.get("offset"))
        grasp = replace(grasp, **{key: options[key] for key in ("mass", "friction") if key in options})
        gel = self.sensor.gel if nominal else self.sensor.gel.varied(rng)
        own_seeds = {key: options.get(key) for key in _LOOK_OPTIONS}
        seeds = LookSeeds.chosen(options.get("appearance_seed", appearance_seed), **own_seeds)

        self.world.reset(grasp, *draw_look(self.sensor, gel, self.camera_size, seeds, self._noise))
        self._lift = LiftProcedure(self.world, LIFT, CLOSING_STEPS)
        self._meter = SlipMeter(self.world.state)
        self._action = -1.0
        self._floor = self.world.state.hand_position[2]
        return self._observe(self._lift), self._info()

    def step(self, action: np.ndarray) -> Step:
        if self._lift is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        force = self.action_to_force(action)
        self._action = float(self.force_to_action(force)[0])
        self.world.gripper.grip(force)
        self._lift.advance()
        before = self._meter.distance
        if self._lift.ticks <= 0:  # squaring up between the closing pads is not slip
            self._meter = SlipMeter(self.world.state)
        else:
            self._meter.update(self.world.state)

        reward = -1e3 * (self._meter.distance - before) / 10 - 0.005 * (self._action + 1)
        info = self._info()
        terminated = self._lift.ticks >= LIFTING_STEPS or self._meter.distance > DROPPED
        if terminated:
            info["is_success"] = self._meter.stable and self._meter.distance <= DROPPED
            reward += float(info["is_success"])
        return self._observe(self._lift), reward, terminated, False, info

    def render(self) -> Any:
        """The camera, then each sensor at the same height."""
        if self.render_mode is None or self._lift is None:
            return None
        return side_by_side([self.world.camera.frame().rgb, *self.world.touch.frame()[0]])

    def close(self) -> None:
        self._lift = None
        self.world.close()

    def _observe(self, lift: LiftProcedure) -> dict[str, np.ndarray]:
        world, state = self.world, self.world.state
        observation = self._own_senses(
            lift, state.finger_positions.sum(), state.hand_position[2] - self._floor
        )
        if self.obs_mode == "state":
            grasp = world.grasp
            truth = [grasp.mass, grasp.friction, 1e2 * (grasp.centre_of_mass[1] - grasp.site.y)]
            truth += [*state.normal_force, *state.shear_force.ravel(), *state.stick_fraction]
            truth += [*self._meter.motion * (1e3, 1e3, 180 / math.pi), state.slip]
            observation["state"] = np.array(truth, np.float32).clip(-100, 100)
        elif self.obs_mode == "markers":
            observation["markers"] = (1e3 * world.pads.marker_shifts()[: world.sensors]).clip(
                -MARKER_LIMIT, MARKER_LIMIT
            )
        else:
            observation |= dict(zip(FINGERS, world.touch.read(), strict=False))
        if self.obs_mode == "full":
            observation["camera"] = world.camera.read()[0]
        return observation

    def _info(self) -> dict[str, Any]:
        return contact_info(self.world) | {
            "slip_distance": self._meter.distance,
            "slip_angle": self._meter.turn,
        }
