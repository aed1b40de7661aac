"""What the task is in simulation and on a rig alike: its spaces, its path and its observations."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import check_choice
from vtsim.hardware.grippers import FORCE_RANGES
from vtsim.scene.gripper import STROKE
from vtsim.tactile import Profile, load_profile
from vtsim_envs.gripper_env import MARKER_LIMIT, GripperEnv, Observation
from vtsim_envs.procedures.carry import AHEAD, RATE, TIMES, Carry

LAGS = np.array([0, 1, 2, 4, 8])  # ticks before the newest, for each row of `markers` and `proprio`
ACTION, WIDTH, HEIGHT = range(3)  # columns of `proprio`
HEIGHT_UNIT, PLAN_UNIT = 0.25, 10.0  # m and m/s^2
_SHORT_SIDE = 60  # pixels of the default image, which shows the whole sensor
STATE = (
    "mass", "friction", "strength", "least_force", "least_force_ahead", "normal_left", "normal_right",
    "shear_left_x", "shear_left_y", "shear_right_x", "shear_right_y", "stick_left", "stick_right",
    "slip_mm", "strain",
)  # fmt: skip


class History:
    """Rows at `LAGS`, newest first. Before the first tick they repeat the first."""

    def __init__(self, first: Any) -> None:
        self._rows = np.empty((LAGS[-1] + len(TIMES), *np.shape(first)), np.float32)
        self._rows[: LAGS[-1]], self._newest = first, LAGS[-1] - 1

    def push(self, row: Any) -> np.ndarray:
        self._newest += 1
        self._rows[self._newest] = row
        return self._rows.take(self._newest - LAGS, axis=0)


class GripTask(GripperEnv):
    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012

    def __init__(
        self,
        obs_mode: str,
        gripper: str,
        sensor: str | Path | Profile,
        image_size: tuple[int, int] | None,
        camera_size: tuple[int, int],
        render_mode: str | None,
    ) -> None:
        check_choice("gripper", gripper, FORCE_RANGES)
        sensor = sensor if isinstance(sensor, Profile) else load_profile(sensor)
        if image_size is None:
            rows, columns = (round(side * _SHORT_SIDE / min(sensor.image_size)) for side in sensor.image_size)
            image_size = rows, columns
        super().__init__(obs_mode, FORCE_RANGES[gripper], sensor, image_size, camera_size, True, render_mode)
        self.gripper = gripper
        parts = {"proprio": spaces.Box(-1, 1, (len(LAGS), 3)), "plan": spaces.Box(-1, 1, (AHEAD, 2))}
        if obs_mode == "state":
            parts["state"] = spaces.Box(-1e3, 1e3, (len(STATE),))
        if obs_mode == "markers":
            shape = len(LAGS), 2, len(self.sensor.marker_positions), 2
            parts["markers"] = spaces.Box(-MARKER_LIMIT, MARKER_LIMIT, shape)
        self.observation_space = spaces.Dict(parts | self._image_spaces(2))

    def _start(self, carry: Carry, width: float) -> None:
        self._carry, self._tick, self._level = carry, 0, -1.0
        self._plan = (carry.acceleration[:, 1:] / PLAN_UNIT).astype(np.float32).clip(-1, 1)
        self._proprio = History((-1.0, min(width / STROKE, 1), 0.0))
        self._markers = History(np.zeros((2, len(self.sensor.marker_positions), 2)))

    def _own_senses(self, width: float, height: float) -> Observation:
        """`height` (m) is above the start."""
        row = self._level, min(max(width / STROKE, 0), 1), min(max(height / HEIGHT_UNIT, -1), 1)
        ahead = self._plan[self._tick + 1 : self._tick + 1 + AHEAD]
        return {"proprio": self._proprio.push(row), "plan": ahead.copy()}
