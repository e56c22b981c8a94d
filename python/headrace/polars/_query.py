"""A LazyFrame on its way to the core, and its result on the way back."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from typing import Any

import polars as pl
from polars.exceptions import ComputeError, PanicException, PolarsError

from headrace._builder import Builder
from headrace._contexts import CoreContext
from headrace._errors import UnsupportedError
from headrace.polars import _guards, _sources, _versions
from headrace.polars._corruption import raise_if_corrupt
from headrace.polars._frame import Frame
from headrace.polars._functions import Context
from headrace.polars._node import Translation
from headrace.polars._plans import translate_plan
from headrace.polars._reader import Reader
from headrace.polars._types import time_zone

_DECODED_BYTES_PER_FILE_BYTE = 4


@contextlib.contextmanager
def _declining_unviewable() -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, PanicException, PolarsError, OverflowError, ValueError) as error:
        raise UnsupportedError(f"Polars does not show engines this part of the plan: {error}") from error


class Query:
    """Optimises on creation, which raises what Polars raises for a query that is not valid."""

    def __init__(self, query: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> None:
        self._query = query
        flags: Any = optimizations._pyoptflags.copy()
        self._flags = flags
        self._flags.gpu = True
        self._flags.streaming = False
        self._flags.comm_subexpr_elim = False  # translation finds these itself, without helper columns
        self._flags.pre_partition_hive = False  # it would repeat the plan for each partition
        self._visit()
        version = self._traverser.version()
        if version not in _versions.TESTED_PLANS:
            tested = ", ".join(_versions.TESTED_PLANS.values())
            reason = f"Headrace was not tested with the plans of Polars {pl.__version__} (plan version {version})"
            warnings.warn(f"{reason}; upgrade Headrace, or install one of Polars {tested}", stacklevel=2)
            raise UnsupportedError(reason)

    def _visit(self) -> None:
        self._optimised: Any = self._query._ldf.with_optimizations(self._flags)
        try:
            self._traverser: Any = self._optimised.visit()
        except ComputeError as error:
            raise_if_corrupt(self._query, error)
            raise
        except PanicException as error:
            raise UnsupportedError(f"Polars could not plan the query for another engine: {error}") from error
        self._root = self._traverser.get_node()

    def reads_at_least(self, limit: int) -> bool:
        """Whether the input comes to about `limit` bytes once decoded. It opens no file."""
        traverser, stack, seen = self._traverser, [self._root], set()
        with _declining_unviewable():
            while stack and limit > 0:
                node = stack.pop()
                if node not in seen:
                    seen.add(node)
                    traverser.set_node(node)
                    inputs = traverser.get_inputs()
                    stack += inputs
                    limit -= 0 if inputs else _input_bytes(traverser.view_current_node(), limit)
        return limit <= 0

    def translate(self, builder: Builder) -> "Plan":
        with _declining_unviewable():
            while True:
                try:
                    return self._translate(builder)
                except NotImplementedError as error:
                    flag, value = _versions.flag_that_avoids(error)
                    if flag is None or getattr(self._flags, flag) == value:
                        raise
                setattr(self._flags, flag, value)
                self._visit()

    def _translate(self, builder: Builder) -> "Plan":
        translation = Translation(self._traverser, Context(builder), Reader(self._traverser))
        frame = translate_plan(translation, self._root)
        self._traverser.set_node(self._root)
        _guards.check_schema(frame, self._traverser.get_schema())
        _guards.check_hidden_options(translation, self._optimised)
        return Plan(frame, translation.checks)


def _input_bytes(leaf: Any, enough: int) -> int:
    kind = type(leaf).__name__
    if kind == "DataFrameScan":
        width = leaf.df.width() if leaf.projection is None else len(leaf.projection)
        return _sources.frame_bytes(leaf.df.height(), width)
    if kind != "Scan":
        return enough  # translation says why it is declined
    total = 0
    for path in leaf.paths:
        with contextlib.suppress(OSError):  # whoever runs the query reports it
            total += _DECODED_BYTES_PER_FILE_BYTE * os.stat(_sources.local_path(path)).st_size  # noqa: PTH116
        if total >= enough:
            break
    return total


class Plan:
    """A translated query; it lives as long as its builder."""

    def __init__(self, frame: Frame, checks: list[tuple[Frame, Exception]]) -> None:
        self.handle = frame.plan
        self._frame = frame
        self._checks = checks

    def run(self, context: CoreContext) -> tuple[pl.DataFrame, dict[str, int]]:
        """The result, and the core's counters."""
        for check, error in self._checks:
            with context.execute(check.plan) as table:
                if table.rows:
                    raise error
        with context.execute(self.handle) as table, table.export(self._frame.names) as stream:
            result, counters = pl.DataFrame(stream), table.counters()
        for index, dtype in enumerate(self._frame.dtypes):
            if isinstance(dtype, pl.Null):
                result.replace_column(index, pl.Series(result.columns[index], dtype=dtype).clear(result.height))
            elif time_zone(dtype):
                result.replace_column(index, result.to_series(index).to_physical().cast(dtype))
        return result, counters
