"""Aggregating groups, and spreading their results back over the rows."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy
from pandas.core.groupby.groupby import _insert_quantile_level
from pandas.core.groupby.ops import BinGrouper
from pandas.core.resample import Resampler, _GroupByMixin

from headrace._native import AggregateKind
from headrace._native_windows import WindowKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate, over
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import FLOAT32, FLOAT64, INT64
from headrace.pandas._methods.aggregates import (
    COUNTS,
    SHAPES,
    SPREADS,
    Recipe,
    as_dtypes,
    check_options,
    first_extreme,
    recipe,
)
from headrace.pandas._methods.alignment import require_unique
from headrace.pandas._methods.group_functions import TracedAggregates, listed, transformed
from headrace.pandas._methods.grouping import GROUP_BYS, Grouped, grouped_rows
from headrace.pandas._methods.resampling import Binned, BinnedGroups
from headrace.pandas._methods.rolling import group_after_group
from headrace.pandas._methods.sorting import is_in_order
from headrace.pandas._relations import run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, Value
from headrace.pandas._view import as_list, assemble, dtypes_of, is_whole, require_flags

_OF_BINS = (*COUNTS, *SPREADS, "sum", "mean", "median", "min", "max", "first", "last")
_NAMES = (*_OF_BINS, *SHAPES, "any", "all")


def _groups_of(grouped: Any) -> Grouped:
    if isinstance(grouped, _GroupByMixin):
        return BinnedGroups(grouped)
    is_binned = isinstance(grouped, Resampler) or isinstance(vars(grouped).get("_grouper"), BinGrouper)
    return Binned(grouped) if is_binned else Grouped(grouped)


def _aggregated(group: Grouped, like: Any, recipes: list[Recipe]) -> Any:
    require(recipes, "nothing is aggregated")
    return group.aggregated(like, recipes)


def _with_narrow_means(
    group: Grouped, recipes: list[Recipe], requests: list[tuple[int, Any]], *, by_block: bool
) -> list[Recipe]:
    """pandas 3.1 gives a mean of float32 as float64 if the groups come in order, and the values have no NaN."""
    narrow = {
        i: group.read(at) for i, (at, name) in enumerate(requests) if name == "mean" and group.view.dtype(at) == FLOAT32
    }
    if not narrow or pd.__version__.startswith("3.0"):
        return recipes
    counts = group.scan.counts([value.is_missing() for value in (*narrow.values(), *group.keys)])
    is_wide = [not count for count in counts[: len(narrow)]]
    if any(is_wide) and type(group) is not Binned:
        require(
            type(group) is Grouped and group.obj.sort and not any(counts[len(narrow) :]), "a mean's dtype is unsure"
        )
        is_wide = is_wide if is_in_order(group.scan, list(map(SortKey, group.keys))) else [False] * len(narrow)
    require(not by_block or len(set(is_wide)) == 1, "a mean's dtype depends on its block")
    dtypes = {i: FLOAT64 if wide else FLOAT32 for i, wide in zip(narrow, is_wide, strict=True)}
    return [each._replace(dtype=dtypes.get(i)) for i, each in enumerate(recipes)]


def _recipes(group: Grouped, name: str, like: Any, options: dict[str, Any]) -> list[Recipe]:
    """One function of each column that it applies to."""
    if name == "size":
        return [recipe(name, group.keys[0])]
    numeric_only = options.pop("numeric_only", False)
    require_flags(numeric_only)
    positions, own = group.positions, check_options(name, options)
    if numeric_only and group.view.is_frame:
        positions = [position for position in positions if group.view.columns[position] in like.columns]
    recipes = [recipe(name, group.read(position, name), **own) for position in positions]
    return _with_narrow_means(group, recipes, [(position, name) for position in positions], by_block=True)


@accelerates(GROUP_BYS, *_NAMES, size=grouped_rows)
@accelerates(Resampler, *_OF_BINS, size=grouped_rows)
def _reduce(name: str, grouped: Any, **options: Any) -> Any:
    group = _groups_of(grouped)
    require(name not in SHAPES or options.keys() <= {"skipna", "numeric_only"}, "pandas warns of other keywords")
    if name in ("min", "max") and not options.get("numeric_only"):
        require(all(_dtypes.is_supported(group.view.dtype(at)) for at in group.positions), "objects are not compared")
    like = getattr(group.sample, name)(**options)
    return _aggregated(group, like, _recipes(group, name, like, options))


@accelerates(GROUP_BYS, "quantile", size=grouped_rows)
def _quantile(grouped: Any, q: Any = 0.5) -> Any:
    group = Grouped(grouped)
    if type(q) is not list:
        recipes = [recipe("quantile", group.read(position), q=q) for position in group.positions]
        return _aggregated(group, group.sample.quantile(q), recipes)
    like, value = group.sample.quantile(q), _plain_numbers(group)
    table = _aggregated(group, pd.DataFrame([[0.0] * len(q)]), [recipe("quantile", value, q=each) for each in q])
    index = _insert_quantile_level(table.index, np.array(q, FLOAT64))
    return pd.Series(table.to_numpy().flatten(), index, name=like.name).__finalize__(like)


def _plain_numbers(group: Grouped) -> Value:
    """The values of a grouped Series, for calls whose labels pandas makes in several steps."""
    is_usual = group.obj.as_index and group.obj.sort and group.obj.dropna and not group.has_bins
    require(is_usual and not group.view.is_frame, "the groups are of a frame, or have an option")
    require(not any(_dtypes.is_categorical(key.dtype) for key in group.keys), "the keys are categories")
    require(group.view.dtype() in (FLOAT64, INT64), f"the values are of {group.view.dtype()}")
    return group.read(0)


@accelerates(SeriesGroupBy, "describe", size=grouped_rows)
def _describe(grouped: Any) -> Any:
    group = Grouped(grouped)
    require(len(group.keys) == 1, "pandas makes the levels afresh")
    value = _plain_numbers(group)
    ends = [recipe(name, value) for name in ("min", "max")]
    quartiles = [recipe("quantile", value, q=q, in_groups=False) for q in (0.25, 0.5, 0.75)]
    recipes = [*(recipe(name, value) for name in ("count", "mean", "std")), ends[0], *quartiles, ends[1]]
    return _aggregated(group, group.sample.describe(), recipes)


@accelerates((*GROUP_BYS, Resampler), "ohlc", size=grouped_rows)
def _bars(grouped: Any) -> Any:
    group = _groups_of(grouped)
    values = list(map(group.read, group.positions))
    require(all(value.dtype.kind in "if" for value in values), "the values are not prices")
    recipes = [recipe(name, value) for value in values for name in ("first", "max", "min", "last")]
    return _aggregated(group, group.sample.ohlc(), recipes)


def _requests(group: Grouped, func: Any, named: dict[str, Any]) -> list[tuple[int, Any]]:
    """The column and the function of each result."""
    view = group.view
    if func is None:
        if not view.is_frame:
            return [(0, name) for name in named.values()]
        pairs = [each if type(each) is tuple else _named_pair(each) for each in named.values()]
        return [(view.locate(label), name) for label, name in pairs]
    require(not named, "the function takes arguments")
    if type(func) is dict and view.is_frame:
        return [(view.locate(label), name) for label, names in func.items() for name in as_list(names)]
    return [(position, name) for position in group.positions for name in as_list(func)]


def _named_pair(named: Any) -> tuple[Any, Any]:
    require(
        hasattr(named, "aggfunc") and not getattr(named, "args", ()) and not getattr(named, "kwargs", {}),
        "the aggregate takes arguments",
    )
    return named.column, named.aggfunc


@accelerates((*GROUP_BYS, Resampler), "agg", "aggregate", size=grouped_rows)
def _agg(_: str, grouped: Any, /, func: Any = None, **named: Any) -> Any:
    if type(func) is str and func in _NAMES:
        return _reduce(func, grouped, **named)
    group = _groups_of(grouped)
    if func is list and type(group) is Grouped and not named:
        return listed(group, group.sample.agg(list))
    requests = _requests(group, func, named)
    traced = TracedAggregates(group)
    recipes = [(recipe if type(each) is str else traced.recipe)(each, group.read(at, each)) for at, each in requests]
    recipes = _with_narrow_means(group, recipes, requests, by_block=False)
    return _aggregated(group, group.sample.agg(traced.for_sample(func), **traced.for_sample(named)), recipes)


@accelerates(GROUP_BYS, "transform", size=grouped_rows)
def _transform(grouped: Any, func: Any, *args: Any, **options: Any) -> Any:
    group = Grouped(grouped)
    require(not args or (func == "quantile" and len(args) == 1 and not options), "an argument has no keyword")
    options |= {"q": args[0]} if args else {}
    if callable(func):
        require(not options, "the function takes arguments")
        return transformed(group, func)
    require(type(func) is str and func in (*_NAMES, "quantile"), "the function is not an aggregate")
    like = group.sample.transform(func, **options)
    recipes = _recipes(group, func, like, options)
    rows = group.scan.within(group.keys, results := [each.value for each in recipes])
    results = as_dtypes(results, recipes, dtypes_of(like))
    if has_group := group.has_group:
        results = [result.where(has_group) for result in results]
    return assemble(like, run_with_gaps(rows, results, [bool(has_group)] * len(results)), group.view.same_rows())


@accelerates(GROUP_BYS, "idxmin", "idxmax", size=grouped_rows)
def _labels_of_extremes(name: str, grouped: Any) -> Any:
    group = Grouped(grouped)
    require(len(group.view.index_names) == 1, "the labels would be tuples")
    label = group.scan.read(group.view.row_labels.values(0))
    found = [first_extreme(name, group.read(at), group.scan.position) for at in group.positions]
    recipes = [Recipe(aggregate(AggregateKind.FIRST, label, group.scan.position.test("eq", each))) for each in found]
    group.sample.obj = group.sample.obj.set_axis(pd.Index(_dtypes.sample(label.dtype)))
    return _aggregated(group, getattr(group.sample, name)(), recipes)


@accelerates(SeriesGroupBy, "nlargest", "nsmallest", size=grouped_rows)
def _extremes(name: str, grouped: Any, n: int = 5, keep: str = "first") -> Any:
    group = Grouped(grouped)
    view, value = group.view, group.read(0)
    require(is_whole(n) and 0 < n < 2**31 and keep == "first", "n is not positive, or later ties are kept")
    require(_dtypes.is_number(value.dtype) or _dtypes.is_temporal(value.dtype), "the values are not numbers")
    require(grouped.as_index and grouped.group_keys and len(view.index_names) == 1, "the keys are not new levels")
    require_unique(view.row_labels.every_level())
    place = over(WindowKind.LEN, by=SortKey(value, descending=name == "nlargest"))
    result = group_after_group(group, view, getattr(group.sample, name)(n), [value], place.where(place.test("le", n)))
    require(len(result) > n, "pandas leaves the labels of a lone group unsorted")
    return result
