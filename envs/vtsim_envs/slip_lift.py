"""`vtsim/SlipLift-v0`: close on an object and lift it slowly. The action is the grip force."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice
from vtsim.hardware import GraspRig
from vtsim.hardware.grippers import ForceRange
from vtsim.objects import NAMES
from vtsim.ripple import FLAT
from vtsim.scene import World
from vtsim.scene.appearance import Appearance
from vtsim.scene.fem_world import FemWorld
from vtsim.soft import SOFT_MODELS
from vtsim.tactile import TactileSensor
from vtsim_envs.core import GripperTask, Outcome
from vtsim_envs.core.draws import MAX_SEED, LookSeeds, draw_look
from vtsim_envs.core.grasps import WIDTH_UNIT, draw_fitting, draw_grasp, find_object, grasp_info
from vtsim_envs.core.slip_labels import SlipMeter
from vtsim_envs.core.task import Info, Options
from vtsim_envs.procedures.lift import Lift, LiftProcedure

CLOSING_STEPS, LIFTING_STEPS = 10, 50
LIFT = Lift(speed=0.03, duration=1.0)
DROPPED = 0.01  # m of slip that ends an episode
FEM_NAMES = ("sponge-cube", "silicone-cube")  # drawn from under soft_model="bullet-fem"
_LOOK_OPTIONS = tuple(field.name for field in fields(LookSeeds))


class SlipLift(GripperTask):
    """See docs/slip-lift.md for the spaces, the reward and the options of `reset`."""

    action_space = spaces.Box(-1, 1, (1,))
    own_spaces = {"proprio": spaces.Box(-1, 1, (4,))}  # noqa: RUF012
    state_space = spaces.Box(-100, 100, (15,))
    options = ("object", "mass", "friction", "offset", "nominal", "appearance_seed", *_LOOK_OPTIONS)
    simulation_only = (*GripperTask.simulation_only, "soft_model", "markers")

    def __init__(self, soft_model: str = "condensed", **settings: Any) -> None:
        super().__init__(**settings)
        check_choice("soft_model", soft_model, SOFT_MODELS)
        self.world_type = World if soft_model == "condensed" else FemWorld
        if self.world_type is FemWorld and settings.get("robot", "wsg50") not in ("wsg50", "ag95"):
            raise InputError('soft_model="bullet-fem" takes only the robots wsg50 and ag95')
        self.allowed = ForceRange(self.forces.low, min(self.forces.high, self.robot.max_force))

    def check_gripper(self, device: ForceRange) -> None:
        if device.low > self.forces.high:
            raise InputError(
                f"this task spans {self.forces}, and this gripper never grips with less than {device.low:g} N"
            )

    def planned_path(self) -> np.ndarray:
        return LIFT.path(LIFTING_STEPS, 1 / self.rate)

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        nominal, names = bool(options.get("nominal")), NAMES if self.world_type is World else FEM_NAMES
        name = draw_fitting(lambda: names[rng.integers(len(names))], self.robot)
        appearance_seed = int(rng.integers(MAX_SEED))
        model = find_object(options.get("object", name), None if nominal else rng, given=options)
        grasp = draw_grasp(model, rng, nominal, options.get("offset"), self.robot)
        self.grasp = replace(grasp, **{key: options[key] for key in ("mass", "friction") if key in options})
        if self.world_type is FemWorld:
            self.grasp = replace(self.grasp, yaw=0.0, patchiness=FLAT)
        self._gel = self.sensor.gel if nominal else self.sensor.gel.varied(rng)
        own_seeds = {key: options.get(key) for key in _LOOK_OPTIONS}
        self._seeds = LookSeeds.chosen(options.get("appearance_seed", appearance_seed), **own_seeds)

    def look(self, rng: np.random.Generator) -> tuple[TactileSensor, Appearance]:
        return draw_look(self.sensor, self._gel, self.camera_size, self._seeds, self.noise)

    def build(self, world: World, rng: np.random.Generator) -> None:
        self.body = self.grasp.place(world)
        self._meter, self.flattened = SlipMeter(world.grasp), False

    def start(self, rig: GraspRig, rng: np.random.Generator) -> None:
        self._lift, self._level = LiftProcedure(rig, LIFT, CLOSING_STEPS), -1.0

    def act(self, rig: GraspRig, action: Any) -> None:
        force = self.grip_force(action)
        self._level = self.forces.level(force)
        rig.gripper.grip(force)
        self.advance(self._lift.advance)

    def observe(self, rig: GraspRig) -> dict[str, Any]:
        height = (rig.arm.position[2] - self._lift.start[2]) / LIFT.height(2.0)
        return {
            "proprio": (rig.gripper.width / WIDTH_UNIT, self._level, height, self._lift.ticks / LIFTING_STEPS)
        }

    def finished(self) -> bool:
        return self._lift.ticks >= LIFTING_STEPS

    def judge(self, world: World) -> Outcome:
        before = self._meter.distance
        if self._lift.ticks <= 0:  # squaring up between the closing pads is not slip
            self._meter = SlipMeter(world.grasp)
        else:
            self._meter.update(world.grasp)
        reward = -1e3 * (self._meter.distance - before) / 10 - 0.005 * (self._level + 1)
        if self.flattened:
            return Outcome(reward - 1, True, {"is_success": False, "crushed": True})
        if not (self.finished() or self._meter.distance > DROPPED):
            return Outcome(reward)
        success = self._meter.in_place and self._meter.distance <= DROPPED
        return Outcome(reward + success, True, {"is_success": success})

    def info(self, world: World) -> Info:
        return grasp_info(world, self.body) | {
            "slip_distance": self._meter.distance,
            "slip_angle": self._meter.turn,
        }

    def true_state(self, world: World) -> list[float]:
        grasp, state = self.grasp, world.grasp
        truth = [grasp.mass, grasp.friction, 1e2 * (grasp.centre_of_mass[1] - grasp.site.y)]
        truth += [*state.normal_force, *state.shear_force.ravel(), *state.stick_fraction]
        return [*truth, *self._meter.motion * (1e3, 1e3, 180 / math.pi), state.slip]
