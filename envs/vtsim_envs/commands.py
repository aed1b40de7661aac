"""The commands that run environments. Each imports what it uses, so that `--help` stays quick."""

import re
from collections.abc import Callable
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


def check_new_picture(path: Path) -> Path:
    if path.exists() or path.suffix.lower() != ".png":
        raise click.ClickException(f"{path} must be a .png file that does not exist yet")
    return path


@click.group()
def generate() -> None:
    """Generate a labelled dataset."""


def dataset_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.option("--episodes", type=int, required=True),
        click.option(
            "--out",
            type=click.Path(path_type=Path),
            required=True,
            help="A new folder, or one to finish or extend.",
        ),
        click.option("--seed", type=int, default=0),
        click.option("--workers", type=int, help="Processes.  [default: one a core]"),
        click.option("--objects", help="A folder of your own objects, in place of the catalogue."),
        click.option("--name", "names", multiple=True, help="Use only this object. Repeat it for more."),
        click.option(
            "--config",
            "config_file",
            type=click.Path(exists=True, dir_okay=False),
            help="TOML; options override it.",
        ),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@generate.command()
@dataset_options
@click.option("--sensor", help="A shipped profile, or one from `vtsim calibrate`.  [default: gelsight-2018]")
@click.option("--sensors", type=int, help="Fingers with a sensor, 1 or 2.  [default: 1]")
@click.option("--frames", type=int, help="[default: 21]")
@click.option("--rate", type=float, help="Frames a second.  [default: 30]")
@click.option("--size", callback=_size, help="ROWSxCOLUMNS of both images.  [default: 240x320]")
@click.option("--gel-depth", is_flag=True, default=None, help="Also store the gel's dent.")
@click.option("--appearance-seed", type=int, help="Changes the pixels and no label.")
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
    from vtsim.config import from_mapping, read_settings
    from vtsim_envs.generation.slip_config import SlipConfig
    from vtsim_envs.generation.slip_dataset import generate_slip

    settings = read_settings(config_file, options | {"tactile_size": size, "camera_size": size})
    report(generate_slip(out, episodes, seed, from_mapping(SlipConfig, settings), workers, True), as_json)


@generate.command("explore")
@dataset_options
def explorations(
    episodes: int,
    out: Path,
    seed: int,
    workers: int | None,
    config_file: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """The probe's features and raw traces on soft objects, also as CSV."""
    from vtsim.config import from_mapping, read_settings
    from vtsim_envs.generation.explore import ExploreConfig, generate_explore

    config = from_mapping(ExploreConfig, read_settings(config_file, options))
    report(generate_explore(out, episodes, seed, config, workers, True), as_json)


@generate.command()
@dataset_options
def detect(
    episodes: int,
    out: Path,
    seed: int,
    workers: int | None,
    config_file: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """RGB-D scenes of soft objects, with boxes. Of 1,600, 1,000 are for training."""
    from vtsim.config import from_mapping, read_settings
    from vtsim_envs.generation.detect import DetectConfig, generate_detect

    config = from_mapping(DetectConfig, read_settings(config_file, options))
    report(generate_detect(out, episodes, seed, config, workers, True), as_json)


@click.command()
@click.option(
    "--object", "name", required=True, help="A soft object's name, such as object-5, or its TOML file."
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--map/--no-map",
    "mapped",
    default=None,
    help="Map stiffness, and look for a hard piece.  [default: for object-metal]",
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A new PNG file for the plots.")
@click.option("--soft-model", type=click.Choice(["condensed", "bullet-fem"]), default="condensed")
@json_option
def explore(
    name: str, seed: int, mapped: bool | None, out: Path | None, soft_model: str, as_json: bool
) -> None:
    """Probe a soft object for its stiffness, friction, roughness and outline."""
    from vtsim.soft.catalogue import WITH_METAL, soft_object
    from vtsim_envs.exploration import explore_object

    out = out and check_new_picture(out)
    mapped = name == WITH_METAL if mapped is None else mapped
    report(explore_object(soft_object(name), seed, soft_model, mapped, out), as_json)


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=Path("out/demo"))
@json_option
def demo(out: Path, as_json: bool) -> None:
    """Generate a small dataset, and an animation of a grasp that holds and one that slips."""
    from vtsim_envs.demo import write_animation
    from vtsim_envs.generation.slip_dataset import generate_slip

    results = generate_slip(out / "dataset", 16, progress=True)
    animation = out / "demo.gif"
    if not animation.exists():
        write_animation(animation)
    report(
        {"dataset": results["out"], "animation": str(animation)}
        | {key: results[key] for key in ("episodes", "stable_fraction")},
        as_json,
    )
