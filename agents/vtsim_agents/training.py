"""The one training loop: epochs, validation, curves, checkpoints and resume."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import nn
from tqdm import tqdm

from vtsim.config import from_mapping
from vtsim.data.folders import claim_folder
from vtsim.data.layout import write_json
from vtsim.errors import InputError, check_choice, check_count, check_range
from vtsim_agents.checkpoints import BEST, load_checkpoint, save_checkpoint
from vtsim_agents.devices import mixed_precision

T = TypeVar("T")
RUN, LAST = "run.json", "last.safetensors"
_PLATEAU = 0.005  # of the score: a run whose last third gained less has converged


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int = 48
    learning_rate: float = 8e-4
    weight_decay: float = 0.0
    anneal: bool = False  # warm up, then follow a cosine down to zero
    samples_per_epoch: int | None = None  # by default all
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs, 1, 100_000)
        check_count("batch_size", self.batch_size, 2, 65_536)
        check_count("seed", self.seed, 0, 2**31)
        check_range("weight_decay", self.weight_decay, 0, 10)
        if self.samples_per_epoch is not None:
            check_count("samples_per_epoch", self.samples_per_epoch, 1, 10**8)
        check_range("learning_rate", self.learning_rate, 1e-8, 1)

    def rate_at(self, share: float) -> float:
        shape = min(0.05 + share / 0.03, (1 + math.cos(math.pi * share)) / 2) if self.anneal else 1.0
        return self.learning_rate * shape


def changed(
    settings: T, schedule: Schedule, changes: Mapping[str, Any], fixed: Sequence[str]
) -> tuple[T, Schedule]:
    """A model's settings and its schedule, with a user's changes to any field that is not `fixed`."""
    known = asdict(settings), asdict(schedule)  # type: ignore[call-overload]
    for key in changes:
        check_choice("setting", key, [key for key in known[0] | known[1] if key not in fixed])
    first, second = ({key: changes.get(key, value) for key, value in values.items()} for values in known)
    return from_mapping(type(settings), first), from_mapping(Schedule, second)


@dataclass(frozen=True)
class Task:
    steps: int  # batches an epoch
    losses: Callable[[np.random.Generator], Iterable[torch.Tensor]]  # of each batch of one epoch
    validate: Callable[[], tuple[float, float]]  # the loss, and the score by which an epoch is chosen


@contextmanager
def claim_run(folder: Path, details: dict[str, Any], schedule: Schedule) -> Iterator[None]:
    """Hold a folder that is new, empty or an earlier run of the same training, of any number of epochs."""
    wanted = json.loads(json.dumps(details | {"schedule": asdict(schedule) | {"epochs": None}}))

    def check() -> None:
        before = json.loads((folder / RUN).read_text(encoding="utf-8"))
        if changed := [key for key in wanted if before.get(key) != wanted[key]]:
            raise InputError(f"{folder} holds a run with other {', '.join(changed)}; choose another folder")

    with claim_folder(folder, RUN, "a vtsim run", check, lambda: write_json(folder / RUN, wanted)):
        yield


def fit(
    model: nn.Module, task: Task, schedule: Schedule, folder: Path, details: dict[str, Any], progress: bool
) -> dict[str, Any]:
    """Train in a claimed folder, from its last epoch. The model ends with the weights of its best one."""
    device = next(model.parameters()).device
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=schedule.weight_decay, fused=True)
    history = _resume(model, optimiser, folder / LAST) if (folder / LAST).exists() else []
    total = schedule.epochs * task.steps
    with tqdm(
        total=total, initial=min(len(history) * task.steps, total), unit="batch", disable=not progress
    ) as bar:
        for epoch in range(len(history), schedule.epochs):
            start, rng = time.perf_counter(), np.random.default_rng([schedule.seed, epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            model.train()
            losses, summed = iter(task.losses(rng)), torch.zeros((), device=device)
            for step in range(task.steps):
                optimiser.param_groups[0]["lr"] = schedule.rate_at((epoch * task.steps + step) / total)
                with mixed_precision(device):
                    loss = next(losses)
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 5.0, foreach=True)
                optimiser.step()
                summed += loss.detach()
                bar.update()
            if not summed.isfinite():
                raise InputError(f"training diverged in epoch {epoch + 1}; use a lower learning rate")
            model.eval()
            val_loss, score = task.validate()
            row = {"train_loss": summed.item() / task.steps, "val_loss": val_loss, "val_score": score}
            history.append(row | {"seconds": time.perf_counter() - start})
            if _best_epoch(history) == epoch:
                save_checkpoint(folder / BEST, model.state_dict(), details | {"epoch": epoch + 1})
            save_checkpoint(folder / LAST, _state(model, optimiser), {"history": history})
            write_json(folder / "history.json", {"epochs": history})
            bar.set_postfix(epoch=epoch + 1, loss=f"{row['train_loss']:.3f}", val=f"{score:.3f}")
            if progress or epoch + 1 == schedule.epochs:
                _plot(history, folder / "curves.png")
    model.load_state_dict(load_checkpoint(folder / BEST)[0])
    model.eval()
    scores, early = [row["val_score"] for row in history], 2 * len(history) // 3
    return {
        "run": str(folder),
        "epochs": len(history),
        "best_epoch": _best_epoch(history) + 1,
        "val_score": max(scores),
        "converged": early >= 3 and max(scores) - max(scores[:early]) < _PLATEAU,
        "seconds": round(sum(row["seconds"] for row in history), 1),
    }


def _best_epoch(history: list[dict[str, float]]) -> int:
    return max(range(len(history)), key=lambda k: (history[k]["val_score"], -history[k]["val_loss"]))


def _state(model: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, torch.Tensor]:
    moments = optimiser.state_dict()["state"]
    return model.state_dict() | {
        f"optimiser/{index}/{name}": value for index, row in moments.items() for name, value in row.items()
    }


def _resume(model: nn.Module, optimiser: torch.optim.Optimizer, path: Path) -> list[dict[str, float]]:
    tensors, details = load_checkpoint(path)
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key in [key for key in tensors if key.startswith("optimiser/")]:
        _, index, name = key.split("/")
        moments.setdefault(int(index), {})[name] = tensors.pop(key)
    model.load_state_dict(tensors)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return list(details["history"])


def _plot(history: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, names in zip(figure.subplots(1, 2), (("train_loss", "val_loss"), ("val_score",)), strict=True):
        for name in names:
            axes.plot(range(1, len(history) + 1), [row[name] for row in history], ".-", label=name)
        axes.set_xlabel("epoch")
        axes.legend(frameon=False)
    figure.savefig(path, dpi=90)
