"""`vtsim view`: one self-contained page, with every episode counted and some to look through."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data.layout import replacing
from vtsim.data.reader import open_dataset
from vtsim.data.viewer.contents import census, preview
from vtsim.errors import InputError, check_count

MAX_SHOWN = 500
_TEMPLATE = Path(__file__).with_name("page.html")
_SIGNATURE = b"<!doctype html><!-- vtsim view -->"


def write_view(
    source: str | Path, out: str | Path | None = None, shown: int = 32, chosen: Sequence[int] = ()
) -> dict[str, Any]:
    """It shows the `chosen` episodes, or else a fixed sample of `shown`. It replaces only its own pages."""
    dataset, path = open_dataset(source), Path(out or Path(source, "view.html"))
    check_count("the episodes shown", len(chosen) or shown, 1, MAX_SHOWN)
    for index in chosen:
        check_count("an episode's number", index, 0, len(dataset) - 1)
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE:
                raise InputError(f"{path} is not a page of `vtsim view`; choose another --out")
    sample = np.random.default_rng(0).choice(len(dataset), min(shown, len(dataset)), replace=False)
    contents = {
        "name": dataset.folder.name,
        "kind": dataset.manifest.kind,
        "total": len(dataset),
        "census": census(dataset),
        "episodes": [preview(dataset[index], dataset.manifest) for index in sorted(set(chosen or sample))],
    }
    text = json.dumps(contents, separators=(",", ":")).replace("<", "\\u003c")  # no name can end the script
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(_TEMPLATE.read_text("utf-8").replace('"CONTENTS"', text), "utf-8")
    counts = {"episodes": len(dataset), "shown": len(contents["episodes"])}  # type: ignore[arg-type]
    return {"page": str(path), **counts, "bytes": path.stat().st_size}
