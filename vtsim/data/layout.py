"""The files of a dataset. Each appears whole or not at all.

A shard counts once its receipt, a small JSON file with its checksum and labels, lies beside it.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vtsim import __version__
from vtsim.errors import InputError, check_count

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
PARTIAL = ".partial"
MAX_EPISODES = 10_000_000
RGB = "RGB, 0-255"  # the unit of images
REAL = "real"  # the `source` in the config of a dataset that was recorded
OBSERVED = "obs_"  # the prefix of an environment's observations, in a roll-out
UNLABELLED = -1  # the `stable` of a real grasp that nobody has judged
_TOKEN = secrets.token_hex(3)  # processes on two machines may have one id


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
    simulator: str = ""  # a checksum of the code that made it; empty if it was recorded, or before format 3

    def __post_init__(self) -> None:
        if self.jpeg_quality is not None:
            check_count("jpeg_quality", self.jpeg_quality, 10, 100)

    @property
    def jpeg_quality(self) -> int | None:
        return self.config.get("jpeg_quality")

    @property
    def recorded(self) -> bool:
        """Whether its episodes came from devices or bags, and so can't be made again."""
        return self.config.get("source") == REAL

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
    except (ValueError, TypeError, KeyError, AttributeError) as error:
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
    return path.with_name(f".{path.name}.{os.getpid()}-{_TOKEN}{PARTIAL}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    partial = partial_path(path)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, values: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(values, indent=1) + "\n", encoding="utf-8")


def check_shard(
    folder: Path, manifest: Manifest, shard: int, thorough: bool = True
) -> tuple[list[dict[str, Any]], str]:
    """Each episode's attributes, or else what is wrong with the shard. Only `thorough` reads all of it."""
    path = shard_path(folder, shard)
    try:
        receipt = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        if thorough and checksum(path) != receipt["sha256"]:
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
