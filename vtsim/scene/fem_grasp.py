"""A grasp of a uniform cuboid on PyBullet's finite elements. The gels only follow Bullet."""

import numpy as np

from vtsim.errors import InputError
from vtsim.scene.bullet import GRAVITY, pybullet
from vtsim.scene.fem_cube import MARGIN, FemCube
from vtsim.scene.grasp_body import Grasp
from vtsim.scene.grasp_world import CLEARANCE, SLIP_SPEED, GraspState, GraspWorld
from vtsim.scene.gripper import STROKE, SimulatedArm, SimulatedGripper
from vtsim.scene.gripper_model import FINGERS, GIVES, LIFT, PADS, SENSOR_AXES, URDF
from vtsim.tactile import TactileSensor
from vtsim.tactile.layer import Softness

_CELLS = 4
_FINGER_DAMPING = 10.0  # N s/m
_PAD_MASS = 0.5  # kg: Bullet lets a light link creep under a soft body's force


class FemGraspWorld(GraspWorld):
    def _build(self, grasp: Grasp, sensor: TactileSensor) -> Softness:
        client, site, soft = self.client, grasp.site, grasp.object.soft
        if soft is None:
            raise InputError(
                f'soft_model="bullet-fem" takes only soft cuboids, and {grasp.object.name} is rigid'
            )
        under_pads = (), (site.y - 0.005, site.y + 0.005), (site.z - 0.007, site.z + 0.007)
        self._cube = FemCube(client, soft, _CELLS, self.period, grasp.mass, under_pads)
        self._substeps, self._step = self._cube.substeps, self._cube.step
        # The URDF's own flat pads: against a domed hull, Bullet's normals are rough enough to turn the cube.
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_IGNORE_VISUAL_SHAPES
        self.robot = client.loadURDF(str(URDF), site[:3], useFixedBase=True, flags=flags)
        opening = min(site.width + 2 * (CLEARANCE + MARGIN), STROKE)
        self.gripper = SimulatedGripper(client, self.robot, opening, self._step, self._drive)
        self.arm = SimulatedArm(client, self.robot, self._origin, self.period)
        for link in (*GIVES, *PADS):
            client.changeDynamics(
                self.robot,
                link,
                mass=_PAD_MASS / 2,
                localInertiaDiagonal=[0.01] * 3,
                lateralFriction=grasp.friction,
            )
            client.setJointMotorControl2(self.robot, link, pybullet.POSITION_CONTROL, 0, force=1e3)
            client.setCollisionFilterPair(self.robot, self._cube.table, link, -1, 0)
        for joint in FINGERS:
            client.changeDynamics(self.robot, joint, jointDamping=_FINGER_DAMPING)
        self._gripped = np.array(site[:3]) + np.outer((-0.5, 0.5), (site.width, 0, 0))
        self._offsets: np.ndarray | None = None
        self._loads = np.zeros((2, 2))  # each pad's normal force and its shear downwards
        return soft.filler[0].youngs_modulus, soft.filler[0].poisson_ratio

    def tick(self) -> None:
        client, loads = self.client, np.zeros((2, 2))
        self.arm.start_tick()
        for _ in range(self._substeps):
            self.arm.drive(self._step)
            client.stepSimulation()
            loads += np.reshape(
                [state[3] for state in client.getJointStates(self.robot, (*FINGERS, *GIVES))], (2, 2)
            )
        loads /= self._substeps
        touching = any(self.robot in point[1:3] for point in client.getContactPoints())
        self._loads = touching * np.array(
            [np.abs(loads[0]), loads[1] - _PAD_MASS * (GRAVITY + self.arm.acceleration)]
        )
        self.state = self._couple()

    def deformation(self, points: np.ndarray) -> np.ndarray:
        pose = self.state.object_pose
        return np.asarray((self._cube.carried(points) - pose[:3, 3]) @ pose[:3, :3] - points)

    def _couple(self) -> GraspState:
        lift, left, right = (state[0] for state in self.client.getJointStates(self.robot, (LIFT, *FINGERS)))
        hand, pose, patches = self._origin + (0, 0, lift), self._cube.pose(), self.pads.patches
        apexes = hand + ((-left, 0, 0), (right, 0, 0))
        offsets = ((self._cube.carried(self._gripped) - apexes)[:, None] @ SENSOR_AXES)[:, 0]
        slid = (offsets - (offsets if self._offsets is None else self._offsets)) * (1, 1, 0)
        self._offsets, distance = offsets, float(np.linalg.norm(slid, axis=1).mean())
        self._slip_distance += distance
        slip = distance > SLIP_SPEED * self.period

        # The gels meet the untouched shape, moved to where its gripped points are.
        poses = np.tile(np.eye(4), (2, 1, 1))
        poses[:, :3, :3] = SENSOR_AXES.mT @ pose[:3, :3]
        poses[:, :3, 3] = offsets * (1, 1, 0) - (poses[:, :3, :3] @ self._gripped[..., None])[..., 0]
        normal, shear = self._loads
        patches["normal_force"], patches["load"][:, 0], patches["motion"], patches["sliding"] = (
            normal,
            shear,
            slid,
            slip,
        )
        self.pads.step(poses, self.period, tolerance=2e-3)
        return GraspState(
            normal.copy(),
            np.outer(shear, (1, 0)),
            np.zeros(2),
            patches["stick_fraction"].astype(float),
            (slid[0] + slid[1] * (1, -1, -1)) / 2,
            slip,
            self._slip_distance,
            0.0,
            pose,
            hand,
            np.array([left, right]) - MARGIN,
        )
