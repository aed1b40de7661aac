"""The second half of a gel's step: its shear, its creep, and what it reports."""

from typing import Any

from vtsim.compute import Floats, Ints, Ref, kernel, outer_loop, ti
from vtsim.tactile import cells as at
from vtsim.tactile.influence import TABLE_ROWS, XX
from vtsim.tactile.patch import AT
from vtsim.tactile.shear import shear_response, solve_shear, spin_capacity

_FORGOTTEN = 1e-24  # m^2 of past force, above the floats that are slow to multiply


@ti.func
def _locate(cells: Ref, gel: int, span: Ref, cell_size: float) -> Any:
    total, x, y, radius = 1e-30, 0.0, 0.0, 0.0
    for cell in range(span[0], span[1]):
        total += cells[gel, at.FORCE_Z, cell]
        x += cells[gel, at.FORCE_Z, cell] * cells[gel, at.X, cell]
        y += cells[gel, at.FORCE_Z, cell] * cells[gel, at.Y, cell]
    x, y = x / total, y / total
    for cell in range(span[0], span[1]):
        offset = ti.Vector([cells[gel, at.X, cell] - x, cells[gel, at.Y, cell] - y])
        radius += cells[gel, at.FORCE_Z, cell] * offset.norm()
    return ti.Vector([x, y, ti.max(radius / total, 0.4 * cell_size)])


@ti.func
def _shear_sources(cells: Ref, gel: int, per_force: float, per_late: float) -> None:
    """Fill GUESS_X and GUESS_Y with a sum of the present and the past shear."""
    for axis in ti.static(range(2)):
        for cell in range(cells.shape[2]):
            force, late = cells[gel, at.FORCE_X + axis, cell], cells[gel, at.LATE_X + axis, cell]
            cells[gel, at.GUESS_X + axis, cell] = per_force * force + per_late * late


@ti.func
def _shift(own: Ref, cells: Ref, gel: int, span: Ref, cell: int, softness: float) -> Any:
    """The gel's shift under `_shear_sources`, plus `softness` times a soft object's under the shear."""
    count, shift = cells.shape[0], ti.Vector([0.0, 0.0])
    for body in range(own.shape[0] // (TABLE_ROWS * count)):
        slot, weight = at.FORCE_X if body else at.GUESS_X, softness if body else 1.0
        shift += weight * shear_response(own, gel + body * count, cells, gel, slot, span, cell)
    return shift


@ti.func
def _offset_shear(own: Ref, cells: Ref, gel: int, instant: float, softness: float, kept: float) -> None:
    """Fill OFFSET_X and OFFSET_Y with the creep that is left, less the last step's whole displacement."""
    _shear_sources(cells, gel, -instant * softness, kept - 1)
    span = at.support(cells, gel, at.LATE_Z)
    for cell in range(cells.shape[2]):
        if cells[gel, at.FORCE_Z, cell] > 0:
            offset = _shift(own, cells, gel, span, cell, -softness)
            cells[gel, at.OFFSET_X, cell], cells[gel, at.OFFSET_Y, cell] = offset


@ti.func
def _remember(cells: Ref, gel: int, gain: float, kept: float) -> None:
    """Add the present forces to the fading past ones."""
    for axis in ti.static(range(3)):
        for cell in range(cells.shape[2]):
            late = kept * cells[gel, at.LATE_X + axis, cell] + gain * cells[gel, at.FORCE_X + axis, cell]
            cells[gel, at.LATE_X + axis, cell] = ti.select(ti.abs(late) > _FORGOTTEN, late, 0.0)


@ti.func
def _report(
    table: Ref, own: Ref, cells: Ref, patches: Ref, gel: int, instant: float, compliance: float
) -> float:
    """Fill the stick fraction, the shear compliance and the shift. Return how many cells touch."""
    touching, stuck, energy = 0, 0.0, 0.0
    shift = ti.Vector([0.0, 0.0, 1e-30])  # weighted sums of x and y, and the weight
    softness, load = patches[gel, AT["softness"]], patches[gel, AT["normal_force"]]
    _shear_sources(cells, gel, instant * softness, 1.0)
    span = at.support(cells, gel, at.LATE_Z)
    for cell in range(span[0], span[1]):
        force, slipped = cells[gel, at.FORCE_Z, cell], cells[gel, at.SLIPPED, cell]
        if force > 0:
            energy += force * at.response(table, XX, cells, gel, at.FORCE_Z, span, cell)
            if touching % 3 == 0:  # the shift is smooth
                moved = _shift(own, cells, gel, span, cell, softness)
                shift += force * (1.02 - slipped) * ti.math.vec3(moved, 1.0)
            touching, stuck = touching + 1, stuck + 1 - slipped
    patches[gel, AT["shift"]], patches[gel, AT["shift"] + 1] = shift.xy / shift.z
    patches[gel, AT["stick_fraction"]] = stuck / ti.max(touching, 1)
    patches[gel, AT["shear_compliance"]] = compliance * softness * energy / ti.max(load**2, 1e-20)
    return touching


@kernel
def step_shear(  # type: ignore[no-untyped-def]
    table: Floats,
    bound: Floats,
    own: Floats,
    cells: Floats,
    patches: Floats,
    windows: Ints,
    lattice_area: float,
    compliance: float,
    creep_gain: float,
    creep_kept: float,
    tolerance: float,
):
    """After `step_pressure`, whose forces it scales to the load."""
    outer_loop()
    for gel in range(cells.shape[0]):
        linear, cell_area = 0.0, windows[gel, 2] * windows[gel, 3] * lattice_area
        for cell in range(cells.shape[2]):
            linear += cells[gel, at.FORCE_Z, cell]
        softness = linear / patches[gel, AT["normal_force"]] if linear > 0 else 1.0
        at.scale(cells, gel, at.FORCE_Z, 1 / softness)
        instant = compliance - creep_gain
        _offset_shear(own, cells, gel, instant, patches[gel, AT["softness"]], creep_kept)
        patches[gel, AT["softness"]] = softness

        span = at.support(cells, gel, at.FORCE_Z)
        patch = _locate(cells, gel, span, ti.sqrt(cell_area))
        friction = patches[gel, AT["friction"]]
        sliding = int(ti.max(patches[gel, AT["sliding"]], patches[gel, AT["follows_pose"]]))
        shear = ti.Vector([patches[gel, AT["load"] + axis] for axis in ti.static(range(3))])
        drive = ti.Vector([patches[gel, AT["motion"] + axis] for axis in ti.static(range(3))])
        shear.z /= patch[2]
        drive.z *= patch[2]
        if not sliding:
            drive = shear
        solve_shear(
            table, bound, cells, gel, span, patch, compliance * softness, friction, drive, sliding, tolerance
        )

        _remember(cells, gel, creep_gain * softness, creep_kept)
        patches[gel, AT["area"]] = cell_area * _report(table, own, cells, patches, gel, instant, compliance)
        patches[gel, AT["centre"]], patches[gel, AT["centre"] + 1] = patch.xy
        patches[gel, AT["radius"]] = patch[2]
        patches[gel, AT["spin_capacity"]] = spin_capacity(
            cells, gel, span, patch, friction, shear, cell_area / 12
        )
