"""The gripper's URDF: fitted with a sensor's pads for Bullet, and as surfaces for the camera."""

import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import vtsim_assets
from vtsim.geometry.shapes import cuboid
from vtsim.geometry.surface import Material, Patch, Surface
from vtsim.scene.bullet import HULL_MARGIN, Client, pybullet

URDF = vtsim_assets.ROOT / "robots" / "wsg50.urdf"
LIFT, FINGERS, GIVES, PADS = 0, (1, 4), (2, 5), (3, 6)  # joints and links, as Bullet numbers them
PAD_MASS, PAD_INERTIA = 0.15, 3e-5  # kg and kg m^2, as in the URDF: enough for stable springs at 240 Hz
# Each sensor's axes in the hand's frame: x points down to the fingertip, z at the object.
SENSOR_AXES = np.array([[(0, 0, 1), (0, 1, 0), (-1, 0, 0)], [(0, 0, -1), (0, -1, 0), (-1, 0, 0)]], float)
_FLATTEST = 0.1  # m: Bullet's pad is at least this domed, so that it touches a face at one point


@lru_cache(maxsize=8)
def _fitted(size: tuple[float, float], dome_radius: float) -> dict[str, str]:
    """The files of a gripper whose pads have this `size` (height, width)."""
    # Bullet inflates the pad and the object by a margin each, so the pad is drawn in by both.
    inset = 2 * HULL_MARGIN
    half = np.maximum(np.array(size[::-1]) / 2 - inset, inset / 2)
    spokes = np.exp(2j * np.pi * np.arange(8) / 8)
    rings = np.outer([0.08, 0.2, 0.38, 0.62, 1.0, 2.0], spokes).ravel()
    x, y = (
        np.append(np.clip(part, -1, 1), 0) * side
        for part, side in zip((rings.real, rings.imag), half, strict=True)
    )
    face = np.column_stack([x, y, -(x**2 + y**2) / (2 * min(dome_radius, _FLATTEST))])
    points = np.vstack([face, face[-9:] * (1, 1, 0) - (0, 0, 0.006)]) - (0, 0, inset)
    faces = "".join(f"f {a} {b} {c}\n" for a, b, c in ConvexHull(points).simplices + 1)

    robot, files = ElementTree.parse(URDF).getroot(), {}
    for name, axes in zip(("left_pad", "right_pad"), SENSOR_AXES, strict=True):
        files[f"{name}.obj"] = "".join(f"v {x:.9f} {y:.9f} {z:.9f}\n" for x, y, z in points @ axes.T) + faces
        (collision,) = robot.findall(f"link[@name='{name}']/collision")
        collision.clear()
        ElementTree.SubElement(ElementTree.SubElement(collision, "geometry"), "mesh", filename=f"{name}.obj")
    return files | {URDF.name: ElementTree.tostring(robot, "unicode")}


def load_gripper(
    client: Client, position: Sequence[float], size: tuple[float, float], dome_radius: float
) -> int:
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_IGNORE_VISUAL_SHAPES
    with tempfile.TemporaryDirectory() as folder:
        for name, text in _fitted(size, dome_radius).items():
            Path(folder, name).write_text(text)
        return int(client.loadURDF(str(Path(folder, URDF.name)), position, useFixedBase=True, flags=flags))


@lru_cache(maxsize=2)
def gripper_surfaces(sensors: int) -> tuple[Surface, ...]:
    """The hand and the two fingers. With two sensors, the right finger is the left one turned around."""
    robot = ElementTree.parse(URDF).getroot()

    def numbers(element: ElementTree.Element, path: str, attribute: str) -> list[float]:
        return [float(word) for word in element.findall(path)[0].get(attribute, "0 0 0").split()]

    materials = {}
    for element in robot.findall("material"):
        red, green, blue, _ = numbers(element, "color", "rgba")
        glow = 0.9 * (element.get("name") in ("sensor_light", "sensor_glare"))
        materials[element.get("name")] = Material((red, green, blue), gloss=0.1, glow=glow)

    def patches(link: str) -> list[Patch]:
        boxes = []
        for visual in robot.findall(f"link[@name='{link}']/visual"):
            size = numbers(visual, "geometry/box", "size")
            box = cuboid(size, materials[visual.findall("material")[0].get("name")], rounding=0.003)
            rotation = Rotation.from_euler("xyz", numbers(visual, "origin", "rpy")).as_matrix()
            boxes.append(box.moved(rotation, numbers(visual, "origin", "xyz") - rotation[:, 2] * size[2] / 2))
        return boxes

    left = patches("left_finger")
    right = patches("right_finger") if sensors == 1 else [box.moved(np.diag([-1, -1, 1])) for box in left]
    return tuple(Surface.of(part) for part in (patches("hand"), left, right))
