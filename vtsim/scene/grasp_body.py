"""What is to be grasped, and its body in Bullet."""

from dataclasses import dataclass

import numpy as np

from vtsim.errors import check_range
from vtsim.objects.grasps import Site
from vtsim.objects.model import Graspable
from vtsim.ripple import FLAT, Ripple
from vtsim.scene.bullet import Client, pose_matrix, pybullet
from vtsim.scene.hulls import convex_pieces

ON_TABLE, ON_PADS = 1, 2  # collision groups


@dataclass(frozen=True, eq=False)
class Grasp:
    """All that decides a grasp's physics, apart from the sensor and the commands."""

    object: Graspable
    site: Site
    mass: float  # kg
    friction: float  # between pad and object
    centre_of_mass: tuple[float, float, float]  # m, in the object's frame
    yaw: float = 0.0  # rad by which the object is turned from square with the pads
    patchiness: Ripple = FLAT  # the share by which friction differs, against the metres slid

    def __post_init__(self) -> None:
        check_range("mass", self.mass, 0.005, 10, "kg")
        check_range("friction", self.friction, 0.05, 3)


def add_object(client: Client, grasp: Grasp) -> int:
    """Its hull meets the table. Its pieces, which follow its hollows, meet the pads."""
    centre = np.array(grasp.centre_of_mass)
    # A small flat under the centre of mass keeps round things from rolling off before they are gripped.
    flat = centre * (1, 1, 0) + 0.002 * np.array([(1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)])
    pieces = [
        client.convex_shape(piece - centre) for piece in convex_pieces(grasp.object.silhouette, grasp.site)
    ]
    count = len(pieces)
    turn = pybullet.getQuaternionFromEuler((0, 0, grasp.yaw))
    pivot = np.array(grasp.site[:3])
    body = client.createMultiBody(
        grasp.mass,
        client.convex_shape(np.vstack([grasp.object.hull, flat]) - centre),
        basePosition=pivot + pose_matrix(pivot, turn)[:3, :3] @ (centre - pivot),
        baseOrientation=turn,
        linkMasses=[0] * count,
        linkCollisionShapeIndices=pieces,
        linkVisualShapeIndices=[-1] * count,
        linkPositions=[(0, 0, 0)] * count,
        linkOrientations=[(0, 0, 0, 1)] * count,
        linkInertialFramePositions=[(0, 0, 0)] * count,
        linkInertialFrameOrientations=[(0, 0, 0, 1)] * count,
        linkParentIndices=[0] * count,
        linkJointTypes=[pybullet.JOINT_FIXED] * count,
        linkJointAxis=[(0, 0, 1)] * count,
    )
    inertia = grasp.mass * grasp.object.silhouette.inertia
    client.changeDynamics(body, -1, localInertiaDiagonal=inertia, linearDamping=0, angularDamping=0)
    for link in range(-1, count):
        group = ON_TABLE if link < 0 else ON_PADS
        client.setCollisionFilterGroupMask(body, link, group, group)
        client.changeDynamics(body, link, lateralFriction=1.0)  # Bullet multiplies the two bodies' values
    return int(body)
