"""The contact solver's memory layout, and the influence product over it.

`cells` is (gels, slots, rows * stride) with stride = 2 * columns - 1. The padding makes the offset between
two cells the difference of their flat indices, so a product is one long dot product, which vectorises.
"""

from typing import Any

from vtsim.compute import Ref, ti

X, Y = 0, 1  # m, the cell's centre in the sensor frame
GAP = 2  # m, from the resting gel to the object, up to a constant
FORCE_X, FORCE_Y, FORCE_Z = 3, 4, 5  # N on the cell; z presses inward
SHIFT_X, SHIFT_Y, SHIFT_Z = 6, 7, 8  # m, the displacement of the two surfaces together
CREEP_X, CREEP_Y, CREEP_Z = 9, 10, 11  # m, the late part of the gel's displacement
SLIPPED = 12
GUESS_X, GUESS_Y, TRIAL_X, TRIAL_Y, WAS_SLIPPED = 13, 14, 15, 16, 17  # the iterations' scratch
OWN_X, OWN_Y, OWN_Z = 18, 19, 20  # m, the gel's part of SHIFT; the rest is a soft object's
SLOTS = 21

NO_OBJECT = 1.0  # m: the gap where nothing faces the gel, and in the padding
MAX_ITERATIONS = 600


@ti.func
def support(cells: Ref, gel: int, slot: int) -> Any:
    """The flat range [first, last) that holds all of a slot's non-zero cells."""
    first, last = cells.shape[2], 0
    for cell in range(cells.shape[2]):
        if cells[gel, slot, cell] != 0:
            first = ti.min(first, cell)
            last = cell + 1
    return ti.Vector([first, last])


@ti.func
def response(table: Ref, row: int, cells: Ref, gel: int, slot: int, span: Ref, target: int) -> float:
    """The displacement of `target` under the forces in `slot`."""
    origin = table.shape[1] // 2 - target
    total = 0.0
    for source in range(span[0], span[1]):
        total += table[row, origin + source] * cells[gel, slot, source]
    return total


@ti.func
def momentum(streak: int) -> float:
    """Nesterov's weight, `streak` iterations after a restart."""
    return streak / (streak + 3.0)
