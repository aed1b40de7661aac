"""What procedures need of devices. The simulator implements these protocols."""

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

__all__ = [
    "Arm",
    "FixedCamera",
    "ForceSensor",
    "GraspRig",
    "Gripper",
    "ProbeRig",
    "RgbdCamera",
    "TactileCamera",
]
