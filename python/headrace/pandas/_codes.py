"""Columns as codes into a short list of their values, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.internals import SingleBlockManager

from headrace._native import JoinKind, JoinOrder
from headrace.pandas import _dtypes
from headrace.pandas._columns import Column, HostColumn, Source
from headrace.pandas._relations import Relation, run_with_gaps, scan_of
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, Value, store


def index_of(column: Column, name: Any = None) -> Any:
    manager = SingleBlockManager(column.block().copy(deep=False), pd.RangeIndex(column.rows))
    series = pd.Series._from_mgr(manager, manager.axes)
    series._name = name
    return pd.Index(series, dtype=column.dtype, copy=False)


def source_for(values: Any) -> HostColumn:
    """For an Index, or an array that the device is to read."""
    if isinstance(values, pd.RangeIndex):
        values = np.arange(values.start, values.stop, values.step)
    return HostColumn(values if isinstance(values, pd.Index) else pd.Index(values, dtype=values.dtype, copy=False))


def without_negative_zero(value: Value) -> Value:
    """For a key whose groups keep just one of their values."""
    if value.dtype.kind != "f":
        return value
    is_plain = value.test("ne", 0) | store(value)[0].call("atan2", -1).test("gt", 0)
    return value.only_if(is_plain, "zeros have both signs")


def sorted_values(source: Source) -> Column:
    """Each once, and none that is missing."""
    scan, (value,) = scan_of([source])
    groups, keys, _ = scan.filter(value.is_present()).group([without_negative_zero(value)], [])
    (distinct,) = groups.sort([SortKey(keys[0])]).run(keys)
    require(distinct.rows, "every value is missing")
    return distinct


def position_in(rows: Relation, keys: Sequence[Value], entries: Sequence[Source]) -> tuple[Relation, Value]:
    """The same rows, and where their keys are among entries that do not repeat."""
    table, values = scan_of(entries)
    return rows.join(table, keys, values, JoinKind.LEFT, JoinOrder.LEFT), table.position


def codes_in(source: Source, entries: Source) -> Column:
    """As pandas has them: the narrowest integers, and -1 for none."""
    scan, values = scan_of([source])
    rows, position = position_in(scan, values, [entries])
    return rows.run([position.otherwise(-1).cast(_dtypes.codes_for(range(entries.rows)))])[0]


def encoded(source: Source) -> tuple[Column, Any]:
    """Codes and an Index of entries, as a MultiIndex or a Categorical is made."""
    dtype = source.dtype
    if _dtypes.is_categorical(dtype):
        entries = pd.Categorical.from_codes(np.arange(len(dtype.categories)), dtype=dtype)
        return Column(_dtypes.plain(dtype), source.buffers()), pd.CategoricalIndex(entries)
    distinct = sorted_values(source)
    return codes_in(source, distinct), index_of(distinct)


def decoded(codes: Source, entries: Source) -> Column:
    scan, (code,) = scan_of([codes])
    rows, values = scan.looking_up(code, [entries])
    return run_with_gaps(rows, values, [True])[0]
