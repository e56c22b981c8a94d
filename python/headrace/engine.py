"""The Polars engine."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import polars as pl
from polars.lazyframe.query_result import SingleNodeQueryResult

from headrace._errors import DeviceError, UnsupportedError
from headrace._options import Options
from headrace.polars import _versions
from headrace.polars._query import Query

if TYPE_CHECKING:
    from headrace._contexts import CoreContext

__all__ = ["Engine", "Run"]

# Polars finishes a query on less input than this before a GPU would have received it.
_SMALLEST_GPU_INPUT = 32 << 20


@dataclasses.dataclass(frozen=True)
class Run:
    """What one query took. Where Polars ran it, `device` is None, `fallback_reason` says why and counters are 0."""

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


class _Gpu:
    """Whether this process can use a GPU is found out once."""

    problem: str | None = None


class _History:
    """One thread's latest run. A background query writes to the history of the thread that started it."""

    run: Run | None = None


def _sink(name: str) -> Callable[..., Any]:
    """Headrace computes the frame and Polars writes it, so that every option of its writers works."""

    def sink(self: Engine, lf: pl.LazyFrame, *args: Any, **options: Any) -> Any:
        write = functools.partial(_call_streaming, name, args, options)
        if _versions.builds_plan_only(options):
            return write(lf)
        return self._run(lf, options["optimizations"], self._history(), write, lambda frame: write(frame.lazy()))

    return sink


def _call_streaming(name: str, args: tuple[Any, ...], options: dict[str, Any], lf: pl.LazyFrame) -> Any:
    return getattr(pl.StreamingEngine(), name)(lf, *args, **options)


class Engine(pl.Engine):
    """Runs Polars queries on a GPU: `lf.collect(engine=Engine())`. Threads may share an engine.

    An option that is not given is read from HEADRACE_<NAME>, and otherwise has the default below.

    device: "auto" (the GPU if there is one and the input is large enough, else Polars), "cuda", "cuda:N" or "cpu".
    raise_on_fail: False. If True, Headrace runs every query, whatever its size, or raises UnsupportedError.
    device_limit, host_limit: the memory that may be used, as bytes or as text such as "8GiB" or "80%".
    spill_dir: where data goes that fits neither.
    cache: True, to keep input columns on the device between queries.
    decompress: "auto", or "host" for files that are not trusted.
    target_partition_size: bytes per chunk.
    memory: "pool", or "managed" for CUDA's unified memory.
    join_strategy: "auto", "broadcast" (one table wherever it fits) or "shuffle" (always partition both sides).
    broadcast_limit: under "auto", the largest table that a join builds without partitioning.
    scheduler: None.
    """

    def __init__(
        self,
        *,
        device: str | None = None,
        raise_on_fail: bool | None = None,
        device_limit: int | str | None = None,
        host_limit: int | str | None = None,
        spill_dir: str | os.PathLike[str] | None = None,
        memory: str | None = None,
        cache: bool | None = None,
        decompress: str | None = None,
        target_partition_size: int | str | None = None,
        broadcast_limit: int | str | None = None,
        join_strategy: str | None = None,
        scheduler: object = None,
        **unknown: object,
    ) -> None:
        known = {name: value for name, value in locals().items() if name not in ("self", "unknown")}
        self.__setstate__(Options.parse(known | unknown))

    def __getstate__(self) -> Options:
        return self._options

    def __setstate__(self, options: Options) -> None:
        self._options = options
        self._context: CoreContext | None = None
        self._threads = threading.local()

    def __repr__(self) -> str:
        options = self._options
        others = "".join(f", {name}={value!r}" for name, value in options.others)
        return f"headrace.Engine(device={options.device!r}, raise_on_fail={options.raise_on_fail}{others})"

    @property
    def name(self) -> str:
        return "headrace"

    @property
    def last_run(self) -> Run | None:
        """The calling thread's latest query. None before the first, and after one that raised."""
        return self._history().run

    def explain(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags | None = None) -> str:
        """The pipelines that would run the query, or why Polars would run it. It reads footers, but no rows."""
        from headrace import _contexts
        from headrace.polars._prepared import prepare

        try:
            with prepare(self._admit(lf, optimizations or pl.QueryOptFlags())) as plan:
                device = self._open().device if self._options.device == "auto" else self._options.device
                return _contexts.explain(self._options.for_device(device), plan.handle)
        except UnsupportedError as error:
            outcome = "Headrace would raise" if self._options.raise_on_fail else "Polars would run this query"
            return f"{outcome}: {error}"

    def collect(
        self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags, background: bool = False, **options: Any
    ) -> Any:
        work = functools.partial(self._collect, lf, optimizations, self._history(), **options)
        if not background:
            return work()
        from headrace._background import BackgroundQuery

        return BackgroundQuery(work)

    def execute(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags) -> SingleNodeQueryResult:
        return SingleNodeQueryResult(self._collect(lf, optimizations, self._history()))

    def collect_all(self, lfs: Iterable[pl.LazyFrame], *, optimizations: pl.QueryOptFlags) -> list[pl.DataFrame]:
        return self._collect_all(lfs, optimizations, self._history())

    def collect_async(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags, gevent: bool = False) -> Any:
        from headrace._background import awaitable

        return awaitable(functools.partial(self._collect, lf, optimizations, self._history()), gevent)

    def collect_all_async(
        self, lfs: Iterable[pl.LazyFrame], *, optimizations: pl.QueryOptFlags, gevent: bool = False
    ) -> Any:
        from headrace._background import awaitable

        return awaitable(functools.partial(self._collect_all, list(lfs), optimizations, self._history()), gevent)

    def collect_batches(self, lf: pl.LazyFrame, **options: Any) -> Any:
        batches = functools.partial(_call_streaming, "collect_batches", (), options)
        return self._run(lf, options["optimizations"], self._history(), batches, lambda frame: batches(frame.lazy()))

    sink_parquet = _sink("sink_parquet")
    sink_ipc = _sink("sink_ipc")
    sink_csv = _sink("sink_csv")
    sink_ndjson = _sink("sink_ndjson")
    sink_batches = _sink("sink_batches")

    def _history(self) -> _History:
        history: _History = vars(self._threads).setdefault("history", _History())
        return history

    def _collect(
        self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags, history: _History, post_opt_callback: Any = None
    ) -> pl.DataFrame:
        def on_polars(lf: pl.LazyFrame) -> pl.DataFrame:
            engine = _versions.default_engine()
            return engine.collect(lf, optimizations=optimizations, post_opt_callback=post_opt_callback)

        refusal = "a post_opt_callback is not supported" if post_opt_callback else None
        result: pl.DataFrame = self._run(lf, optimizations, history, on_polars, lambda frame: frame, refusal)
        return result

    def _collect_all(
        self, lfs: Iterable[pl.LazyFrame], optimizations: pl.QueryOptFlags, history: _History
    ) -> list[pl.DataFrame]:
        """Polars gets its queries together, so that it can share their subplans."""
        started = time.perf_counter()
        results, runs = [], []
        for lf in lfs:
            results.append(self._run(lf, optimizations, history, lambda lf: lf, lambda frame: frame))
            runs.append(history.run or Run())
        history.run = None
        declined = [result for result in results if isinstance(result, pl.LazyFrame)]
        rest = iter(_versions.default_engine().collect_all(declined, optimizations=optimizations) if declined else ())
        history.run = _total(runs, time.perf_counter() - started)
        return [next(rest) if isinstance(result, pl.LazyFrame) else result for result in results]

    def _run(
        self,
        lf: pl.LazyFrame,
        optimizations: pl.QueryOptFlags,
        history: _History,
        on_polars: Callable[[pl.LazyFrame], Any],
        deliver: Callable[[pl.DataFrame], Any],
        refusal: str | None = None,
    ) -> Any:
        """Every query passes through here: it gives `deliver(result)`, or `on_polars(lf)` if it is declined."""
        started, history.run = time.perf_counter(), None
        facts: dict[str, Any]
        try:
            if refusal:
                raise UnsupportedError(refusal)
            frame, facts = self._compute(lf, optimizations)
        except UnsupportedError as error:
            if self._options.raise_on_fail:
                raise
            frame, facts = None, {"fallback_reason": str(error)}
        result = on_polars(lf) if frame is None else deliver(frame)
        history.run = Run(**facts, seconds=time.perf_counter() - started)
        return result

    def _compute(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> tuple[pl.DataFrame, dict[str, Any]]:
        query = self._admit(lf, optimizations)
        from headrace.polars._prepared import start  # only now, so that small queries never pay for the import

        with contextlib.ExitStack() as cleanup:
            frame, counters = start(query, cleanup, self._open, lambda plan, context: plan.run(context))
        return frame, {"device": self._open().device, **counters}

    def _admit(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> Query:
        """Declines, before anything slow is done, what `device="auto"` leaves to Polars."""
        query = Query(lf, optimizations)
        if self._options.device == "auto" and not self._options.raise_on_fail:
            if not query.reads_at_least(_SMALLEST_GPU_INPUT):
                raise UnsupportedError("the input is too small for a GPU to pay")
            if _Gpu.problem:
                raise UnsupportedError(_Gpu.problem)
        return query

    def _open(self) -> CoreContext:
        if self._context is None or self._context.is_inherited:
            device = self._options.device
            self._context = self._open_fastest() if device == "auto" else self._open_device(device)
        return self._context

    def _open_device(self, device: str) -> CoreContext:
        from headrace._contexts import shared_context

        return shared_context(self._options.for_device(device))

    def _open_fastest(self) -> CoreContext:
        if _Gpu.problem is None:
            try:
                return self._open_device("cuda")
            except DeviceError as error:
                _Gpu.problem = f"no usable GPU: {error}"
                runner = "its CPU backend" if self._options.raise_on_fail else "Polars"
                advice = "`headrace info` shows what is missing and what to install"
                warnings.warn(f"Headrace found {_Gpu.problem}. Queries run on {runner}; {advice}.", stacklevel=2)
        if self._options.raise_on_fail:
            return self._open_device("cpu")
        raise UnsupportedError(_Gpu.problem)


def _total(runs: list[Run], seconds: float) -> Run:
    """Several queries as one run: the first device and reason, the highest peak, and the other counters summed."""
    facts: dict[str, Any] = {"seconds": seconds}
    for field in dataclasses.fields(Run):
        values = [getattr(run, field.name) for run in runs]
        if field.name in ("device", "fallback_reason"):
            facts[field.name] = next(filter(None, values), None)
        elif field.name != "seconds":
            facts[field.name] = max(values, default=0) if field.name == "peak_device_bytes" else sum(values)
    return Run(**facts)
