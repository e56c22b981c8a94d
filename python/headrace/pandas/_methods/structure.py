"""Calls that only rearrange columns or labels. They leave a withheld result on the device, and compute nothing."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable, is_scalar
from pandas.core.internals import BlockManager, SingleBlockManager

from headrace._errors import Error
from headrace.pandas import _blocks, _withheld
from headrace.pandas._callers import disguise
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import BOTH, accelerates, rewrites, rows_of
from headrace.pandas._labels import FlatLabels, Labels
from headrace.pandas._session import decline, require
from headrace.pandas._view import View, assemble, is_whole, publish, require_flags
from headrace.pandas._withheld import stand_in, state_of


def on_stand_in(obj: Any, call: Callable[[Any], Any]) -> Any:
    manager, labels = state_of(obj)
    return publish(call(stand_in(obj, manager)), labels)


def choose_columns(frame: Any, choose: Callable[[Any], Any]) -> Any:
    def call(draft: Any) -> Any:
        if (result := choose(draft)).ndim == 2:
            result._mgr = _blocks.after_choosing(draft._mgr, result._mgr, choose)
        return result

    return on_stand_in(frame, call)


def _when(accepts: Callable[[tuple[Any, ...], dict[str, Any]], bool], run: Any = on_stand_in) -> Callable[[Any], Any]:
    def make(original: Any) -> Any:
        def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self._headrace is None or not accepts(args, kwargs):
                return original(self, *args, **kwargs)
            return run(self, lambda draft: original(draft, *args, **kwargs))

        return disguise(wrapper, original)

    return make


@rewrites(BOTH, "copy")
def _copy(original: Any) -> Any:
    def of_stand_in(draft: Any, deep: bool) -> Any:
        if (result := original(draft, deep)).ndim == 2 and deep:
            result._mgr = _blocks.after_copying(result._mgr)
        return result

    def copy(self: Any, deep: bool = True) -> Any:
        if self._headrace is None:
            return original(self, deep)
        return on_stand_in(self, lambda draft: of_stand_in(draft, deep))

    return disguise(copy, original)


def _names_only_columns(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    if kwargs.get("axis") in (1, "columns") and len(args) == 1:
        return kwargs.keys() <= {"axis", "errors"}
    return not args and "columns" in kwargs and kwargs.keys() <= {"columns", "errors"}


def _gives_a_name(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return len(args) == 1 and not kwargs and is_scalar(args[0])


rewrites(pd.Series, "to_frame")(_when(lambda args, kwargs: True))
rewrites(pd.Series, "rename")(_when(_gives_a_name))
rewrites(pd.DataFrame, "rename")(_when(_names_only_columns))
rewrites(pd.DataFrame, "drop")(_when(_names_only_columns, choose_columns))


def _edit(frame: Any, change: Callable[[Any], None], change_model: Callable[[Any], None] | None) -> None:
    """Changes the columns of a stand-in, which then takes the frame's place. A change that may split a block needs a
    `change_model` too, for a frame of one row."""
    manager, labels = state_of(frame)
    draft = stand_in(frame, BlockManager(manager.blocks, list(manager.axes), verify_integrity=False))
    change(draft)
    if change_model:
        draft._mgr = _blocks.after_choosing(manager, draft._mgr, lambda model: change_model(model) or model)
    _withheld.hold(frame, draft._mgr, labels)


def _assignable(frame: Any, key: Any, value: Any) -> Any:
    """What to assign to the frame's stand-in, or None if the call needs the host."""
    columns = frame.columns
    if type(frame) is not pd.DataFrame or not is_hashable(key) or columns.nlevels > 1 or not columns.is_unique:
        return None
    if type(value) is not pd.Series:
        return value if is_scalar(value) or type(value) in (np.ndarray, list) else None
    try:
        view = View(frame)
        manager = view.aligned(value).manager
    except Error:
        return None
    block = _blocks.block_of(_blocks.source_of(manager, 0), manager.blocks[0].mgr_locs, 1)
    return stand_in(value, SingleBlockManager(block, view.manager.axes[-1]))


@rewrites(pd.DataFrame, "_set_item")
def _set_item(original: Any) -> Any:
    """`__setitem__` itself is left alone, since it counts references to find chained assignments."""

    def wrapper(self: Any, key: Any, value: Any) -> None:
        is_withheld = self._headrace or (type(value) is pd.Series and value._headrace)
        column = _assignable(self, key, value) if is_withheld else None
        if column is None:
            original(self, key, value)
        else:
            replace = (lambda model: original(model, key, 0)) if key in self.columns else None
            _edit(self, lambda draft: original(draft, key, column), replace)

    return disguise(wrapper, original)


@rewrites(pd.DataFrame, "__delitem__")
def _delete_item(original: Any) -> Any:
    def wrapper(self: Any, key: Any) -> None:
        if self._headrace is None:
            original(self, key)
        else:
            delete = functools.partial(original, key=key)
            _edit(self, delete, delete)

    return disguise(wrapper, original)


def _withheld_rows(obj: Any) -> int:
    """These calls gain nothing on data that the host has."""
    return -1 if obj._headrace is None else rows_of(obj)


@accelerates(BOTH, "reset_index", size=_withheld_rows)
def _reset_index(obj: Any, *, drop: bool = False, **naming: Any) -> Any:
    view = View(obj)
    require_flags(drop)
    require(naming.keys() <= {"name", "names"}, "only a whole index is reset")
    kept = [view.source(position) for position in view.positions]
    if drop:
        return assemble(view.sample.reset_index(drop=True, **naming), kept)
    if view.labels and view.labels.levels:
        levels = [level.column for level in view.labels.levels]
        index = pd.MultiIndex.from_arrays([[0]] * len(levels), names=view.index_names)
        index = index if len(levels) > 1 else index.get_level_values(0)
        return assemble(view.sample.set_axis(index).reset_index(**naming), [*levels, *kept])
    inserted = view.index.set_names(range(view.index.nlevels)).to_frame(index=False)
    require(object not in list(inserted.dtypes), "pandas infers the type of objects")
    like = view.sample.set_axis(view.index[:1]).reset_index(**naming)
    return assemble(like, [*(_blocks.source_of(inserted._mgr, i) for i in range(inserted.shape[1])), *kept])


@accelerates(pd.DataFrame, "set_index", size=_withheld_rows)
def _set_index(frame: Any, keys: Any) -> Any:
    view = View(frame)
    key = view.locate(keys[0] if isinstance(keys, list) and len(keys) == 1 else keys)
    column = view.source(key)
    if not isinstance(column, Column) or column.dtype.kind in "iu":
        decline("the labels are on the host, or might form a range")
    like = view.sample.set_index(keys)
    kept = [view.source(position) for position in view.positions if position != key]
    require(kept, "no column is left")
    return assemble(like, kept, FlatLabels(like.index.name, column))


def _slice_labels(view: View, first: int, rows: int) -> Any:
    if view.labels and (level := view.labels.flat()):
        return FlatLabels(level.name, level.column.slice(first, rows))
    labels, names = view.labels, view.index_names
    if labels:
        return Labels(lambda: labels.index()[first : first + rows], names)
    return view.index[first : first + rows]


def rows_between(view: View, first: int, rows: int) -> list[Any]:
    """Of each column, as `assemble` takes them."""
    return [
        item.slice(first, rows) if isinstance(item, Column) else item.block().values[first : first + rows].copy()
        for item in map(view.source, view.positions)
    ]


@accelerates(BOTH, "head", "tail", size=_withheld_rows)
def _end(name: str, obj: Any, n: int = 5) -> Any:
    view = View(obj)
    require(is_whole(n) and n > 0, "n is not positive")
    rows = min(int(n), view.rows)
    first = 0 if name == "head" else view.rows - rows
    return assemble(getattr(view.sample, name)(), rows_between(view, first, rows), _slice_labels(view, first, rows))
