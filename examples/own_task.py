"""A task of your own: carry a block to a wall that you can't see, and press it there with 1 N."""

import gymnasium as gym
import numpy as np
import trimesh

from vtsim_envs.core import Env, GripperTask, Outcome


class PressWall(GripperTask):
    action_space = gym.spaces.Box(-1, 1, (1,))  # the hand's step along y, in mm

    def build(self, world, rng):
        block = trimesh.creation.box((0.03, 0.04, 0.03))
        self.block = world.add(block, (0, 0, 0.05), mass=0.05, friction=0.8)
        wall = trimesh.creation.box((0.1, 0.01, 0.1))
        self.wall = world.add(wall, (0, rng.uniform(0.035, 0.05), 0.05), fixed=True)
        world.arm.place((0, 0, 0.05))
        world.gripper.move(0.0295, 10.0)

    def start(self, rig, rng):
        self.target, self.steps = rig.arm.position, 0

    def act(self, rig, action):
        self.target[1] += 0.001 * np.clip(action[0], -1, 1)
        self.steps += 1
        rig.gripper.grip(8.0)
        rig.arm.move_to(self.target)
        rig.tick()

    def finished(self):
        return self.steps >= 120

    def judge(self, world):
        force = world.force_on(self.wall, by=self.block)[1]
        return Outcome(reward=-abs(force - 1), info={"force": force})


gym.register("PressWall-v0", Env, kwargs={"task": PressWall})

if __name__ == "__main__":
    with gym.make("PressWall-v0", obs_mode="markers") as env:  # add robot="panda", or rig="rig.toml"
        (observation, _), done = env.reset(seed=0), False
        while not done:
            left, right = observation["markers"][..., 1].mean(axis=1)  # mm; the two gels' y are opposed
            shear = (right - left) / 2
            observation, _, done, _, info = env.step(np.array([0.3 - 5 * shear], np.float32))
        print(f"pressing the wall with {info['force']:.2f} N")
