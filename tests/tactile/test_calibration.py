"""Calibration, on real presses and on sensors drawn here with another model of light."""

import numpy as np
import pytest
from helpers import command, refusal
from PIL import Image
from scipy import ndimage

from vtsim.errors import InputError
from vtsim.tables import parse_number, read_table
from vtsim.tactile import TactileSensor
from vtsim.tactile.calibration import read_presses

SCALE = ("--ball-diameter-mm", 5, "--mm-per-pixel", 0.08)


def lambertian_presses(folder, shape, suffix, markers, count=12):
    """Three low coloured lamps on a blurred ball. Returns each contact's column, row and radius."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[: shape[0], : shape[1]]
    ball = 2.5 / 0.08
    lamps = np.array([(0.8 * np.cos(a), 0.8 * np.sin(a), 0.6) for a in (0.4, 2.7, 4.4)])
    dots = np.hypot(x % 20 - 10, y % 20 - 10) < 2.5 if markers else np.zeros(shape)
    circles = []
    for index in range(count + 1):
        column, row = rng.uniform(0.25, 0.75, 2) * shape[::-1]
        depth = rng.uniform(8, 12) * (index < count)
        dent = np.maximum(
            np.sqrt(np.maximum(ball**2 - (x - column) ** 2 - (y - row) ** 2, 0)) - ball + depth, 0
        )
        down, across = np.gradient(ndimage.gaussian_filter(dent, 1.2))
        normals = np.dstack([across, down, np.ones(shape)]) / np.sqrt(1 + across**2 + down**2)[..., None]
        image = (50 + 110 * np.maximum(normals @ lamps.T, 0)) * (1 + 0.3 * x / shape[1] - 0.7 * dots)[
            ..., None
        ]
        name = f"press{index}" if index < count else "background"
        noisy = np.clip(image + rng.normal(0.5, 1, image.shape), 0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(folder / f"{name}.{suffix}", quality=95)
        circles.append((column, row, np.sqrt(ball**2 - (ball - depth) ** 2)))
    return np.array(circles[:-1])


def test_fidelity_on_real_presses(real_data, tmp_path):
    scale = ("--ball-diameter-mm", 4, "--mm-per-pixel", 0.0295)
    results = command("bench", "fidelity", real_data("ball-presses"), *scale, "--out", tmp_path)
    assert results["box_mae"] <= 3.0 and results["frame_mae"] <= 2.5


@pytest.mark.parametrize(
    ("shape", "suffix", "markers"), [((200, 150), "jpg", True), ((144, 256), "PNG", False)]
)
def test_another_sensor_calibrates_without_annotations(tmp_path, shape, suffix, markers):
    circles = lambertian_presses(tmp_path, shape, suffix, markers)
    assert read_presses(tmp_path, 0.005, 8e-5).circles == pytest.approx(circles, abs=3)
    out = tmp_path / "own.npz"
    results = command("calibrate", tmp_path, *SCALE, "--out", out)
    assert results["box_mae"] < 0.45 * results["background_box_mae"]
    assert Image.open(results["sheet"]).width > 1000
    sensor = TactileSensor(out)
    assert (sensor.image_size, sensor.markers) == (shape, markers)
    assert sensor.pixel_size == pytest.approx(8e-5)
    assert "exists" in refusal("calibrate", tmp_path, *SCALE, "--out", out)


def test_bad_folders_name_the_cause(tmp_path):
    with pytest.raises(InputError, match="0 presses"):
        read_presses(tmp_path, 0.005, 8e-5)
    lambertian_presses(tmp_path, (100, 100), "png", False, count=4)
    (tmp_path / "annotations.csv").write_text("file,center_x,center_y,radius_px\nlost.png,1,1,9\n")
    with pytest.raises(InputError, match=r"line 2.*lost\.png"):
        read_presses(tmp_path, 0.005, 8e-5)
    (tmp_path / "annotations.csv").unlink()
    (tmp_path / "press1.png").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"press1\.png"):
        read_presses(tmp_path, 0.005, 8e-5)


@pytest.mark.parametrize("seed", range(20))
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(-500, 500, (5, 2)).round(2)
    separator, order = rng.choice([",", ";", "\t"]), rng.permutation(3)
    point = "." if separator == "," else rng.choice([".", ","])
    header = [rng.choice(["center_x", "Center X", " CENTER_X"]), "radius", "note"]
    rows = [header] + [[*(str(value).replace(".", point) for value in row), "ok"] for row in values]
    lines = ["Presses"] * rng.integers(2) + [separator.join(row[k] for k in order) for row in rows]
    lines.insert(rng.integers(2, 6), separator * 2)
    path = tmp_path / "table.csv"
    path.write_text(rng.choice(["\n", "\r\n"]).join(lines), encoding=rng.choice(["utf-8", "utf-8-sig"]))
    found = [[parse_number(cell, "") for cell in row] for _, row in read_table(path, ("center_x", "radius"))]
    assert found == values.tolist()


def test_an_ambiguous_number_is_refused():
    with pytest.raises(InputError, match="ambiguous"):
        parse_number("1,234", "line 2")
