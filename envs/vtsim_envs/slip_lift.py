"""`vtsim/SlipLift-v0`: close on an object and lift it slowly. The action is the grip force."""

import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice, check_image_size, check_range
from vtsim.scene.catalogue import NAMES
from vtsim.scene.gripper import MAX_FORCE, STROKE
from vtsim.tactile import Profile, TactileSensor
from vtsim_envs.draws import (
    FEM_NAMES,
    MAX_SEED,
    OBS_MODES,
    LookSeeds,
    draw_grasp,
    draw_look,
    find_object,
    grasp_world,
)
from vtsim_envs.procedures.lift import Lift, LiftProcedure
from vtsim_envs.slip_labels import SlipMeter

MIN_FORCE = 0.05  # N
RATE = 30  # Hz
CLOSING_STEPS, LIFTING_STEPS = 10, 50
LIFT = Lift(speed=0.03, duration=1.0)
DROPPED = 0.01  # m of slip that ends an episode
_LOOK_OPTIONS = tuple(field.name for field in fields(LookSeeds))
_OPTIONS = ("object", "mass", "friction", "offset", "nominal", "appearance_seed", *_LOOK_OPTIONS)
_FINGERS = ("tactile_left", "tactile_right")


class SlipLiftEnv(gymnasium.Env[Any, np.ndarray]):
    """See docs/slip-lift.md for the spaces, the reward and the options of `reset`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012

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
        check_choice("obs_mode", obs_mode, OBS_MODES)
        check_image_size("camera_size", camera_size)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.obs_mode, self.render_mode = obs_mode, render_mode
        self._model = TactileSensor(sensor, image_size, markers)
        self._camera_size, self._noise = (camera_size[0], camera_size[1]), noise
        self.world = grasp_world(RATE, sensors, soft_model)
        self._names = NAMES if soft_model == "condensed" else FEM_NAMES
        self._lift: LiftProcedure | None = None

        def images(size: tuple[int, int]) -> spaces.Box:
            return spaces.Box(0, 255, (*size, 3), np.uint8)

        parts: dict[str, spaces.Space[Any]] = {"proprio": spaces.Box(-1, 1, (4,))}
        if obs_mode == "state":
            parts["state"] = spaces.Box(-100, 100, (15,))
        if obs_mode == "markers":
            parts["markers"] = spaces.Box(-5, 5, (sensors, len(self._model.marker_positions), 2))
        if obs_mode in ("tactile", "full"):
            parts |= {name: images(self._model.image_size) for name in _FINGERS[:sensors]}
        if obs_mode == "full":
            parts["camera"] = images(self._camera_size)
        self.observation_space = spaces.Dict(parts)
        self.action_space = spaces.Box(-1, 1, (1,))

    @staticmethod
    def force_to_action(newtons: float) -> np.ndarray:
        """The action for one pad's normal force. The scale is logarithmic, and stops at its ends."""
        check_range("the force", newtons, 0, math.inf, "N")
        share = math.log(min(max(newtons, MIN_FORCE), MAX_FORCE) / MIN_FORCE) / math.log(
            MAX_FORCE / MIN_FORCE
        )
        return np.array([2 * share - 1], np.float32)

    @staticmethod
    def action_to_force(action: Any) -> float:
        values = np.asarray(action, float)
        if values.size != 1 or not math.isfinite(values.item()):
            raise InputError(f"the action must be one finite number, not {action!r}")
        return min(
            MIN_FORCE * (MAX_FORCE / MIN_FORCE) ** ((min(max(values.item(), -1), 1) + 1) / 2), MAX_FORCE
        )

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
        gel = self._model.gel if nominal else self._model.gel.varied(rng)
        own_seeds = {key: options.get(key) for key in _LOOK_OPTIONS}
        seeds = LookSeeds.chosen(options.get("appearance_seed", appearance_seed), **own_seeds)

        self.world.reset(grasp, *draw_look(self._model, gel, self._camera_size, seeds, self._noise))
        self._lift = LiftProcedure(self.world, LIFT, CLOSING_STEPS)
        self._meter = SlipMeter(self.world.state)
        self._action = -1.0
        self._floor = self.world.state.hand_position[2]
        return self._observe(self._lift), self._info()

    def step(self, action: np.ndarray) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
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
        height = (state.hand_position[2] - self._floor) / LIFT.height(2.0)
        proprio = (state.finger_positions.sum() / STROKE, self._action, height, lift.ticks / LIFTING_STEPS)
        observation = {"proprio": np.array(proprio, np.float32).clip(-1, 1)}
        if self.obs_mode == "state":
            grasp = world.grasp
            truth = [grasp.mass, grasp.friction, 1e2 * (grasp.centre_of_mass[1] - grasp.site.y)]
            truth += [*state.normal_force, *state.shear_force.ravel(), *state.stick_fraction]
            truth += [*self._meter.motion * (1e3, 1e3, 180 / math.pi), state.slip]
            observation["state"] = np.array(truth, np.float32).clip(-100, 100)
        elif self.obs_mode == "markers":
            observation["markers"] = (1e3 * world.pads.marker_shifts()[: world.sensors]).clip(-5, 5)
        else:
            observation |= dict(zip(_FINGERS, world.touch.read(), strict=False))
        if self.obs_mode == "full":
            observation["camera"] = world.camera.read()[0]
        return observation

    def _info(self) -> dict[str, Any]:
        state, grasp = self.world.state, self.world.grasp
        return {
            "slip": state.slip,
            "slip_distance": self._meter.distance,
            "slip_angle": self._meter.turn,
            "width": float(state.finger_positions.sum()),
            "normal_force": state.normal_force.copy(),
            "shear_force": state.shear_force.copy(),
            "torque": state.torque.copy(),
            "stick_fraction": state.stick_fraction.copy(),
            "object": grasp.object.name,
            "mass": float(grasp.mass),
            "friction": float(grasp.friction),
        }


def side_by_side(images: list[np.ndarray]) -> np.ndarray:
    rows = len(images[0])
    return np.hstack(
        [cv2.resize(image, (round(image.shape[1] * rows / len(image)), rows)) for image in images]
    )
