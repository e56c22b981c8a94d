"""The bins of a frequency. pandas finds their edges from the first and the last time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from headrace._native import AggregateKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._dtypes import INT64
from headrace.pandas._labels import Item
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require
from headrace.pandas._values import Value, steps
from headrace.pandas._view import View

MOST_BINS = 1 << 20  # their ends travel with the plan


def times_of(rule: Any, view: View) -> tuple[Item, Hashable]:
    """What a TimeGrouper reads, and its name."""
    require(rule.level is None and (rule.key is not None or len(view.index_names) == 1), "the times are a level")
    times = view.row_labels.values(0) if rule.key is None else view.source(view.locate(rule.key))
    require(_dtypes.is_temporal(times.dtype) and times.dtype.kind == "M", "the bins are not of times")
    return times, view.index_names[0] if rule.key is None else rule.key


def has_common_bins(rule: Any) -> bool:
    """Whether their edges are the same wherever the times start."""
    if type(rule.origin) is not str or rule.origin != "start_day" or rule.offset is not None:
        return False
    if isinstance(rule.freq, pd.offsets.Tick):
        return not pd.Timedelta(days=1) % pd.Timedelta(rule.freq)
    # Closed on its other side, a calendar's bin may have an empty one before it.
    usual = ("W", "ME", "QE", "YE") if rule.closed == "right" else ("D", "MS", "QS", "YS")
    return bool(rule.freq.n == 1 and rule.freq.rule_code.split("-")[0] in usual)


class Bins:
    def __init__(self, rule: Any, times: Item) -> None:
        scan, (time,) = scan_of([times])
        time = time.only_if(time.is_present(), "a time is missing")
        ends = pd.DatetimeIndex(scan.totals([aggregate(kind, time) for kind in (AggregateKind.MIN, AggregateKind.MAX)]))
        require(rule.origin == "start_day" and rule.offset is None, "the bins have an origin")
        is_local = str(getattr(times.dtype, "tz", "UTC")) != "UTC"
        require(not (is_local and isinstance(rule.freq, pd.offsets.Tick)), "the clocks may change within the bins")
        edges, _, self.labels = rule._get_time_bins(ends.astype(times.dtype))
        require(len(self.labels) <= MOST_BINS, "there are too many bins")
        starts = rule._adjust_bin_edges(edges, ends.astype(times.dtype).asi8)[1][:-1] + (rule.closed == "right")
        require(len(starts) == len(self.labels), "the bins are unusual")
        self._starts, self._dtype = starts, times.dtype

    def number_of(self, time: Value) -> Value:
        return time.named(INT64).call("step", steps(self._starts, np.arange(len(self._starts))))

    def label_of(self, number: Value) -> Value:
        return number.call("step", steps(np.arange(len(self._starts)), self.labels.asi8)).named(self._dtype)
