"""Poses as 4x4 matrices, and quaternions as (x, y, z, w). In plain floats where NumPy is slower."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from vtsim.errors import InputError

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
ORIGIN: Vector = (0.0, 0.0, 0.0)
UNTURNED: Quaternion = (0.0, 0.0, 0.0, 1.0)
REACH = 10.0  # m from the origin along any axis, beyond which a position is refused


def _numbers(name: str, value: Any, form: str, length: int) -> list[float]:
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError):
        array = np.empty(0)
    numbers = array.tolist() if array.shape == (length,) else [math.nan]
    if not math.isfinite(sum(numbers)):
        raise InputError(f"{name} must be {form}, in finite numbers, not {value!r}")
    return numbers


def as_vector(name: str, value: Any, reach: float = REACH, unit: str = "m") -> Vector:
    x, y, z = _numbers(name, value, "(x, y, z)", 3)
    if max(abs(x), abs(y), abs(z)) > reach:
        raise InputError(f"{name} is in {unit}, and at most {reach:g} along each axis, not {value!r}")
    return x, y, z


def as_quaternion(name: str, value: Any) -> Quaternion:
    """Scaled to unit length."""
    x, y, z, w = _numbers(name, value, "a quaternion (x, y, z, w)", 4)
    if (size := math.hypot(x, y, z, w)) < 1e-6:
        raise InputError(f"{name} is all zeros; the quaternion of no rotation is (0, 0, 0, 1)")
    return x / size, y / size, z / size, w / size


def pose_matrix(position: Sequence[float], quaternion: Sequence[float] = UNTURNED) -> np.ndarray:
    x, y, z, w = quaternion
    return np.array(
        [
            (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), position[0]),
            (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), position[1]),
            (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), position[2]),
            (0.0, 0.0, 0.0, 1.0),
        ]
    )


def quaternion_of(pose: np.ndarray) -> Quaternion:
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return x, y, z, w


def transformed(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def _product(first: Sequence[float], second: Sequence[float]) -> Quaternion:
    (x, y, z, w), (a, b, c, d) = first, second
    return (
        w * a + x * d + y * c - z * b,
        w * b - x * c + y * d + z * a,
        w * c + x * b - y * a + z * d,
        w * d - x * a - y * b - z * c,
    )


def turned(quaternion: Sequence[float], rotation: Sequence[float]) -> Quaternion:
    """Turn an orientation by a rotation vector (rad) in the world's axes."""
    x, y, z = rotation
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return _product((x * scale, y * scale, z * scale, math.cos(angle / 2)), quaternion)


def rotation_between(start: Sequence[float], end: Sequence[float]) -> Vector:
    """The shortest rotation vector (rad), in the world's axes, that turns `start` into `end`."""
    if start == end:
        return ORIGIN
    x, y, z, w = _product(end, (-start[0], -start[1], -start[2], start[3]))
    sine = math.hypot(x, y, z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    return x * scale, y * scale, z * scale
