"""One object under the gripper. Bullet moves the bodies; the gels tell it how stiff and how grippy."""

import math
from dataclasses import dataclass

import numpy as np

from vtsim.errors import check_count, check_range
from vtsim.ripple import FLAT, Ripple
from vtsim.scene.bullet import GRAVITY, HULL_MARGIN, Client, pose_matrix, pybullet
from vtsim.scene.contacts import loaded_points, surface_motion
from vtsim.scene.grasps import Site
from vtsim.scene.gripper import STROKE, SimulatedArm, SimulatedGripper
from vtsim.scene.gripper_model import FINGERS, GIVES, LIFT, PADS, SENSOR_AXES, load_gripper
from vtsim.scene.hulls import convex_pieces
from vtsim.scene.objects import Graspable
from vtsim.scene.soft_gripper import SoftGripper
from vtsim.scene.views import Appearance, HandCamera, TouchCamera
from vtsim.soft.squeeze import Squeeze
from vtsim.tactile import GelPads, TactileSensor
from vtsim.tactile.layer import Softness

PHYSICS_RATE = 240  # Hz, at least
GEL_RESOLUTION = 20  # cells along a pad
SLIP_SPEED, SLIP_SPIN = 0.001, math.radians(4)  # m/s and rad/s at the pads, from which a frame counts as slip
CLEARANCE = 0.001  # m from each pad to the object at the start
_TABLE_FRICTION = 0.4
# Bullet keeps old contact points beside a new one unless they are within this threshold, and they make
# a pad chatter. The setting is shared by every client in the process, so it is put back after each tick.
_ONE_POINT, _BULLET_DEFAULT = 2.0, 0.02
_ON_TABLE, _ON_PADS = 1, 2  # collision groups
_HANDED = np.array([1.0, -1.0])  # a turn about the hand's x, as each sensor sees it
_TWIST_OVER_SHEAR = 2.0  # times the patch's radius squared: 1.4 on a thin gel, and 2.9 on a half-space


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
        check_range("mass", self.mass, 0.005, 5, "kg")
        check_range("friction", self.friction, 0.05, 3)


@dataclass(frozen=True, eq=False)
class GraspState:
    """The truth after a tick. Pairs are (left, right), each in its sensor's frame."""

    normal_force: np.ndarray  # (2,), N
    shear_force: np.ndarray  # (2, 2), N on the pad; x points down
    torque: np.ndarray  # (2,), N m on the pad, about its centre of pressure
    stick_fraction: np.ndarray  # (2,), of the contact's area; 0 with no contact
    sliding: np.ndarray  # (3,): m, m and rad slid in this tick, the pads' mean, in the left sensor's frame
    slip: bool
    slip_distance: float  # m, summed over ticks, counting spin at the patch's radius
    twist: float  # rad about x by which the gels have given, without slip
    object_pose: np.ndarray  # (4, 4), in the world
    hand_position: np.ndarray  # (3,)
    finger_positions: np.ndarray  # (2,), m from the hand's middle


class GraspWorld:
    """A `GraspRig`, once `reset` has placed a grasp. `sensors` is how many fingers give images."""

    def __init__(self, rate: float = 30.0, sensors: int = 2) -> None:
        check_range("rate", rate, 5, PHYSICS_RATE, "Hz")
        check_count("the number of sensors", sensors, 1, 2)
        self.period = 1 / rate
        self.sensors = sensors
        self._substeps = math.ceil(PHYSICS_RATE / rate - 1e-9)
        self._step = self.period / self._substeps
        self.client = Client()

    def close(self) -> None:
        self.client.close()

    def reset(self, grasp: Grasp, sensor: TactileSensor, appearance: Appearance | None = None) -> None:
        self.grasp, self._origin = grasp, np.array(grasp.site[:3])
        softness = self._build(grasp, sensor)
        self.pads = GelPads(sensor, grasp.object.touch, 2, GEL_RESOLUTION, softness)
        self.pads.patches["friction"] = grasp.friction
        appearance = appearance or Appearance()
        self.touch = TouchCamera(self.pads, self.sensors, appearance)
        self.camera = HandCamera(self, appearance)
        self._to_sensors = np.tile(np.eye(4), (2, 1, 1))
        self._to_sensors[:, :3, :3] = SENSOR_AXES.mT
        self._poses: np.ndarray | None = None
        self._sprung = [0.0] * 4
        self._slip_distance = 0.0
        self._dents = np.zeros(2)  # m, of the gels alone
        self._dent_shape: np.ndarray | None = None
        self.state = self._couple()

    def tick(self) -> None:
        arm, gripper, step = self.arm, self.gripper, self.client.stepSimulation
        arm.start_tick()
        if isinstance(gripper, SoftGripper):
            pressing = float(self.pads.patches["normal_force"].mean())
            gripper.start_tick(self.period, pressing, self._dents.mean() / max(pressing, 1e-3))
        self.client.setPhysicsEngineParameter(contactBreakingThreshold=_ONE_POINT)
        try:
            for _ in range(self._substeps):
                arm.drive(self._step)
                gripper.drive_pads(arm.acceleration)
                step()
        finally:
            self.client.setPhysicsEngineParameter(contactBreakingThreshold=_BULLET_DEFAULT)
        self.state = self._couple()

    def deformation(self, points: np.ndarray) -> np.ndarray:
        """How far the same (n, 3) points of a soft object have moved in its frame."""
        assert self.squeeze is not None
        if self._dent_shape is None:
            self._dent_shape = self.squeeze.dent.motion(points)
        return self.squeeze.depth * self._dent_shape

    def _build(self, grasp: Grasp, sensor: TactileSensor) -> Softness | None:
        """Fill Bullet's world, and return how soft the gels find the object."""
        client, site = self.client, grasp.site
        client.resetSimulation()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=self._step,
            numSolverIterations=50,
            solverResidualThreshold=1e-12,
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
            contactSlop=0.0,
        )
        plane = client.createCollisionShape(pybullet.GEOM_PLANE)
        table = client.createMultiBody(0, plane, basePosition=(0, 0, -HULL_MARGIN))
        client.changeDynamics(table, -1, lateralFriction=_TABLE_FRICTION)
        client.setCollisionFilterGroupMask(table, -1, _ON_TABLE, _ON_TABLE)

        self.body = self._add_object(grasp)
        client.performCollisionDetection()  # the table's contact keeps the default threshold, and many points
        self.robot = load_gripper(client, site[:3], sensor.size, sensor.gel.dome_radius)
        client.changeDynamics(self.robot, -1, linearDamping=0, angularDamping=0)
        for link in PADS:
            client.setCollisionFilterGroupMask(self.robot, link, _ON_PADS, _ON_PADS)
            # No friction anchor: an anchored point ignores new stiffness and spinning friction.
            client.changeDynamics(
                self.robot, link, lateralFriction=grasp.friction, contactStiffness=3e3, contactDamping=30
            )
        opening, soft = min(site.width + 2 * CLEARANCE, STROKE), grasp.object.soft
        self.squeeze = None if soft is None else Squeeze(soft, site[:3], site.width)
        if self.squeeze is None:
            self.gripper, softness = SimulatedGripper(client, self.robot, opening, self._step), None
        else:
            self.gripper = SoftGripper(client, self.robot, opening, self._step, self.squeeze)
            softness = self.squeeze.youngs_modulus, self.squeeze.filler.poisson_ratio
        self.arm = SimulatedArm(client, self.robot, self._origin, self.period)
        return softness

    def _add_object(self, grasp: Grasp) -> int:
        """Its hull meets the table. Its pieces, which follow its hollows, meet the pads."""
        client, centre = self.client, np.array(grasp.centre_of_mass)
        # A small flat under the centre of mass keeps round things from rolling off before they are gripped.
        flat = centre * (1, 1, 0) + 0.002 * np.array([(1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)])
        pieces = [
            client.convex_shape(piece - centre)
            for piece in convex_pieces(grasp.object.silhouette, grasp.site)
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
            group = _ON_TABLE if link < 0 else _ON_PADS
            client.setCollisionFilterGroupMask(body, link, group, group)
            client.changeDynamics(body, link, lateralFriction=1.0)  # Bullet multiplies the two bodies' values
        return int(body)

    def _couple(self) -> GraspState:
        """Load the gels as Bullet loads the pads, and give Bullet the patches that result."""
        client, patches = self.client, self.pads.patches
        lift, left, right, *sprung = (
            state[0] for state in client.getJointStates(self.robot, (LIFT, *FINGERS, *GIVES, *PADS))
        )
        hand = self._origin + (0, 0, lift)
        apexes = hand + ((-left, 0, 0), (right, 0, 0))
        pose = pose_matrix(*client.getBasePositionAndOrientation(self.body))
        pose[:3, 3] -= pose[:3, :3] @ self.grasp.centre_of_mass
        self._to_sensors[:, :3, 3] = -(apexes[:, None] @ SENSOR_AXES)[:, 0]
        poses = self._to_sensors @ pose

        motion = surface_motion(poses if self._poses is None else self._poses, poses, patches["centre"])
        give, turn = np.subtract(sprung, self._sprung).reshape(2, 2)
        turn *= _HANDED
        slid = motion + np.column_stack(
            [give + turn * patches["centre"][:, 1], -turn * patches["centre"][:, 0], -turn]
        )
        self._poses, self._sprung = poses, sprung
        sliding = (slid[0] + slid[1] * (1, -1, -1)) / 2
        distance = float(np.hypot(np.hypot(slid[:, 0], slid[:, 1]), slid[:, 2] * patches["radius"]).mean())
        slip = distance > SLIP_SPEED * self.period or abs(sliding[2]) > SLIP_SPIN * self.period
        self._slip_distance += distance

        points = loaded_points(client, self.body)
        on_pad = (points.other[:, 0] == self.robot) & (points.other[:, 1] == np.array(PADS)[:, None])
        pressing = on_pad @ points.pressing
        force = ((on_pad @ points.force)[:, None] @ SENSOR_AXES)[:, 0]
        weights = on_pad * points.pressing / (pressing[:, None] + 1e-12)
        middles = weights @ points.position[:, 1:]
        torque = _HANDED * self.gripper.torques * (pressing > 0)
        friction = self.grasp.friction * (1 + self.grasp.patchiness(self._slip_distance))

        patches["normal_force"] = pressing
        patches["load"][:, :2] = ((on_pad @ points.friction)[:, None] @ SENSOR_AXES)[:, 0, :2]
        patches["load"][:, 2] = torque
        patches["motion"], patches["sliding"] = motion, slip
        self.pads.step(poses, self.period, tolerance=2e-3)
        patches["friction"] = friction
        self._dents = patches["indentation"] if self.squeeze is None else self._share_dent(self.squeeze)
        sunk = 0.0 if self.squeeze is None else self.squeeze.depth
        # Points that lie apart resist spin by their own friction.
        spreads = (weights * np.linalg.norm(points.position[:, 1:] - middles[:, None], axis=2)).sum(axis=1)
        for pad, count in enumerate(on_pad.sum(axis=1).tolist()):
            self._feed_back(pad, count, float(spreads[pad]), float(middles[pad, 0] - hand[1]))
        return GraspState(
            -force[:, 2],
            force[:, :2],
            torque,
            patches["stick_fraction"].astype(float),
            sliding,
            bool(slip),
            self._slip_distance,
            (sprung[2] + sprung[3]) / 2,
            pose,
            hand,
            np.array([left, right]) - sunk,
        )

    def _share_dent(self, squeeze: Squeeze) -> np.ndarray:
        """Move the soft object on, and return the gels' part of the indentation."""
        layer, patches = self.pads.layer, self.pads.patches
        pressure = layer.pressure
        dents = (layer.dent * pressure).sum(axis=(1, 2)) / (pressure.sum(axis=(1, 2)) + 1e-9)
        force, sunk = float(patches["normal_force"].mean()), float((patches["indentation"] - dents).mean())
        squeeze.advance(force, self.period, sunk, np.count_nonzero(pressure) * layer.cell_area / 2)
        return np.asarray(dents)

    def _feed_back(self, pad: int, points: int, spread: float, lever: float) -> None:
        patch = self.pads.patches[pad]
        load, indentation = float(patch["normal_force"]), float(self._dents[pad])
        if indentation <= 0 or load < 1e-3:
            return
        stiffness, friction, radius = load / indentation, float(patch["friction"]), float(patch["radius"])
        self.client.changeDynamics(
            self.robot,
            PADS[pad],
            contactStiffness=stiffness / points,
            contactDamping=0.8 * math.sqrt(stiffness) / points,
            lateralFriction=friction,
            spinningFriction=max(patch["spin_capacity"] / load - friction * spread, 0.1 * friction * radius),
        )
        shear = 1 / float(patch["shear_compliance"])
        self.gripper.set_springs(pad, shear, _TWIST_OVER_SHEAR * shear * radius**2, lever)
