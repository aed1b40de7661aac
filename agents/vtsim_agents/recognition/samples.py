"""Labelled features, grouped into nodes, and their CSV file."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vtsim.data.splits import IN_TURN
from vtsim.errors import InputError
from vtsim.tables import as_text, parse_number, read_table, table_columns

MAX_NODES, MAX_CLASSES = 32, 1000
_NO_FEATURES = ("object", "label", "split", "episode", "")


@dataclass(frozen=True, eq=False)
class Samples:
    nodes: Mapping[str, np.ndarray]  # each (samples, values)
    labels: np.ndarray  # of names
    splits: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, chosen: np.ndarray) -> "Samples":
        nodes = {name: values[chosen] for name, values in self.nodes.items()}
        return Samples(nodes, self.labels[chosen], self.splits[chosen])

    def split(self, name: str) -> "Samples":
        if not (chosen := (self.splits == name) | (name == "all")).any():
            raise InputError(
                f"there are no {name} samples; give at least five of each class, or a split column"
            )
        return self.where(chosen)

    def only(self, names: Sequence[str]) -> "Samples":
        if missing := [name for name in names if name not in self.nodes]:
            raise InputError(f"the features lack {', '.join(missing)}")
        return Samples({name: self.nodes[name] for name in names}, self.labels, self.splits)

    @property
    def matrix(self) -> np.ndarray:
        return np.hstack(list(self.nodes.values()))

    def save(self, path: Path) -> None:
        columns = [
            f"{name}.{k}" if row.shape[1] > 1 else name
            for name, row in self.nodes.items()
            for k in range(row.shape[1])
        ]
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = (
                [as_text(label), split, *row]
                for label, split, row in zip(self.labels, self.splits, self.matrix.tolist(), strict=True)
            )
            csv.writer(file).writerows([["object", "split", *columns], *rows])


def read_samples(path: Path) -> Samples:
    """Each column is a node, but `box.x` and `box.y` are one. Text, `episode` and `true_*` are not."""
    names = table_columns(path, ("object", "label"))
    label = "object" if "object" in names else "label"
    columns = [name for name in names if name not in _NO_FEATURES and not name.startswith("true_")]
    wanted = [label, *columns] + ["split"] * ("split" in names)
    rows = [(line, dict(zip(wanted, cells, strict=True))) for line, cells in read_table(path, wanted)]
    columns = [name for name in columns if any(re.match(r"[+-]?[.,]?\d", row[name]) for _, row in rows)]
    # The same nodes whatever the columns' order in the file.
    columns.sort(key=lambda name: (name.partition(".")[0], len(name), name))
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(columns):
        groups.setdefault(name.partition(".")[0], []).append(index)
    if not 2 <= len(groups) <= MAX_NODES:
        raise InputError(f"{path} has {len(groups)} numeric features; it needs 2 to {MAX_NODES}")
    values, labels, splits, turns = [], [], [], dict[str, int]()
    for line, row in rows:
        name = row[label]
        turns[name] = turns.get(name, -1) + 1
        split = row.get("split", IN_TURN[turns[name] % len(IN_TURN)]).lower()
        if not name or split not in IN_TURN:
            raise InputError(
                f"{path}, line {line}: a row needs its {label}, and a split of train, val or test"
            )
        values.append([parse_number(row[column], f"{path}, line {line}, {column}") for column in columns])
        labels.append(name)
        splits.append(split)
    if not 2 <= len(turns) <= MAX_CLASSES:
        raise InputError(f"{path} has {len(turns)} classes; it needs 2 to {MAX_CLASSES}")
    spellings: dict[str, str] = {}
    for name in turns:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"{path}: are {first!r} and {name!r} one class? Spell it one way")
    matrix = np.array(values)
    return Samples(
        {name: matrix[:, indices] for name, indices in groups.items()}, np.array(labels), np.array(splits)
    )
