"""One shape saved twice is one object, and no others are."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from vtsim.geometry.congruence import CentredMesh, congruent
from vtsim_envs.generation.object_set import gather_objects

box = trimesh.creation.box
pytestmark = pytest.mark.filterwarnings("ignore::vtsim.objects.ObjectWarning")


def studded(*places):
    """A 40 mm cube with studs of 2 mm."""
    studs = [box((0.002,) * 3).apply_translation(np.multiply(place, 1e-3)) for place in places]
    return trimesh.util.concatenate([box((0.04,) * 3), *studs])


SHAPES = {
    "cube": box((0.04,) * 3),
    "cylinder": trimesh.creation.cylinder(0.02, 0.04, sections=24),
    "ball": trimesh.creation.icosphere(2, 0.02),
    "one stud": studded((20, 0, 0)),
    "left-handed": studded((20, 0, 0), (10, 20, 0), (0, 5, 20)),
    "right-handed": studded((20, 0, 0), (10, 20, 0), (0, 5, -20)),
    "larger cube": box((0.0408,) * 3),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_matches_only_itself_moved_subdivided_and_rounded(name):
    rng = np.random.default_rng(len(name))
    corners = Rotation.random(None, rng).apply(SHAPES[name].subdivide().triangles.reshape(-1, 3).copy())
    copy = CentredMesh(rng.permutation((corners + rng.normal(size=3)).round(5).reshape(-1, 3, 3)))
    for other, mesh in SHAPES.items():
        assert congruent(CentredMesh(mesh.triangles), copy) == (other == name)
        assert congruent(copy, CentredMesh(mesh.triangles)) == (other == name)


def test_a_folder_keeps_the_copy_with_stated_physics(tmp_path):
    size = np.array((0.03, 0.04, 0.06))
    box(size).export(tmp_path / "a.stl")
    box(size[::-1] * 1000).apply_translation((500, 0, 0)).export(tmp_path / "millimetres.ply")
    box(size / 0.0254).subdivide().export(tmp_path / "inches.obj")
    box(size[[1, 2, 0]]).export(tmp_path / "weighed.glb")
    box(size * 1.5).export(tmp_path / "larger.stl")
    box(size * 1000).export(tmp_path / "tenfold.stl")
    (tmp_path / "objects.csv").write_text("file,units,mass_kg\nweighed.glb,m,0.1\ntenfold.stl,cm,\n")
    objects, inputs = gather_objects(str(tmp_path), (), graspable=False)
    assert objects.names == ("larger.stl", "tenfold.stl", "weighed.glb")
    assert sorted(inputs["skipped"]) == ["a.stl", "inches.obj", "millimetres.ply"]
    assert all("same shape as weighed.glb" in reason for reason in inputs["skipped"].values())


def test_one_plate_with_two_height_maps_is_two_objects_to_touch(tmp_path):
    for name, level in (("a", 10), ("b", 10), ("c", 200)):
        box((0.05, 0.05, 0.01)).export(tmp_path / f"{name}.stl")
        Image.new("L", (8, 8), level).save(tmp_path / f"{name}.height.png")
    assert gather_objects(str(tmp_path), (), graspable=False)[0].names == ("a.stl", "c.stl")
