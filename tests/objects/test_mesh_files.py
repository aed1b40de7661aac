"""Mesh files as their exporters write them."""

import numpy as np
import pytest
import trimesh
from PIL import Image

from vtsim.errors import InputError
from vtsim.geometry.mesh_files import read_mesh, read_mesh_file

TRIANGLE = "v 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\n"
SQUARE = "mtllib m.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3\n"
TWO = TRIANGLE.format(z=0) + "f 1 2 3\n" + TRIANGLE.format(z=5) + "f 4 5 6\n"


@pytest.mark.parametrize(
    "data",
    [
        TWO.encode("utf-8-sig"),
        TWO.encode("utf-16"),
        TWO.replace("\n", "\r").encode(),
        TWO.replace(" ", "\t").encode(),
        TWO.replace("\n", " # a remark\n  ").encode(),
        TWO.replace("1 2 3", "-3 -2 -1").replace("4 5 6", "-3 -2 -1").encode(),
        TWO.replace("f 1 2 3", "vn 0 0 1\nf -3//-1 -2//-1 -1//-1")
        .replace("4 5 6", "4//1 5//1 6//1")
        .encode(),
    ],
    ids=["bom", "utf-16", "cr", "tabs", "comments", "relative", "mixed"],
)
def test_every_spelling_of_an_obj_gives_its_triangles(tmp_path, data):
    (path := tmp_path / "two.obj").write_bytes(data)
    assert read_mesh(path).corners.tolist() == [[[0, 0, z], [1, 0, z], [0, 1, z]] for z in (0, 5)]


def test_a_relative_index_before_the_start_is_refused(tmp_path):
    (path := tmp_path / "bad.obj").write_text(TRIANGLE.format(z=0) + "f -4 -2 -1\n" + TRIANGLE.format(z=1))
    with pytest.raises(InputError, match="before the start"):
        read_mesh(path)


def test_a_concave_face_keeps_its_notch(tmp_path):
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]  # an L of area 3
    (path := tmp_path / "l.obj").write_text("".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 5 6\n")
    a, b, c = read_mesh(path).corners.swapaxes(0, 1)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() >= 0 and areas.sum() == 3


def test_a_collada_file_comes_in_metres(tmp_path):
    text = trimesh.creation.box((3, 4, 6)).export(file_type="dae").decode()
    (path := tmp_path / "box.dae").write_text(
        text.replace("<up_axis", '<unit name="cm" meter="0.01"/><up_axis')
    )
    assert np.ptp(read_mesh(path).corners, axis=(0, 1)) == pytest.approx((0.03, 0.04, 0.06))


def test_a_texture_is_found_upright_or_named_as_missing(tmp_path):
    (path := tmp_path / "square.obj").write_text(SQUARE)
    assert read_mesh_file(path).missing == ("m.mtl",)
    (tmp_path / "m.mtl").write_text("newmtl a\nmap_Kd C:\\art\\skin.png\n", encoding="utf-8-sig")
    (tmp_path / "skin.png").write_text("not an image")
    assert read_mesh_file(path).missing == ("C:/art/skin.png",)
    image = np.zeros((16, 16, 3), np.uint8)
    image[8:, :8] = 255  # the lower left, where u and v are nought
    Image.fromarray(image).save(tmp_path / "skin.png")
    mesh = read_mesh_file(path)
    assert not mesh.missing and [file.name for file in mesh.companions] == ["m.mtl", "skin.png"]
    assert mesh.patch.material.texture[[0, 0, -1], [0, -1, 0], 0].tolist() == [255, 0, 0]
