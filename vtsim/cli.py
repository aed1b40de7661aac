"""The `vtsim` command. Subcommands come from the `vtsim.commands` entry points, and load only when called."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import click

from vtsim import __version__
from vtsim.errors import InputError

EXTRAS = {  # and the modules of each
    "agents": ("torch", "safetensors", "huggingface_hub", "torch_geometric", "sklearn", "stable_baselines3"),
    "hardware": ("pymodbus", "serial", "pynetft", "rtde_control", "rtde_receive", "pyrealsense2", "rosbags"),
    "aubo": ("pyaubo_sdk",),
    "export": ("minari", "pandas", "pyarrow"),
    "ray": ("ray",),
}

preset_option = click.option("--preset", type=click.Choice(["smoke", "cpu", "paper"]), default="cpu")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


@cache
def _entries() -> dict[str, EntryPoint]:
    """Each search reads every installed distribution."""
    return {entry.name: entry for entry in entry_points(group="vtsim.commands")}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_entries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _entries()[cmd_name].load() if cmd_name in _entries() else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            module = str(error.name).partition(".")[0]
            if (extra := next((name for name, modules in EXTRAS.items() if module in modules), None)) is None:
                raise
            raise click.ClickException(
                f'this needs {error.name}. In the clone, run: pip install ".[{extra}]"'
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """A simulator and benchmark for robot touch."""


def report(results: Mapping[str, Any], as_json: bool) -> None:
    click.echo(json.dumps(results, allow_nan=False) if as_json else "\n".join(_lines(results, "")))


def _lines(results: Mapping[str, Any], indent: str) -> list[str]:
    lines = []
    for key, value in results.items():
        if isinstance(value, Mapping):
            lines += [f"{indent}{key}:", *_lines(value, indent + "  ")] if value else []
        elif value != []:
            lines.append(
                f"{indent}{key}: {value:.4g}" if isinstance(value, float) else f"{indent}{key}: {value}"
            )
    return lines
