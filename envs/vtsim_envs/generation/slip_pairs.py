"""Pairs of plans that differ in one number, of which one slips and the other holds.

An episode is either plan of a pair, by the toss of a coin, so what the two share says nothing of its label.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from vtsim.scene.bullet import GRAVITY
from vtsim_envs.core import Env
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.slip_labels import STABLE_TILT
from vtsim_envs.generation.slip_plan import FINAL_FORCE, MAX_FORCE, SlipPlan, play

# Levels, steps and gaps are natural logarithms of ratios.
_LEAST_STEP, _MOST_STEP, _WIDEST_GAP = 0.15, 1.4, 1.6
_FORCE_SHARE = 0.3  # of the drawn step, where the force differs, since that shows in the first frame
_GROWTH = 1.3  # of the step at each trial
_FRICTIONS = 0.2, 2.5  # from a dusty gel to a clean one on glass
_PATCH_RADIUS = 0.0035  # m, typical
_STEADY_LEVER = 0.0028  # m: torque over grip force, under which most gels twist by less than 6 degrees
_STIFFER = 1.6
_SURELY = 0.97  # of the tilt that a stable grasp may have
_PLAINLY = 2.0  # times the shift or the turn that a stable grasp may have
_SHORT_LIFT = 0.005  # m


class Pair(NamedTuple):
    slipping: SlipPlan
    holding: SlipPlan


class _Outcome(Enum):
    HOLDS = auto()
    SLIPS = auto()
    TWISTS = auto()  # too far against the hand, without slip
    DOUBTFUL = auto()


@dataclass(frozen=True, eq=False)
class Ladder:
    """Plans that differ from `middle` in friction; or, where that is stated, in grip force."""

    middle: SlipPlan  # about on the point of slipping
    step: float  # between the first two that are tried
    by_friction: bool

    @classmethod
    def drawn(cls, plan: SlipPlan, rng: np.random.Generator) -> "Ladder":
        """Coulomb's law gives the middle's force. Most steps are small, as in real recordings."""
        grasp, extra = plan.grasp, (_MOST_STEP - _LEAST_STEP) * rng.random() ** 3
        by_friction = grasp.object.soft is None and "friction" not in grasp.object.stated
        lever, final = abs(grasp.centre_of_mass[1] - grasp.site.y), FINAL_FORCE.get(plan.control, 1.0)
        limit = (
            1.25 * grasp.mass * GRAVITY / 2 * math.hypot(1, lever / _PATCH_RADIUS)
        )  # N, friction times force
        limit /= final ** (1 if plan.control == "loosening" else 0.1)
        if by_friction:  # far off centre, only a firm grip on little friction keeps the gels from twisting
            steady = grasp.mass * GRAVITY * lever / _STEADY_LEVER / final
            friction = min(grasp.friction * log_uniform(rng, 0.7, 1.45), limit / (steady + 1e-9))
            grasp = replace(grasp, friction=float(np.clip(friction, *_FRICTIONS)))
        middle = replace(plan, grasp=grasp, force=min(limit / grasp.friction, MAX_FORCE))
        return cls(middle, _LEAST_STEP + extra * (1 if by_friction else _FORCE_SHARE), by_friction)

    def plan(self, level: float) -> SlipPlan:
        """Firmer than the middle at a level above 0, as far as the gripper and friction allow."""
        plan, factor = self.middle, math.exp(level)
        if not self.by_friction:
            return replace(plan, force=min(plan.force * factor, MAX_FORCE))
        friction = float(np.clip(plan.grasp.friction * factor, *_FRICTIONS))
        return replace(plan, grasp=replace(plan.grasp, friction=friction))

    def _stiffer(self) -> "Ladder | None":
        """More force on less friction: as near to slipping, with wider contacts that twist less."""
        plan = self.middle
        force, friction = plan.force * _STIFFER, plan.grasp.friction / _STIFFER
        middle = replace(plan, force=force, grasp=replace(plan.grasp, friction=friction))
        return replace(self, middle=middle) if force <= MAX_FORCE and friction > 1.5 * _FRICTIONS[0] else None

    def guess(self) -> Pair:
        """A wide pair, without trials."""
        return Pair(self.plan(-_MOST_STEP / 2), self.plan(_MOST_STEP / 2))

    def search(self, env: Env, **options: Any) -> Pair | None:
        """Try firmer plans until one holds, and weaker ones until one slips. None if they lie far apart.

        `env` runs a `LiftTrial`, whose other `options` these are.
        """
        levels: dict[_Outcome, float] = {}  # of the last trial with each outcome
        for way, wanted, other in ((1, _Outcome.HOLDS, _Outcome.SLIPS), (-1, _Outcome.SLIPS, _Outcome.HOLDS)):
            level, step = way * self.step / 2, self.step
            while wanted not in levels:
                if abs(level) > _WIDEST_GAP or abs(level - levels.get(other, 0.0)) > _WIDEST_GAP:
                    return None
                outcome = _outcome(env, self.plan(level), **options)
                if outcome is _Outcome.TWISTS and way > 0:
                    if self.by_friction:  # more friction would twist the gels no less
                        return stiffer.search(env, **options) if (stiffer := self._stiffer()) else None
                    step = max(step, _MOST_STEP / 3)
                levels[outcome] = level
                level, step = level + way * step, step * _GROWTH
        return Pair(self.plan(levels[_Outcome.SLIPS]), self.plan(levels[_Outcome.HOLDS]))


def _outcome(env: Env, plan: SlipPlan, **options: Any) -> _Outcome:
    """A slip has a frame of slip, and goes past a stable grasp's limits; well past, if the lift allows."""
    least = _PLAINLY if plan.lift.height(env.config.lifting_time) > _SHORT_LIFT else 1.0
    if any(env.meter.slipped and env.meter.excess > least for _ in play(env, plan=plan, **options)):
        return _Outcome.SLIPS
    if env.meter.slipped or not env.meter.in_place:
        return _Outcome.DOUBTFUL
    return _Outcome.HOLDS if env.meter.largest_tilt < _SURELY * STABLE_TILT else _Outcome.TWISTS
