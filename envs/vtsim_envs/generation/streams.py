"""Cameras that run on their own clocks, and whose frames arrive late or not at all.

As on a rig, each row of an episode holds the newest frame that has arrived. Ticks count from the first row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vtsim.errors import InputError, check_range

_FASTEST_TICKS = 300.0  # Hz
_ROUNDING = 1e-6  # ticks


@dataclass(frozen=True)
class Stream:
    """The default gives a new frame in every row, exposed at the row's own time."""

    rate: float | None = None  # Hz; by default the episode's, and in step with it
    delay: float = 0.0  # s from a frame's exposure to its arrival
    dropped: float = 0.0  # the chance that a frame is lost

    def __post_init__(self) -> None:
        if self.rate is not None:
            check_range("a stream's rate", self.rate, 1, 240, "Hz")
        check_range("a stream's delay", self.delay, 0, 1, "s")
        check_range("a stream's share of dropped frames", self.dropped, 0, 0.9)


def check_stream(name: str, stream: object) -> None:
    if not isinstance(stream, Stream):
        raise InputError(f"{name} must be a Stream(rate, delay, dropped), not {stream!r}")


def ticks_per_row(rate: float, streams: Sequence[Stream]) -> int:
    """The fewest that put every exposure on a tick; failing that, the most that are allowed."""
    most = max(int(_FASTEST_TICKS / rate), 1)
    for count in range(1, most):
        periods = [count * rate / stream.rate for stream in streams if stream.rate is not None]
        if all(abs(period - round(period)) < _ROUNDING for period in periods):
            return count
    return most


def exposure_ticks(
    stream: Stream, rows: int, rate: float, ticks: int, rng: np.random.Generator
) -> np.ndarray:
    """(rows,): the tick at which each row's frame was exposed, with `ticks` to a row at `rate` Hz.

    A number repeats where no new frame has arrived, and the first ones are negative if there is a delay.
    """
    period = ticks * rate / (stream.rate or rate)
    newest = np.arange(rows) * ticks - stream.delay * ticks * rate + _ROUNDING  # that can have arrived
    phase = 0.0 if stream.rate is None else rng.uniform(0, period)
    numbers = np.arange(math.floor(newest[0] / period) - 2, math.ceil(newest[-1] / period) + 1)
    exposed = np.floor(numbers * period + phase + _ROUNDING).astype(int)
    exposed = exposed[np.searchsorted(exposed, newest[0], "right") - 1 :]
    arrives = rng.random(len(exposed)) >= stream.dropped
    arrives[0] = True  # recording starts with a frame in hand
    exposed = exposed[arrives]
    return exposed[np.searchsorted(exposed, newest, "right") - 1]
