"""`resample`, and grouping by a frequency. pandas finds each bin's rows, which is quick, and the device aggregates."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy
from pandas.core.resample import DatetimeIndexResampler, Resampler

from headrace._native import JoinKind, JoinOrder
from headrace.pandas._callers import disguise
from headrace.pandas._columns import HostColumn
from headrace.pandas._dispatch import rewrites
from headrace.pandas._methods.aggregates import Recipe, as_dtype
from headrace.pandas._methods.grouping import Grouped
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import binary
from headrace.pandas._view import View, assemble, dtypes_of

_MOST_BINS = 1 << 20  # their ends travel with the plan


class Binned(Grouped):
    """What a handler sees of a Resampler, or of a GroupBy whose groups are runs of rows."""

    def __init__(self, binned: Any) -> None:
        require(type(binned) in (DatetimeIndexResampler, DataFrameGroupBy, SeriesGroupBy), "the bins are not of times")
        self.obj, self.view, self.scan = binned, View(binned.obj), Scan()
        self._labels, ends = binned._grouper.binlabels, binned._grouper.bins
        require(binned.as_index and isinstance(self._labels, pd.DatetimeIndex), "the labels are not an index of times")
        require(0 < len(ends) == len(self._labels) <= _MOST_BINS and not self._labels.hasnans, "the bins are unusual")
        require(ends[-1] == self.view.rows, "some rows have no bin")
        starts = np.r_[0, ends[:-1]]
        filled = np.flatnonzero(starts < ends)
        steps = np.stack([starts[filled], filled], axis=1).astype("<i8")
        self.keys = [self.scan.position.call("step", binary(steps.tobytes()))]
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
        results = [as_dtype(result, dtype) for result, dtype in zip(results, dtypes_of(like), strict=True)]
        gaps = [self._has_gaps and each.of_nothing is None for each in recipes]
        values = [
            result.where(keys[0].is_present(), each.of_nothing) for result, each in zip(results, recipes, strict=True)
        ]
        return assemble(like, run_with_gaps(rows, values, gaps), self._labels.view())


@rewrites(Resampler, "_convert_obj")
def _leave_in_place(original: Any) -> Any:
    """pandas would download a result, just to gather its columns into blocks."""

    def wrapper(self: Any, obj: Any) -> Any:
        return obj.copy(deep=False) if obj._headrace else original(self, obj)

    return disguise(wrapper, original)
