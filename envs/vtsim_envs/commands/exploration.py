"""One exploration, simulated or on a rig: what `vtsim explore` reports and draws."""

from pathlib import Path
from typing import Any

import numpy as np

from vtsim.errors import InputError
from vtsim.hardware.rig_file import read_rig
from vtsim.scene.probe_world import ProbeWorld
from vtsim.soft import SoftObject
from vtsim_envs.procedures.explore import Exploration, explore
from vtsim_envs.procedures.inclusion import GRID, Finding, find_inclusion, grid_places
from vtsim_envs.procedures.probe import PHASES, Probe

StiffnessMap = tuple[np.ndarray, np.ndarray, Finding]  # places (m), stiffness (N/mm), and what they show


def explore_object(
    kind: SoftObject, seed: int, soft_model: str, mapped: bool, picture: Path | None
) -> dict[str, Any]:
    if mapped and kind.shape not in ("cube", "cuboid"):
        raise InputError("a stiffness map needs a cuboid's flat top")
    instance, world, places = np.random.default_rng(seed).spawn(3)
    probe = Probe(ProbeWorld(kind.instance(instance), world, soft_model=soft_model))
    outlined = soft_model == "condensed"
    return {"object": kind.name} | _explored(probe, kind.solid.size, places, outlined, mapped, picture)


def explore_on_rig(
    path: Path, name: str | None, seed: int, mapped: bool, picture: Path | None
) -> dict[str, Any]:
    """The probe starts above the object's middle."""
    from vtsim_envs.rigs import open_rig
    from vtsim_envs.rigs.probing import object_size, settings_within

    with open_rig(read_rig(path, name), "probe") as rig:
        size, probe = object_size(rig), Probe(rig, settings_within(rig))
        results = _explored(probe, size, np.random.default_rng(seed).spawn(3)[2], True, mapped, picture)
        return {"object": rig.file.scene.object} | results | {"missed_periods": rig.missed_periods}


def _explored(
    probe: Probe, size: Any, places: np.random.Generator, outlined: bool, mapped: bool, picture: Path | None
) -> dict[str, Any]:
    found: StiffnessMap | None = None
    if mapped:  # first, since the other moves may leave dents
        grid = grid_places(size)
        stiffness = np.array(
            [
                press.stiffness / 1e3 if (press := probe.press(*place + probe.home[:2])) else 0
                for place in grid
            ]
        )
        found = grid, stiffness, find_inclusion(grid, stiffness, size)
    start = probe.ticks
    exploration = explore(probe, size, places, contour=outlined)
    results: dict[str, Any] = dict(exploration.features)
    results["robot_seconds"] = round(probe.ticks * probe.rig.period, 2)
    if found is not None:
        results["inclusion_mm"] = (1e3 * found[2].place).round(1).tolist() if found[2].found else None
    if picture is not None:
        _draw(exploration, {name: array for name, (array, _) in probe.trace(start).items()}, found, picture)
        results["picture"] = str(picture)
    return results


def _draw(
    exploration: Exploration, trace: dict[str, np.ndarray], found: StiffnessMap | None, path: Path
) -> None:
    from matplotlib.figure import Figure

    count = 2 + (exploration.contour is not None) + 2 * (found is not None)
    figure = Figure(figsize=(3.9 * count, 3.4), layout="constrained")
    forces, friction, *others = figure.subplots(1, count)
    for number, phase in list(enumerate(PHASES))[1:]:
        size = np.linalg.norm(trace["wrench"][:, :3], axis=1)
        forces.plot(trace["time"], np.where(trace["phase"] == number, size, np.nan), label=phase)
    forces.set(title="Force", xlabel="s", ylabel="N")
    forces.legend(frameon=False)
    friction.plot(exploration.frictions)
    friction.set(title="Friction along the stroke", xlabel="tick")
    if exploration.contour is not None:
        points, curvature = exploration.contour
        dots = others[0].scatter(*1e3 * points[:, :2].T, c=curvature, s=6, vmin=0, vmax=100)
        others[0].set(title="Outline", xlabel="mm", aspect="equal")
        figure.colorbar(dots, label="curvature, 1/m")
    if found is not None:
        grid, stiffness, finding = found
        order = np.lexsort(grid.T).reshape(GRID, GRID)
        maps = {"Stiffness, N/mm": stiffness, "Over a plain top, %": 100 * finding.excess}
        for axes, (title, values) in zip(others[-2:], maps.items(), strict=True):
            figure.colorbar(axes.pcolormesh(*1e3 * grid[order].transpose(2, 0, 1), values[order]))
            axes.set(title=title, xlabel="mm", aspect="equal")
            if finding.found:
                axes.plot(*1e3 * finding.place, "r+", markersize=18, markeredgewidth=2)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
