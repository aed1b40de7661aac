"""Drawing an episode: its object, its disturbances, and the force that they call for."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from vtsim.data.splits import split_names
from vtsim.errors import check_range
from vtsim.hardware.grippers import FORCE_RANGES
from vtsim.objects.catalogue import NAMES
from vtsim.objects.model import ObjectModel
from vtsim.ripple import Ripple
from vtsim.robots import Robot
from vtsim.scene.bullet import GRAVITY
from vtsim.soft import catalogue
from vtsim.soft.stiffness import pad_stiffness
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.grasps import Grasp, find_object, has_stated_centre, stand
from vtsim_envs.grip.levels import SUITED, Level
from vtsim_envs.procedures import carry
from vtsim_envs.procedures.carry import RATE, TIMES, Carry, smooth_step

SPLITS = ("train", "val", "test")
SOFT_SHARE = 0.2
UNITS = {"train": range(1000), "val": range(1000, 1050), "test": range(1050, 1100)}  # of the sensor
RIGID_NAMES = split_names(NAMES, 0)
SOFT_NAMES = split_names([name for name in catalogue.NAMES if name != catalogue.WITH_METAL], 0)
_SMALL_PATCH = 0.003  # m: a pad resists turning at least as if it touched at this radius
_RESERVE = 1.5  # the gripper's most force over an episode's need, at least
_TAP_TICKS = 2


@dataclass(frozen=True, eq=False)
class GripEpisode:
    grasp: Grasp
    carry: Carry
    masses: np.ndarray  # (ticks,), kg
    taps: np.ndarray  # (ticks,), N downwards
    strength: float  # N a pad, beyond which it is crushed
    stiffness: float  # N/m of closure between flat pads; infinite if it is rigid
    typical_mass: float  # kg, of its kind, before any filling
    fill_tick: int  # the last before the pouring starts

    def loads(self) -> tuple[np.ndarray, np.ndarray]:
        """At each tick, the force (N) along the pads and the torque (N m) that hold it in the air."""
        _, across, up = (self.masses[:, None] * (self.carry.acceleration + (0, 0, GRAVITY))).T
        _, y, z = np.subtract(self.grasp.centre_of_mass, self.grasp.site[:3])
        return np.hypot(across, up + self.taps), np.abs(y * (up + self.taps) - z * across)


def least_force(load: Any, torque: Any, friction: float, radius: float) -> Any:
    """Newtons a pad, from the ellipsoidal limit surface of two patches of this mean `radius`."""
    return (load**2 + (torque / radius) ** 2) ** 0.5 / (2 * friction)


def draw_name(rng: np.random.Generator, split: str, soft_share: float) -> str:
    names = (SOFT_NAMES if rng.random() < soft_share else RIGID_NAMES)[split]
    return names[rng.integers(len(names))]


@cache
def _soft(name: str) -> ObjectModel:
    return find_object(name)


@cache
def _stiffness(name: str) -> float:
    return pad_stiffness(catalogue.soft_object(name))


def draw_episode(
    rng: np.random.Generator, gripper: str, robot: Robot, level: Level, pinned: dict[str, Any]
) -> GripEpisode:
    """`pinned` has the `object`, and any of `carry`, `mass`, `friction`, `strength` and `nominal`."""
    source, forces, nominal = pinned["object"], FORCE_RANGES[gripper], bool(pinned.get("nominal"))
    named = isinstance(source, str) and source in catalogue.NAMES
    body = _soft(source) if named else find_object(source, given=("mass", "friction"))  # drawn below
    pinned = {name: getattr(body, name) for name in body.stated} | pinned
    lightest, heaviest = SUITED[gripper].masses
    typical = lightest * (heaviest / lightest) ** (zlib.crc32(body.name.encode()) / 2**32)
    typical = body.mass if "mass" in body.stated else typical
    mass, friction = typical * log_uniform(rng, 0.7, 1.4), log_uniform(rng, *level.friction)
    lever, headroom = np.clip(rng.normal(), -2, 2) * level.lever, log_uniform(rng, *level.headroom)
    path = Carry(
        rng.uniform(0.04, 0.06), rng.uniform(*level.distance) * rng.choice([-1, 1]), rng.uniform(*level.arc)
    )
    start = rng.uniform(carry.HOLD + 0.1, carry.HOLD + 0.35)
    filled = 1 + rng.uniform(*level.fill) * smooth_step(TIMES, start, start + rng.uniform(0.5, 0.9))
    taps = np.zeros(len(TIMES))
    for tick in rng.integers(int(carry.CARRY * RATE), int((carry.LOWER + 0.3) * RATE), level.taps):
        taps[tick : tick + _TAP_TICKS] = rng.uniform(*level.tap) * GRAVITY
    patchiness, strain = Ripple.drawn(rng, 0.02, 0.005, 0.05), log_uniform(rng, 0.03, 0.2)
    stance = stand(body, robot)
    across, middle, height = stance.centre.tolist()
    site = stance.site_near(middle, height, squarest=True)
    if nominal:
        mass, friction, lever, patchiness = typical, math.sqrt(math.prod(level.friction)), 0.0, Ripple()
        path, filled, taps = Carry(), np.ones(len(TIMES)), 0 * taps
    path = pinned.get("carry") or path

    def weighing(mass: float) -> tuple[GripEpisode, float]:
        centre = (across, middle, height) if has_stated_centre(body) else (site.x, site.y - lever, height)
        grip, pose = pinned.get("friction", friction), stance.table_from_model
        grasp = Grasp(body, site, mass, grip, centre, patchiness=patchiness, table_from_model=pose)
        masses = mass * filled
        episode = GripEpisode(
            grasp, path, masses, masses * taps, math.inf, math.inf, typical, int(start * RATE)
        )
        return episode, float(least_force(*episode.loads(), grasp.friction, _SMALL_PATCH).max())

    episode, need = weighing(pinned.get("mass", mass))
    if "mass" not in pinned and need * _RESERVE > forces.high:
        episode, need = weighing(mass * forces.high / (need * _RESERVE))
    strength = pinned.get("strength", headroom * max(need, forces.low))
    check_range("strength", strength, 0, math.inf, "N")
    if body.soft is None:
        return replace(episode, strength=strength)
    if not named:  # a user's own stays as it is
        return replace(episode, strength=strength, stiffness=pad_stiffness(body.soft))
    # It is made stiff enough to reach its strength before it is squeezed flat.
    factor = max(min(strength, forces.high) / (strain * site.width) / _stiffness(source), 1.0)
    grasp = replace(episode.grasp, object=body.made_of(body.soft.stiffened(factor)))
    return replace(episode, grasp=grasp, strength=strength, stiffness=factor * _stiffness(source))
