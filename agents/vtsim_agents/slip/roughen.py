"""What real cameras do: another framing, shake, flicker, blur, faint colour, noise and compression."""

import math

import cv2
import numpy as np

from vtsim.render.noise import add_noise


def roughened(frames: np.ndarray, modality: str, rng: np.random.Generator) -> np.ndarray:
    """(T, H, W, 3) uint8 of about 160 pixels across, as one camera would have given them."""
    camera = modality == "vision"
    _, rows, columns, _ = frames.shape
    zoom = rng.uniform(0.95, 1.5) if camera else rng.uniform(0.9, 1.15)
    framing = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.normal(0, 4), zoom)
    framing[:, 2] += rng.normal(0, 5 if camera else 3, 2)
    shake = rng.uniform(0, 1) ** 2 * (0.12 if camera else 0.03)  # pixels
    saturation = math.exp(rng.uniform(math.log(0.5 if camera else 0.25), math.log(1.2)))
    colours = saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3
    colours *= rng.uniform(0.6, 1.15)
    flicker, bands = rng.uniform(0, 1, 2) ** 3 * (0.015, 0.008 if camera else 0.002)
    blur, noise, quality = rng.uniform(0.2, 0.8), rng.uniform(0, 1) ** 2 * 2.5, int(rng.integers(88, 125))

    result = np.empty_like(frames)
    for index, frame in enumerate(frames):
        view = framing + np.column_stack([np.zeros((2, 2)), rng.normal(0, shake, 2)])
        image = cv2.transform(
            frame.astype(np.float32), colours * (1 + rng.normal(0, flicker, (3 if camera else 1, 1)))
        )
        image = cv2.warpAffine(image, view, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        stripes = 1 + bands * np.sin(np.arange(rows) * 20 / rows + rng.uniform(0, math.tau))
        image *= stripes.astype(np.float32)[:, None, None]
        result[index] = cv2.convertScaleAbs(cv2.GaussianBlur(image, (3, 3), blur))
    add_noise(result, noise, rng)
    if quality < 100:
        for frame in result:
            packed = cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
            frame[:] = cv2.imdecode(packed, cv2.IMREAD_COLOR)
    return result
