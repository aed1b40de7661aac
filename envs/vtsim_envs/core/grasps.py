"""Drawing a grasp from above, and setting it up in a world."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.geometry.poses import ORIGIN, UNTURNED, Vector, pose_matrix, turned
from vtsim.objects import NAMES, ObjectModel, object_model
from vtsim.objects.meshes import load_mesh
from vtsim.objects.silhouette import MAX_WIDTH, MIN_HEIGHT, Site
from vtsim.ripple import FLAT, Ripple
from vtsim.robots import Robot, find_robot
from vtsim.robots.kinematics import kinematics_of
from vtsim.scene import World
from vtsim.soft import SoftObject, soft_object
from vtsim.soft.catalogue import is_soft
from vtsim_envs.core.draws import log_uniform

CLEARANCE = 0.001  # m from each pad to the object at the start
WIDTH_UNIT = 0.11  # m, the width that `proprio` shows as 1 on any robot
_TRIES = 200


@dataclass(frozen=True, eq=False)
class Grasp:
    """All that decides a grasp's physics, apart from the robot, the sensor and the commands."""

    object: ObjectModel
    site: Site
    mass: float  # kg
    friction: float  # between pad and object
    centre_of_mass: Vector  # m, in the object's frame
    yaw: float = 0.0  # rad by which the object is turned from square with the pads
    patchiness: Ripple = FLAT  # the share by which friction differs, against metres over the surface

    def __post_init__(self) -> None:
        check_range("mass", self.mass, 0.005, 10, "kg")
        check_range("friction", self.friction, 0.05, 3)

    def friction_factor(self, point: np.ndarray) -> float:
        """At a point of the object's frame. It is 1 at the site, and varies along a slant to the table."""
        return max(1 + self.patchiness(0.6 * (point[1] - self.site.y) + 0.8 * (point[2] - self.site.z)), 0.1)

    def place(self, world: World) -> int:
        """Stand the object between the open fingers, follow its grasp, and return its number."""
        pivot = np.array(self.site[:3])
        world.arm.place(pivot, UNTURNED)
        world.gripper.move(self.site.width + 2 * CLEARANCE, world.gripper.max_force)
        turn = turned(UNTURNED, (0, 0, self.yaw))
        body = world.add(
            self.object,
            pivot - pose_matrix(ORIGIN, turn)[:3, :3] @ pivot,
            turn,
            mass=self.mass,
            friction=self.friction,
            centre_of_mass=self.centre_of_mass,
            friction_map=None if self.patchiness == FLAT else self.friction_factor,
        )
        world.follow(body)
        world.gripper.state.started = True  # so that the next `move` takes its time
        return body


def find_object(name: str | Path | SoftObject, rng: np.random.Generator | None = None) -> ObjectModel:
    """By name or from a file, stood up to be grasped. With `rng`, a soft one is a new instance."""
    if isinstance(name, SoftObject) or is_soft(name):
        model = object_model(soft_object(name) if rng is None else soft_object(name).instance(rng))
        if not len(model.silhouette.sites):
            raise InputError(
                f"{model.name} can't be grasped: it has no sides under {MAX_WIDTH * 1e3:g} mm apart "
                f"along x, at least {MIN_HEIGHT * 1e3:g} mm above the table"
            )
        return model
    return load_mesh(name).object if name not in NAMES and Path(name).suffix else object_model(str(name))


def _widest(robot: str | Robot) -> float:
    return kinematics_of(find_robot(robot)).stroke - 2 * CLEARANCE


def site_near(model: ObjectModel, y: float, z: float, robot: str | Robot, squarest: bool = False) -> Site:
    """The site nearest to a wish, among those that fit between the robot's fingers."""
    if (site := model.silhouette.site_near(y, z, squarest, _widest(robot))) is None:
        raise InputError(
            f"{model.name} is {1e3 * model.silhouette.sites[:, 3].min():.0f} mm wide where it is held, "
            f"and this robot takes {1e3 * _widest(robot):.0f} mm at most"
        )
    return site


@cache
def _narrowest(name: str) -> float:
    return float(find_object(name).silhouette.sites[:, 3].min())


def draw_fitting(draw_name: Callable[[], str], robot: str | Robot) -> str:
    """Draw names until one's object fits between the robot's fingers, or give up with the last."""
    for _ in range(_TRIES):
        name = draw_name()
        if _widest(robot) >= MAX_WIDTH or _narrowest(name) <= _widest(robot):
            break
    return name


def draw_grasp(
    model: ObjectModel,
    rng: np.random.Generator,
    nominal: bool = False,
    offset: float | None = None,
    robot: str | Robot = "wsg50",
) -> Grasp:
    """`offset` (m) is from the centre of mass along the pads; left out, about a third of grasps have one."""
    mass, friction = model.mass * log_uniform(rng, 0.75, 1.33), model.friction * log_uniform(rng, 0.85, 1.18)
    lever = rng.uniform(0.004, 0.025) * rng.choice([-1, 1]) if rng.random() < 0.35 else rng.normal(0, 0.001)
    sink, yaw = rng.uniform(0.006, 0.035), math.radians(rng.uniform(-1.5, 1.5))
    if model.soft is not None:
        mass, friction = model.mass, model.friction  # its instance is already drawn
    if offset is not None:
        check_range("offset", offset, -0.2, 0.2, "m")
    top, centroid = model.silhouette.top, model.silhouette.centroid
    if nominal:
        site = site_near(
            model, centroid[1] + (offset or 0), max(top - 0.025, centroid[2]), robot, squarest=True
        )
        return Grasp(model, site, model.mass, model.friction, (site.x, site.y - (offset or 0), centroid[2]))
    x, y, z = model.centre_of_mass or (centroid + model.ballast).tolist()
    site = site_near(model, y + (lever if offset is None else offset), top - sink, robot)
    return Grasp(
        model, site, mass, friction, (x, y, z), yaw, Ripple.drawn(rng, rng.uniform(0.02, 0.1), 0.005, 0.05)
    )


def grasp_info(world: World, body: int) -> dict[str, Any]:
    state = world.grasp
    return {
        "slip": state.slip,
        "width": world.gripper.width,
        "normal_force": state.normal_force.copy(),
        "shear_force": state.shear_force.copy(),
        "torque": state.torque.copy(),
        "stick_fraction": state.stick_fraction.copy(),
        "object": world.body(body).model.name,
        "mass": float(world.mass(body)),
        "friction": float(world.body(body).friction),
    }
