"""Claiming an output folder, so that nothing else in it is overwritten."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from vtsim.data.layout import PARTIAL
from vtsim.errors import InputError

_LOCK = ".lock"


@contextmanager
def claim_folder(folder: Path, marker: str, kind: str, check: Callable[[], object]) -> Iterator[None]:
    """Hold a folder that is new or empty, or has the file `marker` and passes `check`."""
    if (folder / marker).exists():
        check()  # refused before even a lock file is made
    elif folder.exists():
        if not folder.is_dir():
            raise InputError(f"{folder} is a file, not a folder")
        if any(path.name != _LOCK and path.suffix != PARTIAL for path in folder.iterdir()):
            raise InputError(f"{folder} holds something other than {kind}; choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"another process is writing to {folder}") from error
    try:
        if (folder / marker).exists():
            check()
        for leftover in folder.glob(f".*{PARTIAL}"):
            leftover.unlink()
        yield
    finally:
        lock.release()
