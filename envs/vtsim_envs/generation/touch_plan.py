"""Drawing a touch that the sensor has room for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.spatial.transform import Rotation

from vtsim.geometry.poses import pose_matrix
from vtsim.geometry.surface import Surface
from vtsim.tactile import TactileSensor
from vtsim.tactile.housing import BACK, FirstTouch, Housing
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.generation.touch_config import TouchConfig
from vtsim_envs.generation.touch_sites import Site, SurfaceSites, TipSites

STANDOFF = 3e-4  # m between the gel and the object in the first frame
_SITES, _CHOOSY = 600, 20  # sites tried in all, and those at which a very small roll is refused
_AIMS = 3  # tried at each site
_AIM_SPREAD = 0.35  # of the image's half-sides, within which the site lies
_CENTRAL = 0.72  # the `off_centre` up to which a first touch is in view. A flat, full contact has 2/3.
_LEAST_ROLL = 0.05  # rad
_LONGEST_SLIDE = 0.5  # of the image's side along it
_SCALES = (1, 0.75, 0.55, 0.4, 0.3, 0.2, 0.12, 0.05, 0.01, 0.003)  # tried in turn, for the tilt and the roll


@dataclass(frozen=True, eq=False)
class TouchPlan:
    motion: str
    start: np.ndarray  # (4, 4): the sensor in the object's frame, `STANDOFF` short of touching
    force: float  # N
    travel: float  # m of a slide, or rad of a twist or a roll
    heading: np.ndarray  # (3,) in the sensor's frame: a slide's direction, or the axis of a twist or a roll
    tilt: float  # rad between the sensor's axis and the site's normal, halfway through the motion

    def move(self, share: float, contact: np.ndarray, dome_radius: float) -> np.ndarray:
        """The sensor's new pose in its last one's frame, after this `share` of the travel.

        It turns about the `contact` point, and twists about the dome's normal there.
        """
        if self.motion == "slide":
            return pose_matrix(share * self.travel * self.heading)
        axis = self.heading
        if self.motion == "twist":
            axis = axis[2] * np.array([contact[0] / dome_radius, contact[1] / dome_radius, 1])
        return _turn(share * self.travel * axis / math.hypot(*axis), contact)


def _turn(rotation: np.ndarray, centre: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(rotation).as_matrix()
    pose[:3, 3] = centre - pose[:3, :3] @ centre
    return pose


def _level(rng: np.random.Generator) -> np.ndarray:
    """A unit vector in the gel's plane."""
    angle = rng.uniform(0, math.tau)
    return np.array([math.cos(angle), math.sin(angle), 0])


def _facing(site: Site, rng: np.random.Generator) -> np.ndarray:
    """The sensor square on to a site and centred on it, at any angle about its axis."""
    x = np.cross(site.normal, rng.normal(size=3))
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3] = np.column_stack([x, np.cross(x, site.normal), -site.normal, site.point])
    return pose


class TouchPlanner:
    """Finds starts from which the contact stays in view, and the housing clear of the object."""

    def __init__(
        self, config: TouchConfig, sensor: TactileSensor, surface: Surface, sites: SurfaceSites | TipSites
    ) -> None:
        self._config, self._sensor, self._surface, self._sites = config, sensor, surface, sites
        self.housing = Housing(sensor.gel, sensor.size)
        self._half = np.array([sensor.size[1] / 2, sensor.size[0] / 2, 0])

    def plans(self, motion: str, first: float, rng: np.random.Generator) -> Iterator[TouchPlan]:
        """A few for each site that can be reached. `first` chooses the first site."""
        force = log_uniform(rng, *self._config.force)
        for count, site in enumerate(islice(self._sites.draw(first, rng), _SITES)):
            if self._sites.is_outside(site.point + BACK / 4 * site.normal):
                for _ in range(_AIMS):
                    if plan := self._plan(motion, site, force, _LEAST_ROLL * (count < _CHOOSY), rng):
                        yield plan

    def _plan(
        self, motion: str, site: Site, force: float, least_roll: float, rng: np.random.Generator
    ) -> TouchPlan | None:
        config, facing = self._config, _facing(site, rng)
        aim = _AIM_SPREAD * self._half * rng.uniform(-1, 1, 3)
        lean, tilt, heading = _level(rng), rng.uniform(*config.tilt), _level(rng)
        travel = 0.0 if motion == "press" else rng.uniform(*getattr(config, motion))
        if motion == "slide":
            travel = min(travel, 2 * _LONGEST_SLIDE / float(self.housing.off_centre(heading[:2])))
        elif motion == "twist":
            heading = np.array([0, 0, rng.choice([-1.0, 1.0])])
        for scale in _SCALES:
            if motion == "roll" and travel * scale < min(least_roll, config.roll[0]):
                break
            middle = facing @ _turn(tilt * scale**2 * lean, np.zeros(3)) @ pose_matrix(-aim * scale)
            plan = TouchPlan(
                motion, middle, force, travel * (scale if motion == "roll" else 1), heading, tilt * scale**2
            )
            if (start := self._start(plan)) is not None:
                return replace(plan, start=start)
        return None

    def _start(self, halfway: TouchPlan) -> np.ndarray | None:
        """The first pose of the motion whose middle is at `halfway.start`, if both of its ends have room."""
        pose, dome = halfway.start, self._sensor.gel.dome_radius
        if (touch := self._touch(pose)) is None:
            return None
        if halfway.motion in ("slide", "roll"):
            point = touch.point
            for share in (0.5, -0.5):
                pose = halfway.start @ halfway.move(share, point, dome)
                if (touch := self._touch(pose)) is None:
                    return None
        return np.asarray(pose @ pose_matrix((0, 0, touch.gap - STANDOFF)))

    def _touch(self, object_from_sensor: np.ndarray) -> FirstTouch | None:
        """The first touch, if that is in view and the housing is then clear."""
        sensor_from_object = np.linalg.inv(object_from_sensor)
        touch = self.housing.first_touch(self._surface, sensor_from_object)
        if touch is None or touch.off_centre > _CENTRAL:
            return None
        sensor_from_object[2, 3] -= touch.gap
        return None if self.housing.collides(self._surface, sensor_from_object) else touch
