"""What a hand or an arm is: a URDF, its joints, and where its sensors sit."""

from vtsim.robots.robot import Mount, Robot
from vtsim.robots.shipped import ROBOTS, find_robot

__all__ = ["ROBOTS", "Mount", "Robot", "find_robot"]
