"""Running the shard job here or in worker processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import cv2
from threadpoolctl import threadpool_limits

from vtsim.data.layout import Manifest, check_shard
from vtsim.data.writer import Recording, write_shard

Labels = list[dict[str, Any]]


class Recipe(Protocol):
    def open(self) -> AbstractContextManager[Callable[[int], Recording]]:
        """A function from an episode's number to its recording."""


@dataclass(frozen=True, eq=False)
class ShardJob:
    recipe: Recipe
    folder: Path
    manifest: Manifest

    def __call__(self, shard: int) -> Labels:
        """Make the shard unless it is already sound."""
        labels, problem = check_shard(self.folder, self.manifest, shard)
        if not problem:
            return labels
        # One thread, so that sums come out the same whatever the number of workers.
        with threadpool_limits(1), self.recipe.open() as record:
            return write_shard(self.folder, shard, ((i, record(i)) for i in self.manifest.episodes_of(shard)))


def run_shards(job: ShardJob, shards: Iterable[int], workers: int) -> Iterator[Labels]:
    """Each shard's labels, as it finishes."""
    if workers == 1:
        yield from map(job, shards)
        return
    waiting = iter(shards)
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(workers, context, _start_worker, (lifeline,)) as pool, lifeline, held:
        running: set[Future[Labels]] = set()
        try:
            while running := running | {
                pool.submit(job, s) for s in islice(waiting, 2 * workers - len(running))
            }:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker died. Finished shards are kept; run the same command to go on"
            ) from error
        pool.shutdown()


def _start_worker(lifeline: Any) -> None:
    """Exit as soon as the parent lets go of the pipe, whether it gave up or was killed."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    threading.Thread(target=watch, daemon=True).start()
