"""A query as the core's plan, and its result as a Polars frame."""

import collections
import contextlib
import threading
from collections.abc import Iterator

import polars as pl

from headrace._builder import Builder
from headrace._contexts import CoreContext
from headrace.polars import _guards
from headrace.polars._fingerprint import fingerprint
from headrace.polars._functions import Context
from headrace.polars._held import is_held_as_it_is, restored
from headrace.polars._node import Translation
from headrace.polars._plans import translate_plan
from headrace.polars._query import Query, declining_unviewable
from headrace.polars._reader import Reader


class Plan:
    """Immutable, so threads may share one."""

    def __init__(self, query: Query) -> None:
        self.builder = Builder()
        translation = Translation(query.traverser, Context(self.builder), Reader(query.traverser))
        try:
            frame = translate_plan(translation, query.root)
            query.traverser.set_node(query.root)
            _guards.check_schema(frame, query.traverser.get_schema())
        except BaseException:
            self.builder.close()
            raise
        self.handle = frame.plan
        self.suspicions = translation.suspicions
        self.suspicions.may_have_lost_nanoseconds = translation.reader.may_have_lost_nanoseconds
        self._names = list(frame.names)
        self._checks = translation.checks
        self._declared_dtypes = translation.declared_dtypes
        self._held_as_another_dtype = [
            (index, dtype) for index, dtype in enumerate(frame.dtypes) if not is_held_as_it_is(dtype)
        ]

    def has_dtypes_of(self, query: Query) -> bool:
        """For a query with this plan's fingerprint, which lacks the dtypes that views do not show."""
        for (plan_node, expression_node), dtype in self._declared_dtypes.items():
            query.traverser.set_node(plan_node)
            if repr(query.traverser.get_dtype(expression_node)) != repr(dtype):
                return False
        return True

    def run(self, context: CoreContext) -> tuple[pl.DataFrame, dict[str, int]]:
        """The result, and the core's counters."""
        for check, error in self._checks:
            with context.execute(check) as table:
                if table.rows:
                    raise error()
        with context.execute(self.handle) as table, table.export(self._names) as stream:
            result, counters = pl.DataFrame(stream), table.counters()
        for index, dtype in self._held_as_another_dtype:
            result.replace_column(index, restored(result.to_series(index), dtype))
        return result, counters


class _RecentPlans:
    """Translating takes about as long as a GPU needs for a query on cached columns, so repeated queries skip it.

    A plan holds no data. Polars has listed the files again by then, and the core opens them when it runs the plan.
    """

    CAPACITY = 128

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._plans: collections.OrderedDict[str, Plan] = collections.OrderedDict()

    def translate(self, query: Query, key: str) -> Plan:
        plan = self._plans.get(key)
        if plan is None or not plan.has_dtypes_of(query):
            plan = Plan(query)
        with self._lock:
            self._plans[key] = plan
            self._plans.move_to_end(key)
            if len(self._plans) > self.CAPACITY:
                self._plans.popitem(last=False)
        return plan


_recent = _RecentPlans()


def _translate(query: Query, cleanup: contextlib.ExitStack) -> Plan:
    while True:
        try:
            if key := fingerprint(query.traverser, query.root):
                return _recent.translate(query, key)
            plan = Plan(query)
        except NotImplementedError as error:
            if not query.optimise_without(error):
                raise
        else:
            cleanup.callback(plan.builder.close)  # it may hold in-memory frames
            return plan


@contextlib.contextmanager
def prepare(query: Query) -> Iterator[Plan]:
    """Raises UnsupportedError for what Headrace declines."""
    with contextlib.ExitStack() as cleanup:
        with declining_unviewable():
            plan = _translate(query, cleanup)
            _guards.check_hidden_options(plan.suspicions, query.optimised)
        yield plan
