"""The files of a dataset. Each appears whole or not at all.

A shard counts once its receipt, a small JSON file with its checksum and labels, lies beside it.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vtsim import __version__
from vtsim.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PARTIAL = ".partial"
MAX_EPISODES = 10_000_000


@dataclass(frozen=True)
class Manifest:
    kind: str
    config: dict[str, Any]
    seed: int
    episodes: int
    shard_size: int
    splits: dict[str, list[str]]  # object names
    inputs: dict[str, Any] = field(
        default_factory=dict
    )  # the user's files: checksums, and what was done to them
    format_version: int = FORMAT_VERSION
    vtsim_version: str = __version__

    @property
    def shards(self) -> int:
        return -(-self.episodes // self.shard_size)

    def episodes_of(self, shard: int) -> range:
        return range(shard * self.shard_size, min((shard + 1) * self.shard_size, self.episodes))

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, asdict(self))


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a vtsim dataset: it has no {MANIFEST}")
    try:
        values = json.loads(path.read_text(encoding="utf-8-sig"))
        if values["format_version"] > FORMAT_VERSION:
            raise InputError(f"its format version is {values['format_version']}, so it needs a newer vtsim")
        manifest = Manifest(**values)
        if not (0 <= manifest.episodes <= MAX_EPISODES and manifest.shard_size > 0):
            raise InputError("its counts are impossible")
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} can't be read as a vtsim manifest: {error}") from error
    return manifest


def shard_path(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard:06d}.h5"


def group_name(episode: int) -> str:
    return f"episode_{episode:08d}"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")


def publish(partial: Path, path: Path) -> None:
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, values: dict[str, Any]) -> None:
    partial_path(path).write_text(json.dumps(values, indent=1) + "\n", encoding="utf-8")
    publish(partial_path(path), path)


def check_shard(folder: Path, manifest: Manifest, shard: int) -> tuple[list[dict[str, Any]], str]:
    """Each episode's attributes, or else what is wrong with the shard."""
    path = shard_path(folder, shard)
    try:
        receipt = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        if checksum(path) != receipt["sha256"]:
            return [], f"{path.name} is truncated or altered: its checksum differs"
        if len(receipt["episodes"]) != len(manifest.episodes_of(shard)):
            return [], f"{path.name} is unfinished"
        return receipt["episodes"], ""
    except FileNotFoundError as error:
        return (
            [],
            f"{Path(error.filename).with_suffix('.h5' if not path.exists() else '.json').name} is missing",
        )
    except (ValueError, KeyError, TypeError):
        return [], f"{path.stem}.json, the receipt of {path.name}, is damaged"
