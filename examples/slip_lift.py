"""Lift one box with too little grip, then with enough."""

import gymnasium as gym

import vtsim_envs  # noqa: F401

with gym.make("vtsim/SlipLift-v0", obs_mode="tactile") as env:
    for newtons in (1.4, 1.9):  # Coulomb's law asks for 0.2 * 9.81 / (2 * 0.6) = 1.64 N
        env.reset(seed=0, options={"object": "box", "mass": 0.2, "friction": 0.6, "nominal": True})
        done = False
        while not done:
            observation, reward, done, _, info = env.step(env.unwrapped.force_to_action(newtons))
        print(f"{newtons} N: held {info['is_success']}, slid {1e3 * info['slip_distance']:.1f} mm")
