"""Rolling, Expanding and ExponentialMovingWindow objects that have read neither their labels nor their groups."""

import contextlib
import copy
import sys
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.core import window
from pandas.core.groupby.groupby import GroupBy
from pandas.core.window.rolling import BaseWindow

from headrace._errors import Error
from headrace._native import AggregateKind
from headrace._native_windows import WindowKind
from headrace.pandas import _dtypes, _withheld
from headrace.pandas._across_rows import Span, aggregate, over
from headrace.pandas._callers import disguise, is_on_host, passing_blame
from headrace.pandas._columns import HostColumn
from headrace.pandas._dispatch import BOTH, rewrites, rows_of
from headrace.pandas._dtypes import INT64
from headrace.pandas._methods.grouping import Grouped
from headrace.pandas._methods.indexes import labels_from
from headrace.pandas._relations import Scan
from headrace.pandas._session import require, session
from headrace.pandas._values import Value
from headrace.pandas._view import View, assemble

_KINDS = ("rolling", "expanding", "ewm")
_OF_GROUPS = getattr(window.rolling, "BaseWindowGroupBy", None) or window.rolling.BaseWindowGroupby  # renamed in 3.1
_without_data = _withheld.defers(BaseWindow, "_on", "_grouper", "_deltas")


class _Origin(NamedTuple):
    sample: Any  # the same windows, over one row
    grouped: Any = None


def groups_of(windows: Any) -> Grouped | None:
    origin = vars(windows).get("_headrace")
    require(origin or not isinstance(windows, _OF_GROUPS), "only pandas can form these groups")
    return Grouped(origin.grouped) if origin and origin.grouped is not None else None


def clock_of(windows: Any, scan: Scan) -> Value | None:
    """The column that `on` names, or the labels for a window of time."""
    on = windows.on
    require(not isinstance(on, pd.Index), "the window is over an Index")
    if on is None and windows._win_freq_i8 is None:
        return None
    view = View(windows.obj)
    if "_on" in vars(windows):
        return scan.read(HostColumn(windows._on))
    return scan.read(view.row_labels.values(0) if on is None else view.source(view.locate(on)))


def _deferred(origin: _Origin, obj: Any) -> Any:
    windows, on, grouped = copy.copy(origin.sample), origin.sample.on, origin.grouped
    require(not isinstance(on, pd.Index) and getattr(windows, "times", None) is None, "an argument has rows")
    vars(windows).update(obj=obj, _headrace=origin)

    def read() -> Any:
        parts = {"_on": obj.index if on is None else pd.Index(obj[on])}
        parts |= {} if grouped is None else {"_grouper": grouped._grouper}
        return SimpleNamespace(
            **parts, **({"_deltas": np.ones(len(obj) - 1)} if "_deltas" in vars(origin.sample) else {})
        )

    return _without_data(windows, read)


@passing_blame
def _of_object(original: Any, obj: Any, *args: Any, **kwargs: Any) -> Any:
    """The sample has no times, so a window of time is pandas' to make."""
    sample = original(View(obj).sample, *args, **kwargs)
    require(sample.on is None, "the window is over a column")
    return _deferred(_Origin(sample), obj)


@passing_blame
def _of_groups(original: Any, grouped: Any, *args: Any, **kwargs: Any) -> Any:
    group, obj = Grouped(grouped), grouped._selected_obj
    labels, of_sample = group.view.row_labels, group.sample
    if len(labels.names) == 1 and _needs_labels(*args, **kwargs):
        of_sample.obj = of_sample.obj.set_axis(pd.Index(_dtypes.sample(labels.values(0).dtype)))
    sample = original(of_sample, *args, **kwargs)
    windows = _deferred(
        _Origin(sample, grouped), obj[list(sample.obj.columns)] if obj.ndim == 2 else obj.copy(deep=False)
    )
    if windows._win_freq_i8 is not None:  # the core checks that time rises in each group
        clock = clock_of(windows, group.scan)
        assert clock
        count = over(
            WindowKind.LEN, span=Span(0, 0, clock.named(INT64).only_if(clock.is_present(), "a time is missing"))
        )
        group.scan.within(group.keys, [count]).totals([aggregate(AggregateKind.MAX, count)])
    return windows


def _needs_labels(window: Any = 0, *_: Any, on: Any = None, **__: Any) -> bool:
    return on is None and not isinstance(window, int | float)


def _deferring(make: Any, subject: Any) -> Any:
    def rewrite(original: Any) -> Any:
        def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            if rows_of(subject(self)) >= session.min_rows and not is_on_host(sys._getframe(1)):
                with contextlib.suppress(Exception):  # pandas raises again what is its own
                    return make(original, self, *args, **kwargs)
            return original(self, *args, **kwargs)

        return disguise(wrapper, original)

    return rewrite


rewrites(BOTH, *_KINDS)(_deferring(_of_object, lambda obj: obj))
rewrites(GroupBy, *_KINDS)(_deferring(_of_groups, lambda grouped: grouped.obj))


def _labelled_by(frame: Any, column: Any) -> Any:
    view = View(frame)
    return assemble(frame, view.sources, labels_from([column], [view.source(view.locate(column))]))


@rewrites(BaseWindow, "__getitem__")
def _select(original: Any) -> Any:
    def __getitem__(self: Any, key: Any) -> Any:
        origin, obj = vars(self).get("_headrace"), self.obj
        if origin is None or obj.ndim == 1 or not obj.columns.identical(origin.sample.obj.columns):
            return original(self, key)
        chosen = origin._replace(sample=original(origin.sample, key))
        with contextlib.suppress(Error):
            return _deferred(chosen, obj if self.on is None else _labelled_by(obj, self.on))
        return original(self, key)

    return disguise(__getitem__, original)
