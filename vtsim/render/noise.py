"""Camera noise."""

from functools import cache

import cv2
import numpy as np

_LEVELS = 24  # per standard deviation in the bank
_OFFSETS = 1 << 20


@cache
def _bank(length: int) -> np.ndarray:
    normal = np.random.default_rng(0).standard_normal(length, np.float32)
    return np.clip(np.rint(128 + _LEVELS * normal), 1, 255).astype(np.uint8)


def add_noise(images: np.ndarray, sigma: float, rng: np.random.Generator) -> None:
    """Add Gaussian noise of `sigma` grey levels to (B, H, W, 3) uint8, in place.

    Each frame takes a random window of one bank of samples, many times faster than drawing them afresh.
    """
    count = images[0].size
    bank = _bank((2 + count // _OFFSETS) * _OFFSETS)
    gain = sigma / _LEVELS
    for image in images:
        offset = rng.integers(_OFFSETS)
        cv2.addWeighted(
            image, 1, bank[offset : offset + count].reshape(image.shape), gain, -128 * gain, image
        )
