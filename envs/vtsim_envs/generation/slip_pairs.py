"""Pairs of plans that differ in one number, of which one slips and the other holds.

An episode is either plan of a pair, by the toss of a coin, so what the two share says nothing of its label.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from vtsim.scene.bullet import GRAVITY
from vtsim_envs.core import Env
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.grasps import Grasp
from vtsim_envs.core.slip_labels import STABLE_TILT
from vtsim_envs.generation.slip_plan import FINAL_FORCE, MAX_FORCE, SlipPlan, play

# Margins and strides are natural logarithms of ratios.
_LEAST_MARGIN, _MOST_MARGIN = 0.06, 0.7
_FORCE_SHARE = 0.5  # of the drawn margin, where the force differs: that shows in the first frame
_FRICTIONS = 0.2, 2.5  # from a dusty gel to a clean one on glass
_STRIDE, _ROUNDS = 0.2, 7
_PATCH_RADIUS = 0.0035  # m, typical
_PLAINLY = 2.0  # times the shift or the turn that a stable grasp may have
_SHORT_LIFT = 0.005  # m
_LOOSEST = 3.0  # times less than the first force
_STIFFER = 1.6  # the rise in force that answers a gel which twists too far


class Search(NamedTuple):
    slipping: SlipPlan
    holding: SlipPlan
    found: bool  # whether trials showed each to do as it is called; if not, they are a guess


def _friction_is_free(grasp: Grasp) -> bool:
    return grasp.object.soft is None and "friction" not in grasp.object.stated


@dataclass(frozen=True, eq=False)
class Pair:
    """Two plans at a `margin` to either side of `middle`: in friction, or where that is given, in force."""

    middle: SlipPlan
    margin: float

    @classmethod
    def drawn(cls, plan: SlipPlan, rng: np.random.Generator) -> "Pair":
        """Most margins are narrow, as in real recordings. Coulomb's law gives a first force."""
        grasp, extra = plan.grasp, (_MOST_MARGIN - _LEAST_MARGIN) * rng.random() ** 3
        if _friction_is_free(grasp):
            grasp = replace(grasp, friction=grasp.friction * log_uniform(rng, 0.7, 1.45))
        else:
            extra *= _FORCE_SHARE
        lever = grasp.centre_of_mass[1] - grasp.site.y
        force = 1.25 * grasp.mass * GRAVITY / (2 * grasp.friction) * math.hypot(1, lever / _PATCH_RADIUS)
        force /= FINAL_FORCE.get(plan.control, 1.0) ** (1 if plan.control == "loosening" else 0.1)
        return cls(replace(plan, grasp=grasp, force=min(force, MAX_FORCE)), _LEAST_MARGIN + extra)

    def plan(self, side: int) -> SlipPlan:
        """The weaker plan for a `side` of -1, and the firmer one for 1."""
        plan, factor = self.middle, math.exp(side * self.margin)
        if not _friction_is_free(plan.grasp):
            return replace(plan, force=min(plan.force * factor, MAX_FORCE))
        friction = min(max(plan.grasp.friction * factor, _FRICTIONS[0]), _FRICTIONS[1])
        return replace(plan, grasp=replace(plan.grasp, friction=friction))

    def stiffer(self) -> "Pair | None":
        """A pair as near to slipping, whose wider contacts twist less: more force, on less friction."""
        plan = self.middle
        force, friction = plan.force * _STIFFER, plan.grasp.friction / _STIFFER**1.2  # the radius grows too
        if force > MAX_FORCE or not _friction_is_free(plan.grasp) or friction < 1.5 * _FRICTIONS[0]:
            return None
        return Pair(replace(plan, force=force, grasp=replace(plan.grasp, friction=friction)), self.margin)


def _slips(env: Env, plan: SlipPlan, **options: Any) -> bool:
    """Whether the object has a frame of slip, and goes past a stable grasp's limits, well past if it can."""
    least = _PLAINLY if plan.lift.height(env.config.lifting_time) > _SHORT_LIFT else 1.0
    return any(env.meter.slipped and env.meter.excess > least for _ in play(env, plan=plan, **options))


def _holds(env: Env, **options: Any) -> bool:
    return all(tick < 0 or env.meter.stable for tick in play(env, **options))


def search(pair: Pair, env: Env, **options: Any) -> Search:
    """Try other forces, as a person would, until the weaker plan slips and the firmer one holds.

    `env` runs a `LiftTrial`, whose other `options` these are.
    """
    stride, last, overshot = max(_STRIDE, pair.margin), 0, False
    least, widest = pair.middle.force / _LOOSEST, replace(pair, margin=_MOST_MARGIN)
    for _ in range(_ROUNDS):
        if not _slips(env, plan=pair.plan(-1), **options):
            way = -1
        elif _holds(env, plan=pair.plan(1), **options):
            return Search(pair.plan(-1), pair.plan(1), True)
        elif env.meter.largest_tilt < STABLE_TILT:
            way = 1
        elif stiffer := pair.stiffer():
            pair = stiffer
            continue
        else:
            break
        overshot |= way == -last
        stride *= 0.5 if overshot else 1.5 ** abs(last)
        force = min(pair.middle.force * math.exp(way * stride), MAX_FORCE)
        if force < least:  # the shape holds it, as a taper wedges
            break
        # Between slipping and holding lies a band of doubtful outcomes, which the margin must span.
        pair, last = Pair(replace(pair.middle, force=force), pair.margin + 0.03 * overshot), way
    return Search(widest.plan(-1), widest.plan(1), False)
