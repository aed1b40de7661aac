"""Finding the files in a set that hold one shape."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vtsim.geometry.congruence import CentredMesh, congruent, tolerance
from vtsim.objects.assets import RESCALED_TO, Asset
from vtsim.objects.listing import METRES_IN

_COMPARED = 4  # of the nearest signatures; a copy's is all but equal


class Candidate(NamedTuple):
    """The little that is remembered of each file."""

    signature: np.ndarray  # a `CentredMesh`'s
    factors: tuple[float, ...]  # on its size, for each other unit that it may be in
    rank: tuple[float, ...]  # the least of a shape's files is kept

    @classmethod
    def of(cls, asset: Asset) -> "Candidate":
        guessed = "units" in asset.notes
        factors = tuple(unit / asset.scale for unit in METRES_IN.values() if guessed and unit != asset.scale)
        unstated = (asset.mass, asset.friction, asset.centre_of_mass).count(None)
        oddness = round(abs(math.log10(asset.size.max() / RESCALED_TO)) * 2) if guessed else 0
        untextured = all(patch.uv is None for patch in asset.patches)
        rank = unstated, guessed, asset.units not in METRES_IN, oddness, untextured
        return cls(CentredMesh(asset.corners).signature, factors, rank)


def find_twins(
    candidates: Mapping[str, Candidate], corners_of: Callable[[str], np.ndarray]
) -> dict[str, tuple[str, float]]:
    """For each copy, the name of the file that is kept, and the factor on its size that makes them alike.

    That is 1, unless the copy's unit was a guess and another unit makes it the same size.
    """

    @lru_cache(maxsize=16)
    def mesh(name: str, factor: float) -> CentredMesh:
        return CentredMesh(corners_of(name) * factor)

    kept: list[str] = []
    signatures, twins = np.empty((len(candidates), 4)), {}
    for name in sorted(candidates, key=lambda name: (candidates[name].rank, name)):
        signature, factors, _ = candidates[name]
        for factor in (1.0, *factors):
            wanted = signature * factor
            slack = 2 * tolerance(wanted[-1])
            near = np.flatnonzero(np.abs(signatures[: len(kept), -1] - wanted[-1]) <= slack)
            misses = np.abs(signatures[near] - wanted).max(axis=1)
            nearest = [kept[near[k]] for k in np.argsort(misses)[:_COMPARED] if misses[k] <= slack]
            if twin := next((one for one in nearest if congruent(mesh(one, 1.0), mesh(name, factor))), None):
                twins[name] = twin, factor
                break
        else:
            signatures[len(kept)] = signature
            kept.append(name)
    return twins
