"""`vtsim generate touch`: its arrays against each other, the user's files, and mechanics."""

import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from PIL import Image
from scipy.spatial.transform import Rotation

from vtsim.data import open_dataset
from vtsim.data.exports import export
from vtsim.data.summary import summarise
from vtsim.data.viewer import write_view
from vtsim.errors import InputError
from vtsim.objects import indenters
from vtsim.tactile import Gel, TactileSensor, load_profile, mesh_surface
from vtsim_envs.commands.simulation import generate
from vtsim_envs.generation.streams import Stream
from vtsim_envs.generation.touch_config import MOTIONS, TouchConfig
from vtsim_envs.generation.touch_dataset import generate_touch
from vtsim_envs.generation.touch_plan import TouchPlanner
from vtsim_envs.generation.touch_sites import SurfaceSites

SMALL = TouchConfig(tactile_size=(60, 80), frames=9, noise=False)
CENTRE, RADIUS = np.array([0.3, -0.1, 0.05]), 0.012


def made(folder, episodes, **settings):
    generate_touch(folder, episodes, config=replace(SMALL, **settings))
    return open_dataset(folder)


def touched(episode, frame):
    """The gel's touched points in the object's frame, by the manual's recipe."""
    mask = episode["contact_mask"][frame]
    y, x = (np.argwhere(mask) + 0.5 - np.divide(mask.shape, 2)).T * episode["pixel_size_m"]
    z = -episode["gel_depth"][frame][mask] - (x**2 + y**2) * episode["dome_curvature_per_m"] / 2
    return trimesh.transform_points(np.column_stack([x, y, z]), episode["sensor_pose"][frame])


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    """Of an inside-out ball in millimetres, far from its file's origin, on a profile with no markers."""
    folder = tmp_path_factory.mktemp("ball")
    mesh = trimesh.creation.icosphere(3, 1e3 * RADIUS).apply_translation(1e3 * CENTRE)
    mesh.invert()
    (folder / "objects").mkdir()
    mesh.export(folder / "objects/ball.stl")
    options = "--episodes 8 --workers 1 --size 80x60 --frames 9 --sensor digit --units mm --normals"
    result = CliRunner().invoke(
        generate, ["touch", *options.split(), "--objects", folder / "objects", "--out", folder / "set"]
    )
    assert result.exit_code == 0, result.output
    return open_dataset(folder / "set")


def test_the_arrays_agree_with_each_other_and_with_the_file(ball):
    assert [episode["motion"] for episode in ball] == list(MOTIONS) * 2
    for episode in ball:
        force, pressure, shear = episode["force"], episode["pressure"], episode["shear"]
        assert episode["object"] == "ball.stl" and episode["markers"].shape[::2] == (9, 2)
        assert pressure.sum(axis=(1, 2)) * episode["cell_area_m2"] == pytest.approx(force[:, 2], rel=1e-3)
        assert shear.sum(axis=(1, 2)) * episode["cell_area_m2"] == pytest.approx(force[:, :2], abs=1e-3)
        assert (np.linalg.norm(shear, axis=-1) <= 1.001 * episode["friction"] * pressure).all()
        assert (force[:, 2] > 0).tolist() == episode["contact_mask"].any(axis=(1, 2)).tolist()
        assert force[0, 2] == 0 and force[1:, 2].all()
        for frame in (1, 8):
            assert np.linalg.norm(touched(episode, frame) - CENTRE, axis=1) == pytest.approx(RADIUS, abs=1e-4)
    press = ball[0]
    normals = press["normals"][8][press["contact_mask"][8]] @ press["sensor_pose"][8, :3, :3].T
    assert np.median(np.linalg.norm(normals - (CENTRE - touched(press, 8)) / RADIUS, axis=1)) < 0.03


def test_each_motion_is_that_motion(ball):
    for episode in ball:
        motion, (before, after) = episode["motion"], episode["sensor_pose"][[episode["motion_frame"], -1]]
        turn = Rotation.from_matrix((np.linalg.inv(before) @ after)[:3, :3]).as_rotvec()
        moved = (np.linalg.inv(after) - np.linalg.inv(before))[:2] @ (*CENTRE, 1)  # the ball over the gel
        dragged = episode["force"][-1, :2] / (episode["friction"] * episode["force"][-1, 2])
        assert np.linalg.norm(turn) == pytest.approx(episode["turn_rad"], abs=0.01)
        if motion == "slide":
            assert np.linalg.norm(moved) == pytest.approx(episode["slide_m"], rel=0.01)
            assert dragged == pytest.approx(moved / episode["slide_m"], abs=0.05) and episode["slip"][-1]
            continue
        assert np.linalg.norm(dragged) < 0.1
        if motion == "twist":  # the gel is turned back against the sensor's own turn
            assert abs(turn[2]) > 0.95 * episode["turn_rad"] and episode["torque"][-1] * turn[2] < 0
            assert np.linalg.norm(moved) < 3e-4
        else:
            assert np.linalg.norm(moved) == pytest.approx(RADIUS * episode["turn_rad"], rel=0.1, abs=1e-6)
            assert not episode["slip"].any()


def test_it_is_inspected_viewed_exported_and_windowed(ball, tmp_path):
    from vtsim_agents.data import WindowDataset

    summary = summarise(ball.folder)
    assert summary["motions"] == dict.fromkeys(MOTIONS, 2) and not summary["problems"]
    assert "object_from_sensor" in summary["arrays"]["sensor_pose"]
    assert write_view(ball.folder, tmp_path / "view.html", 2)["shown"] == 2
    assert np.array_equal(WindowDataset(ball.folder, 4)[2]["gel_depth"], ball[0]["gel_depth"][2:6])
    assert export(ball.folder, "lerobot", tmp_path / "lerobot")["frames"] == 8 * 8
    export(ball.folder, "minari", tmp_path / "touch-v0")
    import minari

    slide = minari.MinariDataset(tmp_path / "touch-v0/data")[1]
    assert np.array_equal(slide.infos["pressure"], ball[1]["pressure"])
    assert np.hypot(*slide.actions[:, :2].sum(axis=0)) == pytest.approx(ball[1]["slide_m"], rel=0.01)


def starts(mesh, count):
    """(count, 4, 4): the sensor in the mesh's frame as each of so many presses starts."""
    surface, rng = mesh_surface(mesh), np.random.default_rng(0)
    planner = TouchPlanner(SMALL, TactileSensor("gelsight-2018"), surface, SurfaceSites(surface))
    return np.array([next(planner.plans("press", share, rng)).start for share in rng.random(count)])


def test_sites_cover_the_outside_by_area_and_nothing_within():
    sides = np.array([0.2, 0.1, 0.1])
    hollow = trimesh.creation.box(sides) + trimesh.creation.box(0.6 * sides)
    hollow.update_faces(np.arange(24) != 0)  # and with a hole
    places = starts(hollow, 100)[:, :3, 3] / (sides / 2)
    outside = np.abs(places).max(axis=1) > 0.95
    assert outside.all()
    axes = np.abs(places).argmax(axis=1)
    counts = np.bincount(2 * axes + (places[np.arange(100), axes] > 0))
    assert counts / 100 == pytest.approx([0.1, 0.1, 0.2, 0.2, 0.2, 0.2], abs=0.09)


@pytest.mark.parametrize(("gap", "reached"), [(0.06, True), (0.012, False)])
def test_the_sensor_enters_a_channel_only_where_its_housing_fits(gap, reached):
    walls = [
        trimesh.creation.box((0.005, 0.2, 0.2)).apply_translation((x * (gap + 0.005) / 2, 0, 0))
        for x in (-1, 1)
    ]
    places = starts(walls[0] + walls[1], 30)[:, :3, 3]
    assert (np.abs(places) < (gap / 2, 0.09, 0.09)).all(axis=1).any() == reached


def test_a_gel_with_no_dome_takes_every_motion_on_a_flat_plate(tmp_path):
    replace(load_profile("gelsight"), gel=Gel(thickness=0.002)).save(tmp_path / "flat.npz")
    for episode in made(tmp_path / "set", 4, names=("texture-knurl",), sensor=str(tmp_path / "flat.npz")):
        assert episode["pressure"][-1].astype(bool).mean() > 0.4 and episode["dome_curvature_per_m"] == 0


def test_a_sharp_tip_takes_less_force_and_says_so(tmp_path):
    dataset = made(tmp_path, 2, names=("cone-60deg",), force=(40, 40), motions=("press", "slide"))
    for episode in dataset:
        assert episode["force_limited"] and episode["force"][-1, 2] == pytest.approx(
            episode["normal_force_n"]
        )
        assert 0.1 < episode["gel_depth"].max() / episode["gel_thickness_m"] < 0.62
        x, y, z = touched(episode, 8).T
        assert np.median(np.abs(np.hypot(x, y) - z * np.tan(np.radians(30)))) < 1e-4


def test_indenters_have_their_named_sizes_and_split_by_family(tmp_path):
    for name in indenters.NAMES:
        mesh = indenters.indenter_mesh(name)
        assert mesh.bounds[0, 2] == pytest.approx(0, abs=1e-9) and mesh.volume > 0
        if name.endswith("mm") and not name.startswith("triangle"):
            assert mesh.extents[:2].min() == pytest.approx(float(name.split("-")[1][:-2]) / 1e3, rel=0.01)
    splits = made(tmp_path, 1, names=("indenters",), frames=2).manifest.splits
    assert sorted(name for names in splits.values() for name in names) == sorted(indenters.NAMES)
    families = [{name.split("-")[0] for name in names} for names in splits.values()]
    assert all(families) and sum(map(len, families)) == len(set.union(*families))


def test_a_soft_object_gives_way_and_drags(tmp_path):
    (tmp_path / "objects").mkdir()
    (tmp_path / "objects/ball.toml").write_text(
        'shape = "sphere"\nsize = 0.04\nfiller = "silicone"\ncover = "none"'
    )
    press, slide = made(tmp_path / "set", 2, objects=str(tmp_path / "objects"), force=(1, 1), soft_state=True)
    sunk = 0.02 - np.linalg.norm(touched(press, 8) - (0, 0, 0.02), axis=1).min()
    hertz = (3 * (1 - 0.5**2) * 1 / (4 * 150e3 * 0.02**0.5)) ** (2 / 3)  # of 1 N on a ball of 150 kPa
    assert press["soft"] and sunk == pytest.approx(hertz, rel=0.35)
    ends = press["soft_vertices"][[0, -1]]
    assert np.linalg.norm(ends[1] - ends[0], axis=1).max() == pytest.approx(sunk, rel=0.15)
    assert press.coordinate_frames["soft_vertices"] == "object"
    x, y, z = slide["force"][-1]
    assert slide["slip"][-1] and np.hypot(x, y) == pytest.approx(slide["friction"] * z, rel=0.15)


def test_a_soft_mesh_with_y_up_is_labelled_in_its_files_frame(tmp_path):
    (tmp_path / "objects").mkdir()
    mesh = trimesh.creation.box((0.03, 0.04, 0.05)).apply_translation(CENTRE)
    mesh.export(tmp_path / "objects/block.glb")
    (tmp_path / "objects/block.toml").write_text('shape = "block.glb"\nsize = 0.05\nfiller = "silicone"')
    (press,) = made(tmp_path / "set", 1, objects=str(tmp_path / "objects"), force=(1, 1), soft_state=True)
    rest = press["soft_vertices"][0]
    assert np.array([rest.min(axis=0), rest.max(axis=0)]) == pytest.approx(mesh.bounds, abs=1e-3)
    outside = (np.abs(touched(press, 8) - CENTRE) - mesh.extents / 2).max(axis=1)
    assert np.abs(outside).max() < 2e-3
    # The most compressed point is compressed along the sensor's axis.
    stresses, axes = np.linalg.eigh(press["soft_stress"][-1])
    assert abs(axes[stresses[:, 0].argmin(), :, 0] @ press["sensor_pose"][-1, :3, 2]) > 0.8


def test_appearance_changes_no_label_and_a_late_image_keeps_its_labels(tmp_path):
    settings = {"names": ("sphere-10mm",), "motions": ("slide",)}
    plain = made(tmp_path / "plain", 1, **settings)[0]
    other = made(tmp_path / "other", 1, appearance_seed=5, **settings)[0]
    assert [name for name in plain if not np.array_equal(plain[name], other[name])] == ["tactile"]
    late = made(tmp_path / "late", 1, touch=Stream(delay=2 / 30), **settings)[0]
    assert late["tactile_time"] == pytest.approx(late["time"] - 2 / 30)
    assert np.array_equal(late["force"], plain["force"])
    for name in ("tactile", "gel_depth", "contact_mask", "markers"):
        assert np.array_equal(late[name][2:], plain[name][:-2])


def test_an_extended_dataset_is_the_same_as_one_made_at_once(tmp_path):
    made(tmp_path / "steps", 1, names=("can", "ring-6mm"), noise=True, shard_size=1)
    steps = made(tmp_path / "steps", 3, names=("can", "ring-6mm"), noise=True, shard_size=1)
    whole = made(tmp_path / "whole", 3, names=("can", "ring-6mm"), noise=True)
    assert all(np.array_equal(steps[2][name], whole[2][name]) for name in whole[2])


@pytest.mark.filterwarnings("ignore::vtsim.objects.notes.ObjectWarning")
def test_a_height_map_beside_a_mesh_is_felt_and_guarded(tmp_path):
    objects, columns = tmp_path / "objects", np.arange(64)
    objects.mkdir()
    trimesh.creation.box((0.1, 0.1, 0.002)).export(objects / "plate.stl")
    waves = np.tile(30000 + 20000 * np.cos(columns * np.pi / 32), (4, 1)).astype(np.uint16)
    Image.fromarray(waves).save(objects / "plate.height.png")
    (objects / "objects.csv").write_text("file,units,relief_mm,tile_mm\nplate.stl,m,0.1,4\n")
    settings = {"objects": str(objects), "motions": ("press",), "force": (15, 15), "tactile_size": (120, 160)}
    x, _, z = touched(made(tmp_path / "set", 1, **settings)[0], 8).T
    expected = 0.001 - 5e-5 * (1 + np.cos(x * 2 * np.pi / 0.004))  # the image's middle is dark
    assert np.ptp(expected) > 9e-5 and np.median(np.abs(np.abs(z) - expected)) < 1e-5
    assert "plate.height.png" in json.dumps(open_dataset(tmp_path / "set").manifest.inputs)
    Image.fromarray(waves // 2).save(objects / "plate.height.png")
    with pytest.raises(InputError, match="inputs differ"):
        made(tmp_path / "set", 2, **settings)
    (objects / "objects.csv").write_text("file,height_map\nplate.stl,lost.png\n")
    with pytest.raises(InputError, match=r"line 2: the height map .*lost.png does not exist"):
        made(tmp_path / "new", 1, **settings)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"frames": 2000, "tactile_size": (480, 640)}, "over 512 MB"),
        ({"names": ("sphere-3mm",)}, "sphere-4mm"),
        ({"motions": ("rub",)}, "unknown motion 'rub'"),
        ({"force": (5, 1)}, "the greatest force"),
        ({"tilt": 0.1}, r"\[least, greatest\] in rad"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, settings, words):
    with pytest.raises(InputError, match=words):
        made(tmp_path / "set", 1, **settings)
    assert not (tmp_path / "set").exists()
