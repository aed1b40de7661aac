"""Gymnasium tasks, scripted procedures and dataset generation. Importing this registers the tasks."""

import gymnasium

for _name, _module in {
    "SlipLift": "slip_lift",
    "AdaptiveGrip": "grip.task",
    "HapticExplore": "haptic_explore",
    "FindInclusion": "find_inclusion",
}.items():
    gymnasium.register(
        f"vtsim/{_name}-v0", "vtsim_envs.core:Env", kwargs={"task": f"vtsim_envs.{_module}:{_name}"}
    )
