"""A task: what is in the scene, what an action does, the reward and the end. See docs/tasks.md.

A method that is given a `rig` may use only the device protocols, so that it runs on real devices too.
One that is given a `world` sees the simulator's truth, and is called only in simulation.
All that changes in an episode is kept in the task's own attributes, which `Env.get_state` copies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice, check_count, check_image_size
from vtsim.hardware import GraspRig
from vtsim.hardware.grippers import ForceRange
from vtsim.hardware.rig_file import RigFile
from vtsim.robots import Robot, find_robot
from vtsim.scene import World
from vtsim.scene.appearance import Appearance
from vtsim.scene.probe_world import ProbeConfig
from vtsim.soft import SOFT_MODELS, Diverged, SoftObject
from vtsim.tactile import Profile, TactileSensor
from vtsim_envs.core.draws import MAX_SEED, LookSeeds, draw_look
from vtsim_envs.procedures.probe import Probe, ProbeSettings

Options = dict[str, Any]
Info = dict[str, Any]


class Outcome(NamedTuple):
    """A step, judged by the truth."""

    reward: float = 0.0
    terminated: bool = False
    info: Info = {}  # noqa: RUF012


class Task:
    """Subclass `GripperTask` or `ProbeTask`."""

    action_space: spaces.Space[Any]
    own_spaces: dict[str, spaces.Box] = {}  # noqa: RUF012  # of what `observe` gives
    state_space: spaces.Box | None = None  # of what `true_state` gives, in the mode `state`
    options: tuple[str, ...] = ()  # that `reset` takes
    rig_options: tuple[str, ...] = ()  # that it takes on a rig
    simulation_only: ClassVar[tuple[str, ...]] = ()  # settings that a rig refuses
    steps_past_end = True  # whether a simulated episode may go on once it has ended
    default_mode: str
    rate: float  # steps a second, in a video; for a gripper also ticks a second
    camera_size: tuple[int, int]

    @classmethod
    def for_rig(cls, file: RigFile, **settings: Any) -> "Task":
        if refused := [name for name in cls.simulation_only if name in settings]:
            raise InputError(f"{refused[0]} is a setting of the simulation; a rig's file describes the rig")
        return cls(**settings)

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        """Draw the episode, before its scene is built."""

    def start(self, rig: Any, rng: np.random.Generator) -> None:
        """Begin an episode, once the scene stands."""

    def act(self, rig: Any, action: Any) -> None:
        """Command the devices, and let one or more ticks pass."""
        raise NotImplementedError

    def observe(self, rig: Any) -> dict[str, Any]:
        """The task's own observations. `Env` clips them to `own_spaces`, and adds the sensors'."""
        return {}

    def finished(self) -> bool:
        """Whether the episode has run its course, as far as a real rig can tell."""
        return False

    def judge(self, world: Any) -> Outcome:
        return Outcome()

    def info(self, world: Any) -> Info:
        """The truth, after `reset` and after each step."""
        return {}

    def first_info(self) -> Info:
        """What `reset` adds to that."""
        return {}

    def true_state(self, world: Any) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Sensing:
    """How the gels reach an observation."""

    lags: tuple[int, ...] = ()  # ticks before the newest, of each row of `markers`; by default no such axis
    latency: int = 0  # ticks. This and the rest are simulated; a rig has its own.
    marker_noise: float = 0.0  # m, standard deviation
    held_in_view: bool = False  # a marker that leaves the image is last seen at its edge


class GripperTask(Task):
    """A task for a hand with gels. Its rig is a `GraspRig`, and its world a `World`."""

    default_mode, rate = "markers", 30.0
    simulation_only: ClassVar[tuple[str, ...]] = ("robot", "noise")
    world_type: type[World] = World
    sensing = Sensing()
    forces = ForceRange(0.05, 40.0)  # what an action spans
    allowed: ForceRange | None = None  # what the gripper and a rig's limits allow, if that is less
    flattened = False  # set by `advance`; a task that uses it clears this in `build`

    def __init__(
        self,
        robot: str | Robot = "wsg50",
        sensor: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        camera_size: tuple[int, int] = (240, 320),
        sensors: int = 2,
        markers: bool = True,
        noise: bool = True,
    ) -> None:
        check_image_size("camera_size", camera_size)
        check_count("the number of sensors", sensors, 1, 2)
        self.robot, self.sensor = find_robot(robot), TactileSensor(sensor, image_size, markers)
        self.camera_size, self.sensors, self.noise = (camera_size[0], camera_size[1]), sensors, noise

    def force_to_action(self, newtons: float) -> np.ndarray:
        return self.forces.to_action(newtons)

    def action_to_force(self, action: Any) -> float:
        return self.forces.to_force(action)

    def grip_force(self, action: Any) -> float:
        """The force (N a pad) that an action asks for, within what the rig allows."""
        return (self.allowed or self.forces).clipped(self.forces.to_force(action))

    def advance(self, tick: Callable[[], object]) -> None:
        """Run a tick of the rig. A soft object that is squeezed flat sets `flattened`, and raises nothing."""
        try:
            tick()
        except Diverged:
            self.flattened = True

    def look(self, rng: np.random.Generator) -> tuple[TactileSensor, Appearance]:
        """The episode's unit of the sensor, and the scene's look."""
        seeds = LookSeeds.chosen(int(rng.integers(MAX_SEED)))
        return draw_look(self.sensor, self.sensor.gel, self.camera_size, seeds, self.noise)

    def build(self, world: World, rng: np.random.Generator) -> None:
        """Fill an empty world, and place the hand."""
        raise NotImplementedError

    def disturb(self, world: World) -> None:
        """Act on the scene from outside, before each step."""

    def start(self, rig: GraspRig, rng: np.random.Generator) -> None:
        """Begin an episode, once the scene stands. On a rig, the fingers have closed gently."""

    def planned_path(self) -> np.ndarray:
        """(ticks, 3), m from the start: as much of the hand's path as is known, for a rig to check first."""
        return np.zeros((1, 3))

    def check_gripper(self, device: ForceRange) -> None:
        """Refuse a rig whose gripper can't do the task. `allowed` is already set."""


class ProbeTask(Task):
    """A task for the probe. Its `rig` is a `Probe`, its world a `ProbeWorld`, and `draw` sets `soft`.

    The probe has no gel, so the modes `tactile` and `markers` both give only the task's own observations.
    """

    default_mode, rate = "tactile", 2
    soft: SoftObject
    needs_size = False  # whether a rig must say how large its real object is

    def __init__(
        self,
        camera_size: tuple[int, int] = (240, 320),
        probe: ProbeConfig | None = None,
        settings: ProbeSettings | None = None,
        soft_model: str = "condensed",
    ) -> None:
        check_choice("soft_model", soft_model, SOFT_MODELS)
        check_image_size("camera_size", camera_size)
        self.camera_size, self.probe, self.settings = (camera_size[0], camera_size[1]), probe, settings
        self.soft_model = soft_model
        self.size: tuple[float, ...] | None = None  # m, roughly, of a real object

    def sensed_info(self, probe: Probe) -> Info:
        """What a real rig knows too."""
        return {}

    def cost(self) -> float:
        """Of the last action, which a real rig can charge too."""
        return 0.0
