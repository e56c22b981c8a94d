"""What `device="auto"` knows of this process's GPU, and when opening it pays. The core estimates each query."""

import polars as pl

from headrace._errors import SlowerError

# Polars finishes a query on less input than this before a GPU would have received it.
SMALLEST_INPUT = 32 << 20
OPENING_SECONDS = 0.35
_HEAVY_WORK_BYTES_PER_SECOND = 170e6  # of input that one of Polars' threads joins or sorts
_SHARE_SAVED_UNSEEN = 0.5  # of Polars' time, on a query that was not estimated


class _Gpu:
    def __init__(self) -> None:
        self.problem: str | None = None  # whether one can be used is found out once
        self.is_open = False
        self.seconds_forgone = 0.0  # that it would have saved so far, had it been open

    @property
    def opening_seconds(self) -> float:
        """What the next query must save to be worth opening it."""
        return 0.0 if self.is_open else max(OPENING_SECONDS - self.seconds_forgone, 0.0)

    @property
    def least_input(self) -> int:
        """On fewer bytes even heavy work does not repay that, so the query need not be translated."""
        return int(self.opening_seconds * _HEAVY_WORK_BYTES_PER_SECOND * rival_threads())

    def note(self, declined: SlowerError, seconds: float) -> None:
        """Polars has taken so long over a query."""
        if not self.is_open:
            estimate = declined.device_seconds
            self.seconds_forgone += _SHARE_SAVED_UNSEEN * seconds if estimate is None else max(seconds - estimate, 0.0)


gpu = _Gpu()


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
