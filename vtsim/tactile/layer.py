"""The mechanical state of a batch of gels, and its step in time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vtsim.compute import start
from vtsim.tactile import cells as at
from vtsim.tactile.gel import Gel
from vtsim.tactile.grids import cell_centres, grid_shape
from vtsim.tactile.influence import Influence, layer_influence
from vtsim.tactile.normal_step import ATTEMPTS, step_pressure
from vtsim.tactile.patch import AT, PATCH
from vtsim.tactile.pressure import DEEPEST
from vtsim.tactile.shear_step import step_shear
from vtsim.tactile.window import SAMPLES, STEPS, WHOLE, on_lattice, transferred

LayerState = tuple[np.ndarray, np.ndarray, np.ndarray]
_LEAST_CREEP = 1e-6  # of a held load's dent. It keeps every cell that was ever loaded in LATE_Z's support.


class Softness(NamedTuple):
    """An object's elastic skin, which by default is a half-space."""

    youngs_modulus: float  # Pa
    poisson_ratio: float
    thickness: float = 10.0  # m


class Solved(NamedTuple):
    """What a step fills of `PATCH`, in plain floats."""

    indentation: float
    centre: tuple[float, float]
    radius: float
    stick_fraction: float
    shear_compliance: float
    spin_capacity: float
    shift: tuple[float, float]
    dent: float
    area: float


class GelLayer:
    """`count` gels of `size` (height, width; m), each solved on a window with `resolution` cells a long side.

    The object is rigid unless it has a `softness`.
    `pressure`, `shear` and `stick` cover the whole gel, on the lattice of `shape` cells of `cell_area`.
    """

    def __init__(
        self,
        gel: Gel,
        size: tuple[float, float],
        resolution: int,
        count: int = 1,
        softness: Softness | None = None,
    ) -> None:
        start()
        self.gel, self.size, self.softness = gel, size, softness
        self.window_shape = rows, columns = grid_shape(size, resolution)
        self.gap_shape = SAMPLES * rows, SAMPLES * columns
        self.shape = STEPS * rows, STEPS * columns
        self.lattice_step = size[0] / self.shape[0], size[1] / self.shape[1]  # m
        self.cell_area = self.lattice_step[0] * self.lattice_step[1]
        self.cells = np.zeros((count, at.SLOTS, rows * (2 * columns - 1)), np.float32)
        self.cells[:, at.GAP] = at.NO_OBJECT
        self.windows = np.zeros((count, 4), np.int32)
        self.influence, self._object = (
            Influence(*(np.tile(part, (count, 1)) for part in self.influence_at(WHOLE))) for _ in range(2)
        )
        self.records = np.zeros((count, PATCH.itemsize // 4), np.float32)
        self.patches["softness"] = 1
        self._sag = gel.sag(*cell_centres(size, self.gap_shape)).astype(np.float32)
        self._place(0, WHOLE)
        self.windows[1:], self.cells[1:] = WHOLE, self.cells[0]
        for table in (*self.influence, *self._object):
            table.reshape(count, -1)[1:] = table.reshape(count, -1)[0]

    @property
    def soft(self) -> bool:
        return self.softness is not None

    @property
    def grid(self) -> np.ndarray:
        """(count, slots, rows, columns): a view of `cells` without their padding."""
        rows, columns = self.window_shape
        return self.cells.reshape(len(self.cells), at.SLOTS, rows, -1)[..., :columns]

    @property
    def patches(self) -> np.ndarray:
        """(count,) of `PATCH`, a view to write the loads into."""
        return self.records.view(PATCH)[:, 0]

    def get_state(self) -> LayerState:
        return self.cells.copy(), self.records.copy(), self.windows.copy()

    def set_state(self, state: LayerState) -> None:
        for index, window in enumerate(state[2].tolist()):
            if window != self.windows[index].tolist():
                self._place(index, window)
        self.cells[:], self.records[:] = state[:2]

    def load(self, gel: int, normal: float, friction: float, shear: Any, motion: Any, sliding: bool) -> None:
        """Fill one of `patches`, at a fraction of the cost of naming its fields."""
        self.records[gel, : AT["indentation"]] = normal, friction, *shear, *motion, sliding, 0

    def solved(self) -> list[Solved]:
        rows = self.records[:, AT["indentation"] :].tolist()
        return [Solved(row[0], (row[2], row[3]), *row[4:8], (row[8], row[9]), *row[10:12]) for row in rows]  # type: ignore[call-arg]

    def influence_at(self, window: Any, material: tuple[float, float] | None = None) -> Influence:
        """Among a window's cells: of the gel, or of a layer with this Poisson's ratio and thickness."""
        cell = window[2] * self.lattice_step[0], window[3] * self.lattice_step[1]
        ratio, thickness = material or (self.gel.poisson_ratio, self.gel.thickness)
        return layer_influence(ratio, thickness, self.window_shape, cell)

    def _place(self, index: int, window: Any) -> None:
        self.windows[index] = window
        for slot, axis in ((at.Y, 0), (at.X, 1)):
            steps = window[axis] + window[axis + 2] * (np.arange(self.window_shape[axis]) + 0.5)
            places = steps * self.lattice_step[axis] - self.size[axis] / 2
            self.grid[index, slot] = places if axis else places[:, None]
        for rows, own in zip(self.influence, self.influence_at(window), strict=True):
            rows[index * len(own) : (index + 1) * len(own)] = own
        if self.softness is not None:
            modulus, ratio, thickness = self.softness
            for rows, own in zip(self._object, self.influence_at(window, (ratio, thickness)), strict=True):
                rows[index * len(own) : (index + 1) * len(own)] = own / modulus

    def _move(self, index: int, window: list[int]) -> None:
        """Carry a gel's forces and their history over to another window."""
        grid, old = self.grid[index], self.windows[index].tolist()
        slipped = transferred((grid[at.SLIPPED] - 0.5) * grid[at.FORCE_Z], old, window) > 0
        grid[at.FORCE_X : at.LATE_Z + 1] = transferred(grid[at.FORCE_X : at.LATE_Z + 1], old, window)
        grid[at.SLIPPED] = slipped
        self._place(index, window)

    def step(
        self, sample_gaps: Callable[[], np.ndarray], duration: float = math.inf, tolerance: float = 1e-4
    ) -> None:
        """Advance by `duration` (s) under the loads in `patches`.

        `sample_gaps` gives float32 metres from the plane of the gel's apex to the object, up to a constant:
        (count, *gap_shape) over the whole gels, and then as many over `windows`, unless those are whole too.
        """
        gel, wanted = self.gel, np.empty_like(self.windows)
        kept = math.exp(-duration / gel.relaxation_time)
        gain = max(gel.relaxation * (1 - kept), _LEAST_CREEP) / gel.youngs_modulus
        compliance = (1 - gel.relaxation) / gel.youngs_modulus + gain
        shape = max(self.lattice_step), 1 / gel.dome_radius, DEEPEST * gel.thickness
        for attempt in range(ATTEMPTS):
            table, bound = own, _ = self.influence
            if self.soft:
                own = np.concatenate([own, self._object.table])
                table, bound = table + self._object[0] / compliance, bound + self._object[1] / compliance
            state = table, bound, own, self.cells, self.records, self.windows
            step_pressure(
                *state,
                wanted,
                sample_gaps(),
                self._sag,
                *shape,
                compliance,
                kept,
                tolerance,
                self.soft,
                attempt,
            )
            moving = [(index, window) for index, window in enumerate(wanted.tolist()) if window[2]]
            if not moving:
                break
            for index, window in moving:
                self._move(index, window)
        step_shear(*state, self.cell_area, compliance, gain, kept, tolerance)

    @property
    def tractions(self) -> np.ndarray:
        """(count, rows, columns, 3) on the windows: Pa on the gel along x and y, and the pressure."""
        areas = (self.windows[:, 2] * self.windows[:, 3] * self.cell_area).astype(np.float32)
        return np.moveaxis(self.grid[:, at.FORCE_X : at.FORCE_Z + 1], 1, -1) / areas[:, None, None, None]

    @property
    def wrenches(self) -> np.ndarray:
        """(count, 4): the force (N) on each gel, and the torque (N m) about its centre of pressure."""
        x, y = (self.cells[:, at.X : at.Y + 1] - self.patches["centre"][..., None]).swapaxes(0, 1)
        forces = self.cells[:, at.FORCE_X : at.FORCE_Z + 1]
        torques = (x * forces[:, 1] - y * forces[:, 0]).sum(axis=1, dtype=float)
        return np.column_stack([forces.sum(axis=2, dtype=float), torques])

    @property
    def slipped_load(self) -> np.ndarray:
        """(count,): the share of the normal force that is on cells at the friction limit."""
        forces = self.cells[:, at.FORCE_Z]
        return np.asarray((forces * self.cells[:, at.SLIPPED]).sum(axis=1) / (forces.sum(axis=1) + 1e-30))

    @property
    def stuck(self) -> np.ndarray:
        """(count, rows, columns) on the windows: in contact, and below the friction limit."""
        return np.asarray((self.grid[:, at.FORCE_Z] > 0) & (self.grid[:, at.SLIPPED] == 0))

    @property
    def pressure(self) -> np.ndarray:
        """(count, *shape), Pa."""
        return on_lattice(self.tractions[..., 2], self.windows)

    @property
    def shear(self) -> np.ndarray:
        """(count, *shape, 2), Pa on the gel."""
        return on_lattice(self.tractions[..., :2], self.windows)

    @property
    def stick(self) -> np.ndarray:
        return on_lattice(self.stuck, self.windows)

    def zones(self) -> np.ndarray:
        """(count, *window_shape) over the whole gel: 0 free, 1 stuck, 2 slipped, by most of a cell's area."""
        parts = np.stack([self.grid[:, at.FORCE_Z] > 0, self.stuck], axis=1)
        touching, stuck = np.stack(
            [
                transferred(own, window, WHOLE)
                for own, window in zip(parts, self.windows.tolist(), strict=True)
            ],
            1,
        )
        loaded = touching > 0.5 * touching.max(axis=(1, 2), keepdims=True)
        return np.asarray(loaded * (2 - (stuck > 0.5 * touching)), np.uint8)
