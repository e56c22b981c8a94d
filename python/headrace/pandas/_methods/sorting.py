"""`sort_values`, `sort_index`, `nlargest` and `nsmallest`."""

import math
import operator
from typing import Any

import numpy as np
import pandas as pd
from pandas._libs import lib
from pandas.core.sorting import nargsort

from headrace._native import AggregateKind
from headrace._native_windows import WindowKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import Span, aggregate, over
from headrace.pandas._codes import source_for
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._dtypes import BOOL, INT64
from headrace.pandas._labels import Item
from headrace.pandas._methods.structure import choose_columns
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._selection import by_position, by_take, select, select_at
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, fold, literal
from headrace.pandas._view import View, as_list, is_down, is_flag, is_whole, require_flags

_PEEKED_ROWS = 1000


def _has_ties(source: Item) -> bool:
    """Most data that has them shows it in its first rows."""
    scan, (value,) = scan_of([source])
    counts = [aggregate(AggregateKind.COUNT, value), aggregate(AggregateKind.N_UNIQUE, value, value.is_present())]
    return any(operator.ne(*rows.totals(counts)) for rows in (scan.head(_PEEKED_ROWS), scan))


def is_in_order(scan: Scan, keys: list[SortKey]) -> bool:
    """Most data that is not shows it in its first rows."""
    misplaced = literal(False, BOOL)
    for value, descending, missing_last in reversed(keys):
        earlier = over(WindowKind.FIRST, value, Span(-1, -1))
        by_gap = (earlier if missing_last else value).is_missing()
        differs = value.test("gt" if descending else "lt", earlier).otherwise(by_gap)
        misplaced = misplaced.where(value.test("eq_missing", earlier), differs)
    misplaced &= scan.position.test("gt", 0)
    return not any(rows.counts([misplaced])[0] for rows in (scan.head(_PEEKED_ROWS), scan))


def _apart_from_missing(key: SortKey) -> SortKey:
    """Among several keys, pandas 3.1 puts missing floats first by making them equal to the first infinity."""
    value = key.value
    if not isinstance(value.dtype, np.dtype) or value.dtype.kind != "f":
        return key
    is_apart = value.test("ne", math.inf if key.descending else -math.inf)
    return key._replace(value=value.only_if(is_apart, "pandas may tie an infinity with the missing values"))


def sort_by(
    view: View,
    sources: list[Item],
    *,
    ascending: Any = True,
    kind: str = "quicksort",
    na_position: str = "last",
    ignore_index: bool = False,
    keeps_order: bool = False,
) -> Any:
    """If it `keeps_order`, even an unstable sort leaves rows that are already in order as they are."""
    directions = ascending if isinstance(ascending, list | tuple) else [ascending] * len(sources)
    require_flags(ignore_index, *directions)
    require(
        na_position in ("first", "last") and kind in ("quicksort", "heapsort", "stable", "mergesort"),
        "an option is not valid",
    )
    scan = Scan()
    keys = [
        SortKey(scan.read(source), not rises, na_position == "last")
        for source, rises in zip(sources, directions, strict=True)
    ]
    if len(keys) > 1 and na_position == "first":
        keys = list(map(_apart_from_missing, keys))
    # pandas' sorts by several keys, and Arrow's of text, are always stable.
    pick = None if ignore_index else by_take if view.is_frame else by_position
    is_stable = len(keys) > 1 or kind in ("stable", "mergesort") or _dtypes.is_text(sources[0].dtype)
    if (is_stable or keeps_order) and not ignore_index and is_in_order(scan, keys):
        return view.obj.copy(deep=False)
    if not is_stable and _has_ties(sources[0]):  # only NumPy knows how its sort orders them
        require(view.obj._headrace or view.width > 1, "only NumPy knows how its unstable sort orders ties")
        order = nargsort(sources[0].block().values, kind=kind, ascending=directions[0], na_position=na_position)
        is_unmoved = not ignore_index and lib.is_range_indexer(order, view.rows)
        return view.obj.copy(deep=False) if is_unmoved else select_at(view, source_for(order), pick)
    if not (is_stable or keeps_order or ignore_index) and is_in_order(scan, keys):
        return view.obj.copy(deep=False)
    return select(view, scan, scan.sort(keys), pick)


@accelerates(pd.DataFrame, "sort_values")
def _sort_frame(frame: Any, by: Any, **options: Any) -> Any:
    view = View(frame)
    require(options.pop("axis", 0) in (0, "index") and not isinstance(by, pd.Index), "columns are sorted")
    keys = as_list(by)
    require(keys and not any(view.has(key) and key in view.index_names for key in keys), "a key is ambiguous")
    require(all(view.has(key) or type(key) is str for key in keys), "a key is no column")
    sources = [
        view.source(view.locate(key)) if view.has(key) else view.row_labels.values(view.level_number(key))
        for key in keys
    ]
    return sort_by(view, sources, **_known(options))


@accelerates(pd.Series, "sort_values")
def _sort_series(series: Any, **options: Any) -> Any:
    view = View(series)
    return sort_by(view, view.sources, **_known(options))


@accelerates(BOTH, "sort_index")
def _sort_index(obj: Any, *, level: Any = None, axis: Any = 0, **options: Any) -> Any:
    view = View(obj)
    labels, options = view.row_labels, _known(options)
    if not is_down(axis):
        require(obj._headrace and view.is_frame, "the host has the columns")
        return choose_columns(obj, lambda draft: draft.sort_index(axis=1, level=level, **options))
    if len(labels.names) == 1:
        require(level is None and not (labels.is_on_host and isinstance(view.index, pd.RangeIndex)), "it is a range")
        key = labels.values(0)
        scan, (value,) = scan_of([key])
        require(not scan.counts([value.is_missing()])[0], "a label is missing")
        return sort_by(view, [key], keeps_order=not options.get("ignore_index"), **options)
    coded = labels.coded()
    require(all(each.entries.is_monotonic_increasing for each in coded), "a level is not in order")
    first = [] if level is None else list(map(view.level_number, as_list(level)))
    require(level is None or is_flag(options.get("ascending", True)), "levels have directions of their own")
    codes = [coded[at].codes for at in dict.fromkeys([*first, *range(len(coded))])]
    scan, values = scan_of(codes)
    require(
        not scan.counts([fold("least", (value.cast(INT64) for value in values)).test("lt", 0)])[0], "a label is missing"
    )
    return sort_by(view, codes, **options)


def _known(options: dict[str, Any]) -> dict[str, Any]:
    unknown = options.keys() - {"ascending", "kind", "na_position", "ignore_index"}
    require(not unknown, f"the argument {min(unknown, default='')} is not supported")
    return options


def _extremes(name: str, view: View, positions: list[int], n: int, keep: str) -> Any:
    require(is_whole(n) and n > 0 and keep == "first", "n is not positive, or later ties are kept")
    scan = Scan()
    values = [scan.read(view.source(position)) for position in positions]
    require(all(_dtypes.is_number(v.dtype) or _dtypes.is_temporal(v.dtype) for v in values), "a key is not a number")
    if len(values) > 1:
        values = [value.only_if(value.is_present(), "a key is missing") for value in values]
    rows = scan.sort([SortKey(value, descending=name == "nlargest") for value in values]).head(int(n))
    return select(view, scan, rows)


@accelerates(pd.DataFrame, "nlargest", "nsmallest")
def _extreme_rows(name: str, frame: Any, n: int, columns: Any, keep: str = "first") -> Any:
    view = View(frame)
    return _extremes(name, view, view.locate_all(columns), n, keep)


@accelerates(pd.Series, "nlargest", "nsmallest")
def _extreme_values(name: str, series: Any, n: int = 5, keep: str = "first") -> Any:
    return _extremes(name, View(series), [0], n, keep)
