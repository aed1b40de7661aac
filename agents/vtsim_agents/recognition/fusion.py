"""Training, loading and scoring the fusion models and their classical baselines."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import binomtest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from vtsim.config import from_mapping
from vtsim.errors import InputError
from vtsim_agents.checkpoints import open_checkpoint
from vtsim_agents.devices import choose_device
from vtsim_agents.recognition.gcn import Conv1d, Fusion, FusionSettings, Gcn
from vtsim_agents.recognition.samples import Samples
from vtsim_agents.training import Schedule, Task, changed, claim_run, fit

NETWORKS = {"gcn": Gcn, "conv1d": Conv1d}
# Each baseline's candidates, one of which is chosen on the validation samples.
_CLASSICAL = {
    "bayes": lambda: [GaussianNB(var_smoothing=smoothing) for smoothing in (1e-9, 1e-3)],
    "knn": lambda: [KNeighborsClassifier(count) for count in (1, 3, 7)],
    "svm": lambda: [SVC(C=cost, gamma=gamma) for cost in (1, 10, 100) for gamma in (0.02, "scale")],
}
CLASSICAL = tuple(_CLASSICAL)


def _tensors(model: Fusion, samples: Samples) -> tuple[torch.Tensor, torch.Tensor]:
    """A class that the model doesn't know is -1."""
    samples, numbers = (
        samples.only(list(model.settings.nodes)),
        {name: k for k, name in enumerate(model.settings.classes)},
    )
    if (widths := {name: values.shape[1] for name, values in samples.nodes.items()}) != model.settings.nodes:
        raise InputError(f"the model's nodes have {model.settings.nodes} values, not {widths}")
    labels = torch.tensor([numbers.get(label, -1) for label in samples.labels.tolist()])
    return torch.from_numpy(samples.matrix).to(model.mean), labels.to(model.mean.device)


def train_fusion(
    name: str,
    samples: Samples,
    folder: Path,
    preset: str,
    changes: Mapping[str, Any],
    device: str | None,
    progress: bool,
) -> tuple[Fusion, dict[str, Any]]:
    training, validation = samples.split("train"), samples.split("val")
    widths = {node: values.shape[1] for node, values in samples.nodes.items()}
    settings = FusionSettings(
        name, tuple(sorted(set(training.labels.tolist() + validation.labels.tolist()))), widths
    )
    _, schedule = changed(
        settings,
        Schedule(1 if preset == "smoke" else 50, 32, 0.002),
        changes,
        fixed=("model", "classes", "nodes"),
    )
    torch.manual_seed(schedule.seed)
    model = NETWORKS[name](settings).to(choose_device(device))
    (values, labels), held_out = _tensors(model, training), _tensors(model, validation)
    model.standardise_on(values, labels)
    steps = max(len(labels) // schedule.batch_size, 1)

    def losses(rng: np.random.Generator) -> Iterator[torch.Tensor]:
        for indices in np.array_split(rng.permutation(len(labels)), steps):
            yield torch.nn.functional.cross_entropy(model(values[indices]).float(), labels[indices])

    @torch.no_grad()
    def validate() -> tuple[float, float]:
        logits = model(held_out[0])
        return float(torch.nn.functional.cross_entropy(logits, held_out[1])), float(
            (logits.argmax(1) == held_out[1]).float().mean()
        )

    details = {"task": "fusion", "settings": asdict(settings)}
    digest = hashlib.sha256(samples.matrix.tobytes() + samples.labels.tobytes() + samples.splits.tobytes())
    with claim_run(folder, details | {"data": digest.hexdigest()}, schedule):
        return model, fit(model, Task(steps, losses, validate), schedule, folder, details, progress)


def load_fusion(name: str | Path = "gcn") -> Fusion:
    tensors, details = open_checkpoint(name, "fusion")
    settings = from_mapping(FusionSettings, details["settings"])
    model = NETWORKS[settings.model](settings)
    model.load_state_dict(tensors)
    return model.eval()


@torch.no_grad()
def predicted(model: Fusion, samples: Samples) -> np.ndarray:
    return np.array(model.settings.classes)[model(_tensors(model, samples)[0]).argmax(dim=1).cpu()]


def classical(name: str, samples: Samples, scored: Samples) -> np.ndarray:
    """The labels that a baseline, fitted on `samples`, gives to `scored`."""
    training, validation = samples.split("train"), samples.split("val")
    candidates = [one for one in _CLASSICAL[name]() if getattr(one, "n_neighbors", 0) <= len(training)]
    fitted = [
        make_pipeline(StandardScaler(), one).fit(training.matrix, training.labels) for one in candidates
    ]
    best = max(fitted, key=lambda one: one.score(validation.matrix, validation.labels))
    return np.asarray(best.predict(scored.matrix))


def accuracy(labels: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """With Wilson's 95% interval."""
    test = binomtest(int((labels == truth).sum()), len(truth))
    interval = [round(float(end), 4) for end in test.proportion_ci(method="wilson")]
    return {"accuracy": round(float(test.statistic), 4), "accuracy_interval": interval, "samples": len(truth)}
