"""The job that makes one shard, wherever it runs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from vtsim.data.layout import MANIFEST, Manifest, check_shard
from vtsim.data.writer import Recording, write_shard
from vtsim.errors import InputError
from vtsim_envs.generation.simulator import simulator_checksum


class Recipe:
    """Makes an episode from its number. Write `record`, or `open` if there is something to set up."""

    def open(self) -> AbstractContextManager[Callable[[int], Recording]]:
        return nullcontext(self.record)

    def record(self, index: int) -> Recording:
        with self.open() as record:
            return record(index)


@dataclass(frozen=True, eq=False)
class ShardJob:
    recipe: Recipe
    folder: Path
    manifest: Manifest

    def __call__(self, shard: int) -> list[dict[str, Any]]:
        """Make the shard unless it is already sound, and return its labels."""
        if not (self.folder / MANIFEST).exists():
            raise InputError(
                f"a worker can't see {self.folder}; it must be on storage that every node shares"
            )
        if simulator_checksum() != self.manifest.simulator:
            raise InputError(
                "a worker has another version of the simulator, which would mix two kinds of physics; "
                "install the same vtsim on every node"
            )
        labels, problem = check_shard(self.folder, self.manifest, shard)
        if not problem:
            return labels
        # One thread, so that sums come out the same whatever the number of workers.
        with threadpool_limits(1), self.recipe.open() as record:
            episodes = ((index, record(index)) for index in self.manifest.episodes_of(shard))
            return write_shard(self.folder, shard, episodes, self.manifest.jpeg_quality)
