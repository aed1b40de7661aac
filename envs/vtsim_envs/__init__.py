"""Gymnasium tasks, scripted procedures and dataset generation. Importing this registers the tasks."""

import gymnasium

gymnasium.register("vtsim/SlipLift-v0", entry_point="vtsim_envs.makers:slip_lift")
gymnasium.register("vtsim/AdaptiveGrip-v0", entry_point="vtsim_envs.makers:adaptive_grip")
gymnasium.register("vtsim/HapticExplore-v0", entry_point="vtsim_envs.haptic_explore:HapticExploreEnv")
gymnasium.register("vtsim/FindInclusion-v0", entry_point="vtsim_envs.find_inclusion:FindInclusionEnv")
