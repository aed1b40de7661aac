"""An image as a mesh's relief."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy import ndimage
from trimesh.transformations import rotation_matrix

from vtsim.errors import InputError
from vtsim.geometry.poses import pose_matrix
from vtsim.objects.assets import read_asset
from vtsim.objects.listing import Listing
from vtsim.objects.relief import ReliefFile
from vtsim.tactile import GelPads, HeightMap, TactileSensor, mesh_surface, pad_contacts

# Three studs at the corners of an L, which no turn makes into its mirror image: (row, column, half-side).
STUDS = (75, 30, 9), (75, 70, 6), (25, 30, 4)
IMAGE = np.zeros((100, 100), np.uint8)
for row, column, half in STUDS:
    IMAGE[row - half : row + half, column - half : column + half] = 200


def studs(contact, sensor):
    """The vectors (x, y; m) in the image from the largest touched part to the second and to the third."""
    labels, count = ndimage.label(contact.mask)
    assert count == 3
    order = np.argsort(-np.bincount(labels.ravel())[1:]) + 1
    centres = np.array(ndimage.center_of_mass(contact.mask, labels, order))[:, ::-1] * sensor.pixel_size
    return centres[1:] - centres[0]


@pytest.mark.parametrize("inside_out", [False, True])
@pytest.mark.parametrize(
    "turn", [(0, (1, 0, 0)), (np.pi, (1, 0, 0)), (np.pi / 2, (1, 0, 0)), (np.pi / 2, (0, 1, 0))]
)
def test_a_projected_map_reads_as_its_image_on_every_side(turn, inside_out):
    sensor, cube = TactileSensor(image_size=(120, 160)), trimesh.creation.box([0.01] * 3)
    if inside_out:
        cube.invert()
    pads = GelPads(sensor, mesh_surface(cube, height_map=HeightMap(IMAGE, relief=0.001, tile=0.01)))
    pads.patches["normal_force"] = 1
    pads.step(rotation_matrix(*turn))
    (contact,) = pad_contacts(pads)
    (a, b), (c, d) = studs(contact, sensor)
    assert a * d - b * c == pytest.approx(0.004 * -0.005, rel=0.1)  # rightwards, and upwards
    assert np.abs(trimesh.transform_points(contact.points, contact.pose)).max(axis=1) == pytest.approx(
        0.005, abs=4e-4
    )


@pytest.mark.parametrize("suffix", [".obj", ".glb", ".urdf"])
def test_a_map_follows_a_files_own_uv(tmp_path, suffix):
    corners = np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)]) * (0.008, 0.005, 0)
    visual = trimesh.visual.TextureVisuals(uv=[(0, 0), (1, 0), (1, 1), (0, 1)])
    sheet = trimesh.Trimesh(corners, [(0, 1, 2), (0, 2, 3)], visual=visual)
    sheet.copy().apply_scale(1000).export(tmp_path / f"sheet{suffix.replace('urdf', 'obj')}")
    geometry = '<geometry><mesh filename="sheet.obj" scale="0.001 0.001 0.001"/></geometry>'
    link = f'<link name="sheet"><visual>{geometry}</visual></link>'
    (tmp_path / "sheet.urdf").write_text(f'<robot name="sheet">{link}</robot>')
    Image.fromarray(IMAGE).save(tmp_path / "map.png")
    sensor = TactileSensor(image_size=(120, 160))
    pads = GelPads(
        sensor,
        ReliefFile(tmp_path / "map.png", 0.001).on(read_asset(tmp_path / f"sheet{suffix}", Listing("mm"))),
    )
    pads.patches["normal_force"] = 1
    pads.step(pose_matrix((0, 0, 0)))
    pressed = sensor.press(sheet, (0, 0, 1), height_map=HeightMap(tmp_path / "map.png", 0.001))
    for contact in (pressed, *pad_contacts(pads)):
        assert studs(contact, sensor) == pytest.approx(np.array([(0.4 * 0.016, 0), (0, -0.005)]), abs=3e-4)


def test_a_wide_hollow_is_reached_by_the_gel():
    image = np.zeros((100, 100))
    image[0, 0] = 1
    sensor, plate = TactileSensor(image_size=(60, 80)), trimesh.creation.box((0.05, 0.05, 0.01))
    plain, hollow = (
        sensor.press(plate, (0, 0, 2), height_map=own) for own in (None, HeightMap(image, 0.001, 0.1))
    )
    assert hollow.depth == pytest.approx(plain.depth, abs=2e-6) and hollow.mask.any()
    assert hollow.pose[2, 3] - plain.pose[2, 3] == pytest.approx(0.001, abs=1e-5)


def test_a_bad_map_is_refused_by_its_cause(tmp_path):
    (tmp_path / "text.png").write_text("no image")
    for arguments, words in (
        ((tmp_path / "text.png",), "can't be read as an image"),
        ((tmp_path / "lost.png",), "no such height map"),
        ((np.ones((8, 8)),), "all one grey"),
        ((np.ones((8, 8, 3)),), r"must be \(rows, columns\)"),
        ((IMAGE, 0.5), "relief must be from"),
    ):
        with pytest.raises(InputError, match=words):
            HeightMap(*arguments)
