"""A task's workcell on a rig, whose devices know no truth."""

from contextlib import AbstractContextManager

import numpy as np

from vtsim.errors import InputError
from vtsim.hardware.cameras import fitted
from vtsim.hardware.rig import Rig
from vtsim.hardware.rig_file import RigFile
from vtsim.tactile.tracking import MarkerTracker
from vtsim_envs.core.observations import side_by_side
from vtsim_envs.core.task import GripperTask, Info, Options, Outcome, ProbeTask
from vtsim_envs.core.workcells import Workcell
from vtsim_envs.rigs.assembly import open_rig
from vtsim_envs.rigs.backdrops import ProbeBackdrop
from vtsim_envs.rigs.hand import Hand
from vtsim_envs.rigs.probing import object_size, start_probe


def rig_workcell(task: GripperTask | ProbeTask, file: RigFile, obs_mode: str, rendering: bool) -> Workcell:
    if obs_mode == "state":
        raise InputError('a rig has no true state; use obs_mode="markers", "tactile" or "full"')
    if isinstance(task, ProbeTask):
        return RigProbe(task, open_rig(file, "probe in view" if obs_mode == "full" or rendering else "probe"))
    devices = open_rig(file, rate=task.rate)
    try:
        return RigHand(task, devices, obs_mode)
    except BaseException:
        devices.close()
        raise


class _OnRig(Workcell):
    devices: Rig
    _task: GripperTask | ProbeTask

    def guarded(self) -> AbstractContextManager[None]:
        return self.devices.guarded()

    def camera_image(self) -> np.ndarray:
        return fitted(self.devices.camera.read()[0], self._task.camera_size)

    def close(self) -> None:
        self.devices.close()


class RigHand(_OnRig):
    """It knows no slip and no strength, so the reward is 0."""

    _task: GripperTask

    def __init__(self, task: GripperTask, devices: Rig, obs_mode: str) -> None:
        self._task, self.rig, self.devices, self._tracking = task, devices, devices, obs_mode == "markers"
        self.hand = Hand(devices)
        if (found := len(devices.touch.read())) < task.sensors:
            raise InputError(f"this needs {task.sensors} tactile sensors, and the rig has {found}")
        if obs_mode == "full":
            devices.device("camera")
        task.allowed = self.hand.forces
        task.check_gripper(devices.device("gripper").force_range)

    def reset(self, rng: np.random.Generator, options: Options) -> None:
        self._told, touch = options, self.devices.touch
        self.hand.ready(self._task.planned_path())
        with self.guarded():
            if self._tracking:  # from frames in which nothing touches the gels
                self._trackers = [MarkerTracker(image) for image in touch.read()[: self._task.sensors]]
                scale, positions = touch.pixel_size, self._task.sensor.marker_positions
                self._weights = [
                    1e3 * scale * tracker.weights(positions, scale) for tracker in self._trackers
                ]
            self.hand.close_gently()

    def outcome(self) -> Outcome:
        return Outcome()

    def info(self) -> Info:
        return {"width": self.devices.gripper.width, "missed_periods": self.devices.missed_periods}

    def first_info(self) -> Info:
        return self._told

    def after_step(self, ended: bool) -> None:
        if ended:
            self.devices.rest()

    def markers(self) -> np.ndarray:
        parts = zip(self._weights, self._trackers, self.devices.touch.read(), strict=False)
        return np.array([weights @ tracker.track(image) for weights, tracker, image in parts], np.float32)

    def tactile_images(self) -> np.ndarray:
        images = self.devices.touch.read()[: self._task.sensors]
        return np.array([fitted(image, self._task.sensor.image_size) for image in images])

    def picture(self) -> np.ndarray:
        camera = [self.devices.camera.read()[0]] if "camera" in self.devices.devices else []
        return side_by_side([*camera, *self.devices.touch.read()])


class RigProbe(_OnRig):
    """An answer is judged only if the object that the probe feels is a simulated one."""

    _task: ProbeTask

    def __init__(self, task: ProbeTask, devices: Rig) -> None:
        self._task, self.devices, self._home = task, devices, devices.arm.position
        self._judged = not devices.file.devices["force_sensor"].real

    def reset(self, rng: np.random.Generator, options: Options) -> None:
        task, backdrop = self._task, self.devices.backdrop
        task.draw(rng, options)
        self.rig = start_probe(self.devices, self._home, task.soft, task.settings)
        if self._judged and isinstance(backdrop, ProbeBackdrop):
            self.world = backdrop.world
        elif task.needs_size:
            task.size = object_size(self.devices)

    def outcome(self) -> Outcome:
        outcome = self._task.judge(self.world) if self._judged else Outcome()
        return outcome._replace(reward=outcome.reward - self._task.cost())

    def info(self) -> Info:
        known = self._task.info(self.world) if self._judged else {}
        return known | self._task.sensed_info(self.rig) | {"missed_periods": self.devices.missed_periods}

    def after_step(self, ended: bool) -> None:
        self.devices.rest()
