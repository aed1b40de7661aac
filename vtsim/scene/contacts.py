"""Bullet's contact points, as loads on a gel. In plain floats: for so few numbers, NumPy is slower."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from vtsim.geometry.poses import ORIGIN, Vector
from vtsim.scene.bullet import Client

Part = tuple[int, int]  # a body and one of its links


class Point(NamedTuple):
    """A contact, in the world's frame."""

    part: Part
    other: Part
    position: Vector  # m
    pressing: float  # N
    normal: Vector  # along which `part` is pushed
    friction: Vector  # N on `part`

    def reversed(self) -> "Point":
        (x, y, z), (a, b, c) = self.normal, self.friction
        return Point(self.other, self.part, self.position, self.pressing, (-x, -y, -z), (-a, -b, -c))

    @property
    def force(self) -> Vector:
        (x, y, z), (a, b, c), size = self.normal, self.friction, self.pressing
        return size * x + a, size * y + b, size * z + c


def loaded_points(client: Client) -> list[Point]:
    # Unfiltered: asked about one body, PyBullet may swap a pair without turning its friction around.
    points = []
    for _, a, b, link_a, link_b, on_a, on_b, normal, _, pressing, s, u, t, v in client.getContactPoints():
        if pressing > 0:
            friction = s * u[0] + t * v[0], s * u[1] + t * v[1], s * u[2] + t * v[2]
            middle = (on_a[0] + on_b[0]) / 2, (on_a[1] + on_b[1]) / 2, (on_a[2] + on_b[2]) / 2
            points.append(Point((a, link_a), (b, link_b), middle, pressing, normal, friction))
    return points


def points_on(points: Sequence[Point], body: int) -> list[Point]:
    """Those of this body, each with it as the `part`."""
    return [
        point if point.part[0] == body else point.reversed()
        for point in points
        if body in (point.part[0], point.other[0])
    ]


class PadLoad(NamedTuple):
    """What one object does to one gel, in the sensor's frame."""

    force: Vector = ORIGIN  # N on the gel in all, with z positive when it is pressed
    pressing: float = 0.0  # N along the contact's normals
    shear: tuple[float, float] = (0.0, 0.0)  # N of friction
    centre: tuple[float, float] = (0.0, 0.0)  # m, of pressure in Bullet
    spread: float = 0.0  # m, the points' mean distance from there
    points: float = 0.0  # how many carry it, each counted by its share of the greatest one's load
    torque: float = 0.0  # N m about the centre
    friction: float = 0.0  # the coefficient


NO_LOAD = PadLoad()


def pad_load(
    points: Sequence[Point], sensor_from_world: Sequence[Sequence[float]], friction: float
) -> PadLoad:
    """The sum of the points at which a pad is the `part`."""
    if not points:
        return PadLoad(friction=friction)
    (xx, xy, xz, x0), (yx, yy, yz, y0), (zx, zy, zz, _), _ = sensor_from_world
    total = fx = fy = fz = sx = sy = cx = cy = 0.0
    places = []
    for point in points:
        (x, y, z), (a, b, c), (u, v, w), pressing = (
            point.position,
            point.force,
            point.friction,
            point.pressing,
        )
        places.append((xx * x + xy * y + xz * z + x0, yx * x + yy * y + yz * z + y0, pressing))
        total, cx, cy = total + pressing, cx + pressing * places[-1][0], cy + pressing * places[-1][1]
        fx, fy, fz = (
            fx + xx * a + xy * b + xz * c,
            fy + yx * a + yy * b + yz * c,
            fz - zx * a - zy * b - zz * c,
        )
        sx, sy = sx + xx * u + xy * v + xz * w, sy + yx * u + yy * v + yz * w
    cx, cy = cx / total, cy / total
    spread = sum(pressing * math.hypot(x - cx, y - cy) for x, y, pressing in places) / total
    return PadLoad(
        (fx, fy, fz),
        total,
        (sx, sy),
        (cx, cy),
        spread,
        total / max(place[2] for place in places),
        0.0,
        friction,
    )
