"""Putting columns into a frame, and values into a column, where either side is withheld."""

import contextlib
import functools
import sys
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable, is_scalar
from pandas.core.indexing import _LocIndexer
from pandas.core.internals import SingleBlockManager

from headrace._errors import Error
from headrace.pandas import _blocks, _dtypes, _scalars, _withheld
from headrace.pandas._callers import blames_the_user, disguise, is_on_host
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import rewrites, route
from headrace.pandas._labels import Item
from headrace.pandas._methods.alignment import reindexed
from headrace.pandas._methods.operators import require_condition
from headrace.pandas._methods.rows import is_mask
from headrace.pandas._methods.structure import edit
from headrace.pandas._origins import column_behind
from headrace.pandas._relations import Scan, counting, run_with_gaps
from headrace.pandas._session import require, session
from headrace.pandas._values import Value
from headrace.pandas._view import View, assemble, is_whole, series_of


def _repeated(scalar: Any, rows: int) -> Column:
    dtype = pd.Series(scalar, index=[0]).dtype
    require(_dtypes.is_supported(dtype), f"the column would be of {dtype}")
    return counting(rows)[0].run([_scalars.held_by(dtype, scalar)])[0]


def _on_rows_of(view: View, series: Any) -> Item:
    other = View(series)
    return other.source() if view.has_rows_of(other) else reindexed(other, view)[0]


def _column_for(view: View, value: Any) -> Item | None:
    if type(value) is pd.Series:
        return _on_rows_of(view, value)
    if is_scalar(value):
        return _repeated(value, view.rows)
    return column_behind(value) if type(value) is np.ndarray and value.shape == (view.rows,) else None


def _assignable(frame: Any, key: Any, value: Any) -> Any:
    """What to assign to the frame's stand-in, or None if the call needs the host."""
    columns = frame.columns
    if type(frame) is not pd.DataFrame or not is_hashable(key) or columns.nlevels > 1 or not columns.is_unique:
        return None
    with contextlib.suppress(Error):
        view = View(frame)
        if column := _column_for(view, value):
            block = _blocks.block_of(column, _blocks.whole(view.rows), 1)
            manager = SingleBlockManager(block, view.manager.axes[-1])
            return pd.Series._from_mgr(manager, manager.axes)
    return value if is_scalar(value) or type(value) in (np.ndarray, list) else None


def _meets_the_device(frame: Any, value: Any) -> bool:
    if frame._headrace or (type(value) is pd.Series and value._headrace):
        return True
    return type(value) is np.ndarray and value.size >= session.min_rows


@rewrites(pd.DataFrame, "_set_item")
def _set_item(original: Any) -> Any:
    """`__setitem__` itself is left alone, since it counts references to find chained assignments."""

    def wrapper(self: Any, key: Any, value: Any) -> None:
        column = _assignable(self, key, value) if _meets_the_device(self, value) else None
        if column is None:
            original(self, key, value)
        else:
            replace = (lambda model: original(model, key, 0)) if key in self.columns else None
            edit(self, lambda draft: original(draft, key, column), replace)

    return disguise(wrapper, original)


@rewrites(pd.DataFrame, "insert")
def _insert(original: Any) -> Any:
    def insert(self: Any, loc: Any, column: Any, value: Any, *args: Any, **kwargs: Any) -> None:
        given = _assignable(self, column, value) if is_whole(loc) and _meets_the_device(self, value) else None
        if given is None:
            original(self, loc, column, value, *args, **kwargs)
        else:
            edit(self, lambda draft: original(draft, loc, column, given, *args, **kwargs), None)

    return disguise(insert, original)


def _written(view: View, scan: Scan, value: Any, dtype: Any) -> Value:
    if is_scalar(value):
        return _scalars.held_by(dtype, value)
    require(type(value) is pd.Series and _dtypes.is_same(value.dtype, dtype), "the values are of another dtype")
    return scan.read(_on_rows_of(view, value))


def _write_where(indexer: Any, key: Any, value: Any) -> None:
    frame, (mask, label) = indexer.obj, key
    view, scan = View(frame), Scan()
    require(indexer.axis is None and view.is_frame and len(view.index_names) == 1, "the tuple may name levels")
    require(type(label) is str and view.columns.nlevels == 1, "the column is not given by name")
    chosen = require_condition(scan.read(view.aligned(mask).source()))
    if not view.has(label):
        dtype = _dtypes.TEXT if type(value) is str else _dtypes.FLOAT64
        require(
            not pd.api.types.is_bool(value) and scan.counts([chosen])[0] not in (0, view.rows), "the dtype may differ"
        )
        (column,) = scan.run([_written(view, scan, value, dtype).where(chosen)])
        frame[label] = series_of(column, view.same_rows())
        return
    position = view.locate(label)
    source, items = view.source(position), view.sources
    require(isinstance(source, Column) and not source.is_downloaded(), "the host has the column")
    written = _written(view, scan, value, source.dtype)
    if not _dtypes.holds_missing(source.dtype):
        require(_dtypes.is_same(written.dtype, source.dtype), "a value is missing")
        written = written.only_if(written.is_present() | ~chosen, "a value is missing")
    (items[position],) = run_with_gaps(scan, [written.where(chosen, scan.read(source))], [False])
    _withheld.hold(frame, *_withheld.state_of(assemble(frame, items, view.same_rows())))


@rewrites(_LocIndexer, "__setitem__")
def _set_located(original: Any) -> Any:
    original = functools.update_wrapper(blames_the_user(original), original)

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        is_masked = self.obj._headrace and type(key) is tuple and len(key) == 2 and type(key[0]) is pd.Series
        # With fewer references the frame is a temporary, of which pandas warns.
        if is_masked and is_mask(key[0]) and sys.getrefcount(self.obj) > 2 and not is_on_host(sys._getframe(1)):
            route("loc[mask] =", sys._getframe(1), original, _write_where, (self, key, value), {})
        else:
            original(self, key, value)

    return disguise(__setitem__, original)
