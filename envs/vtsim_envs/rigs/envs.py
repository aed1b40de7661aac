"""The gripper's tasks on a rig. It knows no slip and no strength, so the reward is 0."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from vtsim.errors import InputError, check_choice
from vtsim.hardware.rig_file import RigFile, read_rig
from vtsim.tactile import Profile
from vtsim_envs import slip_lift
from vtsim_envs.grip.task import GripTask
from vtsim_envs.gripper_env import GripperEnv, Observation, Step
from vtsim_envs.procedures.carry import STEPS, Carry
from vtsim_envs.procedures.lift import LiftProcedure
from vtsim_envs.rigs.assembly import open_rig
from vtsim_envs.rigs.hand import Hand, Senses

TOLD = ("typical_mass", "explored_friction", "explored_stiffness")  # passed on in `info`, for a policy


class _OnRig(GripperEnv):
    def _connect(self, source: str | Path | RigFile, sensors: int) -> None:
        self.rig, self._running = open_rig(source), False
        try:
            self.hand, self._senses = Hand(self.rig), Senses(self.rig, self, sensors)
            self._check_gripper()
        except BaseException:
            self.rig.close()
            raise

    def _check_gripper(self) -> None:
        raise NotImplementedError

    def _act(self, action: np.ndarray) -> bool:
        """One tick, and whether it was the last."""
        raise NotImplementedError

    def _observe(self) -> Observation:
        raise NotImplementedError

    def step(self, action: np.ndarray) -> Step:
        if not self._running:
            raise gymnasium.error.ResetNeeded("call reset before step, and after an episode has ended")
        self._running = False
        with self.rig.guarded():
            ended = self._act(action)
            observation, info = self._observe(), self.hand.info()
            if ended:
                self.rig.rest()
        self._running = not ended
        return observation, 0.0, ended, False, info

    def render(self) -> Any:
        return None if self.render_mode is None else self._senses.picture()

    def close(self) -> None:
        self._running = False
        self.rig.close()


class RigGripEnv(_OnRig, GripTask):
    def __init__(
        self,
        rig: str | Path | RigFile,
        obs_mode: str = "markers",
        gripper: str | None = None,
        sensor: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        camera_size: tuple[int, int] = (64, 64),
        carry: Carry | None = None,
        render_mode: str | None = None,
    ) -> None:
        file = rig if isinstance(rig, RigFile) else read_rig(rig)
        gripper = gripper or (file.gripper.model if file.gripper else "wsg50")
        super().__init__(obs_mode, gripper, sensor, image_size, camera_size, render_mode)
        self.carry = carry or Carry()
        self._connect(file, 2)

    def _check_gripper(self) -> None:
        if not (real := self.rig.device("gripper").force_range).covers(self.forces):
            raise InputError(f"{self.gripper} spans {self.forces} a pad, and this rig's gripper only {real}")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        for key in options or {}:
            check_choice("option", key, TOLD)
        super().reset(seed=seed)
        self._running = False
        self.hand.ready(self.carry.path)
        with self.rig.guarded():
            self._senses.tare()
            self.hand.close_gently()
            self._start(self.carry, self.rig.gripper.width)
            observation, self._running = self._observe(), True
        return observation, self.hand.info() | (options or {})

    def _act(self, action: np.ndarray) -> bool:
        force = min(self.forces.to_force(action), self.hand.forces.high)
        self._level, self._tick = self.forces.level(force), self._tick + 1
        self.rig.gripper.grip(force)
        self.rig.arm.move_to(self.hand.start + self.carry.path[self._tick])
        self.rig.tick()
        return self._tick == STEPS

    def _observe(self) -> Observation:
        sensed = self._senses.read()
        if "markers" in sensed:
            sensed["markers"] = self._markers.push(sensed["markers"])
        return self._own_senses(self.rig.gripper.width, self.carry.path[self._tick, 2]) | sensed


class RigLiftEnv(_OnRig, slip_lift.SlipLiftTask):
    def __init__(
        self,
        rig: str | Path | RigFile,
        obs_mode: str = "markers",
        sensor: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        camera_size: tuple[int, int] = (240, 320),
        sensors: int = 2,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(obs_mode, sensor, image_size, camera_size, sensors, True, render_mode)
        self._connect(rig, sensors)

    def _check_gripper(self) -> None:
        if (least := self.hand.forces.low) > self.forces.high:
            raise InputError(
                f"this task spans {self.forces}, and this gripper never grips with less than {least:g} N"
            )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if options:
            raise InputError(
                f"a rig can't pin {next(iter(options))!r}; set a simulated object in its [scene]"
            )
        super().reset(seed=seed)
        self._running = False
        self.hand.ready(slip_lift.LIFT.path(slip_lift.LIFTING_STEPS, self.rig.period))
        with self.rig.guarded():
            self._senses.tare()
            self.hand.close_gently()
            self._lift, self._action = LiftProcedure(self.rig, slip_lift.LIFT, slip_lift.CLOSING_STEPS), -1.0
            observation, self._running = self._observe(), True
        return observation, self.hand.info()

    def _act(self, action: np.ndarray) -> bool:
        assert self._lift is not None
        force = self.hand.forces.clipped(self.forces.to_force(action))  # and `proprio` shows what was given
        self._action = self.forces.level(force)
        self.rig.gripper.grip(force)
        self._lift.advance()
        return self._lift.ticks >= slip_lift.LIFTING_STEPS

    def _observe(self) -> Observation:
        assert self._lift is not None
        height = self.rig.arm.position[2] - self.hand.start[2]
        return self._own_senses(self._lift, self.rig.gripper.width, height) | self._senses.read()
