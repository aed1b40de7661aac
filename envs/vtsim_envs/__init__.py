"""Gymnasium tasks, scripted procedures and dataset generation. Importing this registers the tasks."""

import gymnasium

gymnasium.register("vtsim/SlipLift-v0", entry_point="vtsim_envs.slip_lift:SlipLiftEnv")
