"""Folders of URDFs and meshes: their physics, their frames, their grasps and what is said of them."""

import json
import warnings

import gymnasium as gym
import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

from vtsim.cli import main
from vtsim.data import open_dataset
from vtsim.errors import InputError
from vtsim.objects import ObjectWarning
from vtsim.scene import World
from vtsim_benchmarks.physics import lift
from vtsim_envs.core.grasps import draw_grasp, find_object
from vtsim_envs.generation.object_set import gather_objects

box, moved = trimesh.creation.box, trimesh.transform_points
pytestmark = pytest.mark.filterwarnings("ignore::vtsim.objects.ObjectWarning")

URDF = """<robot name="bar">
  <link name="a">
    <contact><lateral_friction value="0.6"/></contact>
    <inertial><origin xyz="0.1 0 0.2"/><mass value="{mass}"/></inertial>
    <visual><origin xyz="0.1 0 0.2" rpy="0 0 1.5707963267949"/>
      <geometry><mesh filename="package://bar/meshes/bar.obj" scale="0.01 0.01 0.01"/></geometry></visual>
    <collision><origin xyz="0.1 0 0.2"/><geometry><mesh filename="meshes/rough.stl"/></geometry></collision>
  </link>
  <link name="b"><inertial><mass value="{mass}"/></inertial></link>
  <joint name="j" type="fixed"><parent link="a"/><child link="b"/><origin xyz="0.1 0.02 0.2"/></joint>
</robot>"""
BAR = box((0.03, 0.12, 0.025)).apply_translation((0.1, 0, 0.2))  # as the URDF places it
CENTRE = (0.1, 0.01, 0.2)


def write_bar(folder, mass=0.04):
    (meshes := folder / "bar" / "meshes").mkdir(parents=True)
    (meshes / "bar.obj").write_text("mtllib bar.mtl\n" + box((12, 3, 2.5)).export(file_type="obj"))
    (meshes / "bar.mtl").write_text("newmtl a\nmap_Kd lost.png\n")
    box((0.036, 0.13, 0.03)).export(meshes / "rough.stl")
    box((0.03, 0.05, 0.05)).export(meshes / "raw_scan.ply")
    (path := folder / "bar" / "model.urdf").write_text(URDF.format(mass=mass))
    return path


def assert_held_on_the_table(points, hand, width):
    """Points in the world are those of a shape that stands between the pads."""
    assert points[:, 2].min() == pytest.approx(0, abs=5e-4)
    assert (points[:, 0].min() + points[:, 0].max()) / 2 == pytest.approx(hand[0], abs=1e-3)
    assert np.ptp(points[:, 0]) == pytest.approx(width, abs=0.005)
    assert (points.min(axis=0) - 1e-3 < hand).all() and (hand < points.max(axis=0) + 1e-3).all()


def test_a_folder_of_models_makes_a_dataset_with_their_own_physics_and_frames(tmp_path):
    write_bar(folder := tmp_path / "objects")
    (far := box((3, 4, 5)).apply_translation((2000, -300, 70))).export(folder / "far.glb")
    box((0.03, 0.04, 0.07)).export(folder / "far_collision.obj")
    (folder / "objects.csv").write_text("File;Units;Mass kg;Friction;relief_mm\nfar.glb;cm;0,25;0,9;x\n")
    options = "--episodes", 2, "--size", 16, "--frames", 8, "--workers", 1, "--units", "inch", "--json"
    arguments = "generate", "slip", "--objects", folder, "--out", tmp_path / "data", *options
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "bar/model.urdf: 30 x 120 x 25 mm, units m, mass 80 g, friction 0.6; " in result.stderr
    assert "lost.png" in result.stderr and "far.glb: 30 x 40 x 50 mm, units cm, mass 250 g" in result.stderr
    results = json.loads(result.stdout)
    assert results["scaled"] == {"far.glb": 0.01} and results["objects"]["far.glb"]["size_mm"] == [30, 40, 50]
    assert sorted(results["skipped"]) == ["bar/meshes/raw_scan.ply", "far_collision.obj"]
    truth = {"bar/model.urdf": (0.08, 0.6, BAR.vertices), "far.glb": (0.25, 0.9, far.vertices / 100)}
    episodes = open_dataset(tmp_path / "data")
    assert {episode["object"] for episode in episodes} == set(truth)
    for episode in episodes:
        mass, friction, vertices = truth[episode["object"]]
        assert (episode["mass_kg"], episode["friction"]) == (mass, friction)
        points = moved(vertices, episode["object_pose"][0])
        assert_held_on_the_table(points, episode["hand_position"][0], episode["width"][0])


def test_the_checksums_cover_every_file_that_an_object_needs(tmp_path):
    write_bar(tmp_path)
    (tmp_path / "objects.csv").write_text("file\nbar/model.urdf\n")
    seen = [gather_objects(str(tmp_path), ("bar",))[1]]
    for name in ("bar/meshes/bar.obj", "bar/meshes/bar.mtl", "bar/meshes/rough.stl", "objects.csv"):
        with (tmp_path / name).open("a") as file:
            file.write("\n")
        seen.append(gather_objects(str(tmp_path), ("bar",))[1])
        assert seen[-1] != seen[-2]


def test_a_model_that_was_edited_is_read_again(tmp_path):
    path = write_bar(tmp_path)
    assert np.ptp(find_object(path).touch.corners[..., 2]) == pytest.approx(0.025)
    box((12, 3, 4)).export(path.parent / "meshes" / "bar.obj")
    assert np.ptp(find_object(path).touch.corners[..., 2]) == pytest.approx(0.04)


@pytest.mark.parametrize("task", ["SlipLift", "AdaptiveGrip"])
@pytest.mark.parametrize("nominal", [False, True])
def test_an_environment_takes_a_urdf_as_it_is(tmp_path, task, nominal):
    with gym.make(f"vtsim/{task}-v0", obs_mode="state") as env:
        with pytest.warns(ObjectWarning, match=r"bar/model\.urdf.*lost\.png"):
            env.reset(seed=3, options={"object": write_bar(tmp_path), "nominal": nominal})
        world, body = env.unwrapped.world, env.unwrapped.body
        assert (world.mass(body), world.body(body).friction) == (0.08, 0.6)
        assert world.pose(body) == pytest.approx(world.grasp.world_from_object)
        centre = world.client.getBasePositionAndOrientation(body)[0]
        assert centre == pytest.approx(moved([CENTRE], world.pose(body))[0], abs=1e-9)
        assert_held_on_the_table(
            moved(BAR.vertices, world.pose(body)), world.arm.position, world.gripper.width
        )


def test_a_soft_mesh_is_posed_in_its_files_frame(tmp_path, lift_env):
    (mesh := box((0.04, 0.06, 0.05)).apply_translation((0.3, 0.2, 0.1))).export(tmp_path / "pad.glb")
    (tmp_path / "pad.toml").write_text('shape = "pad.glb"\nsize = 0.06\n')
    lift_env.reset(seed=0, options={"object": tmp_path / "pad.toml", "nominal": True})
    points = moved(mesh.vertices, lift_env.world.pose(lift_env.body))
    assert_held_on_the_table(points, lift_env.world.arm.position, lift_env.world.gripper.width)
    assert np.ptp(points[:, 2]) == pytest.approx(0.06, abs=1e-3)  # glTF has y up
    assert gather_objects(str(tmp_path), ())[0].names == ("pad.toml",)


def test_a_world_places_a_far_mesh_by_its_own_frame_and_names_what_it_assumes(tmp_path):
    box((0.03, 0.04, 0.05)).apply_translation((50, 0, 0)).export(path := tmp_path / "far.obj")
    with World() as world:
        with pytest.warns(ObjectWarning, match=r"mass 36 g \(assumed\); friction 0.8 \(assumed\)"):
            body = world.add(path, (0.2, -50, 0.025), (0, 0, 1, 1))
        with warnings.catch_warnings(action="error"):
            world.add(path, (-50.2, 0, 0.025), mass=0.1, friction=0.5)
            world.add("box", (0, 0.3, 0))
        world.tick()
        assert moved([(50, 0, 0)], world.pose(body))[0] == pytest.approx((0.2, 0, 0.025), abs=1e-4)


def test_grasps_spread_over_a_bent_object_and_its_rests(tmp_path):
    """Half a ring: no one turn is square to all of it."""
    section = [(0.06 + 0.015 * np.cos(turn), 0.015 * np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 25)]
    trimesh.creation.revolve(section, np.pi, sections=40).export(tmp_path / "arc.stl")
    rng = np.random.default_rng(0)
    grasps = [draw_grasp(find_object(tmp_path / "arc.stl"), rng) for _ in range(100)]
    x, y, _ = np.array([moved([one.site[:3]], np.linalg.inv(one.table_from_object))[0] for one in grasps]).T
    assert np.histogram(np.arctan2(y, x), 5, (0, np.pi))[0].all()
    assert np.mean([abs(one.site.y - one.centre_of_mass[1]) < 0.005 for one in grasps]) > 0.4
    assert {round(one.table_from_object[2, 2]) for one in grasps} >= {-1, 1}


@pytest.mark.parametrize(("size", "force"), [((50, 80, 3), 40), ((10, 10, 14), 5), ((30, 12, 9), 5)])
def test_thin_and_small_objects_keep_their_size_and_are_held(tmp_path, lift_env, size, force):
    box(size).export(path := tmp_path / "part.stl")
    assert np.ptp(find_object(path).touch.corners, axis=(0, 1)) * 1e3 == pytest.approx(size)
    assert lift(lift_env, force, object=path)[-1]["is_success"]


def test_whatever_was_assumed_or_skipped_is_a_warning(tmp_path):
    write_bar(tmp_path, mass=8)
    box((1, 2, 3)).export(tmp_path / "toy.stl")
    with pytest.warns(ObjectWarning) as caught:
        gather_objects(str(tmp_path), ("toy", "bar"))
    toy, bar = (str(warning.message) for warning in caught)
    assert "20 x 40 x 60 mm" in toy and "mass 28.8 g (assumed)" in toy and "scaled to 60 mm" in toy
    assert "mass is 16 kg, and a grasp takes 0.005 to 10 kg" in bar
    objects = gather_objects(str(tmp_path), (), "inch", graspable=False)[0]
    toy = objects.model("toy.stl", np.random.default_rng(0))
    assert toy.touch.corners.max() == pytest.approx(1.5 * 0.0254) and "bar/model.urdf" in objects.names


def test_a_family_stays_in_one_split(tmp_path):
    for number in range(12):
        box((20, 30, 40 + number)).export(tmp_path / f"{number}.stl")
    (tmp_path / "objects.csv").write_text(
        "file,family\n" + "".join(f"{k}.stl,{'fF'[k % 2]}{k % 3}\n" for k in range(12))
    )
    splits = gather_objects(str(tmp_path), (), graspable=False)[0].splits(0)
    families = [{int(name.split(".")[0]) % 3 for name in names} for names in splits.values()]
    assert sorted(map(sorted, families)) == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,units\nb.stl,mm", "line 2: there is no file 'b.stl'"),
        ("file,units\na.stl,feet", "line 2: units must be one of m, cm, mm, inch"),
        ("file,mass_kg\na.stl,-1", "line 2: mass_kg must be from"),
        ("file,friction\na.stl,high", "'high' is not a number"),
        ("file,units\na.stl,mm\na.stl,cm", "line 3: a.stl is listed twice"),
        ("file,mass_g\na.stl,20", "mass_g would be ignored"),
        ("name,units\na.stl,mm", "a column named file"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, table, cause):
    box((20, 30, 40)).export(tmp_path / "a.stl")
    (tmp_path / "objects.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        gather_objects(str(tmp_path), ())
    with pytest.raises(InputError, match="units must be one of"):
        gather_objects("", (), "furlong")


def test_the_ycb_scans_are_four_objects_with_their_masses(real_data):
    records = gather_objects(str(real_data("ycb")), ())[1]["meshes"]
    assert [record["mass_kg"] for record in records.values()] == [0.066, 0.028, 0.082, 0.349]
    assert [any("texture" in note for note in record["notes"]) for record in records.values()] == [0, 1, 0, 1]
