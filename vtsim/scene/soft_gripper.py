"""The gripper on a soft object.

Bullet keeps the object's shape, so its fingers stay near the untouched surface, where its contacts are sound.
The real fingers are nearer to each other by the object's squeeze.
"""

import numpy as np

from vtsim.scene.bullet import Client
from vtsim.scene.gripper import CLOSING_SPEED, MAX_FORCE, STROKE, Drive, SimulatedGripper
from vtsim.soft.squeeze import Squeeze

_RISES = np.geomspace(0.002, MAX_FORCE, 30)
_CHANGES = np.concatenate([-_RISES[::-1], _RISES])  # N, finest about the present force, since yield is a kink
_END_STOP = 0.001  # m between the fingers, on an object that is squeezed flat
_NUDGE = 0.3  # N, with which fingers that touch nothing move


class SoftGripper(SimulatedGripper):
    def __init__(
        self, client: Client, body: int, width: float, step: float, drive: Drive, squeeze: Squeeze
    ) -> None:
        self._squeeze = squeeze
        super().__init__(client, body, width, step, drive)

    @property
    def width(self) -> float:
        return super().width - 2 * self._squeeze.depth

    def grip(self, force: float) -> None:
        self.move(0.0, force)

    def move(self, width: float, force: float) -> None:
        self._drive.check(width, force)
        self._wanted = width, force

    def start_tick(self, period: float, pressing: float, give: float) -> None:
        """Press as hard as the wanted width and the fingers' speed allow. `give` (m/N) is a gel's."""
        (wanted, most), squeeze, apart = self._wanted, self._squeeze, super().width
        forces = np.maximum(pressing + _CHANGES, 0)
        widths = apart + 2 * give * (pressing - forces) - 2 * squeeze.depth_after(forces, period)
        reachable = max(wanted, _END_STOP, self.width - 2 * self._drive.squeezing_speed * period)
        if pressing <= 0 and wanted < widths[0] - 4 * CLOSING_SPEED * period:
            super().grip(min(most, _NUDGE))
        elif pressing <= 0 or reachable >= widths[0]:
            beyond = wanted + 2 * squeeze.depth
            super().move(min(beyond, STROKE), min(most, _NUDGE) if beyond < apart else most)
        else:
            super().grip(min(most, float(np.interp(-reachable, -widths, forces))))
