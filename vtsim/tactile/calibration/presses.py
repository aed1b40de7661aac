"""A folder of ball presses: the frames, an optional `background` frame and optional `annotations.csv`."""

from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from vtsim.errors import InputError, check_image_size, check_range
from vtsim.frames import image_files, read_image
from vtsim.tables import parse_number, read_table
from vtsim.tactile.calibration.detect import find_circles

MIN_PRESSES, MAX_PRESSES = 4, 500
MAX_PIXELS = 1 << 30  # in all frames together


@dataclass(frozen=True, eq=False)
class Presses:
    names: list[str]
    frames: np.ndarray  # (N, H, W, 3) uint8 RGB
    circles: np.ndarray  # (N, 3): the contact's column, row and radius, in pixels
    untouched: np.ndarray | None  # (H, W, 3)
    ball_radius: float  # m
    pixel_size: float  # m
    annotated: bool

    def __getitem__(self, which: slice) -> "Presses":
        return replace(self, names=self.names[which], frames=self.frames[which], circles=self.circles[which])

    @property
    def shape(self) -> tuple[int, int]:
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def size(self) -> tuple[float, float]:
        return self.shape[0] * self.pixel_size, self.shape[1] * self.pixel_size

    @property
    def metric_circles(self) -> np.ndarray:
        """x, y and radius in metres, in the sensor's frame."""
        return (self.circles - ((self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2, 0)) * self.pixel_size


def read_presses(folder: str | Path, ball_diameter: float, pixel_size: float) -> Presses:
    """Both lengths are in metres. Presses come in the order of their names."""
    folder = Path(folder)
    check_range("the ball's diameter", ball_diameter * 1e3, 0.5, 50, "mm")
    check_range("the pixel's size", pixel_size * 1e3, 1e-3, 1, "mm")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    images = image_files(folder)
    background = next((path for path in images if path.stem.lower() == "background"), None)
    paths = [path for path in images if path != background and not path.stem.endswith("-sheet")]
    table = next((path for path in folder.iterdir() if path.name.lower() == "annotations.csv"), None)
    marked = {} if table is None else _read_annotations(table, paths)
    if table is not None:
        paths = [path for path in paths if path in marked]
    if not MIN_PRESSES <= len(paths) <= MAX_PRESSES:
        raise InputError(
            f"{table or folder} has {len(paths)} presses; it needs {MIN_PRESSES} to {MAX_PRESSES}"
        )

    frames = _read_frames(paths + ([background] if background else []))
    frames, untouched = frames[: len(paths)], frames[-1] if background else None
    for side in frames.shape[1:3]:
        check_range("the frame's height and width at this scale", side * pixel_size * 1e3, 2, 100, "mm")
    ball_pixels = ball_diameter / 2 / pixel_size
    circles = (
        np.array([marked[path] for path in paths]) if marked else find_circles(frames, untouched, ball_pixels)
    )
    for path, (column, row, radius) in zip(paths, circles, strict=True):
        if not (0 <= column < frames.shape[2] and 0 <= row < frames.shape[1] and radius >= 2):
            raise InputError(
                f"{path} shows no press"
                if table is None
                else f"{table}: the circle of {path.name} must be centred in the frame, and 2 pixels or more"
            )
        if radius > 1.3 * ball_pixels:
            raise InputError(
                f"the contact in {path} is {2e3 * radius * pixel_size:.2f} mm across, wider than the ball; "
                "check the ball's diameter and the scale"
            )
    return Presses(
        [p.name for p in paths], frames, circles, untouched, ball_diameter / 2, pixel_size, bool(marked)
    )


def _read_annotations(table: Path, images: list[Path]) -> dict[Path, list[float]]:
    by_name = {path.name.lower(): path for path in images}
    circles: dict[Path, list[float]] = {}
    for line, (name, *numbers) in read_table(table, ("file", "center_x", "center_y", "radius_px")):
        where = f"{table}, line {line}"
        path = by_name.get(PureWindowsPath(name).name.lower())
        if path is None:
            raise InputError(f"{where}: there is no press named {name!r} beside it")
        circle = [parse_number(number, where) for number in numbers]
        if circles.setdefault(path, circle) != circle:
            raise InputError(f"{where}: {name} already has another circle")
    return circles


def _read_frames(paths: list[Path]) -> np.ndarray:
    frames: list[np.ndarray] = []
    for path in paths:
        frames.append(read_image(path))
        check_image_size(f"the size of {path}", frames[-1].shape[:2])
        if frames[-1].size // 3 * len(paths) > MAX_PIXELS:
            raise InputError(f"the frames hold more than {MAX_PIXELS:,} pixels; use fewer or smaller ones")
        if frames[-1].shape != frames[0].shape:
            raise InputError(
                f"{path} is {frames[-1].shape[:2]} pixels, but {paths[0]} is {frames[0].shape[:2]}"
            )
    return np.stack(frames)
