"""Playing a planned touch, and easing it until it is sound."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vtsim.scene.gel_touch import GelState, Press
from vtsim.soft import Diverged
from vtsim.tactile.housing import Housing
from vtsim_envs.generation.touch_plan import TouchPlan

LEAST_TICKS = 8
_FIRST_FORCE = 0.2  # of the greatest, in the first tick of contact
_PRESS_LOADING, _LOADING = 0.75, 0.25  # of the time in which the force rises: in a press, and before a motion
_MOVING_DEPTH = 2 / 3  # of a press's greatest depth, since shear strains the gel further
_IN_VIEW = 0.8  # the `off_centre` that the centre of pressure may reach
_LONG_SLIDE = 0.002  # m
_ATTEMPTS = 6


class Played(NamedTuple):
    plan: TouchPlan  # as it was eased
    states: list[GelState]  # at each tick, from before the contact


class Clock(NamedTuple):
    frames: int
    ticks_per_frame: int
    period: float  # s, of a tick

    @property
    def ticks(self) -> int:
        return self.ticks_per_frame * (self.frames - 1)

    def loading(self, motion: str) -> int:
        """The tick at which the force is full and the motion starts: a frame's, unless there are very few."""
        unit = self.ticks_per_frame if self.frames > 4 else 1
        return unit * math.ceil(self.ticks / unit * (_PRESS_LOADING if motion == "press" else _LOADING))


def play(
    plan: TouchPlan,
    begin: Callable[[np.ndarray], Press],
    housing: Housing,
    clock: Clock,
    rng: np.random.Generator,
) -> Played | None:
    """The touch, with less force where that is needed; or None if there is no room.

    `begin` makes a press from the sensor's first pose.
    """
    for left in reversed(range(_ATTEMPTS)):
        try:
            outcome = _attempt(plan, begin(plan.start), housing, clock, rng)
        except Diverged:
            outcome = plan.force / 2
        if isinstance(outcome, list):
            # A long slide that the gel or the object takes up elastically needs less friction force.
            stuck = plan.motion == "slide" and plan.travel >= _LONG_SLIDE and not outcome[-1].slip
            if not stuck or not left:
                return Played(plan, outcome)
            outcome = plan.force / 2
        if outcome is None:
            break
        plan = replace(plan, force=outcome)
    return None


def _attempt(
    plan: TouchPlan, press: Press, housing: Housing, clock: Clock, rng: np.random.Generator
) -> list[GelState] | float | None:
    """The states; or a lower force (N) to try; or None."""
    ticks, loading, dome = clock.ticks, clock.loading(plan.motion), press.pads.sensor.gel.dome_radius
    deepest = press.deepest * (1 if plan.motion == "press" else _MOVING_DEPTH)
    states = [press.state()]
    for tick in range(1, ticks + 1):
        pose = press.object_from_sensor
        if tick > loading and plan.motion != "press":
            pose = pose @ plan.move(1 / (ticks - loading), press.contact_point(), dome)
        force = plan.force * min(_FIRST_FORCE + (1 - _FIRST_FORCE) * (tick - 1) / (loading - 1), 1)
        press.step(pose, force, clock.period)
        patch, state = press.pads.patches[0], press.state()
        if press.depth > deepest:
            # Depth grows at least as the root of the force. A drawn share keeps the depths spread out.
            linear = float(patch["normal_force"] * patch["softness"])
            return min(linear * (rng.uniform(0.65, 0.95) * deepest / press.depth) ** 2, plan.force)
        if not patch["area"] > 0 or housing.off_centre(patch["centre"]) > _IN_VIEW:
            return None
        if housing.collides(state.surface, state.sensor_from_object):
            return 0.7 * force if press.depth > deepest / 4 else None
        states.append(state)
    return states
