"""Runs queries in this process: on the device where it can, and in Polars where it must."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from headrace import _choice
from headrace._errors import DeviceError, SlowerError, UnsupportedError
from headrace._native import ResultUse
from headrace._options import Options
from headrace._runs import Call, total
from headrace.polars import _versions
from headrace.polars._query import Query
from headrace.polars._survey import Survey
from headrace.sinks._encoders import Encoder, encoder_for

if TYPE_CHECKING:
    from headrace._contexts import CoreContext, Rival
    from headrace.polars._kept import Kept
    from headrace.polars._partial import Policy
    from headrace.polars._prepared import Plan
    from headrace.sinks._targets import Sink

_TOO_SMALL = "the input is too small for a GPU to pay"
_TOO_SMALL_TO_OPEN = "the input is too small to repay opening the GPU"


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
                return _prepared.start(query, cleanup, lambda _: None, lambda plan, _: self._explain_plan(plan))
        except SlowerError as error:
            return f"Polars would run this query: {error}"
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
        if self._chooses:
            estimates = self._estimate(plan.collected, ResultUse.EXPORT)
            _choice.require_gain(*estimates)
            heading += f"Headrace would run this query: {_choice.in_words(*estimates)}\n"
        return heading + self.describe(plan)

    def _explain_part(self, number: int, part: pl.LazyFrame) -> str:
        from headrace.polars._prepared import prepare

        with prepare(Query(part, pl.QueryOptFlags())) as plan:
            return f"part {number} gives Polars {', '.join(plan.schema) or 'no columns'}\n{self.describe(plan)}"

    def describe(self, plan: Plan) -> str:
        from headrace import _contexts

        device = self.open().device if self.options.device == "auto" else self.options.device
        return _contexts.explain(self.options.for_device(device), plan.collected)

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
        with call.in_polars():
            return files.write(rows)

    def _encode(self, lf: pl.LazyFrame, query: Query, encoder: Encoder, files: Sink, call: Call) -> None:
        from headrace.polars._prepared import start

        if (arranged := encoder.arranged(lf)) is not lf:
            query = self.admit(arranged, call.optimizations)
        query.formatter = encoder.formatter

        def write(_: object, target: object) -> None:
            def encode(plan: Plan, context: CoreContext) -> None:
                counters = plan.encode(context, call.watch, self._rival(ResultUse.WRITE), encoder, target)
                call.facts = {"device": context.device, **counters}

            with contextlib.ExitStack() as cleanup:
                start(query, cleanup, lambda plan: self._open_for(plan.handle, ResultUse.WRITE), encode)

        dataclasses.replace(files, writer=write).write(lf)

    def collect(self, lf: pl.LazyFrame, call: Call, post_opt_callback: Any = None) -> pl.DataFrame:
        if post_opt_callback:
            self._note_decline(UnsupportedError("a post_opt_callback is not supported"), call)
        result = lf if post_opt_callback else self._compute(lf, call)
        if isinstance(result, pl.LazyFrame):
            engine = _versions.default_engine()
            with call.in_polars() as results:
                result = engine.collect(result, optimizations=call.optimizations, post_opt_callback=post_opt_callback)
                results.append(result)
        call.record()
        return result

    def keep(self, lf: pl.LazyFrame, call: Call) -> Kept:
        """What Polars has computed stays on the host."""
        from headrace.polars._kept import OnHost
        from headrace.polars._prepared import start

        query = None
        try:
            query = self.admit(lf, call.optimizations)
            if query.take_file_sink() or query.ends_in_sink():
                return OnHost(self.collect(lf, call))
            with contextlib.ExitStack() as cleanup:
                keep = functools.partial(self._keep, call)
                kept = start(query, cleanup, lambda plan: self._open_for(plan.handle, ResultUse.KEEP), keep)
        except UnsupportedError as error:
            rest = self._fall_back(error, lf, call, may_split=query is not None)
            with call.in_polars() as results:
                results.append(_versions.default_engine().collect(rest, optimizations=call.optimizations))
            kept = OnHost(results[0])
        call.record()
        return kept

    def _keep(self, call: Call, plan: Plan, context: CoreContext) -> Kept:
        kept, counters = plan.keep(context, call.watch, self._rival(ResultUse.KEEP))
        call.facts = {"device": context.device, **counters}
        return kept

    def open_for_arrays(self) -> CoreContext:
        from headrace._contexts import context_for_arrays

        context = context_for_arrays(self.options)
        _choice.gpu.is_open |= context.device != "cpu"
        return context

    def clear_cache(self) -> None:
        from headrace._contexts import clear_caches

        clear_caches()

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
        call.facts, frames = total(facts), list[pl.DataFrame]()
        if declined:
            with call.in_polars() as frames:
                frames += engine.collect_all(declined, optimizations=call.optimizations)
        call.record()
        rest = iter(frames)
        return [next(rest) if isinstance(result, pl.LazyFrame) else result for result in results]

    def _compute(self, lf: pl.LazyFrame, call: Call) -> pl.DataFrame | pl.LazyFrame:
        """The result, or what is left for Polars to run."""
        query = None
        try:
            survey = self._survey(lf, call.optimizations)
            if plan := survey.recall():
                try:
                    return self._run(plan, call)
                except UnsupportedError as error:  # unless its files have changed, and Polars may have to read them
                    if isinstance(error, SlowerError):
                        raise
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
            return start(
                query,
                cleanup,
                lambda plan: self._open_for(plan.collected, ResultUse.EXPORT),
                lambda plan, _: (plan, self._run(plan, call)),
            )

    def _run(self, plan: Plan, call: Call) -> pl.DataFrame:
        context = self.open()
        frame, counters = plan.run(context, call.watch, self._rival(ResultUse.EXPORT))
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

        def open_for(plan: Plan) -> CoreContext:
            return self._open_for(plan.handle, ResultUse.EXPORT)

        try:
            rival = self._rival(ResultUse.EXPORT)
            with contextlib.closing(stream(query, open_for, call.watch, rival, may_restart)) as chunks:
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
        call.slower = declined if isinstance(declined, SlowerError) else call.slower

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
        if not may_split or isinstance(declined, SlowerError):
            return lf
        from headrace.polars import _partial

        rest, parts = _partial.cut(lf, call.optimizations, self._policy(is_streamed))
        facts = [call.facts]
        for part in parts:
            try:
                part.result = self._start(Query(part.query, call.optimizations), call)[1]
                facts.append(call.facts)
            except UnsupportedError as error:  # there is no GPU, Polars is quicker, or its files are declined
                if error.is_final:
                    raise
                part.result = _versions.default_engine().collect(part.query, optimizations=call.optimizations)
        call.facts = total(facts)
        return rest

    def _policy(self, is_streamed: bool = False) -> Policy:
        from headrace.polars._partial import Policy

        return Policy(self._least_input() if self.options.device == "auto" else 0, is_streamed)

    @property
    def _chooses(self) -> bool:
        """Between the GPU and Polars."""
        return self.options.device == "auto" and not self.options.raise_on_fail

    def _least_input(self) -> int:
        return max(_choice.SMALLEST_INPUT, _choice.gpu.least_input)

    def _require_large(self, reads_at_least: Callable[[int], bool]) -> None:
        if not reads_at_least(_choice.SMALLEST_INPUT):
            raise UnsupportedError(_TOO_SMALL)
        if _choice.gpu.problem:
            raise UnsupportedError(_choice.gpu.problem)
        if (least := self._least_input()) > _choice.SMALLEST_INPUT and not reads_at_least(least):
            raise SlowerError(_TOO_SMALL_TO_OPEN)

    def _survey(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> Survey:
        """Declines, before anything slow is done, most of what `device="auto"` leaves to Polars."""
        survey = Survey(lf, optimizations, self._chooses)
        if self._chooses:
            self._require_large(survey.may_read)
        return survey

    def admit(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags, survey: Survey | None = None) -> Query:
        if survey is None and self._chooses:
            self._survey(lf, optimizations)
        query = Query(lf, optimizations, self.options.raise_on_fail, takes_islands=not self.options.raise_on_fail)
        if self._chooses:
            self._require_large(query.reads_at_least)
        return query

    def _rival(self, use: ResultUse) -> Rival:
        from headrace._contexts import Rival

        return Rival(_choice.rival_threads() if self._chooses else 0, use)

    def _estimate(self, plan: int, use: ResultUse) -> tuple[float, float]:
        from headrace._contexts import estimate

        return estimate(self.open() if _choice.gpu.is_open else None, plan, self._rival(use))

    def _open_for(self, plan: int, use: ResultUse) -> CoreContext:
        """Once the device is open, the core weighs each query as it starts."""
        if self._chooses and not _choice.gpu.is_open:
            try:
                estimates = self._estimate(plan, use)
            except UnsupportedError:  # its files are declined, which the run finds too
                return self.open()
            _choice.gpu.prepare(*estimates, lambda: self._open_device("cuda"))
            _choice.require_gain(*estimates)
        return self.open()

    def open(self) -> CoreContext:
        if self._context is None or self._context.is_inherited:
            device = self.options.device
            self._context = self._open_fastest() if device == "auto" else self._open_device(device)
        return self._context

    def _open_device(self, device: str) -> CoreContext:
        from headrace._contexts import shared_context

        context = shared_context(self.options.for_device(device))
        _choice.gpu.is_open |= device != "cpu"
        return context

    def _open_fastest(self) -> CoreContext:
        if _choice.gpu.problem is None:
            try:
                return self._open_device("cuda")
            except DeviceError as error:
                _choice.gpu.problem = f"no usable GPU: {error}"
                runner = "its CPU backend" if self.options.raise_on_fail else "Polars"
                advice = "`headrace info` shows what is missing and what to install"
                warnings.warn(f"Headrace found {_choice.gpu.problem}. Queries run on {runner}; {advice}.", stacklevel=2)
        if self.options.raise_on_fail:
            return self._open_device("cpu")
        raise UnsupportedError(_choice.gpu.problem)
