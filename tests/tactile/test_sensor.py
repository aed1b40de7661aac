"""The tactile sensor's images, markers, profiles and errors."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from helpers import ball_depth, pixel_centres

from vtsim.errors import InputError
from vtsim.tactile import Gel, TactileSensor, load_profile, shipped_profiles
from vtsim.tactile.calibration.detect import find_markers

BALL = trimesh.creation.icosphere(5, 0.008)


@pytest.mark.parametrize("name", ["gelsight", "gelsight-mini", "gelsight-2018", "digit"])
def test_no_contact_is_exactly_the_background(name):
    sensor = TactileSensor(name, markers=False)
    for depth in (0.0, -0.003):
        assert np.array_equal(sensor.render(np.full(sensor.image_size, depth)), sensor.background)
    assert np.abs(sensor.render(ball_depth(sensor)).astype(int) - sensor.background).max() > 25


def test_a_batch_is_its_frames():
    sensor = TactileSensor(image_size=(120, 160))
    depths = np.array([ball_depth(sensor, centre=(x, 0)) for x in np.linspace(-0.005, 0.005, 30)])
    assert np.array_equal(sensor.render(depths), [sensor.render(depth) for depth in depths])


@pytest.mark.parametrize("size", [(64, 64), (240, 320), (320, 240), (480, 640)])
def test_a_shape_measures_its_true_size_and_place(size):
    sensor = TactileSensor("gelsight-mini", size, markers=False, shadows=False)
    x, y = pixel_centres(sensor)
    image = sensor.render(3e-4 * (np.hypot(x - 0.001, y + 0.002) < 0.003))
    change = np.abs(image.astype(int) - sensor.background).sum(axis=-1)
    rim = change > 0.6 * change.max()
    radii = np.hypot(x[rim] - 0.001, y[rim] + 0.002)
    assert np.median(radii) == pytest.approx(0.003, abs=max(1e-4, sensor.pixel_size))


def test_shadows_darken_the_gel_outside_the_contact():
    lit, shaded = (TactileSensor("gelsight", shadows=shadows) for shadows in (False, True))
    depth = ball_depth(lit, depth=0.0015)
    change = shaded.render(depth).astype(int) - lit.render(depth)
    assert change[depth <= 0].min() < -10


def test_marker_flow_is_radial_parallel_or_rotating():
    sensor = TactileSensor(gel=Gel(poisson_ratio=0.49, thickness=0.002))
    rest = sensor.marker_positions
    near = (np.hypot(*rest.T) > 0.001) & (np.hypot(*rest.T) < 0.005)
    outward = rest[near] / np.hypot(*rest[near].T)[:, None]
    pressed = sensor.press(BALL, (0, 0, 3)).markers[near]

    def agreement(flow, direction):
        return (np.sum(flow * direction, axis=1) / np.hypot(*flow.T)).min()

    assert agreement(pressed, outward) > 0.99
    assert agreement(sensor.press(BALL, (0, 1, 3)).markers[near] - pressed, (0, 1)) > 0.85
    twisted = sensor.press(BALL, (0, 0, 3), torque=2e-3).markers[near] - pressed
    assert agreement(twisted, outward[:, ::-1] * (-1, 1)) > 0.99


def test_dots_in_the_image_match_the_array_within_half_a_pixel():
    sensor = TactileSensor(shadows=False)
    contact = sensor.press(trimesh.creation.box((0.04, 0.04, 0.01)), (2.0, -1.0, 5))
    expected = (sensor.marker_positions + contact.markers) / sensor.pixel_size + (159.5, 119.5)
    found = find_markers(contact.image)[:, :2]
    assert np.abs(contact.markers).max() > 3 * sensor.pixel_size
    assert np.linalg.norm(expected[:, None] - found, axis=-1).min(axis=1).max() < 0.5


def test_units_differ_by_seed_and_repeat():
    first, again, other = (TactileSensor(unit=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.render(ball_depth(first)), again.render(ball_depth(first)))
    assert np.abs(first.background.astype(int) - other.background).mean() > 3
    assert first.gel != other.gel
    assert not np.allclose(first.marker_positions, other.marker_positions, atol=2e-5)


def test_noise_has_the_profiles_level():
    sensor = TactileSensor("gelsight-2018", markers=False, noise=True, rng=np.random.default_rng(0))
    noise = sensor.render(np.zeros((240, 320))).astype(float) - sensor.background
    assert noise.std() == pytest.approx(1.2, rel=0.1) and abs(noise.mean()) < 0.05


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.zeros((320, 240)), r"\(240, 320\).*\(320, 240\)"),
        (np.full((240, 320), np.nan), "NaN"),
        (np.full((240, 320), 0.8), "millimetres"),
    ],
)
def test_bad_depth_maps_say_why(depth, cause):
    with pytest.raises(InputError, match=cause):
        TactileSensor().render(depth)


def test_bad_presses_say_why():
    sensor = TactileSensor()
    with pytest.raises(InputError, match="millimetres"):
        sensor.press(trimesh.creation.icosphere(2, 5.0), (0, 0, 1))
    with pytest.raises(InputError, match="normal force"):
        sensor.press(BALL, (0, 0, -1))
    with pytest.raises(InputError, match="over the gel"):
        sensor.press(BALL.copy().apply_translation((0.1, 0, 0)), (0, 0, 1))
    with pytest.raises(InputError, match="poisson_ratio"):
        Gel(poisson_ratio=0.7)


def test_profiles_round_trip_and_refuse_what_they_cannot_read(tmp_path):
    assert shipped_profiles() == ["digit", "gelsight", "gelsight-2018", "gelsight-mini"]
    path = tmp_path / "own.npz"
    load_profile("digit").save(path)
    shipped, own = TactileSensor("digit"), TactileSensor(path)
    assert np.array_equal(shipped.render(ball_depth(own)), own.render(ball_depth(own)))
    np.savez(path, **dict(np.load(path)) | {"format_version": 99})
    with pytest.raises(InputError, match="newer vtsim"):
        load_profile(path)
    path.write_bytes(b"not a profile")
    with pytest.raises(InputError, match=r"own\.npz"):
        load_profile(path)
    with pytest.raises(InputError, match="gelsight-mini"):
        load_profile("gelsite")


def test_a_profile_of_format_1_still_opens():
    profile = load_profile(Path(__file__).parents[1] / "released" / "profile-1.npz")
    assert profile.image_size == (320, 240) and profile.gel.youngs_modulus == 3e5


def test_the_sensor_stands_alone(python):
    code = (
        "import sys, numpy; from vtsim.tactile import TactileSensor;"
        "TactileSensor().render(numpy.zeros((240, 320)));"
        "print({'pybullet', 'torch', 'gymnasium'} & set(sys.modules))"
    )
    assert python("-c", code).stdout == "set()\n"


def test_cuda_renders_as_the_cpu_does_or_says_that_there_is_none(python, tmp_path):
    sensor = TactileSensor()
    np.save(tmp_path / "depth.npy", ball_depth(sensor))
    code = (
        "import numpy as np; from vtsim.tactile import TactileSensor;"
        "np.save('image.npy', TactileSensor(device='cuda').render(np.load('depth.npy')))"
    )
    done = python("-c", code, check=False, cwd=tmp_path)
    if done.returncode:
        assert "needs an NVIDIA GPU" in done.stderr
    else:
        assert (
            np.abs(np.load(tmp_path / "image.npy").astype(int) - sensor.render(ball_depth(sensor))).max() <= 2
        )
