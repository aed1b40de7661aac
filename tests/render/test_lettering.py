"""Print and relief read the right way round from outside."""

import numpy as np
import pytest
import trimesh
from PIL import Image

from vtsim.geometry.mesh_files import read_mesh
from vtsim.geometry.remesh import planar_uv
from vtsim.geometry.surface import NORMAL, UV, Material, Patch, Surface
from vtsim.objects.catalogue import NAMES, VARIANTS, catalogue_object
from vtsim.objects.soft import skin
from vtsim.render.camera import Camera, look_at
from vtsim.soft.shapes import Primitive


def mirrored(surface):
    """The triangles on which u, v and the outward normal are left-handed."""
    sides = np.diff(surface.corners, axis=1)
    steps = np.diff(surface.triangles[:, UV : UV + 6].reshape(-1, 3, 2), axis=1)
    outward = np.sum(np.cross(sides[:, 0], sides[:, 1]) * surface.triangles[:, NORMAL : NORMAL + 3], axis=1)
    return np.linalg.det(steps) * np.sign(outward) < -1e-11


@pytest.mark.parametrize("name", NAMES[::VARIANTS])
def test_no_face_of_the_catalogue_is_mirrored(name):
    model = catalogue_object(name)
    assert not mirrored(Surface.of(model.looks())).any() and not mirrored(model.touch).any()


@pytest.mark.parametrize("kind", ["cuboid", "cylinder", "sphere"])
def test_no_face_of_a_soft_object_is_mirrored(kind):
    assert not mirrored(Surface.of([skin(Primitive(kind, (0.05, 0.05, 0.05)), 0)])).any()


@pytest.mark.parametrize("winding", [1, -1])
def test_a_plain_mesh_is_printed_unmirrored_and_unsmeared_from_every_side(winding):
    ring = trimesh.creation.torus(0.03, 0.01)
    patch = planar_uv(Patch(np.array(ring.triangles)[:, ::winding], Material()))
    areas = winding * np.linalg.det(np.diff(patch.uv, axis=1)) / 2
    assert (areas > 0.25 * ring.area_faces).all()


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_a_files_texture_shows_as_its_picture_does(tmp_path, suffix):
    quarters = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]], np.uint8)
    picture = Image.fromarray(quarters.repeat(16, axis=0).repeat(16, axis=1))
    uv = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)  # from the picture's bottom left
    visual = trimesh.visual.TextureVisuals(uv, image=picture)
    quad = trimesh.Trimesh(np.column_stack([uv - 0.5, [0.1] * 4]), [(0, 1, 2), (0, 2, 3)], visual=visual)
    quad.export(path := tmp_path / f"quad.{suffix}")
    above = look_at((0, 0, 1.3), (0, 0, 0), (0, 1, 0))
    rgb = Camera((32, 32)).render(Surface.of([read_mesh(path)]), np.eye(4)[None], above).rgb
    assert np.array_equal(rgb[8::16, 8::16] > 100, quarters > 100)
