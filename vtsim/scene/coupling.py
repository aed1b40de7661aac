"""One tick's flow between Bullet and the hand's two gels: contacts, loads, gels, responses, pads."""

import copy
import math
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

import numpy as np

from vtsim.geometry.poses import pose_matrix
from vtsim.objects.deformed import felt_surface, softness
from vtsim.robots.kinematics import Kinematics
from vtsim.scene.bodies import Bodies
from vtsim.scene.bullet import Client
from vtsim.scene.contacts import PadLoad, Point, loaded_points, pad_load, points_on
from vtsim.scene.gels import Gels, Touch
from vtsim.scene.grasp import GraspState, measure_grasp
from vtsim.scene.gripper import Command, SimulatedGripper
from vtsim.scene.pad_settings import SINKING, PadPatch, pad_setting
from vtsim.scene.pads import SprungPads, with_torques
from vtsim.scene.robot_body import RobotBody, recess_of
from vtsim.scene.soft_bodies import SoftBodies
from vtsim.scene.state import CouplingState
from vtsim.scene.stepping import Pressed
from vtsim.tactile.layer import Softness
from vtsim.tactile.pressure import DEEPEST

_EASING = 0.25  # of a fall in force, left for later: the fingers' inertia would carry it below the command
_RISE = 2.5  # times `SINKING`: how far the fingers may press an object into the pads in one tick
_SHARED = 0.05  # of a soft object's grip, from which rigid ones count as sharing the fingers' force
_END_STOP = 0.001  # m between the fingers, on a soft object that is squeezed flat
_BEYOND = 1.5e-4  # m past the deepest dent, within which the force can still grow


class Coupling:
    def __init__(
        self,
        client: Client,
        robot: RobotBody,
        kinematics: Kinematics,
        gripper: SimulatedGripper,
        bodies: Bodies,
        soft: SoftBodies,
        gels: Gels[int],
        period: float,
    ) -> None:
        self._client, self._robot, self._gripper, self._bodies, self._period = (
            client,
            robot,
            gripper,
            bodies,
            period,
        )
        self._soft, self.gels, self.pads = soft, gels, SprungPads(client, robot)
        left, right = kinematics.hand_from_sensor[:, :3, :2]
        self._left_from_right = (left.T @ right).tolist()
        self._deepest = DEEPEST * recess_of(gels.sensor.gel)
        self._keep([])
        self.followed: int | None = None
        self.grasp: GraspState | None = None
        self.sense()

    def _keep(self, points: list[Point]) -> None:
        self.points, self._on_robot = points, points_on(points, self._robot.id)

    def sense(self) -> None:
        """Read where the sensors and their pads are."""
        states = self._client.getLinkStates(
            self._robot.id, self._robot.sensors, computeForwardKinematics=True
        )
        self._gives = self.pads.read_gives()
        self.world_from_sensor = poses = np.array([pose_matrix(*state[:2]) for state in states])
        self._sensor_from_world = np.linalg.inv(poses)
        self._gripper.gap = (
            float((poses[1, :3, 3] - poses[0, :3, 3]) @ (poses[0, :3, 2] - poses[1, :3, 2])) / 2
        )

    @property
    def pressing(self) -> float:
        """The lesser of the two pads' normal forces (N)."""
        touches = self.gels.touches.values()
        return max(min([sum([touch.loads[pad].force[2] for touch in touches]) for pad in (0, 1)]), 0.0)

    def _grip(self, points: list[Point], bodies: Container[int]) -> float:
        """The mean force (N) with which these bodies part the fingers, by pads and housings."""
        normal, points = self.world_from_sensor[0, :3, 2], points_on(points, self._robot.id)
        return float(sum(abs(normal @ one.force) for one in points if one.other[0] in bodies) / 2)

    def _pinches_rigid(self, force: float) -> bool:
        """Whether rigid things press both fingers outwards with this force (N)."""
        along = [self.world_from_sensor[0, :3, 2] @ point.force for point in self._on_robot]
        return bool(min(sum(max(sign * one, 0) for one in along) for sign in (1, -1)) > force)

    def jumped(self, world_from_hand: np.ndarray) -> None:
        """The hand or its fingers were set at once, which is no sliding."""
        self.sense()
        for body, touch in self.gels.touches.items():
            touch.pads.poses = self._sensor_from_world @ self._bodies.pose(body)
        if self.grasp is not None:
            self.grasp = replace(self.grasp, world_from_hand=world_from_hand)

    def follow(self, body: int, world_from_hand: np.ndarray) -> None:
        self.followed, self.grasp = body, None
        if body not in self.gels.touches:
            self._begin(body)
        touch = self.gels.touches[body]
        grips = self._bodies.grips(body, touch.pads.poses)
        frictions = [grip * self._bodies.friction(body) for grip in grips]
        touch.loads = [load._replace(friction=one) for load, one in zip(touch.loads, frictions, strict=True)]
        self.measure(self._bodies.pose(body), world_from_hand)

    def finger_command(self) -> Command:
        """The gripper's own, with a force that changes no faster than the pads can follow."""
        command, soft = self._gripper.state.command, 0.0
        if self._bodies.soft and (soft := self._grip(self._soft.state.points, self._bodies.soft)):
            command = command._replace(width=max(command.width, _END_STOP))
            if command.width >= self._gripper.gap or not self._pinches_rigid(_SHARED * soft):
                return command
            command = command._replace(force=max(command.force - soft, 0.0))
        if (surplus := self.pressing - soft - command.force) > 0:
            return command._replace(force=command.force + _EASING * surplus)
        # Beyond the deepest dent, an object would meet the finger behind the gel.
        firmest = max(
            contact.stiffness * min(_RISE * SINKING, _BEYOND + self._deepest - contact.retreat)
            for contact, *_ in self.pads.state.settings
        )
        if command.force <= firmest or command.width >= self._gripper.gap:
            return command
        housings = any(point.part[1] not in self._robot.pads for point in self._on_robot)
        return command if housings else command._replace(force=firmest)

    def pressed(self, grip: float) -> list[Pressed]:
        """The free objects on the robot, and the fixed ones on its pads. Each may feel the `grip` (N)."""
        forces: dict[tuple[int, int], float] = defaultdict(float)
        for point in self._on_robot:
            forces[point.other[0], point.part[1]] += point.pressing
        least, masses, objects = grip if self.pressing else 0.0, self._bodies.masses, self._bodies.objects
        pairs = [(point.part[0], point.other[0]) for point in self.points]
        supported = {body for pair in pairs if self._robot.id not in pair for body in pair}
        return [
            Pressed(
                max(force, least), masses[body], masses[body] * objects[body].moments[0], body in supported
            )
            if body in masses
            else Pressed(max(force, least), math.inf, math.inf, False)
            for (body, link), force in forces.items()
            if body in masses or link in self._robot.pads
        ]

    def _begin(self, body: int) -> Touch:
        own = None
        if body in self._bodies.soft:
            own = softness(self._bodies.soft[body])
        elif body in self._bodies.objects and (soft := self._bodies.objects[body].model.soft):
            own = Softness(soft.filler[-1].youngs_modulus, soft.filler[-1].poisson_ratio)
        return self.gels.begin(
            body, self._bodies.surface(body), self._sensor_from_world @ self._bodies.pose(body), own
        )

    def step(self, world_from_hand: np.ndarray) -> None:
        """Load the gels as Bullet has just loaded the pads, and set the pads as the gels respond."""
        self.sense()
        self._keep(loaded_points(self._client))
        on_pads: dict[int, tuple[list[Point], list[Point]]] = {
            body: ([], []) for body in self.gels.touches if body not in self._bodies.soft
        }
        for point in self._on_robot:
            if point.part[1] in self._robot.pads:
                on_pads.setdefault(point.other[0], ([], []))[self._robot.pads.index(point.part[1])].append(
                    point
                )
        placed = {body: self._sensor_from_world @ self._bodies.pose(body) for body in on_pads}
        grips = {body: self._bodies.grips(body, pose) for body, pose in placed.items()}
        state, loads = self.pads.state, []
        for pad, frame in enumerate(self._sensor_from_world.tolist()):
            own = [
                pad_load(points[pad], frame, self._bodies.friction(body) * grips[body][pad])
                for body, points in on_pads.items()
            ]
            (x, y), give = state.settings[pad].springs.centre, self._gives[pad]
            loads.append(with_torques(own, state.torques[pad], (x + give[0], y + give[1])))
        for body in self._bodies.soft:
            self._feel_soft(body)
        self._respond(dict(zip(on_pads, zip(*loads, strict=True), strict=True)), placed, grips)
        if self.followed is not None:
            self.measure(self._bodies.pose(self.followed), world_from_hand)

    def _feel_soft(self, body: int) -> None:
        """Its own solve has found its loads, so the gels only follow."""
        bodies, pads = self._bodies, self._soft.state.pads[body]
        if body in self.gels.touches or any(pads):
            touch = self.gels.touches.get(body) or self._begin(body)
            placed = self._sensor_from_world @ bodies.pose(body)
            frictions = [grip * bodies.friction(body) for grip in bodies.grips(body, placed)]
            loads = [
                pad.load(one) if pad else PadLoad(friction=one)
                for pad, one in zip(pads, frictions, strict=True)
            ]
            if (touch.felt or any(pads)) and body not in self._soft.state.asleep:
                touch.pads.surface = felt_surface(bodies.soft[body], placed, self.gels.sensor.size)
            touch.step(placed, loads, self._period, known=[pad and pad.sliding for pad in pads])

    def _respond(
        self,
        loads: dict[int, tuple[PadLoad, ...]],
        placed: dict[int, np.ndarray],
        grips: dict[int, list[float]],
    ) -> None:
        state = self.pads.state
        gives = [(a - x, b - y, c - z) for (a, b, c), (x, y, z) in zip(self._gives, state.gives, strict=True)]
        patches = []
        for body, own in loads.items():
            touch = self.gels.touches.get(body)
            (touch or self._begin(body)).step(placed[body], own, self._period, gives if touch else ())
            touch = self.gels.touches[body]
            patches.append(list(map(PadPatch, own, touch.responses, grips[body])))
        state.gives = self._gives
        state.settings = [
            pad_setting([one[pad] for one in patches], last, give, self._deepest, self._period)
            for pad, (last, give) in enumerate(zip(state.settings, state.gives, strict=True))
        ]
        self.gels.forget(keep=self.followed)

    def measure(self, world_from_model: np.ndarray, world_from_hand: np.ndarray) -> None:
        assert self.followed is not None
        world_from_object = self._bodies.objects[self.followed].model.object_pose(world_from_model)
        pair, soft_points = {self.followed, self._bodies.table}, self._soft.state.points
        self.grasp = measure_grasp(
            self.gels.touches[self.followed],
            self.grasp.slip_distance if self.grasp else 0.0,
            self._period,
            self._left_from_right,
            (self._gives[0][2], self._gives[1][2]),
            (world_from_object, world_from_hand),
            any({point.part[0], point.other[0]} == pair for point in self.points + soft_points),
            self._grip(soft_points, {self.followed}) if self.followed in self._bodies.soft else None,
        )

    def get_state(self) -> CouplingState:
        return CouplingState(
            copy.copy(self.pads.state),
            {body: touch.get_state() for body, touch in self.gels.touches.items()},
            self.followed,
            copy.deepcopy(self.grasp),
            self.points,
        )

    def set_state(self, state: CouplingState) -> None:
        self.pads.state, self.followed = copy.copy(state.pads), state.followed
        self._keep(state.points)
        self.grasp, self.gels.touches = copy.deepcopy(state.grasp), {}
        for body, touch in state.touches.items():
            self.gels.begin(body, touch.surface, touch.sensor_from_object, touch.softness).set_state(touch)
        self.sense()
