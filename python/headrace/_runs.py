"""What queries took, and the bookkeeping of one call of an engine."""

import dataclasses
import time
from typing import Any

import polars as pl

from headrace._watch import Watch


@dataclasses.dataclass(frozen=True)
class Run:
    """What one query took. `fallback_reason` says why Polars ran any of it; `device` is None if Polars ran it all."""

    device: str | None = None
    fallback_reason: str | None = None
    bytes_read: int = 0
    bytes_to_device: int = 0
    bytes_to_host: int = 0
    bytes_spilled: int = 0
    peak_device_bytes: int = 0
    chunks: int = 0
    kernels_launched: int = 0
    kernels_compiled: int = 0
    seconds: float = 0.0
    workers: int = 0
    bytes_shuffled: int = 0
    rows_read_by_polars: int = 0
    rows_written_by_polars: int = 0


class History:
    """One thread's latest run. A background query writes to the history of the thread that started it."""

    run: Run | None = None


class Call:
    """One call of an engine, from the thread that made it."""

    def __init__(self, history: History, optimizations: pl.QueryOptFlags, shows_progress: bool) -> None:
        self.optimizations = optimizations
        self.watch = Watch(shows_progress)
        self._history, self._started = history, time.perf_counter()
        self._history.run = None
        self._recorded: Run | None = None
        self.facts: dict[str, Any] = {}

    def record(self) -> None:
        self._history.run = self._recorded = Run(**self.facts, seconds=time.perf_counter() - self._started)

    def update_record(self, failed: bool = False) -> None:
        """For a result that is still being read, unless the thread has run another query since."""
        if self._recorded is not None and self._history.run is self._recorded:
            self.record()
            self._history.run = None if failed else self._recorded


def total(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Several queries as one run: the first device and reason, the highest peak, and the other counters summed."""
    facts: dict[str, Any] = {}
    for name in {name for run in runs for name in run}:
        values = [run[name] for run in runs if name in run]
        facts[name] = (
            values[0] if isinstance(values[0], str) else max(values) if name == "peak_device_bytes" else sum(values)
        )
    return facts
