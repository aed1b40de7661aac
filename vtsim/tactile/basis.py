"""The functions of slope and of position in which a profile's light is written."""

import numpy as np

# Powers of the bounded slope (x, y) in the shading.
SLOPE_POWERS = tuple((degree - k, k) for degree in range(1, 5) for k in range(degree + 1))
# Half-waves along (x, y) across the sensor, lowest first.
POSITION_WAVES = tuple((degree - k, k) for degree in range(4) for k in range(degree + 1))


def slope_terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(..., len(SLOPE_POWERS)), of a slope that `bounded_slope` has put in the unit disc."""
    xs, ys = ([np.ones_like(v), v, v * v, v * v * v, v * v * v * v] for v in (x, y))
    return np.stack([xs[i] * ys[j] for i, j in SLOPE_POWERS], axis=-1)


def bounded_slope(x: np.ndarray, y: np.ndarray, knee: float) -> tuple[np.ndarray, np.ndarray]:
    """At a knee of 1 this is the surface normal's x and y."""
    scale = 1 / np.sqrt(knee**2 + x * x + y * y)
    return x * scale, y * scale


def waves(place: np.ndarray, count: int) -> np.ndarray:
    """(..., count) cosines of a coordinate that runs from -0.5 to 0.5 across the sensor."""
    return np.cos(np.pi * (place[..., None] + 0.5) * np.arange(count)).astype(np.float32)


def position_terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(..., len(POSITION_WAVES)), for x and y as shares of the sensor's width and height."""
    along_x, along_y = np.transpose(POSITION_WAVES)
    return waves(x, 4)[..., along_x] * waves(y, 4)[..., along_y]
