"""`rolling`, `expanding` and `ewm`, of a whole object or of its groups."""

import contextlib
import functools
from typing import Any

import pandas as pd
from pandas.core import window
from pandas.core.window import Expanding, ExponentialMovingWindow, Rolling

from headrace._errors import Error
from headrace._native import AggregateKind
from headrace._native_windows import Interpolation, WindowKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import ALL, SO_FAR, Span, aggregate, over
from headrace.pandas._callers import disguise
from headrace.pandas._columns import Column, HostColumn
from headrace.pandas._dispatch import accelerates, rewrites, rows_of
from headrace.pandas._dtypes import FLOAT64, INT64
from headrace.pandas._labels import Labels
from headrace.pandas._methods.grouping import grouped_rows, keys_of
from headrace.pandas._relations import Relation, Scan
from headrace.pandas._session import require, session
from headrace.pandas._values import SortKey, Value, fold
from headrace.pandas._view import View, assemble, is_whole, require_flags

_GroupedRolling = getattr(window, "RollingGroupBy", None) or window.RollingGroupby  # renamed in pandas 3.1
_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint")


def _read_keys(windows: Any, scan: Scan) -> list[Value]:
    grouper = vars(windows).get("_grouper")
    keys = [] if grouper is None else keys_of(grouper)
    require(all(rows_of(key.series) == grouped_rows(windows) for key in keys), "the keys have another length")
    return [scan.read(key.source()) for key in keys]


def _clock(windows: Any, scan: Scan) -> Value:
    require(_dtypes.is_temporal(windows._on.dtype), f"the window is over {windows._on.dtype}")
    return scan.read(HostColumn(windows._on)).named(INT64)


def _span(windows: Any, scan: Scan) -> Span:
    if isinstance(windows, Expanding):
        return SO_FAR
    require(windows.step is None, "there is a step")
    reaches_back, stops_short = windows.closed in ("left", "both"), windows.closed in ("left", "neither")
    if (ticks := windows._win_freq_i8) is not None:
        require(not windows.center and is_whole(ticks) and 1 < ticks < 2**62, "the period is centred or too short")
        return Span(1 - ticks - reaches_back, -stops_short, _clock(windows, scan))
    require(is_whole(windows.window) and stops_short < windows.window < 2**62, "the window is not a number of rows")
    rows = int(windows.window)
    ahead = (rows - 1) // 2 if windows.center else 0
    return Span(ahead + 1 - rows - reaches_back, ahead - stops_short)


def _real(value: Value) -> Value:
    """pandas takes an infinite value for a missing one."""
    require(_dtypes.is_number(value.dtype), f"there is no arithmetic of {value.dtype}")
    number = value.cast(FLOAT64)
    return number.where(number.test("is_finite")) if value.dtype.kind == "f" else number


def _quantile_options(q: Any, interpolation: str = "linear") -> dict[str, Any]:
    require(_scalars.is_number(q) and 0 <= q <= 1 and interpolation in _INTERPOLATIONS, "the quantile is not supported")
    return {"fraction": float(q), "interpolation": Interpolation[interpolation.upper()]}


def _statistic(name: str, value: Value, span: Span, least: int, *args: Any, **options: Any) -> Value:
    if name in ("median", "quantile"):
        require(span is not SO_FAR and (name == "quantile" or not args), "the window grows without end")
        chosen = _quantile_options(*args, **options) if name == "quantile" else _quantile_options(0.5, "midpoint")
        return over(WindowKind.QUANTILE, _real(value), span, min_count=least, **chosen)
    ddof = options.pop("ddof", 1)
    require(not args and not options, "an argument is not supported")
    if name == "count":
        has_enough = over(WindowKind.LEN, span=span).test("ge", least)
        return over(WindowKind.COUNT, value, span).cast(FLOAT64).where(has_enough)
    if name not in ("var", "std"):
        return over(WindowKind[name.upper()], _real(value), span, min_count=least)
    require(is_whole(ddof) and 0 <= ddof < 2**31, "ddof is not a small whole number")
    variance = over(WindowKind.VAR, _real(value), span, min_count=max(least, ddof + 1), ddof=int(ddof))
    return variance if name == "var" else variance.call("sqrt")


def _exponential(name: str, windows: Any, value: Value, bias: bool = False) -> Value:
    require_flags(bias, windows.adjust, windows.ignore_na)
    require(windows.times is None and 0 < windows._com < 2**53, "the weights follow times, or do not decay")
    number = _real(value)
    if windows._com == 1 and not windows.adjust and not windows.ignore_na:
        number = number.only_if(number.is_present(), "pandas has a rule of its own for this gap")
    result = over(
        WindowKind.EWM_MEAN if name == "mean" else WindowKind.EWM_VAR,
        number,
        min_count=windows.min_periods if name == "mean" or bias else max(windows.min_periods, 2),
        fraction=1 / (1 + windows._com),
        ddof=int(not bias),
        skips_nulls=bool(windows.ignore_na),
        adjusts=bool(windows.adjust),
    )
    return result.call("sqrt") if name == "std" else result


def _grouped_labels(grouper: Any, index: Any, positions: Column) -> Any:
    taken = positions.values()
    rows = index.take(taken)
    rows = rows if isinstance(rows, pd.MultiIndex) else pd.MultiIndex.from_arrays([rows])
    codes = [*(each.take(taken) for each in grouper.codes), *rows.codes]
    names = [*grouper.names, *index.names]
    return pd.MultiIndex([*grouper.levels, *rows.levels], codes, names=names, verify_integrity=False)


def _group_after_group(windows: Any, scan: Scan, keys: list[Value], like: Any, results: list[Value]) -> Any:
    grouper, index = windows._grouper, windows.obj.index.view()
    require(windows._as_index and not {*grouper.names} & {*index.names} - {None}, "the keys are not new levels")
    has_group, position = fold("and", (key.is_present() for key in keys)), scan.position
    if len(keys) > 1 or not grouper.dropna:
        position = position.only_if(has_group, "a key is missing")
    require(grouper._sort or (len(keys) == 1 and not _dtypes.is_categorical(keys[0].dtype)), "the groups are unsorted")
    order = keys if grouper._sort else [over(WindowKind.MIN, scan.position, ALL)]
    rows: Relation = scan.within(keys, [*results, *order])
    rows = rows.filter(has_group) if len(keys) == 1 and grouper.dropna else rows
    positions, *columns = rows.sort([SortKey(value) for value in order]).run([position, *results])
    require(positions.rows, "there is no group")
    build = functools.partial(_grouped_labels, grouper, index, positions)
    return assemble(like, columns, Labels(build, [*grouper.names, *index.names]))


def _slide(windows: Any, scan: Scan, numeric_only: bool, compute: Any) -> Any:
    view, on, keys = View(windows.obj), windows.on, _read_keys(windows, scan)
    require(windows.method == "single" and not isinstance(on, pd.Index), "the window is over a table or an Index")
    require(not view.is_frame or (view.columns.is_unique and view.columns.nlevels == 1), "the labels are not plain")
    like = Rolling(view.sample, 1, on=on, selection=windows._selection).sum(numeric_only)
    labels = [] if not view.is_frame else list(like.columns) if like.ndim == 2 else [like.name]
    positions = [view.locate(label) for label in labels] if view.is_frame else [0]
    clock = view.locate(on) if on is not None and like.ndim == 2 else None
    if clock is not None:  # pandas puts that column back, by label, unless the index holds the same
        require(isinstance(view.index, pd.RangeIndex) and windows._on.dtype.kind in "mM", "the index may be the clock")
        require(on not in view.index_names, "the index has the clock's name")
    results = [
        scan.read(HostColumn(windows._on)) if position == clock else compute(scan.read(view.source(position)))
        for position in positions
    ]
    require(results, "there is no column")
    if keys:
        return _group_after_group(windows, scan, keys, like, results)
    return assemble(like, scan.run(results), view.same_rows())


@accelerates(
    (Rolling, Expanding), "count", "sum", "mean", "min", "max", "var", "std", "median", "quantile", size=grouped_rows
)
def _roll(name: str, windows: Any, *args: Any, numeric_only: bool = False, **options: Any) -> Any:
    scan = Scan()
    require("ddof" not in options or name in ("var", "std"), "ddof is not an argument")
    require(name != "median" or not options, "an argument is not supported")
    require(name != "quantile" or args or "q" in options, "no quantile is given")
    span, least = _span(windows, scan), windows.min_periods
    least = int(least if least is not None else windows.window or 0)
    return _slide(windows, scan, numeric_only, lambda value: _statistic(name, value, span, least, *args, **options))


@accelerates(ExponentialMovingWindow, "mean", "var", "std", size=grouped_rows)
def _smooth(name: str, windows: Any, *, numeric_only: bool = False, **options: Any) -> Any:
    require(name != "mean" or not options, "an argument is not supported")
    return _slide(windows, Scan(), numeric_only, lambda value: _exponential(name, windows, value, **options))


def _rises_in_each_group(windows: Any) -> bool:
    if windows._on.is_monotonic_increasing:
        return True
    with contextlib.suppress(Error):
        scan = Scan()
        clock = _clock(windows, scan)
        count = over(WindowKind.LEN, span=Span(0, 0, clock.only_if(clock.is_present(), "a time is missing")))
        scan.within(_read_keys(windows, scan), [count]).totals([aggregate(AggregateKind.MAX, count)])
        return True
    return False


@rewrites(_GroupedRolling, "_validate_datetimelike_monotonic")
def _validate(original: Any) -> Any:
    """pandas would form the groups on the host just to check this."""

    def wrapper(self: Any) -> None:
        if grouped_rows(self) < max(session.min_rows, 1) or self._on.hasnans or not _rises_in_each_group(self):
            original(self)

    return disguise(wrapper, original)
