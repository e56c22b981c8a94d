"""Methods that give each row a value from the rows around it, in a whole object or in its groups."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.core.groupby.indexing import GroupByNthSelector

from headrace._native import JoinKind, JoinOrder
from headrace._native_windows import FRAME_END, WindowKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import ALL, Span, over
from headrace.pandas._dispatch import BOTH, accelerates, require_accepts
from headrace.pandas._dtypes import BOOL, FLOAT32, FLOAT64, INT64
from headrace.pandas._methods.aggregates import as_dtype, is_narrow, summable, unless_cancelled, widened
from headrace.pandas._methods.elementwise import with_edits
from headrace.pandas._methods.grouping import GROUP_BYS, Grouped, grouped_rows
from headrace.pandas._methods.operators import apply_operator, read_all
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._selection import by_mask, by_take, select_in_order
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, Value, literal
from headrace.pandas._view import View, assemble, dtypes_of, is_whole, require_flags

_NO_DEFAULT = pd.api.extensions.no_default
_MOST_CANCELLATION = 1e9  # lenient, since a running total often passes near zero
_SAFE_PRODUCT = 1e150  # if every running product is this near one, so that of any run of rows can be held


SEQUENCES: dict[str, Callable[..., Value]] = {}


def _sequence_method(*names: str, of_groups: bool = True) -> Callable[[Any], Any]:
    """For a function of the name, a column's Value, the dtype that pandas gives, and the method's arguments."""

    def register(compute: Any) -> Any:
        for name in names:
            SEQUENCES[name] = compute
            accelerates(BOTH, name)(functools.partial(_of_object, name, compute))
            if of_groups:
                accelerates(GROUP_BYS, name, size=grouped_rows)(functools.partial(_of_groups, name, compute))
        return compute

    return register


def _pandas_result(name: str, compute: Any, sample: Any, /, *args: Any, **kwargs: Any) -> Any:
    """pandas may warn of other arguments, or of a fill that a column cannot hold, so the sample is spared them."""
    require_accepts(compute, name, None, None, *args, **kwargs)
    if (fill := kwargs.get("fill_value")) is not None:
        for dtype in dtypes_of(sample) if isinstance(sample, BOTH) else ():
            _scalars.plain_value(dtype, fill)
    return getattr(sample, name)(*args, **kwargs)


def _results(name: str, compute: Any, values: list[Value], like: Any, *args: Any, **kwargs: Any) -> list[Value]:
    dtypes = dtypes_of(like)
    require(len(dtypes) == len(values), "pandas gives other columns")
    require(all(map(_dtypes.is_supported, dtypes)), "the result would be of objects")
    return [
        as_dtype(compute(name, value, dtype, *args, **kwargs), dtype)
        for value, dtype in zip(values, dtypes, strict=True)
    ]


def _of_object(name: str, compute: Any, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
    view, scan = View(obj), Scan()
    values = read_all(view, scan)
    if name == "rank":  # pandas ranks a frame's columns in one array, and takes the axis first
        require(not args and all(value.dtype == values[0].dtype for value in values), "the dtypes are mixed")
        require(view.width == 1 or not _dtypes.is_masked(values[0].dtype), "the values would be objects")
    like = _pandas_result(name, compute, view.sample, *args, **kwargs)
    results = _results(name, compute, values, like, *args, **kwargs)
    if name in ("ffill", "bfill", "interpolate"):
        return with_edits(view, scan, dict(enumerate(zip(map(Value.is_missing, values), results, strict=True))))
    return assemble(like, scan.run(results), view.same_rows())


def _of_groups(name: str, compute: Any, grouped: Any, /, *args: Any, **kwargs: Any) -> Any:
    group = Grouped(grouped)
    like = _pandas_result(name, compute, group.sample, *args, **kwargs)
    values = list(map(group.read, group.positions))
    if name == "diff":  # here pandas converts integers before it subtracts
        pairs = zip(values, dtypes_of(like), strict=True)
        values = [value.cast(dtype) if dtype.kind == "f" else value for value, dtype in pairs]
    results = _results(name, compute, values, like, *args, **kwargs)
    is_filled = kwargs.get("fill_value") is not None
    # Where a key is missing, pandas makes floats of integers and times before these.
    is_rounded = name.startswith(("cum", "rank")) and any(value.dtype.kind != "f" for value in values)
    return spread(group, like, results, every_row_needs_a_group=is_filled or is_rounded)


def spread(group: Grouped, like: Any, results: list[Value], *, every_row_needs_a_group: bool = False) -> Any:
    """A row with no group gets a missing value."""
    if has_group := group.has_group:
        results = [
            result.only_if(has_group, "a key is missing")
            if every_row_needs_a_group or not (_dtypes.holds_missing(result.dtype) or result.dtype == INT64)
            else result.where(has_group)
            for result in results
        ]
    rows = group.scan.within(group.keys, results)
    return assemble(like, run_with_gaps(rows, results, [True] * len(results)), group.view.same_rows())


def _reach(periods: Any) -> Span:
    require(is_whole(periods) and 0 < abs(periods) < 2**62, "periods is not a whole number other than zero")
    return Span(-int(periods), -int(periods))


@_sequence_method("shift")
def _shift(_: str, value: Value, dtype: Any, periods: int = 1, *, fill_value: Any = _NO_DEFAULT) -> Value:
    reach = _reach(periods)
    if fill_value is _NO_DEFAULT or fill_value is None:
        return over(WindowKind.FIRST, value.cast(dtype), reach)
    require(dtype == value.dtype, "the fill needs another dtype")
    is_nan = _scalars.is_float(fill_value) and fill_value != fill_value
    require(not (is_nan and _dtypes.is_masked(dtype)), "pandas stores this NaN as a value, not as a missing one")
    has_source = over(WindowKind.LEN, span=reach).test("ne", 0)
    return over(WindowKind.FIRST, value, reach).where(has_source, _scalars.held_by(dtype, fill_value))


@_sequence_method("diff")
def _diff(_: str, value: Value, dtype: Any, periods: int = 1) -> Value:
    if not _dtypes.holds_missing(value.dtype) and value.dtype != INT64:
        require(value.dtype.kind == "i", "pandas lets a difference wrap")
        value = value.cast(INT64).within(-(2**30), 2**30 - 1, "a difference may wrap")
    require(not _dtypes.is_text(value.dtype) and value.dtype.kind != "b", f"{value.dtype} is not subtracted")
    return apply_operator("sub", value, over(WindowKind.FIRST, value, _reach(periods))).cast(dtype)


@_sequence_method("pct_change")
def _pct_change(_: str, value: Value, dtype: Any, periods: int = 1, fill_method: None = None) -> Value:
    require(_dtypes.is_number(value.dtype) and dtype.kind == "f", f"there is no ratio of {value.dtype}")
    number = value.cast(dtype)
    return apply_operator("sub", apply_operator("truediv", number, over(WindowKind.FIRST, number, _reach(periods))), 1)


@_sequence_method("cumsum", "cumprod", "cummin", "cummax")
def _accumulate(name: str, value: Value, _: Any) -> Value:
    require(name in ("cummin", "cummax") or not is_narrow(value), "a running float32 gathers pandas' own rounding")
    if name == "cumsum":
        term = summable(value)
        total = over(WindowKind.SUM, term)
        if term.dtype == FLOAT64:
            total = unless_cancelled(total, over(WindowKind.MAX, term.call("abs")), _MOST_CANCELLATION)
        return total.where(value.is_present())
    if name == "cumprod":
        product = over(WindowKind.PRODUCT, widened(value)).where(value.is_present())
        if product.dtype != FLOAT64:
            return product
        size = product.call("abs")
        is_safe = size.test("gt", 1 / _SAFE_PRODUCT) & size.test("lt", _SAFE_PRODUCT)
        return product.only_if(is_safe, "a product is zero or extreme")
    require(_dtypes.is_number(value.dtype) or _dtypes.is_temporal(value.dtype), f"{value.dtype} is not accumulated")
    return over(WindowKind[name[3:].upper()], value).where(value.is_present())


@_sequence_method("ffill", "bfill")
def _fill(name: str, value: Value, _: Any, *, limit: int | None = None) -> Value:
    require(limit is None or (is_whole(limit) and 0 < limit < 2**62), "limit is not a positive whole number")
    reach = FRAME_END if limit is None else int(limit)
    kind, span = (WindowKind.LAST, Span(-reach, 0)) if name == "ffill" else (WindowKind.FIRST, Span(0, reach))
    return over(kind, value, span, skips_nulls=True)


@_sequence_method("interpolate", of_groups=False)
def _interpolate(_: str, value: Value, dtype: Any, method: str = "linear", *, limit: int | None = None) -> Value:
    """By NumPy's steps. The last value goes on to the end."""
    require(method == "linear" and value.dtype == dtype == FLOAT64, "the method is not linear, or the dtype float64")
    value, place = summable(value), over(WindowKind.LEN).cast(FLOAT64)
    (low, start), (high, end) = (
        [_fill(name, each, dtype) for each in (value, place.where(value.is_present()))] for name in ("ffill", "bfill")
    )
    slope = high.call("subtract", low).call("divide", end.call("subtract", start))
    filled = value.call("coalesce", slope.call("multiply", place.call("subtract", start)).call("add", low), low)
    return filled if limit is None else filled.where(_fill("ffill", value, dtype, limit=limit).is_present())


@_sequence_method("rank")
def rank(
    _: str,
    value: Value,
    dtype: Any,
    method: str = "average",
    ascending: bool = True,
    na_option: str = "keep",
    pct: bool = False,
) -> Value:
    require_flags(ascending, pct)
    require(not _dtypes.is_categorical(value.dtype) or value.dtype.ordered, "the categories have no order")
    require(_dtypes.plain(dtype) not in (FLOAT32, BOOL), f"the ranks would be of {dtype}")
    by = SortKey(value, not ascending, na_option != "top")
    if method == "average":
        ends = over(WindowKind.RANK_MIN, by=by).call("add", over(WindowKind.RANK_MAX, by=by))
        ranks = ends.cast(FLOAT64).call("multiply", 0.5)
    else:
        ranks = over(WindowKind.LEN if method == "first" else WindowKind[f"RANK_{method.upper()}"], by=by)
    ranks = ranks.where(value.is_present()) if na_option == "keep" else ranks
    if pct:
        most = over(WindowKind.MAX if method == "dense" else WindowKind.COUNT, ranks, ALL)
        ranks = ranks.cast(FLOAT64).call("divide", most.cast(FLOAT64))
    return ranks.cast(dtype)


def _number_in_group(*, from_start: bool) -> Value:
    """From one."""
    return over(WindowKind.LEN) if from_start else over(WindowKind.LEN, span=Span(0, FRAME_END))


@accelerates(GROUP_BYS, "cumcount", size=grouped_rows)
def _count_so_far(grouped: Any, ascending: bool = True) -> Any:
    group = Grouped(grouped)
    require_flags(ascending)
    return spread(group, group.sample.cumcount(), [_number_in_group(from_start=ascending).call("subtract", 1)])


@accelerates(GROUP_BYS, "head", "tail", size=grouped_rows)
def _end_of_groups(name: str, grouped: Any, n: int = 5) -> Any:
    group, from_start = Grouped(grouped), name == "head"
    require(is_whole(n) and abs(n) < 2**62, "n is not a whole number")
    number = _number_in_group(from_start=from_start == (n >= 0))
    return _rows_of_groups(group, number.test("le", n) if n >= 0 else number.test("gt", -n))


@accelerates(GroupByNthSelector, "__call__", size=lambda nth: grouped_rows(nth.groupby_object))
def _row_of_each_group(nth: Any, n: int) -> Any:
    require(is_whole(n) and abs(n) < 2**62, "n is not a whole number")
    number = _number_in_group(from_start=n >= 0)
    return _rows_of_groups(Grouped(nth.groupby_object), number.test("eq", n + 1 if n >= 0 else -n))


@accelerates(GROUP_BYS, "ngroup", size=grouped_rows)
def _number_of_group(grouped: Any) -> Any:
    group = Grouped(grouped)
    require(not group.has_bins, "empty bins are numbered too")
    require(grouped.sort or not any(_dtypes.is_categorical(key.dtype) for key in group.keys), "categories are ranked")
    rows = group.scan.filter(has_group) if (has_group := group.has_group) else group.scan
    groups, keys, _ = rows.group(group.keys, [], ordered=not grouped.sort)
    groups, number = (groups.sort([SortKey(key) for key in keys]) if grouped.sort else groups).numbered()
    rows = group.scan.join(groups, group.keys, keys, JoinKind.LEFT, JoinOrder.LEFT)
    return assemble(group.sample.ngroup(), run_with_gaps(rows, [number], [True]), group.view.same_rows())


def _rows_of_groups(group: Grouped, kept: Value) -> Any:
    kept &= group.has_group or literal(True, BOOL)
    view, selection = group.view, group.obj._selection
    if view.is_frame and selection is not None:
        view = View(view.obj[selection])
    rows = group.scan.within(group.keys, [kept]).filter(kept)
    return select_in_order(view, group.scan, rows, by_take if view.is_frame else by_mask)
