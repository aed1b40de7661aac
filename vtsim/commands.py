"""The commands that need only the simulator. Each imports what it uses, so that `--help` stays quick."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vtsim.cli import json_option, report

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def press_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """A folder of ball presses, and the two lengths that go with it."""
    command = click.option("--mm-per-pixel", type=float, required=True, help="The frames' scale.")(command)
    command = click.option("--ball-diameter-mm", type=float, required=True)(command)
    return click.argument("folder", type=FOLDER)(command)


@click.command()
@click.argument("folder", type=FOLDER)
@json_option
def inspect(folder: Path, as_json: bool) -> None:
    """Check a dataset and summarise it."""
    from vtsim.data.summary import summarise

    summary = summarise(folder)
    report(summary, as_json)
    if summary["problems"]:
        raise click.ClickException(
            "; ".join(summary["problems"][:5]) + ". Run the same generate command to mend it"
        )


@click.command()
@press_options
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The profile, FILE.npz."
)
@click.option("--overwrite", is_flag=True, help="Replace the profile and its sheet if they exist.")
@json_option
def calibrate(
    folder: Path, ball_diameter_mm: float, mm_per_pixel: float, out: Path, overwrite: bool, as_json: bool
) -> None:
    """Fit a sensor profile to ball presses."""
    from vtsim.tactile import calibration

    sheet = out.with_name(f"{out.stem}-sheet.png")
    for path in (out, sheet):
        if path.exists() and not overwrite:
            raise click.ClickException(f"{path} exists; choose another --out, or add --overwrite")
    presses = calibration.read_presses(folder, ball_diameter_mm * 1e-3, mm_per_pixel * 1e-3)
    out.parent.mkdir(parents=True, exist_ok=True)
    score = calibration.held_out(presses)
    profile = calibration.calibrate(presses, start_from=score.calibration).profile
    profile.save(out)
    calibration.write_sheet(score, sheet)
    results = {"profile": str(out), "sheet": str(sheet), "presses": len(presses.names)}
    results |= {"circles": "annotated" if presses.annotated else "found", "markers": len(profile.markers)}
    report(results | score.summary(), as_json)
