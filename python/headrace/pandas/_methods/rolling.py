"""`rolling`, `expanding` and `ewm`, of a whole object or of its groups."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.window import Expanding, ExponentialMovingWindow, Rolling

from headrace.pandas import _dtypes
from headrace.pandas._codes import source_for
from headrace.pandas._columns import Column
from headrace.pandas._costs import FEW_COLUMNS, cells_of
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import FLOAT64, INT64
from headrace.pandas._labels import Labels, PrefixedLabels
from headrace.pandas._methods.grouping import Grouped
from headrace.pandas._methods.window_objects import clock_of, groups_of
from headrace.pandas._methods.window_statistics import STATISTICS, least_of, moving_moment, real, span_of, statistic_of
from headrace.pandas._relations import Relation, Scan, scan_of
from headrace.pandas._selection import by_take, carry_labels
from headrace.pandas._session import decline, require, session
from headrace.pandas._tracing.windows import of_each_window
from headrace.pandas._values import SortKey, Value, fold
from headrace.pandas._view import View, assemble, require_flags

Compute = Callable[[Value], Value]

# A function of windows may cost a copy of each row for every window that it is in.
_LONGEST_APPLIED, _MOST_COPIES = 256, 2**30


def _grouped_labels(grouped: Any, labels: Labels, positions: Column) -> Any:
    taken, grouper = positions.values(), grouped._grouper
    rows = labels.index().take(taken)
    rows = rows if isinstance(rows, pd.MultiIndex) else pd.MultiIndex.from_arrays([rows])
    codes = [*(each.take(taken) for each in grouper.codes), *rows.codes]
    names = [*grouper.names, *labels.names]
    return pd.MultiIndex([*grouper.levels, *rows.levels], codes, names=names, verify_integrity=False)


def group_after_group(group: Grouped, view: View, like: Any, results: list[Value], place: Value | None = None) -> Any:
    """Each row's label gets its group's keys before it. A `place` orders each group; rows with none are left out."""
    grouped, scan, keys = group.obj, group.scan, group.keys
    has_group, position = fold("and", (key.is_present() for key in keys)), scan.position
    if len(keys) > 1 or not grouped.dropna:
        position = position.only_if(has_group, "a key is missing")
    require(grouped.sort or (len(keys) == 1 and not _dtypes.is_categorical(keys[0].dtype)), "the groups are unsorted")
    order = [*group.order, place] if place else group.order
    rows: Relation = scan.within(keys, [*results, *order])
    rows = rows.filter(place.is_present()) if place else rows
    rows = rows.filter(has_group) if len(keys) == 1 and grouped.dropna else rows
    carried, finish = carry_labels(view, scan, by_take, as_level=True)
    positions, *columns = rows.sort([SortKey(value) for value in order]).run([position, *results, *keys, *carried])
    require(positions.rows, "there is no group")
    values, found, inner = np.split(np.array(columns), np.cumsum([len(results), len(keys)]))
    build = functools.partial(_grouped_labels, grouped, view.row_labels, positions)
    return assemble(like, list(values), PrefixedLabels(build, group.names, list(found), finish(list(inner))))


def _cells(windows: Any) -> int:
    return cells_of(windows.obj)


def _is_matrix(windows: Any) -> bool:
    obj = windows.obj
    if obj.ndim == 1 or obj.shape[1] <= FEW_COLUMNS or obj._headrace or windows._selection is not None:
        return False
    is_one_block = (
        len(obj._mgr.blocks) == 1 and obj._mgr.blocks[0].dtype == FLOAT64 and obj._mgr.blocks[0].mgr_locs.is_slice_like
    )
    return bool(is_one_block and obj._mgr.blocks[0].mgr_locs.as_slice.step == 1 and windows.on is None)


def _of_matrix(frame: Any, compute: Callable[[Value, Any], Value], other: Any = None) -> Any:
    """Its cells are one column, in the order of their memory, whose groups are the frame's columns."""
    matrix, (height, width) = frame._mgr.blocks[0].values, frame.shape
    by_rows = matrix.flags.f_contiguous
    scan, (value,) = scan_of([source_for(matrix.ravel("F" if by_rows else "C"))])
    quotient, rest = (scan.position.call(name, width if by_rows else height) for name in ("floor_divide", "modulo"))
    row, column = (quotient, rest) if by_rows else (rest, quotient)
    rows, paired = scan.looking_up(row, [other]) if other else (scan, [None])
    result = compute(value, paired[0])
    cells = rows.within([column], [result]).run([result])[0].block().values
    cells = cells.reshape(height, width) if by_rows else cells.reshape(width, height).T
    return pd.DataFrame(cells, frame.index.view(), frame.columns.view(), copy=False)


def _slide(windows: Any, numeric_only: bool, prepare: Callable[[Scan, Value | None], Compute]) -> Any:
    view, on, group = View(windows.obj), windows.on, groups_of(windows)
    require(view.rows >= session.min_rows, "the frame is short, and has several blocks")
    scan = group.scan if group else Scan()
    require(not view.is_frame or (view.columns.is_unique and view.columns.nlevels == 1), "the labels are not plain")
    clock = clock_of(windows, scan)
    require(windows._win_freq_i8 is None or (clock and _dtypes.is_temporal(clock.dtype)), "the window is over periods")
    compute = prepare(scan, clock.named(INT64) if clock and windows._win_freq_i8 else None)
    try:
        like = Rolling(view.sample, 1, on=on, selection=windows._selection).sum(numeric_only)
    except pd.errors.DataError:
        decline("a column is not of numbers")
    labels = [] if not view.is_frame else list(like.columns) if like.ndim == 2 else [like.name]
    positions = [view.locate(label) for label in labels] if view.is_frame else [0]
    kept = view.locate(on) if on is not None and like.ndim == 2 else None
    if clock and kept is not None:  # pandas puts that column back, by label, unless the index holds the same
        require(isinstance(view.index, pd.RangeIndex) and clock.dtype.kind in "mM", "the index may be the clock")
        require(on not in view.index_names, "the index has the clock's name")
    results = [clock if clock and at == kept else compute(scan.read(view.source(at))) for at in positions]
    require(results, "there is no column")
    if not group:
        return assemble(like, scan.run(results), view.same_rows())
    require(windows._as_index and group.view.rows == view.rows, "the keys are not levels")
    require(like.ndim == 1 or not {*group.names} & {*view.index_names} - {None}, "the keys are not new levels")
    return group_after_group(group, view, like, results)


@accelerates((Rolling, Expanding), *STATISTICS, size=_cells)
@accelerates(ExponentialMovingWindow, "mean", "var", "std", size=_cells)
def _roll(name: str, windows: Any, *args: Any, numeric_only: bool = False, **options: Any) -> Any:
    if _is_matrix(windows) and not groups_of(windows):
        compute = statistic_of(name, windows, None, *args, **options)
        return _of_matrix(windows.obj, lambda value, _: compute(value))
    return _slide(windows, numeric_only, lambda _, clock: statistic_of(name, windows, clock, *args, **options))


@accelerates((Rolling, Expanding), "cov", "corr", size=_cells)
def _roll_pair(name: str, windows: Any, other: Any, *, ddof: int = 1) -> Any:
    view = View(windows.obj)
    require(type(other) is pd.Series and not groups_of(windows), "the other is no Series, or there are groups")
    require(windows.on is None and windows._selection is None, "a column is chosen")
    paired = view.aligned(other)
    require(all(isinstance(each.dtype, np.dtype) for each in (paired.source(), view.source())), "a column is masked")
    if _is_matrix(windows):
        return _of_matrix(view.obj, lambda x, y: moving_moment(name, windows, None, x, y, ddof), paired.source())

    def prepare(scan: Scan, clock: Value | None) -> Compute:
        return lambda value: moving_moment(name, windows, clock, value, scan.read(paired.source()), ddof)

    result = _slide(windows, False, prepare)
    return result if view.is_frame else result.rename((view.sample + paired.sample).name)


@accelerates(Rolling, "apply", size=_cells)
def _apply_to_windows(windows: Any, func: Any, raw: bool = False) -> Any:
    require_flags(raw)
    require(windows.method == "single" and windows._win_freq_i8 is None, "the window is over a table, or of time")
    span, least = span_of(windows, None), least_of(windows)
    require(least > 0, "the function may get an empty window")
    require(windows.window <= min(_LONGEST_APPLIED, _MOST_COPIES // len(windows.obj)), "the windows are too long")
    return _slide(windows, False, lambda *_: lambda value: of_each_window(func, real(value), span, least, raw=raw))
