"""What the gripper's tasks do on a rig: getting ready, and sensing as the simulator does."""

import math
from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim.hardware import DeviceError
from vtsim.hardware.cameras import fitted
from vtsim.hardware.rig import Rig
from vtsim.tactile.tracking import MarkerTracker
from vtsim_envs.gripper_env import FINGERS, MARKER_LIMIT, GripperEnv, Observation, side_by_side
from vtsim_envs.rigs.backdrops import GraspBackdrop

_STILL, _STILL_TICKS, _SETTLING_TIME = 2e-4, 6, 8.0  # m over so many ticks; and s


class Hand:
    """Episodes start where the arm first stood, with the fingers as open as they first were."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.start = rig, rig.arm.position
        self.forces = rig.guard.limits.grip_forces(rig.device("gripper").force_range)
        self._opening: float | None = None

    def ready(self, path: np.ndarray) -> None:
        """Set down what is held, and open. A `path` (m from the start) beyond the limits is refused first."""
        rig, gripper = self.rig, self.rig.device("gripper")
        rig.guard.path(self.start + path)
        rig.resume()
        with rig.guarded():
            rig.travel(np.append(self.start[:2], max(rig.arm.position[2], self.start[2])))
            rig.travel(self.start)
            rig.rest()
            if self._opening is None:
                if not gripper.homed:
                    gripper.home()
                    self._settle()
                self._opening = min(max(rig.gripper.width, 0), gripper.stroke)
            else:
                rig.gripper.move(self._opening, self.forces.low)
                self._settle()
                if isinstance(rig.backdrop, GraspBackdrop):
                    rig.backdrop.place()
            rig.rest()
        rig.missed_periods = 0

    def close_gently(self) -> None:
        """Until the pads touch, with the least force."""
        self.rig.gripper.grip(self.forces.low)
        self._settle()
        self.rig.rest()
        self.rig.missed_periods = 0

    def _settle(self) -> None:
        widths: list[float] = []
        for _ in range(math.ceil(_SETTLING_TIME / self.rig.period)):
            self.rig.tick()
            widths.append(self.rig.gripper.width)
            if len(widths) > _STILL_TICKS and np.ptp(widths[-_STILL_TICKS:]) < _STILL:
                return
        raise DeviceError(f"the fingers did not come to rest in {_SETTLING_TIME:g} s")

    def info(self) -> dict[str, Any]:
        return {"width": self.rig.gripper.width, "missed_periods": self.rig.missed_periods}


class Senses:
    """A rig's images and markers, in the spaces of `env`."""

    def __init__(self, rig: Rig, env: GripperEnv, sensors: int) -> None:
        self._rig, self._env, self._sensors = rig, env, sensors
        if env.obs_mode == "state":
            raise InputError('a rig has no true state; use obs_mode="markers", "tactile" or "full"')
        if (found := len(rig.touch.read())) < sensors:
            raise InputError(f"this needs {sensors} tactile sensors, and the rig has {found}")
        if env.obs_mode == "full":
            rig.device("camera")

    def tare(self) -> None:
        """While nothing touches the gels."""
        if self._env.obs_mode == "markers":
            self._trackers = [MarkerTracker(image) for image in self._rig.touch.read()[: self._sensors]]
            scale, positions = self._rig.touch.pixel_size, self._env.sensor.marker_positions
            self._weights = [1e3 * scale * tracker.weights(positions, scale) for tracker in self._trackers]

    def read(self) -> Observation:
        env, images = self._env, self._rig.touch.read()[: self._sensors]
        if env.obs_mode == "markers":
            parts = zip(self._weights, self._trackers, images, strict=True)
            shifts = np.array(
                [weights @ tracker.track(image) for weights, tracker, image in parts], np.float32
            )
            return {"markers": shifts.clip(-MARKER_LIMIT, MARKER_LIMIT)}
        observation = {
            name: fitted(image, env.sensor.image_size) for name, image in zip(FINGERS, images, strict=False)
        }
        if env.obs_mode == "full":
            observation["camera"] = fitted(self._rig.camera.read()[0], env.camera_size)
        return observation

    def picture(self) -> np.ndarray:
        camera = [self._rig.camera.read()[0]] if "camera" in self._rig.devices else []
        return side_by_side([*camera, *self._rig.touch.read()])
