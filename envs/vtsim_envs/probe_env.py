"""What the probing environments share: the rig, its camera, and the observation modes."""

from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from vtsim.errors import check_choice, check_image_size
from vtsim.render.camera import Camera, Lighting, Table
from vtsim.scene.probe_view import ProbeCamera
from vtsim.scene.probe_world import ProbeConfig, ProbeWorld
from vtsim.soft import SOFT_MODELS, SoftObject
from vtsim_envs.draws import OBS_MODES
from vtsim_envs.procedures.probe import Probe, ProbeSettings

Observation = dict[str, np.ndarray]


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

    @property
    def probe(self) -> Probe:
        if self._probe is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        return self._probe

    def render(self) -> Any:
        return None if self.render_mode is None or self._probe is None else self._view()

    def close(self) -> None:
        self._probe = None

    def _place(self, soft: SoftObject) -> None:
        physics, look = (np.random.default_rng(seed) for seed in self.np_random.integers(2**62, size=2))
        self.world = ProbeWorld(soft, physics, self._config, self.soft_model)
        self._look = Camera(self._camera_size, lighting=Lighting.drawn(look), table=Table.drawn(look))
        self._camera: ProbeCamera | None = None
        self._probe = Probe(self.world, self._settings)

    def _view(self) -> np.ndarray:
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
