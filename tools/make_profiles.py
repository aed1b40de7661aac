"""Remake the shipped sensor profiles: python tools/make_profiles.py BALL_PRESSES MINI_PRESSES SLIP_DATASET

docs/sensor.md names the three public data sets.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from vtsim.tactile import Gel, Profile
from vtsim.tactile.basis import POSITION_WAVES, SLOPE_POWERS, slope_terms
from vtsim.tactile.calibration import calibrate, read_presses
from vtsim.tactile.calibration.detect import find_circles, find_markers, without_markers
from vtsim.tactile.calibration.fit import smooth_background
from vtsim.tactile.markers import marker_grid
from vtsim.tactile.profile import SHIPPED


def three_lights(
    size: tuple[float, float],
    background: np.ndarray,
    colours: np.ndarray,
    gel: Gel,
    knee: float,
    noise: float,
) -> Profile:
    """A light a channel, the same all over the sensor. `colours` is (2, 3): RGB for a slope along x and y."""
    shading = np.zeros((len(POSITION_WAVES), len(SLOPE_POWERS), 3))
    shading[0, :2] = colours
    shadow_colours = np.zeros((len(POSITION_WAVES), 3, 3))
    shadow_colours[0] = np.diag(-0.25 * background[:, 0, 0])
    lights = np.array([(azimuth, 0.3, 0.5, 3e-4) for azimuth in np.arctan2(colours[1], colours[0])])
    image_size = (240, 320) if size[1] > size[0] else (320, 240)
    return Profile(
        size,
        image_size,
        gel,
        6e-5,
        knee,
        noise,
        background,
        shading,
        lights,
        shadow_colours,
        np.empty((0, 4)),
    )


def gelsight(folder: Path) -> Profile:
    return replace(calibrate(read_presses(folder, 4e-3, 0.0295e-3)).profile, image_size=(240, 320))


def gelsight_mini(folder: Path) -> Profile:
    # The ball's size is not recorded; 2 mm fits best. The presses are all central, so only colours are kept.
    presses = read_presses(folder, 4e-3, 0.0295e-3)
    assert presses.untouched is not None
    circles = find_circles(presses.frames, presses.untouched, 1 / 0.0295)
    fitted = calibrate(replace(presses, ball_radius=1e-3, circles=circles)).profile
    slope = np.outer([0.3, 0.5, 0.7], np.exp(2j * np.pi * np.arange(12) / 12)).ravel()
    terms = slope_terms(slope.real, slope.imag)
    colours = np.linalg.lstsq(terms[:, :2], terms @ fitted.shading[0])[0]
    size = (0.01395, 0.0186)
    gel = Gel(thickness=0.00425, dome_radius=0.12)
    profile = three_lights(
        size, smooth_background(presses.untouched, 16), colours, gel, fitted.knee, fitted.noise
    )
    return replace(profile, markers=marker_grid(size, 0.0019))


def gelsight_2018(folder: Path) -> Profile:
    # Most grasps end with little or no contact, so the median of their last frames is the resting gel.
    last = [max(grasp.glob("gelsight_img*")) for grasp in sorted(folder.glob("object*/*/"))]
    rest = np.median([np.asarray(Image.open(path).resize((320, 240))) for path in last], axis=0).astype(
        np.uint8
    )
    pixel = 0.048e-3
    markers = (find_markers(rest) - (159.5, 119.5, 0, 0)) * (pixel, pixel, 1.1 * pixel, 1.2)
    markers[:, 3] = np.minimum(markers[:, 3], 0.9)
    colours = np.array([[75.0, 5.0, -70.0], [-45.0, 65.0, -50.0]])  # read by eye from dents in those frames
    background = smooth_background(without_markers(rest), 12)
    gel = Gel(thickness=0.0025, dome_radius=0.045)
    return replace(
        three_lights((240 * pixel, 320 * pixel), background, colours, gel, 0.45, 1.2), markers=markers
    )


def digit() -> Profile:
    # No real frames were at hand: red, green and blue lights on three sides of a portrait frame.
    directions = np.radians([-90.0, 20.0, 160.0])
    rays = np.array([np.cos(directions), np.sin(directions)])
    background = np.zeros((3, 4, 3))
    background[:, 0, 0] = 105, 118, 122
    background[:, 0, 1], background[:, 1, 0] = 24 * rays
    background[:, 2, 0] = background[:, 0, 2] = -5
    gel = Gel(youngs_modulus=3e5, thickness=0.004, dome_radius=0.04)
    return replace(three_lights((0.019, 0.01425), background, 60 * rays, gel, 0.7, 1.8), spread=1.2e-4)


if __name__ == "__main__":
    balls, mini, slip = map(Path, sys.argv[1:])
    gelsight(balls).save(SHIPPED / "gelsight.npz")
    gelsight_mini(mini).save(SHIPPED / "gelsight-mini.npz")
    gelsight_2018(slip).save(SHIPPED / "gelsight-2018.npz")
    digit().save(SHIPPED / "digit.npz")
