"""`vtsim train`, `eval`, `predict` and `recognize`. Each imports what it uses: `--help` needs no torch."""

from pathlib import Path
from typing import Any

import click

from vtsim.cli import json_option, preset_option, report
from vtsim.commands import rig_option
from vtsim_agents.grip_commands import difficulty_option, gripper_option
from vtsim_envs.commands.simulation import object_option

data_option = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A vtsim dataset, the 2018 Slip dataset, or a CSV file. A grip policy needs none.",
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
@click.option("--algorithm", type=click.Choice(["ppo", "sac"]), help="For grip.  [default: ppo]")
@click.option(
    "--sense", type=click.Choice(["markers", "tactile", "none"]), help="For grip.  [default: markers]"
)
@gripper_option
@difficulty_option
@click.option("--seed", type=int)
@click.option("--config", type=click.Path(exists=True, dir_okay=False), help="TOML; options override it.")
@device_option
@json_option
def train(
    name: str,
    data: Path | None,
    out: Path,
    preset: str,
    init: str | None,
    config: str | None,
    device: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a model.

    For slip, MODEL is vahagn, cnn-lstm, vtfsa, timesformer, changed-pixels, marker-flow, slip or
    FILE.py:CLASS. For recognition, it is detector, on scenes; or gcn or conv1d, on a CSV file of features.
    For a grip policy, it is grip.
    """
    from vtsim.config import read_settings
    from vtsim_agents.jobs import train_model

    report(train_model(name, data, out, preset, read_settings(config, options), init, device), as_json)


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
@click.option("--episodes", type=click.IntRange(1, 10**6), default=200, help="For a grip policy.")
@code_option
@device_option
@json_option
def evaluate(
    name: str,
    data: Path | None,
    modality: str | None,
    split: str,
    episodes: int,
    code: str | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Score a model: a run's folder, or the shipped slip, detector, gcn or grip."""
    from vtsim_agents.jobs import evaluate_model

    report(evaluate_model(name, data, split, modality, code, device, episodes), as_json)


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("paths", metavar="PATH...", nargs=-1)
@rig_option
@click.option("--seconds", type=float, default=10.0, help="For which to watch a rig.")
@modality_option
@code_option
@json_option
def predict(
    name: str,
    paths: tuple[str, ...],
    rig: Path | None,
    seconds: float,
    modality: str | None,
    code: str | None,
    as_json: bool,
) -> None:
    """Detect slip, frame by frame.

    A PATH is a folder of frames, a video, or a live camera's number. A folder may hold both streams, or the
    camera's and the sensor's may be given as two paths.
    """
    from vtsim_agents.slip import SlipStream, load_model
    from vtsim_agents.slip.recordings import open_recordings, watch_rig

    if bool(paths) == bool(rig):
        raise click.UsageError("give a PATH, or --rig")
    model, results = load_model(name, code=code), []
    modality = modality or model.settings.modality
    recordings = open_recordings(paths, modality)
    if rig is not None:
        from vtsim_envs.rigs import open_rig

        opened = click.get_current_context().with_resource(open_rig(rig, "watch"))
        recordings = [watch_rig(opened, modality, seconds)]
    for recording in recordings:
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


@click.command()
@object_option
@rig_option
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--active", is_flag=True, help="Choose each touch by its expected information, and stop when sure."
)
@click.option("--detector", default="detector", help="A run of `vtsim train detector`.")
@click.option("--fusion", default="gcn", help="A run of `vtsim train gcn`.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new PNG file.  [default: in out/recognize]",
)
@json_option
def recognize(
    name: str | None,
    rig: Path | None,
    seed: int,
    active: bool,
    detector: str,
    fusion: str,
    out: Path | None,
    as_json: bool,
) -> None:
    """Look at an object, touch it if in doubt, and name it."""
    import time
    from itertools import count

    import numpy as np

    from vtsim.scene.tabletop import workcell
    from vtsim.soft import soft_object
    from vtsim_agents.recognition.active import load_explorer
    from vtsim_agents.recognition.detector import load_detector
    from vtsim_agents.recognition.fusion import load_fusion
    from vtsim_agents.recognition.loop import Recognizer
    from vtsim_agents.recognition.picture import draw_recognition
    from vtsim_envs.commands.simulation import check_new_picture

    pictures = (Path(f"out/recognize/{number:04d}.png") for number in count())
    out = check_new_picture(out or next(path for path in pictures if not path.exists()))
    models = load_detector(detector), load_explorer() if active else load_fusion(fusion)
    rng = np.random.default_rng(seed)
    camera: Any
    if rig is not None:
        from vtsim.hardware.rig_file import read_rig
        from vtsim_envs.rigs import open_rig
        from vtsim_envs.rigs.probing import settings_within

        cell: Any = click.get_current_context().with_resource(open_rig(read_rig(rig, name), "recognize"))
        camera, recognizer = cell.camera, Recognizer(*models, settings=settings_within(cell))
    elif name is not None:
        (camera, cell), recognizer = workcell(soft_object(name).instance(rng), rng), Recognizer(*models)
        camera.frame()  # compiles the renderer
    else:
        raise click.UsageError("give --object, or --rig")
    start = time.perf_counter()
    result = recognizer(camera, cell, rng)
    seconds = round(time.perf_counter() - start, 3)
    draw_recognition(result, camera, out)
    answer = {
        "label": result.label,
        "confidence": round(result.confidence, 4),
        "touched": bool(result.touches),
    }
    report(
        answer
        | {
            "touches": len(result.touches),
            "attempts": result.attempts,
            "seconds": seconds,
            "picture": str(out),
        },
        as_json,
    )
