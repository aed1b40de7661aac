"""What procedures need of devices, and the drivers. The simulator implements the same protocols."""

from vtsim.hardware.ag95 import AG95
from vtsim.hardware.arms import UR5, Aubo
from vtsim.hardware.cameras import Digit, GelSightMini, Webcam
from vtsim.hardware.device import DeviceError
from vtsim.hardware.netft import NetFT
from vtsim.hardware.protocols import (
    Arm,
    FixedCamera,
    ForceSensor,
    GraspRig,
    Gripper,
    ProbeRig,
    RgbdCamera,
    TactileCamera,
)
from vtsim.hardware.realsense import RealSense
from vtsim.hardware.safety import SafetyError
from vtsim.hardware.wsg50 import WSG50

__all__ = [
    "AG95",
    "UR5",
    "WSG50",
    "Arm",
    "Aubo",
    "DeviceError",
    "Digit",
    "FixedCamera",
    "ForceSensor",
    "GelSightMini",
    "GraspRig",
    "Gripper",
    "NetFT",
    "ProbeRig",
    "RealSense",
    "RgbdCamera",
    "SafetyError",
    "TactileCamera",
    "Webcam",
]
