"""The probe's ball against PyBullet's finite elements."""

from typing import Any

import numpy as np

from vtsim.scene.bullet import GRAVITY, Client, pybullet
from vtsim.scene.fem_cube import MARGIN, FemCube
from vtsim.soft import SoftObject
from vtsim.soft.shapes import surface_near

_CELLS = 6
_AXES = (0, 1, 2)
_MASS = 20.0  # kg an axis: Bullet lets a light link creep under a soft body's force


class FemBallContact:
    """Bullet can't save a soft body, so a copy repeats every step."""

    def __init__(self, soft: SoftObject, radius: float, start: np.ndarray) -> None:
        self._start, self._steps = start, list[tuple[np.ndarray, float]]()
        self._soft, self._radius, self._client = soft, radius, Client()
        client, self._period = self._client, 0.01
        self._cube = FemCube(client, soft, _CELLS, self._period)
        self._ball = client.createMultiBody(
            0,
            linkMasses=[_MASS] * 3,
            linkCollisionShapeIndices=[
                -1,
                -1,
                client.createCollisionShape(pybullet.GEOM_SPHERE, radius - MARGIN),
            ],
            linkVisualShapeIndices=[-1] * 3,
            linkPositions=[(0, 0, 0)] * 3,
            linkOrientations=[(0, 0, 0, 1)] * 3,
            linkInertialFramePositions=[(0, 0, 0)] * 3,
            linkInertialFrameOrientations=[(0, 0, 0, 1)] * 3,
            linkParentIndices=[0, 1, 2],
            linkJointTypes=[pybullet.JOINT_PRISMATIC] * 3,
            linkJointAxis=np.eye(3).tolist(),
        )
        client.changeDynamics(self._ball, 2, lateralFriction=soft.friction)
        client.changeDynamics(self._ball, -1, linearDamping=0, angularDamping=0)
        client.setCollisionFilterPair(self._ball, self._cube.table, 2, -1, 0)
        for axis in _AXES:
            client.resetJointState(self._ball, axis, start[axis])
        for node in (
            np.arange(self._cube.nodes().size // 3).reshape(self._cube.nodes().shape[:3])[..., 0].ravel()
        ):
            client.createSoftBodyAnchor(self._cube.body, int(node), -1, -1)  # it stays where it is put
        self.normal = np.zeros(3)

    def __reduce__(self) -> tuple[Any, ...]:
        return FemBallContact, (self._soft, self._radius, self._start), self._steps

    def __setstate__(self, steps: list[tuple[np.ndarray, float]]) -> None:
        for step in steps:
            self.step(*step)

    def step(self, centre: np.ndarray, duration: float) -> np.ndarray:
        self._steps.append((centre.copy(), duration))
        client, steps = self._client, max(round(duration / self._cube.step), 1)
        now = [state[0] for state in client.getJointStates(self._ball, _AXES)]
        speeds = (centre - now) / (steps * self._cube.step)
        client.setJointMotorControlArray(
            self._ball, _AXES, pybullet.VELOCITY_CONTROL, targetVelocities=speeds, forces=[1e7] * 3
        )
        efforts = []
        for _ in range(steps):
            client.stepSimulation()
            efforts.append([state[3] for state in client.getJointStates(self._ball, _AXES)])
        distance, self.normal, _ = surface_near(self._soft.solid, centre)
        if distance > self._radius + 0.003:
            return np.zeros(3)
        return np.asarray((0, 0, _MASS * GRAVITY) - np.mean(efforts[-max(steps - 1, 1) :], axis=0))

    def deformation(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self._cube.carried(points) - points)
