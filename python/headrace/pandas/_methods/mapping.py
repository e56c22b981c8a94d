"""`map`, `replace` and `apply`."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from headrace._errors import UnsupportedError
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._callers import passing_blame
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._methods.alignment import matched
from headrace.pandas._methods.distinct import by_distinct_values
from headrace.pandas._methods.elementwise import is_among, with_edits
from headrace.pandas._methods.splitting import of_parts, split_of
from headrace.pandas._methods.ufuncs import ufunc_of
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._tracing.elements import of_each_row, of_each_value
from headrace.pandas._tracing.purity import private_copy
from headrace.pandas._tracing.rows import of_each_combination
from headrace.pandas._values import Value, fold
from headrace.pandas._view import View, as_list, assemble, is_down

_MOST_REPLACEMENTS, _FEW_KEYS = 64, 1000


def _looked_up(view: View, table: Any) -> Any:
    other = View(table)
    require(len(other.index_names) == 1 and other.dtype().kind != "b", "the table has levels, or booleans")
    require(not _dtypes.is_categorical(view.dtype()), "the categories are mapped")
    rows, values, _ = matched(Scan(), view.sources, [other.row_labels.values(0)], other.sources)
    return assemble(view.obj, run_with_gaps(rows, values, [True]), view.same_rows())


@passing_blame
def _called_on_values(view: View, function: Any, call: Any, extras: tuple[Any, ...] = ()) -> Any:
    require(not _dtypes.is_categorical(view.dtype()), "pandas calls it for each category")
    if function is len and split_of(view.dtype()) and not extras:
        lengths = of_parts(view, "len")
        require(View(lengths).dtype().kind == "i", "a text is missing")
        return lengths
    try:
        return assemble(view.obj, [of_each_value(function, view.source(), extras)], view.same_rows())
    except UnsupportedError:
        if extras:
            raise
        with private_copy(function) as copy:
            return by_distinct_values(view, functools.partial(call, copy))


@accelerates(pd.Series, "map")
@passing_blame
def _map(series: Any, func: Any, /, na_action: Any = None) -> Any:
    view = View(series)
    if callable(func):
        require(na_action is None, "missing values are passed over")
        return _called_on_values(view, func, lambda function, values: values.map(function))
    if type(func) is dict and len(func) > _FEW_KEYS:
        func = pd.Series(func.values(), pd.Index(func.keys(), tupleize_cols=False))
    if (
        type(func) is pd.Series
        and na_action is None
        and len(func)
        and _dtypes.is_same(View(func).row_labels.values(0).dtype, view.dtype())
    ):
        return _looked_up(view, func)
    require(type(func) in (dict, pd.Series), "the mapping may make up values")
    return by_distinct_values(view, lambda values: values.map(func, na_action))


@accelerates(pd.Series, "apply")
@passing_blame
def _apply_to_values(series: Any, func: Any, args: tuple[Any, ...] = ()) -> Any:
    if isinstance(func, np.ufunc) and not args:
        return ufunc_of(series, func, "__call__", series)
    return _called_on_values(View(series), func, lambda function, values: values.apply(function), args)


@accelerates(pd.DataFrame, "apply")
def _apply_to_rows(frame: Any, func: Any, axis: Any = 0, *, args: tuple[Any, ...] = ()) -> Any:
    view = View(frame)
    require(callable(func), "the function is named, or there are several")
    require(not is_down(axis) and view.columns.is_unique, "the function takes whole columns")
    try:
        column = of_each_row(func, view, args)
    except UnsupportedError:
        column = of_each_combination(func, view, args)
    return assemble(pd.Series([0]).__finalize__(frame), [column], view.same_rows())


def _pairs(to_replace: Any, value: Any) -> list[tuple[Any, Any]]:
    if type(to_replace) is dict and value is pd.api.extensions.no_default:
        return list(to_replace.items())
    olds = as_list(to_replace)
    return list(zip(olds, value if type(value) is list and olds is to_replace else [value] * len(olds), strict=True))


def _replacement(value: Value, pairs: list[tuple[Any, Any]]) -> tuple[Value, Value] | None:
    """Where it changes, and what it becomes. None if it can hold none of the old values."""
    dtype, tests, result = value.dtype, [], value
    require((_dtypes.is_number(dtype) and dtype.kind != "b") or _dtypes.is_text(dtype), f"{dtype} is not searched")
    for old, new in pairs:
        require(
            (type(old) is str or _scalars.is_number(old)) and not isinstance(old, bool) and new is not None,
            "a value is unusual",
        )
        if old == old and (
            (type(old) is str) != _dtypes.is_text(dtype) or (dtype.kind in "iu" and not float(old).is_integer())
        ):
            continue
        tests.append(value.is_missing() if old != old else is_among(value, [old]))
        result = _scalars.held_by(dtype, new).where(tests[-1], result)
    return (fold("or", tests), result) if tests else None


@accelerates(BOTH, "replace")
@passing_blame
def _replace(obj: Any, to_replace: Any, value: Any = pd.api.extensions.no_default, *, regex: Any = False) -> Any:
    view, scan = View(obj), Scan()
    try:
        require(regex is False, "the old values are patterns")
        pairs = _pairs(to_replace, value)
        require(len(pairs) <= _MOST_REPLACEMENTS, "there are too many replacements")
        require(all(pd.api.types.is_scalar(new) for _, new in pairs), "the replacements are by column")
        require(
            all(source.dtype.kind not in "iu" or source.dtype.itemsize == 8 for source in view.sources)
            or all(new == new for _, new in pairs),
            "pandas chooses the float",
        )
        chosen = {
            at: source
            for at, source in enumerate(view.sources)
            if source.dtype.kind not in "mM" or not all(_scalars.is_number(old) and old == old for old, _ in pairs)
        }
        edits = {at: edit for at, source in chosen.items() if (edit := _replacement(scan.read(source), pairs))}
        return with_edits(view, scan, edits, gaps=True)
    except UnsupportedError:
        require(not view.is_frame and not callable(value), "the replacements are not plain")
        return by_distinct_values(view, lambda values: values.replace(to_replace, value, regex=regex))
