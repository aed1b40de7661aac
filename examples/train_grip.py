"""Train a grip agent with Stable-Baselines3's own helpers: python train_grip.py [STEPS]"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import vtsim_envs  # noqa: F401

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
settings = {"obs_mode": "markers", "difficulty": "easy"}
envs = make_vec_env("vtsim/AdaptiveGrip-v0", n_envs=4, seed=0, env_kwargs=settings)
agent = PPO("MultiInputPolicy", envs, n_steps=256, gamma=0.95, device="cpu").learn(steps)

unseen = make_vec_env("vtsim/AdaptiveGrip-v0", seed=0, env_kwargs=settings | {"split": "val"})
mean, spread = evaluate_policy(agent, unseen, n_eval_episodes=5)
print(f"reward {mean:.2f} ± {spread:.2f} after {steps} steps")
