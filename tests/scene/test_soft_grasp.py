"""Soft objects in the gripper."""

from dataclasses import replace
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
import trimesh
from helpers import command, refusal

from vtsim.data import open_dataset
from vtsim.errors import InputError
from vtsim.scene import World
from vtsim.soft import Diverged, Material, SoftObject, pad_stiffness
from vtsim.tactile import Gel, TactileSensor, load_profile
from vtsim_benchmarks.large_strain import gripped
from vtsim_benchmarks.physics import lift
from vtsim_envs.core import Env
from vtsim_envs.slip_lift import SlipLift


@pytest.mark.parametrize("name", ["sponge-cube", "plasticine-cube", "object-3", "object-4"])
def test_a_held_object_obeys_coulomb(lift_env, name):
    least = 0.1 * 9.81 / (2 * 0.8)
    held, slid = (lift(lift_env, k * least, object=name, mass=0.1, friction=0.8)[-1] for k in (1.15, 0.85))
    assert held["is_success"] and not slid["is_success"]
    assert held["shear_force"][:, 0].sum() == pytest.approx(0.981, rel=0.05)
    assert held["normal_force"] == pytest.approx(1.15 * least, rel=0.05)


def test_a_cube_fitted_to_the_papers_closes_by_3_mm_at_6_newtons():
    """Its modulus is fitted by the small-strain solve, between flat, hard pads, as the paper's are."""
    cube = SoftObject(filler=Material(1e5, 0.4))
    cube = cube.stiffened(1920 / pad_stiffness(cube))
    with Env(SlipLift, "state", sensor=replace(load_profile("gelsight-mini"), gel=Gel(3e6))) as env:
        assert 0.06 - lift(env, 6, object=cube)[-1]["width"] == pytest.approx(0.0031, rel=0.15)


def test_width_control_presses_as_force_control_does(lift_env):
    width = lift(lift_env, 5, object="silicone-cube")[-1]["width"]
    lift_env.reset(seed=0, options={"object": "silicone-cube", "nominal": True})
    for target, force in ((width, 5), (0.064, 0)):
        lift_env.world.gripper.move(target, 40)
        for _ in range(60):
            lift_env.world.tick()
        assert lift_env.world.gripper.width == pytest.approx(target, abs=1e-4)
        assert lift_env.world.grasp.normal_force == pytest.approx(force, abs=0.25)


def test_a_softer_ball_gives_a_wider_and_shallower_dent():
    gel, ball = Gel(2e5, 0.5, 0.5), trimesh.creation.icosphere(6, 0.01)
    sensor = TactileSensor("gelsight", gel=gel)
    rigid, soft = (sensor.press(ball, (0, 0, 0.3), youngs_modulus=modulus) for modulus in (np.inf, 2e5))
    areas = [np.count_nonzero(contact.pressure) * contact.cell_area for contact in (rigid, soft)]
    assert areas[1] / areas[0] == pytest.approx(2 ** (2 / 3), rel=0.05)  # Hertz, with E* halved
    assert soft.depth.max() / rigid.depth.max() == pytest.approx(2 ** (-1 / 3), rel=0.08)


@pytest.mark.parametrize(
    ("size", "modulus", "mass"),
    [(0.02, 2e3, 0.005), (0.095, 5e3, 1.0), (0.02, 1e8, 2.0), (0.095, 1e8, 0.005)],
)
def test_the_corners_survive_bang_bang_grips_to_60_percent(size, modulus, mass):
    with World() as world:
        cube = world.add(SoftObject(size, Material(modulus, 0.45, 100), cover=None), mass=mass)
        world.gripper.move(size + 0.002, 40)
        world.arm.place((0, 0, max(0.4 * size, 0.011)))
        world.tick()
        for closing in [True] * 11 + [False] * 2 + [True, False] * 2:
            world.gripper.move(0.4 * size if closing else size + 0.002, 40)
            world.tick()
            assert 0.39 * size < world.gripper.width < size + 0.003
            assert abs(world.force_on(world.robot, cube)[0]) < 40
        state = world.soft_state(cube)
        assert np.isfinite(state.stress).all() and state.volumes.min() > 0


def test_an_object_squeezed_flat_is_refused_and_never_stored(lift_env, tmp_path):
    jelly = SoftObject(0.03, Material(2e3, 0.1, 100), cover=None)
    with World() as world, pytest.raises(Diverged, match="less force"):
        gripped(world, jelly, 40, 0.015)
    assert lift(lift_env, 40, object=jelly)[-1]["crushed"]
    assert lift(lift_env, 40, object="loose-cube")[-1]["is_success"]

    (tmp_path / "own").mkdir()
    slippery = (
        "size = 0.03\npad_friction = 0.1\ncover = 'none'\nfiller = { youngs_modulus = 1e3, density = 900 }"
    )
    (tmp_path / "own" / "jelly.toml").write_text(slippery)
    with mock.patch("vtsim.scene.soft_bodies._FLATTEST", 1.0):
        arguments = "--episodes", 1, "--workers", 1, "--objects", tmp_path / "own", "--out", tmp_path / "out"
        assert "less force" in refusal("generate", "slip", *arguments)
    assert not list((tmp_path / "out").rglob("*.h5"))


def test_soft_objects_make_a_slip_dataset_with_their_stress(tmp_path):
    (tmp_path / "own").mkdir()
    for filler in ("sponge", "granular"):
        (tmp_path / "own" / f"{filler}.toml").write_text(f'filler = "{filler}"\nsize = 0.05')
    arguments = "--size", 32, "--frames", 14, "--soft-state", "--objects", tmp_path / "own", "--workers", 1
    results = command("generate", "slip", "--episodes", 4, "--out", tmp_path / "out", *arguments)
    assert 0 < results["stable_fraction"] < 1
    dataset = open_dataset(tmp_path / "out")
    assert len({episode["object"] for episode in dataset}) == 2
    for episode in dataset:
        surface = trimesh.Trimesh(episode["soft_vertices"][0], episode["soft_faces"])
        assert surface.is_volume and surface.volume == pytest.approx(
            episode["soft_volumes"][0].sum(), rel=0.03
        )
        assert (
            episode["soft_strain"].shape == episode["soft_stress"].shape == (*episode["soft_points"].shape, 3)
        )
        # By the virial theorem, the stress along the grip sums to the grip times the width.
        squeezing = -(episode["soft_stress"][0, :, 0, 0] * episode["soft_volumes"][0]).sum()
        assert squeezing == pytest.approx(episode["normal_force"][0].mean() * episode["width"][0], rel=0.25)
    command("view", tmp_path / "out", "--out", tmp_path / "page.html")


def test_bullets_own_elements_hold_a_cube_and_drop_it():
    cube = SoftObject(filler=Material(3e4, 0.3, 463), cover=None)
    with Env(SlipLift, "full", image_size=(48, 64), camera_size=(48, 64), soft_model="bullet-fem") as env:
        env.reset(seed=0, options={"object": cube, "nominal": True})
        infos = [env.step(env.force_to_action(4))[-1] for _ in range(28)]
        assert infos[-1]["slip_distance"] < 0.001 < env.world.grasp.world_from_object[2, 3]
        assert np.mean([info["shear_force"][:, 0].sum() for info in infos[-5:]]) == pytest.approx(
            0.981, rel=0.15
        )
        assert [env.step(env.force_to_action(0.3))[-1] for _ in range(6)][-1]["slip_distance"] > 0.005
        with pytest.raises(InputError, match="no inclusions"):
            env.reset(options={"object": "object-metal"})


def test_a_carry_that_squeezes_its_object_flat_ends_as_crushed():
    jelly = SoftObject(0.03, Material(2e3, 0.1, 100), cover=None)
    with gym.make("vtsim/AdaptiveGrip-v0", obs_mode="state") as env:
        env.reset(seed=0, options={"object": jelly, "strength": 100.0})
        while not (step := env.step(np.ones(1, np.float32)))[2]:
            pass
        assert step[4]["outcome"] == "crushed" and env.unwrapped.flattened
        env.reset(seed=0, options={"object": "box"})
        assert not env.unwrapped.flattened
