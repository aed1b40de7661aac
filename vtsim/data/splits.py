"""Splitting by family, by object, or by instance."""

from collections.abc import Mapping, Sequence

import numpy as np

_HELD_OUT = 0.15  # of the names, for validation and again for test
IN_TURN = ("train", "train", "train", "val", "test")  # for one object's instances, one after another


def split_of(splits: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Each name's split."""
    return {name: split for split, names in splits.items() for name in names}


def split_families(family_of: Mapping[str, str], seed: int) -> dict[str, list[str]]:
    """Split objects' names so that no family is in two splits."""
    splits = split_names(sorted(set(family_of.values())), seed)
    of_family = split_of(splits)
    return {
        split: sorted(name for name in family_of if of_family[family_of[name]] == split) for split in splits
    }


def split_names(names: Sequence[str], seed: int) -> dict[str, list[str]]:
    order = [names[index] for index in np.random.default_rng([seed, 6]).permutation(len(names))]
    held = max(round(_HELD_OUT * len(order)), 1) if len(order) >= 3 else 0
    return {
        "train": sorted(order[2 * held :]),
        "val": sorted(order[:held]),
        "test": sorted(order[held : 2 * held]),
    }
