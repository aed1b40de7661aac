"""Reading the bodies of a PyBullet scene that is not ours: their frames, their shapes and their friction."""

from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from vtsim.errors import InputError
from vtsim.geometry.poses import pose_matrix, transformed
from vtsim.geometry.urdf import Shape
from vtsim.scene.bullet import Client, pybullet
from vtsim.scene.contacts import Part

_PLANE = 20.0  # m across, of the slab that stands for a plane


def inertial_frame(client: Client, part: Part) -> np.ndarray:
    """(4, 4): a link's centre of mass in the world."""
    if part[1] < 0:
        return pose_matrix(*client.getBasePositionAndOrientation(part[0]))
    return pose_matrix(*client.getLinkState(*part, computeForwardKinematics=True)[:2])


def link_from_inertial(client: Client, part: Part) -> np.ndarray:
    return pose_matrix(*client.getDynamicsInfo(*part)[3:5])


def link_frame(client: Client, part: Part) -> np.ndarray:
    """(4, 4): a link's URDF frame in the world."""
    return np.asarray(inertial_frame(client, part) @ np.linalg.inv(link_from_inertial(client, part)))


def rigid_groups(client: Client, body: int) -> dict[int, int]:
    """For each link, the one nearest the base that fixed joints tie it to."""
    groups = {-1: -1}
    for link in range(client.getNumJoints(body)):
        joint = client.getJointInfo(body, link)
        groups[link] = groups[joint[16]] if joint[2] == pybullet.JOINT_FIXED else link
    return groups


def collision_triangles(client: Client, part: Part) -> np.ndarray:
    """(n, 3, 3) in the link's URDF frame, of what Bullet collides. A mesh with no file gives its hull."""
    frame, groups = link_from_inertial(client, part), [np.empty((0, 3, 3))]
    shapes = client.getCollisionShapeData(*part)
    for index, (_, _, kind, size, file, position, orientation) in enumerate(shapes):
        if (shape := _shape(kind, size, file, frame @ pose_matrix(position, orientation))) is not None:
            groups.append(shape.patch().corners)
            continue
        which = {"collisionShapeIndex": index} if len(shapes) > 1 else {}
        if len(points := np.array(client.getMeshData(*part, **which)[1])) > 3:
            groups.append(transformed(frame, points)[ConvexHull(points, qhull_options="QJ").simplices])
    return np.concatenate(groups)


def object_triangles(client: Client, part: Part) -> np.ndarray:
    """(n, 3, 3) in the link's URDF frame, for a gel: its visual shapes if a mesh's file is among them."""
    shapes = [
        _shape(kind, size, file, pose_matrix(position, orientation))
        for _, link, kind, size, file, position, orientation, *_ in client.getVisualShapeData(part[0])
        if link == part[1]
    ]
    if all(shapes) and any(shape and shape.file for shape in shapes):
        return np.concatenate([shape.patch().corners for shape in shapes if shape])
    if not len(corners := collision_triangles(client, part)):
        raise InputError(
            f"body {part[0]} presses the gel, but PyBullet can't give its shape; "
            f"pass its mesh to add_object({part[0]}, mesh, link={part[1]})"
        )
    return corners


def _shape(kind: int, size: tuple[float, ...], file: bytes, link_from_shape: np.ndarray) -> Shape | None:
    if kind == pybullet.GEOM_MESH:
        path = Path(file.decode())
        return Shape("mesh", np.array(size), link_from_shape, path) if path.is_file() else None
    if kind == pybullet.GEOM_PLANE:
        return Shape("box", np.array([_PLANE, _PLANE, 1]), link_from_shape @ pose_matrix((0, 0, -0.5)))
    length, width = size[0], 2 * size[1]
    forms = {
        pybullet.GEOM_BOX: ("box", size),
        pybullet.GEOM_SPHERE: ("sphere", (2 * size[0],) * 3),
        pybullet.GEOM_CYLINDER: ("cylinder", (width, width, length)),
        pybullet.GEOM_CAPSULE: ("capsule", (width, width, length + width)),
    }
    return Shape(forms[kind][0], np.array(forms[kind][1]), link_from_shape) if kind in forms else None


def friction_between(client: Client, first: Part, second: Part) -> tuple[float, float]:
    """The coefficient of sliding, and that of spinning (m), as Bullet combines them."""
    one, other = client.getDynamicsInfo(*first), client.getDynamicsInfo(*second)
    return min(one[1] * other[1], 10.0), one[7] * other[1] + other[7] * one[1]
