"""One grasp's script, and the task that plays it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.hardware import GraspRig
from vtsim.ripple import Ripple
from vtsim.robots import ROBOTS
from vtsim.scene import World
from vtsim.scene.appearance import Appearance
from vtsim.scene.grasp import GraspState
from vtsim.tactile import Profile, TactileSensor
from vtsim_envs.core import Env, GripperTask, Outcome
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.grasps import Grasp
from vtsim_envs.core.slip_labels import SlipMeter, over_ticks
from vtsim_envs.core.task import Options
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.generation.streams import ticks_per_row
from vtsim_envs.procedures.lift import Lift, LiftProcedure

MAX_FORCE = ROBOTS["wsg50"].max_force
# How the gripper acts once it has closed, and how often. Loosening starts slip late; tightening stops it.
CONTROLS = {"width": 0.45, "force": 0.25, "loosening": 0.15, "tightening": 0.15}
FINAL_FORCE = {"loosening": 0.35, "tightening": 3.5}  # over the first
_CLOSING_TIME, _CHANGE_TIME = 0.35, 0.12  # s


@dataclass(frozen=True, eq=False)
class SlipPlan:
    grasp: Grasp
    lift: Lift
    control: str = "force"
    change_at: float = 0.3  # s into the lift, when loosening or tightening
    force: float = 1.0  # N a pad, on closing

    @classmethod
    def drawn(cls, grasp: Grasp, config: SlipConfig, rng: np.random.Generator) -> "SlipPlan":
        speed = rng.uniform(*config.lift_speed)
        tremor = Ripple.drawn(rng, rng.uniform(0, 6e-5), 0.08, 0.25)
        lift = Lift(speed, duration=0.3 / speed, ramp=log_uniform(rng, 0.07, 0.35), tremor=tremor)
        control = str(rng.choice(list(CONTROLS), p=list(CONTROLS.values())))
        return cls(grasp, lift, control, rng.uniform(0.3, 0.6) * config.lifting_time)

    def force_at(self, time: float) -> float:
        share = min(max((time - self.change_at) / _CHANGE_TIME, 0.0), 1.0)
        return min(self.force * FINAL_FORCE.get(self.control, 1.0) ** share, MAX_FORCE)


class LiftTrial(GripperTask):
    """A plan as a task. `reset` takes the plan, and each step is a tick; the first frame is at tick 0.

    The fingers close before that, for at least `lead` ticks.
    """

    action_space = spaces.Discrete(1)
    state_space = spaces.Box(0, 1, (1,))
    options = ("plan", "sensor", "appearance", "lead")

    def __init__(self, config: SlipConfig, profile: Profile) -> None:
        super().__init__(
            "wsg50", profile, config.tactile_size, config.camera_size, config.sensors, config.markers
        )
        self.config, self.ticks_per_frame = config, ticks_per_row(config.rate, (config.touch, config.vision))
        self.rate = config.rate * self.ticks_per_frame

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        self.plan: SlipPlan = options["plan"]
        self._look = options["sensor"], options.get("appearance", Appearance())
        self.tick: int = -max(math.ceil(_CLOSING_TIME * self.rate), options.get("lead", 0))

    def look(self, rng: np.random.Generator) -> tuple[TactileSensor, Appearance]:
        return self._look

    def build(self, world: World, rng: np.random.Generator) -> None:
        self.plan.grasp.place(world)
        self.meter = SlipMeter(world.grasp)
        self._states: list[GraspState] = []  # since the last frame

    def act(self, rig: GraspRig, action: Any) -> None:
        self.tick += 1
        if self.tick <= 0:
            rig.gripper.grip(self.plan.force)
            rig.tick()
            return
        if self.tick == 1:
            self._width = rig.gripper.width
            self._lift = LiftProcedure(rig, self.plan.lift, self.config.lift_frame * self.ticks_per_frame)
        if self.plan.control == "width":
            rig.gripper.move(self._width, MAX_FORCE)
        else:
            rig.gripper.grip(self.plan.force_at((self._lift.ticks + 1) * rig.period))
        self._lift.advance()

    def finished(self) -> bool:
        return self.tick >= (self.config.frames - 1) * self.ticks_per_frame

    @property
    def at_frame(self) -> bool:
        return self.tick >= 0 and not self.tick % self.ticks_per_frame

    def judge(self, world: World) -> Outcome:
        if self.tick <= 0:  # squaring up between the closing pads is not slip
            self.meter = SlipMeter(world.grasp)
            return Outcome()
        self._states.append(world.grasp)
        if self.at_frame:
            self.meter.update(over_ticks(self._states, self.meter.state, 1 / self.config.rate))
            self._states = []
        return Outcome()

    def true_state(self, world: World) -> list[bool]:
        return [self.meter.stable]


def play(env: Env, **options: Any) -> Iterator[int]:
    """Run an environment of `LiftTrial`, and yield each tick's number once it has passed."""
    env.reset(seed=0, options=options)
    while not env.finished():
        env.step(0)
        yield env.tick
