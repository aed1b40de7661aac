"""Silence for libraries that print banners, some of them from C."""

import contextlib
import io
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

_lock = threading.RLock()  # two threads at once would each save the other's sink, and stay silent


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    with _lock:
        sys.stdout.flush()
        sys.stderr.flush()
        originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            with Path(os.devnull).open("wb") as sink, contextlib.redirect_stdout(io.StringIO()):
                for descriptor in originals:
                    os.dup2(sink.fileno(), descriptor)
                yield
        finally:
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)
