"""One grasp's script, and the grip at which it starts to hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vtsim.ripple import FLAT, Ripple
from vtsim.scene.bullet import GRAVITY
from vtsim.scene.grasp_body import Grasp
from vtsim.scene.grasp_world import GraspWorld
from vtsim.scene.gripper import MAX_FORCE, STROKE
from vtsim.scene.views import Appearance
from vtsim.tactile import TactileSensor
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.core.slip_labels import SlipMeter
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.procedures.lift import Lift, LiftProcedure

# How the gripper acts once it has closed, and how often. Loosening starts slip late; tightening stops it.
CONTROLS = {"width": 0.45, "force": 0.25, "loosening": 0.15, "tightening": 0.15}
_FINAL_FORCE = {"loosening": 0.35, "tightening": 3.5}  # over the first
_CLOSING_TIME, _CHANGE_TIME = 0.35, 0.12  # s


@dataclass(frozen=True, eq=False)
class SlipPlan:
    grasp: Grasp
    lift: Lift
    control: str = "force"
    change_at: float = 0.3  # s into the lift, when loosening or tightening
    form: Ripple = FLAT  # m by which the object is narrower than its mesh, against the metres slid
    force: float = 1.0  # N a pad, on closing

    @classmethod
    def drawn(cls, grasp: Grasp, config: SlipConfig, rng: np.random.Generator) -> "SlipPlan":
        lifting = (config.frames - 1 - config.lift_frame) / config.rate
        speed = rng.uniform(*config.lift_speed)
        tremor = Ripple.drawn(rng, rng.uniform(0, 6e-5), 0.08, 0.25)
        lift = Lift(speed, duration=0.3 / speed, ramp=log_uniform(rng, 0.07, 0.35), tremor=tremor)
        form = Ripple.drawn(rng, log_uniform(rng, 2e-5, 1.5e-4), 0.02, 0.15)
        control = str(rng.choice(list(CONTROLS), p=list(CONTROLS.values())))
        return cls(grasp, lift, control, rng.uniform(0.3, 0.6) * lifting, form)

    def force_at(self, time: float) -> float:
        share = min(max((time - self.change_at) / _CHANGE_TIME, 0.0), 1.0)
        return min(self.force * _FINAL_FORCE.get(self.control, 1.0) ** share, MAX_FORCE)

    def play(
        self,
        world: GraspWorld,
        config: SlipConfig,
        sensor: TactileSensor,
        appearance: Appearance | None = None,
    ) -> Iterator[SlipMeter]:
        """Close, then yield at each frame."""
        world.reset(self.grasp, sensor, appearance)
        world.gripper.grip(self.force)
        for _ in range(math.ceil(_CLOSING_TIME * config.rate)):
            world.tick()
        width = world.gripper.width
        procedure = LiftProcedure(world, self.lift, config.lift_frame)
        meter = SlipMeter(world.state)
        yield meter
        for _ in range(config.frames - 1):
            if self.control == "width":
                world.gripper.move(min(max(width + self.form(meter.distance), 0), STROKE), MAX_FORCE)
            else:
                world.gripper.grip(self.force_at((procedure.ticks + 1) * world.period))
            procedure.advance()
            meter.update(world.state)
            yield meter


def least_holding_force(
    plan: SlipPlan, world: GraspWorld, config: SlipConfig, sensor: TactileSensor
) -> tuple[float, float] | None:
    """Forces just below and above the point where the object starts to hold, by trying, as a person would.

    Coulomb's law only says where to look. None if the trials never both held and slipped.
    """
    grasp = plan.grasp
    lever = grasp.centre_of_mass[1] - grasp.site.y
    guess = grasp.mass * GRAVITY / (2 * grasp.friction) * math.hypot(1, lever / 0.005)
    guess /= _FINAL_FORCE.get(plan.control, 1.0) ** (1 if plan.control == "loosening" else 0.3)
    bounds = [min(guess / 2.8, MAX_FORCE / 8), min(guess * 2.8, MAX_FORCE)]
    outcomes = set()
    for _ in range(5):
        force = math.sqrt(bounds[0] * bounds[1])
        held = all(meter.stable for meter in replace(plan, force=force).play(world, config, sensor))
        bounds[held] = force
        outcomes.add(held)
    return (bounds[0], bounds[1]) if len(outcomes) == 2 else None
