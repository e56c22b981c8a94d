"""The methods that Polars calls on an engine. A runner does their work."""

from __future__ import annotations

import contextlib
import functools
import operator
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from headrace._runner import Runner, Streamed
from headrace._runs import Call, History, Run
from headrace.polars import _versions

if TYPE_CHECKING:
    from headrace._profile import Profile
    from headrace._result import Result


def _sink(method: str) -> Callable[..., Any]:
    def sink(self: EngineInterface, lf: pl.LazyFrame, path: Any, **options: Any) -> Any:
        if _versions.builds_plan_only(options):
            return getattr(pl.StreamingEngine(), method)(lf, path, **options)
        call = self._call(options["optimizations"])
        self._runner.sink(method, lf, path, call, options)
        return call.record()

    return sink


class EngineInterface(pl.Engine):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._threads = threading.local()

    @property
    def name(self) -> str:
        return "headrace"

    @property
    def last_run(self) -> Run | None:
        """The calling thread's latest query. None before the first, and after one that raised."""
        return self._history().run

    def explain(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags | None = None) -> str:
        """The pipelines that would run the query, and why Polars would run any of it. It reads footers, but no rows."""
        return self._runner.explain(lf, optimizations or pl.QueryOptFlags())

    def profile(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags | None = None) -> Profile:
        """Runs the query, and gives each operator's place, rows and time."""
        from headrace._profile import Profile

        call = self._call(optimizations or pl.QueryOptFlags())
        call.watch.times_exactly = True
        result, run = self._runner.collect(lf, call), self.last_run
        assert run
        return Profile(result, run)

    def collect(
        self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags, background: bool = False, **options: Any
    ) -> Any:
        call = self._call(optimizations, background)
        if not background:
            return self._runner.collect(lf, call, **options)
        from headrace._background import BackgroundQuery

        return BackgroundQuery(functools.partial(self._runner.collect, lf, call, **options), call.watch.cancel)

    def execute(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags) -> Result:
        from headrace._result import Result

        return Result(self._runner.keep(lf, self._call(optimizations)), self._runner.open_for_arrays)

    def from_dlpack(self, arrays: Mapping[str, object]) -> Result:
        """A result whose columns are copies of other libraries' arrays. Each has one dimension, and `__dlpack__`."""
        from headrace._result import from_arrays

        return from_arrays(arrays, self._runner.open_for_arrays)

    def clear_cache(self) -> None:
        """Drops the cached columns of all engines in this process, or on the workers, and gives back idle memory."""
        self._runner.clear_cache()

    def collect_all(self, lfs: Iterable[pl.LazyFrame], *, optimizations: pl.QueryOptFlags) -> list[pl.DataFrame]:
        return self._runner.collect_all(list(lfs), self._call(optimizations))

    def collect_async(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags, gevent: bool = False) -> Any:
        from headrace._background import awaitable

        call = self._call(optimizations, in_background=True)
        return awaitable(functools.partial(self._runner.collect, lf, call), gevent, call.watch.cancel)

    def collect_all_async(
        self, lfs: Iterable[pl.LazyFrame], *, optimizations: pl.QueryOptFlags, gevent: bool = False
    ) -> Any:
        from headrace._background import awaitable

        call = self._call(optimizations, in_background=True)
        return awaitable(functools.partial(self._runner.collect_all, list(lfs), call), gevent, call.watch.cancel)

    def collect_batches(self, lf: pl.LazyFrame, **options: Any) -> Any:
        call, rows = self._call(options["optimizations"]), _batch_rows(options)
        if isinstance(streamed := self._runner.stream(lf, call, runs_callers_code=True), Streamed):
            from headrace.polars._results import Batches

            batches: Any = Batches(*streamed, rows)
        else:
            batches = pl.StreamingEngine().collect_batches(streamed, **options)
        call.record()
        return batches

    def sink_batches(self, lf: pl.LazyFrame, function: Callable[[pl.DataFrame], bool | None], **options: Any) -> Any:
        if _versions.builds_plan_only(options):
            return pl.StreamingEngine().sink_batches(lf, function, **options)
        call, rows = self._call(options["optimizations"]), _batch_rows(options)
        if isinstance(streamed := self._runner.stream(lf, call, runs_callers_code=True), Streamed):
            from headrace.polars._results import in_batches

            with contextlib.closing(streamed.chunks):
                any(map(function, in_batches(streamed.chunks, rows)))
        else:
            with call.in_polars():
                pl.StreamingEngine().sink_batches(streamed, function, **options)
        return call.record()

    sink_parquet = _sink("sink_parquet")
    sink_ipc = _sink("sink_ipc")
    sink_csv = _sink("sink_csv")
    sink_ndjson = _sink("sink_ndjson")

    def _history(self) -> History:
        history: History = vars(self._threads).setdefault("history", History())
        return history

    def _call(self, optimizations: pl.QueryOptFlags, in_background: bool = False) -> Call:
        return Call(self._history(), optimizations, shows_progress=self._runner.options.progress and not in_background)


def _batch_rows(options: dict[str, Any]) -> int | None:
    rows: int | None = options.get("chunk_size")
    if rows is not None and operator.index(rows) < 1:
        raise ValueError(f"chunk_size is {rows}, but must be positive")
    return rows
