"""Hand-written policies. Their knobs were tuned on validation episodes of the default task."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from vtsim.errors import InputError, check_choice, check_range
from vtsim.hardware.grippers import FORCE_RANGES, ForceRange
from vtsim.scene.bullet import GRAVITY
from vtsim_agents.grip.policy import Batch, GripPolicy
from vtsim_agents.slip import SlipStream, load_model
from vtsim_envs.core.grasps import WIDTH_UNIT
from vtsim_envs.grip.task import PLAN_UNIT, STATE, WIDTH


class Controller(GripPolicy):
    defaults: ClassVar[dict[str, float]] = {}
    needs: ClassVar[dict[str, Any]] = {}  # of the environment

    def __init__(self, force_range: ForceRange = FORCE_RANGES["wsg50"], **knobs: float) -> None:
        super().__init__(force_range, **self.needs)
        for name, value in knobs.items():
            check_choice("knob", name, self.defaults)
            check_range(name, value, 0, math.inf)
        self.knobs = self.defaults | knobs


class FixedForce(Controller):
    defaults: ClassVar = {"share": 0.243}  # of the gripper's most force

    def forces(self, observations: Batch) -> np.ndarray:
        return np.full(len(observations["plan"]), self.knobs["share"] * self.force_range.high)


class Oracle(Controller):
    """Knows the object, and the disturbances that are about to come."""

    needs: ClassVar = {"obs_mode": "state"}
    MARGIN = 1.13

    def forces(self, observations: Batch) -> np.ndarray:
        return self.MARGIN * observations["state"][:, STATE.index("least_force_ahead")]


class Explored(Controller):
    """Section 3.4 of the GCN paper: a force and a closure, chosen before the grasp.

    The recognised class gives the mass, and the probe the friction and the stiffness between pads (N/m).
    """

    stateless = False
    defaults: ClassVar = {"safety": 3.0, "strain": 0.151}
    _TOLD = ("typical_mass", "explored_friction", "explored_stiffness", "width")
    _DENTS = 0.004  # m, of the two gels
    force = closure = math.nan  # N a pad, and m

    def reset(self, info: Mapping[str, Any]) -> None:
        if missing := [name for name in self._TOLD if name not in info]:
            raise InputError(
                f"this policy must be told the {missing[0]}; on a rig, give it as an option of reset"
            )
        mass, friction, stiffness, self._width = (info[name] for name in self._TOLD)
        holding = self.knobs["safety"] * mass * GRAVITY / (2 * friction)
        self.force = min(holding, stiffness * self.knobs["strain"] * self._width)
        self.closure = self.force / stiffness

    def forces(self, observations: Batch) -> np.ndarray:
        if math.isnan(self.force):
            raise InputError("call reset(info) at the start of each episode")
        closed = self._width - WIDTH_UNIT * observations["proprio"][:, 0, WIDTH]
        too_far = (closed > self.knobs["strain"] * self._width + self._DENTS) & (self.closure > 0)
        return np.where(too_far, 0.97 * self.commanded(observations), self.force)


class Reflex(Controller):
    """Tightens while the slip model sees slip in the left sensor's images, and else slowly lets go."""

    stateless = False
    needs: ClassVar = {"obs_mode": "tactile", "image_size": (120, 160)}
    defaults: ClassVar = {"start": 0.139, "threshold": 0.5, "rise": 0.225, "release": 0.000771}

    def __init__(self, force_range: ForceRange = FORCE_RANGES["wsg50"], **knobs: float) -> None:
        super().__init__(force_range, **knobs)
        self._model = load_model("slip")
        self.reset({})

    def reset(self, info: Mapping[str, Any]) -> None:
        self._stream, self._force = SlipStream(self._model), self.knobs["start"] * self.force_range.high

    def forces(self, observations: Batch) -> np.ndarray:
        chance = self._stream.push(touch=observations["tactile_left"][0]) or 0.0
        change = self.knobs["rise"] if chance > self.knobs["threshold"] else -self.knobs["release"]
        self._force = self.force_range.clipped(self._force * math.exp(change))
        return np.array([self._force])


class StickMargin(Controller):
    """Grips in proportion to the shear, and harder as the stuck zone falls under its margin."""

    defaults: ClassVar = {
        "gain": 0.2,
        "power": 0.7,
        "margin": 0.5,
        "stiffness": 1.5,
        "release": 0.00591,
        "foresight": 1.0,
    }
    _IN_CONTACT, _KEEPING_UP = 0.7, 0.92  # of the fastest markers' motion

    def forces(self, observations: Batch) -> np.ndarray:
        knobs, (shear, stick) = self.knobs, self.estimate(observations["markers"][:, 0])
        lifting = np.maximum(observations["plan"][:, :4, 1].max(axis=1), 0) * PLAN_UNIT / GRAVITY
        wanted = (
            knobs["gain"]
            * self.force_range.high
            * shear ** knobs["power"]
            * (1 + knobs["foresight"] * lifting)
        )
        wanted *= np.exp(knobs["stiffness"] * (knobs["margin"] - stick))
        return np.maximum(wanted, (1 - knobs["release"]) * self.commanded(observations))

    @classmethod
    def estimate(cls, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (batch, pads, M, 2): the mean shear (mm), and the share of the contact that is stuck.

        A stuck marker moves with the object, and one that slips lags behind.
        """
        mean = markers.mean(axis=2, keepdims=True)
        shear = np.linalg.norm(mean, axis=-1) + 1e-6
        along = (markers * mean).sum(axis=-1) / shear
        fastest = np.sort(along, axis=-1)[..., -4:].mean(axis=-1, keepdims=True)
        touching, stuck = (
            (along >= share * fastest).sum(axis=-1) for share in (cls._IN_CONTACT, cls._KEEPING_UP)
        )
        return shear.mean(axis=(1, 2)), (stuck / np.maximum(touching, 1)).mean(axis=1)


CONTROLLERS: dict[str, type[Controller]] = {
    "fixed": FixedForce,
    "explored": Explored,
    "reflex": Reflex,
    "stick-margin": StickMargin,
    "oracle": Oracle,
}
