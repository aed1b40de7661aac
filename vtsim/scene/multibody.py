"""Building a body in Bullet from links, and what may touch what.

A link has one convex shape at most: Bullet restores only one set of cached contacts for each pair of links.
"""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag, auto
from pathlib import Path

import numpy as np

from vtsim.geometry.poses import ORIGIN, UNTURNED
from vtsim.geometry.urdf import FIXED, PRISMATIC, REVOLUTE
from vtsim.scene.bullet import MARGIN, Client, pybullet

FRICTION = 0.4  # between any two things that are not gels; Bullet multiplies a value of each
_JOINT_TYPES = {
    FIXED: pybullet.JOINT_FIXED,
    REVOLUTE: pybullet.JOINT_REVOLUTE,
    PRISMATIC: pybullet.JOINT_PRISMATIC,
}
_FAR, _ASIDE = (2.0, 0.0, 0.0), (1e-6, 0.0, 0.0)  # m
_NEAR = 0.001  # m from a pad, beyond which a contact is left out of the solve


class Group(IntFlag):
    TABLE = auto()
    HULL = auto()  # a free object's convex hull, which is all that a plane can touch of it
    FREE = auto()  # a free object's pieces
    FIXED = auto()  # a fixed object's pieces, and a robot's base
    ROBOT = auto()
    PAD = auto()
    SKIN = auto()  # any object's pieces again, with their friction against a gel


NO_GROUP = Group(0)
_MEETS = {
    Group.TABLE: Group.HULL | Group.ROBOT | Group.PAD,
    Group.HULL: Group.TABLE,
    Group.FREE: Group.FREE | Group.FIXED | Group.ROBOT,
    Group.FIXED: Group.FREE | Group.ROBOT,
    Group.ROBOT: Group.TABLE | Group.FREE | Group.FIXED,
    Group.PAD: Group.TABLE | Group.SKIN,
    Group.SKIN: Group.PAD,
}


@dataclass(frozen=True, eq=False)
class BulletLink:
    parent: int = -1  # its number in the list
    position: Sequence[float] = ORIGIN  # in the parent's frame; the base's is in the world
    orientation: Sequence[float] = UNTURNED
    piece: np.ndarray | None = None  # (n, 3), in its own frame
    box: Sequence[float] | None = None  # half its sides, in place of a piece
    group: Group = NO_GROUP
    friction: float = math.sqrt(FRICTION)
    margin: float = MARGIN
    kind: str = FIXED
    axis: Sequence[float] = (0.0, 0.0, 1.0)
    mass: float = 0.0
    centre_of_mass: Sequence[float] = ORIGIN
    principal_axes: Sequence[float] = UNTURNED
    inertia: Sequence[float] = ORIGIN  # kg m^2, about those axes


def piece_link(parent: int, piece: np.ndarray, group: Group) -> BulletLink:
    """A further piece. Bullet tests bounding boxes first only if a shape is off its link's centre."""
    return BulletLink(parent, piece=piece, group=group, centre_of_mass=_ASIDE)


def one_point_link(
    parent: int, piece: np.ndarray, group: Group, friction: float, margin: float = MARGIN
) -> BulletLink:
    """A piece that touches another of its kind at one point only, so that a contact has one stiffness.

    Bullet keeps old contact points beside a new one, unless they are within 2% of the shape's reach from its
    link's centre of mass. So that centre, of no mass, is put far away.
    """
    return BulletLink(parent, piece=piece, group=group, friction=friction, margin=margin, centre_of_mass=_FAR)


def _set_group(client: Client, body: int, link: int, group: Group) -> None:
    mask = 0
    for one in group:
        mask |= _MEETS[one].value
    client.setCollisionFilterGroupMask(body, link, group.value, mask)


def _shape(client: Client, link: BulletLink, file: Path) -> int:
    if link.box is not None:
        return int(client.createCollisionShape(pybullet.GEOM_BOX, halfExtents=link.box))
    if link.piece is None or not link.group:
        return -1
    if link.group in (Group.PAD, Group.SKIN):
        return client.convex_shape(link.piece, link.margin)
    return client.polyhedron(link.piece, file)


def create_body(client: Client, links: Sequence[BulletLink]) -> tuple[int, list[int]]:
    """The body, and Bullet's number for each link. The first is the base, fixed if it has no mass."""

    def depth_first(number: int) -> list[int]:
        children = [child for child, link in enumerate(links) if link.parent == number]
        return [number, *(descendant for child in children for descendant in depth_first(child))]

    order = depth_first(0)
    numbers = (np.argsort(order) - 1).tolist()
    base, *rest = ordered = [links[number] for number in order]
    with tempfile.TemporaryDirectory() as folder:
        shapes = [_shape(client, link, Path(folder, f"{k}.obj")) for k, link in enumerate(ordered)]
        body = client.createMultiBody(
            base.mass,
            shapes[0],
            basePosition=base.position,
            baseOrientation=base.orientation,
            baseInertialFramePosition=base.centre_of_mass,
            baseInertialFrameOrientation=base.principal_axes,
            linkMasses=[link.mass for link in rest],
            linkCollisionShapeIndices=shapes[1:],
            linkVisualShapeIndices=[-1] * len(rest),
            linkPositions=[link.position for link in rest],
            linkOrientations=[link.orientation for link in rest],
            linkInertialFramePositions=[link.centre_of_mass for link in rest],
            linkInertialFrameOrientations=[link.principal_axes for link in rest],
            linkParentIndices=[numbers[link.parent] + 1 for link in rest],
            linkJointTypes=[_JOINT_TYPES[link.kind] for link in rest],
            linkJointAxis=[link.axis for link in rest],
        )
    client.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
    for number, link in enumerate(ordered, -1):
        _set_group(client, body, number, link.group)
        if link.group == Group.PAD:
            client.changeDynamics(body, number, contactProcessingThreshold=_NEAR)
        client.changeDynamics(body, number, lateralFriction=link.friction, localInertiaDiagonal=link.inertia)
    return int(body), numbers


def principal(inertia: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An inertia tensor's moments, and the rotation whose columns are their axes."""
    moments, axes = np.linalg.eigh(inertia)
    return moments, axes * np.sign(np.linalg.det(axes))
