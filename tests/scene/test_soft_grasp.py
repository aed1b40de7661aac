"""Soft objects in the gripper."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from helpers import command

from vtsim.data import open_dataset
from vtsim.errors import InputError
from vtsim.soft import Material, SoftObject, pad_stiffness
from vtsim.tactile import Gel, TactileSensor, load_profile
from vtsim_benchmarks.physics import lift
from vtsim_envs.core import Env
from vtsim_envs.slip_lift import SlipLift


@pytest.mark.parametrize(
    "name", ["sponge-cube", "plasticine-cube", "object-1", "object-3", "object-4", "object-8"]
)
def test_a_held_object_obeys_coulomb(lift_env, name):
    least = 0.1 * 9.81 / (2 * 0.8)
    held, slid = (lift(lift_env, k * least, object=name, mass=0.1, friction=0.8)[-1] for k in (1.15, 0.85))
    assert held["is_success"] and not slid["is_success"]
    assert held["shear_force"][:, 0].sum() == pytest.approx(0.981, rel=0.05)
    assert held["normal_force"] == pytest.approx(1.15 * least, rel=0.05)


def test_the_papers_cube_closes_by_3_mm_at_6_newtons():
    """Between flat, hard pads, as the paper's are."""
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


def test_silicone_dents_and_bulges_in_the_camera(lift_env):
    def outline(force):
        lift(lift_env, force, object="silicone-cube")
        corners = lift_env.world.camera.view()[0].corners[:3000].reshape(-1, 3)
        return corners, (lift_env.world.camera.frame().mask == 0).sum()

    (rest, _), (squeezed, _) = outline(2), outline(30)
    under_pads = (np.hypot(rest[:, 1], rest[:, 2] - lift_env.grasp.site.z) < 0.004) & (
        abs(rest[:, 0]) > 0.028
    )
    assert np.abs(squeezed[under_pads, 0]) == pytest.approx(lift_env.world.gripper.width / 2, abs=0.0012)
    assert np.abs(squeezed[:, 1]).max() > np.abs(rest[:, 1]).max() + 5e-4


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
def test_the_corners_survive_bang_bang_actions(lift_env, size, modulus, mass):
    cube = SoftObject(size, Material(modulus, 0.45, 100), cover=None)
    for period in (1, 7, 60):
        lift_env.reset(seed=period, options={"object": cube, "mass": mass})
        for step in range(60):
            observation, _, done, _, info = lift_env.step(np.array([1.0 - 2 * (step // period % 2)]))
            assert np.isfinite(observation["state"]).all()
            assert info["normal_force"].max() < 80 and 0 < info["width"] < 0.112
            if done:
                break


def test_soft_objects_make_a_slip_dataset(tmp_path):
    (tmp_path / "own").mkdir()
    for filler in ("sponge", "granular"):
        (tmp_path / "own" / f"{filler}.toml").write_text(f'filler = "{filler}"\nsize = 0.05')
    choices = ("--objects", tmp_path / "own"), ("--name", "object-8", "--name", "object-4")
    for index, choice in enumerate(choices):
        out = tmp_path / str(index)
        results = command("generate", "slip", "--episodes", 8, "--size", 32, "--out", out, *choice)
        assert 0.3 < results["stable_fraction"] < 0.7
        assert len({episode["object"] for episode in open_dataset(out)}) == 2


def test_bullets_own_elements_hold_a_cube_and_drop_it():
    cube = SoftObject(filler=Material(3e4, 0.3, 463), cover=None)
    with Env(SlipLift, "full", image_size=(48, 64), camera_size=(48, 64), soft_model="bullet-fem") as env:
        assert lift(env, 0.3, object=cube)[-1]["slip_distance"] > 0.01
        env.reset(seed=0, options={"object": cube, "nominal": True})
        infos = [env.step(env.force_to_action(4))[-1] for _ in range(28)]
        assert infos[-1]["slip_distance"] < 0.001 < env.world.grasp.world_from_object[2, 3]
        assert np.mean([info["shear_force"][:, 0].sum() for info in infos[-5:]]) == pytest.approx(
            0.981, rel=0.15
        )
        with pytest.raises(InputError, match="no inclusions"):
            env.reset(options={"object": "object-metal"})
