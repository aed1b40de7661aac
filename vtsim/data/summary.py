"""Checking a dataset, shard by shard, and counting what it holds."""

from collections import Counter
from pathlib import Path
from typing import Any

from vtsim.data.layout import UNLABELLED, check_shard, read_manifest, shard_path
from vtsim.data.reader import Episode

_COUNTED = ("stable", "object", "split", "slip_kind", "outcome", "motion")


def summarise(folder: Path) -> dict[str, Any]:
    """`episodes` counts only those in sound shards; `problems` names the others."""
    manifest = read_manifest(folder)
    counts: dict[str, Counter[Any]] = {name: Counter() for name in _COUNTED}
    shapes: dict[str, str] = {}
    problems, episodes, size = [], 0, 0
    for shard in range(manifest.shards):
        labels, problem = check_shard(folder, manifest, shard)
        if problem:
            problems.append(problem)
            continue
        episodes += len(labels)
        size += shard_path(folder, shard).stat().st_size
        for name, counter in counts.items():
            counter.update(label[name] for label in labels if name in label)
        if not shapes:
            first = Episode(shard_path(folder, shard), manifest.episodes_of(shard)[0])
            frames = {name: f", frame {frame}" for name, frame in first.coordinate_frames.items()}
            for name, unit in first.units.items():
                shapes[name] = f"{first[name].shape} {unit}{frames.get(name, '')}"
    unlabelled = counts["stable"].pop(UNLABELLED, 0)
    return {
        "kind": manifest.kind,
        "format_version": manifest.format_version,
        "episodes": episodes,
        "episodes_planned": manifest.episodes,
        "stable_fraction": counts["stable"][1] / counts["stable"].total() if counts["stable"] else None,
        **({"unlabelled": unlabelled} if unlabelled else {}),
        "outcomes": dict(counts["outcome"]),
        "objects": len(counts["object"]),
        "splits": dict(counts["split"]),
        "slip_kinds": dict(counts["slip_kind"]),
        **({"motions": dict(counts["motion"])} if counts["motion"] else {}),
        "bytes": size,
        "arrays": shapes,
        "problems": problems,
    }
