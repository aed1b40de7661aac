"""The scene camera: colour, depth and a part mask of textured parts over a table at z = 0."""

import math
import weakref
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from vtsim.errors import check_image_size, check_range
from vtsim.geometry.surface import TEXTURE_SIZE, Surface
from vtsim.render.adjacency import adjacency
from vtsim.render.antialias import antialias
from vtsim.render.glow import add_bloom, bloom_cell, find_lights, placed
from vtsim.render.mipmaps import mipmaps
from vtsim.render.patterns import paint, table_tiles
from vtsim.render.shading import TABLE, shade
from vtsim.render.shadow import table_shadow
from vtsim.render.visibility import FAR, NEAR, find_visible

__all__ = ["FAR", "NEAR", "TABLE", "Camera", "Frame", "Lighting", "Table", "look_at", "prepare"]

_LENS_BLUR = 0.45  # pixels
_RUN_ANGLE = 0.04  # rad of the view over which light may be interpolated


@dataclass(frozen=True)
class Lighting:
    direction: tuple[float, float, float] = (0.3, 0.3, 0.9)  # towards the lamp
    lamp: tuple[float, float, float] = (0.45, 0.44, 0.42)
    ambient: float = 0.55
    softness: float = 0.012  # m, of the shadow's edge
    vignette: float = 0.25

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Lighting":
        azimuth, lean, warmth = rng.uniform(0, 2 * np.pi), rng.uniform(0.1, 0.8), rng.uniform(-0.15, 0.2)
        direction = (math.sin(lean) * math.cos(azimuth), math.sin(lean) * math.sin(azimuth), math.cos(lean))
        exposure, direct = rng.uniform(0.65, 1.1), rng.uniform(0.2, 0.6)
        lamp = exposure * direct
        colour = (lamp * (1 + warmth), lamp, lamp * (1 - warmth))
        return cls(direction, colour, exposure - lamp, rng.uniform(0.006, 0.025), rng.uniform(0.05, 0.5))


@dataclass(frozen=True)
class Table:
    colour: tuple[float, float, float] = (0.82, 0.82, 0.78)
    pattern: int = 0  # a row of `table_tiles`
    contrast: float = 0.08
    period: float = 0.3  # m
    angle: float = 0.0  # rad

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Table":
        pale = rng.uniform(0.7, 0.95) * rng.uniform(0.95, 1.0, 3)
        red, green, blue = pale if rng.random() < 0.5 else 0.7 * np.array(paint(rng)) + 0.3 * pale
        pattern = int(rng.choice([0, 0, 1, 2, 3]))
        return cls(
            (red, green, blue), pattern, rng.uniform(0.03, 0.35), rng.uniform(0.2, 0.5), rng.uniform(0, np.pi)
        )


class Frame(NamedTuple):
    rgb: np.ndarray  # (H, W, 3) uint8
    depth: np.ndarray  # (H, W), m along the optical axis
    mask: np.ndarray  # (H, W), the part's number or TABLE


class _Prepared(NamedTuple):
    """What no pose or dent changes."""

    adjacency: np.ndarray
    textures: np.ndarray
    lights: np.ndarray


_prepared: dict[int, _Prepared] = {}


def prepare(scene: Surface) -> _Prepared:
    """Kept for as long as the scene's `materials` array, which a dented copy of the scene shares.

    Prepare a soft scene at rest, or its pictures would depend on which of them was drawn first.
    """
    key = id(scene.materials)
    if key not in _prepared:
        _prepared[key] = _Prepared(adjacency(scene), mipmaps(scene.textures), find_lights(scene))
        weakref.finalize(scene.materials, _prepared.pop, key, None)
    return _prepared[key]


@cache
def _table_mipmaps() -> np.ndarray:
    return mipmaps(table_tiles())


def look_at(eye: Any, target: Any, up: Any) -> np.ndarray:
    """A camera's pose: x along columns, y along rows, z towards `target`."""
    forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    right = np.cross(forward, up) / np.linalg.norm(np.cross(forward, up))
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return pose


@dataclass(frozen=True)
class Camera:
    image_size: tuple[int, int] = (240, 320)
    field_of_view: float = math.radians(45)  # rad, from the top row to the bottom
    lighting: Lighting = Lighting()
    table: Table = Table()

    def __post_init__(self) -> None:
        check_image_size("the camera's image_size", self.image_size)
        check_range("field_of_view", self.field_of_view, 0.05, 2.5, "rad")

    @property
    def intrinsics(self) -> np.ndarray:
        """3x3, with pixel centres at halves."""
        rows, columns = self.image_size
        focal = rows / 2 / math.tan(self.field_of_view / 2)
        return np.array([[focal, 0, columns / 2], [0, focal, rows / 2], [0, 0, 1]])

    def render(self, scene: Surface, poses: np.ndarray, pose: np.ndarray) -> Frame:
        """`poses` (parts, 4, 4) and the camera's `pose` are in the world."""
        (height, width), intrinsics, lighting = self.image_size, self.intrinsics, self.lighting
        prepared, focal = prepare(scene), float(intrinsics[0, 0])
        image_from_world = intrinsics @ np.linalg.inv(pose)[:3]
        rays = pose[:3, :3] @ [
            [1 / focal, 0, -width / 2 / focal],
            [0, 1 / focal, -height / 2 / focal],
            [0, 0, 1],
        ]
        visible = find_visible(
            scene, prepared.adjacency, image_from_world @ poses, -rays[2] / pose[2, 3], self.image_size
        )
        cell = bloom_cell(focal)
        pixels, mask = np.empty(self.image_size, np.int32), np.empty(self.image_size, np.int32)
        emitted = np.zeros((-(-height // cell), -(-width // cell), 3), np.float32)
        shade(
            scene.triangles,
            scene.materials,
            visible.projected,
            visible.triangle,
            prepared.textures,
            _table_mipmaps(),
            table_shadow(scene, poses, lighting.direction, lighting.softness).ravel(),
            placed(prepared.lights, poses),
            self._settings(poses, pose, rays),
            pixels.ravel(),
            mask.ravel(),
            emitted.reshape(len(emitted), -1),
            width,
            cell.bit_length() - 1,
            min(max(round(_RUN_ANGLE * focal), 4), 16),
        )
        antialias(pixels, visible, prepared.adjacency)
        rgb = cv2.cvtColor(pixels.view(np.uint8).reshape(height, width, 4), cv2.COLOR_RGBA2RGB)
        if len(prepared.lights):
            add_bloom(rgb, emitted, focal)
        depth = np.divide(1, visible.nearness, out=visible.nearness).reshape(self.image_size)
        return Frame(cv2.GaussianBlur(rgb, (3, 3), _LENS_BLUR), depth, mask)

    def _settings(self, poses: np.ndarray, pose: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """In the order that `reflection` names."""
        lighting, table = self.lighting, self.table
        cos, sin = (TEXTURE_SIZE / table.period * f(table.angle) for f in (math.cos, math.sin))
        window = math.atan2(lighting.direction[1], lighting.direction[0]) + math.pi / 2
        constants = (
            *(part / math.hypot(*lighting.direction) for part in lighting.direction),
            *lighting.lamp,
            *table.colour,
            cos,
            sin,
            lighting.ambient,
            lighting.vignette * 4 / math.hypot(*self.image_size) ** 2,
            table.contrast,
            table.pattern,
            math.cos(window),
            math.sin(window),
        )
        return np.concatenate([rays, pose[:3, 3], constants, poses[:, :3, :3]], axis=None, dtype=np.float32)
