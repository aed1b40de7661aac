"""Procedural tiles: surface relief, printed labels and table tops."""

import colorsys
from functools import cache

import cv2
import numpy as np

from vtsim.geometry.surface import RELIEFS, TEXTURE_SIZE

_WORDS = (
    "FRESH",
    "PURE",
    "No. 5",
    "250 ml",
    "PLUS",
    "CLASSIC",
    "1.5 V",
    "ECO",
    "MAX",
    "soda",
    "Tea",
    "pro",
    "NET 90 g",
)


def cloud(rng: np.random.Generator, across: float, down: float) -> np.ndarray:
    """A seamless random tile in [0, 1], smooth over so many texels."""
    spectrum = np.fft.rfft2(rng.standard_normal((TEXTURE_SIZE, TEXTURE_SIZE), np.float32))
    spectrum *= np.exp(-20 * (down * np.fft.fftfreq(TEXTURE_SIZE)[:, None]) ** 2)
    spectrum *= np.exp(-20 * (across * np.fft.rfftfreq(TEXTURE_SIZE)) ** 2)
    tile = np.fft.irfft2(spectrum)
    return np.clip(0.5 + (tile - tile.mean()) / (5 * tile.std()), 0, 1).astype(np.float32)


@cache
def relief_tiles() -> np.ndarray:
    """Ordered as RELIEFS: 0 at crests, which lie on the mesh, and 1 in grooves. Eight features a tile."""
    rng = np.random.default_rng(0)
    v, u = np.mgrid[:TEXTURE_SIZE, :TEXTURE_SIZE] * 8 / TEXTURE_SIZE

    def ridges(phase: np.ndarray) -> np.ndarray:
        return np.clip(2.6 * np.abs(phase % 1 - 0.5) - 0.2, 0, 1)

    letters = np.zeros((TEXTURE_SIZE, TEXTURE_SIZE), np.uint8)
    for row, text in enumerate(("PET 04 A7", "50 ml  B2", "LOT 3816", "OPEN  >>")):
        cv2.putText(letters, text, (8, 48 + 64 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 255, 4, cv2.LINE_AA)
    tiles = {
        "ribs": ridges(u),
        "rings": ridges(v),
        "threads": ridges(v + u / 8),
        "knurl": np.maximum(ridges(u + v), ridges(u - v)),
        "lettering": 1 - cv2.GaussianBlur(letters[::-1].copy(), (0, 0), 1.2) / 255,
        "dots": np.clip(9 * ((u % 1 - 0.5) ** 2 + (v % 1 - 0.5) ** 2), 0, 1),
        "grain": 0.7 * cloud(rng, 2, 30) + 0.3 * cloud(rng, 1, 3),
        "pebble": cloud(rng, 3, 3),
    }
    return np.array([tiles[name] for name in RELIEFS], np.float32)


def paint(rng: np.random.Generator) -> tuple[float, float, float]:
    """A colour that products come in: vivid, pale or dark."""
    saturation, value = ((0.8, 0.8), (0.8, 0.6), (0.1, 0.92), (0.4, 0.2))[rng.integers(4)]
    return colorsys.hsv_to_rgb(
        rng.random(), saturation * rng.uniform(0.7, 1.2), value * rng.uniform(0.8, 1.08)
    )


def label(rng: np.random.Generator) -> np.ndarray:
    """Packaging: bands, discs, words and a bar code. Row 0 is the bottom."""

    def ink() -> tuple[int, ...]:
        return tuple(int(255 * channel) for channel in paint(rng))

    def place() -> tuple[int, int]:
        return int(rng.integers(TEXTURE_SIZE)), int(rng.integers(TEXTURE_SIZE))

    tile = np.empty((TEXTURE_SIZE, TEXTURE_SIZE, 3), np.uint8)
    cv2.rectangle(tile, (0, 0), (TEXTURE_SIZE, TEXTURE_SIZE), ink(), -1)
    for _ in range(rng.integers(3)):
        top = place()[1]
        tile[top : top + rng.integers(8, 60)] = ink()
    for _ in range(rng.integers(4)):
        cv2.circle(tile, place(), int(rng.integers(10, 45)), ink(), -1, cv2.LINE_AA)
    for _ in range(rng.integers(1, 7)):
        x, y = place()
        scale = rng.uniform(0.5, 1.7)
        cv2.putText(
            tile, str(rng.choice(_WORDS)), (x // 2, y), int(rng.integers(5)), scale, ink(), int(2 * scale) + 1
        )
    if rng.random() < 0.5:
        x, y = np.array(place()) * 2 // 3
        tile[y : y + 50, x : x + 80] = 235
        tile[y + 6 : y + 40, x + 8 : x + 72] = np.repeat(rng.choice([25, 235], 32), 2)[:, None]
    return tile[::-1]


@cache
def table_tiles() -> np.ndarray:
    """Plain, wood, stone and ruled tops, in [0, 1]."""
    rng = np.random.default_rng(1)
    ruled = np.zeros((TEXTURE_SIZE, TEXTURE_SIZE), np.float32)
    ruled[::64] = ruled[:, ::64] = ruled[1::64] = ruled[:, 1::64] = 1
    wood = np.abs(5 * cloud(rng, 60, 6) % 1 - 0.5) + 0.5 * cloud(rng, 12, 1)
    return np.array([cloud(rng, 25, 25), wood, cloud(rng, 1.5, 1.5), ruled], np.float32)
