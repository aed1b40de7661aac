"""A robot's hand among objects on a table. Bullet moves the bodies; the gels say how stiff and how grippy."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from vtsim.errors import InputError, check_count, check_range
from vtsim.geometry.poses import ORIGIN, UNTURNED, as_vector, pose_matrix
from vtsim.geometry.surface import Surface
from vtsim.objects import NAMES, deformed, object_model
from vtsim.objects.notes import warn_about
from vtsim.robots import Robot, find_robot
from vtsim.robots.kinematics import kinematics_of
from vtsim.robots.shapes import link_surfaces
from vtsim.scene.appearance import Appearance
from vtsim.scene.arm import ERP, SimulatedArm
from vtsim.scene.bodies import HEAVIEST, LIGHTEST, Bodies, Body, own_mass, placement
from vtsim.scene.bullet import GRAVITY, Client, pybullet
from vtsim.scene.cameras import HandCamera, TouchCamera
from vtsim.scene.contacts import points_on
from vtsim.scene.coupling import Coupling
from vtsim.scene.gels import Gels
from vtsim.scene.grasp import GraspState
from vtsim.scene.gripper import SimulatedGripper
from vtsim.scene.movers import Movers
from vtsim.scene.multibody import FRICTION
from vtsim.scene.obstacles import Obstacles
from vtsim.scene.robot_body import create_robot, link_frames, links_with, recess_of
from vtsim.scene.soft_bodies import SoftBodies
from vtsim.scene.state import Scene, WorldState
from vtsim.scene.stepping import PHYSICS_RATE, steps_and_iterations
from vtsim.soft.labels import SoftState
from vtsim.tactile import Contact, Profile, TactileSensor
from vtsim.tactile.pads import RESOLUTION

SOLVER_RESIDUAL = 1e-11
MAX_OBJECTS = 500
_BURIED = 5e-4  # m into the table, beyond which a free object is stood on it


class World:
    """A `GraspRig` in simulation. See docs/world.md.

    `sensors` is how many fingers give images, and `resolution` the contact solver's cells across a contact.
    """

    def __init__(
        self,
        robot: str | Robot = "wsg50",
        sensor: str | Path | Profile | TactileSensor = "gelsight-mini",
        rate: float = 30.0,
        *,
        table_friction: float = FRICTION,
        sensors: int = 2,
        resolution: int = RESOLUTION,
        appearance: Appearance | None = None,
    ) -> None:
        check_range("rate", rate, 5, 1000, "Hz")
        check_range("table_friction", table_friction, 0.01, 3)
        check_count("the number of sensors", sensors, 1, 2)
        check_count("resolution", resolution, 8, 128)
        sensor = sensor if isinstance(sensor, TactileSensor) else TactileSensor(sensor)
        self.client = Client()
        self._build(
            Scene(
                find_robot(robot),
                sensor,
                rate,
                sensors,
                resolution,
                table_friction,
                appearance or Appearance(),
            )
        )

    def reset(self, sensor: TactileSensor | None = None, appearance: Appearance | None = None) -> None:
        """Clear the table, perhaps for another sensor or look. `arm` and the other devices are new."""
        scene = self.scene
        self._build(
            replace(
                scene, sensor=sensor or scene.sensor, appearance=appearance or scene.appearance, bodies=()
            )
        )

    def _build(self, scene: Scene) -> None:
        client, kinematics = self.client, kinematics_of(scene.robot)
        links = links_with(kinematics, scene.sensor)
        self.scene, self.period, self._kinematics = scene, 1 / scene.rate, kinematics
        self.sensor = copy.copy(scene.sensor)  # with noise of its own
        self.sensor.rng = copy.deepcopy(scene.sensor.rng)
        client.resetSimulation()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=1 / PHYSICS_RATE,
            solverResidualThreshold=SOLVER_RESIDUAL,
            deterministicOverlappingPairs=1,
            contactSlop=0.0,
            erp=ERP,
            contactERP=0.2,
            enableFileCaching=0,
        )
        self._bodies = Bodies(client, scene.table_friction)
        self._robot = create_robot(client, kinematics, links)
        self.table, self.robot = self._bodies.table, self._robot.id
        self._assemble()
        for body in scene.bodies:
            self._bodies.add(body)

    def _assemble(self) -> None:
        """Make the devices, once the robot is in the engine."""
        client, robot, kinematics, scene = self.client, self._robot, self._kinematics, self.scene
        self.arm = SimulatedArm(client, robot, kinematics, self.period, self._moved)
        self.gripper = SimulatedGripper(client, robot, kinematics, self._moved)
        self.gels: Gels[int] = Gels(self.sensor, 2, scene.resolution)
        obstacles = Obstacles(client, robot, kinematics, self._bodies, self.sensor)
        movers = Movers(client, robot, self.arm, self.gripper, self._bodies, obstacles, self.period)
        self._soft = SoftBodies(self._bodies, obstacles, movers, self.period)
        self._coupling = Coupling(
            client, robot, kinematics, self.gripper, self._bodies, self._soft, self.gels, self.period
        )
        self.touch = TouchCamera(self.gels, scene.sensors, scene.appearance.noise > 0)
        look = replace(scene.appearance, eye=tuple(np.add(scene.appearance.eye, scene.robot.camera_offset)))
        self.camera = HandCamera(look, self.arm, self._bodies, self._robot_parts, self._dent)

    def _moved(self) -> None:
        self._soft.forget_poses()
        self._coupling.jumped(pose_matrix(*self.arm.pose))

    def add(
        self,
        source: Any,
        position: Any = ORIGIN,
        orientation: Any = UNTURNED,
        *,
        mass: float | None = None,
        friction: float | None = None,
        fixed: bool = False,
        centre_of_mass: Any = None,
        friction_map: Callable[[np.ndarray], float] | None = None,
        smooth: bool = True,
    ) -> int:
        """Put an object into the world, and return its number.

        `source` is a catalogue name, a soft object, a trimesh mesh in metres, or a mesh's or URDF's path.
        `position` and `orientation` place its own frame, in which `centre_of_mass` is. `friction` is against
        the pads, and `friction_map` gives a factor on it at each point of that frame. Unless `smooth`, the
        gels feel every facet of a mesh.
        """
        if len(self.scene.bodies) >= MAX_OBJECTS:
            raise InputError(f"a world holds at most {MAX_OBJECTS} objects")
        model = object_model(source, fixed, smooth)
        (x, y, z), turn, centre = placement(model, position, orientation, centre_of_mass)
        points = model.touch.corners if model.soft else model.solid.hull
        lowest = float((points @ pose_matrix(ORIGIN, turn)[2, :3]).min())
        if not fixed and z + lowest < -_BURIED:
            z = -lowest  # Bullet would shoot it out of the table
        body = Body(
            model,
            (x, y, z),
            turn,
            own_mass(model, bool(fixed)) if mass is None else mass,
            model.friction if friction is None else friction,
            centre,
            bool(fixed),
            friction_map,
        )
        if model is not source and model.soft is None and model.name not in NAMES:
            given = {"mass": mass, "friction": friction}
            warn_about(model, [name for name, value in given.items() if fixed or value is not None])
        number = self._add(body)
        self._soft.forget_poses()
        self.scene = replace(self.scene, bodies=(*self.scene.bodies, body))
        return number

    def _add(self, body: Body) -> int:
        return self._bodies.add(body)

    def tick(self) -> None:
        """Let one control period pass."""
        client, arm, coupling, bodies = self.client, self.arm, self._coupling, self._bodies
        pads, command = coupling.pads, coupling.finger_command()
        if bodies.soft:
            self._soft.prepare()
        pressed = coupling.pressed(command.force)
        steps, iterations = steps_and_iterations(
            self.period, pads.state.settings, pressed, self.gripper.gap, arm.still
        )
        client.setPhysicsEngineParameter(fixedTimeStep=self.period / steps, numSolverIterations=iterations)
        self.gripper.drive(command, coupling.pressing > 0)
        arm.plan(steps)
        x, y, z = arm.acceleration
        accelerations = ((x, y, z + GRAVITY) @ coupling.world_from_sensor[:, :3, :3]).tolist()
        pads.prepare(self.period, self.period / steps, accelerations)
        joints, holding = self._robot.springs + arm.joints + self.gripper.joints[:1], arm.support()
        holding.append(self.gripper.support(accelerations[0]))
        for step in range(steps):
            arm.drive(step)
            bodies.push()
            client.setJointMotorControlArray(
                self.robot, joints, pybullet.TORQUE_CONTROL, forces=pads.efforts() + holding
            )
            client.stepSimulation()
            arm.stepped()
        if (drift := arm.finish(self.period / steps)) is not None:
            pads.hold_back(drift, coupling.world_from_sensor)
        if not math.isfinite(sum(arm.pose[0])):
            raise FloatingPointError("the simulation diverged")
        if bodies.soft:
            self._soft.tick()
        bodies.pushes = {}
        coupling.step(pose_matrix(*arm.pose))

    def contacts(self) -> tuple[Contact, Contact]:
        """What the left and the right gel feel now."""
        left, right = self.gels.contacts(self._coupling.world_from_sensor)
        return left, right

    def soft_state(self, body: int) -> SoftState:
        """A soft object's surface, and the strain and stress at its material points."""
        if body not in self._bodies.soft:
            raise InputError(
                f"{self.body(body).model.name} has no finite elements of vtsim's; add a soft object"
            )
        return deformed.labels(self._bodies.soft[body], self._soft.colliders())

    def body(self, body: int) -> Body:
        """An object as it was added."""
        self._bodies.check(body)
        return self._bodies.objects[body]

    def pose(self, body: int) -> np.ndarray:
        """(4, 4): an object's own frame in the world. For a soft one, that which fits its mass best."""
        self._bodies.check(body)
        return self._bodies.objects[body].model.object_pose(self._bodies.pose(body))

    def mass(self, body: int) -> float:
        self._bodies.check(body, free=True)
        return self._bodies.masses[body]

    def set_mass(self, body: int, mass: float) -> None:
        """Change an object's mass (kg), about the same centre."""
        self._bodies.check(body, free=True)
        check_range("mass", mass, LIGHTEST, HEAVIEST, "kg")
        self._bodies.set_mass(body, float(mass))

    def push(self, body: int, force: Any, torque: Any = ORIGIN) -> None:
        """Act on an object's centre of mass during the next tick, in N and N m along the world's axes."""
        self._bodies.check(body, free=True)
        self._bodies.pushes[body] = (
            as_vector("force", force, 1e4, "N"),
            as_vector("torque", torque, 1e3, "N m"),
        )

    def force_on(self, body: int, by: int) -> np.ndarray:
        """(3,), N in the world: the contact force as the tick ended. Either may be `table` or `robot`."""
        for number in {body, by} - {self.table, self.robot}:
            self._bodies.check(number)
        points = points_on([*self._coupling.points, *self._soft.state.points], body)
        return np.sum([ORIGIN, *(point.force for point in points if point.other[0] == by)], axis=0)

    def follow(self, body: int) -> None:
        """Measure this object's `grasp` from now on."""
        self._bodies.check(body)
        self._coupling.follow(body, pose_matrix(*self.arm.pose))

    @property
    def followed(self) -> int:
        if self._coupling.followed is None:
            raise InputError("call follow(body) first, to say whose grasp is measured")
        return self._coupling.followed

    @property
    def grasp(self) -> GraspState:
        if self._coupling.grasp is None:
            raise InputError("call follow(body) first, to say whose grasp is measured")
        return self._coupling.grasp

    def _robot_parts(self) -> tuple[list[Surface], np.ndarray]:
        """The robot's visible links, and their poses."""
        kinematics, sensor = self._kinematics, self.sensor
        surfaces = link_surfaces(kinematics, sensor.size, recess_of(sensor.gel), self.scene.sensors)
        return list(surfaces.values()), link_frames(self.client, self._robot, list(surfaces))

    def _dent(self, body: int, points: np.ndarray) -> np.ndarray:
        return deformed.surface_motion(self._bodies.soft[body], points, self._soft.colliders())

    def get_state(self) -> WorldState:
        return WorldState(
            self.scene,
            self.client.snapshot(),
            dict(self._bodies.masses),
            dict(self._bodies.pushes),
            copy.copy(self.arm.state),
            copy.copy(self.gripper.state),
            self._soft.get_state(),
            self._coupling.get_state(),
            self._noise_state(),
        )

    def _noise_state(self) -> tuple[dict[str, Any], ...]:
        return dict(self.touch.rng.bit_generator.state), dict(self.camera.rng.bit_generator.state)

    def set_state(self, state: WorldState) -> None:
        """Go back to a state of this world or another, with the objects that it had then."""
        if not isinstance(state, WorldState):
            raise InputError(
                f"a world's state must come from its get_state, and this is a {type(state).__name__}"
            )
        if state.scene is not self.scene:
            self._build(state.scene)
        for body, mass in state.masses.items():
            self._bodies.set_mass(body, mass)
        self.client.restore(state.engine)
        self._bodies.pushes = dict(state.pushes)
        self.arm.state, self.gripper.state = copy.copy(state.arm), copy.copy(state.gripper)
        self.arm.sense()
        self._soft.set_state(state.soft)
        self._coupling.set_state(state.coupling)
        self.touch.rng.bit_generator.state, self.camera.rng.bit_generator.state = state.noise

    def __getstate__(self) -> Any:
        return self.get_state()

    def __setstate__(self, state: Any) -> None:
        self.client, self.scene = Client(), replace(state.scene)  # another scene, so that it is built
        self.set_state(state)

    def close(self) -> None:
        self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
