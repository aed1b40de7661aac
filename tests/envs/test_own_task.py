"""A user's task, in simulation and on a rig."""

import copy
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from vtsim.errors import InputError
from vtsim_envs.core import Env

EXAMPLES = Path(__file__).parents[2] / "examples"
PressWall = runpy.run_path(str(EXAMPLES / "own_task.py"))["PressWall"]


def test_the_example_is_short_and_finds_its_wall(python):
    assert len((EXAMPLES / "own_task.py").read_text().splitlines()) < 60
    assert float(python(EXAMPLES / "own_task.py").stdout.split()[-2]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("robot", "mode"), [("wsg50", "full"), ("panda", "markers")])
def test_the_checker_accepts_it(robot, mode):
    with gym.make("PressWall-v0", robot=robot, obs_mode=mode, render_mode="rgb_array") as env:
        check_env(env.unwrapped)


def test_it_runs_on_a_rig_which_has_no_truth_and_no_state():
    with Env(PressWall, rig=EXAMPLES / "rig.toml") as env:
        env.reset()
        start = env.rig.arm.position
        for _ in range(5):
            observation, reward, _, _, info = env.step(np.ones(1))
        assert observation in env.observation_space and reward == 0 and "force" not in info
        assert env.rig.backdrop.world.arm.position - start == pytest.approx((0, 0.0045, 0), abs=1e-4)
        for refused in (env.get_state, lambda: copy.deepcopy(env)):
            with pytest.raises(InputError, match="a rig has no state"):
                refused()
        with pytest.raises(InputError, match="can't turn"):
            env.rig.arm.move_to(start, (0, 0, 1, 0))


def test_a_mistake_in_a_task_says_why():
    class Wrong(PressWall):
        own_spaces = {"place": gym.spaces.Box(-1, 1, (2,))}  # noqa: RUF012

        def observe(self, rig):
            return {"place": rig.arm.position}

    with pytest.raises(InputError, match=r"'place' has the shape \(3,\)"):
        Env(Wrong).reset()
    with pytest.raises(InputError, match="no state_space"):
        Env(PressWall, "state")
    with pytest.raises(InputError, match="robot is a setting of the simulation"):
        Env(PressWall, rig=EXAMPLES / "rig.toml", robot="panda")
