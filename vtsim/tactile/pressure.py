"""Normal contact: pressure with no tension and no overlap, by accelerated projected gradients."""

from vtsim.compute import Ref, ti
from vtsim.tactile import cells as at
from vtsim.tactile.influence import ZZ


@ti.func
def _approach_for(cells: Ref, gel: int, load: float, step: float, start: float) -> float:
    """The approach at which the trial forces, cut off at zero, sum to `load`. Newton on a convex ramp."""
    approach = start
    for _ in range(40):
        total, count, nearest = 0.0, 0, -1e30
        for cell in range(cells.shape[2]):
            force = cells[gel, at.TRIAL_X, cell] + step * approach
            nearest = ti.max(nearest, force)
            total += ti.max(force, 0.0)
            count += force > 0
        if ti.abs(total - load) < 2e-5 * load:
            break
        approach += (load - total - ti.min(nearest, 0.0)) / (step * ti.max(count, 1))
    return approach


@ti.func
def solve_pressure(
    table: Ref,
    bound: Ref,
    cells: Ref,
    gel: int,
    compliance: float,
    load: float,
    start: float,
    tolerance: float,
) -> float:
    """Update FORCE_Z from its last value, and return how far the object has advanced into the gaps.

    With `load` > 0 (N) the approach is found, from the guess `start`; otherwise it is `start`.
    `compliance` (1/Pa) scales the table.
    """
    approach = start
    for cell in range(cells.shape[2]):
        cells[gel, at.GUESS_X, cell] = cells[gel, at.FORCE_Z, cell]
    step, streak = 1e30, 0
    for _ in range(at.MAX_ITERATIONS):
        # No bulge rises as far as the object sinks, so cells beyond twice the approach can't touch.
        reach = ti.min(2 * approach, 0.5 * at.NO_OBJECT)
        span = at.support(cells, gel, at.GUESS_X)
        candidates = 0
        for cell in range(cells.shape[2]):
            clearance = cells[gel, at.GAP, cell] + cells[gel, at.CREEP_Z, cell]
            if cells[gel, at.GAP, cell] <= reach or cells[gel, at.GUESS_X, cell] != 0:
                clearance += compliance * at.response(table, ZZ, cells, gel, at.GUESS_X, span, cell)
                candidates += 1
            cells[gel, at.TRIAL_X, cell] = clearance
        step = ti.min(step, 1 / (compliance * bound[0, candidates]))
        for cell in range(cells.shape[2]):
            cells[gel, at.TRIAL_X, cell] = cells[gel, at.GUESS_X, cell] - step * cells[gel, at.TRIAL_X, cell]
        if load > 0:
            approach = _approach_for(cells, gel, load, step, approach)

        change, total, uphill = 0.0, 0.0, 0.0
        for cell in range(cells.shape[2]):
            force = ti.max(cells[gel, at.TRIAL_X, cell] + step * approach, 0.0)
            correction = force - cells[gel, at.GUESS_X, cell]
            advance = force - cells[gel, at.FORCE_Z, cell]
            change += ti.abs(correction)
            total += force
            uphill -= correction * advance
            cells[gel, at.FORCE_Z, cell] = force
            cells[gel, at.GUESS_X, cell] = force + at.momentum(streak) * advance
        streak = 0 if uphill > 0 else streak + 1
        if change <= tolerance * total:
            break
    return approach
