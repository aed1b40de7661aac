"""One grasp's script, and the grip at which it starts to hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.hardware import GraspRig
from vtsim.ripple import Ripple
from vtsim.robots import ROBOTS
from vtsim.scene import World
from vtsim.scene.appearance import Appearance
from vtsim.scene.bullet import GRAVITY
from vtsim.tactile import Profile, TactileSensor
from vtsim_envs.core import Env, GripperTask, Outcome
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.grasps import Grasp
from vtsim_envs.core.slip_labels import SlipMeter
from vtsim_envs.core.task import Options
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.procedures.lift import Lift, LiftProcedure

MAX_FORCE = ROBOTS["wsg50"].max_force
# How the gripper acts once it has closed, and how often. Loosening starts slip late; tightening stops it.
CONTROLS = {"width": 0.45, "force": 0.25, "loosening": 0.15, "tightening": 0.15}
_FINAL_FORCE = {"loosening": 0.35, "tightening": 3.5}  # over the first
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
        lifting = (config.frames - 1 - config.lift_frame) / config.rate
        speed = rng.uniform(*config.lift_speed)
        tremor = Ripple.drawn(rng, rng.uniform(0, 6e-5), 0.08, 0.25)
        lift = Lift(speed, duration=0.3 / speed, ramp=log_uniform(rng, 0.07, 0.35), tremor=tremor)
        control = str(rng.choice(list(CONTROLS), p=list(CONTROLS.values())))
        return cls(grasp, lift, control, rng.uniform(0.3, 0.6) * lifting)

    def force_at(self, time: float) -> float:
        share = min(max((time - self.change_at) / _CHANGE_TIME, 0.0), 1.0)
        return min(self.force * _FINAL_FORCE.get(self.control, 1.0) ** share, MAX_FORCE)


class LiftTrial(GripperTask):
    """A plan as a task: `reset` takes the plan and closes the fingers, and each step is a frame."""

    action_space = spaces.Discrete(1)
    state_space = spaces.Box(0, 1, (1,))
    options = ("plan", "sensor", "appearance")

    def __init__(self, config: SlipConfig, profile: Profile) -> None:
        super().__init__(
            "wsg50", profile, config.tactile_size, config.camera_size, config.sensors, config.markers
        )
        self.config, self.rate = config, config.rate

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        self.plan: SlipPlan = options["plan"]
        self._look = options["sensor"], options.get("appearance", Appearance())

    def look(self, rng: np.random.Generator) -> tuple[TactileSensor, Appearance]:
        return self._look

    def build(self, world: World, rng: np.random.Generator) -> None:
        self.plan.grasp.place(world)
        world.gripper.grip(self.plan.force)
        for _ in range(math.ceil(_CLOSING_TIME * self.config.rate)):
            world.tick()
        self.meter = SlipMeter(world.grasp)

    def start(self, rig: GraspRig, rng: np.random.Generator) -> None:
        self._width, self._lift = (
            rig.gripper.width,
            LiftProcedure(rig, self.plan.lift, self.config.lift_frame),
        )

    def act(self, rig: GraspRig, action: Any) -> None:
        if self.plan.control == "width":
            rig.gripper.move(self._width, MAX_FORCE)
        else:
            rig.gripper.grip(self.plan.force_at((self._lift.ticks + 1) * rig.period))
        self._lift.advance()

    def finished(self) -> bool:
        return self._lift.ticks + self.config.lift_frame + 1 >= self.config.frames

    def judge(self, world: World) -> Outcome:
        self.meter.update(world.grasp)
        return Outcome()

    def true_state(self, world: World) -> list[bool]:
        return [self.meter.stable]


def play(env: Env, **options: Any) -> Iterator[SlipMeter]:
    """Run an environment of `LiftTrial`, and yield at each frame."""
    env.reset(seed=0, options=options)
    yield env.meter
    while not env.finished():
        env.step(0)
        yield env.meter


def least_holding_force(plan: SlipPlan, env: Env, sensor: TactileSensor) -> tuple[float, float] | None:
    """Forces just below and above the point where the object starts to hold, by trying, as a person would.

    Coulomb's law only says where to look. None if the trials never both held and slipped.
    """
    grasp = plan.grasp
    lever = grasp.centre_of_mass[1] - grasp.site.y
    guess = grasp.mass * GRAVITY / (2 * grasp.friction) * math.hypot(1, lever / 0.005)
    guess /= _FINAL_FORCE.get(plan.control, 1.0) ** (1 if plan.control == "loosening" else 0.3)
    bounds = [min(guess / 2.8, MAX_FORCE / 8), min(guess * 2.8, MAX_FORCE)]
    outcomes = set()
    for _ in range(5):
        force = math.sqrt(bounds[0] * bounds[1])
        held = all(meter.stable for meter in play(env, plan=replace(plan, force=force), sensor=sensor))
        bounds[held] = force
        outcomes.add(held)
    return (bounds[0], bounds[1]) if len(outcomes) == 2 else None
