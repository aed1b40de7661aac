"""What the probing environments share: the rig, its camera, and the observation modes."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice, check_image_size
from vtsim.hardware.cameras import fitted
from vtsim.hardware.rig import Rig
from vtsim.hardware.rig_file import RigFile
from vtsim.render.camera import Camera, Lighting, Table
from vtsim.scene.probe_view import ProbeCamera
from vtsim.scene.probe_world import ProbeConfig, ProbeWorld
from vtsim.soft import SOFT_MODELS, SoftObject
from vtsim_envs.core.draws import OBS_MODES
from vtsim_envs.procedures.probe import Probe, ProbeSettings

Observation = dict[str, np.ndarray]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]


class ProbeEnv(gymnasium.Env[Any, np.ndarray]):
    """The probe has no gel, so the modes `tactile` and `markers` both give what its force sensor felt."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012
    felt: dict[str, spaces.Box]
    truth: spaces.Box

    def __init__(
        self,
        obs_mode: str = "tactile",
        camera_size: tuple[int, int] = (240, 320),
        probe: ProbeConfig | None = None,
        settings: ProbeSettings | None = None,
        soft_model: str = "condensed",
        render_mode: str | None = None,
        rig: str | Path | RigFile | None = None,
    ) -> None:
        check_choice("obs_mode", obs_mode, OBS_MODES)
        check_choice("soft_model", soft_model, SOFT_MODELS)
        check_image_size("camera_size", camera_size)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.obs_mode, self.render_mode, self._camera_size = obs_mode, render_mode, camera_size
        self._config, self._settings, self.soft_model = probe, settings, soft_model
        parts: dict[str, spaces.Space[Any]] = dict(self.felt)
        if obs_mode == "state":
            parts["state"] = self.truth
        if obs_mode == "full":
            parts["camera"] = spaces.Box(0, 255, (*camera_size, 3), np.uint8)
        self.observation_space = spaces.Dict({name: deepcopy(space) for name, space in parts.items()})
        self._probe: Probe | None = None
        self.rig: Rig | None = None
        if rig is not None:
            from vtsim_envs.rigs import open_rig  # which needs PyBullet

            if obs_mode == "state":
                raise InputError('a rig has no true state; use obs_mode="tactile" or "full"')
            self.rig = open_rig(rig, "probe in view" if obs_mode == "full" or render_mode else "probe")
            self._home = self.rig.arm.position

    @property
    def probe(self) -> Probe:
        if self._probe is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        return self._probe

    def render(self) -> Any:
        return None if self.render_mode is None or self._probe is None else self._view()

    def close(self) -> None:
        self._probe = None
        if self.rig is not None:
            self.rig.close()

    def step(self, action: np.ndarray) -> Step:
        if self.rig is None:
            return self._step(action)
        with self.rig.guarded():
            observation, reward, ended, _, info = self._step(action)
            self.rig.rest()
        if not self.knows_object:  # so no answer can be judged
            info, reward = (
                {key: info[key] for key in info if key in ("presses", "robot_seconds")},
                min(reward, 0.0),
            )
        return observation, reward, ended, False, info | {"missed_periods": self.rig.missed_periods}

    @property
    def knows_object(self) -> bool:
        return self.rig is None or not self.rig.file.devices["force_sensor"].real

    def _step(self, action: np.ndarray) -> Step:
        raise NotImplementedError

    def _place(self, soft: SoftObject) -> None:
        self.soft = soft
        if self.rig is not None:
            from vtsim_envs.rigs.probing import start_probe

            self._probe = start_probe(self.rig, self._home, soft, self._settings)
            return
        physics, look = (np.random.default_rng(seed) for seed in self.np_random.integers(2**62, size=2))
        self.world = ProbeWorld(soft, physics, self._config, self.soft_model)
        self._look = Camera(self._camera_size, lighting=Lighting.drawn(look), table=Table.drawn(look))
        self._camera: ProbeCamera | None = None
        self._probe = Probe(self.world, self._settings)

    def _view(self) -> np.ndarray:
        if self.rig is not None:
            return fitted(self.rig.camera.read()[0], self._camera_size)
        self._camera = self._camera or ProbeCamera(self.world, self._look)
        return self._camera.frame().rgb

    def _observation(self, felt: dict[str, Any], truth: Any) -> Observation:
        values = felt | ({"state": truth} if self.obs_mode == "state" else {})
        bounds = self.felt | {"state": self.truth}
        observation = {
            name: np.clip(np.array(value, np.float32), bounds[name].low, bounds[name].high)
            for name, value in values.items()
        }
        return observation | ({"camera": self._view()} if self.obs_mode == "full" else {})
