"""`resample`, and grouping by a frequency. pandas finds each bin's rows, which is quick, and the device aggregates."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy
from pandas.core.resample import DatetimeIndexResampler, Resampler, TimeGrouper

from headrace._errors import Error
from headrace._native import AggregateKind, JoinKind, JoinOrder
from headrace.pandas._across_rows import aggregate
from headrace.pandas._callers import disguise
from headrace.pandas._columns import Column, HostColumn
from headrace.pandas._dispatch import rewrites, rows_of
from headrace.pandas._labels import Coded, MultiLabels, encoded_level
from headrace.pandas._methods.aggregates import Recipe, as_dtypes
from headrace.pandas._methods.grouping import Grouped
from headrace.pandas._methods.sorting import is_in_order
from headrace.pandas._methods.time_bins import MOST_BINS, Bins, has_common_bins, times_of
from headrace.pandas._relations import Scan, run_with_gaps, scan_of
from headrace.pandas._selection import select_at
from headrace.pandas._session import require, session
from headrace.pandas._values import SortKey, Value, fold, steps
from headrace.pandas._view import View, assemble, dtypes_of


class Binned(Grouped):
    """What a handler sees of a Resampler, or of a GroupBy whose groups are runs of rows."""

    def __init__(self, binned: Any) -> None:
        require(type(binned) in (DatetimeIndexResampler, DataFrameGroupBy, SeriesGroupBy), "the bins are not of times")
        self.obj, self.view, self.scan = binned, View(binned.obj), Scan()
        self._labels, ends = binned._grouper.binlabels, binned._grouper.bins
        require(binned.as_index and isinstance(self._labels, pd.DatetimeIndex), "the labels are not an index of times")
        require(0 < len(ends) == len(self._labels) <= MOST_BINS and not self._labels.hasnans, "the bins are unusual")
        require(ends[-1] == self.view.rows, "some rows have no bin")
        starts = np.r_[0, ends[:-1]]
        filled = np.flatnonzero(starts < ends)
        self.keys = [self.scan.position.call("step", steps(starts[filled], filled))]
        self._bins = HostColumn(pd.Index(ends))
        self._has_gaps = len(filled) < len(ends)

    @functools.cached_property
    def sample(self) -> Any:
        binned, obj = self.obj, self.view.sample
        if isinstance(binned, Resampler):
            on = binned._timegrouper.key
            return (obj.set_axis(self._labels[:1]) if on is None else obj).resample("D", on=on)
        grouper = type(binned._grouper)([1], self._labels[:1])
        return type(binned)(obj, grouper=grouper, exclusions=binned.exclusions, selection=binned._selection)

    def aggregated(self, like: Any, recipes: list[Recipe]) -> Any:
        self.read(0 if not self.view.is_frame else self.positions[0])  # a count of rows needs a column to scan
        groups, keys, results = self.scan.group(self.keys, [each.value for each in recipes])
        bins = Scan()
        bins.read(self._bins)
        rows = bins.join(groups, [bins.position], keys, JoinKind.LEFT, JoinOrder.LEFT)
        results = as_dtypes(results, recipes, dtypes_of(like))
        gaps = [self._has_gaps and each.of_nothing is None for each in recipes]
        return assemble(like, run_with_gaps(rows, _filled(results, recipes, keys[0]), gaps), self._labels.view())


def _filled(results: list[Value], recipes: list[Recipe], found: Value) -> list[Value]:
    """`found` is missing for a bin with no rows."""
    has_rows = found.is_present()
    return [
        result.only_if(has_rows, "a bin is empty") if each.is_traced else result.where(has_rows, each.of_nothing)
        for result, each in zip(results, recipes, strict=True)
    ]


class BinnedGroups(Grouped):
    """What a handler sees of `groupby().resample()`. Each group has the bins from its first time to its last."""

    def __init__(self, binned: Any) -> None:
        grouped, self._rule = binned._groupby, binned._timegrouper
        super().__init__(grouped)
        require(
            grouped.as_index and grouped.sort and grouped.dropna and grouped.group_keys, "an option is not supported"
        )
        require(
            grouped._selection is None
            or self.view.is_frame
            or binned._selection is None
            or binned._selection == grouped._selection,
            "a column is chosen twice",
        )
        require(has_common_bins(self._rule), "each group's bins depend on its first time")
        whole = View(vars(grouped)["_headrace"].obj) if "_headrace" in vars(grouped) else self.view
        self._times, self._name = times_of(self._rule, whole)
        if self._rule.key is not None and not self.view.is_frame:  # pandas takes the labels for positions
            require(whole.labels is None and whole.index.identical(pd.RangeIndex(whole.rows)), "the rows have labels")
        self._bins = Bins(self._rule, self._times)
        self._groups, self._time = self.keys, self.scan.read(self._times)
        self.keys = [*self._groups, self._bins.number_of(self._time)]

    @property
    def positions(self) -> list[int]:
        return [at for at in super().positions if not self.view.is_frame or self.view.columns[at] != self._rule.key]

    @functools.cached_property
    def sample(self) -> Any:
        obj = self.view.sample
        obj = obj.iloc[:, self.positions] if self.view.is_frame else obj
        return obj.set_axis(self._bins.labels[:1]).resample("D")

    def aggregated(self, like: Any, recipes: list[Recipe]) -> Any:
        require(like.ndim == 2 or not self.view.is_frame, "pandas chooses between a Series and a frame")
        require(not any(each.is_traced for each in recipes), "pandas may give a function all of a bin's columns")
        rows = self.scan.filter(fold("and", (key.is_present() for key in self._groups))).sort([SortKey(self._time)])
        groups, keys, results = rows.group(self.keys, [each.value for each in recipes])
        ends = [aggregate(kind, keys[-1]) for kind in (AggregateKind.MIN, AggregateKind.MAX)]
        spans, owners, (first, last) = groups.group(keys[:-1], ends)
        bins, copy = spans.sort([SortKey(key) for key in owners]).repeat(last.call("subtract", first).call("add", 1))
        number = first.call("add", copy)
        bins = bins.join(groups, [*owners, number], keys, JoinKind.LEFT, JoinOrder.LEFT)
        results = as_dtypes(results, recipes, dtypes_of(like))
        values = [*owners, self._bins.label_of(number), *_filled(results, recipes, keys[-1])]
        count = len(keys)
        columns = run_with_gaps(bins, values, [*[False] * count, *(each.of_nothing is None for each in recipes)])
        require(columns[0].rows, "there is no group")
        levels, all_bins = columns[:count], self._bins.labels
        labels = MultiLabels([*self.names, self._name], lambda: _encoded(levels, all_bins), levels)
        return assemble(like.__finalize__(self.view.obj), columns[count:], labels)


def _encoded(levels: list[Column], all_bins: Any) -> list[Coded]:
    """The level of times keeps its frequency if the rows pass through all bins in turn."""
    *owners, times = map(encoded_level, levels)
    if len(times.entries) == len(all_bins) and not times.codes.rows % len(all_bins):
        turns = times.codes.block().values.reshape(-1, len(all_bins))
        if (turns == np.arange(len(all_bins))).all():
            times = Coded(times.codes, all_bins.view())
    return [*owners, times]


@rewrites(TimeGrouper, "_set_grouper")
def _sorts_on_device(original: Any) -> Any:
    def in_order(rule: Any, obj: Any) -> tuple[Any, Any]:
        view = View(obj)
        scan, (time,) = scan_of([times_of(rule, view)[0]])
        key = SortKey(time, missing_last=False)
        require(not is_in_order(scan, [key]), "the times are in order")
        (order,) = scan.sort([key]).run([scan.position])
        return select_at(view, order), order.values()

    def _set_grouper(self: Any, obj: Any, sort: bool = False, **options: Any) -> Any:
        if rows_of(obj) < session.min_rows or not (sort or self.sort):
            return original(self, obj, sort, **options)
        try:
            ordered, order = in_order(self, obj)
        except Error:
            return original(self, obj, sort, **options)
        ordered, times, _ = original(self, ordered, sort, **options)
        self._indexer_deprecated = order
        return ordered, times, order

    return disguise(_set_grouper, original)


@rewrites(Resampler, "_convert_obj")
def _leave_in_place(original: Any) -> Any:
    """pandas would download a result, just to gather its columns into blocks."""

    def wrapper(self: Any, obj: Any) -> Any:
        return obj.copy(deep=False) if obj._headrace else original(self, obj)

    return disguise(wrapper, original)
