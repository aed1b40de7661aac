"""A simulated gripper's side of its driver."""

from vtsim.errors import check_range
from vtsim.hardware.device import Device
from vtsim.hardware.grippers import ForceRange

_ARRIVED = 3e-4  # m


class Fingers(Device):
    """A `Gripper` that only holds the newest command and reading, so that any thread may use it.

    At each tick, a simulation obeys `command` and sets `width` and `pressing`.
    """

    homed = True

    def __init__(self, force_range: ForceRange, stroke: float) -> None:
        self.force_range, self.stroke = force_range, stroke
        self.command: tuple[float, float] | None = None  # m, and N a pad
        self.width, self.pressing = stroke, 0.0

    def grip(self, force: float) -> None:
        self.move(0.0, force)

    def move(self, width: float, force: float) -> None:
        check_range("the width", width, 0, self.stroke, "m")
        check_range("the force a pad", force, self.force_range.low, self.force_range.high, "N")
        self.command = width, force

    @property
    def arrived(self) -> bool:
        return self.command is None or abs(self.width - self.command[0]) < _ARRIVED

    @property
    def blocked(self) -> bool:
        return self.command is not None and not self.arrived and self.pressing > 0.5 * self.command[1]
