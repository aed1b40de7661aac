"""What procedures need of devices. The simulator implements these protocols."""

from vtsim.hardware.protocols import Arm, GraspRig, Gripper, RgbdCamera, TactileCamera

__all__ = ["Arm", "GraspRig", "Gripper", "RgbdCamera", "TactileCamera"]
