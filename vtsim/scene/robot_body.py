"""A robot's body in Bullet: its URDF's links, a sprung pad for each gel, and a link at the hand's origin."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.poses import pose_matrix, quaternion_of
from vtsim.geometry.urdf import FIXED, PRISMATIC, REVOLUTE, Link, link_poses
from vtsim.robots.kinematics import Kinematics
from vtsim.robots.shapes import collision_pieces
from vtsim.scene.bullet import MARGIN, Client, pybullet
from vtsim.scene.multibody import (
    NO_GROUP,
    BulletLink,
    Group,
    create_body,
    one_point_link,
    piece_link,
    principal,
)
from vtsim.tactile import Gel, TactileSensor

# A pad's mass (kg) and inertia (kg m^2) keep its springs stable. They bear none of its weight.
PAD_MASS, PAD_INERTIA = 0.15, 3e-5
PAD_LINKS = 6  # the sensor's frame, its retreat, its three springs, and what touches
_MOST_GIVE = 0.012  # m of shear, which only a very soft object reaches
_SLIDE_MASS = 0.001
_FINGER_MASS = 0.35  # kg at least, as its motor's inertia would add; a lighter one slows Bullet's solver
_TOOL_MASS, _TOOL_INERTIA = (
    0.1,
    0.2,
)  # the servo's own, which lets Bullet's solver settle its six axes quickly
_PAD_ROUNDING = 0.002  # m. It is the pad's margin: up to this depth, Bullet's contacts are exact.
FLATTEST = 0.1  # m: a pad is at least this domed, so that it touches a face at one point
# A pad's corners, as rings' radii (mm, on a pad of 16 mm) and counts. The last is clipped to its edges.
_RINGS = ((0, 1), (0.7, 8), (1.4, 12), (2.2, 16), (3.1, 16), (4.2, 16), (5.6, 16), (7.5, 16), (20, 8))
_MAX_LINKS = 128  # Bullet's


def recess_of(gel: Gel) -> float:
    """Metres from a gel's surface back to its finger."""
    return min(max(gel.thickness, 0.001), 0.005)


@dataclass(frozen=True)
class RobotBody:
    """Bullet's numbers for a robot and its parts."""

    id: int
    links: list[int]  # of the URDF's links, and so of their joints
    tool: int
    sensors: list[int]  # the links that are the sensors' frames
    retreats: list[int]  # each pad's joint along the sensor's -z
    springs: list[int]  # each pad's joints along the sensor's x and y, and about its z
    pads: list[int]  # the links that touch
    moving: list[int]  # every joint
    inertial_from_root: np.ndarray


def _pad_piece(size: tuple[float, float], dome_radius: float) -> np.ndarray:
    """The pad less its rounding, in the sensor's frame. A gel reaches a little beyond its image."""
    half = np.maximum(np.array(size[::-1]) / 2 - _PAD_ROUNDING / 2, _PAD_ROUNDING / 4)
    rings = [ring * np.exp(2j * np.pi * np.arange(count) / count) for ring, count in _RINGS]
    places = np.concatenate(rings) * 1e-3 * half.max() / 0.008
    x, y = np.clip([places.real, places.imag], -half[:, None], half[:, None])
    face = np.column_stack([x, y, -(x**2 + y**2) / (2 * min(dome_radius, FLATTEST))])
    back = face[-8:] * (1, 1, 0) + (0, 0, face[:, 2].min() - 0.004)
    return np.vstack([face, back]) - (0, 0, _PAD_ROUNDING + MARGIN)


def _own_link(link: Link) -> BulletLink:
    """A moving link gets a little mass and inertia where its URDF has none."""
    moments, axes = principal(np.zeros((3, 3)) if link.inertia is None else link.inertia)
    mass = max(link.mass, 0.02 * (link.kind != FIXED or link.parent < 0))
    return BulletLink(
        link.parent,
        link.parent_from_link[:3, 3].tolist(),
        quaternion_of(link.parent_from_link),
        kind=link.kind,
        axis=link.axis,
        mass=mass,
        centre_of_mass=link.centre_of_mass,
        principal_axes=quaternion_of(axes),
        inertia=np.maximum(moments, 1e-3 * mass).tolist(),
    )


@lru_cache(maxsize=16)
def robot_links(
    kinematics: Kinematics, size: tuple[float, float], recess: float, dome_radius: float
) -> list[BulletLink]:
    """The URDF's links, then their further pieces, then the tool, then `PAD_LINKS` for each pad."""
    links = [_own_link(link) for link in kinematics.links]
    if kinematics.arm:
        robot = kinematics.robot
        links[0] = replace(links[0], mass=0.0, position=robot.position, orientation=robot.orientation)
    for number, pieces in enumerate(collision_pieces(kinematics, size, recess)):
        group = Group.FIXED if kinematics.arm and kinematics.rigid_root(number) == 0 else Group.ROBOT
        links[number] = replace(
            links[number], piece=next(iter(pieces), None), group=group if pieces else NO_GROUP
        )
        links += [piece_link(number, piece, group) for piece in pieces[1:]]

    tool = kinematics.link_from_hand
    links.append(
        BulletLink(
            kinematics.hand,
            tool[:3, 3].tolist(),
            quaternion_of(tool),
            mass=_TOOL_MASS,
            inertia=[_TOOL_INERTIA] * 3,
        )
    )
    slide = BulletLink(kind=PRISMATIC, mass=_SLIDE_MASS, inertia=[1e-6] * 3)
    for carrier, mount in zip(kinematics.sensor_links, kinematics.robot.sensors, strict=True):
        first = len(links)
        links[carrier] = replace(links[carrier], mass=max(links[carrier].mass, _FINGER_MASS))
        links += [
            BulletLink(carrier, mount.position, mount.orientation),
            replace(slide, parent=first, axis=(0, 0, -1)),
            replace(slide, parent=first + 1, axis=(1, 0, 0)),
            replace(slide, parent=first + 2, axis=(0, 1, 0)),
            BulletLink(first + 3, kind=REVOLUTE, mass=PAD_MASS, inertia=[PAD_INERTIA] * 3),
            one_point_link(first + 4, _pad_piece(size, dome_radius), Group.PAD, 1.0, _PAD_ROUNDING),
        ]
    if len(links) > _MAX_LINKS:
        raise InputError(
            f"the robot has {len(links)} links and collision shapes; PyBullet allows {_MAX_LINKS}"
        )
    return links


@lru_cache(maxsize=8)
def finger_moment_rates(kinematics: Kinematics, count: int = 32) -> list[list[float]]:
    """How the robot's first moment of mass (kg m, in the left sensor's axes) grows with the opening.

    There is a row for each of `count` equal stretches of it.
    """
    masses = np.array([_own_link(link).mass for link in kinematics.links])
    masses[kinematics.sensor_links] = np.maximum(masses[kinematics.sensor_links], _FINGER_MASS)
    centres = np.array([(*link.centre_of_mass, 1) for link in kinematics.links])[..., None]
    moments = []
    for opening in np.linspace(0, 1, count + 1):
        poses = link_poses(kinematics.links, kinematics.positions(opening))
        sensors = poses[kinematics.sensor_links] @ kinematics.link_from_sensor
        moment = masses @ (poses @ centres)[:, :3, 0] + PAD_MASS * sensors[:, :3, 3].sum(axis=0)
        moments.append((moment, sensors[0, :3, :3]))
    return [(count * (after - before) @ axes).tolist() for (before, axes), (after, _) in pairwise(moments)]


def links_with(kinematics: Kinematics, sensor: TactileSensor) -> list[BulletLink]:
    return robot_links(kinematics, sensor.size, recess_of(sensor.gel), sensor.gel.dome_radius)


def create_robot(client: Client, kinematics: Kinematics, links: list[BulletLink]) -> RobotBody:
    """With its fingers open. Joints that are neither the arm's nor the fingers' are held at rest."""
    body, numbers = create_body(client, links)
    moving = sorted(number for number, link in zip(numbers, links, strict=True) if link.kind != FIXED)
    client.setJointMotorControlArray(body, moving, pybullet.VELOCITY_CONTROL, forces=[0] * len(moving))
    for joint, position in enumerate(kinematics.positions(1.0).tolist()):
        if links[joint].kind != FIXED:
            client.resetJointState(body, numbers[joint], position)
            if joint not in kinematics.arm + kinematics.fingers:
                client.setJointMotorControl2(
                    body, numbers[joint], pybullet.POSITION_CONTROL, position, force=1e3
                )
    left, right = numbers[-2 * PAD_LINKS : -PAD_LINKS], numbers[-PAD_LINKS:]
    for joint in left[2:4] + right[2:4]:
        client.changeDynamics(
            body, joint, jointLowerLimit=-_MOST_GIVE, jointUpperLimit=_MOST_GIVE, jointLimitForce=1e4
        )
    return RobotBody(
        body,
        links=numbers[: len(kinematics.links)],
        tool=numbers[-2 * PAD_LINKS - 1],
        sensors=[left[0], right[0]],
        retreats=[left[1], right[1]],
        springs=left[2:5] + right[2:5],
        pads=[left[5], right[5]],
        moving=moving,
        inertial_from_root=np.linalg.inv(pose_matrix(links[0].centre_of_mass, links[0].principal_axes)),
    )


def link_frames(client: Client, robot: RobotBody, links: list[int]) -> np.ndarray:
    """(links, 4, 4): these links of the URDF in the world."""
    root = pose_matrix(*client.getBasePositionAndOrientation(robot.id)) @ robot.inertial_from_root
    return np.array(
        [
            pose_matrix(*client.getLinkState(robot.id, robot.links[link], computeForwardKinematics=True)[4:6])
            if link
            else root
            for link in links
        ]
    ).reshape(-1, 4, 4)
