"""The friction that an elastic pad would carry, from the forces of a rigid solver.

Those are statically indeterminate: two fingers may report large forces that cancel. Elastic pads carry the
smallest ones that have the same net wrench.
"""

from collections.abc import Sequence

import numpy as np

from vtsim.scene.contacts import Point

_TWIST, _TILT = 2.0, 0.5  # a patch's stiffness in each, over that in shear times its radius squared
_FINGER = 0.03  # m across a finger's face, at most
_PARALLEL = 0.99  # the cosine between two faces that count as opposite


def moment(points: Sequence[Point], about: np.ndarray) -> np.ndarray:
    """N m on the points' own parts."""
    levers = np.array([point.position for point in points]) - about
    return np.asarray(np.cross(levers, [point.force for point in points]).sum(axis=0))


def least_friction(
    patches: Sequence[Sequence[Point]],
    centre: np.ndarray,
    axis: np.ndarray,
    radius: float,
    unreported: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The force of friction and the torque on the first of the `patches` that one object has on one robot.

    That patch has its `centre` and its normal `axis` in the world, and a `radius` (m). `unreported` (N m) is
    a further torque on them all.
    """
    points = [point for patch in patches for point in patch]
    wrench = np.append(np.sum([point.force for point in points], axis=0), moment(points, centre) + unreported)
    columns = []
    for patch in patches:
        pressing = np.sum([np.multiply(point.normal, point.pressing) for point in patch], axis=0)
        size = float(np.linalg.norm(pressing)) + 1e-12
        normal, lever = pressing / size, np.mean([point.position for point in patch], axis=0) - centre
        # Bullet may load any corner of an opposite finger, whose patch really faces the first.
        facing = normal @ axis > _PARALLEL and np.linalg.norm(np.cross(lever, axis)) < _FINGER
        if facing or patch is patches[0]:
            normal, lever = axis, facing * (lever @ axis) * axis
            pressing = (np.sum([point.force for point in patch], axis=0) @ axis) * axis
        wrench -= np.append(pressing, np.cross(lever, pressing))
        tangents = np.linalg.svd(normal[None])[2][1:]
        turns = radius * np.vstack([_TWIST**0.5 * normal, _TILT**0.5 * tangents])
        columns.append(
            size**0.5 * np.block([[tangents, np.cross(lever, tangents)], [np.zeros((3, 3)), turns]])
        )
    scale = np.repeat([1.0, 1 / radius], 3)
    shares = np.linalg.lstsq((np.vstack(columns) * scale).T, wrench * scale, rcond=1e-6)[0]
    own = shares[:5] @ columns[0]
    return own[:3], own[3:]
