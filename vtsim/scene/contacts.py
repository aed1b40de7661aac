"""Bullet's contact points, as loads on a gel. In plain floats: for so few numbers, NumPy is slower."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vtsim.scene.bullet import Client

Vector = tuple[float, float, float]


class Point(NamedTuple):
    """A loaded contact of the body that was asked about, in the world's frame."""

    link: int  # its own
    other: tuple[int, int]  # the other body and its link
    position: Vector  # m
    pressing: float  # N
    push: Vector  # N on the other body, along the contact's normal
    friction: Vector  # N on the other body


def loaded_points(client: Client, body: int) -> list[Point]:
    # Unfiltered: asked about one body, PyBullet may swap a pair without turning its friction around.
    points = []
    for _, a, b, link_a, link_b, on_a, on_b, n, _, pressing, first, u, second, v in client.getContactPoints():
        if pressing > 0 and (a == body or b == body):
            where, sign = ((link_a, (b, link_b), on_b), -1) if a == body else ((link_b, (a, link_a), on_a), 1)
            p, s, t = sign * pressing, sign * first, sign * second
            friction = s * u[0] + t * v[0], s * u[1] + t * v[1], s * u[2] + t * v[2]
            points.append(Point(*where, pressing, (p * n[0], p * n[1], p * n[2]), friction))
    return points


class PadLoad:
    """The sum of the points on one pad, whose face is across the world's x."""

    def __init__(self, points: Sequence[Point]) -> None:
        self.points = len(points)
        pressing = y = z = force_x = force_y = force_z = friction_y = friction_z = 0.0
        for _, _, position, load, push, friction in points:
            pressing, y, z = pressing + load, y + load * position[1], z + load * position[2]
            friction_y, friction_z = friction_y + friction[1], friction_z + friction[2]
            force_x, force_y, force_z = force_x + push[0] + friction[0], force_y + push[1], force_z + push[2]
        self.pressing, self.friction = pressing, (friction_y, friction_z)  # N
        self.force = force_x, force_y + friction_y, force_z + friction_z  # N
        self.middle = y, z = y / (pressing + 1e-12), z / (pressing + 1e-12)  # m, of pressure
        self.spread = 0.0  # m, the pressure's mean distance from there
        for point in points if len(points) > 1 else ():
            self.spread += (
                point.pressing / pressing * math.hypot(point.position[1] - y, point.position[2] - z)
            )


def surface_motion(before: np.ndarray, after: np.ndarray, centres: Any) -> list[Vector]:
    """How far along x and y, and about z, the object moved at each of `centres` (x, y) on the gels.

    `before` and `after` (n, 4, 4) are the object in the sensors' frames.
    """
    motions = []
    for (along_x, along_y), (x, y) in zip(
        (after @ np.linalg.inv(before))[:, :2].tolist(), centres, strict=True
    ):
        (a, b, _, shift_x), (c, d, _, shift_y) = along_x, along_y
        motions.append((a * x + b * y + shift_x - x, c * x + d * y + shift_y - y, math.atan2(c - b, a + d)))
    return motions
