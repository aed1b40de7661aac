"""What the hand's cameras see. Nothing here acts on the physics."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vtsim.geometry.poses import pose_matrix
from vtsim.geometry.surface import Surface
from vtsim.objects.soft import Deformable
from vtsim.render.camera import Frame, look_at, prepare
from vtsim.render.noise import add_noise
from vtsim.scene.appearance import Appearance
from vtsim.scene.arm import SimulatedArm
from vtsim.scene.bodies import Bodies
from vtsim.scene.gels import Gels

OBJECT = 0  # the first object's number in a frame's mask. The other objects follow, then the robot's links.


class TouchCamera:
    """The images of the first `sensors` gels."""

    def __init__(self, gels: Gels[int], sensors: int, noisy: bool) -> None:
        self._gels, self._sensors, self.pixel_size = gels, sensors, gels.sensor.pixel_size
        self._noise = gels.sensor.profile.noise if noisy and not gels.sensor.noise else 0.0
        self.rng = gels.sensor.rng

    def frame(self) -> tuple[np.ndarray, ...]:
        """The images without this camera's noise, and the gels' dents (m)."""
        return self._gels.render(self._sensors)

    def noisy(self, images: np.ndarray) -> np.ndarray:
        add_noise(images, self._noise, self.rng)
        return images

    def read(self) -> np.ndarray:
        return self.noisy(self.frame()[0])

    def marker_shifts(self) -> np.ndarray:
        """(sensors, markers, 2), m: the truth."""
        return self._gels.marker_shifts()[: self._sensors]


class HandCamera:
    """Rides on the hand and looks along the fingers.

    `robot` gives its visible links' surfaces and poses. `dent` takes a soft object's number and points, and
    gives how far those have moved in its frame.
    """

    def __init__(
        self,
        appearance: Appearance,
        arm: SimulatedArm,
        bodies: Bodies,
        robot: Callable[[], tuple[list[Surface], np.ndarray]],
        dent: Callable[[int, np.ndarray], np.ndarray],
    ) -> None:
        self.appearance, self._arm, self._bodies, self._robot, self._dent = (
            appearance,
            arm,
            bodies,
            robot,
            dent,
        )
        self.rng = np.random.default_rng(appearance.noise_seed)
        self._parts: dict[int, Surface] = {}
        self._soft: dict[int, Deformable] = {}
        self._whole: Surface | None = None
        self._hand_from_camera: np.ndarray | None = None

    @property
    def pose(self) -> np.ndarray:
        """(4, 4): the camera in the world."""
        if self._hand_from_camera is None:
            look = self.appearance
            self._hand_from_camera = look_at(
                look.eye, look.aim, (math.sin(look.roll), math.cos(look.roll), 0)
            )
        return np.asarray(pose_matrix(*self._arm.pose) @ self._hand_from_camera)

    def view(self) -> tuple[Surface, np.ndarray]:
        """Every part as it is now, and their poses in the world."""
        (links, link_poses), objects = self._robot(), self._bodies.objects
        for number in objects.keys() - self._parts.keys():
            self._parts[number], self._whole = Surface.of(objects[number].model.looks()), None
            if objects[number].model.soft is not None:
                self._soft[number] = Deformable([self._parts[number]])
        if self._whole is None:
            self._whole = Surface.join([*map(self._parts.__getitem__, objects), *links])
            prepare(self._whole)
        if self._soft:  # with the same materials, the camera keeps what it has prepared
            dented = Surface.join([*map(self._part, objects), *links])
            self._whole = replace(self._whole, triangles=dented.triangles, clusters=dented.clusters)
        return self._whole, np.array([*map(self._bodies.pose, objects), *link_poses])

    def _part(self, number: int) -> Surface:
        if number not in self._soft:
            return self._parts[number]
        return self._soft[number].moved(self._dent(number, self._soft[number].points))

    def frame(self, image_size: tuple[int, int] | None = None) -> Frame:
        """Without noise."""
        camera = self.appearance.camera
        camera = camera if image_size is None else replace(camera, image_size=image_size)
        return camera.render(*self.view(), self.pose)

    def noisy(self, rgb: np.ndarray) -> np.ndarray:
        add_noise(rgb[None], self.appearance.noise, self.rng)
        return rgb

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        rgb, depth, _ = self.frame()
        return self.noisy(rgb), depth
