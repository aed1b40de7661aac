"""The scene camera: colour, depth and a part mask of textured parts over a table at z = 0."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from vtsim.compute import Bytes, Floats, Ints, Ref, bilinear, clamp, kernel, outer_loop, ti
from vtsim.errors import check_image_size, check_range
from vtsim.geometry.surface import (
    COLOUR,
    GLOSS,
    GLOW,
    MATERIAL,
    NORMAL,
    OWNER,
    TEXELS,
    TEXTURE,
    TEXTURE_SIZE,
    UV,
    Surface,
)
from vtsim.render.patterns import paint, table_tiles
from vtsim.render.raster import EMPTY, interpolate, orthographic, rasterise, sample_tile, texel_corners

NEAR, FAR = 0.01, 3.0  # m
TABLE = -1  # in the mask, also for what lies beyond the table
_SHADOW_SPAN, _SHADOW_PIXELS = 0.5, 64  # m of table, and its resolution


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


@ti.func
def _row(settings: Ref, row: int) -> Any:
    return ti.Vector([settings[row, k] for k in ti.static(range(3))])


@ti.func
def _texel(textures: Ref, index: int, place: Ref) -> Any:
    """Bilinear RGB. Red and blue are blended together, in one integer."""
    low, high, t = texel_corners(place)
    right, down = int(16 * t.x + 0.5), int(16 * t.y + 0.5)
    red_blue, green = 0, 0
    for i, j in ti.static(ti.ndrange(2, 2)):
        texel = textures[index, (low.y, high.y)[i], (low.x, high.x)[j]]
        weight = (16 - down, down)[i] * (16 - right, right)[j]
        red_blue += (texel & 0xFF00FF) * weight
        green += (texel & 0xFF00) * weight
    return ti.Vector([red_blue & 0xFFFF, green >> 8, (red_blue >> 16) & 0xFFFF]) / 256.0


@kernel
def _shade(  # type: ignore[no-untyped-def]
    triangles: Floats,
    materials: Floats,
    textures: Ints,
    hits: Floats,
    depth: Floats,
    tiles: Floats,
    shadow: Floats,
    settings: Floats,
    rgb: Bytes,
    mask: Ints,
):
    """See `Camera._settings` for the rows of `settings`."""
    height, width = rgb.shape[0], rgb.shape[1]
    outer_loop()
    for i in range(height):
        to_table = ti.Matrix.rows([_row(settings, k) for k in ti.static(range(5))])
        lamp, table_colour = _row(settings, 5), _row(settings, 6)
        ambient, vignette, table_lamp = _row(settings, 7)
        pattern, contrast, _ = _row(settings, 8)
        # Neighbours mostly share a material, so its constants are read only where it changes.
        material, part, texture, glow, gloss = -1, 0, 0, 0.0, 0.0
        base, texels, towards = (
            ti.Vector.zero(ti.f32, 3),
            ti.Vector.zero(ti.f32, 2),
            ti.Matrix.zero(ti.f32, 3, 3),
        )
        for j in range(width):
            colour = ti.Vector([0.0, 0.0, 0.0])
            ray = to_table @ ti.Vector([j + 0.5, i + 0.5, 1.0])
            table_depth = 1 / ti.max(ray[4], 1 / FAR)
            if depth[0, i, j] < table_depth:
                index, second, third = int(hits[0, i, j, 0]), hits[0, i, j, 1], hits[0, i, j, 2]
                if int(triangles[index, MATERIAL]) != material:
                    material = int(triangles[index, MATERIAL])
                    part, texture = int(materials[material, OWNER]), int(materials[material, TEXTURE])
                    glow, gloss = materials[material, GLOW], 500 * materials[material, GLOSS]
                    base = ti.Vector([materials[material, COLOUR + c] for c in ti.static(range(3))])
                    texels = ti.Vector([materials[material, TEXELS], materials[material, TEXELS + 1]])
                    towards = ti.Matrix.rows([_row(settings, 9 + 3 * part + k) for k in ti.static(range(3))])
                to_eye, to_lamp, halfway = towards @ interpolate(triangles, index, NORMAL, 3, second, third)
                side = ti.select(to_eye < -0.4, -1.0, 1.0)  # wound inside out
                light = ambient + ti.max(side * to_lamp, 0.0) * lamp
                colour = base * (light + glow * (1 - light))
                if texture >= 0:
                    colour *= _texel(
                        textures, texture, interpolate(triangles, index, UV, 2, second, third) * texels
                    )
                else:
                    colour *= 255
                colour += gloss * ti.max(ti.abs(halfway), 0.2) ** 32 * lamp  # any less would be denormal
                mask[i, j] = part
            else:
                ray *= table_depth
                lit = bilinear(shadow, 0, ray[3], ray[2])
                grain = 1 - contrast * sample_tile(tiles, int(pattern), ray.xy)
                colour = table_colour * (grain * (ambient * (0.85 + 0.15 * lit) + table_lamp * lit * lamp))
                depth[0, i, j] = table_depth
                mask[i, j] = TABLE
            colour *= 1 - vignette * ((i - height / 2) ** 2 + (j - width / 2) ** 2)
            for c in ti.static(range(3)):
                rgb[i, j, c] = ti.u8(int(clamp(colour[c] + 0.5, 0.0, 255.0)))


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
        projection = np.zeros((4, 4))
        projection[:, :3] = self.intrinsics[[0, 1, 2, 2]]
        views = projection @ np.linalg.inv(pose) @ poses
        depth, hits = rasterise(scene, views[None], self.image_size, NEAR, FAR, hits=True)
        rgb = np.empty((*self.image_size, 3), np.uint8)
        mask = np.empty(self.image_size, np.int32)
        shadow, settings = self._shadow(scene, poses), self._settings(poses, pose)
        arrays = (scene.triangles, scene.materials, scene.textures)
        _shade(*arrays, hits, depth, table_tiles(), shadow, settings, rgb, mask)
        return Frame(cv2.GaussianBlur(rgb, (3, 3), 0.6), depth[0], mask)  # the lens

    def _shadow(self, scene: Surface, poses: np.ndarray) -> np.ndarray:
        """The share of the lamp that reaches the table."""
        x, y, z = self.lighting.direction
        along_light = np.eye(4)
        along_light[:2, 2] = -x / z, -y / z
        shape = (_SHADOW_PIXELS, _SHADOW_PIXELS)
        view = orthographic((_SHADOW_SPAN, _SHADOW_SPAN), shape) @ along_light
        lit = (rasterise(scene, (view @ poses)[None], shape, -0.01, FAR).depth[0] == EMPTY).astype(np.float32)
        lit[[0, -1]] = lit[:, [0, -1]] = 1  # the edge's value goes on for ever
        return np.asarray(cv2.GaussianBlur(lit, (0, 0), self.lighting.softness * shape[0] / _SHADOW_SPAN))[
            None
        ]

    def _settings(self, poses: np.ndarray, pose: np.ndarray) -> np.ndarray:
        lighting, table = self.lighting, self.table
        # A pixel (column, row, 1) to the table's (x, y, 1) over depth.
        rays = pose[:3, :3] @ np.linalg.inv(self.intrinsics)
        nearness = -rays[2] / pose[2, 3]
        ground = rays[:2] + pose[:2, 3:] * nearness
        cos, sin = math.cos(table.angle), math.sin(table.angle)
        texels = np.array([[cos, sin], [-sin, cos]]) @ ground * TEXTURE_SIZE / table.period
        shadow_pixels = ground * _SHADOW_PIXELS / _SHADOW_SPAN + (_SHADOW_PIXELS - 1) / 2 * nearness

        to_lamp = np.array(lighting.direction) / math.hypot(*lighting.direction)
        to_eye = -pose[:3, 2]
        halfway = (to_lamp + to_eye) / np.linalg.norm(to_lamp + to_eye)
        vignette = lighting.vignette * 4 / math.hypot(*self.image_size) ** 2
        constants: list[Any] = [
            lighting.lamp,
            np.multiply(table.colour, 255),
            (lighting.ambient, vignette, to_lamp[2]),
            (table.pattern, table.contrast, 0),
        ]
        in_parts = np.array([to_eye, to_lamp, halfway]) @ poses[:, :3, :3]
        return np.vstack(
            [texels, shadow_pixels, nearness, constants, in_parts.reshape(-1, 3)], dtype=np.float32
        )
