"""Users' meshes."""

import shutil
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
import trimesh
from helpers import command, refusal

from vtsim.data import open_dataset
from vtsim.errors import InputError
from vtsim.objects.meshes import load_mesh
from vtsim_benchmarks.physics import lift


@pytest.mark.parametrize("suffix", ["obj", "STL", "ply", "glb"])
def test_a_box_in_millimetres_has_its_true_size(tmp_path, suffix):
    path = tmp_path / f"box.{suffix}"
    trimesh.creation.box((30, 50, 70)).export(path, suffix.lower())
    mesh = load_mesh(path)
    assert "millimetres" in mesh.note
    assert sorted(np.ptp(mesh.object.touch.corners, axis=(0, 1))) == pytest.approx(
        [0.03, 0.05, 0.07], abs=1e-4
    )


def test_a_concave_mesh_presses_exactly_when_it_shows(tmp_path, lift_env):
    """The pads sit in the waist of a spool, inside its convex hull."""
    outline = [(0, 0), (0.028, 0), (0.028, 0.01), (0.02, 0.012), (0.02, 0.06), (0.0225, 0.065), (0, 0.065)]
    trimesh.creation.revolve(outline, sections=96).export(tmp_path / "spool.stl")
    lift_env.reset(seed=0, options={"object": tmp_path / "spool.stl", "nominal": True})
    touching = []
    for _ in range(10):
        info = lift_env.step(lift_env.force_to_action(3))[-1]
        dents = lift_env.world.touch.frame()[1].max(axis=(1, 2))
        assert ((info["normal_force"] > 0) == (dents > 1e-5)).all()
        touching.append(info["normal_force"].all())
    assert not touching[0] and touching[-1]
    assert lift_env.world.gripper.width == pytest.approx(0.04, abs=0.002)
    assert lift(lift_env, 3, object=tmp_path / "spool.stl", mass=0.1)[-1]["is_success"]


def test_pybullets_own_meshes_make_a_dataset(tmp_path):
    source, folder = Path(pybullet_data.getDataPath()), tmp_path / "meshes"
    folder.mkdir()
    names = ["duck.obj", "objects/mug.obj", "bunny.obj", "lego/lego.obj"]
    for name in names + [f"random_urdfs/{k:03d}/{k:03d}.obj" for k in range(4)]:
        shutil.copy(source / name, folder)
    (folder / "broken.stl").write_bytes(b"\0" * 200)
    results = command(
        "generate", "slip", "--episodes", 8, "--objects", folder, "--size", 32, "--out", tmp_path / "data"
    )
    assert list(results["skipped"]) == ["broken.stl"]
    assert {"duck.obj", "bunny.obj"} <= set(results["scaled"])
    episodes = open_dataset(tmp_path / "data")
    assert len({episode["object"] for episode in episodes}) == 8
    assert all(episode["normal_force"][5].min() > 0 for episode in episodes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "corrupt"),
        ("v 0 0 0\nv nan 0 0\nv 0 1 0\nf 1 2 3\n", "non-finite"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "flat"),
    ],
)
def test_a_bad_mesh_is_named(tmp_path, text, cause):
    (tmp_path / "bad.obj").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.obj.*{cause}"):
        load_mesh(tmp_path / "bad.obj")
    message = refusal("generate", "slip", "--episodes", 1, "--objects", tmp_path, "--out", tmp_path / "data")
    assert "bad.obj" in message and not (tmp_path / "data").exists()


def test_an_object_wider_than_the_gripper_says_so(tmp_path):
    trimesh.creation.box((0.2, 0.2, 0.2)).export(tmp_path / "crate.ply")
    with pytest.raises(InputError, match="At 200 x 200 x 200 mm"):
        load_mesh(tmp_path / "crate.ply")
