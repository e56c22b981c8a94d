"""A query as the core's plan, and its result as a Polars frame."""

import contextlib
import itertools
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import polars as pl
from polars.exceptions import PolarsError

from headrace._builder import Builder
from headrace._contexts import CoreContext, Rival, Table
from headrace._errors import FileError, SlowerError, UnsupportedError
from headrace._runs import account
from headrace._watch import Watch
from headrace.polars import _guards, _versions
from headrace.polars._fingerprint import fingerprint
from headrace.polars._functions import Context, decline
from headrace.polars._held import exported
from headrace.polars._kept import OnDevice
from headrace.polars._node import Translation
from headrace.polars._passed_on import passed_on
from headrace.polars._plans import translate_plan
from headrace.polars._query import HiddenScanError, Query, declining_unviewable
from headrace.polars._recent import Recent
from headrace.sinks._encoders import Encoder, Rows

_T = TypeVar("_T")
_Context = TypeVar("_Context")
_Chunks = Generator[tuple[pl.DataFrame, dict[str, Any]], None, None]


class Plan:
    """Threads may share one that `is_reusable`."""

    def __init__(self, query: Query) -> None:
        self.builder = Builder()
        context = Context(self.builder)
        translation = Translation(
            query.traverser,
            context,
            query.reader(),
            query.scan_behind,
            query.surveys_files,
            query.compares_schemas,
            query.stores,
        )
        self.suspicions = found = translation.suspicions
        try:
            frame = translate_plan(translation, query.root)
            query.traverser.set_node(query.root)
            _guards.check_schema(frame, query.traverser.get_schema(), found)
            schema = dict(zip(frame.names, frame.dtypes, strict=True))
            frame = query.formatter(frame) if query.formatter else frame
            passed = {} if query.formatter else passed_on(query.traverser, query.root)
            self._passed = passed if len(passed) < len(schema) else {}
            computed = frame.select(name for name in schema if name not in passed) if self._passed else frame
            self.may_decline = self.builder.may_decline or found.may_decline_batches  # depending on its rows
            if context.callbacks and query.runs_users_code and (self.may_decline or translation.checks):
                decline("a Python function or a plugin in a query whose rows have to be checked")
            if found.reads_once:
                if translation.leaves:  # a late decline could not start the source again
                    raise HiddenScanError("a Python source beside text or IPC that the core reads is not supported")
                _guards.check_single_pass(found, bool(translation.checks) or (self.may_decline and not query.is_strict))
        except BaseException:
            self.builder.close()
            raise
        self.handle = frame.plan
        self.collected = computed.plan  # without the columns that are only passed on
        self._nanoseconds = translation.reader.nanoseconds.table if translation.reader.nanoseconds else None
        self.schema = schema
        self.reads_files, self.may_drift = translation.reads_files, translation.may_drift
        self._callbacks = context.callbacks
        self.island_reason = query.island_reason if self._callbacks else None
        self.is_reusable = not (translation.feeds or translation.leaves or self._callbacks)
        self._readers = [*translation.feeds, *(leaf.reader for leaf in translation.leaves if leaf.reader)]
        self._leaves = translation.leaves, translation.shared  # the core's plan refers to these
        self.is_kept = False  # for later queries, so its builder stays open
        self._feeds, self._failures = translation.feeds, context.failures
        self._checks = translation.checks
        self._declared_dtypes = translation.declared_dtypes

    def suits(self, query: Query) -> bool:
        """For a query with this plan's fingerprint, which lacks the dtypes and digits that views do not show."""
        if self._nanoseconds is not None and query.reader().nanoseconds.table != self._nanoseconds:
            return False
        for (plan_node, expression_node), dtype in self._declared_dtypes.items():
            query.traverser.set_node(plan_node)
            if repr(query.traverser.get_dtype(expression_node)) != repr(dtype):
                return False
        return True

    def run(self, context: CoreContext, watch: Watch, rival: Rival) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The result, and the facts of its Run."""
        with self.running(context, watch), context.execute(self.collected, watch, rival) as table:
            started = time.perf_counter()
            frame = exported(table, {name: dtype for name, dtype in self.schema.items() if name not in self._passed})
            download = account("download the result", frame.height, time.perf_counter() - started, is_on_host=False)
            if self._passed:
                frame = pl.DataFrame(
                    [self._passed[name] if name in self._passed else frame[name] for name in self.schema]
                )
            return frame, table.counters() | self.own_facts(table.operators() + download)

    def keep(self, context: CoreContext, watch: Watch, rival: Rival) -> tuple[OnDevice, dict[str, Any]]:
        with self.running(context, watch), context.execute(self.handle, watch, rival) as table:
            return OnDevice.sharing(context, table, self.schema), table.counters() | self.own_facts(table.operators())

    def stream(self, context: CoreContext, watch: Watch, rival: Rival, rehearses: bool) -> _Chunks:
        """Chunks, each computed when it is asked for, with the counters so far. The first and last are empty.

        If it `rehearses`, a plan that its rows could make it decline first runs to the end and gives nothing.
        """
        if self.suspicions.hides_scan_options:
            raise HiddenScanError("streaming a result is not supported where a scan's options are hidden")
        if rehearses and self.may_decline:
            with self.running(context, watch), context.open_cursor(self.handle, watch, rival) as cursor:
                cursor.each(lambda _: None)
        with self.running(context, watch), context.open_cursor(self.handle, watch, rival) as cursor:
            empty = pl.DataFrame(schema=self.schema)
            for chunk in itertools.chain([empty], cursor.map(self._exported), [empty]):
                yield chunk, cursor.counters() | self.own_facts(cursor.operators())

    def encode(self, context: CoreContext, watch: Watch, rival: Rival, encoder: Encoder, target: Any) -> dict[str, Any]:
        """Gives the counters."""
        with self.running(context, watch), context.open_cursor(self.handle, watch, rival) as cursor:
            counters = encoder.write(Rows(context, self.handle, cursor), target)
            return counters | self.own_facts(cursor.operators())

    @contextlib.contextmanager
    def running(self, context: CoreContext, watch: Watch | None) -> Iterator[None]:
        """Runs the checks, and raises what a streamed leaf raised in place of the core's report of it."""
        try:
            for check, failure in self._checks:
                with context.execute(check, watch) as table:
                    if table.rows:
                        raise failure()
            yield
        except UnsupportedError as error:
            error.is_final |= self.suspicions.reads_once and any(feed.has_started for feed in self._feeds)
            raise
        except FileError:
            if not self._failures:
                raise
        else:  # a leaf that was reading ahead may have failed on rows that were never needed
            self._failures[:] = [failure for failure in self._failures if not isinstance(failure, Exception)]
        finally:
            for feed in self._feeds:
                feed.stop()
        if self._failures:
            raise self._failures[0]

    def own_facts(self, accounts: bytes) -> dict[str, Any]:
        facts = {"rows_read_by_polars": sum(each.rows_read_by_polars for each in self._readers), "_accounts": accounts}
        return facts | ({"fallback_reason": self.island_reason} if self.island_reason else {})

    def _exported(self, table: Table) -> pl.DataFrame:
        return exported(table, self.schema)


# Translating takes about as long as a GPU needs for a query on cached columns, so repeated queries skip it.
# A plan holds no data. Polars has listed the files again by then, and the core opens them when it runs the plan.
_translated: Recent[Plan] = Recent()


def _reused(query: Query, key: str) -> Plan:
    plan = _translated.get(key)
    if plan is None or not plan.suits(query):
        plan = Plan(query)
        if plan.is_reusable:
            plan.is_kept = True
            _translated.put(key, plan)
    return plan


def _plan_again(query: Query, error: Exception) -> bool:
    """Whether there is another way to show the query, which avoids the error."""
    if isinstance(error, HiddenScanError):
        return query.leave_scans_to_polars()
    if isinstance(error, NotImplementedError):
        if _versions.is_hidden_scan(error):
            return query.leave_scans_to_polars()
        try:
            if query.optimise_without(error) or query.reveal(error):
                return True
        except UnsupportedError as declined:
            if not query.add_islands(declined):
                raise
            return True
    return query.add_islands(error)


def _translate(query: Query, cleanup: contextlib.ExitStack) -> Plan:
    while True:
        try:
            is_special = query.island_reason or query.compares_schemas or query.formatter
            key = None if is_special else fingerprint(query.traverser, query.root)
            plan = _reused(query, key) if key else Plan(query)
            if not key:
                cleanup.callback(plan.builder.close)  # it may hold in-memory frames
            _guards.check_hidden_options(plan.suspicions, query.optimised)
        except (NotImplementedError, UnsupportedError) as error:
            if not _plan_again(query, error):
                raise
        else:
            return plan


@contextlib.contextmanager
def prepare(query: Query) -> Iterator[Plan]:
    """Raises UnsupportedError for what Headrace declines."""
    with contextlib.ExitStack() as cleanup:
        with declining_unviewable():
            plan = _translate(query, cleanup)
        yield plan


def _read_another_way(query: Query, plan: Plan, error: UnsupportedError) -> bool:
    """After a decline that may have been of its files."""
    if error.is_final or isinstance(error, SlowerError):
        return False
    if plan.may_drift and not query.compares_schemas:
        query.compares_schemas = True
        return True
    return plan.reads_files and query.leave_scans_to_polars(parquet_too=True)


def start(
    query: Query,
    cleanup: contextlib.ExitStack,
    open_context: Callable[[Plan], _Context],
    begin: Callable[[Plan, _Context], _T],
) -> _T:
    """Prepares the query and calls `begin`. If its files turn out to be declined, Polars reads them the next time."""
    declined = None
    while True:
        plan = cleanup.enter_context(prepare(query))
        context = open_context(plan)
        try:
            return begin(plan, context)
        except UnsupportedError as error:
            if not _read_another_way(query, plan, error):
                raise
            declined = f"Headrace had first declined the files: {error}"
        except PolarsError as error:
            if declined:  # it names the file, which Polars may not
                error.add_note(declined)
            raise


def stream(
    query: Query, open_context: Callable[[Plan], CoreContext], watch: Watch, rival: Rival, may_restart: bool
) -> _Chunks:
    """Prepares and streams the query. Until rows have come, declined files go to Polars as in `start`.

    Unless its reader `may_restart`, it is declined before its first chunk or not at all, size limits apart.
    """
    rows, rehearses = 0, not (may_restart or query.is_strict)
    query.surveys_files &= may_restart  # a stray quote may show only after rows have been given
    while True:
        with (
            prepare(query) as plan,
            contextlib.closing(plan.stream(open_context(plan), watch, rival, rehearses)) as chunks,
        ):
            try:
                for chunk, counters in chunks:
                    rows += chunk.height
                    yield chunk, counters
                return
            except UnsupportedError as error:
                error.is_final |= rows > 0 and not may_restart
                if rows or not _read_another_way(query, plan, error):
                    raise
