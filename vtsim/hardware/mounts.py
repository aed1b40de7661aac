"""Connecting the real devices of a rig's file, each in the world's frame."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from vtsim.errors import InputError
from vtsim.hardware import rig_file
from vtsim.hardware.ag95 import AG95
from vtsim.hardware.arms import UR5, Aubo
from vtsim.hardware.cameras import Digit, GelSightMini, Webcam
from vtsim.hardware.device import Device
from vtsim.hardware.netft import NetFT
from vtsim.hardware.realsense import RealSense
from vtsim.hardware.wsg50 import WSG50

_TOUCH_DRIVERS: dict[str, type[Webcam]] = {"gelsight-mini": GelSightMini, "digit": Digit, "webcam": Webcam}


def _rotation(degrees: tuple[float, ...]) -> np.ndarray:
    return np.asarray(Rotation.from_euler("xyz", degrees or (0, 0, 0), degrees=True).as_matrix())


class Mounted(Device):
    def __init__(self, *drivers: Any) -> None:
        self.drivers = drivers

    def check(self) -> None:
        for driver in self.drivers:
            driver.check()

    def refresh(self) -> None:
        for driver in self.drivers:
            driver.refresh()

    def close(self) -> None:
        for driver in self.drivers:
            driver.close()


class MountedArm(Mounted):
    def __init__(self, table: rig_file.ArmTable, period: float) -> None:
        self._origin, self._turn = np.array(table.origin), _rotation((0, 0, table.yaw_degrees))
        self._arm = (
            UR5(table.host, period)
            if table.driver == "ur5"
            else Aubo(table.host, period, table.user, table.password)
        )
        super().__init__(self._arm)

    @property
    def position(self) -> np.ndarray:
        return np.asarray((self._arm.position - self._origin) @ self._turn)

    def move_to(self, position: np.ndarray) -> None:
        self._arm.move_to(self._origin + self._turn @ position)

    def stop(self) -> None:
        self._arm.stop()


class MountedForceSensor(Mounted):
    def __init__(self, table: rig_file.ForceSensorTable) -> None:
        self._turn = _rotation(table.rotation_degrees)
        super().__init__(NetFT(table.host, table.port, table.http_port))

    def read(self) -> np.ndarray:
        return np.asarray(self.drivers[0].read().reshape(2, 3) @ self._turn.T).ravel()


class MountedTouch(Mounted):
    def __init__(self, table: rig_file.TouchTable) -> None:
        assert table.mm_per_pixel is not None
        self.pixel_size, self._turns = table.mm_per_pixel / 1e3, table.quarter_turns
        crop: dict[str, Any] = {} if table.crop is None else {"crop": table.crop}
        with ExitStack() as opened:
            super().__init__(
                *(opened.enter_context(_TOUCH_DRIVERS[table.driver](one, **crop)) for one in table.sources)
            )
            opened.pop_all()

    def read(self) -> np.ndarray:
        return np.array([np.rot90(camera.image(), self._turns) for camera in self.drivers])


class MountedCamera(Mounted):
    def __init__(self, table: rig_file.CameraTable) -> None:
        self._table = table
        super().__init__(
            RealSense(str(table.source)) if table.driver == "realsense" else Webcam(table.source)
        )

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        return self.drivers[0].read()

    @property
    def intrinsics(self) -> np.ndarray:
        if self._table.driver != "realsense":
            raise InputError("finding an object takes a camera with depth, such as a RealSense")
        return np.asarray(self.drivers[0].intrinsics)

    @property
    def pose(self) -> np.ndarray:
        if not self._table.position:
            raise InputError("finding an object takes the [camera]'s position and rotation_degrees")
        pose = np.eye(4)
        pose[:3] = np.column_stack([_rotation(self._table.rotation_degrees), self._table.position])
        return pose


def connect(table: rig_file.DeviceTable, period: float) -> Device:
    match table:
        case rig_file.GripperTable(driver="wsg50"):
            return WSG50(table.host, table.port or 1000)
        case rig_file.GripperTable():
            return AG95(str(table.port), reversed=table.reversed)
        case rig_file.ArmTable():
            return MountedArm(table, period)
        case rig_file.ForceSensorTable():
            return MountedForceSensor(table)
        case rig_file.TouchTable():
            return MountedTouch(table)
    assert isinstance(table, rig_file.CameraTable)
    return MountedCamera(table)
