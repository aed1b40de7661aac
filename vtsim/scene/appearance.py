"""A world's look: its light, its table, its noise, and where the hand's camera sits."""

import math
from dataclasses import dataclass, field

import numpy as np

from vtsim.render.camera import Camera, Lighting, Table


@dataclass(frozen=True, eq=False)
class Appearance:
    camera: Camera = field(default_factory=Camera)
    eye: tuple[float, float, float] = (0.0, 0.1, 0.22)  # m, in the hand's frame
    aim: tuple[float, float, float] = (0.0, 0.0, 0.0)
    roll: float = 0.0  # rad
    noise: float = 1.5  # grey levels in the camera; 0 takes the noise off the touch sensors too
    noise_seed: int = 0

    @classmethod
    def drawn(
        cls,
        image_size: tuple[int, int],
        lighting: np.random.Generator,
        table: np.random.Generator,
        rig: np.random.Generator,
    ) -> "Appearance":
        """Each part from a generator of its own; `rig` places the camera."""
        distance, lean = rig.uniform(0.21, 0.28), rig.uniform(0.38, 0.55)
        return cls(
            Camera(
                image_size, math.radians(rig.uniform(40, 50)), Lighting.drawn(lighting), Table.drawn(table)
            ),
            eye=(rig.uniform(-0.025, 0.025), distance * math.sin(lean), distance * math.cos(lean)),
            aim=(rig.uniform(-0.02, 0.02), rig.uniform(-0.012, 0.012), 0.0),
            roll=rig.uniform(-0.08, 0.08),
            noise=rig.uniform(0.6, 2.2),
            noise_seed=int(rig.integers(1 << 62)),
        )
