"""One object under the gripper. Bullet moves the bodies; the gels tell it how stiff and how grippy."""

import math
from dataclasses import dataclass

import numpy as np

from vtsim.errors import check_count, check_range
from vtsim.scene.bullet import GRAVITY, HULL_MARGIN, Client, pose_matrix, pybullet
from vtsim.scene.contacts import PadLoad, loaded_points, surface_motion
from vtsim.scene.grasp_body import ON_PADS, ON_TABLE, Grasp, add_object
from vtsim.scene.gripper import MAX_FORCE, STROKE, Drive, SimulatedArm, SimulatedGripper
from vtsim.scene.gripper_model import FINGERS, GIVES, LIFT, PADS, SENSOR_AXES, load_gripper
from vtsim.scene.soft_gripper import SoftGripper
from vtsim.scene.views import Appearance, HandCamera, TouchCamera
from vtsim.soft.squeeze import Squeeze
from vtsim.tactile import GelPads, TactileSensor
from vtsim.tactile.layer import Softness

PHYSICS_RATE = 240  # Hz, at least
SOLVER_RESIDUAL = 1e-12
GEL_RESOLUTION = 20  # cells along a pad
SLIP_SPEED, SLIP_SPIN = 0.001, math.radians(4)  # m/s and rad/s at the pads, from which a frame counts as slip
CLEARANCE = 0.001  # m from each pad to the object at the start
_TABLE_FRICTION = 0.4
# Bullet keeps old contact points beside a new one unless they are within this threshold, and they make
# a pad chatter. The setting is shared by every client in the process, so it is put back after each tick.
_ONE_POINT, _BULLET_DEFAULT = 2.0, 0.02
_HANDED = (1.0, -1.0)  # the hand's x and y, and a turn about its x, as each sensor sees them
_JOINTS = (LIFT, *FINGERS, *GIVES, *PADS)
_TWIST_OVER_SHEAR = 2.0  # times the patch's radius squared: 1.4 on a thin gel, and 2.9 on a half-space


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
    on_table: bool = False


class GraspWorld:
    """A `GraspRig`, once `reset` has placed a grasp. `sensors` is how many fingers give images.

    Bullet's frame travels sideways with the hand, where a sideways acceleration is a tilt of gravity. That is
    exact for an object in the air, so lift before you travel.
    """

    def __init__(
        self,
        rate: float = 30.0,
        sensors: int = 2,
        resolution: int = GEL_RESOLUTION,
        drive: Drive | None = None,
    ) -> None:
        check_range("rate", rate, 5, PHYSICS_RATE, "Hz")
        check_count("the number of sensors", sensors, 1, 2)
        self.period = 1 / rate
        self.sensors, self._resolution, self._drive = sensors, resolution, drive or Drive()
        self._substeps = math.ceil(PHYSICS_RATE / rate - 1e-9)
        self._step = self.period / self._substeps
        self.client = Client()

    def close(self) -> None:
        self.client.close()

    def reset(self, grasp: Grasp, sensor: TactileSensor, appearance: Appearance | None = None) -> None:
        self.grasp, self._origin = grasp, np.array(grasp.site[:3])
        softness = self._build(grasp, sensor)
        self.pads = GelPads(sensor, grasp.object.touch, 2, self._resolution, softness)
        self.pads.patches["friction"] = self.friction = grasp.friction
        self._patches = self.pads.layer.solved()
        self.push = (0.0, 0.0, 0.0)  # N on the object's centre of mass, during each tick
        self.mass, self._gravity = grasp.mass, (0.0, 0.0, -GRAVITY)
        self._from_centre = pose_matrix(np.negative(grasp.centre_of_mass), (0, 0, 0, 1))
        appearance = appearance or Appearance()
        self.touch = TouchCamera(self.pads, self.sensors, appearance)
        self.camera = HandCamera(self, appearance)
        self._to_sensors = np.tile(np.eye(4), (2, 1, 1))
        self._to_sensors[:, :3, :3] = SENSOR_AXES.mT
        self._poses: np.ndarray | None = None
        self._sprung = [0.0] * 4
        self._slip_distance = 0.0
        self._dents = [0.0, 0.0]  # m, of the gels alone
        self._dent_shape: np.ndarray | None = None
        self.state = self._couple()

    def tick(self) -> None:
        arm, gripper, step = self.arm, self.gripper, self.client.stepSimulation
        arm.start_tick()
        if isinstance(gripper, SoftGripper):
            pressing = float(self.pads.patches["normal_force"].mean())
            gripper.start_tick(self.period, pressing, sum(self._dents) / 2 / max(pressing, 1e-3))
        # Only the object is free to follow gravity, so a push on it is a change of gravity too.
        (x, y, z), mass = self.push, self.mass
        gravity = x / mass - arm.swerve[0], y / mass - arm.swerve[1], z / mass - GRAVITY
        if gravity != self._gravity:
            self.client.setGravity(*gravity)
            self._gravity = gravity
        self.client.setPhysicsEngineParameter(contactBreakingThreshold=_ONE_POINT)
        try:
            for _ in range(self._substeps):
                arm.drive(self._step)
                gripper.drive_pads(arm.acceleration - gravity[2])
                step()
        finally:
            self.client.setPhysicsEngineParameter(contactBreakingThreshold=_BULLET_DEFAULT)
        self.state = self._couple()

    def fill(self, mass: float) -> None:
        """Change the object's mass, about the same centre."""
        if mass != self.mass:
            inertia = mass * self.grasp.object.silhouette.inertia
            self.client.changeDynamics(self.body, -1, mass=mass, localInertiaDiagonal=inertia)
            self.mass = mass

    @property
    def patch_radius(self) -> float:
        """Metres: the pressure's mean distance from its centre, on the two pads."""
        return (self._patches[0].radius + self._patches[1].radius) / 2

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
            # A motor's impulse builds up by so much an iteration, so a stronger one needs more.
            numSolverIterations=round(50 * max(self._drive.max_force / MAX_FORCE, 1)),
            solverResidualThreshold=SOLVER_RESIDUAL,
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
            contactSlop=0.0,
        )
        plane = client.createCollisionShape(pybullet.GEOM_PLANE)
        table = client.createMultiBody(0, plane, basePosition=(0, 0, -HULL_MARGIN))
        client.changeDynamics(table, -1, lateralFriction=_TABLE_FRICTION)
        client.setCollisionFilterGroupMask(table, -1, ON_TABLE, ON_TABLE)

        self.body = add_object(client, grasp)
        client.performCollisionDetection()  # the table's contact keeps the default threshold, and many points
        self.robot = load_gripper(client, site[:3], sensor.size, sensor.gel.dome_radius)
        client.changeDynamics(self.robot, -1, linearDamping=0, angularDamping=0)
        for link in PADS:
            client.setCollisionFilterGroupMask(self.robot, link, ON_PADS, ON_PADS)
            # No friction anchor: an anchored point ignores new stiffness and spinning friction.
            client.changeDynamics(
                self.robot, link, lateralFriction=grasp.friction, contactStiffness=3e3, contactDamping=30
            )
        opening, soft = min(site.width + 2 * CLEARANCE, STROKE), grasp.object.soft
        self.squeeze = None if soft is None else Squeeze(soft, site[:3], site.width)
        if self.squeeze is None:
            self.gripper, softness = (
                SimulatedGripper(client, self.robot, opening, self._step, self._drive),
                None,
            )
        else:
            self.gripper = SoftGripper(client, self.robot, opening, self._step, self._drive, self.squeeze)
            softness = self.squeeze.youngs_modulus, self.squeeze.filler.poisson_ratio
        self.arm = SimulatedArm(client, self.robot, self._origin, self.period)
        return softness

    def _couple(self) -> GraspState:
        """Load the gels as Bullet loads the pads, and give Bullet the patches that result."""
        client, layer = self.client, self.pads.layer
        lift, left, right, *sprung = [state[0] for state in client.getJointStates(self.robot, _JOINTS)]
        x, y, z = self.grasp.site[:3]
        z += lift
        pose = pose_matrix(*client.getBasePositionAndOrientation(self.body)) @ self._from_centre
        self._to_sensors[:, :3, 3] = (z, -y, left - x), (z, y, right + x)
        poses = self._to_sensors @ pose

        before = self._patches
        motions = surface_motion(
            poses if self._poses is None else self._poses, poses, [p.centre for p in before]
        )
        slid, distance = [], 0.0
        for pad, (down, across, spin) in enumerate(motions):
            give, turn = (
                sprung[pad] - self._sprung[pad],
                _HANDED[pad] * (sprung[2 + pad] - self._sprung[2 + pad]),
            )
            centre = before[pad].centre
            down, across, spin = down + give + turn * centre[1], across - turn * centre[0], spin - turn
            slid.append((down, _HANDED[pad] * across, _HANDED[pad] * spin))
            distance += math.hypot(down, across, spin * before[pad].radius) / 2
        self._poses, self._sprung = poses, sprung
        sliding = [(first + second) / 2 for first, second in zip(*slid, strict=True)]
        slip = distance > SLIP_SPEED * self.period or abs(sliding[2]) > SLIP_SPIN * self.period
        self._slip_distance += distance

        points = loaded_points(client, self.body)
        loads = [PadLoad([point for point in points if point.other == (self.robot, link)]) for link in PADS]
        truth = []  # of each pad: its normal force, shear force and torque, in its sensor's frame
        for pad, (load, side) in enumerate(zip(loads, _HANDED, strict=True)):
            torque = side * self.gripper.torques[pad] * (load.pressing > 0)
            shear = -load.friction[1], side * load.friction[0], torque
            layer.load(pad, load.pressing, self.friction, shear, motions[pad], slip)
            truth.append((-side * load.force[0], -load.force[2], side * load.force[1], torque))
        self.pads.step(poses, self.period, tolerance=2e-3)
        self._patches = patches = layer.solved()
        self.friction = self.grasp.friction * (1 + self.grasp.patchiness(self._slip_distance))
        self._dents = (
            [p.indentation for p in patches] if self.squeeze is None else self._share_dent(self.squeeze)
        )
        sunk = 0.0 if self.squeeze is None else self.squeeze.depth
        for pad, load in enumerate(loads):
            self._feed_back(pad, load, load.middle[0] - y)
        pose[:2, 3] += self.arm.travel
        table = np.array(truth)
        return GraspState(
            table[:, 0],
            table[:, 1:3],
            table[:, 3],
            np.array([patch.stick_fraction for patch in patches]),
            np.array(sliding),
            slip,
            self._slip_distance,
            (sprung[2] + sprung[3]) / 2,
            pose,
            np.array([x + self.arm.travel[0], y + self.arm.travel[1], z]),
            np.array([left - sunk, right - sunk]),
            any(point.link < 0 for point in points),
        )

    def _share_dent(self, squeeze: Squeeze) -> list[float]:
        """Move the soft object on, and return the gels' part of the indentation."""
        layer, patches = self.pads.layer, self.pads.patches
        pressure = layer.pressure
        dents = (layer.dent * pressure).sum(axis=(1, 2)) / (pressure.sum(axis=(1, 2)) + 1e-9)
        force, sunk = float(patches["normal_force"].mean()), float((patches["indentation"] - dents).mean())
        squeeze.advance(force, self.period, sunk, np.count_nonzero(pressure) * layer.cell_area / 2)
        return list(dents.tolist())

    def _feed_back(self, pad: int, load: PadLoad, lever: float) -> None:
        patch, indentation, friction = self._patches[pad], self._dents[pad], self.friction
        if indentation <= 0 or load.pressing < 1e-3:
            return
        stiffness = load.pressing / indentation
        # Points that lie apart resist spin by their own friction.
        spinning = patch.spin_capacity / load.pressing - friction * load.spread
        self.client.changeDynamics(
            self.robot,
            PADS[pad],
            contactStiffness=stiffness / load.points,
            contactDamping=0.8 * math.sqrt(stiffness) / load.points,
            lateralFriction=friction,
            spinningFriction=max(spinning, 0.1 * friction * patch.radius),
        )
        shear = 1 / patch.shear_compliance
        self.gripper.set_springs(pad, shear, _TWIST_OVER_SHEAR * shear * patch.radius**2, lever)
