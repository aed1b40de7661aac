"""What the gripper's cameras see. Nothing here acts on the physics."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vtsim.geometry.surface import Surface
from vtsim.objects.soft import Deformable
from vtsim.render.camera import Camera, Frame, Lighting, Table, look_at
from vtsim.render.noise import add_noise
from vtsim.scene.gripper_model import gripper_surfaces
from vtsim.tactile import GelPads

if TYPE_CHECKING:
    from vtsim.scene.grasp_world import GraspWorld

OBJECT = 0  # the object's number in a frame's mask; the hand and the fingers follow


@dataclass(frozen=True, eq=False)
class Appearance:
    camera: Camera = field(default_factory=Camera)
    eye: tuple[float, float, float] = (0.0, 0.1, 0.22)  # m, in the hand's frame
    aim: tuple[float, float, float] = (0.0, 0.0, 0.0)
    roll: float = 0.0  # rad
    noise: float = 1.5  # grey levels in the camera; 0 takes the noise off the touch sensors too
    noise_seed: int = 0

    @classmethod
    def drawn(
        cls,
        image_size: tuple[int, int],
        lighting: np.random.Generator,
        table: np.random.Generator,
        rig: np.random.Generator,
    ) -> "Appearance":
        """Each part from a generator of its own; `rig` places the camera."""
        distance, lean = rig.uniform(0.21, 0.28), rig.uniform(0.38, 0.55)
        return cls(
            Camera(
                image_size, math.radians(rig.uniform(40, 50)), Lighting.drawn(lighting), Table.drawn(table)
            ),
            eye=(rig.uniform(-0.025, 0.025), distance * math.sin(lean), distance * math.cos(lean)),
            aim=(rig.uniform(-0.02, 0.02), rig.uniform(-0.012, 0.012), 0.0),
            roll=rig.uniform(-0.08, 0.08),
            noise=rig.uniform(0.6, 2.2),
            noise_seed=int(rig.integers(1 << 62)),
        )


class TouchCamera:
    def __init__(self, pads: GelPads, sensors: int, appearance: Appearance) -> None:
        self._pads, self._sensors = pads, sensors
        self._noise = pads.sensor.profile.noise if appearance.noise else 0.0
        self._rng = pads.sensor.rng

    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The images without noise, and the gels' dents (m)."""
        return self._pads.look(self._sensors)

    def noisy(self, images: np.ndarray) -> np.ndarray:
        add_noise(images, self._noise, self._rng)
        return images

    def read(self) -> np.ndarray:
        return self.noisy(self.frame()[0])


class HandCamera:
    """Rides on the hand and looks along the fingers."""

    def __init__(self, world: "GraspWorld", appearance: Appearance) -> None:
        self._world, self.appearance = world, appearance
        self._rng = np.random.default_rng(appearance.noise_seed)

    @cached_property
    def _scene(self) -> Surface | Deformable:
        body = self._world.grasp.object
        parts = [Surface.of(body.looks()), *gripper_surfaces(self._world.sensors)]
        return Surface.join(parts) if body.soft is None else Deformable(parts)

    @property
    def scene(self) -> Surface:
        scene = self._scene
        return scene if isinstance(scene, Surface) else scene.moved(self._world.deformation(scene.points))

    @cached_property
    def _mount(self) -> np.ndarray:
        look = self.appearance
        return look_at(look.eye, look.aim, (math.sin(look.roll), math.cos(look.roll), 0))

    @property
    def pose(self) -> np.ndarray:
        pose = self._mount.copy()
        pose[:3, 3] += self._world.state.hand_position
        return pose

    @property
    def part_poses(self) -> np.ndarray:
        state = self._world.state
        poses = np.tile(np.eye(4), (4, 1, 1))
        poses[OBJECT] = state.object_pose
        poses[1:, :3, 3] = state.hand_position
        poses[2:, 0, 3] += state.finger_positions * (-1, 1)
        return poses

    def frame(self, image_size: tuple[int, int] | None = None) -> Frame:
        """Without noise."""
        camera = self.appearance.camera
        camera = camera if image_size is None else replace(camera, image_size=image_size)
        return camera.render(self.scene, self.part_poses, self.pose)

    def noisy(self, rgb: np.ndarray) -> np.ndarray:
        add_noise(rgb[None], self.appearance.noise, self._rng)
        return rgb

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        rgb, depth, _ = self.frame()
        return self.noisy(rgb), depth
