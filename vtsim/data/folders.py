"""Claiming an output folder, so that nothing else in it is overwritten."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from vtsim.data.layout import MAX_EPISODES, PARTIAL, partial_path
from vtsim.errors import InputError

WHOLE = range(MAX_EPISODES)
_GATE = ".lock"  # held briefly, by whoever is claiming. A claim is a lock on `.lock-FIRST-END`.
_GATE_TIME = 120.0  # s: a thousand jobs of an array may start together


@contextmanager
def claim_folder(
    folder: Path,
    marker: str,
    kind: str,
    check: Callable[[], object],
    begin: Callable[[], object],
    part: range = WHOLE,
) -> Iterator[None]:
    """Hold a folder that is new or empty, or passes `check` and has the file `marker`, which `begin` writes.

    Writers of separate `part`s, which are ranges of shards, can hold it together.
    """

    def inspect() -> None:
        names = [] if not folder.exists() or (folder / marker).exists() else _names(folder)
        if (folder / marker).exists():
            check()
        elif any(not name.startswith(_GATE) and not name.endswith(PARTIAL) for name in names):
            raise InputError(f"{folder} holds something other than {kind}; choose a new or empty folder")

    inspect()  # refused before even a lock file is made
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            with FileLock(folder / _GATE, timeout=_GATE_TIME):
                for other in folder.glob(f"{_GATE}-*-*"):
                    first, end = map(int, other.name.split("-")[1:])
                    if first < part.stop and part.start < end:
                        with FileLock(other, timeout=0):
                            other.unlink(missing_ok=True)
                held.enter_context(FileLock(folder / f"{_GATE}-{part.start}-{part.stop}", timeout=0))
                inspect()
                begin()
        except Timeout as error:
            raise InputError(f"another process is writing to {folder}") from error
        _sweep(folder, part)
        yield
        _sweep(folder, part)  # after workers that died and were replaced


def _sweep(folder: Path, part: range) -> None:
    for leftover in folder.glob(f".*{PARTIAL}"):
        shard = re.match(r"\.shard-(\d+)", leftover.name)
        if part == WHOLE or (shard and int(shard[1]) in part):
            leftover.unlink(missing_ok=True)


def _names(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    return [path.name for path in folder.iterdir()]


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which takes the place of a missing or empty `folder` only once it is whole."""
    if folder.exists() and _names(folder):
        raise InputError(f"{folder} is not empty; choose a new or empty folder")
    partial = partial_path(folder.resolve())
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.replace(folder.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)
