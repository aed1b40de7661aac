"""A tactile sensor that is pressed on one held object, rigid or soft, with a set force."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.poses import ORIGIN, pose_matrix
from vtsim.geometry.surface import Surface
from vtsim.objects.deformed import felt_surface, labels, softness
from vtsim.scene.robot_body import recess_of
from vtsim.scene.soft_touch import pad_touch
from vtsim.soft import SoftObject, solver
from vtsim.soft.body import SoftBody
from vtsim.soft.colliders import Collider, Convex, Freedoms
from vtsim.soft.equations import Problem
from vtsim.soft.labels import SoftState
from vtsim.tactile import Contact, GelPads, TactileSensor
from vtsim.tactile.contact import read_contacts
from vtsim.tactile.housing import gel_height
from vtsim.tactile.layer import LayerState, Softness
from vtsim.tactile.patch import AT

_OFF_CENTRE = 0.005  # m, at most
_DEEPEST, _STEPS = 0.25, 5  # of the object's height, at which the press stops short of its force
_DURATION = 0.5  # s
_UP = np.eye(1, 6, 2)  # the twist by which the sensor falls short
_TOLERANCE = 2e-3
_FINE_STEP = 4e-4  # m of motion in a step, below which the gel's solver needs a tolerance in proportion
_DEEPEST_DENT = 0.6  # of the gel's height, to which its layer agrees with finite elements
_DEEPEST_PRESS = 0.006  # m into a soft object
_HELD = 0.15  # of a soft object's depth: its far side, which is held still
_TIES = 30  # times the stiffness of the elements that they hold
_STROKE = 0.003  # m that the sensor may advance into a soft object in one step


class GelState(NamedTuple):
    """One gel against one object, at one moment."""

    surface: Surface
    softness: Softness | None
    layer: LayerState
    sensor_from_object: np.ndarray
    slip: bool
    soft_state: Callable[[], SoftState] | None = None  # gives a soft object's, in its frame at rest

    @property
    def stick_fraction(self) -> float:
        return float(self.layer[1][0, AT["stick_fraction"]])


def state_contacts(sensor: TactileSensor, states: list[GelState]) -> list[Contact]:
    """Render states that share a surface, in one batch."""
    pads = GelPads(sensor, states[0].surface, len(states), softness=states[0].softness)
    cells, records, windows = map(np.concatenate, zip(*(state.layer for state in states), strict=True))
    pads.layer.set_state((cells, records, windows))
    pads.poses = np.array([state.sensor_from_object for state in states])
    return read_contacts([pads], pads.layer.wrenches, np.linalg.inv(pads.poses))


class Press(ABC):
    """A sensor that starts at `object_from_sensor`, clear of the object. Each step moves and presses it."""

    def __init__(self, pads: GelPads, object_from_sensor: np.ndarray, deepest: float) -> None:
        self.pads, self.object_from_sensor = pads, object_from_sensor
        pads.poses = np.linalg.inv(object_from_sensor)[None]
        self.depth = 0.0  # m past first touch
        self.deepest = deepest  # m of that, up to which the model holds
        self.slip = False  # whether the object slid or spun over the whole contact, in the last step

    @abstractmethod
    def step(self, object_from_sensor: np.ndarray, force: float, duration: float) -> None:
        """Move to this pose, and along the sensor's z axis until the normal force (N) is met."""

    @abstractmethod
    def contact_point(self) -> np.ndarray:
        """(3,), m in the sensor's frame: the touched surface at the centre of pressure."""

    def state(self) -> GelState:
        pads = self.pads
        return GelState(pads.surface, pads.layer.softness, pads.layer.get_state(), pads.poses[0], self.slip)


class RigidPress(Press):
    def __init__(
        self, sensor: TactileSensor, surface: Surface, friction: float, object_from_sensor: np.ndarray
    ) -> None:
        pads = GelPads(sensor, surface, deep_relief=True)
        pads.patches["friction"] = friction
        super().__init__(pads, object_from_sensor, _DEEPEST_DENT * gel_height(sensor.gel))

    def step(self, object_from_sensor: np.ndarray, force: float, duration: float) -> None:
        pads, patch = self.pads, self.pads.patches[0]
        patch["normal_force"] = force
        moved = float(np.abs(patch["motion"]) @ (1, 1, patch["radius"]))  # in the last step
        tolerance = _TOLERANCE * (min(max(moved / _FINE_STEP, 0.05), 1) if moved > 1e-6 else 1)
        pads.step(np.linalg.inv(object_from_sensor), duration, tolerance)
        pads.sink()
        self.object_from_sensor = np.linalg.inv(pads.poses[0])
        self.depth, self.slip = float(patch["indentation"]), bool(patch["slip"])

    def contact_point(self) -> np.ndarray:
        return self.pads.contact_point()


class SoftPress(Press):
    """The object has no weight, and its side furthest from the sensor is held. Its frame is the one at rest.

    The sensor starts `standoff` (m) away, and is shown the deformed surface over `span` (height, width; m).
    """

    def __init__(
        self,
        sensor: TactileSensor,
        soft: SoftObject,
        object_from_sensor: np.ndarray,
        standoff: float,
        span: tuple[float, float],
    ) -> None:
        self._body, self._span, self._pad = SoftBody(soft), span, _pad_of(sensor)
        _hold(self._body, object_from_sensor[:3, 2])
        pads = GelPads(sensor, self._felt(np.linalg.inv(object_from_sensor)), softness=softness(self._body))
        super().__init__(pads, object_from_sensor, min(_DEEPEST * min(soft.solid.size), _DEEPEST_PRESS))
        self.depth = -standoff
        self._warm: solver.WarmStart | None = None

    def _felt(self, sensor_from_object: np.ndarray) -> Surface:
        body = copy.copy(self._body)
        body.state = replace(body.state, pose=np.eye(4))  # in place of the frame that follows its mass
        return felt_surface(body, sensor_from_object[None], self._span)

    def step(self, object_from_sensor: np.ndarray, force: float, duration: float) -> None:
        body, pads, axis = self._body, self.pads, object_from_sensor[:3, 2]
        target, friction = object_from_sensor.copy(), body.soft.pad_friction
        target[:3, 3] += _STROKE * axis
        back = np.append(-axis, (0, 0, 0))[None]
        colliders = [Collider("pad", self._pad, self.object_from_sensor, target, friction, back)]
        motor = Freedoms.motor(force, _STROKE + min(self.depth, 0) - 5e-5)  # guessed to advance a little
        problem = Problem([body], colliders, duration, motor, drag=0.0)
        shortfall, poses, (touches,), self._warm = solver.step(problem, self._warm)
        body.scale_velocities(0.0)
        self.object_from_sensor = poses["pad"]
        self.depth += _STROKE - float(shortfall[0])
        if (touch := pad_touch([touches.get("pad")], poses["pad"])) is None:
            self.slip = False
            pads.layer.load(0, 0.0, friction, ORIGIN, ORIGIN, False)
        else:
            load, self.slip = touch.load(friction), touch.sliding.is_slip(duration)
            pads.layer.load(0, load.pressing, friction, (*load.shear, load.torque), ORIGIN, False)
        sensor_from_object = np.linalg.inv(poses["pad"])
        pads.surface = self._felt(sensor_from_object)
        pads.step(sensor_from_object, duration, _TOLERANCE)

    def contact_point(self) -> np.ndarray:
        x, y = self.pads.patches["centre"][0].tolist()
        return np.array([x, y, -self.pads.sensor.gel.sag(x, y) - self.pads.patches["dent"][0]])

    def state(self) -> GelState:
        pad = Collider("pad", self._pad, self.object_from_sensor, self.object_from_sensor)
        return super().state()._replace(soft_state=partial(labels, copy.copy(self._body), [pad]))


def _hold(body: SoftBody, direction: np.ndarray) -> None:
    """Tie the surface that is furthest along `direction` to where it rests."""
    samples = body.elements.samples
    along = samples.places @ direction
    far = np.flatnonzero(along > along.max() - _HELD * np.ptp(along))
    ties = _TIES * body.surface_moduli[far] * samples.areas[far] / samples.element[far]  # N/m
    body.springs = body.springs + (samples.sampling[far].T * ties @ samples.sampling[far]).toarray()
    body.fixed = True


def _pad_of(sensor: TactileSensor) -> Convex:
    return Convex.pad(sensor.size, recess_of(sensor.gel), sensor.gel.dome_radius).of_gel(sensor.gel)


def gel_images(
    soft: SoftObject, sensor: TactileSensor, rng: np.random.Generator, force: float = 4.0
) -> tuple[np.ndarray, np.ndarray]:
    """Before and during a press near the middle of its top, at any angle."""
    body, height, half = SoftBody(soft, fixed=True), soft.solid.size[2], rng.uniform(0, math.pi)
    pad, (x, y) = _pad_of(sensor), rng.uniform(-_OFF_CENTRE, _OFF_CENTRE, 2)
    pose = pose_matrix((x, y, height), (math.cos(half), math.sin(half), 0, 0))
    places = (body.elements.samples.places - pose[:3, 3]) @ pose[:3, :3]
    under = (np.abs(places[:, 1::-1]) < np.divide(sensor.size, 2)).all(axis=1)
    pose[2, 3] -= places[under, 2].min(initial=math.inf)
    if not math.isfinite(pose[2, 3]):
        raise InputError(f"the sensor found no surface over the middle of {soft.name}")
    warm = None
    for _ in range(_STEPS):
        target = pose.copy()
        target[2, 3] -= _DEEPEST * height / _STEPS
        colliders = [Collider("pad", pad, pose, target, soft.pad_friction, _UP)]
        motor = Freedoms.motor(force, _DEEPEST * height / _STEPS * 0.9)
        problem = Problem([body], colliders, _DURATION / _STEPS, motor, drag=0.0)
        shortfall, poses, (touches,), warm = solver.step(problem, warm)
        pose = poses["pad"]
        body.scale_velocities(0.0)
        if shortfall[0] > 1e-4:
            break
    sensor_from_object = (np.linalg.inv(pose) @ body.state.pose)[None]
    pads = GelPads(sensor, felt_surface(body, sensor_from_object, sensor.size), softness=softness(body))
    before = sensor.render(np.zeros(sensor.image_size))
    pressing = -sum(float(touch.forces[:, 2].sum()) for touch in touches.values())
    pads.patches["normal_force"], pads.patches["friction"] = pressing, soft.pad_friction
    pads.step(sensor_from_object, tolerance=_TOLERANCE)
    return before, pads.look()[0][0]
