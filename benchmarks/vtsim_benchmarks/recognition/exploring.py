"""The active explorer against fixed routines, replayed on recorded touches."""

from itertools import combinations
from typing import Any

import numpy as np

from vtsim_agents.recognition.active import COLUMNS, TOUCHES, Explorer, log_density
from vtsim_agents.recognition.fusion import accuracy
from vtsim_agents.recognition.samples import Samples

PAPERS_ROUTINE = (0, 1, 2, 3, 4, 5)  # five presses and a stroke, read for stiffness, friction and roughness
_BUDGETS = (1, 2, 3, 4)


def fixed_routine(explorer: Explorer, samples: Samples, columns: np.ndarray) -> np.ndarray:
    values = samples.nodes["touches"][:, columns]
    chances = log_density(values, explorer.means[:, columns], explorer.covariances[:, columns][..., columns])
    return np.array(explorer.classes)[chances.argmax(axis=1)]


def _traces(explorer: Explorer, samples: Samples) -> np.ndarray:
    """(samples, touches, classes): the belief after each touch that it would choose."""
    rows = []
    for values in samples.nodes["touches"]:
        beliefs = explorer.explore(lambda touch: values[COLUMNS[touch]], explorer.prior())  # noqa: B023
        rows.append([belief.chances for belief in beliefs])
    return np.array(rows)


def _stopped(traces: np.ndarray, sure: float, most: int) -> np.ndarray:
    """How many touches each sample takes."""
    done = traces.max(axis=2) >= sure
    done[:, most - 1] = True
    return np.asarray(done.argmax(axis=1) + 1)


def compare_routines(samples: Samples) -> dict[str, Any]:
    """The best fixed routine of each length, and a stopping rule within it, are chosen on `val`."""
    training, validation, test = (samples.split(name) for name in ("train", "val", "test"))
    explorer = Explorer.fitted(training.nodes["touches"], training.labels)
    tuning, traces, names = _traces(explorer, validation), _traces(explorer, test), np.array(explorer.classes)

    def expected_accuracy(rule: tuple[float, int]) -> float:
        """By its own beliefs, which is far less noisy than counting its few errors."""
        return float(tuning.max(axis=2)[np.arange(len(tuning)), _stopped(tuning, *rule) - 1].mean())

    def answers(counts: np.ndarray) -> np.ndarray:
        return np.asarray(names[traces[np.arange(len(traces)), counts - 1].argmax(axis=1)])

    def columns_of(touches: tuple[int, ...]) -> np.ndarray:
        return np.concatenate([COLUMNS[touch] for touch in touches])

    papers = np.concatenate([[COLUMNS[touch][0] for touch in PAPERS_ROUTINE[:5]], COLUMNS[5]])
    results: dict[str, Any] = {
        "papers_routine": accuracy(fixed_routine(explorer, test, papers), test.labels),
        "by_touches": {},
    }
    rules = [(sure, most) for most in range(1, len(TOUCHES) + 1) for sure in 1 - np.geomspace(0.7, 1e-5, 100)]
    for budget in _BUDGETS:
        best = max(
            combinations(range(len(TOUCHES)), budget),
            key=lambda touches: (
                fixed_routine(explorer, validation, columns_of(touches)) == validation.labels
            ).mean(),
        )
        spare = 0.97 if budget > 1 else 1  # so that other samples stay within it too
        within = [rule for rule in rules if _stopped(tuning, *rule).mean() <= spare * budget]
        counts = _stopped(traces, *max(within, key=expected_accuracy))
        fixed, active = fixed_routine(explorer, test, columns_of(best)), answers(counts)
        gains = (active == test.labels).astype(float) - (fixed == test.labels)
        margin = 1.96 * gains.std() / len(gains) ** 0.5
        results["by_touches"][budget] = {
            "fixed": accuracy(fixed, test.labels) | {"routine": [TOUCHES[touch] for touch in best]},
            "active": accuracy(active, test.labels) | {"touches": round(float(counts.mean()), 2)},
            "gain": round(gains.mean(), 4),
            "gain_interval": [round(gains.mean() + side * margin, 4) for side in (-1, 1)],
        }
    return results
