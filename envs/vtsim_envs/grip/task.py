"""The task. See docs/adaptive-grip.md."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from vtsim.errors import InputError, check_choice, check_count, check_range
from vtsim.hardware import GraspRig
from vtsim.hardware.grippers import FORCE_RANGES, ForceRange
from vtsim.hardware.rig_file import RigFile
from vtsim.robots import Robot
from vtsim.scene import World
from vtsim.scene.appearance import Appearance
from vtsim.tactile import Profile, TactileSensor, load_profile
from vtsim_envs.core import GripperTask, Outcome, Task
from vtsim_envs.core.draws import MAX_SEED, LookSeeds, draw_look
from vtsim_envs.core.grasps import WIDTH_UNIT, draw_fitting, grasp_info
from vtsim_envs.core.observations import History
from vtsim_envs.core.task import Info, Options, Sensing
from vtsim_envs.grip.actuator import SLEW, Actuator
from vtsim_envs.grip.episodes import SOFT_SHARE, SPLITS, UNITS, draw_episode, draw_name, least_force
from vtsim_envs.grip.levels import LEVELS, SUITED
from vtsim_envs.procedures.carry import AHEAD, LOAD, LOWER, RATE, STEPS, Carry

LAGS = (0, 1, 2, 4, 8)  # ticks before the newest, for each row of `markers` and `proprio`
ACTION, WIDTH, HEIGHT = range(3)  # columns of `proprio`
HEIGHT_UNIT, PLAN_UNIT = 0.25, 10.0  # m and m/s^2
STATE = (
    "mass", "friction", "strength", "least_force", "least_force_ahead", "normal_left", "normal_right",
    "shear_left_x", "shear_left_y", "shear_right_x", "shear_right_y", "stick_left", "stick_right",
    "slip_mm", "strain",
)  # fmt: skip
TOLD = (
    "typical_mass",
    "explored_friction",
    "explored_stiffness",
)  # on a rig, passed on in `info` for a policy
SLID, DROPPED = 0.005, 0.015  # m of slip
# The reward's charges: a mm of slip, a step at e times the least force, a step at 10% strain, and failing.
SLIP_COST, FORCE_COST, DEFORMATION_COST, FAILURE_COST, SUCCESS_REWARD = 0.2, 0.025, 0.005, 5.0, 5.0
_SHORT_SIDE = 60  # pixels of the default image, which shows the whole sensor
_EXPLORATION_ERROR = 0.15  # a hard tip cannot feel how friction on a gel varies, 14% among the soft objects
_SQUARED_UP = int((LOAD + 0.1) * RATE)  # ticks in which the closing pads may move the object, without slip


class AdaptiveGrip(GripperTask):
    action_space = spaces.Box(-1, 1, (1,))
    own_spaces = {"proprio": spaces.Box(-1, 1, (len(LAGS), 3)), "plan": spaces.Box(-1, 1, (AHEAD, 2))}  # noqa: RUF012
    state_space = spaces.Box(-1e3, 1e3, (len(STATE),))
    options, rig_options = ("object", "mass", "friction", "strength", "nominal", "appearance_seed"), TOLD
    simulation_only = (*GripperTask.simulation_only, "difficulty", "split", "soft_share")
    rate, steps_past_end = RATE, False

    def __init__(
        self,
        gripper: str = "wsg50",
        difficulty: str = "normal",
        split: str = "train",
        soft_share: float = SOFT_SHARE,
        sensor: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        camera_size: tuple[int, int] = (64, 64),
        noise: bool = True,
        robot: str | Robot | None = None,
        carry: Carry | None = None,
    ) -> None:
        check_choice("gripper", gripper, FORCE_RANGES)
        check_choice("difficulty", difficulty, LEVELS)
        check_choice("split", split, SPLITS)
        check_range("soft_share", soft_share, 0, 1)
        sensor = sensor if isinstance(sensor, Profile) else load_profile(sensor)
        rows, columns = (round(side * _SHORT_SIDE / min(sensor.image_size)) for side in sensor.image_size)
        robot = SUITED[gripper].robot if robot is None else robot
        super().__init__(robot, sensor, image_size or (rows, columns), camera_size, noise=noise)
        self.gripper, self.forces, self.level = gripper, FORCE_RANGES[gripper], LEVELS[difficulty]
        self.check_gripper(ForceRange(0, self.robot.max_force))
        self.split, self._soft_share, self._pinned_carry, self.carry = (
            split,
            soft_share,
            carry,
            carry or Carry(),
        )
        self.sensing = Sensing(LAGS, self.level.latency, self.level.marker_noise, held_in_view=True)
        self._actuator: Actuator | None = None

    @classmethod
    def for_rig(cls, file: RigFile, **settings: Any) -> Task:
        gripper = settings.pop("gripper", None) or (file.gripper.model if file.gripper else "wsg50")
        return super().for_rig(file, gripper=gripper, **settings)

    def check_gripper(self, device: ForceRange) -> None:
        if not device.covers(self.forces):
            raise InputError(
                f"{self.gripper} spans {self.forces} a pad, and this robot's gripper only {device}"
            )

    def planned_path(self) -> np.ndarray:
        return self.carry.path

    def draw(self, rng: np.random.Generator, options: Options) -> None:
        check_count("appearance_seed", options.get("appearance_seed", 0), 0, MAX_SEED)
        name = draw_fitting(lambda: draw_name(rng, self.split, self._soft_share), self.robot)
        unit, nominal = int(rng.choice(UNITS[self.split])), bool(options.get("nominal"))
        drawn, motor, looks = (np.random.default_rng(n) for n in rng.integers(MAX_SEED, size=3))
        pinned = {"object": name, "carry": self._pinned_carry} | options
        self.episode = episode = draw_episode(drawn, self.gripper, self.robot, self.level, pinned)
        self.carry = episode.carry
        self._actuator = Actuator(
            self.forces, replace(self.level, force_noise=0) if nominal else self.level, motor
        )
        self._loads, self._torques = episode.loads()

        gel = self.sensor.gel if nominal else self.sensor.gel.varied(np.random.default_rng([unit, 8]))
        self._gel = replace(gel, youngs_modulus=gel.youngs_modulus * SUITED[self.gripper].gel)
        look = options.get("appearance_seed", int(looks.integers(MAX_SEED)))
        self._seeds = LookSeeds.chosen(look, sensor_seed=options.get("appearance_seed", unit))
        # What a look and a probe would tell of it beforehand.
        stiffness, friction = np.exp(drawn.normal(0, _EXPLORATION_ERROR, 2)).tolist()
        self._explored = {
            "explored_stiffness": episode.stiffness * stiffness,
            "explored_friction": episode.grasp.friction * friction,
            "typical_mass": episode.typical_mass,
            "unit": unit,
        }

    def look(self, rng: np.random.Generator) -> tuple[TactileSensor, Appearance]:
        return draw_look(self.sensor, self._gel, self.camera_size, self._seeds, self.noise)

    def build(self, world: World, rng: np.random.Generator) -> None:
        self.body = self.episode.grasp.place(world)
        self._slip = self._slip_before = self._strain = self._least = 0.0
        self._outcome, self.flattened = "", False

    def start(self, rig: GraspRig, rng: np.random.Generator) -> None:
        self._tick, self._level, self._start = 0, -1.0, rig.arm.position
        self._plan = (self.carry.acceleration[:, 1:] / PLAN_UNIT).astype(np.float32)
        self._proprio = History((-1.0, rig.gripper.width / WIDTH_UNIT, 0.0), LAGS)

    def disturb(self, world: World) -> None:
        world.set_mass(self.body, self.episode.masses.item(self._tick + 1))
        if tap := self.episode.taps.item(self._tick + 1):
            world.push(self.body, (0.0, 0.0, -tap))

    def act(self, rig: GraspRig, action: Any) -> None:
        force = self.grip_force(action)
        self._level, self._tick = self.forces.level(force), self._tick + 1
        rig.gripper.grip(self._actuator(force) if self._actuator else force)
        rig.arm.move_to(self._start + self.carry.path[self._tick])
        self.advance(rig.tick)

    def observe(self, rig: GraspRig) -> dict[str, Any]:
        row = (
            self._level,
            rig.gripper.width / WIDTH_UNIT,
            (rig.arm.position[2] - self._start[2]) / HEIGHT_UNIT,
        )
        return {
            "proprio": self._proprio.push(row),
            "plan": self._plan[self._tick + 1 : self._tick + 1 + AHEAD],
        }

    def finished(self) -> bool:
        return self._tick == STEPS

    def judge(self, world: World) -> Outcome:
        state, before, tick = world.grasp, self._slip, self._tick
        if tick <= _SQUARED_UP:
            self._slip_before = state.slip_distance
        self._slip = state.slip_distance - self._slip_before
        self._strain = max(1 - world.gripper.width / self.episode.grasp.site.width, 0.0) * state.soft
        self._least = self._needs(world, tick)
        if state.on_table:  # the pads carry only part of its weight
            self._least *= min(abs(float(state.shear_force[:, 0].sum())) / self._loads.item(tick), 1)
        force = state.grip_force

        failed_before = bool(self._outcome)
        if force > self.episode.strength or self.flattened:
            self._outcome = "crushed"
        elif self._slip > SLID:
            self._outcome = "dropped" if self._slip > DROPPED or force <= 0 else "slid"
        landed = self.finished() or (state.on_table and tick > LOWER * RATE)
        terminated = landed or self._outcome in ("crushed", "dropped")
        terms = {
            "reward_slip": -SLIP_COST * 1e3 * (min(self._slip, SLID) - min(before, SLID)),
            "reward_force": -FORCE_COST * math.log(max(force / max(self._least, self.forces.low), 1)),
            "reward_deformation": -DEFORMATION_COST * self._strain / 0.1,
            "reward_outcome": -FAILURE_COST if self._outcome and not failed_before else 0.0,
        }
        if not terminated:
            return Outcome(sum(terms.values()), False, terms)
        terms["reward_outcome"] += SUCCESS_REWARD * (not self._outcome)
        end = {"is_success": not self._outcome, "outcome": self._outcome or "success"}
        return Outcome(sum(terms.values()), True, end | terms)

    def _needs(self, world: World, tick: int) -> float:
        load, torque, state = self._loads.item(tick), self._torques.item(tick), world.grasp
        return float(least_force(load, torque, state.friction, max(state.patch_radius, 0.002)))

    def _needs_ahead(self, world: World) -> float:
        """The least command now that will hold, given the actuator's delay and its slew."""
        first, slew = self._tick + 1 + self.level.delay, SLEW * self.forces.high
        ticks = range(max(first - 1, _SQUARED_UP), self._tick + 1 + AHEAD)
        return max([self._needs(world, t) - slew * max(t - first, 0) for t in ticks] + [0.0])

    def true_state(self, world: World) -> list[float]:
        state = world.grasp
        truth = [
            world.mass(self.body),
            state.friction,
            self.episode.strength,
            self._least,
            self._needs_ahead(world),
        ]
        truth += state.normal_force.tolist() + state.shear_force.ravel().tolist()
        return [*truth, *state.stick_fraction.tolist(), 1e3 * self._slip, self._strain]

    def info(self, world: World) -> Info:
        return grasp_info(world, self.body) | {
            "slip_distance": self._slip,
            "least_force": self._least,
            "strength": self.episode.strength,
            "strain": self._strain,
            "in_air": self._tick > 0 and not world.grasp.on_table,
        }

    def first_info(self) -> Info:
        return self._explored
