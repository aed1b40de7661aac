"""A policy's figures from its trials, with 95% intervals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from vtsim_agents.grip.controllers import Oracle
from vtsim_agents.grip.learned import load_learned
from vtsim_agents.grip.trials import Trial, Trials

Row = dict[str, Any]
_RATES = {"success": "success", "slid": "slid", "drops": "dropped", "crushes": "crushed"}
_RESAMPLES = 1000
_BY_NOISE = 0.1  # of the episodes: a grip that rises in fewer has no reaction time


def _bootstrap(name: str, statistic: Callable[[np.ndarray], float], rows: np.ndarray) -> Row:
    if not len(rows):
        return {name: None}
    rng = np.random.default_rng(0)
    resampled = [statistic(rows[rng.integers(len(rows), size=len(rows))]) for _ in range(_RESAMPLES)]
    interval = np.percentile(resampled, [2.5, 97.5]).round(3).tolist()
    return {name: round(float(statistic(rows)), 3), f"{name}_interval": interval}


def score(trials: Sequence[Trial], oracle: Sequence[Trial]) -> Row:
    """Forces are compared on the episodes that the policy carried through, since a failure cuts one short."""
    row: Row = {}
    for name, outcome in _RATES.items():
        test = binomtest(sum(trial.outcome == outcome for trial in trials), len(trials))
        interval = [round(float(end), 4) for end in test.proportion_ci(method="wilson")]
        row |= {name: round(float(test.statistic), 4), f"{name}_interval": interval}
    pairs = [
        (trial.force, trial.least, bound.force)
        for trial, bound in zip(trials, oracle, strict=True)
        if trial.outcome == bound.outcome == "success"
    ]
    forces = np.array(pairs).reshape(-1, 3)
    row |= _bootstrap("mean_force_n", lambda rows: rows[:, 0].mean(), forces)
    row |= _bootstrap("force_over_least", lambda rows: rows[:, 0].sum() / rows[:, 1].sum(), forces)
    row |= _bootstrap("force_over_oracle", lambda rows: rows[:, 0].sum() / rows[:, 2].sum(), forces)
    # Only where the oracle had to react: a light object may never need more than the gripper's floor.
    called_for = [
        trial.reaction for trial, bound in zip(trials, oracle, strict=True) if bound.reaction is not None
    ]
    times = np.array([time for time in called_for if time is not None])
    row["reacted"] = round(len(times) / max(len(called_for), 1), 3)
    row |= _bootstrap("reaction_s", np.median, times if row["reacted"] >= _BY_NOISE else times[:0])
    for kind, soft in (("rigid", False), ("soft", True)):
        outcomes = [trial.outcome == "success" for trial in trials if trial.soft == soft]
        row[f"{kind}_success"] = round(float(np.mean(outcomes)), 4) if outcomes else None
    return row


def evaluate_policy(name: str, split: str, episodes: int) -> Row:
    """On the gripper and at the level for which it was trained."""
    policy = load_learned(name)
    trials = Trials(policy.model.settings.gripper, policy.model.settings.difficulty, split)
    played = (trials.run(one, range(episodes)) for one in (policy, Oracle(policy.force_range)))
    return {"episodes": episodes, "split": split} | score(*played)
