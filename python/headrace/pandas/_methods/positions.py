"""Rows by their positions: `head`, `tail`, `iloc` and `take`."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.indexing import _iLocIndexer

from headrace.pandas import _withheld
from headrace.pandas._callers import disguise, is_on_host
from headrace.pandas._codes import source_for
from headrace.pandas._columns import Column, HostColumn, Window
from headrace.pandas._dispatch import BOTH, accelerates, rewrites, route, withheld_rows
from headrace.pandas._labels import Coded, FlatLabels, Item, Labels, MultiLabels
from headrace.pandas._methods.structure import choose_columns
from headrace.pandas._selection import select_at
from headrace.pandas._session import require
from headrace.pandas._view import View, assemble, is_down, is_whole

_ALL = slice(None)


def _part(item: Item, first: int, rows: int) -> Column:
    if isinstance(item, Column) and not item.is_downloaded():
        return item.slice(first, rows)
    return Column.copy_of(item.block().values[first : first + rows].copy())


def _labels_between(view: View, first: int, rows: int) -> Any:
    labels, names = view.labels, view.index_names
    if labels is None:
        return view.index[first : first + rows]
    if flat := labels.flat():
        return FlatLabels(names[0], _part(flat, first, rows))
    if labels.has_codes():
        return MultiLabels(names, lambda: [Coded(_part(codes, first, rows), each) for codes, each in labels.coded()])
    return Labels(lambda: labels.index()[first : first + rows], names)


def copy_of_rows(view: View, first: int, rows: int) -> Any:
    items = [
        _part(item, first, rows) if isinstance(item, Column) else item.block().values[first : first + rows].copy()
        for item in view.sources
    ]
    return assemble(view.sample.head(), items, _labels_between(view, first, rows))


@accelerates(BOTH, "head", "tail", size=withheld_rows)
def _end(name: str, obj: Any, n: int = 5) -> Any:
    view = View(obj)
    require(is_whole(n) and n > 0, "n is not positive")
    rows = min(int(n), view.rows)
    return copy_of_rows(view, 0 if name == "head" else view.rows - rows, rows)


def _view_of_rows(view: View, wanted: slice) -> Any:
    """It stays withheld however few they are, since the host would need the whole of each column to share it."""
    require(all(end is None or is_whole(end) for end in (wanted.start, wanted.stop)), "an end is no integer")
    first, end, step = wanted.indices(view.rows)
    require(step == 1 and end > first, "the rows are none, or have a step")
    windows = iter(Window.of_each([item for item in view.sources if isinstance(item, Column)], first, end - first))
    blocks: dict[int, Any] = {}
    items: list[Item] = []
    for item in view.sources:
        if isinstance(item, Column):
            items.append(next(windows))
        else:
            block = blocks.setdefault(id(item.siblings), item.siblings.slice_block_rows(slice(first, end)))
            items.append(HostColumn(block, item.position))
    return assemble(view.obj, items, _labels_between(view, first, end - first), stays_withheld=True)


@accelerates(BOTH, "take", size=withheld_rows)
def _take(obj: Any, indices: Any, axis: Any = 0) -> Any:
    view, positions = View(obj), np.asarray(indices)
    require(is_down(axis) and positions.ndim == 1 and positions.dtype.kind == "i", "the positions are not of rows")
    require(len(positions) and -view.rows <= positions.min() and positions.max() < view.rows, "a row is not there")
    require(len(positions) != view.rows or (np.diff(positions[:1000]) != 1).any(), "pandas may share the columns")
    return select_at(view, source_for(positions.astype(np.int64) % view.rows))


def _by_position(indexer: Any, key: Any) -> Any:
    obj = indexer.obj
    require(indexer.axis is None, "an axis is given")
    if type(key) is tuple:
        require(obj.ndim == len(key) == 2, "the key is not of rows and columns")
        key, columns = key
        require(is_whole(columns) or type(columns) in (slice, list), "the columns are not given by position")
        obj = choose_columns(obj, lambda draft: draft.iloc[:, columns])
        if obj._headrace is None or (type(key) is slice and key == _ALL):
            return obj.iloc[key]
    view = View(obj)
    if type(key) is slice:
        return _view_of_rows(view, key)
    if not is_whole(key):
        require(type(key) in (list, np.ndarray), "the rows are not given by position")
        return _take(obj, key)
    require(-view.rows <= key < view.rows, "the row is not there")
    is_one_block = view.is_frame and len(view.sample._mgr.blocks) == 1
    require(not is_one_block, "pandas gives a view of the frame's memory")
    if not view.is_frame:
        return _part(view.source(), key % view.rows, 1).scalar()
    return _withheld.download(copy_of_rows(view, key % view.rows, 1)).iloc[0]


@rewrites(_iLocIndexer, "__getitem__")
def _iloc(original: Any) -> Any:
    def __getitem__(self: Any, key: Any) -> Any:
        if self.obj._headrace is None or is_on_host(caller := sys._getframe(1)):
            return original(self, key)
        return route("iloc", caller, original, _by_position, (self, key), {})

    return disguise(__getitem__, original)


def _rows_of_slice(obj: Any, key: slice) -> Any:
    return _view_of_rows(View(obj), key)


@rewrites(pd.DataFrame, "_getitem_slice")
def _sliced(original: Any) -> Any:
    def _getitem_slice(self: Any, key: slice) -> Any:
        if self._headrace is None:
            return original(self, key)
        return route("DataFrame[slice]", sys._getframe(1), original, _rows_of_slice, (self, key), {})

    return disguise(_getitem_slice, original)
