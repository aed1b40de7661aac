"""Timing a call, or a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple


def milliseconds(call: Callable[[], Any], budget: float) -> float:
    """The median call, after one to warm up, over `budget` seconds and at least three calls."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return round(1e3 * statistics.median(times), 3)


class Finished(NamedTuple):
    seconds: float
    peak_mb: int  # of its largest process
    output: str


def in_new_process(*arguments: str, **environment: str) -> Finished:
    """Python, with these arguments."""
    with tempfile.TemporaryFile("w+") as complaints:
        start, line = time.perf_counter(), [sys.executable, *arguments]
        with subprocess.Popen(
            line, stdout=subprocess.PIPE, stderr=complaints, text=True, env=os.environ | environment
        ) as child:
            assert child.stdout is not None
            output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
        if status:
            complaints.seek(0)
            raise ChildProcessError(f"{' '.join(line)} failed: {complaints.read()[-500:]}")
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return Finished(round(time.perf_counter() - start, 2), peak, output)
