"""Bullet's contact points, as loads on a gel."""

from typing import NamedTuple

import numpy as np

from vtsim.scene.bullet import Client


class Points(NamedTuple):
    """The loaded contacts of the body that was asked about, in the world's frame."""

    other: np.ndarray  # (n, 2): the other body and its link
    position: np.ndarray  # (n, 3), m
    pressing: np.ndarray  # (n,), N along the contact's normal
    friction: np.ndarray  # (n, 3), N on the other body
    force: np.ndarray  # (n, 3), N on the other body, all told


def loaded_points(client: Client, body: int) -> Points:
    # Unfiltered: asked about one body, PyBullet may swap a pair without turning its friction around.
    rows = np.array(
        [
            (
                *((c[2], c[4], *c[6], -1) if c[1] == body else (c[1], c[3], *c[5], 1)),
                *c[7],
                *c[9:11],
                *c[11],
                c[12],
                *c[13],
            )
            for c in client.getContactPoints()
            if c[9] > 0 and body in c[1:3]
        ]
    ).reshape(-1, 18)
    sense = rows[:, 5:6]
    friction = sense * (rows[:, 10:11] * rows[:, 11:14] + rows[:, 14:15] * rows[:, 15:])
    return Points(
        rows[:, :2], rows[:, 2:5], rows[:, 9], friction, friction + sense * rows[:, 9:10] * rows[:, 6:9]
    )


def surface_motion(before: np.ndarray, after: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(n, 3): how far along x and y, and about z, the object moved at `centres` (n, 2) on each gel.

    `before` and `after` (n, 4, 4) are the object in the sensors' frames.
    """
    step = after @ np.linalg.inv(before)
    motion = np.empty((len(step), 3))
    motion[:, :2] = (step[:, :2, :2] @ centres[..., None])[..., 0] + step[:, :2, 3] - centres
    motion[:, 2] = np.arctan2(step[:, 1, 0] - step[:, 0, 1], step[:, 0, 0] + step[:, 1, 1])
    return motion
