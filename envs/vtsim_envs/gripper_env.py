"""What the gripper's tasks share, in simulation and on a rig. The action is one pad's force."""

from pathlib import Path
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces

from vtsim.errors import check_choice, check_image_size
from vtsim.hardware.grippers import ForceRange
from vtsim.scene.grasp_world import GraspWorld
from vtsim.tactile import Profile, TactileSensor
from vtsim_envs.core.draws import OBS_MODES

Observation = dict[str, np.ndarray]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]
FINGERS = ("tactile_left", "tactile_right")
MARKER_LIMIT = 5.0  # mm


class GripperEnv(gymnasium.Env[Any, np.ndarray]):
    def __init__(
        self,
        obs_mode: str,
        forces: ForceRange,
        sensor: str | Path | Profile,
        image_size: tuple[int, int] | None,
        camera_size: tuple[int, int],
        markers: bool,
        render_mode: str | None,
    ) -> None:
        check_choice("obs_mode", obs_mode, OBS_MODES)
        check_image_size("camera_size", camera_size)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.obs_mode, self.render_mode, self.forces = obs_mode, render_mode, forces
        self.camera_size = camera_size[0], camera_size[1]
        self.sensor = TactileSensor(sensor, image_size, markers)
        self.action_space = spaces.Box(-1, 1, (1,))

    def force_to_action(self, newtons: float) -> np.ndarray:
        return self.forces.to_action(newtons)

    def action_to_force(self, action: Any) -> float:
        return self.forces.to_force(action)

    def _image_spaces(self, sensors: int) -> dict[str, Any]:
        sizes = dict.fromkeys(
            FINGERS[:sensors] if self.obs_mode in ("tactile", "full") else (), self.sensor.image_size
        )
        if self.obs_mode == "full":
            sizes["camera"] = self.camera_size
        return {name: spaces.Box(0, 255, (*size, 3), np.uint8) for name, size in sizes.items()}


def contact_info(world: GraspWorld) -> dict[str, Any]:
    state = world.state
    return {
        "slip": state.slip,
        "width": sum(state.finger_positions.tolist()),
        "normal_force": state.normal_force.copy(),
        "shear_force": state.shear_force.copy(),
        "torque": state.torque.copy(),
        "stick_fraction": state.stick_fraction.copy(),
        "object": world.grasp.object.name,
        "mass": float(world.mass),
        "friction": float(world.grasp.friction),
    }


def side_by_side(images: list[np.ndarray]) -> np.ndarray:
    rows = len(images[0])
    return np.hstack(
        [cv2.resize(image, (round(image.shape[1] * rows / len(image)), rows)) for image in images]
    )
