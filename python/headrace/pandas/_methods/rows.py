"""Choosing rows by a mask, by their missing values or by their duplicates; and `[]`, which also chooses columns."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.indexing import _LocIndexer

from headrace._native import AggregateKind, Keep
from headrace.pandas._across_rows import aggregate
from headrace.pandas._callers import disguise, is_on_host
from headrace.pandas._dispatch import BOTH, accelerates, rewrites, route, rows_of
from headrace.pandas._methods.alignment import rows_labelled
from headrace.pandas._methods.operators import read_all, require_condition
from headrace.pandas._methods.structure import choose_columns
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._selection import Picker, by_mask, by_take, select_in_order
from headrace.pandas._session import require, session
from headrace.pandas._values import Value, how_many
from headrace.pandas._view import View, assemble, is_whole, require_flags

_KEEP = {"first": Keep.FIRST, "last": Keep.LAST, False: Keep.NONE}


def is_mask(key: Any) -> bool:
    return type(key) in (pd.Series, np.ndarray) and key.dtype.kind == "b" and key.ndim == 1


def _masked_rows(obj: Any, mask: Any, pick: Picker) -> Any:
    view, scan = View(obj), Scan()
    source = view.aligned(mask) if isinstance(mask, pd.Series) else View(pd.Series(mask))
    require(source.rows == view.rows, "the mask has another length")
    return select_in_order(view, scan, scan.filter(require_condition(scan.read(source.source()))), pick)


def _names_columns(frame: Any, key: Any) -> bool:
    labels = list(key) if type(key) in (list, pd.Index) else [key]
    return bool(labels) and all(type(label) in (str, int, tuple) and label in frame.columns for label in labels)


@rewrites(pd.DataFrame, "__getitem__")
def _frame_item(original: Any) -> Any:
    handler = functools.partial(_masked_rows, pick=by_take)

    def wrapper(self: Any, key: Any) -> Any:
        if self._headrace is None:
            if type(key) is str:
                # Going straight to the column pays for this wrapper, and for the gate, in a loop over scalars.
                columns = self._mgr.axes[0]
                try:
                    position = (
                        columns.get_loc(key) if type(columns) is pd.Index and type(self) is pd.DataFrame else None
                    )
                except (KeyError, pd.errors.InvalidIndexError):
                    position = None
                return self._ixs(position, axis=1) if type(position) is int else original(self, key)
        elif _names_columns(self, key):
            return choose_columns(self, lambda draft: original(draft, key))
        if is_mask(key) and rows_of(self) >= session.min_rows and not is_on_host(caller := sys._getframe(1)):
            return route("DataFrame[mask]", caller, original, handler, (self, key), {})
        return original(self, key)

    return disguise(wrapper, original)


def _for_masks(
    name: str, handler: Any, subject: Callable[[Any], Any], takes: Callable[[Any, Any], bool]
) -> Callable[[Any], Any]:
    """Scalar keys are common, and must stay quick."""

    def make(original: Any) -> Any:
        def wrapper(self: Any, key: Any) -> Any:
            if type(key) is int or not takes(subject(self), key[0] if type(key) is tuple and key else key):
                return original(self, key)
            if rows_of(subject(self)) < session.min_rows or is_on_host(caller := sys._getframe(1)):
                return original(self, key)
            return route(name, caller, original, handler, (self, key), {})

        return disguise(wrapper, original)

    return make


def _series_rows(series: Any, key: Any) -> Any:
    require(type(key) is not tuple, "the key is a tuple")
    return _masked_rows(series, key, by_mask)


def _located_rows(indexer: Any, key: Any) -> Any:
    obj = indexer.obj
    require(indexer.axis is None, "an axis is given")
    if type(key) is tuple:
        require(len(key) == 2 and obj.ndim == 2 and obj.columns.nlevels == 1, "the key is not of rows and columns")
        require(len(View(obj).index_names) == 1, "the tuple may name levels")
        key, columns = key
        if not (isinstance(columns, slice) and columns == slice(None)):
            require(_names_columns(obj, columns) and obj.columns.is_unique, "the columns are not given by name")
            obj = obj[columns]
    if type(key) is slice:
        return obj.copy(deep=False)
    return _masked_rows(obj, key, by_take) if is_mask(key) else rows_labelled(obj, key)


def _locates_rows(obj: Any, key: Any) -> bool:
    if type(key) is slice:
        return obj._headrace is not None and key.start is key.stop is key.step is None
    return is_mask(key) or (type(key) is pd.Series and obj._headrace is not None)


rewrites(pd.Series, "__getitem__")(
    _for_masks("Series[mask]", _series_rows, lambda series: series, lambda _, key: is_mask(key))
)


@rewrites(_LocIndexer, "_getitem_tuple")
def _columns_first(original: Any) -> Any:
    """So that pandas downloads only those. One row is left alone, since its dtype may depend on the others."""

    def _getitem_tuple(self: Any, tup: tuple[Any, ...]) -> Any:
        frame = self.obj
        is_flat = frame._headrace and frame.ndim == len(tup) == 2 and self.axis is None and frame.columns.nlevels == 1
        if is_flat and frame.columns.is_unique and frame.index.nlevels == 1 and _names_columns(frame, tup[1]):
            rows, columns = tup
            if isinstance(rows, slice | list | np.ndarray | pd.Index | pd.Series):
                is_one = type(columns) not in (list, pd.Index)
                return frame[columns].loc[rows] if is_one else original(frame[columns].loc, (rows, slice(None)))
        return original(self, tup)

    return disguise(_getitem_tuple, original)


rewrites(_LocIndexer, "__getitem__")(_for_masks("loc[mask]", _located_rows, lambda indexer: indexer.obj, _locates_rows))


def _chosen(view: View, scan: Scan, subset: Any) -> list[Value]:
    if subset is None:
        return read_all(view, scan)
    require(not isinstance(subset, tuple), "a tuple may be one label or several")
    return [scan.read(view.source(position)) for position in view.locate_all(subset)]


@accelerates(BOTH, "dropna")
def _drop_missing(obj: Any, *, ignore_index: bool = False, **options: Any) -> Any:
    view, scan = View(obj), Scan()
    view.sample.dropna(ignore_index=ignore_index, **options)
    require_flags(ignore_index)
    if options.get("axis", 0) not in (0, "index"):
        require(not ignore_index and "subset" not in options, "the rows are chosen or numbered afresh")
        counts = scan.counts([value.is_present() for value in read_all(view, scan)])
        least = options.get("thresh", 1 if options.get("how") == "all" else view.rows)
        return choose_columns(obj, lambda draft: draft.take(np.flatnonzero(np.array(counts) >= least), axis=1))
    values = _chosen(view, scan, options.get("subset"))
    least = options.get("thresh", 1 if options.get("how") == "all" else len(values))
    require(is_whole(least), "thresh is not a whole number")
    kept = how_many(value.is_present() for value in values).test("ge", least)
    return select_in_order(
        view, scan, scan.filter(kept), None if ignore_index else by_take if view.is_frame else by_mask
    )


def _keep(keep: Any) -> Keep:
    require(keep is False or keep in ("first", "last"), f"keep={keep!r} is not supported")
    return _KEEP[keep]


@accelerates(pd.DataFrame, "drop_duplicates")
def _drop_duplicates(obj: Any, subset: Any = None, *, keep: Any = "first", ignore_index: bool = False) -> Any:
    view, scan = View(obj), Scan()
    require_flags(ignore_index)
    rows = scan.unique(_chosen(view, scan, subset), _keep(keep))
    return select_in_order(view, scan, rows, None if ignore_index else by_take if view.is_frame else by_mask)


@accelerates(pd.Series, "drop_duplicates")
def _drop_duplicate_values(series: Any, *, keep: Any = "first", ignore_index: bool = False) -> Any:
    return _drop_duplicates(series, keep=keep, ignore_index=ignore_index)


@accelerates(pd.DataFrame, "duplicated")
def _duplicated(obj: Any, subset: Any = None, keep: Any = "first") -> Any:
    view, scan = View(obj), Scan()
    keys, kept = _chosen(view, scan, subset), _keep(keep)
    like = view.sample.duplicated(keep=keep, **({"subset": subset} if view.is_frame else {}))
    first, last = (aggregate(kind, scan.position) for kind in (AggregateKind.MIN, AggregateKind.MAX))
    repeats = (
        first.test("ne", last) if kept == Keep.NONE else scan.position.test("ne", first if kept == Keep.FIRST else last)
    )
    return assemble(like, scan.within(keys, [repeats]).run([repeats]), view.same_rows())


@accelerates(pd.Series, "duplicated")
def _duplicated_values(series: Any, keep: Any = "first") -> Any:
    return _duplicated(series, keep=keep)


@accelerates(pd.Series, "unique")
def _unique(series: Any) -> Any:
    view = View(series)
    scan, values = scan_of([view.source()])
    groups, keys, _ = scan.group(values, [], ordered=True)
    return groups.run(keys)[0].values()
