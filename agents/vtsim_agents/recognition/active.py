"""Choosing each touch by the information that it is expected to give, and stopping when sure.

Each class is one Gaussian over all the values that a full set of touches gives. Touches of one instance are
correlated, so a second press tells less than the first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import entr, softmax

from vtsim_agents.checkpoints import open_checkpoint, save_checkpoint
from vtsim_envs.procedures.touches import MEASURES

TOUCHES = ("held press", "held press", "press", "press", "press", "stroke", "stroke", "gel")
_ENDS = np.cumsum([len(MEASURES[kind]) for kind in TOUCHES])
COLUMNS = [np.arange(end - len(MEASURES[kind]), end) for kind, end in zip(TOUCHES, _ENDS, strict=True)]
_POOLED = 0.35  # the share of a class's correlations that comes from all classes
_DRAWS = 24  # imagined outcomes of a touch, for each class


def log_density(values: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """(n, classes), of (n, d) values."""
    roots = np.linalg.cholesky(covariances)
    white = np.linalg.solve(roots, (values - means[:, None]).mT)
    return (
        -0.5 * np.square(white).sum(axis=1) - np.log(roots.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
    ).T


@dataclass(frozen=True, eq=False)
class Belief:
    chances: np.ndarray  # (classes,)
    means: np.ndarray  # (classes, values), given what has been felt
    covariances: np.ndarray
    left: tuple[int, ...]  # of TOUCHES

    def after(self, touch: int, values: Sequence[float] | np.ndarray) -> "Belief":
        columns = COLUMNS[touch]
        means, rows = self.means[:, columns], self.covariances[:, columns]
        chances = softmax(
            np.log(self.chances + 1e-300) + log_density(np.array([values]), means, rows[..., columns])[0]
        )
        gains = np.linalg.solve(rows[..., columns], rows)
        shifted = self.means + ((values - means)[:, None] @ gains)[:, 0]
        return Belief(
            chances, shifted, self.covariances - rows.mT @ gains, tuple(k for k in self.left if k != touch)
        )

    def expected_gain(self, touch: int) -> float:
        """In nats. The imagined outcomes are the same each time, so that touches compare fairly."""
        likely, columns = self.chances > 1e-4, COLUMNS[touch]
        chances, means = self.chances[likely], self.means[likely][:, columns]
        covariances = self.covariances[np.ix_(likely, columns, columns)]
        noise = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(columns)))
        outcomes = means[:, None] + np.vstack([noise, -noise]) @ np.linalg.cholesky(covariances).mT
        later = softmax(
            np.log(chances) + log_density(outcomes.reshape(-1, len(columns)), means, covariances), axis=1
        )
        return float(
            entr(chances).sum() - chances @ entr(later).sum(axis=1).reshape(len(chances), -1).mean(axis=1)
        )


@dataclass(frozen=True, eq=False)
class Explorer:
    classes: tuple[str, ...]
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def fitted(cls, values: np.ndarray, labels: np.ndarray) -> "Explorer":
        """From (samples, values): all of TOUCHES on each instance."""
        classes = tuple(sorted(set(labels.tolist())))
        groups = [values[labels == name] for name in classes]
        own = np.array([np.cov(group.T) for group in groups]) + 1e-7 * np.eye(values.shape[1])
        scales = np.sqrt(own.diagonal(0, 1, 2))[..., None] * np.sqrt(own.diagonal(0, 1, 2))[:, None]
        typical = 0.98 * (own / scales).mean(axis=0) + 0.02 * np.eye(values.shape[1])
        return cls(
            classes,
            np.array([group.mean(axis=0) for group in groups]),
            (1 - _POOLED) * own + _POOLED * typical * scales,
        )

    def prior(self, chances: np.ndarray | None = None, kinds: Sequence[str] = TOUCHES) -> Belief:
        chances = np.ones(len(self.classes)) if chances is None else chances
        left = tuple(touch for touch, kind in enumerate(TOUCHES) if kind in kinds)
        return Belief(chances / chances.sum(), self.means, self.covariances, left)

    def explore(
        self, feel: Callable[[int], Sequence[float] | np.ndarray], belief: Belief
    ) -> Iterator[Belief]:
        """The belief after each touch. Stop asking for more once it is sure enough."""
        while belief.left:
            firsts = {TOUCHES[touch]: touch for touch in reversed(belief.left)}
            touch = max(sorted(firsts.values()), key=belief.expected_gain)
            yield (belief := belief.after(touch, feel(touch)))

    def save(self, path: Path) -> None:
        tensors = {"means": torch.from_numpy(self.means), "covariances": torch.from_numpy(self.covariances)}
        save_checkpoint(path, tensors, {"task": "explore", "classes": self.classes, "touches": TOUCHES})


def load_explorer(name: str | Path = "explorer") -> Explorer:
    tensors, details = open_checkpoint(name, "explore")
    return Explorer(tuple(details["classes"]), tensors["means"].numpy(), tensors["covariances"].numpy())
