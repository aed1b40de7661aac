"""`vtsim record`: a rig's episodes as a dataset. Whatever stops one, its frames so far are stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data.layout import RGB, UNLABELLED
from vtsim.data.real import TIMESTAMP, appending, labelled_grasp
from vtsim.data.slip2018 import FRAMES, LIFT_FRAME
from vtsim.data.writer import Recording, Reel
from vtsim.errors import check_range
from vtsim.hardware.rig import Rig
from vtsim.hardware.rig_file import RigFile
from vtsim_envs.core import Env
from vtsim_envs.core.slip_labels import SlipMeter
from vtsim_envs.grip.reel import GripReel
from vtsim_envs.grip.task import AdaptiveGrip
from vtsim_envs.procedures.carry import STEPS
from vtsim_envs.procedures.explore import explore
from vtsim_envs.procedures.lift import Lift, LiftProcedure
from vtsim_envs.procedures.probe import Probe, Touch
from vtsim_envs.rigs.assembly import open_rig
from vtsim_envs.rigs.backdrops import GraspBackdrop
from vtsim_envs.rigs.hand import Hand
from vtsim_envs.rigs.probing import object_size, settings_within

_LIFT = Lift(speed=0.05, duration=(FRAMES - LIFT_FRAME) / 30, ramp=0.15)
_GRIPPING_TICKS, _STOPPING_TICKS = 10, 6
_HOLD = 2.0  # s at the bottom of each press, from which relaxation is fitted
Arrays = dict[str, tuple[np.ndarray, str]]


@dataclass
class Take:
    """One episode, as far as it has got."""

    arrays: Callable[[], Arrays] = dict
    attributes: dict[str, Any] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)  # of each whole frame


class Recorder:
    def __init__(self, file: RigFile, out: Path) -> None:
        self._file, self._out = file, out
        self.stored: list[int] = []

    def slip(self, episodes: int, force: float | None, judge: Callable[[], int] | None) -> None:
        """Lifts as in `generate slip`. `judge` labels each, or else a simulated rig's own physics does."""
        with appending(self._out, "slip") as add, open_rig(self._file) as rig:
            hand, path = Hand(rig), _LIFT.path(FRAMES - LIFT_FRAME + _STOPPING_TICKS, rig.period)
            force = hand.forces.low if force is None else force
            check_range("this rig's force a pad", force, hand.forces.low, hand.forces.high, "N")
            rig.device("touch")
            hand.ready(path)
            for _ in range(episodes):
                with self._take(rig, lambda one: add(labelled_grasp(one.arrays, **one.attributes))) as take:
                    take.attributes |= {"stable": UNLABELLED, "lift_frame": LIFT_FRAME, "grip_force_n": force}
                    take.attributes["pixel_size_m"] = rig.touch.pixel_size
                    hand.close_gently()
                    truth = self._lift(rig, force, take)
                    hand.ready(path)
                    take.attributes["stable"] = judge() if judge else truth

    def grip(self, episodes: int, policy: Any, told: dict[str, float]) -> None:
        """Carries, as in `vtsim/AdaptiveGrip-v0`. `told` are the options of its `reset`."""
        with (
            appending(self._out, "grip") as add,
            Env(AdaptiveGrip, rig=self._file, **policy.env_settings) as env,
        ):
            policy.check(env.forces)
            for _ in range(episodes):
                with self._take(env.rig, add) as take:
                    steps, views = GripReel(), Reel(STEPS + 1)
                    take.arrays = lambda steps=steps, views=views: steps.arrays | views.arrays  # type: ignore[misc]
                    for _ in steps.play(env, policy, options=told):
                        views.add(_sensed(env.rig))
                        take.times.append(env.rig.now())
            env.workcell.hand.ready(env.planned_path())

    def explore(self, episodes: int, seed: int) -> None:
        """Held presses and a stroke, which `vtsim fit` takes."""
        with appending(self._out, "explore") as add, open_rig(self._file, "probe") as rig:
            size, rng = object_size(rig), np.random.default_rng(seed)
            for _ in range(episodes):
                with self._take(rig, add) as take:
                    take.attributes |= dict(zip(("size_x_m", "size_y_m", "size_z_m"), size, strict=True))
                    take.attributes["tip_radius_m"] = rig.tip_radius
                    probe = _StampingProbe(rig, take.times)
                    take.arrays = probe.trace
                    found = explore(probe, size, rng, contour=False, hold=_HOLD)
                    rig.rest()
                    take.arrays = (probe.trace() | found.arrays).copy
                    take.attributes |= found.features

    @contextmanager
    def _take(self, rig: Rig, add: Callable[[Recording], int]) -> Iterator[Take]:
        take = Take(
            attributes={"object": Path(self._file.scene.object).name or "unnamed", "interrupted": True}
        )
        try:
            yield take
            take.attributes["interrupted"] = False
        finally:
            try:
                rig.rest()  # first, since writing takes time
            finally:
                if take.times:
                    self.stored.append(add(_whole_frames(take, rig)))

    @staticmethod
    def _lift(rig: Rig, force: float, take: Take) -> int:
        reel, meter = Reel(FRAMES), None
        take.arrays = lambda: reel.arrays
        wholly_simulated = not any(rig.file.devices[name].real for name in rig.devices)
        world = rig.backdrop.world if wholly_simulated and isinstance(rig.backdrop, GraspBackdrop) else None
        rig.gripper.grip(force)
        lift = LiftProcedure(rig, _LIFT, _GRIPPING_TICKS + LIFT_FRAME)
        while lift.ticks < FRAMES - LIFT_FRAME + _STOPPING_TICKS:
            lift.advance()
            if lift.ticks >= -LIFT_FRAME and reel.frames < FRAMES:
                reel.add(_sensed(rig))
                take.times.append(rig.now())
                take.attributes["missed_periods"] = rig.missed_periods
                if world is not None:
                    meter = meter or SlipMeter(world.grasp)
                    meter.update(world.grasp)
        return UNLABELLED if meter is None else int(meter.stable)


class _StampingProbe(Probe):
    def __init__(self, rig: Rig, times: list[float]) -> None:
        super().__init__(rig, settings_within(rig))
        self._times, self._now = times, rig.now

    def move(self, step: np.ndarray, phase: str = "travel") -> Touch:
        touch = super().move(step, phase)
        self._times.append(self._now())
        return touch


def _sensed(rig: Rig) -> dict[str, tuple[Any, str]]:
    frame = {"tactile": (rig.touch.read(), RGB), "width": (rig.gripper.width, "m")}
    frame["hand_position"] = rig.devices["arm"].position, "m"
    if "camera" in rig.devices:
        frame["vision"] = rig.camera.read()[0], RGB
    if "force_sensor" in rig.devices:
        frame["wrench"] = rig.force_sensor.read(), "N, N m"
    return frame


def _whole_frames(take: Take, rig: Rig) -> Recording:
    """A stop may come in the middle of a frame, and leave some arrays a frame longer."""
    count, arrays = len(take.times), take.arrays()
    if take.attributes["interrupted"]:
        arrays = {
            name: (array[: count - (name in ("action", "reward"))], unit)
            for name, (array, unit) in arrays.items()
        }
    arrays["timestamp"] = np.array(take.times), TIMESTAMP
    return Recording(arrays, {"missed_periods": rig.missed_periods} | take.attributes)
