"""What `gym.make` calls for the gripper's tasks: the simulation, or with `rig=` the same task on a rig."""

from typing import Any

from vtsim_envs.grip.simulated import AdaptiveGripEnv
from vtsim_envs.gripper_env import GripperEnv
from vtsim_envs.slip_lift import SlipLiftEnv


def slip_lift(rig: Any = None, **settings: Any) -> GripperEnv:
    if rig is None:
        return SlipLiftEnv(**settings)
    from vtsim_envs.rigs.envs import RigLiftEnv

    return RigLiftEnv(rig, **settings)


def adaptive_grip(rig: Any = None, **settings: Any) -> GripperEnv:
    if rig is None:
        return AdaptiveGripEnv(**settings)
    from vtsim_envs.rigs.envs import RigGripEnv

    return RigGripEnv(rig, **settings)


# Gymnasium reads these before it calls the maker.
vars(slip_lift)["metadata"], vars(adaptive_grip)["metadata"] = SlipLiftEnv.metadata, AdaptiveGripEnv.metadata
