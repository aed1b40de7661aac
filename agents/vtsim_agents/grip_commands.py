"""`vtsim rollout` and `record`. Each imports what it uses: `--help` needs no torch."""

import sys
from pathlib import Path
from typing import Any

import click

from vtsim.cli import json_option, report
from vtsim.commands import FILE, LABEL, recording_option
from vtsim_envs.commands.simulation import dataset_options, jpeg_option

gripper_option = click.option(
    "--gripper", type=click.Choice(["wsg50", "ag95-paper", "ag95"]), help="[default: wsg50]"
)
difficulty_option = click.option(
    "--difficulty", type=click.Choice(["easy", "normal", "hard"]), help="[default: normal]"
)


@click.command()
@click.argument("policy")
@dataset_options
@gripper_option
@difficulty_option
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="[default: train]")
@click.option("--images", is_flag=True, default=None, help="Also store the sensors' and the camera's images.")
@jpeg_option
def rollout(
    policy: str, out: Path, episodes: int, seed: int, workforce: Any, settings: dict[str, Any]
) -> Any:
    """Record a grip policy's simulated episodes.

    POLICY is grip, a run's folder, or fixed, explored, reflex, stick-margin or oracle.
    """
    from vtsim.config import from_mapping
    from vtsim_agents.grip.rollouts import RolloutConfig, record_rollouts

    return record_rollouts(
        policy, out, episodes, seed, from_mapping(RolloutConfig, settings), workforce, True
    )


@click.command()
@click.option("--rig", type=FILE, required=True)
@recording_option
@click.option("--task", type=click.Choice(["slip", "grip", "explore"]), default="slip")
@click.option("--episodes", type=click.IntRange(1), default=1)
@click.option("--object", "name", help="In place of the one in the rig's [scene].")
@click.option("--force", type=float, help="For slip: N a pad.  [default: the gripper's least]")
@click.option("--label", type=LABEL, help="For slip.  [default: on a real rig, ask after each grasp]")
@click.option("--policy", default="grip", help="For grip.")
@click.option("--told", type=float, nargs=3, metavar="KG FRICTION N/M", help="For the policy explored.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For explore: of the places pressed.")
@json_option
def record(
    rig: Path,
    out: Path,
    task: str,
    episodes: int,
    name: str | None,
    force: float | None,
    label: str | None,
    policy: str,
    told: tuple[float, ...] | None,
    seed: int,
    as_json: bool,
) -> None:
    """Lift, carry or probe on a rig, and add the episodes to a dataset."""
    from vtsim.data.real import LABELS
    from vtsim.hardware.rig_file import read_rig
    from vtsim_envs.grip.task import TOLD
    from vtsim_envs.rigs.recording import Recorder

    def judge() -> int:
        return LABELS[label or click.prompt("Set the object up again. The grasp was", type=LABEL, err=True)]

    file = read_rig(rig, name)
    recorder, asking = (
        Recorder(file, out),
        sys.stdin.isatty() and any(one.real for one in file.devices.values()),
    )
    try:
        if task == "slip":
            recorder.slip(episodes, force, judge if label or asking else None)
        elif task == "explore":
            recorder.explore(episodes, seed)
        else:
            from vtsim_agents import load_policy

            model = file.gripper.model if file.gripper else None
            recorder.grip(episodes, load_policy(policy, model), dict(zip(TOLD, told or (), strict=False)))
    except BaseException:
        if recorder.stored:
            click.echo(f"Episodes {recorder.stored} are stored in {out}.", err=True)
        raise
    report({"out": str(out), "added": len(recorder.stored), "episodes": recorder.stored[-1] + 1}, as_json)
