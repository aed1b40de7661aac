"""How well a calibration renders presses that it has not seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from vtsim.tactile.calibration.fit import calibrate
from vtsim.tactile.calibration.presses import Presses
from vtsim.tactile.calibration.regression import Calibration
from vtsim.tactile.sensor import TactileSensor

BOX = 1.5  # contact radii to either side of the centre


@dataclass(frozen=True, eq=False)
class Score:
    """Errors are in 0-255 RGB, one for each held-out press."""

    calibration: Calibration
    presses: Presses
    renders: np.ndarray
    box_mae: np.ndarray
    box_psnr: np.ndarray
    frame_mae: np.ndarray
    background_box_mae: np.ndarray  # of the profile's background alone

    def summary(self) -> dict[str, object]:
        """Means, each with a 95% bootstrap interval over presses."""
        resamples = np.random.default_rng(0).integers(len(self.renders), size=(2000, len(self.renders)))
        report: dict[str, object] = {"held_out_presses": len(self.renders)}
        for name in ("box_mae", "box_psnr", "frame_mae", "background_box_mae"):
            values = getattr(self, name)
            report[name] = round(float(values.mean()), 3)
            report[f"{name}_interval"] = (
                np.percentile(values[resamples].mean(axis=1), [2.5, 97.5]).round(3).tolist()
            )
        return report


def held_out(presses: Presses) -> Score:
    """Fit on the even presses and score on the odd ones."""
    calibration, unseen = calibrate(presses[::2]), presses[1::2]
    sensor = TactileSensor(calibration.profile)
    renders = np.array(
        [
            sensor.render(calibration.depth_maps(circle[None], unseen.shape)[0])
            for circle in unseen.metric_circles
        ]
    )
    blank = sensor.render(np.zeros(unseen.shape))
    rows = []
    for real, render, circle in zip(unseen.frames, renders, unseen.circles, strict=True):
        box = _box(circle, BOX)
        error = real.astype(np.float32) - render
        psnr = 10 * np.log10(255**2 / max(np.square(error[box]).mean(), 1e-6))
        baseline = np.abs(real[box].astype(np.float32) - blank[box]).mean()
        rows.append([np.abs(error[box]).mean(), psnr, np.abs(error).mean(), baseline])
    return Score(calibration, unseen, renders, *np.array(rows, float).T)


def _box(circle: np.ndarray, radii: float) -> tuple[slice, slice]:
    column, row, radius = circle
    rows, columns = (
        slice(max(round(c - radii * radius), 0), round(c + radii * radius) + 1) for c in (row, column)
    )
    return rows, columns


def write_sheet(score: Score, path: Path) -> None:
    """Real, simulated and their difference, for held-out presses from the best to the worst."""
    ranks = np.unique(np.linspace(0, len(score.renders) - 1, 5).round().astype(int))
    rows, columns = score.presses.shape
    width, height = 320, round(320 * rows / columns)
    sheet = Image.new("RGB", (width * len(ranks), 3 * height))
    pen = ImageDraw.Draw(sheet)
    for place, index in enumerate(np.argsort(score.box_mae)[ranks]):
        real, render = score.presses.frames[index], score.renders[index]
        difference = np.clip(128 + 4 * (real.astype(np.int16) - render), 0, 255).astype(np.uint8)
        captions = (
            f"real: {score.presses.names[index]}",
            "simulated",
            f"difference x4, box MAE {score.box_mae[index]:.2f}",
        )
        for row, (image, caption) in enumerate(zip((real, render, difference), captions, strict=True)):
            sheet.paste(Image.fromarray(image).resize((width, height)), (place * width, row * height))
            pen.text((place * width + 6, row * height + 4), caption, "white", font_size=14)
    sheet.save(path)
