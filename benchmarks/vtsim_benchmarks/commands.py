"""`vtsim bench`. Each command imports what it uses, so that `--help` stays quick."""

from pathlib import Path

import click

from vtsim.cli import json_option, preset_option, report
from vtsim.commands import press_options

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path("out/bench"),
    help="For the pictures.",
)


@click.group()
def bench() -> None:
    """Measure speed, physics and fidelity."""


@bench.command()
@preset_option
@json_option
def speed(preset: str, as_json: bool) -> None:
    """Time each path on one core, beside its peer."""
    from vtsim_benchmarks.speed import run

    report(run(preset), as_json)


@bench.command()
@preset_option
@out_option
@json_option
def physics(preset: str, out: Path, as_json: bool) -> None:
    """Plot the simulation against contact theory."""
    from vtsim_benchmarks.physics import EXPERIMENTS
    from vtsim_benchmarks.plots import plot_comparisons

    out.mkdir(parents=True, exist_ok=True)
    comparisons = [
        row for experiment in EXPERIMENTS[: 3 if preset == "smoke" else None] for row in experiment()
    ]
    plot_comparisons(comparisons, out / "physics.png")
    checks = {
        row.title: {
            "worst_error": round(row.error, 4),
            "tolerance": row.tolerance,
            "passed": row.error <= row.tolerance,
        }
        for row in comparisons
    }
    passed = all(check["passed"] for check in checks.values())
    report({"checks": checks, "passed": passed, "plot": str(out / "physics.png")}, as_json)


@bench.command()
@press_options
@out_option
@json_option
def fidelity(folder: Path, ball_diameter_mm: float, mm_per_pixel: float, out: Path, as_json: bool) -> None:
    """Fit a profile to the even ball presses, and score it on the odd ones."""
    from vtsim.tactile import calibration

    score = calibration.held_out(
        calibration.read_presses(folder, ball_diameter_mm * 1e-3, mm_per_pixel * 1e-3)
    )
    out.mkdir(parents=True, exist_ok=True)
    calibration.write_sheet(score, out / "fidelity.png")
    report(score.summary() | {"sheet": str(out / "fidelity.png")}, as_json)
