"""The commands for rigs. Each imports what it uses, so that `--help` stays quick."""

import math
from pathlib import Path

import click

from vtsim.cli import json_option, report
from vtsim.commands import FOLDER, rig_option


@click.command()
@rig_option
@json_option
def doctor(rig: Path | None, as_json: bool) -> None:
    """Check the install and a rig's devices. Nothing moves."""
    from vtsim_envs.rigs.doctor import examine

    results = examine(rig)
    report(results, as_json)
    if results["problems"]:
        raise click.ClickException("; ".join(results["problems"]))


@click.command()
@click.argument("driver", type=click.Choice(["wsg50", "ag95", "netft"]))
@click.option("--object", "name", default="", help="Between the fingers, or under the probe.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On loopback; 0 is any free one.")
@click.option("--seconds", type=float, default=math.inf, help="Stop after so long.")
@json_option
def emulate(driver: str, name: str, port: int, seconds: float, as_json: bool) -> None:
    """Serve a simulated device on its real wire protocol."""
    from vtsim.hardware.rig_file import SceneTable
    from vtsim_envs.rigs.emulation import serve

    serve(driver, SceneTable(name), port, seconds, lambda address: report(address, as_json))


@click.command()
@click.argument("folder", type=FOLDER)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="A new FILE.toml."
)
@click.option("--episode", type=int, default=0)
@click.option("--shape", type=click.Choice(["cuboid", "cylinder", "sphere"]), default="cuboid")
@click.option("--poisson-ratio", type=float, default=0.3, help="Presses can't tell it.")
@click.option("--mass", type=float, help="kg.  [default: that of a foam as stiff]")
@json_option
def fit(
    folder: Path, out: Path, episode: int, shape: str, poisson_ratio: float, mass: float | None, as_json: bool
) -> None:
    """Fit a soft object to a probe's recording."""
    from vtsim_envs.rigs.real_to_sim import fit_object

    report(fit_object(folder, episode, out, shape, poisson_ratio, mass), as_json)
