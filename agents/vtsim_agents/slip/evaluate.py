"""Scoring a slip model. Slip is the positive class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from vtsim.errors import InputError
from vtsim_agents.slip.clips import UNUSED, Clip
from vtsim_agents.slip.model import MODALITIES, SlipModel, Windows
from vtsim_agents.slip.windows import cached, encoded

_RESAMPLES = 2000


def sensed(model: SlipModel, modality: str | None) -> tuple[str, ...]:
    """Those of the model's modalities that `modality` leaves it."""
    kept = tuple(name for name in model.modalities if modality is None or name in MODALITIES[modality])
    if not kept:
        raise InputError(
            f"this model was trained on {model.settings.modality} alone, so it can't use {modality}"
        )
    return kept


def clip_windows(
    model: SlipModel, clips: Sequence[Clip], modality: str | None = None, cache: Path | None = None
) -> Iterator[Windows]:
    """All windows of each clip, as one batch."""
    kept = sensed(model, modality)
    if short := [clip.frames for clip in clips if clip.frames < model.settings.window]:
        raise InputError(f"the model needs {model.settings.window} frames, and a grasp has only {short[0]}")
    streams: dict[str, Any] = {}
    for name in model.sensing(kept):
        if cache is not None and name in kept:
            ends = np.cumsum([clip.frames for clip in clips])
            streams[name] = np.split(cached(model, clips, name, 0, cache, False), ends[:-1])
        else:
            streams[name] = encoded(model, clips, name, blind=name not in kept)
    for arrays in zip(*streams.values(), strict=True):
        yield {
            name: torch.tensor(array, device=model.device).unfold(0, model.settings.window, 1).movedim(-1, 1)
            for name, array in zip(streams, arrays, strict=True)
        }


@torch.no_grad()
def probabilities(
    model: SlipModel,
    clips: Sequence[Clip],
    modality: str | None = None,
    cache: Path | None = None,
    progress: bool = False,
) -> list[np.ndarray]:
    """Of slip, for each clip, by a window's first frame."""
    results = []
    for windows in tqdm(clip_windows(model, clips, modality, cache), total=len(clips), disable=not progress):
        batches = zip(*(tensor.split(32) for tensor in windows.values()), strict=True)
        logits = torch.cat([model(dict(zip(windows, batch, strict=True))) for batch in batches])
        results.append(logits.sigmoid().float().cpu().numpy())
    return results


def score(
    clips: Sequence[Clip], chances: Sequence[np.ndarray], window: int = 8, target: str = "slip"
) -> dict[str, Any]:
    """Over the windows that start at the lift or later. Intervals are 95%, from resampling objects."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4, int))  # by 2 * label + alarm
    by_window: dict[int, list[bool]] = defaultdict(list)
    delays, stable_alarms = [], []
    for clip, chance in zip(clips, chances, strict=True):
        labels, alarms = clip.labels(window, target), chance > 0.5
        used = labels != UNUSED
        for start in np.flatnonzero(used).tolist():
            by_window[start].append(labels[start] == alarms[start])
        used[: clip.first_scored(window, target)] = False
        counts[clip.object] += np.bincount((2 * labels + alarms)[used], minlength=4)
        if clip.stable:
            stable_alarms.append(alarms.any())
        elif clip.slip is not None and target == "slip":
            late = np.flatnonzero(alarms) + window - 1 - clip.slip.argmax()
            delays.append(late[late >= 0].min(initial=np.iinfo(int).max))

    table = np.array(list(counts.values()))
    resampled = (
        np.random.default_rng(0).multinomial(len(table), [1 / len(table)] * len(table), _RESAMPLES) @ table
    )
    results: dict[str, Any] = {}
    for (name, value), samples in zip(
        _rates(table.sum(axis=0)).items(), _rates(resampled.T).values(), strict=True
    ):
        results[name] = round(float(value), 4)
        results[f"{name}_interval"] = np.percentile(samples, [2.5, 97.5]).round(4).tolist()
    found = [delay for delay in delays if delay < np.iinfo(int).max]
    slips = table[:, 2:].sum() / max(table.sum(), 1)
    return results | {
        "majority_class": round(float(max(slips, 1 - slips)), 4),
        "stable_grasps_with_an_alarm": round(float(np.mean(stable_alarms)), 4) if stable_alarms else None,
        "slips_detected": round(len(found) / len(delays), 4) if delays else None,
        "frames_to_detection": round(float(np.mean(found)), 2) if found else None,
        "by_window": {
            str(start): round(float(np.mean(right)), 4) for start, right in sorted(by_window.items())
        },
        "objects": len(table),
        "grasps": len(clips),
        "windows": int(table.sum()),
    }


def _rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    quiet, false, missed, caught = counts

    def share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
        return np.asarray(part / np.maximum(part + rest, 1))

    return {
        "accuracy": share(quiet + caught, false + missed),
        "balanced_accuracy": (share(quiet, false) + share(caught, missed)) / 2,
        "precision": share(caught, false),
        "recall": share(caught, missed),
        "f1": share(2 * caught, false + missed),
        "false_alarms": share(false, quiet),
    }
