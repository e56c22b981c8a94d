"""Reductions of a Series, and of a DataFrame along either axis."""

from typing import Any

import numpy as np
import pandas as pd

from headrace._native import AggregateKind
from headrace._native_windows import Interpolation
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate, quantile
from headrace.pandas._columns import Source, as_text
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import FLOAT32, FLOAT64, Dtype
from headrace.pandas._methods.aggregates import COUNTS, SHAPES, SPREADS, check_options, first_extreme, recipe
from headrace.pandas._methods.positions import copy_of_rows
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, fold, how_many, nan_as_missing
from headrace.pandas._view import View, assemble, is_down, is_whole, require_flags

_NAMES = ("count", "nunique", "sum", "mean", "min", "max", "any", "all", "median", *SPREADS, *SHAPES)


def column_totals(name: str, view: View, positions: list[int], options: dict[str, Any]) -> list[Any]:
    scan, own = Scan(), check_options(name, options)
    sources = [view.source(position) for position in positions]
    values = [scan.read(as_text(source) if name in COUNTS else source) for source in sources]
    totals, _, results = scan.group([], [recipe(name, value, in_groups=False, **own).value for value in values])
    for i, value in enumerate(values):
        if _dtypes.is_masked(value.dtype):
            results[i] = results[i].named(_dtypes.masked(results[i].dtype))
    return [column.scalar() for column in totals.run(results)]


@accelerates(pd.Series, *_NAMES)
def _reduce_series(name: str, series: Any, **options: Any) -> Any:
    view = View(series)
    require_flags(options.get("numeric_only", False))
    like = getattr(view.sample, name)(**options)
    require(options.pop("axis", None) in (None, 0, "index"), "a Series has one axis")
    (result,) = column_totals(name, view, [0], options)
    if name == "mean" and result is not pd.NA and np.isnan(result):
        return np.nan  # pandas' mean of no values is Python's float, not NumPy's
    if name in SHAPES:  # the sample has too few values
        return like if pd.isna(result) else np.float64(result)
    if result is pd.NA or type(result) is type(like) or like is pd.NA or name in ("min", "max"):
        return result
    return type(like)(result)


@accelerates(pd.Series, "quantile")
def _quantile(series: Any, q: Any = 0.5) -> Any:
    require(isinstance(series.dtype, np.dtype), "pandas may give a quantile the dtype of the values")
    view, fractions = View(series), list(q) if np.ndim(q) else [q]
    like, found = view.sample.quantile(q), pd.Series(quantiles(view.source(), fractions))
    return pd.Series(found._values, like.index, name=like.name).__finalize__(like) if np.ndim(q) else found.iloc[0]


def quantiles(source: Source, fractions: list[Any]) -> Any:
    """An array. Times take the one rounding that pandas gives them from the two values on either side."""
    scan, (value,) = scan_of([source])
    require(fractions, "no quantile is asked for")
    if not _dtypes.is_temporal(source.dtype):
        return np.array(scan.totals([recipe("quantile", value, q=q, in_groups=False).value for q in fractions]))
    ends = [quantile(value, float(q), way) for q in fractions for way in (Interpolation.LOWER, Interpolation.HIGHER)]
    count, *found = scan.totals([aggregate(AggregateKind.COUNT, value), *ends])
    require(count, "every time is missing")
    pairs = (pd.Series(found[at : at + 2], dtype=source.dtype) for at in range(0, len(found), 2))
    return pd.array(
        [pair.quantile((count - 1) * q % 1) for pair, q in zip(pairs, fractions, strict=True)], source.dtype
    )


@accelerates(pd.DataFrame, "quantile")
def _quantile_of_columns(frame: Any, q: Any = 0.5, *, numeric_only: bool = False) -> Any:
    view = View(frame)
    like = view.sample.quantile(q, numeric_only=numeric_only)
    sources = [view.source(position) for position in (_numeric_positions(view) if numeric_only else view.positions)]
    require(
        all(isinstance(each.dtype, np.dtype) and _dtypes.is_number(each.dtype) for each in sources),
        "a column is not of numbers",
    )
    like.iloc[:] = np.stack([quantiles(each, list(np.atleast_1d(q))) for each in sources], axis=1).reshape(like.shape)
    return like


@accelerates(pd.Series, "idxmin", "idxmax")
def _label_of_extreme(name: str, series: Any) -> Any:
    view, scan = View(series), Scan()
    getattr(view.sample, name)()
    (position,) = scan.totals([first_extreme(name, scan.read(view.source()), scan.position)])
    return copy_of_rows(view, int(position), 1).index[0]


def _numeric_positions(view: View) -> list[int]:
    numbered = view.sample.set_axis(pd.RangeIndex(view.width), axis=1)
    return list(numbered._get_numeric_data().columns)


@accelerates(pd.DataFrame, *_NAMES)
def _reduce_frame(name: str, frame: Any, *args: Any, **options: Any) -> Any:
    view = View(frame)
    require(not args or (len(args) == 1 and name in COUNTS and "axis" not in options), "an argument has no keyword")
    require_flags(options.get("numeric_only", False))  # before the sample, since pandas warns of other values
    is_any_dtype = name in COUNTS or options.get("numeric_only")
    require(
        is_any_dtype or all(_dtypes.is_number(view.dtype(at)) for at in view.positions), "a column is not of numbers"
    )
    like = getattr(view.sample, name)(*args, **options)
    down, numeric_only = is_down(args[0] if args else options.pop("axis", 0)), options.pop("numeric_only", False)
    positions = _numeric_positions(view) if numeric_only else list(view.positions)
    require(positions and _dtypes.is_number(like.dtype), f"the result would be of {like.dtype}")
    if not down:
        scan = Scan()
        values = [scan.read(view.source(position)) for position in positions]
        result = _across(name, values, like.dtype, **check_options(name, options))
        return assemble(like, scan.run([result.cast(like.dtype)]), view.same_rows())
    dtypes = [view.dtype(position) for position in positions]
    require(name in COUNTS or all(map(_dtypes.is_number, dtypes)), "a column is not of numbers")
    totals = pd.Series(column_totals(name, view, positions, options), like.index, like.dtype)
    return totals.__finalize__(like)


def _across(name: str, values: list[Value], dtype: Dtype, *, ddof: int = 1, dropna: bool = True) -> Value:
    count = how_many(value.is_present() for value in values)
    if name == "count":
        return count
    is_plain = all(isinstance(value.dtype, np.dtype) and _dtypes.is_number(value.dtype) for value in values)
    require(is_plain, "a column is not of NumPy's numbers")
    if name in ("any", "all"):
        truths = (value.test("ne", 0).otherwise(name == "all") for value in values)
        return fold("or" if name == "any" else "and", truths)
    numbers = [value.cast(dtype) for value in values]
    if name in ("min", "max"):
        return fold("least" if name == "min" else "greatest", numbers)
    numbers = [number.cast(FLOAT64) if dtype == FLOAT32 else number for number in numbers]
    total = fold("add", (number.otherwise(0) for number in numbers))
    if name == "sum":
        return nan_as_missing(total) if dtype.kind == "f" else total
    mean = total.call("divide", count.cast(FLOAT64))
    if name == "mean":
        return nan_as_missing(mean)
    if name not in ("var", "std") or not is_whole(ddof):
        decline(f"{name} across columns is not supported")
    deviations = [number.call("subtract", mean) for number in numbers]
    squares = fold("add", (deviation.call("multiply", deviation).otherwise(0) for deviation in deviations))
    variance = squares.call("divide", count.call("subtract", ddof).cast(FLOAT64)).where(count.test("gt", max(ddof, 0)))
    return nan_as_missing(variance if name == "var" else variance.call("sqrt"))
