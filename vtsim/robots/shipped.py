"""The robots that come with vtsim."""

import math
from pathlib import Path

import pybullet_data

import vtsim_assets
from vtsim.errors import check_choice
from vtsim.robots.robot import Mount, Robot

# On fingers that point down and close along x, each sensor's x points to the fingertip.
_HALF = math.sqrt(0.5)
_FINGERS = "left_finger", "right_finger"
_MOUNTS = (
    Mount("left_finger", orientation=(0, _HALF, 0, _HALF)),
    Mount("right_finger", orientation=(_HALF, 0, -_HALF, 0)),
)
# The Panda's fingers point along z and close along y. A bracket holds each gel beyond the stock fingertip.
_GEL, _BRACKET = (0, 0, 0.09), (0.06, 0.024, 0.014)
_PAST_THE_PALM = (0, 0.06, -0.05)

ROBOTS = {
    "wsg50": Robot(vtsim_assets.ROOT / "robots" / "wsg50.urdf", "hand", _FINGERS, _MOUNTS),
    "ag95": Robot(
        vtsim_assets.ROOT / "robots" / "ag95.urdf",
        "hand",
        _FINGERS,
        _MOUNTS,
        max_force=160,
        arm_force=300,
        camera_offset=_PAST_THE_PALM,
    ),
    "panda": Robot(
        Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf"),
        "panda_hand",
        ("panda_finger_joint1", "panda_finger_joint2"),
        (
            Mount("panda_rightfinger", _GEL, (-0.5, -0.5, -0.5, 0.5), _BRACKET),
            Mount("panda_leftfinger", _GEL, (0.5, -0.5, 0.5, 0.5), _BRACKET),
        ),
        max_force=70,
        arm_force=100,
        arm_torque=12,
        camera_offset=_PAST_THE_PALM,
        position=(-0.5, 0, 0),
        rest={"panda_joint2": -0.2, "panda_joint4": -2.2, "panda_joint6": 2.0, "panda_joint7": -math.pi / 4},
    ),
}


def find_robot(robot: str | Robot) -> Robot:
    if isinstance(robot, Robot):
        return robot
    check_choice("robot", robot, ROBOTS)
    return ROBOTS[robot]
