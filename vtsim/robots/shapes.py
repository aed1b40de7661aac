"""A robot's links as they collide and as they look, once a sensor is mounted on it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.convex import clipped, hull_corners
from vtsim.geometry.poses import pose_matrix, transformed
from vtsim.geometry.remesh import decimated
from vtsim.geometry.shapes import chamfered_box, chamfered_cylinder
from vtsim.geometry.smoothing import corner_normals
from vtsim.geometry.surface import Material, Patch, Surface
from vtsim.geometry.urdf import Shape, link_poses
from vtsim.robots.kinematics import Kinematics

Size = tuple[float, float]  # m, a gel's height and width
_FINGER_PIECES, _FINGER_TOLERANCE = 6, 0.003  # the other links collide as their hulls
_FLUSH = 0.0015  # m by which a finger may stand proud of its gel's centre, and still count as behind it
_TRIANGLES = 1500  # of each visual mesh
_CHAMFER = 0.002  # m
_PLASTIC, _METAL = 0.35, 0.7  # gloss
_LED_WIDTH, _LED_DEPTH = 0.0045, 0.008  # m
_LED_COLOURS = {
    (1, 0, 0): (1, 0.35, 0.45),
    (-1, 0, 0): (0.8, 0.95, 1),
    (0, 1, 0): (0.15, 0.5, 1),
    (0, -1, 0): (0.1, 1, 0.6),
}
_HOUSING, _GEL = Material((0.06, 0.06, 0.06)), Material((0.7, 0.7, 0.68))


def _sensor_boxes(kinematics: Kinematics, side: int, size: Size, recess: float) -> list[Shape]:
    """The housing that a mount asks for and its gel, in the link's frame."""
    if (housing := kinematics.robot.sensors[side].housing) is None:
        return []
    boxes = {
        _HOUSING: (housing, ((size[1] - housing[0]) / 2, 0, -recess - housing[2] / 2)),
        _GEL: ((size[1], size[0], recess), (0, 0, -recess / 2)),
    }
    return [
        Shape(
            "box", np.array(sides), kinematics.link_from_sensor[side] @ pose_matrix(centre), material=material
        )
        for material, (sides, centre) in boxes.items()
    ]


def _leds(kinematics: Kinematics, side: int, size: Size, recess: float) -> list[Shape]:
    """A lit strip along each side of a gel's base, in the link's frame."""
    half, leds = np.array([size[1], size[0], 0]) / 2, []
    for outward, colour in _LED_COLOURS.items():
        sides = np.where(outward, _LED_WIDTH, 2 * half + (0, 0, _LED_DEPTH))
        centre = (half + _LED_WIDTH / 2) * outward - (0, 0, recess / 3 + _LED_DEPTH / 2)
        link_from_led = kinematics.link_from_sensor[side] @ pose_matrix(centre)
        leds.append(Shape("box", sides, link_from_led, material=Material(colour, glow=0.9)))
    return leds


@lru_cache(maxsize=16)
def collision_pieces(kinematics: Kinematics, size: Size, recess: float) -> list[list[np.ndarray]]:
    """Each link's convex pieces. A finger is cut back to its gel's base, `recess` metres behind the gel."""
    links, poses = kinematics.links, link_poses(kinematics.links, kinematics.closed)
    pieces = []
    for number, link in enumerate(links):
        most = _FINGER_PIECES if kinematics.rigid_root(number) in kinematics.fingers else 1
        pieces.append([piece for shape in link.collisions for piece in shape.pieces(most, _FINGER_TOLERANCE)])
    for side, carrier in enumerate(kinematics.sensor_links):
        for number in range(len(links)):
            if kinematics.rigid_root(number) == kinematics.rigid_root(carrier):
                sensor_from_link = (
                    np.linalg.inv(poses[carrier] @ kinematics.link_from_sensor[side]) @ poses[number]
                )
                cut = [
                    _behind_gel(piece, sensor_from_link, size, recess, links[number].name)
                    for piece in pieces[number]
                ]
                pieces[number] = [piece for piece in cut if len(piece)]
        pieces[carrier] += [box.pieces()[0] for box in _sensor_boxes(kinematics, side, size, recess)[:1]]
    return [[hull_corners(piece, 100) for piece in own] for own in pieces]


def _behind_gel(
    piece: np.ndarray, sensor_from_link: np.ndarray, size: Size, recess: float, name: str
) -> np.ndarray:
    own = transformed(sensor_from_link, piece)
    over_gel = own
    for axis, half in ((0, size[1] / 2), (1, size[0] / 2)):
        for sign in (1, -1):
            over_gel = clipped(over_gel, sign * np.eye(3)[axis], half)
    if len(over_gel) and (proud := over_gel[:, 2].max()) > _FLUSH:
        raise InputError(
            f"the link {name} stands {1e3 * proud:.1f} mm in front of its gel, which nothing could touch; "
            "put the mount on the link's surface, with its z pointing out"
        )
    if not len(over_gel) and own[:, 2].max() > _FLUSH:  # no part of the finger's face: a palm, or a hook
        return piece
    return clipped(piece, sensor_from_link[2, :3], -recess - sensor_from_link[2, 3])


@lru_cache(maxsize=8)
def link_surfaces(kinematics: Kinematics, size: Size, recess: float, sensors: int) -> dict[int, Surface]:
    """The links that a camera can see, by number.

    A visual's name is a list of words. With `sensor` it is drawn only on a finger that gives images, and with
    `plain` only on another. With `metal` it is bare metal; the rest are plastic. A finger that gives
    images gets lights around its gel, unless its own visuals are named `sensor` or glow.
    """
    surfaces = {}
    for number, link in enumerate(kinematics.links):
        sides = [side for side, carrier in enumerate(kinematics.sensor_links) if carrier == number]
        hidden = "sensor" if sides and min(sides) >= sensors else "plain"
        shapes = [shape for shape in link.visuals or link.collisions if hidden not in shape.name.split()]
        shapes += [box for side in sides for box in _sensor_boxes(kinematics, side, size, recess)]
        if not any("sensor" in s.name.split() or (s.material and s.material.glow) for s in link.visuals):
            shapes += [
                led for side in sides if side < sensors for led in _leds(kinematics, side, size, recess)
            ]
        if shapes:
            surfaces[number] = Surface.of([_looks(shape) for shape in shapes])
    return surfaces


def _looks(shape: Shape) -> Patch:
    """A shape as a camera sees it, with rounded edges that catch the light."""
    if shape.kind in ("box", "cylinder"):
        material, (width, _, length) = shape.material or Material(), shape.size.tolist()
        patch = (
            chamfered_box(shape.size.tolist(), material, _CHAMFER)
            if shape.kind == "box"
            else chamfered_cylinder(width / 2, length, material, _CHAMFER)
        ).moved(shape.link_from_shape[:3, :3], shape.link_from_shape[:3, 3])
    else:
        patch = decimated(shape.patch(False, _CHAMFER), _TRIANGLES)
        if patch.normals is None:
            patch = replace(patch, normals=corner_normals(patch.corners))
    return replace(
        patch, material=replace(patch.material, gloss=_METAL if "metal" in shape.name.split() else _PLASTIC)
    )
