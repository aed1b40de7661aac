"""A fixed camera that watches the probe and its object."""

import numpy as np

from vtsim.geometry.shapes import drum, ellipse, sweep
from vtsim.geometry.surface import Material, Surface
from vtsim.objects.soft import Deformable, skin
from vtsim.render.camera import Camera, Frame, look_at, prepare
from vtsim.scene.probe_world import ProbeWorld


class ProbeCamera:
    def __init__(self, world: ProbeWorld, camera: Camera) -> None:
        self._world, self._camera = world, camera
        radius, offset, soft = world.tip_radius, world.tip_offset, world.soft
        printed, metal = Material((0.9, 0.9, 0.88)), Material((0.55, 0.57, 0.6), gloss=0.7)
        tool = [
            sweep(ellipse(radius, 2 * radius, False), printed, False).moved(np.eye(3), (0, 0, -radius)),
            sweep(drum(0.9 * radius, 0, offset + 0.001), printed, False),
            sweep(drum(0.0125, offset, offset + 0.02), metal, False),
            sweep(drum(0.008, offset + 0.02, 0.4), metal, False),
        ]
        self._scene = Deformable([Surface.of([skin(soft.solid, soft.print_seed, 24)]), Surface.of(tool)])
        prepare(self._scene.rest)
        aim = np.array([0, 0, 0.65 * soft.solid.size[2]])
        self.pose = look_at(aim + max(*soft.solid.size, 0.05) * np.array([1.1, -1.9, 1.3]), aim, (0, 0, 1))

    def frame(self) -> Frame:
        poses = np.tile(np.eye(4), (2, 1, 1))
        poses[1, :3, 3] = self._world.tip
        scene = self._scene.moved(self._world.contact.deformation(self._scene.points))
        return self._camera.render(scene, poses, self.pose)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        rgb, depth, _ = self.frame()
        return rgb, depth
