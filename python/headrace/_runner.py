"""Runs queries in this process: on the device where it can, and in Polars where it must."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from headrace._errors import DeviceError, UnsupportedError
from headrace._options import Options
from headrace._runs import Call, total
from headrace.polars import _versions
from headrace.polars._query import Query
from headrace.polars._survey import Survey
from headrace.sinks._encoders import Encoder, encoder_for

if TYPE_CHECKING:
    from headrace._contexts import CoreContext
    from headrace.polars._partial import Policy
    from headrace.polars._prepared import Plan
    from headrace.sinks._targets import Sink

# Polars finishes a query on less input than this before a GPU would have received it.
_SMALLEST_GPU_INPUT = 32 << 20
_TOO_SMALL = "the input is too small for a GPU to pay"


class _Gpu:
    """Whether this process can use a GPU is found out once."""

    problem: str | None = None


class Streamed(NamedTuple):
    chunks: Generator[pl.DataFrame, None, None]  # closing it ends the query
    schema: pl.Schema


def _write(streamed: Streamed, sink: Callable[[pl.LazyFrame], object], call: Call) -> None:
    from headrace.polars._results import write

    heights: list[int] = []

    def counted() -> Iterator[pl.DataFrame]:
        for chunk in streamed.chunks:
            heights.append(chunk.height)
            yield chunk

    with contextlib.closing(streamed.chunks):
        write(counted(), streamed.schema, sink)
    call.facts["rows_written_by_polars"] = sum(heights)


class Runner:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._context: CoreContext | None = None

    def explain(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> str:
        from headrace.polars import _partial, _prepared

        query = None
        try:
            query = self.admit(lf, optimizations)
            query.take_file_sink()
            with contextlib.ExitStack() as cleanup:
                return _prepared.start(query, cleanup, lambda: None, lambda plan, _: self._explain_plan(plan))
        except UnsupportedError as error:
            reason = str(error)
        if self.options.raise_on_fail:
            return f"Headrace would raise: {reason}"
        parts = _partial.cut(lf, optimizations, self._policy())[1] if query else []
        with contextlib.suppress(UnsupportedError):
            if paragraphs := [self._explain_part(number, part.query) for number, part in enumerate(parts, 1)]:
                heading = f"Polars would finish this query: {reason}", "Headrace would run these parts first."
                return "\n".join([*heading, *paragraphs])
        return f"Polars would run this query: {reason}"

    def _explain_plan(self, plan: Plan) -> str:
        heading = f"Polars would compute some columns: {plan.island_reason}\n" if plan.island_reason else ""
        return heading + self.describe(plan)

    def _explain_part(self, number: int, part: pl.LazyFrame) -> str:
        from headrace.polars._prepared import prepare

        with prepare(Query(part, pl.QueryOptFlags())) as plan:
            return f"part {number} gives Polars {', '.join(plan.schema) or 'no columns'}\n{self.describe(plan)}"

    def describe(self, plan: Plan) -> str:
        from headrace import _contexts

        device = self.open().device if self.options.device == "auto" else self.options.device
        return _contexts.explain(self.options.for_device(device), plan.handle)

    def sink(self, method: str, lf: pl.LazyFrame, path: Any, call: Call, options: dict[str, Any]) -> None:
        """Polars writes the rows that the device cannot, so that every option of its writers works."""
        from headrace.sinks._targets import SUFFIXES, Sink, syncs
        from headrace.sinks._uploads import uploader_for

        writer = functools.partial(getattr(pl.StreamingEngine(), method), **options)
        on_paths = options.get("sinked_paths_callback")
        files = Sink(writer, path, options["mkdir"], syncs(options["sync_on_close"]), SUFFIXES[method], on_paths)
        query = None
        try:
            query = self.admit(lf, call.optimizations)
            encoder = None if hasattr(path, "write") else encoder_for(method, options, query.schema(), path)
            encoded = dataclasses.replace(files, upload=uploader_for(path, options)) if encoder else files
            if encoder and encoded.is_staged:
                return self._encode(lf, query, encoder, encoded, call)
            return _write(self._open_stream(query, call, may_restart=files.is_staged), files.write, call)
        except UnsupportedError as error:
            rows = self._fall_back(error, lf, call, may_split=bool(query), is_streamed=True)
        return files.write(rows)

    def _encode(self, lf: pl.LazyFrame, query: Query, encoder: Encoder, files: Sink, call: Call) -> None:
        from headrace.polars._prepared import start

        if (arranged := encoder.arranged(lf)) is not lf:
            query = self.admit(arranged, call.optimizations)
        query.formatter = encoder.formatter

        def write(_: object, target: object) -> None:
            def encode(plan: Plan, context: CoreContext) -> None:
                call.facts = {"device": context.device, **plan.encode(context, call.watch, encoder, target)}

            with contextlib.ExitStack() as cleanup:
                start(query, cleanup, self.open, encode)

        dataclasses.replace(files, writer=write).write(lf)

    def collect(self, lf: pl.LazyFrame, call: Call, post_opt_callback: Any = None) -> pl.DataFrame:
        if post_opt_callback:
            self._note_decline(UnsupportedError("a post_opt_callback is not supported"), call)
        result = lf if post_opt_callback else self._compute(lf, call)
        if isinstance(result, pl.LazyFrame):
            engine = _versions.default_engine()
            result = engine.collect(result, optimizations=call.optimizations, post_opt_callback=post_opt_callback)
        call.record()
        return result

    def collect_all(self, lfs: list[pl.LazyFrame], call: Call) -> list[pl.DataFrame]:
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

                lfs = run_shared_once(lfs, texts, call.optimizations, collect, is_strict=self.options.raise_on_fail)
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
            query = self.admit(lf, call.optimizations, survey)
            if payload := query.take_file_sink():
                from headrace.polars._results import lazy_sink

                files = lazy_sink(payload)
                _write(self._open_stream(query, call, files.is_staged), files.write, call)
                return pl.DataFrame()
            if query.ends_in_sink():
                from headrace.polars._results import taken_apart

                rows, write = taken_apart(lf)
                _write(self._open_stream(self.admit(rows, call.optimizations), call, may_restart=False), write, call)
                return pl.DataFrame()
            plan, frame = self._start(query, call)
            survey.remember(plan)
            return frame
        except UnsupportedError as error:
            return self._fall_back(error, lf, call, may_split=query is not None)

    def _start(self, query: Query, call: Call) -> tuple[Plan, pl.DataFrame]:
        from headrace.polars._prepared import start  # only now, so that small queries never pay for the import

        with contextlib.ExitStack() as cleanup:
            return start(query, cleanup, self.open, lambda plan, _: (plan, self._run(plan, call)))

    def _run(self, plan: Plan, call: Call) -> pl.DataFrame:
        context = self.open()
        frame, counters = plan.run(context, call.watch)
        call.facts = {"device": context.device, **counters}
        return frame

    def stream(
        self, lf: pl.LazyFrame, call: Call, may_restart: bool = False, runs_callers_code: bool = False
    ) -> Streamed | pl.LazyFrame:
        """The result, or what is left for Polars to run."""
        query = None
        try:
            query = self.admit(lf, call.optimizations)
            return self._open_stream(query, call, may_restart, runs_callers_code)
        except UnsupportedError as error:
            return self._fall_back(error, lf, call, may_split=query is not None, is_streamed=True)

    def _open_stream(self, query: Query, call: Call, may_restart: bool, runs_callers_code: bool = False) -> Streamed:
        chunks = self._chunks(query, call, may_restart, runs_callers_code)
        return Streamed(chunks, next(chunks).schema)

    def _chunks(
        self, query: Query, call: Call, may_restart: bool, runs_callers_code: bool
    ) -> Generator[pl.DataFrame, None, None]:
        from headrace.polars._prepared import stream

        try:
            with contextlib.closing(stream(query, self.open, call.watch, may_restart)) as chunks:
                for chunk, counters in chunks:
                    call.facts = {"device": self.open().device, **counters}
                    call.update_record()
                    with call.watch.paused() if runs_callers_code else contextlib.nullcontext():
                        yield chunk
        except (Exception, KeyboardInterrupt):
            call.update_record(failed=True)
            raise

    def _note_decline(self, declined: UnsupportedError, call: Call) -> None:
        if self.options.raise_on_fail or declined.is_final:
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

        return Policy(_SMALLEST_GPU_INPUT if self.options.device == "auto" else 0, is_streamed)

    @property
    def _wants_large_input(self) -> bool:
        return self.options.device == "auto" and not self.options.raise_on_fail

    def _survey(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> Survey:
        """Declines, before anything slow is done, most of what `device="auto"` leaves to Polars."""
        survey = Survey(lf, optimizations, self._wants_large_input)
        if self._wants_large_input:
            if not survey.may_read(_SMALLEST_GPU_INPUT):
                raise UnsupportedError(_TOO_SMALL)
            if _Gpu.problem:
                raise UnsupportedError(_Gpu.problem)
        return survey

    def _takes_islands(self, query: Query) -> bool:
        return not self.options.raise_on_fail and (not self._wants_large_input or query.combines_rows())

    def admit(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags, survey: Survey | None = None) -> Query:
        if survey is None and self._wants_large_input:
            self._survey(lf, optimizations)
        query = Query(lf, optimizations, self.options.raise_on_fail, self._takes_islands)
        if self._wants_large_input and not query.reads_at_least(_SMALLEST_GPU_INPUT):
            raise UnsupportedError(_TOO_SMALL)
        if self._wants_large_input and query.only_reads():
            raise UnsupportedError("the query only reads a source that Polars decodes")
        return query

    def open(self) -> CoreContext:
        if self._context is None or self._context.is_inherited:
            device = self.options.device
            self._context = self._open_fastest() if device == "auto" else self._open_device(device)
        return self._context

    def _open_device(self, device: str) -> CoreContext:
        from headrace._contexts import shared_context

        return shared_context(self.options.for_device(device))

    def _open_fastest(self) -> CoreContext:
        if _Gpu.problem is None:
            try:
                return self._open_device("cuda")
            except DeviceError as error:
                _Gpu.problem = f"no usable GPU: {error}"
                runner = "its CPU backend" if self.options.raise_on_fail else "Polars"
                advice = "`headrace info` shows what is missing and what to install"
                warnings.warn(f"Headrace found {_Gpu.problem}. Queries run on {runner}; {advice}.", stacklevel=2)
        if self.options.raise_on_fail:
            return self._open_device("cpu")
        raise UnsupportedError(_Gpu.problem)
