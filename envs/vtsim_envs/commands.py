"""The commands that run environments. Each imports what it uses, so that `--help` stays quick."""

import re
from pathlib import Path
from typing import Any

import click

from vtsim.cli import json_option, report


def _size(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise click.BadParameter("give ROWSxCOLUMNS, such as 240x320, or one number for a square")
    return int(match[1]), int(match[2] or match[1])


@click.group()
def generate() -> None:
    """Generate a labelled dataset."""


@generate.command()
@click.option("--episodes", type=int, required=True)
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="A new folder, or one to finish or extend."
)
@click.option("--seed", type=int, default=0)
@click.option("--workers", type=int, help="Processes.  [default: one a core]")
@click.option("--objects", help="A folder of OBJ, STL, PLY and GLB meshes, in place of the catalogue.")
@click.option("--sensor", help="A shipped profile, or one from `vtsim calibrate`.  [default: gelsight-2018]")
@click.option("--sensors", type=int, help="Fingers with a sensor, 1 or 2.  [default: 1]")
@click.option("--frames", type=int, help="[default: 21]")
@click.option("--rate", type=float, help="Frames a second.  [default: 30]")
@click.option("--size", callback=_size, help="ROWSxCOLUMNS of both images.  [default: 240x320]")
@click.option("--gel-depth", is_flag=True, default=None, help="Also store the gel's dent.")
@click.option("--appearance-seed", type=int, help="Changes the pixels and no label.")
@click.option(
    "--config", "config_file", type=click.Path(exists=True, dir_okay=False), help="TOML; options override it."
)
@json_option
def slip(
    episodes: int,
    out: Path,
    seed: int,
    workers: int | None,
    size: tuple[int, int] | None,
    config_file: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Visuo-tactile sequences of grasps that hold or slip."""
    from vtsim.config import from_mapping, read_toml
    from vtsim_envs.generation.run import generate_slip
    from vtsim_envs.generation.slip_config import SlipConfig

    given = {
        key: value
        for key, value in (options | {"tactile_size": size, "camera_size": size}).items()
        if value is not None
    }
    config = from_mapping(SlipConfig, (read_toml(config_file) if config_file else {}) | given)
    report(generate_slip(out, episodes, seed, config, workers, progress=True), as_json)


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=Path("out/demo"))
@json_option
def demo(out: Path, as_json: bool) -> None:
    """Generate a small dataset, and an animation of a grasp that holds and one that slips."""
    from vtsim_envs.demo import write_animation
    from vtsim_envs.generation.run import generate_slip

    results = generate_slip(out / "dataset", 16, progress=True)
    animation = out / "demo.gif"
    if not animation.exists():
        write_animation(animation)
    report(
        {"dataset": results["out"], "animation": str(animation)}
        | {key: results[key] for key in ("episodes", "stable_fraction")},
        as_json,
    )
