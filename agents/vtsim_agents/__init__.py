"""Models and their training: slip detectors, the soft-object recogniser and grip policies."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vtsim_agents.grip.policy import GripPolicy


def load_policy(name: str | Path, gripper: str | None = None, **knobs: float) -> "GripPolicy":
    """The shipped `grip`, a run of `vtsim train grip`, or a hand-written controller with its `knobs`.

    With `gripper`, a controller is set to its range, and a policy that was trained for another is refused.
    """
    from vtsim_agents.grip.registry import find_policy  # which needs torch

    return find_policy(name, gripper, knobs)
