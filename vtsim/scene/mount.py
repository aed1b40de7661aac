"""A tactile sensor on a link of the user's own PyBullet robot."""

from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.surface import Surface
from vtsim.scene.bullet import Client, pose_matrix
from vtsim.scene.contacts import loaded_points, surface_motion
from vtsim.tactile import Contact, GelPads, TactileSensor
from vtsim.tactile.sensor import mesh_surface

_SLIDING_FROM = 0.97  # of the friction limit


class MountedSensor:
    """Reads the link's contacts and changes nothing in the scene.

    `position` and `orientation` (a quaternion) put the sensor in the link's URDF frame: its origin on the
    link's collision surface, and its z pointing out. Link -1 is the base.
    """

    def __init__(
        self,
        sensor: TactileSensor,
        body: int,
        link: int,
        position: Any = (0, 0, 0),
        orientation: Any = (0, 0, 0, 1),
        client: int = 0,
    ) -> None:
        self.sensor = sensor
        self._client, self._body, self._link = Client(client), body, link
        self._mount = pose_matrix(position, orientation)
        self._surfaces: dict[tuple[int, int], Surface] = {}
        self._pads: GelPads | None = None
        self._last_pose = np.eye(4)[None]

    def add_object(self, body: int, mesh: Any, link: int = -1) -> None:
        """Let the sensor feel a body. `mesh` is a trimesh mesh in that link's URDF frame, in metres."""
        self._surfaces[body, link] = mesh_surface(mesh)

    def read(self, duration: float) -> Contact:
        """The gel `duration` seconds after the last reading, against the object that presses it hardest."""
        if not self._surfaces:
            raise InputError("the sensor has nothing to feel; call add_object first")
        frame = self._pose(self._body, self._link) @ self._mount
        loads = {key: self._load(key, frame) for key in self._surfaces}
        touched = max(loads, key=lambda key: loads[key][2])
        if self._pads is not None and loads[touched][2] <= 0:
            touched = next(key for key, surface in self._surfaces.items() if surface is self._pads.surface)
        pose = (np.linalg.inv(frame) @ self._pose(*touched))[None]
        if self._pads is None or self._pads.surface is not self._surfaces[touched]:
            self._pads, self._last_pose = GelPads(self.sensor, self._surfaces[touched]), pose

        patches, (along_x, along_y, pressing) = self._pads.patches, loads[touched]
        friction = (
            self._client.getDynamicsInfo(self._body, self._link)[1]
            * self._client.getDynamicsInfo(*touched)[1]
        )
        motion = np.array(surface_motion(self._last_pose, pose, patches["centre"]))
        patches["normal_force"], patches["friction"], patches["motion"] = pressing, friction, motion
        # Bullet reports no torque about the normal, so the object's own spin and slide stand in for it.
        patches["load"] = along_x, along_y, 0
        at_limit = np.hypot(along_x, along_y) > _SLIDING_FROM * friction * pressing
        patches["sliding"] = (at_limit and np.abs(motion[0, :2]).max() > 1e-3 * duration) or abs(
            motion[0, 2]
        ) > 0.07 * duration
        self._last_pose = pose
        self._pads.step(pose, duration, tolerance=1e-3)
        return Contact.of(self._pads)

    def _load(self, key: tuple[int, int], frame: np.ndarray) -> np.ndarray:
        """Shear along x and y, and pressure into the gel, in newtons."""
        load = np.zeros(3)
        for point in loaded_points(self._client, key[0]):
            on_gel = point.push @ frame[:3, 2] < -0.5 * point.pressing  # and not on the link's other sides
            if point.other == (self._body, self._link) and point.link == key[1] and on_gel:
                load += (*point.friction @ frame[:3, :2], point.pressing)
        return load

    def _pose(self, body: int, link: int) -> np.ndarray:
        if link >= 0:
            return pose_matrix(*self._client.getLinkState(body, link, computeForwardKinematics=True)[4:6])
        centre_of_mass = pose_matrix(*self._client.getDynamicsInfo(body, -1)[3:5])
        return np.asarray(
            pose_matrix(*self._client.getBasePositionAndOrientation(body)) @ np.linalg.inv(centre_of_mass)
        )
