"""Functions that are given to a GroupBy's `agg`, `transform`, `apply` and `filter`."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from headrace.pandas import _dtypes
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import BOOL, FLOAT64, INT64
from headrace.pandas._methods.aggregates import Recipe, recipe
from headrace.pandas._methods.alignment import require_unique
from headrace.pandas._methods.grouping import GROUP_BYS, Grouped, grouped_rows
from headrace.pandas._methods.rolling import group_after_group
from headrace.pandas._methods.sequences import spread
from headrace.pandas._selection import by_take, select
from headrace.pandas._session import require
from headrace.pandas._tracing.groups import AGGREGATES, GroupFrame, GroupSeries, Record
from headrace.pandas._tracing.library import FOR_GROUPS
from headrace.pandas._tracing.paths import Outcomes, Path, example_of, explore, merged
from headrace.pandas._tracing.purity import private_copy
from headrace.pandas._tracing.scalars import unwrapped
from headrace.pandas._values import SortKey, Value
from headrace.pandas._view import View, assemble


def _outcomes(function: Any, argument: Callable[[Path], Any]) -> Outcomes:
    with private_copy(function, FOR_GROUPS) as copy:
        outcomes = explore(lambda path: unwrapped(copy(argument(path))))
    require(not any(result is None for _, result in outcomes.every), "the function gives None")
    return outcomes


def _of_column(function: Any, value: Value) -> Outcomes:
    name = getattr(function, "__name__", "")
    if name in AGGREGATES and function is getattr(pd.Series, name):
        return explore(lambda path: unwrapped(getattr(GroupSeries(path, value), name)()))
    return _outcomes(function, lambda path: GroupSeries(path, value))


def _of_whole_groups(function: Any, group: Grouped, positions: list[int]) -> Outcomes:
    if not group.view.is_frame:
        return _of_column(function, group.read(0))

    def read(label: Any) -> Value:
        require((position := group.view.locate(label)) in positions, f"the groups lack {label!r}")
        return group.read(position)

    return _outcomes(function, lambda path: GroupFrame(path, read))


def _merged(group: Grouped, outcomes: Outcomes) -> Value:
    def count(tests: list[Value]) -> list[int]:
        tests = [test & has_group for test in tests] if (has_group := group.has_group) else tests
        return group.scan.within(group.keys, tests).counts(tests)

    return merged(outcomes, count)


def _gives_rows(outcomes: Outcomes) -> list[bool]:
    return [type(result) is GroupSeries for _, result in outcomes.every]


def _values_of_rows(outcomes: Outcomes) -> Outcomes:
    return outcomes.mapped(lambda result: result._all_rows() if type(result) is GroupSeries else result)


class TracedAggregates:
    """pandas shows the labels and dtypes of a result on functions that give a scalar of the right type."""

    def __init__(self, group: Grouped) -> None:
        self._group = group
        self._examples: dict[tuple[int, Any], Any] = {}

    def recipe(self, function: Any, value: Value) -> Recipe:
        result = _merged(self._group, _of_column(function, value))
        example = example_of(result)
        require(
            type(self._examples.setdefault((id(function), value.dtype), example)) is type(example), "the types vary"
        )
        return Recipe(result, is_traced=True)

    def for_sample(self, given: Any) -> Any:
        """The same request, with such functions."""
        if hasattr(given, "aggfunc"):
            return given.column, self.for_sample(given.aggfunc)
        if type(given) in (list, tuple):
            return type(given)(map(self.for_sample, given))
        if type(given) is dict:
            return {label: self.for_sample(each) for label, each in given.items()}
        if not callable(given):
            return given

        def stand_in(series: Any) -> Any:
            return self._examples[id(given), series.dtype]

        stand_in.__name__ = given.__name__
        return stand_in


def transformed(group: Grouped, function: Any) -> Any:
    every = [_of_column(function, group.read(position)) for position in group.positions]
    results = [_merged(group, _values_of_rows(outcomes)) for outcomes in every]
    is_one_row = group.view.is_frame and not all(all(_gives_rows(outcomes)) for outcomes in every)
    require(not is_one_row or all(each.dtype == results[0].dtype for each in results), "the scalars share a dtype")
    return spread(group, group.sample.transform(lambda rows: rows), results)


def _fields(outcomes: Outcomes) -> list[str]:
    labels = [list(result._items) if isinstance(result, Record) else None for _, result in outcomes.every]
    require(labels[0] and all(each == labels[0] for each in labels), "the results differ in their labels")
    return labels[0] or []


def _applied_to_rows(group: Grouped, outcomes: Outcomes) -> Any:
    view, grouped = group.view, group.obj
    require(not view.is_frame and grouped.as_index, "pandas chooses between a Series and a frame")
    result = _merged(group, _values_of_rows(outcomes))
    like = group.sample.apply(lambda rows: rows)
    if grouped.group_keys:
        require(len(view.index_names) == 1, "pandas makes the levels afresh")
        return group_after_group(group, view, like, [result])
    require_unique(view.row_labels.every_level())
    return spread(group, like, [result], every_row_needs_a_group=True)


def listed(group: Grouped, like: Any) -> Any:
    """The device puts the values in the order of their groups, and the host cuts them into lists."""
    require(like.ndim == 1 and not group.view.is_frame and like.dtype == _dtypes.OBJECT, "the lists are not one column")
    sizes = group.aggregated(group.sample.size(), [recipe("size", group.keys[0])])
    value, order = group.read(0), group.order
    rows = group.scan.within(group.keys, order)
    rows = rows.filter(has_group) if (has_group := group.has_group) else rows
    series = pd.Series(rows.sort(list(map(SortKey, order))).run([value])[0].values(), copy=False)
    values = list(series) if _dtypes.is_masked(value.dtype) else series.tolist()  # the two differ in their scalars
    ends = itertools.accumulate(View(sizes).source().block().values.tolist(), initial=0)
    lists = np.fromiter((values[start:end] for start, end in itertools.pairwise(ends)), object, len(sizes))
    return assemble(like, [lists], View(sizes).same_rows())


@accelerates(GROUP_BYS, "apply", size=grouped_rows)
def _apply(grouped: Any, func: Any, *, include_groups: bool = False) -> Any:
    group = Grouped(grouped)
    require(include_groups is False, "the keys are included")
    if func is list:
        return listed(group, group.sample.apply(list))
    outcomes = _of_whole_groups(func, group, group.positions)
    if all(_gives_rows(outcomes)):
        return _applied_to_rows(group, outcomes)
    if not isinstance(outcomes.every[0].result, Record):
        result = _merged(group, outcomes)
        return group.aggregated(group.sample.apply(lambda _: example_of(result)), [Recipe(result, is_traced=True)])
    require(isinstance(grouped, DataFrameGroupBy), "pandas stacks the results")
    labels = _fields(outcomes)
    results = [_merged(group, outcomes.mapped(lambda each, at=label: unwrapped(each._items[at]))) for label in labels]  # type: ignore[misc]
    require(all(each.dtype in (INT64, FLOAT64) for each in results), "a result is not a number")
    common = np.result_type(*(each.dtype for each in results))
    like = group.sample.apply(lambda _: pd.Series(dict.fromkeys(labels, _dtypes.sample(common)[0])))
    return group.aggregated(like, [Recipe(each.cast(common), is_traced=True) for each in results])


@accelerates(GROUP_BYS, "filter", size=grouped_rows)
def _filter(grouped: Any, func: Any) -> Any:
    group, view = Grouped(grouped), View(grouped._selected_obj)
    every = group.positions if grouped._selection is not None else list(group.view.positions)
    kept = _merged(group, _of_whole_groups(func, group, every))
    require(kept.dtype == BOOL and grouped.dropna, "the function gives no boolean, or missing keys are kept")
    kept &= group.has_group or kept
    return select(view, group.scan, group.scan.within(group.keys, [kept]).filter(kept), by_take)
