"""Training a slip model."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vtsim.errors import InputError
from vtsim_agents.slip.clips import Clip, fingerprint
from vtsim_agents.slip.model import SlipModel
from vtsim_agents.slip.windows import WindowSet
from vtsim_agents.training import Schedule, Task, claim_run, fit


def train(
    model: SlipModel,
    clips: Sequence[Clip],
    schedule: Schedule,
    folder: Path,
    cache: Path | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """On the split `train`, choosing the epoch on `val`. Encodings are kept only in a `cache`."""
    training, validation = ([clip for clip in clips if clip.split == split] for split in ("train", "val"))
    if not training or not validation:
        raise InputError("training needs at least three grasps, to split between train, val and test")
    model.seen = sorted({*model.seen, *(clip.object for clip in training + validation)})
    details = {"task": "slip", "settings": asdict(model.settings), "objects": model.seen}
    with claim_run(folder, details | {"data": fingerprint(training + validation)}, schedule):
        scratch = folder / "encodings"
        windows = WindowSet(model, training, cache or scratch, True, progress)
        held_out = WindowSet(model, validation, cache or scratch, False, progress)
        task = _task(model, windows, held_out, schedule)
        results = fit(model, task, schedule, folder, details | {"schedule": asdict(schedule)}, progress)
        shutil.rmtree(scratch, ignore_errors=True)
    results["val_accuracy"] = results.pop("val_score")
    return results | {"train_windows": len(windows), "parameters": sum(p.numel() for p in model.parameters())}


def _task(model: SlipModel, windows: WindowSet, held_out: WindowSet, schedule: Schedule) -> Task:
    size = min(schedule.batch_size, len(windows))
    steps = max((schedule.samples_per_epoch or len(windows)) // size, 1)
    # Slip that is about to start is rare, so for a warning the two classes count equally.
    balanced = model.settings.target == "warning"

    def weights(labels: np.ndarray) -> np.ndarray:
        odds = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
        return odds / odds.sum()

    def losses(rng: np.random.Generator) -> Iterator[torch.Tensor]:
        again = balanced or steps * size > len(windows)
        for indices in rng.choice(
            len(windows), (steps, size), again, weights(windows.labels) if balanced else None
        ):
            yield model.loss(*windows.batch(indices, rng))

    @torch.no_grad()
    def validate() -> tuple[float, float]:
        parts = np.array_split(np.arange(len(held_out)), -(-len(held_out) // schedule.batch_size))
        logits = torch.cat([model(held_out.batch(part)[0]) for part in parts]).float().cpu().numpy()
        margins, share = np.where(held_out.labels, logits, -logits), weights(held_out.labels)
        return float(share @ np.logaddexp(0, -margins)), float(share @ (margins > 0))

    return Task(steps, losses, validate)
