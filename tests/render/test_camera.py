"""The scene camera's edges, textures, highlights and glow."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh

from vtsim.geometry.poses import pose_matrix
from vtsim.geometry.shapes import chamfered_box, ellipse, sweep
from vtsim.geometry.surface import GLOW, TEXTURE_SIZE, Material, Patch, Surface
from vtsim.render.camera import TABLE, Camera, Lighting, Table, look_at
from vtsim.robots.shapes import link_surfaces
from vtsim.scene import World

# Even light on a black table, seen from straight above.
FLAT = Camera((48, 64), 0.5, Lighting(lamp=(0, 0, 0), ambient=0.8, vignette=0), Table((0, 0, 0)))
ABOVE = look_at((0, 0, 0.4), (0, 0, 0), (0, 1, 0))
FOCAL, WHITE = FLAT.intrinsics[0, 0], 0.8 * 255
MATT = Material((1, 1, 1), gloss=0)
QUAD = np.array([[(-1, -1), (1, -1), (1, 1)], [(-1, -1), (1, 1), (-1, 1)]])


def render(*patches, camera=FLAT, at=(0, 0, 0), pose=ABOVE):
    scene = Surface.join([Surface.of([patch]) for patch in patches])
    return camera.render(scene, np.array([pose_matrix(at)] * len(patches)), pose)


def square(half, height, material=MATT, angle=0.0):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return Patch(np.dstack([half * QUAD @ turn, np.full((2, 3), height)]), material, uv=half * QUAD)


def ball(radius, material):
    return sweep(ellipse(radius, 2 * radius, True), material, True)


@pytest.mark.parametrize("angle", [0.0, 0.1, 0.6])
def test_an_outline_follows_motions_within_a_pixel(angle):
    for shift in np.linspace(0, 1, 7):
        rgb, depth, mask = render(square(0.03, 0.1, angle=angle), at=(shift * 0.3 / FOCAL, 0, 0))
        cover = rgb[..., 0] / WHITE
        assert cover.sum() == pytest.approx((0.06 * FOCAL / 0.3) ** 2, rel=0.01)
        assert cover.sum(axis=0) @ (np.arange(64) + 0.5) / cover.sum() == pytest.approx(32 + shift, abs=0.03)
        assert depth == pytest.approx(np.where(mask == TABLE, 0.4, 0.3), abs=1e-5)


def test_a_curved_outline_of_thin_triangles_is_a_circle():
    corners = np.array(trimesh.creation.icosphere(4, 0.06).triangles) + (0, 0, 0.06)
    white = Patch(corners, replace(MATT, colour=(9, 9, 9)))  # overexposed, so evenly lit
    rows, columns = np.indices((48 * 8, 64 * 8))
    radius = FOCAL * np.tan(np.arcsin(0.06 / 0.34))
    disc = np.hypot((rows + 0.5) / 8 - 24, (columns + 0.5) / 8 - 32) < radius
    expected = cv2.GaussianBlur(disc.reshape(48, 8, 64, 8).mean(axis=(1, 3)), (3, 3), 0.45)
    assert np.abs(render(white).rgb[..., 0] / 255 - expected).max() < 0.12  # one sample a pixel gives 0.4


def test_the_line_where_two_faces_cut_each_other_is_smooth():
    slanted = square(0.2, 0.1, replace(MATT, colour=(0, 0, 0)), angle=0.1)
    slanted.corners[..., 2] += 0.2 * 0.2 * QUAD[..., 0]
    widths = render(square(0.2, 0.1), slanted).rgb[2:-2, :, 0].sum(axis=1) / WHITE
    assert np.abs(np.diff(widths)) == pytest.approx(np.tan(0.1), abs=0.04)


def test_print_finer_than_a_pixel_is_its_mean():
    stripes = np.zeros((TEXTURE_SIZE, TEXTURE_SIZE, 3), np.uint8)
    stripes[:, ::4] = 255
    printed = square(0.2, 0.1, replace(MATT, texture=stripes, texture_period=(0.11, 0.11)))
    assert render(printed).rgb == pytest.approx(WHITE / 4, abs=2)


def test_a_floor_that_passes_under_the_camera_has_its_true_depth():
    level = look_at((0, 0, 0.15), (1, 0, 0.15), (0, 0, 1))
    _, depth, mask = render(square(2.0, 0.05), pose=level)
    below_horizon = np.arange(32, 48)[:, None] + 0.5 - 24
    assert depth[32:] == pytest.approx(np.tile(0.1 * FOCAL / below_horizon, 64), rel=1e-4)
    assert (mask[32:] == 0).all() and (mask[:24] == TABLE).all()


def test_a_solid_wound_inside_out_looks_the_same():
    box = Patch(chamfered_box((0.06, 0.05, 0.04), MATT, 0.005).corners + (0.02, 0, 0.1), MATT)
    lit = replace(FLAT, lighting=Lighting())
    outward, inward = render(box, camera=lit), render(Patch(box.corners[:, ::-1], MATT), camera=lit)
    assert inward.depth == pytest.approx(outward.depth, abs=1e-5)
    assert np.abs(inward.rgb.astype(int) - outward.rgb).max() <= 2


def test_a_dark_ball_mirrors_the_lamp_where_its_normal_is_halfway():
    to_lamp = np.array([0.6, 0, 0.8])
    camera = replace(FLAT, lighting=Lighting(tuple(to_lamp), (0.5, 0.5, 0.5), 0, vignette=0))
    grey = render(ball(0.06, Material((0.03, 0.03, 0.03), gloss=0.6)), camera=camera).rgb[..., 0]
    normal = to_lamp
    for _ in range(10):
        to_eye = ABOVE[:3, 3] - (0, 0, 0.06) - 0.06 * normal
        normal = to_lamp + to_eye / np.linalg.norm(to_eye)
        normal /= np.linalg.norm(normal)
    row, column = np.argwhere(grey > 0.8 * grey.max()).mean(axis=0) + 0.5
    assert (row, column) == pytest.approx((24, 32 - FOCAL * to_eye[0] / to_eye[2]), abs=0.7)
    assert grey.max() > 10 * 0.03 * 0.5 * 255  # ten times what its colour scatters


def test_a_glow_blooms_and_lights_the_table_in_its_own_colour():
    dark = Camera((120, 160), 0.5, Lighting(lamp=(0, 0, 0), ambient=0, vignette=0))

    def beside(glow, table):
        """From the cube's edge outwards."""
        cube = chamfered_box((0.02, 0.02, 0.02), Material((0, 0, 1), 0, glow), 0.001)
        rgb, _, mask = render(cube, camera=replace(dark, table=Table(table, contrast=0)), at=(0, 0, 0.02))
        return rgb[60, np.flatnonzero(mask[60] == 0)[-1] + 3 :].astype(int)

    bloom, both = beside(1, (0, 0, 0)), beside(1, (1, 1, 1))
    assert bloom[0, 2] > 15 and not bloom[20:].any()
    assert both[0, 2] > both[20, 2] > both[40, 2] > 0
    assert not both[:, :2].any() and not beside(0, (1, 1, 1)).any()


@pytest.mark.parametrize("robot", ["wsg50", "ag95"])
def test_only_fingers_that_give_images_glow(robot):
    with World(robot) as world:
        kinematics = world._kinematics
    for sensors in (1, 2):
        surfaces = link_surfaces(kinematics, (0.015, 0.02), 0.004, sensors)
        glowing = [link for link, surface in surfaces.items() if surface.materials[:, GLOW].any()]
        assert glowing == sorted(kinematics.sensor_links[:sensors])
