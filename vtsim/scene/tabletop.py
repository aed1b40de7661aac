"""Soft objects on a table, seen by a fixed RGB-D camera."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.surface import Surface
from vtsim.objects.soft import skin
from vtsim.render.camera import Camera, Frame, Lighting, Table, look_at
from vtsim.render.noise import add_noise
from vtsim.scene.probe_world import Placement, ProbeConfig, ProbeWorld
from vtsim.soft import SoftObject
from vtsim.soft.shapes import Shape

WORK_POSITION = (0.0, 0.25, 0.35)  # m: out of the camera's view, and above any object
_AREA = (0.12, 0.075)  # m to either side of the origin, for the objects' centres
_GAP = 0.02  # m between objects, at least
_DEPTH_NOISE = 0.004  # m at a range of 1 m; it grows with the square of the range


@lru_cache(maxsize=16)
def _surface(solid: Shape, print_seed: int) -> Surface:
    return Surface.of([skin(solid, print_seed, 2)])


def _placements(objects: Sequence[SoftObject], rng: np.random.Generator) -> list[Placement]:
    radii = np.array([math.hypot(*soft.solid.size[:2]) / 2 for soft in objects])
    needed = (radii[:, None] + radii + _GAP) * (1 - np.eye(len(radii)))
    for _ in range(5000):
        places = rng.uniform(-1, 1, (len(objects), 2)) * _AREA
        if (np.linalg.norm(places[:, None] - places, axis=2) >= needed).all():
            return [Placement(x, y, rng.uniform(0, math.tau)) for x, y in places.tolist()]
    raise InputError(f"these {len(objects)} objects don't fit on the table together")


class Tabletop:
    """A `FixedCamera`. Places, light, table and viewpoint are drawn, whatever the objects are."""

    def __init__(
        self,
        objects: Sequence[SoftObject],
        rng: np.random.Generator,
        image_size: tuple[int, int] = (240, 320),
    ) -> None:
        layout, look, self._rng = rng.spawn(3)
        self.objects, self.placements = objects, _placements(objects, layout)
        self._camera = Camera(image_size, math.radians(42), Lighting.drawn(look), Table.drawn(look))
        self._exposure = math.exp(look.uniform(-0.7, 0.2))
        distance, lean = look.uniform(0.4, 0.47), look.uniform(0.5, 0.75)
        eye = (look.uniform(-0.04, 0.04), -distance * math.sin(lean), distance * math.cos(lean))
        self.pose, self.intrinsics = look_at(eye, (0, 0, 0.035), (0, 0, 1)), self._camera.intrinsics

    def frame(self) -> Frame:
        """Without noise."""
        scene = Surface.join([_surface(soft.solid, soft.print_seed) for soft in self.objects])
        return self._camera.render(scene, np.array([place.pose for place in self.placements]), self.pose)

    def noisy(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        rgb = np.minimum(frame.rgb * np.float32(self._exposure), 255).astype(np.uint8)
        add_noise(rgb[None], 2.0, self._rng)
        error = _DEPTH_NOISE * frame.depth**2 * self._rng.standard_normal(frame.depth.shape, np.float32)
        return rgb, np.round(frame.depth + error, 3)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        return self.noisy(self.frame())

    @property
    def touch_points(self) -> np.ndarray:
        """(objects, 3): the true middles of their tops."""
        return np.array(
            [(*at[:2], soft.solid.size[2]) for soft, at in zip(self.objects, self.placements, strict=True)]
        )


def workcell(
    soft: SoftObject, rng: np.random.Generator, config: ProbeConfig | None = None
) -> tuple[Tabletop, ProbeWorld]:
    """One object somewhere on the table: the camera, and the probe at its work position."""
    scene, probe = rng.spawn(2)
    table = Tabletop([soft], scene)
    return table, ProbeWorld(soft, probe, config, placement=table.placements[0], start=WORK_POSITION)
