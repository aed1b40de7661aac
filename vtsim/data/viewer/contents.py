"""What the page holds of a dataset."""

import base64
from array import array
from collections import Counter, defaultdict
from typing import Any

import cv2
import numpy as np

from vtsim.data.layout import UNLABELLED, Manifest
from vtsim.data.reader import Dataset, Episode
from vtsim.frames import encode_image

_FRAMES, _POINTS, _SIDE = 24, 240, 160  # at most: pictures and plotted points an episode, and pixels
_BINS, _CLASSES = 16, 12
_STABLE = {1: "stable", 0: "slipped", UNLABELLED: "unlabelled"}
_PLOTS = {  # each array's title and scale
    "normal_force": ("normal force, N", 1),
    "shear_force": ("shear force, N", 1),
    "commanded_force": ("commanded force, N", 1),
    "least_force": ("least force that holds, N", 1),
    "force": ("force along x, y and z, N", 1),
    "slip_distance": ("slip, mm", 1e3),
    "stick_fraction": ("stuck share", 1),
    "width": ("width, mm", 1e3),
    "wrench": ("force along x, y and z, N", 1),
    "position": ("position, mm", 1e3),
}
_TOUCH_PLOTS = {"torque": ("torque, N mm", 1e3)}
Row = dict[str, Any]


def _named(attributes: Row) -> Row:
    return attributes | ({"stable": _STABLE[attributes["stable"]]} if "stable" in attributes else {})


def census(dataset: Dataset) -> dict[str, Row]:
    """The bars of each attribute, over every episode."""
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for attributes in dataset.labels():
        for name, value in _named(attributes).items():
            if isinstance(value, str | bool):
                classes[name][str(value)] += 1
            elif name != "seed":
                numbers[name].append(value)
    charts: dict[str, Row] = {}
    for name, counter in classes.items():
        rest = counter.total() - sum(count for _, count in counter.most_common(_CLASSES))
        others = [(f"{len(counter) - _CLASSES} others", rest)] if rest else []
        charts[name] = {"classes": counter.most_common(_CLASSES) + others}
    for name, values in numbers.items():
        if min(values) < max(values):
            charts[name] = {
                "bins": np.histogram(values, _BINS)[0].tolist(),
                "span": (min(values), max(values)),
            }
    return charts


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _film(frames: np.ndarray, suffix: str = ".jpg") -> Row:
    """Its frames, one under another, as one picture."""
    rows, columns = frames.shape[1:3]
    size = [max(round(side * min(_SIDE / max(rows, columns), 1)), 1) for side in (columns, rows)]
    strip = np.vstack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])
    data = base64.b64encode(encode_image(strip, suffix, 60)).decode()
    return {"size": size, "source": f"data:image/{'png' if suffix == '.png' else 'jpeg'};base64,{data}"}


def _heat(fields: np.ndarray) -> np.ndarray:
    """(T, H, W) as colours, from dark at zero to light at the greatest value."""
    levels = (fields.clip(0) * (255 / (float(fields.max()) or 1))).astype(np.uint8)
    return np.array([cv2.applyColorMap(level, cv2.COLORMAP_VIRIDIS)[..., ::-1] for level in levels])


def _rounded(values: np.ndarray, digits: int = 3) -> Any:
    return np.asarray(values, float).round(digits).tolist()


def preview(episode: Episode, manifest: Manifest) -> Row:
    time = episode["time"] if "time" in episode else np.zeros(1)
    frames, points = _spread(len(time), _FRAMES), _spread(len(time), _POINTS)

    def some(name: str) -> np.ndarray:
        return np.concatenate([episode.read(name, slice(frame, frame + 1)) for frame in frames])

    row: Row = {"index": episode.index, "attributes": _named(episode.attributes), "films": {}, "plots": {}}
    row |= {"frames": frames.tolist(), "times": _rounded(time[frames]), "points": _rounded(time[points])}
    for title, names in (("camera", ("vision", "obs_camera")), ("touch", ("tactile", "obs_tactile_left"))):
        if name := next((name for name in names if name in episode), None):
            images = some(name)
            row["films"][title] = _film(images[:, 0] if images.ndim == 5 else images)
    if "contact_zones" in episode:
        colours = np.array([(244, 244, 240), (60, 130, 200), (230, 110, 50)], np.uint8)
        row["films"]["stuck (blue) and slipped (orange)"] = _film(
            colours[some("contact_zones")[:, 0]], ".png"
        )
    if manifest.kind == "touch":
        depth, pressure = some("gel_depth"), some("pressure")
        row["films"][f"depth, to {1e3 * depth.max():.2f} mm"] = _film(_heat(depth))
        row["films"]["contact"] = _film(_heat(some("contact_mask")))
        row["films"][f"pressure, to {1e-3 * pressure.max():.0f} kPa"] = _film(_heat(pressure))
    if "markers" in episode and "marker_positions" in episode:
        shifts = some("markers")
        row["markers"] = {"rest": _rounded(1e3 * episode["marker_positions"], 2)}
        row["markers"]["shifts"] = _rounded(1e3 * (shifts[:, 0] if shifts.ndim == 4 else shifts), 2)
    if "boxes" in episode:
        shares = episode["boxes"] / np.tile(images.shape[2:0:-1], 2)
        names = tuple(manifest.inputs["classes"][label] for label in episode["labels"])
        row["boxes"] = list(zip(names, _rounded(shares), strict=True))
    if "slip" in episode:
        row["slip"] = episode["slip"][points].astype(int).tolist()
    for name, (title, scale) in (_PLOTS | (_TOUCH_PLOTS if manifest.kind == "touch" else {})).items():
        if name in episode:
            values = episode[name][points]
            values = np.linalg.norm(values, axis=2) if values.ndim == 3 else values.reshape(len(points), -1)
            row["plots"][title] = _rounded(scale * values[:, :3].T)
    return row
