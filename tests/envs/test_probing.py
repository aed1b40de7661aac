"""The probe, its procedures and its environments."""

import csv
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import command, refusal
from PIL import Image

from vtsim.data import open_dataset
from vtsim.scene.probe_world import ProbeWorld
from vtsim.soft import Material, SoftObject, soft_object
from vtsim.soft.catalogue import TEN
from vtsim_benchmarks import soft as experiments
from vtsim_envs import haptic_explore
from vtsim_envs.procedures.contour import follow_contour
from vtsim_envs.procedures.explore import explore
from vtsim_envs.procedures.probe import Probe, contact_normal


def probe_on(soft, **options):
    return Probe(ProbeWorld(soft, np.random.default_rng(0), **options))


@pytest.mark.parametrize("seed", range(10))
def test_the_contact_is_recovered_from_any_wrench(seed):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=3)
    normal /= np.linalg.norm(normal)
    force = rng.uniform(0.1, 50) * (normal + np.cross(normal, rng.normal(size=3)))
    wrench = np.concatenate([force, np.cross(-0.01 * normal - (0, 0, 0.03), force)])
    assert contact_normal(wrench, 0.01, 0.03) == pytest.approx(normal, abs=1e-6)


def test_the_sensor_has_noise_bias_and_counts():
    world, readings = ProbeWorld(soft_object("object-9"), np.random.default_rng(0)), []
    for _ in range(500):
        world.tick()
        readings.append(world.force_sensor.read()[:3])
    assert np.std(readings, axis=0) == pytest.approx(0.0104, rel=0.12)
    assert np.abs(np.mean(readings, axis=0)).max() > 0.05
    assert np.array(readings) / 0.01 == pytest.approx(np.rint(np.array(readings) / 0.01))


def test_probing_the_look_alikes_gives_table_1():
    for comparison in experiments.table_1(count=24):
        assert comparison.error <= comparison.tolerance, comparison.title


def test_instances_vary_by_a_tenth_and_look_the_same():
    for name in TEN:
        kin = [soft_object(name).instance(np.random.default_rng(seed)) for seed in range(100)]
        values = np.array([(one.filler[0].youngs_modulus, one.friction) for one in kin])
        assert (values.std(axis=0) > 0.1 * values.mean(axis=0)).all()
    with gym.make("vtsim/HapticExplore-v0", obs_mode="full", camera_size=(60, 80)) as env:
        views = {env.reset(seed=0, options={"object": name})[0]["camera"].tobytes() for name in TEN}
    assert len(views) == 6


def test_a_stroke_reads_even_friction_on_a_curved_top():
    ball = SoftObject(0.07, "silicone", "sphere", friction=0.4, friction_spread=0)
    frictions = probe_on(ball).stroke_across((0, 0), 0.018, 1.0)
    assert frictions.mean() == pytest.approx(0.4, abs=0.015) and frictions.std() < 0.025


def test_the_contour_of_a_cylinder_is_its_circle():
    points, curvature = follow_contour(
        probe_on(SoftObject((0.05, 0.05, 0.06), "granular", "cylinder")), 0.03, 0.04
    )
    assert np.hypot(*points[:, :2].T) == pytest.approx(0.025, abs=7e-4)
    assert np.diff(np.sort(np.arctan2(*points[:, :2].T))).max() < 0.1
    assert np.median(curvature) == pytest.approx(40, rel=0.1)


def test_a_hard_cube_and_a_narrow_top_can_be_explored():
    rng = np.random.default_rng(0)
    hard, narrow = SoftObject(filler=Material(1e8)), SoftObject(0.02, "silicone", "sphere")
    assert explore(probe_on(hard), hard.size, rng).features["perimeter_m"] == pytest.approx(0.236, rel=0.08)
    assert explore(probe_on(narrow), narrow.size, rng).features["friction"] == pytest.approx(0.3, abs=0.08)


def test_the_arm_stalls_instead_of_crushing():
    probe = probe_on(soft_object("object-7"))
    forces = [probe.move(np.array([0, 0, -2e-4])).pressing for _ in range(400)]
    assert 140 < max(forces) < 170


def test_a_metal_piece_is_found_and_a_plain_cube_is_left_alone():
    assert experiments.inclusion_trials(30, present=True) >= 0.8
    assert experiments.inclusion_trials(20, present=False) >= 0.95


def test_the_scripted_policy_names_the_objects():
    right = 0
    with gym.make("vtsim/HapticExplore-v0") as env:
        for seed in range(30):
            observation, info = env.reset(seed=seed, options={"object": TEN[seed // 3]})
            while "is_success" not in info:
                observation, _, _, _, info = env.step(haptic_explore.scripted_policy(observation))
            right += info["is_success"]
    assert right >= 27


@pytest.mark.parametrize("mode", ["state", "tactile", "full"])
@pytest.mark.parametrize("name", ["vtsim/HapticExplore-v0", "vtsim/FindInclusion-v0"])
def test_the_checker_finds_nothing(name, mode):
    with warnings.catch_warnings(), gym.make(name, obs_mode=mode, render_mode="rgb_array") as env:
        warnings.simplefilter("error")
        check_env(env.unwrapped)


def test_bullets_own_elements_answer_the_probe():
    """Its coarse tetrahedra are stiff under a small ball, so only the order of Hertz's 310 N/m is asked."""
    cube = SoftObject(filler=Material(3e4, 0.3), cover=None)
    press = probe_on(cube, soft_model="bullet-fem").press(0, 0)
    assert 280 < press.stiffness < 700 and press.point[2] == pytest.approx(0.06, abs=0.0015)


def test_explore_reports_and_draws(tmp_path):
    results = command("explore", "--object", "object-metal", "--out", tmp_path / "map.png")
    assert results["inclusion_mm"] == pytest.approx([10, -7], abs=4)
    assert results["perimeter_m"] == pytest.approx(0.236, rel=0.05)
    assert Image.open(tmp_path / "map.png").width > 1000
    assert "does not exist yet" in refusal("explore", "--object", "object-5", "--out", tmp_path / "map.png")
    assert "object-9" in refusal("explore", "--object", "object-10")


def test_an_explore_dataset_and_its_tables_agree(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "=1+1.toml").write_text('filler = "silicone"\nvariation = 0.1')
    (tmp_path / "config.toml").write_text("contour = false\nshard_size = 2\n[procedure]\npresses = 3")
    arguments = "--episodes", 4, "--objects", tmp_path / "own", "--config", tmp_path / "config.toml"
    for workers in (1, 2):
        command("generate", "explore", *arguments, "--workers", workers, "--out", tmp_path / str(workers))
    assert (tmp_path / "1" / "traces.csv").read_text() == (tmp_path / "2" / "traces.csv").read_text()
    assert command("inspect", tmp_path / "1")["episodes"] == 4
    rows, traces = (
        list(csv.DictReader((tmp_path / "1" / name).open())) for name in ("features.csv", "traces.csv")
    )
    for row, episode in zip(rows, open_dataset(tmp_path / "1"), strict=True):
        assert row["object"] == "'=1+1.toml" and len(episode["press_stiffness"]) == 3
        assert float(row["stiffness_n_per_mm"]) == pytest.approx(episode["press_stiffness"].mean() / 1e3)
        forces = [float(trace["fz_n"]) for trace in traces if trace["episode"] == row["episode"]]
        assert forces == pytest.approx(episode["wrench"][:, 2], rel=1e-4)
