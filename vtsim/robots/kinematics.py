"""What follows from a robot's URDF: its arm, its fingers' stroke and its hand's frame.

The fingers have one coordinate, the `opening`: 0 at their joints' closed limits, and 1 at the open ones.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from vtsim.errors import InputError, check_choice, check_range
from vtsim.geometry.poses import pose_matrix, quaternion_of, rotation_between
from vtsim.geometry.urdf import FIXED, REVOLUTE, link_poses, read_urdf
from vtsim.robots.robot import Robot

_OPENINGS = np.linspace(0, 1, 17)
_REACHED = 1e-5  # m and rad
_TRIES = 30


class Kinematics:
    """Joints are numbered as the links that they move."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.links = robot, read_urdf(Path(robot.urdf))
        links = self.links
        self.hand = self._link(robot.hand)
        self.sensor_links = [self._link(mount.link) for mount in robot.sensors]
        self.link_from_sensor = np.array(
            [pose_matrix(one.position, one.orientation) for one in robot.sensors]
        )
        self.arm = [link for link in self.chain(self.hand) if links[link].kind != FIXED]
        self.world_from_root = pose_matrix(robot.position, robot.orientation)
        self.limits = np.array([link.limits for link in links])
        self.rest = np.clip(0.0, *self.limits.T)
        for name, position in dict(robot.rest).items():
            check_range(f"the rest position of {name}", position, *links[self._joint(name)].limits)
            self.rest[self._joint(name)] = position

        self.driven = [self._joint(name) for name in robot.fingers]
        for joint in self.driven:
            if self.hand not in self.chain(joint)[:-1] or not np.isfinite(self.limits[joint]).all():
                raise InputError(
                    f"the finger joint {links[joint].joint} must lie beyond {robot.hand}, and have limits"
                )
        self.closed, self.span = self._finger_motion()  # a joint is at closed + opening * span
        self.fingers = self.driven + [
            joint for joint in np.flatnonzero(self.span).tolist() if joint not in self.driven
        ]
        self.widths = np.array([self._gap(self.closed + opening * self.span) for opening in _OPENINGS])
        self.stroke = round(float(self.widths[-1]), 9)
        if self.stroke < 0.002 or np.diff(self.widths).min() <= 0:
            raise InputError(
                "the gels must face each other, and part as the fingers open; along the sensors' z they "
                f"are {1e3 * self.widths[0]:.0f} to {1e3 * self.stroke:.0f} mm apart. "
                "Each z must point out of its gel."
            )
        self.link_from_hand, self.hand_from_sensor = self._hand_frame()

    def _link(self, name: str) -> int:
        names = [link.name for link in self.links]
        check_choice("link", name, names)
        return names.index(name)

    def _joint(self, name: str) -> int:
        numbers = {link.joint: number for number, link in enumerate(self.links) if link.kind != FIXED}
        check_choice("moving joint", name, numbers)
        return numbers[name]

    def chain(self, link: int) -> list[int]:
        """The links from the root to this one."""
        return [] if link < 0 else [*self.chain(self.links[link].parent), link]

    def rigid_root(self, link: int) -> int:
        """The link nearest to the root that moves as one with this one."""
        return next((one for one in self.chain(link)[::-1] if self.links[one].kind != FIXED), 0)

    def _sensors(self, positions: np.ndarray) -> np.ndarray:
        """(2, 4, 4), in the frame of the hand's link."""
        poses = link_poses(self.links, positions)
        return np.asarray(np.linalg.inv(poses[self.hand]) @ poses[self.sensor_links] @ self.link_from_sensor)

    def _gap(self, positions: np.ndarray) -> float:
        left, right = self._sensors(positions)
        return float((right[:3, 3] - left[:3, 3]) @ (left[:3, 2] - right[:3, 2]) / 2)

    def _mimicked(self, positions: np.ndarray) -> np.ndarray:
        positions = positions.copy()
        for joint, link in enumerate(self.links):
            if link.mimic is not None and joint not in self.driven:
                leader, multiplier, offset = link.mimic
                positions[joint] = multiplier * positions[self._joint(leader)] + offset
        return positions

    def _finger_motion(self) -> tuple[np.ndarray, np.ndarray]:
        closed, opened = self.rest.copy(), self.rest.copy()
        for joint in self.driven:
            gaps = []
            for limit in self.limits[joint]:
                trial = self.rest.copy()
                trial[joint] = limit
                gaps.append(self._gap(self._mimicked(trial)))
            closed[joint], opened[joint] = self.limits[joint, np.argsort(gaps)]
        return self._mimicked(closed), self._mimicked(opened) - self._mimicked(closed)

    def _hand_frame(self) -> tuple[np.ndarray, np.ndarray]:
        """Midway between the closed gels, with x from left to right, and z back along the fingers."""
        sensors = self._sensors(self.positions(max(self.opening(0.0), 0.0)))
        (left, right), middle = sensors, sensors[:, :3, 3].mean(axis=0)
        aside = np.linalg.norm(np.cross(right[:3, 3] - left[:3, 3], left[:3, 2]))
        if left[:3, 2] @ right[:3, 2] > -0.9 or aside > 0.01:
            raise InputError(
                "the gels must face each other when the fingers close; in the hand's link they are at "
                f"{left[:3, 3].round(4).tolist()} and {right[:3, 3].round(4).tolist()}, and their z axes are "
                f"{left[:3, 2].round(2).tolist()} and {right[:3, 2].round(2).tolist()}"
            )
        x = (left[:3, 2] - right[:3, 2]) / np.linalg.norm(left[:3, 2] - right[:3, 2])
        # The fingers point along whichever side of the gel leads away from the link; or else along its x.
        sides = np.array([left[:3, 0], left[:3, 1], -left[:3, 0], -left[:3, 1]])
        down = sides[(sides @ (middle + 1e-3 * sides[0])).argmax()]
        y = np.cross(x, down) / np.linalg.norm(np.cross(x, down))
        link_from_hand = np.eye(4)
        link_from_hand[:3] = np.column_stack([x, y, np.cross(x, y), middle])
        return link_from_hand, np.linalg.inv(link_from_hand) @ sensors

    def _segment(self, width: float) -> tuple[int, float]:
        """The stretch of `widths` that holds this one, and its metres for each unit of opening."""
        index = min(max(int(self.widths.searchsorted(width)) - 1, 0), len(_OPENINGS) - 2)
        return index, float(self.widths[index + 1] - self.widths[index]) * (len(_OPENINGS) - 1)

    def width_rate(self, width: float) -> float:
        return self._segment(width)[1]

    def opening(self, width: float) -> float:
        index, rate = self._segment(width)
        return float(_OPENINGS[index] + (width - self.widths[index]) / rate)

    def positions(self, opening: float) -> np.ndarray:
        """Every joint's, with the arm at rest."""
        return np.asarray(self.closed + opening * self.span)

    def solve_arm(self, position: Sequence[float], orientation: Sequence[float]) -> np.ndarray:
        """The arm's joints that put the hand at a pose: near their rest, and above the table if they can."""
        positions, (low, high) = self.rest.copy(), self.limits[self.arm].T
        axes = np.array([self.links[joint].axis for joint in self.arm])[..., None]
        turning = np.array([[self.links[joint].kind == REVOLUTE] for joint in self.arm])

        def frames(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            positions[self.arm] = angles
            poses = self.world_from_root @ link_poses(self.links, positions)
            return poses[self.arm], poses[self.hand] @ self.link_from_hand

        def miss(angles: np.ndarray) -> np.ndarray:
            hand = frames(angles)[1]
            return np.append(hand[:3, 3] - position, rotation_between(orientation, quaternion_of(hand)))

        def jacobian(angles: np.ndarray) -> np.ndarray:
            joints, hand = frames(angles)
            along = (joints[:, :3, :3] @ axes)[..., 0]
            swing = np.cross(along, hand[:3, 3] - joints[:, :3, 3])
            return np.hstack([np.where(turning, swing, along), turning * along]).T

        rng, start, found = np.random.default_rng(0), self.rest[self.arm], []
        for _ in range(_TRIES):
            fit = least_squares(miss, start, jacobian, (low, high), max_nfev=40, gtol=1e-12)
            if np.abs(fit.fun).max() < _REACHED:
                found.append((frames(fit.x)[0][1:, 2, 3].min(initial=1.0), fit.x))
                if found[-1][0] > 0.08:  # m, about a link's radius
                    break
            start = rng.uniform(np.maximum(low, -math.pi), np.minimum(high, math.pi))
        if not found:
            raise InputError(
                f"the arm can't put its hand at {np.round(position, 4).tolist()} with the orientation "
                f"{np.round(orientation, 4).tolist()}"
            )
        return np.asarray(max(found, key=lambda pair: pair[0])[1])


def kinematics_of(robot: Robot) -> Kinematics:
    path = Path(robot.urdf)
    return _kinematics(robot, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=8)
def _kinematics(robot: Robot, modified: int) -> Kinematics:
    return Kinematics(robot)
