"""The Polars engine."""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from polars.lazyframe.query_result import SingleNodeQueryResult

from headrace._errors import DeviceError, UnsupportedError
from headrace._options import Options
from headrace._runs import Call, History, Run, total
from headrace.polars import _versions
from headrace.polars._query import Query
from headrace.polars._survey import Survey

if TYPE_CHECKING:
    from headrace._contexts import CoreContext
    from headrace.polars._partial import Policy
    from headrace.polars._prepared import Plan

__all__ = ["Engine", "Run"]

# Polars finishes a query on less input than this before a GPU would have received it.
_SMALLEST_GPU_INPUT = 32 << 20
_TOO_SMALL = "the input is too small for a GPU to pay"


class _Gpu:
    """Whether this process can use a GPU is found out once."""

    problem: str | None = None


class _Streamed(NamedTuple):
    chunks: Generator[pl.DataFrame, None, None]  # closing it ends the query
    schema: pl.Schema


def _sink(name: str) -> Callable[..., Any]:
    """Headrace computes the rows and Polars writes them, so that every option of its writers works."""

    def sink(self: Engine, lf: pl.LazyFrame, path: Any, **options: Any) -> Any:
        from headrace.sinks._targets import SUFFIXES, Sink, syncs

        polars_sink = getattr(pl.StreamingEngine(), name)
        if _versions.builds_plan_only(options):
            return polars_sink(lf, path, **options)
        call, writer = self._call(options["optimizations"]), functools.partial(polars_sink, **options)
        on_paths = options.get("sinked_paths_callback")
        files = Sink(writer, path, options["mkdir"], syncs(options["sync_on_close"]), SUFFIXES[name], on_paths)
        rows = self._stream(lf, call, may_restart=files.is_staged)
        if isinstance(rows, _Streamed):
            try:
                _write(rows, files.write)
                return call.record()
            except UnsupportedError as error:
                rows = self._fall_back(error, lf, call, is_streamed=True)
        files.write(rows)
        return call.record()

    return sink


def _write(streamed: _Streamed, sink: Callable[[pl.LazyFrame], object]) -> None:
    from headrace.polars._results import write

    with contextlib.closing(streamed.chunks):
        write(*streamed, sink)


class Engine(pl.Engine):
    """Runs Polars queries on a GPU: `lf.collect(engine=Engine())`. Threads may share an engine.

    An option that is not given is read from HEADRACE_<NAME>, and otherwise has the default below.

    device: "auto" (the GPU if there is one and the input is large enough, else Polars), "cuda", "cuda:N" or "cpu".
    raise_on_fail: False. If True, Headrace runs every query, whatever its size, or raises UnsupportedError.
    device_limit, host_limit: the memory that may be used, as bytes or as text such as "8GiB" or "80%".
    spill_dir: where data goes that fits neither.
    cache: True, to keep input columns on the device between queries.
    decompress: "auto", or "host" to unpack Parquet pages on the host's cores.
    kernels: "auto" (interpret, and fuse in the background where that pays), "interpreted" or "fused".
    target_partition_size: bytes per chunk.
    progress: True, to show a long query's progress on a terminal or in a notebook.
    memory: "pool", or "managed" for CUDA's unified memory.
    join_strategy: "auto", "broadcast" (one table wherever it fits) or "shuffle" (always partition both sides).
    broadcast_limit: under "auto", the largest table that a join builds without partitioning.
    scheduler: None for this process alone; a distributed.Client, "distributed" or "synchronous" for a cluster.
    """

    def __new__(cls, **options: object) -> Engine:
        if cls is Engine and (options.get("scheduler") or os.environ.get("HEADRACE_SCHEDULER")):
            from headrace.dask._engine import ClusterEngine

            return super().__new__(ClusterEngine)
        return super().__new__(cls)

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
        kernels: str | None = None,
        target_partition_size: int | str | None = None,
        broadcast_limit: int | str | None = None,
        join_strategy: str | None = None,
        scheduler: object = None,
        progress: bool | None = None,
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
        """The pipelines that would run the query, and why Polars would run any of it. It reads footers, but no rows."""
        from headrace.polars import _partial, _prepared

        optimizations, query = optimizations or pl.QueryOptFlags(), None
        try:
            query = self._admit(lf, optimizations)
            query.take_file_sink()
            with contextlib.ExitStack() as cleanup:
                return _prepared.start(query, cleanup, lambda: None, lambda plan, _: self._describe(plan))
        except UnsupportedError as error:
            reason = str(error)
        if self._options.raise_on_fail:
            return f"Headrace would raise: {reason}"
        parts = _partial.cut(lf, optimizations, self._policy())[1] if query else []
        with contextlib.suppress(UnsupportedError):
            if paragraphs := [self._explain_part(number, part.query) for number, part in enumerate(parts, 1)]:
                heading = f"Polars would finish this query: {reason}", "Headrace would run these parts first."
                return "\n".join([*heading, *paragraphs])
        return f"Polars would run this query: {reason}"

    def _explain_part(self, number: int, part: pl.LazyFrame) -> str:
        from headrace.polars._prepared import prepare

        with prepare(Query(part, pl.QueryOptFlags())) as plan:
            return f"part {number} gives Polars {', '.join(plan.schema) or 'no columns'}\n{self._describe(plan)}"

    def _describe(self, plan: Plan) -> str:
        from headrace import _contexts

        device = self._open().device if self._options.device == "auto" else self._options.device
        return _contexts.explain(self._options.for_device(device), plan.handle)

    def collect(
        self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags, background: bool = False, **options: Any
    ) -> Any:
        call = self._call(optimizations, background)
        if not background:
            return self._collect(lf, call, **options)
        from headrace._background import BackgroundQuery

        return BackgroundQuery(functools.partial(self._collect, lf, call, **options), call.watch.cancel)

    def execute(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags) -> SingleNodeQueryResult:
        return SingleNodeQueryResult(self._collect(lf, self._call(optimizations)))

    def collect_all(self, lfs: Iterable[pl.LazyFrame], *, optimizations: pl.QueryOptFlags) -> list[pl.DataFrame]:
        return self._collect_all(list(lfs), self._call(optimizations))

    def collect_async(self, lf: pl.LazyFrame, *, optimizations: pl.QueryOptFlags, gevent: bool = False) -> Any:
        from headrace._background import awaitable

        call = self._call(optimizations, in_background=True)
        return awaitable(functools.partial(self._collect, lf, call), gevent, call.watch.cancel)

    def collect_all_async(
        self, lfs: Iterable[pl.LazyFrame], *, optimizations: pl.QueryOptFlags, gevent: bool = False
    ) -> Any:
        from headrace._background import awaitable

        call = self._call(optimizations, in_background=True)
        return awaitable(functools.partial(self._collect_all, list(lfs), call), gevent, call.watch.cancel)

    def collect_batches(self, lf: pl.LazyFrame, **options: Any) -> Any:
        call, rows = self._call(options["optimizations"]), _batch_rows(options)
        if isinstance(streamed := self._stream(lf, call, runs_callers_code=True), _Streamed):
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
        if isinstance(streamed := self._stream(lf, call, runs_callers_code=True), _Streamed):
            from headrace.polars._results import in_batches

            with contextlib.closing(streamed.chunks):
                any(map(function, in_batches(streamed.chunks, rows)))
        else:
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
        return Call(self._history(), optimizations, shows_progress=self._options.progress and not in_background)

    def _collect(self, lf: pl.LazyFrame, call: Call, post_opt_callback: Any = None) -> pl.DataFrame:
        if post_opt_callback:
            self._note_decline(UnsupportedError("a post_opt_callback is not supported"), call)
        result = lf if post_opt_callback else self._compute(lf, call)
        if isinstance(result, pl.LazyFrame):
            engine = _versions.default_engine()
            result = engine.collect(result, optimizations=call.optimizations, post_opt_callback=post_opt_callback)
        call.record()
        return result

    def _collect_all(self, lfs: list[pl.LazyFrame], call: Call) -> list[pl.DataFrame]:
        """Polars gets its queries together, so that it can share their subplans."""
        facts: list[dict[str, Any]] = []

        def compute(lf: pl.LazyFrame) -> pl.DataFrame | pl.LazyFrame:
            result = self._compute(lf, call)
            facts.append(call.facts)
            return result

        def collect(lf: pl.LazyFrame) -> pl.DataFrame:
            result = compute(lf)
            return (
                engine.collect(result, optimizations=call.optimizations) if isinstance(result, pl.LazyFrame) else result
            )

        engine = _versions.default_engine()
        try:
            texts = [lf.explain(optimized=False) for lf in lfs] if len(lfs) > 1 else []
            if sum("CACHE[" in text for text in texts) > 1:
                from headrace.polars._shared_caches import run_shared_once

                lfs = run_shared_once(lfs, texts, call.optimizations, collect, is_strict=self._options.raise_on_fail)
        except UnsupportedError as error:
            self._note_decline(error, call)
            facts.append(call.facts)
            results: list[pl.DataFrame | pl.LazyFrame] = list(lfs)
        else:
            results = [compute(lf) for lf in lfs]
        declined = [result for result in results if isinstance(result, pl.LazyFrame)]
        rest = iter(engine.collect_all(declined, optimizations=call.optimizations) if declined else ())
        call.facts = total(facts)
        call.record()
        return [next(rest) if isinstance(result, pl.LazyFrame) else result for result in results]

    def _compute(self, lf: pl.LazyFrame, call: Call) -> pl.DataFrame | pl.LazyFrame:
        """The result, or what is left for Polars to run."""
        query = None
        try:
            survey = self._survey(lf, call.optimizations)
            if plan := survey.recall():
                with contextlib.suppress(UnsupportedError):  # its files have changed, and Polars may have to read them
                    return self._run(plan, call)
            query = self._admit(lf, call.optimizations, survey)
            if payload := query.take_file_sink():
                from headrace.polars._results import lazy_sink

                files = lazy_sink(payload)
                _write(self._open_stream(query, call, files.is_staged), files.write)
                return pl.DataFrame()
            plan, frame = self._start(query, call)
            survey.remember(plan)
            return frame
        except UnsupportedError as error:
            return self._fall_back(error, lf, call, may_split=query is not None)

    def _start(self, query: Query, call: Call) -> tuple[Plan, pl.DataFrame]:
        from headrace.polars._prepared import start  # only now, so that small queries never pay for the import

        with contextlib.ExitStack() as cleanup:
            return start(query, cleanup, self._open, lambda plan, _: (plan, self._run(plan, call)))

    def _run(self, plan: Plan, call: Call) -> pl.DataFrame:
        context = self._open()
        frame, counters = plan.run(context, call.watch)
        call.facts = {"device": context.device, **counters}
        return frame

    def _stream(
        self, lf: pl.LazyFrame, call: Call, may_restart: bool = False, runs_callers_code: bool = False
    ) -> _Streamed | pl.LazyFrame:
        """The result, or what is left for Polars to run."""
        query = None
        try:
            query = self._admit(lf, call.optimizations)
            return self._open_stream(query, call, may_restart, runs_callers_code)
        except UnsupportedError as error:
            return self._fall_back(error, lf, call, may_split=query is not None, is_streamed=True)

    def _open_stream(self, query: Query, call: Call, may_restart: bool, runs_callers_code: bool = False) -> _Streamed:
        chunks = self._chunks(query, call, may_restart, runs_callers_code)
        return _Streamed(chunks, next(chunks).schema)

    def _chunks(
        self, query: Query, call: Call, may_restart: bool, runs_callers_code: bool
    ) -> Generator[pl.DataFrame, None, None]:
        from headrace.polars._prepared import stream

        try:
            with contextlib.closing(stream(query, self._open, call.watch, may_restart)) as chunks:
                for chunk, counters in chunks:
                    call.facts = {"device": self._open().device, **counters}
                    call.update_record()
                    with call.watch.paused() if runs_callers_code else contextlib.nullcontext():
                        yield chunk
        except (Exception, KeyboardInterrupt):
            call.update_record(failed=True)
            raise

    def _note_decline(self, declined: UnsupportedError, call: Call) -> None:
        if self._options.raise_on_fail or declined.is_final:
            raise declined
        call.facts = {"fallback_reason": str(declined)}

    def _fall_back(
        self,
        declined: UnsupportedError,
        lf: pl.LazyFrame,
        call: Call,
        may_split: bool = True,
        is_streamed: bool = False,
    ) -> pl.LazyFrame:
        """What is left for Polars, once the parts that are worth it have run on the device."""
        self._note_decline(declined, call)
        if not may_split:
            return lf
        from headrace.polars import _partial

        rest, parts = _partial.cut(lf, call.optimizations, self._policy(is_streamed))
        facts = [call.facts]
        for part in parts:
            try:
                part.result = self._start(Query(part.query, call.optimizations), call)[1]
                facts.append(call.facts)
            except UnsupportedError as error:  # there is no GPU, or its files are declined
                if error.is_final:
                    raise
                part.result = _versions.default_engine().collect(part.query, optimizations=call.optimizations)
        call.facts = total(facts)
        return rest

    def _policy(self, is_streamed: bool = False) -> Policy:
        from headrace.polars._partial import Policy

        return Policy(_SMALLEST_GPU_INPUT if self._options.device == "auto" else 0, is_streamed)

    @property
    def _wants_large_input(self) -> bool:
        return self._options.device == "auto" and not self._options.raise_on_fail

    def _survey(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> Survey:
        """Declines, before anything slow is done, most of what `device="auto"` leaves to Polars."""
        survey = Survey(lf, optimizations, self._wants_large_input)
        if self._wants_large_input:
            if not survey.may_read(_SMALLEST_GPU_INPUT):
                raise UnsupportedError(_TOO_SMALL)
            if _Gpu.problem:
                raise UnsupportedError(_Gpu.problem)
        return survey

    def _admit(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags, survey: Survey | None = None) -> Query:
        if survey is None and self._wants_large_input:
            self._survey(lf, optimizations)
        query = Query(lf, optimizations, self._options.raise_on_fail)
        if self._wants_large_input and not query.reads_at_least(_SMALLEST_GPU_INPUT):
            raise UnsupportedError(_TOO_SMALL)
        if self._wants_large_input and query.only_reads():
            raise UnsupportedError("the query only reads a source that Polars decodes")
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


def _batch_rows(options: dict[str, Any]) -> int | None:
    rows: int | None = options.get("chunk_size")
    if rows is not None and operator.index(rows) < 1:
        raise ValueError(f"chunk_size is {rows}, but must be positive")
    return rows
