"""Saving frames as a GIF."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image


def save_gif(path: Path, frames: Sequence[Image.Image], milliseconds: int) -> None:
    """With one palette, so that still parts cost nothing, and a pause at the end."""
    palette = frames[len(frames) // 2].quantize(255, Image.Quantize.MEDIANCUT, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        path, "GIF", save_all=True, append_images=rest, duration=[milliseconds] * len(rest) + [900], loop=0
    )
