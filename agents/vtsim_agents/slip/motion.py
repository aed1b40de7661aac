"""Maps of motion between two frames. They leave out colour and print, where simulation and life differ."""

import cv2
import numpy as np

from vtsim_agents.slip.model import Frames, resized

SIZE = (120, 160)  # pixels that every frame is brought to; flows are in these
GRIDS = {"touch": (15, 20), "vision": (24, 32)}
# A map's channels. Touch has all of them, and vision the first four.
FLOW_X, FLOW_Y, CHANGE, TEXTURE, MARKER_X, MARKER_Y, TINT_A, TINT_B = range(8)

_MARKER_SPAN, _MARKER_HALO = np.ones((9, 9), np.uint8), np.ones((5, 5), np.uint8)
_OPPONENTS = np.array([(1, -1, 0), (0.58, 0.58, -1.16), (1, 1, 1)], np.float32)


class MotionEncoder:
    """Frames to (channels, rows, columns) float16. The first frame of a stream has no motion."""

    def __init__(self, modality: str) -> None:
        self._modality, self._grid = modality, GRIDS[modality]
        self._before: tuple[np.ndarray, ...] | None = None

    def __call__(self, frames: Frames) -> np.ndarray:
        landscape = [np.rot90(frame) if len(frame) > frame.shape[1] else frame for frame in frames]
        return np.array([self._step(frame) for frame in resized(landscape, SIZE)], np.float16)

    def _step(self, frame: np.ndarray) -> list[np.ndarray]:
        touch = self._modality == "touch"
        now = _gel_layers(frame) if touch else _scene_layers(frame)
        before, self._before = self._before or now, now
        if not touch:
            return self._flow(before, now, None, 1e-5)
        clear = before[1] * now[1]
        tints = [self._pooled((b - a) * clear) for a, b in zip(before[2:], now[2:], strict=True)]
        return [
            *self._flow(before[2:], now[2:], clear, 3e-6),
            *self._flow(before[:1], now[:1], None, 3e-6)[:2],
            *tints,
        ]

    def _pooled(self, image: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.resize(image, self._grid[::-1], interpolation=cv2.INTER_AREA))

    def _flow(
        self,
        before: tuple[np.ndarray, ...],
        now: tuple[np.ndarray, ...],
        weight: np.ndarray | None,
        floor: float,
    ) -> list[np.ndarray]:
        """Lucas and Kanade's flow in each cell, then the log energies of change and of texture."""
        products = np.zeros((6, *SIZE), np.float32)
        for a, b in zip(before, now, strict=True):
            x, y = (cv2.Sobel(a + b, -1, *order, ksize=1, scale=0.25) for order in ((1, 0), (0, 1)))
            t = b - a
            if weight is not None:
                x, y, t = x * weight, y * weight, t * weight
            for total, pair in zip(products, ((x, x), (y, y), (x, y), (x, t), (y, t), (t, t)), strict=True):
                cv2.accumulateProduct(*pair, total)
        cells = [self._pooled(product) for product in products]
        xx, yy, xy, xt, yt = (cv2.GaussianBlur(cell, (3, 3), 0.7) for cell in cells[:5])
        floor += float(np.partition(cells[5], cells[5].size // 5, axis=None)[cells[5].size // 5])  # the noise
        ridge = floor + 0.02 * (xx + yy)
        xx, yy = xx + ridge, yy + ridge
        determinant = xx * yy - xy * xy
        energies = (np.log1p(energy / (2 * floor)) for energy in (cells[5], cells[0] + cells[1]))
        return [(xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant, *energies]


def _scene_layers(frame: np.ndarray) -> tuple[np.ndarray, ...]:
    """The colour planes, free of changes in exposure."""
    planes = cv2.split(cv2.GaussianBlur(frame.astype(np.float32), (5, 5), 0.9))
    return tuple(plane * np.float32(0.35 / (cv2.mean(plane)[0] + 8)) for plane in planes)


def _gel_layers(frame: np.ndarray) -> tuple[np.ndarray, ...]:
    """The markers, where the gel is clear of them, and two planes of hue, which show the dent."""
    first, second, grey = cv2.split(cv2.transform(frame.astype(np.float32), _OPPONENTS))
    dark = 1 - (grey + 30) / (cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _MARKER_SPAN) + 30)
    markers = cv2.GaussianBlur(np.maximum(dark - 0.08, 0), (11, 11), 2.0)
    clear = np.clip(1.6 - 5 * cv2.dilate(dark, _MARKER_HALO), 0, 1)
    hues = [cv2.GaussianBlur(plane / (grey + 30), (3, 3), 0.8) for plane in (first, second)]
    return markers, clear, *(hue - np.float32(cv2.mean(hue)[0]) for hue in hues)
