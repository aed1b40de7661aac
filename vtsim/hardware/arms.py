"""The UR5 and the Aubo i3, through their SDKs. Each keeps the orientation with which its tool starts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vtsim.hardware.device import TIMEOUT, Device, DeviceError

_LOOKAHEAD, _GAIN = 0.05, 300.0  # s, and the servo's own unit
_BRAKING = 3.0  # m/s^2


@contextmanager
def _sdk_errors(name: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise DeviceError(f"{name}: {error}") from error


class UR5(Device):
    """An `Arm` in its base's frame, sent a target every `period`. It limits nothing: use it through a rig.

    It takes control at the first move. From then until `stop`, the controller halts if targets cease.
    """

    def __init__(self, host: str, period: float, timeout: float = TIMEOUT) -> None:
        import rtde_receive

        self._name, self._host, self._period, self._timeout = f"the UR5 at {host}", host, period, timeout
        self._control: Any = None
        with _sdk_errors(self._name):
            self._receive = rtde_receive.RTDEReceiveInterface(host)
        self._stamp, self._seen = -1.0, time.monotonic()

    @property
    def position(self) -> np.ndarray:
        return np.array(self._pose()[:3])

    def move_to(self, position: np.ndarray) -> None:
        import rtde_control

        with _sdk_errors(self._name):
            if self._control is None:
                self._orientation = self._pose()[3:]
                self._control = rtde_control.RTDEControlInterface(self._host)
                if not self._control.setWatchdog(1 / self._timeout):
                    raise DeviceError(f"{self._name} refused a watchdog")
            pose = [*map(float, position), *self._orientation]
            # The speed and the acceleration are ignored.
            if not self._control.servoL(pose, 0.0, 0.0, self._period, _LOOKAHEAD, _GAIN):
                raise DeviceError(f"{self._name} refused a target; see its pendant")

    def stop(self) -> None:
        control, self._control = self._control, None
        if control is not None:
            with _sdk_errors(self._name):
                try:
                    control.servoStop(_BRAKING)
                finally:
                    control.stopScript()
                    control.disconnect()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._receive.disconnect()

    def _pose(self) -> list[float]:
        receive = self._receive
        with _sdk_errors(self._name):
            if (stamp := receive.getTimestamp()) != self._stamp:
                self._stamp, self._seen = stamp, time.monotonic()
            if not receive.isConnected() or time.monotonic() - self._seen > self._timeout:
                raise DeviceError(f"{self._name} has stopped sending its state")
            if receive.isProtectiveStopped() or receive.isEmergencyStopped():
                raise DeviceError(f"{self._name} is in a protective or an emergency stop")
            return list(receive.getActualTCPPose())


class Aubo(Device):
    """An `Arm` on an ARCS controller, otherwise as `UR5`. With no watchdog, it halts at its last target."""

    def __init__(
        self, host: str, period: float, user: str, password: str, port: int = 30004, timeout: float = TIMEOUT
    ) -> None:
        import pyaubo_sdk

        self._name, self._period, self._client = f"the Aubo at {host}:{port}", period, pyaubo_sdk.RpcClient()
        self._orientation: list[float] | None = None
        with _sdk_errors(self._name):
            self._client.setRequestTimeout(round(1e3 * timeout))
            self._client.connect(host, port)
            if not self._client.hasConnected():
                raise DeviceError(f"{self._name} can't be reached")
            try:
                self._accepted(self._client.login(user, password), "the login")
                robot = self._client.getRobotInterface(self._client.getRobotNames()[0])
                self._motion, self._state = robot.getMotionControl(), robot.getRobotState()
            except BaseException:
                self._client.disconnect()
                raise

    @property
    def position(self) -> np.ndarray:
        with _sdk_errors(self._name):
            return np.array(self._state.getTcpPose()[:3])

    def move_to(self, position: np.ndarray) -> None:
        with _sdk_errors(self._name):
            if self._orientation is None:
                self._orientation = list(self._state.getTcpPose()[3:])
                self._accepted(self._motion.setServoMode(True), "servo mode")
                deadline = time.monotonic() + TIMEOUT
                while not self._motion.isServoModeEnabled():
                    self._accepted(time.monotonic() > deadline, "servo mode")
                    time.sleep(0.005)
            pose = [*map(float, position), *self._orientation]
            self._accepted(
                self._motion.servoCartesian(pose, 0.0, 0.0, self._period, _LOOKAHEAD, _GAIN), "a target"
            )

    def stop(self) -> None:
        moving, self._orientation = self._orientation is not None, None
        if moving:
            with _sdk_errors(self._name):
                self._motion.setServoMode(False)
                self._motion.stopLine(_BRAKING, _BRAKING)

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._client.disconnect()

    def _accepted(self, code: int, what: str) -> None:
        if code:
            raise DeviceError(f"{self._name} refused {what}, with code {code:d}")
