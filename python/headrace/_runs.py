"""What queries took, and the bookkeeping of one call of an engine."""

import contextlib
import dataclasses
import functools
import operator
import time
from collections.abc import Iterator
from typing import Any

import polars as pl

from headrace._choice import gpu
from headrace._errors import SlowerError
from headrace._watch import Watch


@dataclasses.dataclass(frozen=True)
class Operator:
    """An input, a pipeline or a part that Polars ran. It gave `rows`, where that is known."""

    name: str
    ran_on: str  # "device" or "polars"
    rows: int | None
    seconds: float


def account(name: str, rows: int | None, seconds: float, *, is_on_host: bool) -> bytes:
    """An operator, in the form of hr_table_operators."""
    return (
        f"{'host' if is_on_host else 'device'}\t{'' if rows is None else rows}\t{seconds * 1e9:.0f}\t{name}\n".encode()
    )


def _operator(line: bytes) -> Operator:
    place, rows, nanoseconds, name = line.decode(errors="replace").split("\t", 3)
    return Operator(name, "polars" if place == "host" else place, int(rows) if rows else None, int(nanoseconds) / 1e9)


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
    _accounts: bytes = dataclasses.field(default=b"", repr=False, compare=False)

    @property
    def operators(self) -> list[Operator]:
        return [_operator(line) for line in self._accounts.splitlines()]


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
        self.slower: SlowerError | None = None  # if that is why Polars runs it

    def record(self) -> None:
        self._history.run = self._recorded = Run(**self.facts, seconds=time.perf_counter() - self._started)

    @contextlib.contextmanager
    def in_polars(self) -> Iterator[list[pl.DataFrame]]:
        """Around Polars' work on what was declined. Its results may be put in the list."""
        started, results = time.perf_counter(), list[pl.DataFrame]()
        yield results
        seconds, rows = time.perf_counter() - started, sum(map(len, results)) if results else None
        name = "the rest of the query" if self.facts.get("device") else "the whole query"
        self.facts = total([self.facts, {"_accounts": account(name, rows, seconds, is_on_host=True)}])
        if self.slower:
            gpu.note(self.slower, seconds)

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
        if isinstance(values[0], str):
            facts[name] = values[0]
        else:
            facts[name] = max(values) if name == "peak_device_bytes" else functools.reduce(operator.add, values)
    return facts
