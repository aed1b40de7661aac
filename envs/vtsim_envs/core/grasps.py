"""Drawing a grasp from above, and setting it up in a world."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.geometry.poses import ORIGIN, UNTURNED, Vector, pose_matrix, quaternion_of, transformed, turned
from vtsim.objects import NAMES, ObjectModel, object_model
from vtsim.objects.meshes import GRASP_FRICTIONS, GRASP_MASSES, load_mesh
from vtsim.objects.notes import warn_about
from vtsim.objects.silhouette import LOWEST, MAX_WIDTH, Site
from vtsim.objects.soft import posed_as_its_file
from vtsim.objects.stances import CENTRED, Stance
from vtsim.ripple import FLAT, Ripple
from vtsim.robots import Robot, find_robot
from vtsim.robots.kinematics import kinematics_of
from vtsim.scene import World
from vtsim.scene.bullet import GRAVITY
from vtsim.soft import SoftObject, soft_object
from vtsim.soft.catalogue import is_soft
from vtsim_envs.core.draws import log_uniform

CLEARANCE = 0.001  # m from each pad to the object at the start
WIDTH_UNIT = 0.11  # m, the width that `proprio` shows as 1 on any robot
FRICTION_SPREAD = 0.85, 1.18  # times an object's typical friction
_TRIES = 200
_SPREAD = 0.45  # of the grasps of a user's object, which are anywhere along it and not at its centre of mass
_FIRM, _PATCH_RADIUS = 25.0, 0.005  # N a pad, and m: a grip and a contact that should hold any drawn grasp


@dataclass(frozen=True, eq=False)
class Grasp:
    """All that decides a grasp's physics, apart from the robot, the sensor and the commands.

    `site` and `centre_of_mass` are in the table's frame, in which the object stands on z = 0, to be gripped
    along x. An object of the catalogue is modelled in that frame.
    """

    object: ObjectModel
    site: Site
    mass: float  # kg
    friction: float  # between pad and object
    centre_of_mass: Vector  # m
    yaw: float = 0.0  # rad by which the object is turned from square with the pads
    patchiness: Ripple = FLAT  # the share by which friction differs, against metres over the surface
    table_from_model: np.ndarray = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        check_range("mass", self.mass, *GRASP_MASSES, "kg")
        check_range("friction", self.friction, *GRASP_FRICTIONS)

    @cached_property
    def table_from_object(self) -> np.ndarray:
        return self.object.object_pose(self.table_from_model)

    def friction_factor(self, point: np.ndarray) -> float:
        """At a point of the object's frame. It is 1 at the site, and varies along a slant to the table."""
        point = transformed(self.table_from_object, point)
        return max(1 + self.patchiness(0.6 * (point[1] - self.site.y) + 0.8 * (point[2] - self.site.z)), 0.1)

    def place(self, world: World) -> int:
        """Stand the object between the open fingers, follow its grasp, and return its number."""
        pivot = np.array(self.site[:3])
        world.arm.place(pivot, UNTURNED)
        world.gripper.move(self.site.width + 2 * CLEARANCE, world.gripper.max_force)
        turn = turned(UNTURNED, (0, 0, self.yaw))
        world_from_table = pose_matrix(pivot - pose_matrix(ORIGIN, turn)[:3, :3] @ pivot, turn)
        world_from_object = world_from_table @ self.table_from_object
        upright = np.array_equal(self.table_from_object[:3, :3], np.eye(3))
        body = world.add(
            self.object,
            world_from_object[:3, 3],
            turn if upright else quaternion_of(world_from_object),
            mass=self.mass,
            friction=self.friction,
            centre_of_mass=transformed(np.linalg.inv(self.table_from_object), np.array(self.centre_of_mass)),
            friction_map=None if self.patchiness == FLAT else self.friction_factor,
        )
        world.follow(body)
        world.gripper.state.started = True  # so that the next `move` takes its time
        return body


def find_object(
    name: str | Path | SoftObject, rng: np.random.Generator | None = None, given: Collection[str] = ()
) -> ObjectModel:
    """An object to grasp, by name or from a file. With `rng`, a soft one is a new instance.

    What is assumed of a file is a warning, but for a mass or a friction that is `given` elsewhere.
    """
    if isinstance(name, SoftObject) or is_soft(name):
        soft = soft_object(name) if rng is None else soft_object(name).instance(rng)
        model = posed_as_its_file(object_model(soft))
        if not len(model.silhouette.sites):
            raise InputError(
                f"{model.name} can't be grasped: it has no sides under {MAX_WIDTH * 1e3:g} mm apart "
                f"along x, at least {LOWEST * 1e3:g} mm above the table"
            )
        return model
    if name in NAMES or not Path(name).suffix:
        return object_model(str(name))
    warn_about(model := load_mesh(name).object, given)
    return model


def _widest(robot: str | Robot) -> float:
    return kinematics_of(find_robot(robot)).stroke - 2 * CLEARANCE


def stand(
    model: ObjectModel, robot: str | Robot, rng: np.random.Generator | None = None, lever: float = CENTRED
) -> Stance:
    """The object on the table, with the sites that fit between the robot's fingers.

    A user's object takes its best stance; or, with `rng`, any with a site within `lever` (m) of its centre.
    """
    stances, widest = model.stances, _widest(robot)
    if stances is None:
        outline = model.silhouette
        whole = Stance(np.eye(4), outline.centroid, outline.top, outline.sites)
        stance: Stance | None = whole.where(whole.sites[:, 3] <= widest)
    else:
        stance = stances.best(widest) if rng is None else stances.drawn(rng, lever, widest)
    if stance is None or not len(stance.sites):
        every = stances.in_order() if stances else [whole]
        raise InputError(
            f"{model.name} is {1e3 * min(one.sites[:, 3].min() for one in every):.0f} mm wide where it is "
            f"held, and this robot takes {1e3 * widest:.0f} mm at most"
        )
    return stance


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
    """Draw a grasp, and the mass and the friction unless the user stated them.

    `offset` (m) is from the centre of mass along the pads. Left out, about a third of grasps have one; on a
    user's object those are spread over all its sites, and its resting pose and turn are drawn too.
    """
    mass = model.mass * log_uniform(rng, 0.75, 1.33)
    friction = model.friction * log_uniform(rng, *FRICTION_SPREAD)
    lever = rng.uniform(0.004, 0.025) * rng.choice([-1, 1]) if rng.random() < 0.35 else rng.normal(0, 0.001)
    sink, yaw = rng.uniform(0.006, 0.035), math.radians(rng.uniform(-1.5, 1.5))
    exact = ("mass", "friction") if nominal or model.soft else model.stated  # a soft instance is drawn
    mass = model.mass if "mass" in exact else mass
    friction = model.friction if "friction" in exact else friction
    if offset is not None:
        check_range("offset", offset, -0.2, 0.2, "m")
    if nominal:
        stance = stand(model, robot)
        x, y, z = stance.centre
        site = stance.site_near(y + (offset or 0), max(stance.top - 0.025, z), squarest=True)
        centre = (x, y, z) if has_stated_centre(model) else (site.x, site.y - (offset or 0), z)
        return Grasp(model, site, mass, friction, centre, table_from_model=stance.table_from_model)
    if model.stances is None:
        stance = stand(model, robot)
        x, y, z = model.centre_of_mass or (stance.centre + model.ballast).tolist()
    else:
        stance, lever = _spread(model, rng, robot) if offset is None else (stand(model, robot), offset)
        x, y, z = stance.centre.tolist()
    site = stance.site_near(y + (lever if offset is None else offset), stance.top - sink)
    patchiness = Ripple.drawn(rng, rng.uniform(0.02, 0.1), 0.005, 0.05)
    return Grasp(model, site, mass, friction, (x, y, z), yaw, patchiness, stance.table_from_model)


def has_stated_centre(model: ObjectModel) -> bool:
    """Whether a rigid object's file gives its centre of mass, which no grasp may then move."""
    return model.soft is None and model.centre_of_mass is not None


def _spread(model: ObjectModel, rng: np.random.Generator, robot: str | Robot) -> tuple[Stance, float]:
    """A stance of a user's object, and a lever (m): about nought, or any at which a firm grip holds it."""
    if rng.random() > _SPREAD:
        return stand(model, robot, rng), rng.normal(0, 0.001)
    reach = max(_PATCH_RADIUS * 2 * model.friction * _FIRM / (model.mass * GRAVITY), CENTRED)
    stance = stand(model, robot, rng, reach)
    levers = np.unique(stance.levers)
    return stance, float(rng.choice(levers[np.abs(levers) <= max(reach, np.abs(levers).min())]))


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
