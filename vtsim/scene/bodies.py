"""The objects in a world, and the table."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral
from typing import Any

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.geometry.poses import (
    REACH,
    Quaternion,
    Vector,
    as_quaternion,
    as_vector,
    pose_matrix,
    quaternion_of,
    transformed,
)
from vtsim.geometry.surface import Patch, Surface
from vtsim.objects import ObjectModel
from vtsim.scene.bullet import MARGIN, Client, pybullet
from vtsim.scene.multibody import (
    FRICTION,
    BulletLink,
    Group,
    create_body,
    one_point_link,
    piece_link,
    principal,
)
from vtsim.soft.body import SoftBody

LIGHTEST, HEAVIEST = 0.001, 100.0  # kg
_TABLE = (np.indices((2, 2, 2)).reshape(3, -1).T - (0.5, 0.5, 1)) * (2 * REACH, 2 * REACH, 1)  # its corners


@dataclass(frozen=True, eq=False)
class Body:
    """An object as it was added to a world."""

    model: ObjectModel
    position: Vector  # of its model's frame
    orientation: Quaternion
    mass: float  # kg
    friction: float  # against a gel
    centre_of_mass: Vector  # m, in that frame
    fixed: bool = False
    friction_map: Callable[[np.ndarray], float] | None = None  # a factor at each point of the object's frame

    def __post_init__(self) -> None:
        check_range("mass", self.mass, LIGHTEST, HEAVIEST, "kg")
        check_range("friction", self.friction, 0.01, 3)

    @cached_property
    def inertial_from_object(self) -> np.ndarray:
        """Bullet's frame for it is at its centre of mass, along its principal axes."""
        pose = np.eye(4)
        pose[:3] = np.column_stack([principal(self.model.solid.inertia)[1], self.centre_of_mass])
        return np.linalg.inv(pose)

    @cached_property
    def moments(self) -> np.ndarray:
        """Its principal moments of inertia, for each kilogram (m^2)."""
        return np.maximum(principal(self.model.solid.inertia)[0], 1e-7)


def placement(
    model: ObjectModel, position: Any, orientation: Any, centre_of_mass: Any
) -> tuple[Vector, Quaternion, Vector]:
    """A `Body`'s position, orientation and centre of mass, from those of the object's own frame."""
    turn, shift = as_quaternion("orientation", orientation), model.model_from_object
    reach = REACH if shift is None else REACH + float(np.linalg.norm(shift[:3, 3]))
    position = as_vector("position", position, reach)
    centre = None if centre_of_mass is None else as_vector("centre_of_mass", centre_of_mass, reach)
    if shift is not None:
        world_from_model = pose_matrix(position, turn) @ np.linalg.inv(shift)
        position = as_vector("the place of the object's shape", world_from_model[:3, 3].tolist())
        turn, centre = quaternion_of(world_from_model), centre and tuple(transformed(shift, np.array(centre)))
    return position, turn, as_vector("centre_of_mass", centre or model.centre_of_mass or model.solid.centroid)


def own_mass(model: ObjectModel, fixed: bool) -> float:
    """An assumed mass is brought within the limits. A free object's stated one is never changed."""
    return model.mass if "mass" in model.stated and not fixed else min(max(model.mass, LIGHTEST), HEAVIEST)


def create_object(client: Client, body: Body) -> int:
    pose = pose_matrix(body.position, body.orientation) @ np.linalg.inv(body.inertial_from_object)
    position, orientation = pose[:3, 3].tolist(), quaternion_of(pose)
    solid, frame = body.model.solid, body.inertial_from_object
    group, convex = Group.FIXED if body.fixed else Group.FREE, len(solid.pieces) == 1
    links = [
        BulletLink(
            -1,
            position,
            orientation,
            transformed(frame, solid.hull),
            group=Group(Group.HULL * (not body.fixed) + group * convex),
            mass=body.mass * (not body.fixed),
            inertia=(body.mass * (not body.fixed) * body.moments).tolist(),
        )
    ]
    links += [piece_link(0, transformed(frame, piece), group) for piece in solid.outlines if not convex]
    for core, radius in solid.pieces:
        links.append(one_point_link(0, transformed(frame, core), Group.SKIN, body.friction, MARGIN + radius))
    return create_body(client, links)[0]


@cache
def _table_surface() -> Surface:
    corners = REACH * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    return Surface.of([Patch(corners[[[0, 1, 2], [0, 2, 3]]])])


class Bodies:
    """The table and the objects in one engine, by Bullet's numbers for them."""

    def __init__(self, client: Client, table_friction: float) -> None:
        self._client, self.table_friction = client, table_friction
        self._table_grip = table_friction / math.sqrt(FRICTION)  # Bullet multiplies it by the other's value
        self.table = create_body(
            client, [BulletLink(piece=_TABLE, group=Group.TABLE, friction=self._table_grip)]
        )[0]
        self.objects: dict[int, Body] = {}
        self.soft: dict[int, SoftBody] = {}
        self.masses: dict[int, float] = {}  # kg, of the free objects
        self._steadied: dict[int, float] = {}
        self.pushes: dict[int, tuple[Vector, Vector]] = {}  # N and N m, in the next tick

    def add(self, body: Body) -> int:
        if body.model.soft is None:
            number = create_object(self._client, body)
        else:
            soft = SoftBody(
                body.model.soft, pose_matrix(body.position, body.orientation), body.centre_of_mass, body.fixed
            )
            number = create_body(self._client, [BulletLink()])[0]  # only for its number
            self.soft[number], soft.name, soft.mass = soft, number, body.mass
        self.objects[number] = body
        if not body.fixed:
            self.masses[number] = body.mass
        return number

    def check(self, number: int, free: bool = False) -> None:
        if not isinstance(number, Integral) or number not in self.objects:
            raise InputError(f"{number!r} is not an object of this world; use what `add` returned")
        if free and self.objects[number].fixed:
            raise InputError(f"{self.objects[number].model.name} is fixed")

    def pose(self, number: int) -> np.ndarray:
        """(4, 4): its model's frame in the world."""
        if number == self.table:
            return np.eye(4)
        if number in self.soft:
            return self.soft[number].state.pose.copy()
        inertial = pose_matrix(*self._client.getBasePositionAndOrientation(number))
        return np.asarray(inertial @ self.objects[number].inertial_from_object)

    def surface(self, number: int) -> Surface:
        return _table_surface() if number == self.table else self.objects[number].model.touch

    def friction(self, number: int) -> float:
        """Against a gel."""
        return self._table_grip if number == self.table else self.objects[number].friction

    def grips(self, number: int, sensor_from_model: np.ndarray) -> list[float]:
        """The factor on its friction under the centre of each gel."""
        if number == self.table or (friction_map := self.objects[number].friction_map) is None:
            return [1.0, 1.0]
        sensor_from_object = self.objects[number].model.object_pose(sensor_from_model)
        return [friction_map(point) for point in np.linalg.inv(sensor_from_object)[:, :3, 3]]

    def set_mass(self, number: int, mass: float) -> None:
        if number in self.soft:
            self.soft[number].mass = self.masses[number] = mass
        elif mass != self.masses[number]:
            self.masses[number] = mass
            self._client.changeDynamics(
                number, -1, mass=mass, localInertiaDiagonal=self.moments(number).tolist()
            )

    def moments(self, number: int) -> np.ndarray:
        """A free rigid object's principal moments of inertia in Bullet (kg m^2)."""
        return self.masses[number] * self.objects[number].moments + self._steadied.get(number, 0.0)

    def steady(self, added: dict[int, float]) -> None:
        """Add to these objects' moments of inertia, and take away what was added to others."""
        changed, self._steadied = self._steadied | added, added
        for number in changed:
            self._client.changeDynamics(number, -1, localInertiaDiagonal=self.moments(number).tolist())

    def push(self) -> None:
        """Apply `pushes` to the rigid objects for one step."""
        for number in self.pushes.keys() - self.soft.keys():
            force, torque = self.pushes[number]
            centre = self._client.getBasePositionAndOrientation(number)[0]
            self._client.applyExternalForce(number, -1, force, centre, pybullet.WORLD_FRAME)
            self._client.applyExternalTorque(number, -1, torque, pybullet.WORLD_FRAME)
