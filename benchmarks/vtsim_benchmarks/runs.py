"""A benchmark's folder, which keeps each finished result so that a run can resume."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vtsim.data.folders import claim_folder
from vtsim.data.layout import write_json
from vtsim.errors import InputError

Row = dict[str, Any]
_MARKER = "benchmark.json"


def digest(*key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:12]


@contextmanager
def claim_benchmark(folder: Path, name: str, preset: str) -> Iterator[None]:
    wanted = {"benchmark": name, "preset": preset}

    def check() -> None:
        if (before := json.loads((folder / _MARKER).read_text(encoding="utf-8"))) != wanted:
            raise InputError(f"{folder} holds another benchmark, {before}; choose another --out")

    with claim_folder(
        folder, _MARKER, "a vtsim benchmark", check, lambda: write_json(folder / _MARKER, wanted)
    ):
        yield


def kept(folder: Path, key: object, compute: Callable[[], Row]) -> Row:
    path = folder / "rows" / f"{digest(key)}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_json(path, compute())
    return dict(json.loads(path.read_text(encoding="utf-8")))
