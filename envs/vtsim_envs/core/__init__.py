"""What the tasks share: `Task`, the one `Env` that runs any of them, and the observations."""

from vtsim_envs.core.env import Env, EnvState
from vtsim_envs.core.task import GripperTask, Outcome, ProbeTask, Task

__all__ = ["Env", "EnvState", "GripperTask", "Outcome", "ProbeTask", "Task"]
