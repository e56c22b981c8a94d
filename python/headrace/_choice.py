"""What `device="auto"` knows of this process's GPU, and when opening it pays. The core estimates each query."""

import contextlib
import os
import threading
import time
from collections.abc import Callable

import polars as pl

from headrace._errors import Error, SlowerError

# Polars finishes a query on less input than this before a GPU would have received it.
SMALLEST_INPUT = 32 << 20
OPENING_SECONDS, CLOSING_SECONDS = 0.28, 0.17  # the second is spent as the process exits
_HEAVY_WORK_BYTES_PER_SECOND = 170e6  # of input that one of Polars' threads joins or sorts
_LIKE_QUERIES = 2  # that a query is taken to stand for, itself included
_SHARE_SAVED_UNSEEN = 0.5  # of Polars' time, on a query that was not estimated


class _Gpu:
    def __init__(self) -> None:
        self.problem: str | None = None  # whether one can be used is found out once
        self.is_open = False
        self.seconds_forgone = 0.0  # that it would have saved so far, had it been open
        self._opener: threading.Thread | None = None
        self._opener_started = 0.0

    @property
    def opening_seconds(self) -> float:
        """How long a query would wait for it."""
        spent = time.perf_counter() - self._opener_started if self._opener else 0.0
        return 0.0 if self.is_open else max(OPENING_SECONDS - spent, 0.0)

    @property
    def least_input(self) -> int:
        """On fewer bytes even heavy work does not repay opening it, so the query need not be translated."""
        owed = 0.0 if self.is_open or self._opener else OPENING_SECONDS + CLOSING_SECONDS - self.seconds_forgone
        seconds = owed / (_LIKE_QUERIES + 1)
        return int(seconds * _HEAVY_WORK_BYTES_PER_SECOND * rival_threads())

    def prepare(self, device_seconds: float, polars_seconds: float, open_it: Callable[[], object]) -> None:
        """Opens it while Polars runs this query, if the savings so far and to come match what it may waste."""
        saved, cost = polars_seconds - device_seconds, CLOSING_SECONDS + max(OPENING_SECONDS - polars_seconds, 0.0)
        if self._opener or saved <= 0 or self.seconds_forgone + _LIKE_QUERIES * saved < cost:
            return

        def try_to_open() -> None:
            with contextlib.suppress(Error):  # the next query meets it, and says so
                open_it()

        # The process waits for this thread, since the driver would not survive an exit or a fork around it.
        opener = threading.Thread(target=try_to_open, name="headrace-opener", daemon=False)
        with contextlib.suppress(RuntimeError):  # it is exiting already
            opener.start()
            self._opener, self._opener_started = opener, time.perf_counter()

    def await_opening(self) -> None:
        if self._opener:
            self._opener.join()

    def note(self, declined: SlowerError, seconds: float) -> None:
        """Polars has taken so long over a query."""
        if not self.is_open:
            estimate = declined.device_seconds
            self.seconds_forgone += _SHARE_SAVED_UNSEEN * seconds if estimate is None else max(seconds - estimate, 0.0)


gpu = _Gpu()
os.register_at_fork(before=gpu.await_opening)


def rival_threads() -> int:
    return pl.thread_pool_size()


def in_words(device_seconds: float, polars_seconds: float) -> str:
    opening = f", and {gpu.opening_seconds * 1e3:.0f} ms to open it" if gpu.opening_seconds else ""
    return f"about {polars_seconds * 1e3:.1f} ms on the host, against {device_seconds * 1e3:.1f} ms on the GPU{opening}"


def require_gain(device_seconds: float, polars_seconds: float) -> None:
    if polars_seconds < device_seconds + gpu.opening_seconds:
        error = SlowerError(in_words(device_seconds, polars_seconds))
        error.device_seconds = device_seconds if device_seconds < polars_seconds else float("inf")
        raise error
