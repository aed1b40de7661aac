"""`vtsim train`, `eval` and `predict`. Each imports what it uses, so that `--help` needs no torch."""

from pathlib import Path
from typing import Any

import click

from vtsim.cli import json_option, preset_option, report
from vtsim.commands import FOLDER

data_option = click.option(
    "--data", type=FOLDER, required=True, help="A vtsim dataset, or the 2018 Slip dataset."
)
modality_option = click.option("--modality", type=click.Choice(["vision", "touch", "both"]))
device_option = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), help="[default: CUDA if there is one]"
)
code_option = click.option("--code", metavar="FILE.py:CLASS", help="The class, if the model is your own.")


@click.command()
@click.argument("name", metavar="MODEL")
@data_option
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="A new folder, or a run to resume."
)
@preset_option
@modality_option
@click.option("--init", metavar="MODEL", help="Fine-tune this run or shipped model.")
@click.option("--epochs", type=int)
@click.option("--window", type=int, help="Frames.  [default: 8]")
@click.option("--backbone", help="Pretrained weights: a name on Hugging Face, or a folder.")
@click.option("--seed", type=int)
@click.option("--config", type=click.Path(exists=True, dir_okay=False), help="TOML; options override it.")
@device_option
@json_option
def train(
    name: str,
    data: Path,
    out: Path,
    preset: str,
    init: str | None,
    config: str | None,
    device: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a slip model.

    MODEL is vahagn, cnn-lstm, vtfsa, timesformer, changed-pixels, marker-flow, slip, or FILE.py:CLASS.
    """
    from vtsim.config import read_settings
    from vtsim_agents.slip import registry
    from vtsim_agents.slip.clips import read_clips
    from vtsim_agents.slip.train import train

    model, schedule = registry.prepare(name, preset, read_settings(config, options), init, device)
    clips, skipped = read_clips(data)
    report(train(model, clips, schedule, out, progress=True) | {"skipped": skipped}, as_json)


@click.command("eval")
@click.argument("name", metavar="MODEL")
@data_option
@modality_option
@click.option(
    "--split",
    type=click.Choice(["unseen", "train", "val", "test", "all"]),
    default="unseen",
    help="unseen: the objects that the model was neither trained nor chosen on.",
)
@code_option
@device_option
@json_option
def evaluate(
    name: str,
    data: Path,
    modality: str | None,
    split: str,
    code: str | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Score a slip model: a run's folder, or the shipped `slip`."""
    from vtsim_agents.slip import load_model
    from vtsim_agents.slip.clips import read_clips
    from vtsim_agents.slip.evaluate import probabilities, score, sensed

    model = load_model(name, device, code)
    clips, skipped = read_clips(data)
    seen = set(model.seen)
    clips = [c for c in clips if split in ("all", c.split) or (split == "unseen" and c.object not in seen)]
    if not clips:
        raise click.ClickException(f"{data} has no {split} objects for this model; choose another --split")
    chances = probabilities(model, clips, modality, progress=len(clips) > 50)
    results = score(clips, chances, model.settings.window, model.settings.target)
    report(results | {"sensed": list(sensed(model, modality)), "split": split, "skipped": skipped}, as_json)


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@modality_option
@code_option
@json_option
def predict(name: str, paths: tuple[str, ...], modality: str | None, code: str | None, as_json: bool) -> None:
    """Detect slip, frame by frame.

    A PATH is a folder of frames, a video, or a live camera's number. A folder may hold both streams, or the
    camera's and the sensor's may be given as two paths.
    """
    from vtsim_agents.slip import SlipStream, load_model
    from vtsim_agents.slip.recordings import open_recordings

    model, results = load_model(name, code=code), []
    for recording in open_recordings(paths, modality or model.settings.modality):
        stream, chances, count = SlipStream(model), [], 0
        for count, frames in enumerate(recording.frames(), 1):
            if (chance := stream.push(**frames)) is None:
                continue
            chances.append(round(chance, 4))
            if not as_json:
                verdict = "slip" if chance > 0.5 else "stable"
                click.echo(f"{recording.name}\tframe {count - 1}\t{chance:.3f}\t{verdict}")
        if not chances:
            raise click.ClickException(
                f"{recording.name} has {count} frames; the model needs {model.settings.window}"
            )
        first = model.settings.window - 1
        results.append(
            {
                "path": recording.name,
                "sensed": list(recording.streams),
                "slip": max(chances) > 0.5,
                "first_slip_frame": next(
                    (k for k, chance in enumerate(chances, first) if chance > 0.5), None
                ),
                "slip_probability": [None] * first + chances,
            }
        )
    if as_json:
        report({"recordings": results}, as_json)
