"""What procedures need of devices. The simulator implements these protocols."""

from vtsim.hardware.protocols import Arm, ForceSensor, GraspRig, Gripper, ProbeRig, RgbdCamera, TactileCamera

__all__ = ["Arm", "ForceSensor", "GraspRig", "Gripper", "ProbeRig", "RgbdCamera", "TactileCamera"]
