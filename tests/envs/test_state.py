"""Saving, copying and pickling in the middle of an episode; and threads."""

import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from worlds import glide, holding

from vtsim.errors import InputError
from vtsim.scene import World
from vtsim.soft import Material, SoftObject

SMALL = {"obs_mode": "full", "image_size": (48, 64), "camera_size": (48, 64)}
CASES = {
    "rigid": ("SlipLift", SMALL, {"object": "mug"}),
    "panda": ("SlipLift", SMALL | {"robot": "panda"}, {"object": "tape"}),
    "soft": ("SlipLift", SMALL, {"object": "object-6"}),
    "carry": ("AdaptiveGrip", {}, {"object": "can", "strength": 100.0}),
    "soft carry": (
        "AdaptiveGrip",
        {"robot": "panda", "obs_mode": "tactile"},
        {"object": "object-8", "strength": 100.0},
    ),
    "explore": ("HapticExplore", {"obs_mode": "full", "camera_size": (48, 64)}, {"object": "object-6"}),
    "inclusion": ("FindInclusion", {}, {}),
}


def play(env, steps, seed=1):
    """Steps that never end an episode early; and the start of the next episode."""
    rng, shape = np.random.default_rng(seed), env.action_space.shape
    if shape == (5,):
        return [env.step(np.array([k % 2, 1, 2, 1, 0])) for k in range(steps // 10)]
    if shape == (3,):
        return [env.step(rng.uniform(-0.4, 0.4, 3)) for _ in range(steps // 5)]
    return [env.step(rng.uniform(0.6, 0.9, 1)) for _ in range(steps)]


def started(case):
    task, settings, options = CASES[case]
    env = gym.make(f"vtsim/{task}-v0", **settings)
    env.reset(seed=4, options=options)
    play(env, 20, seed=0)
    return env


@pytest.mark.parametrize("case", CASES)
def test_a_state_a_copy_and_a_pickle_repeat_the_episode_and_leave_it_alone(case):
    with started(case) as untouched, started(case) as env:
        expected = play(untouched, 50), untouched.reset()
        state, twins = env.unwrapped.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        for one in (*twins, env):
            assert data_equivalence((play(one, 50), one.reset()), expected, exact=True)
        for twin in twins:
            twin.close()
        for saved in (state, pickle.loads(pickle.dumps(state)), state):  # from another episode, then again
            env.unwrapped.set_state(saved)
            assert data_equivalence(play(env, 50), expected[0], exact=True)
            env.unwrapped.set_state(saved)
            assert data_equivalence((play(env, 50), env.reset()), expected, exact=True)


def test_a_pickle_goes_on_in_another_process(python, tmp_path):
    envs = [started(case) for case in ("panda", "soft", "explore")]
    (tmp_path / "envs").write_bytes(pickle.dumps(envs))
    code = (
        "import pickle, sys; from test_state import play; path = sys.argv[1];"
        "steps = [play(env, 50) for env in pickle.load(open(path, 'rb'))];"
        "pickle.dump(steps, open(path, 'wb'))"
    )
    folder = Path(__file__).parent
    python(
        "-c", f"import sys; sys.path.append({str(folder.parent)!r}); {code}", tmp_path / "envs", cwd=folder
    )
    assert data_equivalence(pickle.loads((tmp_path / "envs").read_bytes()), [play(env, 50) for env in envs])


@pytest.mark.parametrize("robot", ["wsg50", "panda"])
def test_a_world_repeats_through_collisions_and_forgets_what_was_added(robot):
    def path(world):
        poses = []
        for tick in range(50):
            world.gripper.grip(5 - 0.1 * tick)
            glide(world, (0, 0.002, -0.001), (0.005, 0, 0), ticks=1)
            poses.append([world.pose(body) for body in bodies])
        return np.array(poses).tobytes()

    with holding(robot) as (world, block):
        bodies = [block, world.add("cup", (0, 0.08, 0.002)), world.add("tape", (0, 0.17, 0))]
        world.tick()
        world.push(block, (0, 1, 0))
        state, twin = world.get_state(), copy.deepcopy(world)
        expected = path(world)
        world.set_state(state)
        assert path(world) == expected and path(twin) == expected and twin.client.id != world.client.id
        late = world.add("box", (0, 0, 0.2))
        world.set_state(state)
        assert path(world) == expected
        with pytest.raises(InputError, match="not an object"):
            world.pose(late)
        with World() as other:
            other.set_state(pickle.loads(pickle.dumps(state)))
            assert path(other) == expected


def test_bullets_own_elements_are_copied_too():
    cube = SoftObject(0.04, Material(5e3, 0.2, 400), cover=None)
    for task, action in (("SlipLift", np.full(1, 0.3)), ("HapticExplore", np.array([2, 0, 0, 0, 0]))):
        with gym.make(f"vtsim/{task}-v0", obs_mode="state", soft_model="bullet-fem") as env:
            env.reset(seed=0, options={"object": cube, "nominal": True})
            for _ in range(4):
                env.step(action)
            with copy.deepcopy(env) as twin:
                assert data_equivalence(twin.step(action), env.step(action))


def test_a_state_fits_only_its_own_kind_of_environment():
    with started("rigid") as env, started("carry") as other, gym.make("vtsim/SlipLift-v0") as new:
        with pytest.raises(InputError, match="this state is of SlipLift"):
            other.unwrapped.set_state(env.unwrapped.get_state())
        with pytest.raises(gym.error.ResetNeeded):
            new.unwrapped.get_state()
        assert data_equivalence(copy.deepcopy(new).reset(seed=0), new.reset(seed=0), exact=True)


@pytest.mark.parametrize("made_in", ["threads", "main"])
def test_two_threads_give_the_serial_results_even_at_first_use(python, made_in):
    code = f"""
from concurrent.futures import ThreadPoolExecutor
import gymnasium as gym, numpy as np, vtsim_envs
make = lambda robot: gym.make("vtsim/SlipLift-v0", robot=robot, **{SMALL})
robots = ["wsg50", "panda"]
made = {{robot: make(robot) for robot in robots}} if {made_in == "main"} else {{}}
def play(robot):
    env = made.get(robot) or make(robot)
    env.reset(seed=3)
    return b"".join(part.tobytes() for _ in range(40) for part in env.step(np.full(1, 0.5))[0].values())
print(list(ThreadPoolExecutor(2).map(play, robots)) == list(map(play, robots)))
"""
    assert python("-c", code).stdout == "True\n"
