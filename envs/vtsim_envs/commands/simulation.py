"""The commands that run environments. Each imports what it uses, so that `--help` stays quick."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vtsim.cli import json_option, report
from vtsim.commands import FILE, rig_option

Settings = dict[str, Any]
jpeg_option = click.option(
    "--jpeg-quality", type=int, help="Store images as JPEG; 90 is good.  [default: lossless]"
)
objects_option = click.option("--objects", help="A folder of your own objects, in place of the catalogue.")
names_option = click.option(
    "--name", "names", multiple=True, help="Use only this object. Repeat it for more."
)
units_option = click.option(
    "--units",
    type=click.Choice(["m", "cm", "mm", "inch"], case_sensitive=False),
    help="Of your meshes.  [default: from objects.csv, or each mesh's size]",
)
soft_state_option = click.option(
    "--soft-state", is_flag=True, default=None, help="Also store soft objects' surface, strain and stress."
)
appearance_option = click.option("--appearance-seed", type=int, help="Changes the pixels and no label.")
object_option = click.option(
    "--object", "name", help="A soft object's name, such as object-5, or its TOML file."
)


def _size(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise click.BadParameter("give ROWSxCOLUMNS, such as 240x320, or one number for a square")
    return int(match[1]), int(match[2] or match[1])


def _shards(context: click.Context, parameter: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,8}):(\d{1,8})", text)) or int(match[1]) >= int(match[2]):
        raise click.BadParameter("give FIRST:END, such as 0:100 for the shards 0 to 99")
    return range(int(match[1]), int(match[2]))


def check_new_picture(path: Path) -> Path:
    if path.exists() or path.suffix.lower() != ".png":
        raise click.ClickException(f"{path} must be a .png file that does not exist yet")
    return path


@click.group()
def generate() -> None:
    """Generate a labelled dataset."""


def dataset_options(make: Callable[..., Any]) -> Callable[..., None]:
    """A command from `make(out, episodes, seed, workforce, settings)`. Its options become settings."""

    @click.option("--episodes", type=int, required=True)
    @click.option(
        "--out",
        type=click.Path(path_type=Path),
        required=True,
        help="A new folder, or one to finish or extend.",
    )
    @click.option("--seed", type=int, default=0)
    @click.option("--workers", type=int, help="Processes.  [default: one a core]")
    @click.option("--ray", metavar="ADDRESS", help="Work on this running Ray cluster.")
    @click.option(
        "--shards", metavar="FIRST:END", callback=_shards, help="Make only these, as one job of an array."
    )
    @click.option("--config", type=FILE, help="TOML; options override it.")
    @json_option
    @functools.wraps(make)
    def command(
        workers: int | None,
        ray: str | None,
        shards: range | None,
        config: Path | None,
        as_json: bool,
        **options: Any,
    ) -> None:
        from vtsim.config import read_settings
        from vtsim.data.folders import WHOLE
        from vtsim_envs.generation.run import Workforce

        given = {name: options.pop(name) for name in ("out", "episodes", "seed", "policy") if name in options}
        if size := options.pop("size", None):
            options |= {"tactile_size": size, "camera_size": size}
        workforce = Workforce(workers, ray, shards or WHOLE)
        results = make(**given, workforce=workforce, settings=read_settings(config, options))
        if not as_json:
            results.pop("objects", None)  # each has had its line
        report(results, as_json)

    return command


@generate.command()
@dataset_options
@objects_option
@names_option
@units_option
@click.option("--sensor", help="A shipped profile, or one from `vtsim calibrate`.  [default: gelsight-2018]")
@click.option("--sensors", type=int, help="Fingers with a sensor, 1 or 2.  [default: 1]")
@click.option("--frames", type=int, help="[default: 21]")
@click.option("--rate", type=float, help="Frames a second.  [default: 30]")
@click.option("--size", callback=_size, help="ROWSxCOLUMNS of both images.  [default: 240x320]")
@click.option("--gel-depth", is_flag=True, default=None, help="Also store the gel's dent.")
@soft_state_option
@appearance_option
@jpeg_option
def slip(out: Path, episodes: int, seed: int, workforce: Any, settings: Settings) -> Any:
    """Visuo-tactile sequences of grasps that hold or slip."""
    from vtsim.config import from_mapping
    from vtsim_envs.generation.slip_config import SlipConfig
    from vtsim_envs.generation.slip_dataset import generate_slip

    return generate_slip(out, episodes, seed, from_mapping(SlipConfig, settings), workforce, True)


@generate.command()
@dataset_options
@objects_option
@click.option(
    "--name",
    "names",
    multiple=True,
    help="Use only this object, an indenter such as sphere-4mm, or all `indenters`. Repeat it for more.",
)
@units_option
@click.option("--sensor", help="A shipped profile, or one from `vtsim calibrate`.  [default: gelsight-mini]")
@click.option(
    "--motion",
    "motions",
    type=click.Choice(["press", "slide", "twist", "roll"]),
    multiple=True,
    help="Use only this motion. Repeat it for more.  [default: all in turn]",
)
@click.option("--frames", type=int, help="[default: 16]")
@click.option("--rate", type=float, help="Frames a second.  [default: 30]")
@click.option(
    "--size", "tactile_size", callback=_size, help="ROWSxCOLUMNS of the images.  [default: the profile's]"
)
@click.option("--normals", is_flag=True, default=None, help="Also store the gel's surface normals.")
@soft_state_option
@appearance_option
@jpeg_option
def touch(out: Path, episodes: int, seed: int, workforce: Any, settings: Settings) -> Any:
    """Presses, slides, twists and rolls over objects' surfaces, with depth, force and pose."""
    from vtsim.config import from_mapping
    from vtsim_envs.generation.touch_config import TouchConfig
    from vtsim_envs.generation.touch_dataset import generate_touch

    return generate_touch(out, episodes, seed, from_mapping(TouchConfig, settings), workforce, True)


@generate.command("explore")
@dataset_options
@objects_option
@names_option
def explorations(out: Path, episodes: int, seed: int, workforce: Any, settings: Settings) -> Any:
    """The probe's features and raw traces on soft objects, also as CSV."""
    from vtsim.config import from_mapping
    from vtsim_envs.generation.explore import ExploreConfig, generate_explore

    return generate_explore(out, episodes, seed, from_mapping(ExploreConfig, settings), workforce, True)


@generate.command()
@dataset_options
@objects_option
@names_option
@jpeg_option
def detect(out: Path, episodes: int, seed: int, workforce: Any, settings: Settings) -> Any:
    """RGB-D scenes of soft objects, with boxes. Of 1,600, 1,000 are for training."""
    from vtsim.config import from_mapping
    from vtsim_envs.generation.detect import DetectConfig, generate_detect

    return generate_detect(out, episodes, seed, from_mapping(DetectConfig, settings), workforce, True)


@click.command()
@object_option
@rig_option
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
    name: str | None,
    rig: Path | None,
    seed: int,
    mapped: bool | None,
    out: Path | None,
    soft_model: str,
    as_json: bool,
) -> None:
    """Probe a soft object for its stiffness, friction, roughness and outline."""
    from vtsim.soft.catalogue import WITH_METAL, soft_object
    from vtsim_envs.commands.exploration import explore_object, explore_on_rig

    out = out and check_new_picture(out)
    mapped = name == WITH_METAL if mapped is None else mapped
    if rig is not None:
        report(explore_on_rig(rig, name, seed, mapped, out), as_json)
    elif name is not None:
        report(explore_object(soft_object(name), seed, soft_model, mapped, out), as_json)
    else:
        raise click.UsageError("give --object, or --rig")


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=Path("out/demo"))
@json_option
def demo(out: Path, as_json: bool) -> None:
    """Generate a small dataset, and an animation of a grasp that holds and one that slips."""
    from vtsim_envs.commands.demo import write_animation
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
