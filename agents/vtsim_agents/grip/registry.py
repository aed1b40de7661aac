"""Grip policies by name."""

from collections.abc import Mapping
from pathlib import Path

from vtsim.data.layout import checksum
from vtsim.errors import InputError, check_choice
from vtsim.hardware.grippers import FORCE_RANGES
from vtsim_agents.checkpoints import find_checkpoint
from vtsim_agents.grip.controllers import CONTROLLERS
from vtsim_agents.grip.learned import load_learned
from vtsim_agents.grip.policy import GripPolicy


def find_policy(name: str | Path, gripper: str | None, knobs: Mapping[str, float]) -> GripPolicy:
    check_choice("gripper", gripper or "wsg50", FORCE_RANGES)
    forces = FORCE_RANGES[gripper or "wsg50"]
    if isinstance(name, str) and name in CONTROLLERS:
        return CONTROLLERS[name](forces, **knobs)
    try:
        find_checkpoint(name)
    except InputError:
        raise InputError(
            f"there is no policy {str(name)!r}; give a run's folder or one of: grip, {', '.join(CONTROLLERS)}"
        ) from None
    if knobs:
        raise InputError("only a hand-written controller has knobs")
    policy = load_learned(name)
    if gripper is not None:
        policy.check(forces)
    return policy


def identity(name: str | Path) -> str:
    """Which changes whenever the policy does."""
    return name if isinstance(name, str) and name in CONTROLLERS else checksum(find_checkpoint(name))
