"""Finding contact circles and markers in real frames."""

import cv2
import numpy as np
from scipy import ndimage

_BALL_PIXELS = 32  # frames are scaled so that the ball's radius is about this
_RIM = 0.9  # the contact's radius over that at which its colours fade fastest
_DARKER = 0.2  # a marker takes at least this share of the light


def darkness(frame: np.ndarray) -> np.ndarray:
    """The share of light that small dark spots take, (H, W)."""
    grey = cv2.GaussianBlur(frame.astype(np.float32).max(axis=-1), (0, 0), max(frame.shape) / 640)
    span = max(frame.shape) // 40 * 2 + 3
    return 1 - grey / np.maximum(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((span, span))), 20)


def find_markers(frame: np.ndarray) -> np.ndarray:
    """(M, 4): column, row, radius (pixels) and darkness. A few specks are dirt, not markers."""
    dark = darkness(frame)
    labels, _ = ndimage.label(dark > _DARKER)
    markers = []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        spot = np.where(labels[box] == number, dark[box], 0)
        row, column = ndimage.center_of_mass(spot)
        area = np.count_nonzero(spot > spot.max() / 2)
        if area >= 3 and max(spot.shape) < max(frame.shape) / 12:
            markers.append([box[1].start + column, box[0].start + row, np.sqrt(area / np.pi), spot.max()])
    return np.array(markers if len(markers) >= 16 else []).reshape(-1, 4)


def marker_mask(frame: np.ndarray) -> np.ndarray:
    """Pixels under or next to a marker."""
    span = max(frame.shape) // 200 * 2 + 3
    return np.asarray(cv2.dilate((darkness(frame) > _DARKER / 2).astype(np.uint8), np.ones((span, span))) > 0)


def without_markers(frame: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.inpaint(frame, marker_mask(frame).astype(np.uint8), 2, cv2.INPAINT_NS))


def find_circles(frames: np.ndarray, untouched: np.ndarray | None, ball_pixels: float) -> np.ndarray:
    """(N, 3): column, row and radius in pixels; zeros where a frame shows no press.

    Around a ball's centre the colour goes once round a wheel, and most strongly at the contact's rim,
    where the gel is steepest.
    """
    scale = min(_BALL_PIXELS / ball_pixels, 1.0)
    stack = frames if untouched is None else [*frames, untouched]
    small = [cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for frame in stack]
    if len(find_markers(small[-1])):
        small = [without_markers(frame) for frame in small]
    rest = np.median(small, axis=0) if untouched is None else small[-1]
    circles = np.zeros((len(frames), 3))
    for index in range(len(frames)):
        change = cv2.GaussianBlur(small[index].astype(np.float32) - rest.astype(np.float32), (0, 0), 0.7)
        column, row, radius, strength = _find_circle(change, ball_pixels * scale)
        if strength > 0.7:  # grey levels
            circles[index] = (column + 0.5) / scale - 0.5, (row + 0.5) / scale - 0.5, radius / scale
    return circles


def _find_circle(change: np.ndarray, ball: float) -> tuple[float, float, float, float]:
    """The best match over radii, its centre first found over the whole frame and then nearby."""
    rough = max(
        (_match(change, share * ball) for share in np.arange(0.3, 1.05, 0.1)), key=lambda found: found[3]
    )
    reach = int(2 * ball)
    window = np.dstack(
        [cv2.getRectSubPix(plane, (2 * reach + 1,) * 2, rough[:2]) for plane in cv2.split(change)]
    )
    radii = np.arange(max(0.2 * ball, 2), 1.05 * ball + 2e-3, ball / 32)
    column, row, radius, strength = max((_match(window, r) for r in radii), key=lambda found: found[3])
    return rough[0] + column - reach, rough[1] + row - reach, _RIM * radius, strength


def _match(change: np.ndarray, radius: float) -> tuple[float, float, float, float]:
    """The centre and strength (grey levels) of the best colour wheel that ends at `radius`."""
    reach = int(1.15 * radius) + 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    discs = [np.clip(edge * radius - np.hypot(x, y) + 0.5, 0, 1) for edge in (0.85, 1, 1.15)]
    inner, outer = np.diff(discs, axis=0)
    # The ring outside is weighted to cancel an even gradient, such as a shadow's.
    weights = inner - outer * np.sum(inner * x * x) / np.sum(outer * x * x)
    weights *= radius / np.sum(inner * x * x)
    wheels = [cv2.filter2D(change, -1, (axis * weights).astype(np.float32)) for axis in (x, y)]
    # The area that the two slopes' colours span. With one light there is none, so their length counts too.
    match = np.sqrt(np.linalg.norm(np.cross(*wheels), axis=-1) + 0.02 * np.square(wheels).sum(axis=(0, -1)))
    row, column = np.unravel_index(match.argmax(), match.shape)
    return float(column), float(row), float(radius), float(match.max() * np.sqrt(radius / _BALL_PIXELS))
