"""Slip datasets, through the command line."""

import json

import h5py
import numpy as np
import pytest
from helpers import command, refusal

from vtsim.data import open_dataset
from vtsim.objects import object_model
from vtsim.scene.appearance import Appearance
from vtsim.tactile import load_profile
from vtsim_envs.core.grasps import draw_grasp
from vtsim_envs.generation.object_set import ObjectSet
from vtsim_envs.generation.slip import SlipEpisodes
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.generation.slip_pairs import Ladder
from vtsim_envs.generation.slip_plan import SlipPlan

SMALL = ("generate", "slip", "--size", "24x32", "--seed", 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("slip")
    command(*SMALL, "--episodes", 30, "--workers", 2, "--out", out)
    return out


def test_defaults_follow_the_slip_dataset(tmp_path):
    command("generate", "slip", "--episodes", 1, "--out", tmp_path, "--gel-depth")
    with h5py.File(next(tmp_path.glob("*.h5"))) as file:
        (episode,) = file.values()
        assert episode["tactile"].shape == (21, 1, 240, 320, 3)
        assert episode["vision"].shape == (21, 240, 320, 3)
        assert episode["gel_depth"].shape == (21, 1, 240, 320)
        assert all(array.attrs["unit"] for array in episode.values())
        height = episode["hand_position"][:, 2] - episode["hand_position"][0, 2]
        assert np.abs(height[:6]).max() < 1e-6 < height[6]


def test_classes_are_balanced_and_splits_share_no_family(folder):
    summary = command("inspect", folder)
    assert summary["episodes"] == 30 and 0.4 <= summary["stable_fraction"] <= 0.6
    splits = json.loads((folder / "manifest.json").read_text())["splits"]
    names = [name for split in splits.values() for name in split]
    families = [family for split in splits.values() for family in {name.split("-")[0] for name in split}]
    assert len(names) == len(set(names)) and len(families) == len(set(families)) and all(splits.values())
    assert all(episode["object"] in splits[episode["split"]] for episode in open_dataset(folder))


def test_labels_agree_with_the_poses(folder):
    """The object's point between the pads, followed in the hand's frame. The gel gives up to 1.5 mm."""
    for episode in open_dataset(folder):
        poses, hand = episode["object_pose"], episode["hand_position"]
        gripped = np.linalg.inv(poses[0]) @ (*hand[0], 1)
        shift = np.linalg.norm((poses @ gripped)[:, :3] - hand, axis=1).max()
        cosines = (np.einsum("tij,ij->t", poses[:, :3, :3], poses[0, :3, :3]) - 1) / 2
        turn, twist = (
            np.arccos(np.minimum(cosines, 1)),
            np.abs(episode["gel_twist"] - episode["gel_twist"][0]),
        )
        if episode["stable"]:
            assert shift < 0.002 and np.degrees(turn - twist).max() < 2.05
            assert np.degrees(turn).max() < 6 and not episode["slip"].any()
        else:
            assert shift > 0.0004 or np.degrees(turn + twist).max() > 1.95
        assert episode["stable"] or episode["slip"].any()


@pytest.mark.parametrize("name", ["jar-2", "book-3"])
def test_a_pair_of_grasps_shares_its_force_mass_and_first_frame(name):
    config, rng = SlipConfig(tactile_size=(48, 64), camera_size=(48, 64)), np.random.default_rng(0)
    with SlipEpisodes(config, 0, ObjectSet((name,)), load_profile(config.sensor)).open() as recorder:
        ladder = Ladder.drawn(SlipPlan.drawn(draw_grasp(object_model(name), rng), config, rng), rng)
        plans = ladder.search(recorder.env, sensor=recorder.model)
        slips, holds = (recorder.record(plan, recorder.model, Appearance(noise=0)) for plan in plans)
    assert (slips.attributes["stable"], holds.attributes["stable"]) == (0, 1)
    assert all(slips.attributes[key] == holds.attributes[key] for key in ("grip_force_n", "mass_kg"))
    for key in ("tactile", "vision"):
        change = np.abs(slips.arrays[key][0].astype(int) - holds.arrays[key][0]).mean(axis=(-3, -2, -1))
        assert change[0] < 0.05 < change[-1]  # grey levels; a camera's noise is about 1


def test_each_object_both_holds_and_slips_in_two_turns(tmp_path):
    command(*SMALL, "--episodes", 6, "--name", "can", "--name", "box", "--name", "bolt", "--out", tmp_path)
    assert len({(episode["object"], episode["stable"]) for episode in open_dataset(tmp_path)}) == 6


def test_vectors_and_poses_store_their_frames(folder):
    episode = open_dataset(folder)[0]
    frames = episode.coordinate_frames
    assert (frames["object_pose"], frames["shear_force"]) == ("world_from_object", "sensor")
    others = {"tactile", "vision", "contact_zones", "stick_fraction", "normal_force"}
    assert {name for name in episode.units if episode[name].ndim > 1} - set(frames) == others


def test_slip_comes_in_every_kind(folder):
    episodes = [episode for episode in open_dataset(folder) if not episode["stable"]]
    assert {episode["slip_kind"] for episode in episodes} == {"translational", "rotational"}
    assert any(episode["slip"].argmax() > 12 for episode in episodes)
    assert any(not episode["slip"][-3:].any() for episode in episodes)
    assert any(episode["incipient_slip"][: episode["slip"].argmax()].any() for episode in episodes)


def test_one_worker_gives_the_arrays_of_two_and_extends_a_dataset(folder, tmp_path):
    for episodes in (3, 12):
        command(*SMALL, "--episodes", episodes, "--workers", 1, "--out", tmp_path)
    assert len(open_dataset(tmp_path)) == 12
    for ours, theirs in zip(open_dataset(tmp_path), open_dataset(folder), strict=False):
        assert all(np.array_equal(ours[key], theirs[key]) for key in theirs)


def test_appearance_seed_changes_no_label(folder, tmp_path):
    command(*SMALL, "--episodes", 3, "--appearance-seed", 7, "--out", tmp_path)
    for ours, theirs in zip(open_dataset(tmp_path), open_dataset(folder), strict=False):
        assert not any(np.array_equal(ours[key], theirs[key]) for key in ("tactile", "vision"))
        assert all(np.array_equal(ours[key], theirs[key]) for key in ("stable", "slip", "object_pose"))


def test_a_config_file_sets_length_rate_and_objects(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('frames = 9\nrate = 15\nsensors = 2\nnames = ["can"]\n')
    command(*SMALL, "--episodes", 1, "--config", config, "--out", tmp_path / "data")
    (episode,) = open_dataset(tmp_path / "data")
    assert episode["tactile"].shape == (9, 2, 24, 32, 3) and episode["object"] == "can"
    assert episode["time"][-1] == pytest.approx(8 / 15)
    config.write_text("framez = 9")
    assert "frames" in refusal(*SMALL, "--episodes", 1, "--config", config, "--out", tmp_path / "other")


def test_nothing_is_overwritten(folder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "something other" in refusal(*SMALL, "--episodes", 1, "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    assert "frames was 21, not 9" in refusal(*SMALL, "--episodes", 1, "--frames", 9, "--out", folder)


def test_a_damaged_shard_is_named_and_remade(tmp_path):
    command(*SMALL, "--episodes", 1, "--out", tmp_path)
    before, shard = dict(open_dataset(tmp_path)[0]), tmp_path / "shard-000000.h5"
    shard.write_bytes(shard.read_bytes()[:5000])
    assert "shard-000000.h5 is truncated" in refusal("inspect", tmp_path)
    command(*SMALL, "--episodes", 1, "--out", tmp_path)
    assert np.array_equal(open_dataset(tmp_path)[0]["vision"], before["vision"])
