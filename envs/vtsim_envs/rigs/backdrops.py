"""The simulations behind a rig's simulated and emulated devices."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vtsim.hardware import RgbdCamera
from vtsim.hardware.device import Device
from vtsim.hardware.emulators import Fingers
from vtsim.hardware.grippers import FORCE_RANGES
from vtsim.hardware.rig_file import RigFile
from vtsim.render.camera import Camera
from vtsim.scene import World
from vtsim.scene.appearance import Appearance
from vtsim.scene.probe_view import ProbeCamera
from vtsim.scene.probe_world import ProbeConfig, ProbeWorld
from vtsim.scene.tabletop import workcell
from vtsim.soft import SoftObject, soft_object
from vtsim.tactile import TactileSensor
from vtsim_envs.core.grasps import draw_grasp, find_object
from vtsim_envs.grip.levels import SUITED


class View(Device):
    """A simulated sensor, in whichever world its backdrop now has."""

    def __init__(self, find: Callable[[], Any], **facts: Any) -> None:
        self._find = find
        vars(self).update(facts)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._find(), name)


class IdealArm(Device):
    """Its backdrop follows the rig's steps, as it does those of a real arm."""

    def __init__(self, position: np.ndarray) -> None:
        self.position = position

    def move_to(self, position: np.ndarray) -> None:
        self.position = position

    def stop(self) -> None:
        pass


class GraspBackdrop(Device):
    def __init__(self, file: RigFile, rate: float) -> None:
        self._file, self._rng = file, np.random.default_rng(file.scene.seed)
        model = file.gripper.model if file.gripper else "wsg50"
        sensor = TactileSensor(file.touch.profile if file.touch else "gelsight-mini", markers=True)
        gel = replace(sensor.gel, youngs_modulus=sensor.gel.youngs_modulus * SUITED[model].gel)
        self._sensor = TactileSensor(sensor.profile, markers=True, gel=gel)
        self.world = World(SUITED[model].robot, self._sensor, rate)
        self.fingers = Fingers(FORCE_RANGES[model], self.world.gripper.stroke)
        self.arm = IdealArm(np.zeros(3))
        self.place()

    def place(self) -> None:
        """Stand the object between the open fingers again."""
        scene = self._file.scene
        grasp = draw_grasp(
            find_object(scene.object or "box"), self._rng, nominal=True, robot=self.world.scene.robot
        )
        given: dict[str, Any] = {
            key: value for key in ("mass", "friction") if (value := getattr(scene, key)) is not None
        }
        self._sensor.rng = self._rng.spawn(1)[0]
        self.world.reset(self._sensor, Appearance(noise_seed=int(self._rng.integers(2**62))))
        replace(grasp, **given).place(self.world)
        self.arm.position = self._target = self.world.arm.position
        self.fingers.command, self.fingers.width, self.fingers.pressing = None, self.world.gripper.width, 0.0

    def device(self, name: str) -> Device:
        touch = View(lambda: self.world.touch, pixel_size=self._sensor.pixel_size)
        return {
            "gripper": self.fingers,
            "arm": self.arm,
            "touch": touch,
            "camera": View(lambda: self.world.camera),
        }[name]

    def tick(self, arm_step: np.ndarray, grip: tuple[float, float] | None) -> None:
        world, fingers, table = self.world, self.fingers, self._file.gripper
        if (command := grip if table and table.real else fingers.command) is not None:
            width, force = command[0], fingers.force_range.clipped(command[1])
            if width > 0:
                world.gripper.move(width, force)
            else:
                world.gripper.grip(force)
        self._target = self._target + arm_step
        world.arm.move_to(self._target)
        world.tick()
        fingers.width, fingers.pressing = world.gripper.width, float(world.grasp.normal_force.mean())

    def close(self) -> None:
        self.world.close()


class ProbeBackdrop(Device):
    """With `looking`, the object is anywhere in a camera's view; else it is under the probe."""

    _camera: RgbdCamera

    def __init__(self, file: RigFile, looking: bool) -> None:
        assert file.probe is not None
        self._config = ProbeConfig(file.probe.tip_radius, file.probe.tip_offset, file.probe.rate)
        self._looking = looking
        instance, self._rng = np.random.default_rng(file.scene.seed).spawn(2)  # as `vtsim explore` draws them
        self.arm = IdealArm(np.zeros(3))
        self.place(soft_object(file.scene.object or "object-5").instance(instance))

    def place(self, soft: SoftObject) -> None:
        if self._looking:
            self._camera, self.world = workcell(soft, self._rng, self._config)
        else:
            self.world = ProbeWorld(soft, self._rng, self._config)
            self._camera = ProbeCamera(self.world, Camera((240, 320)))
        self.arm.position = self.world.arm.position

    def device(self, name: str) -> Device:
        views = {"force_sensor": View(lambda: self.world.force_sensor), "camera": View(lambda: self._camera)}
        return self.arm if name == "arm" else views[name]

    def tick(self, arm_step: np.ndarray, grip: tuple[float, float] | None) -> None:
        self.world.arm.move_to(self.world.arm.target + arm_step)
        self.world.tick()
