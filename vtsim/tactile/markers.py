"""Markers printed on the gel: their layout, their motion and their dots in the image."""

import numpy as np

from vtsim.compute import Bytes, Floats, clamp, kernel, outer_loop, ti


def marker_grid(
    size: tuple[float, float], pitch: float | None = None, tilt: float = 0.0, darkness: float = 0.75
) -> np.ndarray:
    """A square grid as `Profile.markers`, turned by `tilt` (rad). By default ten pitches span the sensor."""
    pitch = pitch or max(size) / 10
    steps = np.arange(-int(max(size) / pitch), int(max(size) / pitch) + 1)
    place = (steps + 1j * steps[:, None]).ravel() * pitch * np.exp(1j * tilt)
    ones = np.ones(len(place))
    return in_view(
        np.column_stack([place.real, place.imag, ones * pitch / 8, ones * darkness]), size, pitch / 4
    )


def in_view(markers: np.ndarray, size: tuple[float, float], margin: float = 0.0) -> np.ndarray:
    return markers[(np.abs(markers[:, 1::-1]) < np.divide(size, 2) - margin).all(axis=1)]


def sampling_matrix(positions: np.ndarray, size: tuple[float, float], shape: tuple[int, int]) -> np.ndarray:
    """(cells, markers) bilinear weights that take a field on a grid to the markers."""
    weights = []
    for axis in (0, 1):
        place = np.clip((positions[:, 1 - axis] / size[axis] + 0.5) * shape[axis] - 0.5, 0, shape[axis] - 1)
        weights.append(np.maximum(1 - np.abs(np.arange(shape[axis])[:, None] - place), 0))
    return (weights[0][:, None] * weights[1]).reshape(shape[0] * shape[1], -1).astype(np.float32)


@kernel
def draw_markers(images: Bytes, markers: Floats, shifts: Floats, pixel_size: float):  # type: ignore[no-untyped-def]
    """Darken (B, H, W, 3) under each of `Profile.markers`, moved by `shifts` (B, markers, 2; m)."""
    height, width = images.shape[1], images.shape[2]
    edge = ti.max(1.0, 1.1e-4 / pixel_size)  # pixels over which a dot fades
    outer_loop()
    for image, marker in ti.ndrange(images.shape[0], markers.shape[0]):
        x = (markers[marker, 0] + shifts[image, marker, 0]) / pixel_size + (width - 1) / 2
        y = (markers[marker, 1] + shifts[image, marker, 1]) / pixel_size + (height - 1) / 2
        reach = markers[marker, 2] / pixel_size + edge / 2
        darkness = markers[marker, 3]
        for i in range(ti.max(int(y - reach + 1), 0), ti.min(int(y + reach + 1), height)):
            for j in range(ti.max(int(x - reach + 1), 0), ti.min(int(x + reach + 1), width)):
                kept = 1 - darkness * clamp((reach - ti.Vector([j - x, i - y]).norm()) / edge, 0.0, 1.0)
                for channel in ti.static(range(3)):
                    images[image, i, j, channel] = ti.u8(int(images[image, i, j, channel] * kept + 0.5))
