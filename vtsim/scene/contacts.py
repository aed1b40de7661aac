"""Bullet's contact points, as loads on a gel."""

from typing import NamedTuple

import numpy as np

from vtsim.scene.bullet import Client


class Points(NamedTuple):
    """The loaded contacts of the body that was asked about, in the world's frame."""

    link: np.ndarray  # (n,), its own
    other: np.ndarray  # (n, 2): the other body and its link
    position: np.ndarray  # (n, 3), m
    pressing: np.ndarray  # (n,), N along the contact's normal
    friction: np.ndarray  # (n, 3), N on the other body
    force: np.ndarray  # (n, 3), N on the other body, all told


def loaded_points(client: Client, body: int) -> Points:
    # Unfiltered: asked about one body, PyBullet may swap a pair without turning its friction around.
    rows = []
    for (
        _,
        a,
        b,
        link_a,
        link_b,
        on_a,
        on_b,
        normal,
        _,
        pressing,
        first,
        along,
        second,
        across,
    ) in client.getContactPoints():
        if pressing > 0 and body in (a, b):
            pair = (link_a, b, link_b, *on_b, -1) if a == body else (link_b, a, link_a, *on_a, 1)
            rows.append((*pair, pressing, first, second, *normal, *along, *across))
    table = np.array(rows).reshape(-1, 19)
    forces = (table[:, 6:7] * table[:, 7:10])[..., None] * table[:, 10:].reshape(-1, 3, 3)
    return Points(
        table[:, 0],
        table[:, 1:3],
        table[:, 3:6],
        table[:, 7],
        forces[:, 1] + forces[:, 2],
        forces.sum(axis=1),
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
