"""The Gymnasium environment that runs any task, in simulation or on a rig."""

import copy
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import gymnasium
from gymnasium import spaces

from vtsim.errors import InputError, check_choice
from vtsim.hardware.rig_file import RigFile, read_rig
from vtsim_envs.core.observations import Observation, Observer, observation_space
from vtsim_envs.core.task import GripperTask, Info, Options, ProbeTask, Task
from vtsim_envs.core.workcells import SimulatedHand, SimulatedProbe, Workcell

Step = tuple[Observation, float, bool, bool, Info]


@dataclass(frozen=True, eq=False)
class EnvState:
    """From `Env.get_state`. It fits any environment of the same task and settings, again and again."""

    kind: tuple[str, str]  # the task's name, and the observation space
    workcell: Any
    places: tuple[object, ...]  # which stand for the workcell's parts inside `episode`
    episode: tuple[Any, ...]


class Env(gymnasium.Env[Any, Any]):
    """`task` is a `Task`, or its class or `"module:Class"`, which is made with the other `settings`.

    With `rig`, a rig's file, the task runs on those devices. The task's public attributes are the env's too.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    observation_space: spaces.Dict

    def __init__(
        self,
        task: Task | type[Task] | str,
        obs_mode: str | None = None,
        render_mode: str | None = None,
        rig: str | Path | RigFile | None = None,
        **settings: Any,
    ) -> None:
        file = rig if rig is None or isinstance(rig, RigFile) else read_rig(rig)
        self.task = task = _made(task, file, settings)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.obs_mode, self.render_mode = task.default_mode if obs_mode is None else obs_mode, render_mode
        self.metadata = self.metadata | {"render_fps": task.rate}
        self.observation_space = observation_space(task, self.obs_mode)
        self.action_space = copy.deepcopy(task.action_space)
        self._observer: Observer | None = None
        self._running, self._simulated = False, file is None
        self._workcell: Workcell
        if file is None:
            self._workcell = SimulatedHand(task) if isinstance(task, GripperTask) else SimulatedProbe(task)
        else:
            from vtsim_envs.rigs.workcells import rig_workcell  # the drivers are slow to import

            self._workcell = rig_workcell(task, file, self.obs_mode, render_mode is not None)

    @property
    def world(self) -> Any:
        """The simulator's `World` or `ProbeWorld`; None on a rig."""
        return self._workcell.world if self._simulated else None

    @property
    def rig(self) -> Any:
        """The guarded devices of a rig; None in simulation."""
        return getattr(self._workcell, "devices", None)

    @property
    def workcell(self) -> Any:
        return self._workcell

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(vars(self).get("task"), name):
            raise AttributeError(f"neither the environment nor its task has {name!r}")
        return getattr(self.task, name)

    def reset(self, *, seed: int | None = None, options: Options | None = None) -> tuple[Observation, Info]:
        task, cell, options = self.task, self._workcell, options or {}
        known = task.options if self._simulated else task.rig_options
        for key in options:
            if key in task.options and key not in known:
                raise InputError(f"a rig can't pin {key!r}; set a simulated object in its [scene]")
            check_choice("option", key, known)
        super().reset(seed=seed)
        self._running, self._observer = False, None
        cell.reset(self.np_random, options)
        with cell.guarded():
            task.start(cell.rig, self.np_random)
            self._observer = Observer(task, self.observation_space, cell.latency)
            observation, info = self._observe(), cell.info() | cell.first_info()
        self._running = True
        return observation, info

    def step(self, action: Any) -> Step:
        if not self._running:
            raise gymnasium.error.ResetNeeded("call reset before step, and after an episode has ended")
        task, cell = self.task, self._workcell
        with cell.guarded():
            cell.before_step()
            task.act(cell.rig, action)
            reward, terminated, judged = cell.outcome()
            ended = bool(terminated or task.finished())
            observation, info = self._observe(), cell.info() | judged
            cell.after_step(ended)
        self._running = not ended or (self._simulated and task.steps_past_end)
        return observation, float(reward), ended, False, info

    def _observe(self) -> Observation:
        assert self._observer is not None
        return self._observer.observe(self.task, self._workcell.rig, self._workcell.world, self._workcell)

    def render(self) -> Any:
        return None if self.render_mode is None or self._observer is None else self._workcell.picture()

    def close(self) -> None:
        self._running, self._observer = False, None
        self._workcell.close()

    @property
    def _kind(self) -> tuple[str, str]:
        return type(self.task).__qualname__, str(
            {name: part.shape for name, part in self.observation_space.items()}
        )

    def get_state(self) -> EnvState:
        """All that decides the steps and the episodes to come, the random generators included."""
        if self._simulated and self._observer is None:
            raise gymnasium.error.ResetNeeded("call reset before get_state")
        workcell, parts = self._workcell.get_state(), self._workcell.parts()
        places = tuple(object() for _ in parts)
        episode = vars(self.task), self._observer, self._np_random, self._np_random_seed, self._running
        return EnvState(self._kind, workcell, places, _copied(episode, parts, places))

    def set_state(self, state: EnvState) -> None:
        if not isinstance(state, EnvState):
            raise InputError(
                f"the state must come from an environment's get_state, and this is a {type(state).__name__}"
            )
        if state.kind != self._kind:
            raise InputError(
                f"this state is of {' with '.join(state.kind)}, and this is {' with '.join(self._kind)}"
            )
        self._workcell.set_state(state.workcell)
        attributes, *rest = _copied(state.episode, state.places, self._workcell.parts())
        self.task.__dict__ = attributes
        self._observer, self._np_random, self._np_random_seed, self._running = rest

    def __getstate__(self) -> dict[str, Any]:
        if not self._simulated:
            self._workcell.get_state()  # which says why not
        return vars(self)


def _copied(value: Any, old: tuple[Any, ...], new: tuple[Any, ...]) -> Any:
    """A deep copy, in which each of `new` takes the place of one of `old`."""
    return copy.deepcopy(value, {id(one): other for one, other in zip(old, new, strict=True)})


def _made(task: Any, file: RigFile | None, settings: dict[str, Any]) -> GripperTask | ProbeTask:
    task = resolve_name(task) if isinstance(task, str) else task
    if isinstance(task, type) and issubclass(task, Task):
        task = task(**settings) if file is None else task.for_rig(file, **settings)
    elif settings:
        raise InputError(f"give {next(iter(settings))} to the task itself, or give the task's class")
    if not isinstance(task, GripperTask | ProbeTask):
        raise InputError(f"a task must be a GripperTask or a ProbeTask, not {task!r}")
    return task
