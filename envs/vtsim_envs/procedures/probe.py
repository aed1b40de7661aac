"""Moving a probe by what it feels: compression, and following a surface. Nothing here knows the object."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtsim.errors import InputError, check_count, check_range
from vtsim.hardware import ProbeRig

DOWN = np.array([0.0, 0.0, -1.0])
PHASES = ("travel", "press", "stroke", "contour")
_TARE_TICKS = 25
_HOVER = 0.008  # m
_RUN_IN = 0.004  # m of a stroke in which the tip still sticks


@dataclass(frozen=True)
class ProbeSettings:
    travel: float = 0.005  # m, the paper's L
    presses: int = 5
    touch_force: float = 0.1  # N, which counts as first contact
    max_force: float = 120.0  # N, at which a press stops short
    stroke_force: float = 3.0  # N
    contour_force: float = 1.0  # N
    speed: float = 0.02  # m/s in contact
    free_speed: float = 0.15  # m/s

    def __post_init__(self) -> None:
        check_range("travel", self.travel, 5e-4, 0.02, "m")
        check_count("presses", self.presses, 1, 1000)
        check_range("touch_force", self.touch_force, 0.01, 2, "N")
        check_range("max_force", self.max_force, 2 * self.touch_force, 1000, "N")
        check_range("stroke_force", self.stroke_force, 2 * self.touch_force, self.max_force, "N")
        check_range("contour_force", self.contour_force, 2 * self.touch_force, self.max_force, "N")
        check_range("speed", self.speed, 0.002, 0.05, "m/s")
        check_range("free_speed", self.free_speed, 0.01, 0.25, "m/s")


class Touch(NamedTuple):
    centre: np.ndarray  # m, of the ball
    force: np.ndarray  # N on the ball
    normal: np.ndarray  # out of the object, and zero with no contact
    pressing: float  # N along it


class Press(NamedTuple):
    point: np.ndarray  # m, of first contact
    stiffness: float  # N/m
    relaxation: float = math.nan  # the share of the force that faded in the hold
    hysteresis: float = math.nan  # the share of the work that did not come back


def contact_normal(wrench: np.ndarray, radius: float, offset: float) -> np.ndarray:
    """Of a point contact on a ball whose centre is `offset` below the sensor; the point is -radius times it.

    The force's line of action meets the ball twice. The contact is where it points inward.
    """
    fx, fy, fz, tx, ty, tz = wrench.tolist()
    tx, ty = tx - offset * fy, ty + offset * fx  # about the centre
    square = fx * fx + fy * fy + fz * fz
    foot = np.array([fy * tz - fz * ty, fz * tx - fx * tz, fx * ty - fy * tx]) / (square * radius)
    aside = float(foot @ foot)
    return np.asarray(wrench[:3] * math.sqrt(max(1 - aside, 0) / square) - foot / max(math.sqrt(aside), 1))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (math.sqrt(vector @ vector) + 1e-12)


class Probe:
    """Starts in free space above the object, and returns to that height after each move."""

    def __init__(self, rig: ProbeRig, settings: ProbeSettings | None = None) -> None:
        self.rig, self.settings = rig, settings or ProbeSettings()
        self.home = rig.arm.position.copy()
        self._step = self.settings.speed * rig.period
        self._rows: list[tuple[int, np.ndarray, np.ndarray]] = []
        readings = []
        for _ in range(_TARE_TICKS):
            rig.tick()
            readings.append(rig.force_sensor.read())
        self._bias = np.mean(readings, axis=0)

    @property
    def ticks(self) -> int:
        """Since the tare."""
        return len(self._rows)

    def trace(self, start: int = 0) -> dict[str, tuple[np.ndarray, str]]:
        """Every tick from `start`, with units."""
        phases, positions, wrenches = (np.array(column) for column in zip(*self._rows[start:], strict=True))
        return {
            "time": (np.arange(len(phases)) * self.rig.period, "s"),
            "phase": (phases.astype(np.uint8), ", ".join(f"{k} {name}" for k, name in enumerate(PHASES))),
            "position": (positions.astype(np.float32), "m"),
            "wrench": (wrenches.astype(np.float32), "N, N m"),
        }

    def move(self, step: np.ndarray, phase: str = "travel") -> Touch:
        """One tick."""
        rig = self.rig
        rig.arm.move_to(rig.arm.position + step)
        rig.tick()
        centre, wrench = rig.arm.position, rig.force_sensor.read() - self._bias
        self._rows.append((PHASES.index(phase), centre, wrench))
        force = wrench[:3]
        if force @ force < self.settings.touch_force**2:
            return Touch(centre, force, np.zeros(3), 0.0)
        normal = contact_normal(wrench, rig.tip_radius, rig.tip_offset)
        return Touch(centre, force, normal, float(force @ normal))

    def travel(self, goal: Any) -> None:
        """In a straight line through free space."""
        way = np.subtract(goal, self.rig.arm.position)
        ticks = math.ceil(np.linalg.norm(way) / (self.settings.free_speed * self.rig.period))
        for _ in range(ticks):
            self.move(way / ticks)

    def rise(self) -> None:
        self.travel((*self.rig.arm.position[:2], self.home[2]))

    def hover(self, point: np.ndarray) -> None:
        """Go across, then down to just above a point, and make that the home."""
        self.travel((*point[:2], self.home[2]))
        self.home = point + (0, 0, self.rig.tip_radius + _HOVER)
        self.travel(self.home)

    def approach(self, direction: np.ndarray, distance: float) -> Touch | None:
        """Up to first contact, which is placed between two ticks. None if there is none within `distance`."""
        step, wanted, before = 2 * self._step * direction, self.settings.touch_force, 0.0
        for _ in range(math.ceil(distance / (2 * self._step))):
            touch = self.move(step)
            size = math.sqrt(touch.force @ touch.force)
            if size >= wanted:
                late = (size ** (2 / 3) - wanted ** (2 / 3)) / (size ** (2 / 3) - before ** (2 / 3))  # Hertz
                return touch._replace(centre=touch.centre - late * step)
            before = size
        return None

    def land(self, x: float, y: float) -> Touch | None:
        """Come down at a place, to just above the table."""
        self.travel((x, y, self.home[2]))
        touch = self.approach(DOWN, self.home[2] - self.rig.tip_radius - 0.002)
        if touch is None:
            self.rise()
        return touch

    def press(self, x: float, y: float, hold: float = 0.0) -> Press | None:
        """Stiffness is (f2 - f1) / L, along the normal from first contact.

        With `hold` (s), it waits at the bottom and comes back slowly, for relaxation and hysteresis.
        """
        if (first := self.land(x, y)) is None:
            return None
        settings, touch = self.settings, first
        normals = -0.5 * DOWN  # summed by the force squared, since a light touch's is noisy
        depth, work = float((self.rig.arm.position - first.centre) @ DOWN), 0.0
        while depth < settings.travel and touch.pressing < settings.max_force:
            step, before = min(self._step, settings.travel - depth + 1e-9), touch.pressing
            touch = self.move(-step * _unit(normals), "press")
            normals, depth = normals + touch.pressing**2 * touch.normal, depth + step
            work += step * (before + touch.pressing) / 2
        normal, peak = _unit(normals), max(touch.pressing, settings.touch_force)
        press = Press(first.centre - self.rig.tip_radius * normal, (peak - settings.touch_force) / depth)
        if hold:
            held = [
                self.move(np.zeros(3), "press").pressing for _ in range(math.ceil(hold / self.rig.period))
            ]
            back = [
                self.move(self._step * normal, "press").pressing for _ in range(math.ceil(depth / self._step))
            ]
            returned = self._step * (held[-1] / 2 + sum(back))
            press = press._replace(relaxation=1 - held[-1] / peak, hysteresis=1 - returned / max(work, 1e-9))
        self.travel(first.centre + 0.001 * normal)
        self.rise()
        return press

    def stroke(self, x: float, y: float, heading: float, length: float) -> np.ndarray:
        """The friction coefficient at each tick of a stroke from (x, y); empty if it lands on nothing."""
        if (first := self.land(x, y)) is None:
            return np.zeros(0)
        follower = Follower(self, first, DOWN, self.settings.stroke_force, "stroke")
        along, frictions = np.array([math.cos(heading), math.sin(heading), 0.0]), []
        for tick in range(math.ceil(length / self._step)):
            touch = follower.advance(self._step * _unit(along - (along @ follower.normal) * follower.normal))
            if follower.normal[2] < 0.6:  # over the edge
                break
            if (
                tick * self._step >= min(_RUN_IN, length / 2)
                and touch.pressing > self.settings.stroke_force / 3
            ):
                tangent = _unit(along - (along @ touch.normal) * touch.normal)
                frictions.append(-(touch.force @ tangent) / touch.pressing)
        self.rise()
        return np.array(frictions)

    def stroke_across(self, centre: Any, reach: float, heading: float) -> np.ndarray:
        x, y = np.subtract(centre[:2], (reach * math.cos(heading), reach * math.sin(heading)))
        return self.stroke(x, y, heading, 2 * reach)


class Follower:
    """Holds a normal force against a surface, with the gain set by the stiffness that it meets first."""

    def __init__(self, probe: Probe, first: Touch, direction: np.ndarray, force: float, phase: str) -> None:
        self._probe, self._phase = probe, phase
        step, touch = probe.settings.speed * probe.rig.period, first
        self.depth = float((probe.rig.arm.position - first.centre) @ direction)  # m past first contact
        while touch.pressing < force and self.depth < 2 * probe.settings.travel:
            touch = probe.move(step * direction, phase)
            self.depth += step
        if touch.pressing <= 0:
            raise InputError("the probe lost the surface as it pressed")
        self._force, self.depth = min(force, touch.pressing), max(self.depth, step / 2)
        self._gain, self._limit = 0.5 * self.depth / touch.pressing, 2 * step
        self.normal, self._pressing = touch.normal, touch.pressing

    def advance(self, along: np.ndarray) -> Touch:
        inward = min(max(self._gain * (self._force - self._pressing), -self._limit), self._limit)
        if self._pressing <= 0:  # the surface fell away: curl after it, as if around an edge
            self.normal = _unit(self.normal + along / self._probe.rig.tip_radius)
            inward = max(inward, self._limit / 4)
        touch = self._probe.move(along - inward * self.normal, self._phase)
        self._pressing = touch.pressing
        self.normal = _unit(self.normal + min(touch.pressing / self._force, 1) * touch.normal)
        return touch
