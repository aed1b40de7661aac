"""Running a job on many items, here, in worker processes that never outlive this one, or on Ray."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from typing import Any, Protocol, TypeVar

from vtsim.errors import InputError, check_count

RAY_RETRIES = 3  # of an item whose worker or node died

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner(Protocol):
    def __call__(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Each item's result, as it finishes."""


def worker_count(wanted: int | None) -> int:
    """By default, one a core."""
    if wanted is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    check_count("workers", wanted, 1, 1024)
    return wanted


@contextmanager
def local_workers(count: int) -> Iterator[Runner]:
    if count == 1:
        yield lambda job, items: map(job, items)
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(count, context, _start_worker, (lifeline,)) as pool, lifeline, held:

        def run(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
            waiting = iter(items)
            running: set[Future[Result]] = set()
            try:
                while running := running | {
                    pool.submit(job, i) for i in islice(waiting, 2 * count - len(running))
                }:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            except BrokenProcessPool as error:
                raise ChildProcessError(
                    "a worker died. Finished work is kept; run the same command to go on"
                ) from error

        yield run
        pool.shutdown()


@contextmanager
def ray_workers(address: str) -> Iterator[Runner]:
    """On a cluster that is already running. Its tasks end when this process does."""
    import ray

    @ray.remote(num_cpus=1, max_retries=RAY_RETRIES)
    def task(job: Callable[[Any], Any], item: Any) -> Any:
        return job(item)

    def run(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        shared, waiting = ray.put(job), iter(items)
        running: list[Any] = []
        try:
            while True:
                room = 2 * int(ray.cluster_resources().get("CPU", 1)) - len(running)  # nodes may come and go
                running += [task.remote(shared, item) for item in islice(waiting, max(room, 0))]
                if not running:
                    return
                (done,), running = ray.wait(running)
                yield ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise ChildProcessError(
                f"Ray gave up: {error} Finished work is kept; run the same command to go on"
            ) from error
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)

    if ray.is_initialized():  # the user's own connection stays as it is
        yield run
        return
    if address == "local":
        raise InputError("give the address of a running Ray cluster, or use local workers")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ray.exceptions.RayError, ConnectionError, ValueError) as error:
        raise ConnectionError(f"Ray at {address} can't be joined: {error}") from error
    try:
        with redirect_stdout(sys.stderr):  # where Ray reports a dead worker
            yield run
    finally:
        ray.shutdown()


def _start_worker(lifeline: Any) -> None:
    """Exit as soon as the parent lets go of the pipe, whether it gave up or was killed."""
    import cv2

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    threading.Thread(target=watch, daemon=True).start()
