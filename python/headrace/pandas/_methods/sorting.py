"""`sort_values`, `nlargest` and `nsmallest`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from headrace._native import AggregateKind
from headrace._native_windows import WindowKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import Span, aggregate, over
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import BOOL
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._selection import by_position, by_take, select
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, literal
from headrace.pandas._view import View, is_whole, require_flags

_PEEKED_ROWS = 1000


def _require_no_ties(view: View, position: int) -> None:
    scan, (value,) = scan_of([view.source(position)])
    counts = [aggregate(AggregateKind.COUNT, value), aggregate(AggregateKind.N_UNIQUE, value, value.is_present())]
    values, distinct = scan.totals(counts)
    require(values == distinct, 'only NumPy knows how its unstable sort orders ties; pass kind="stable"')


def _is_in_order(scan: Scan, keys: list[SortKey]) -> bool:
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


def _sort(
    view: View,
    positions: list[int],
    *,
    ascending: Any = True,
    kind: str = "quicksort",
    na_position: str = "last",
    ignore_index: bool = False,
) -> Any:
    directions = ascending if isinstance(ascending, list | tuple) else [ascending] * len(positions)
    require_flags(ignore_index, *directions)
    require(
        na_position in ("first", "last") and kind in ("quicksort", "heapsort", "stable", "mergesort"),
        "an option is not valid",
    )
    scan = Scan()
    keys = [
        SortKey(scan.read(view.source(position)), not rises, na_position == "last")
        for position, rises in zip(positions, directions, strict=True)
    ]
    if len(keys) > 1 and na_position == "first":
        keys = list(map(_apart_from_missing, keys))
    # pandas' sorts by several keys, and Arrow's of text, are always stable.
    if len(keys) == 1 and kind in ("quicksort", "heapsort") and not _dtypes.is_text(keys[0].value.dtype):
        _require_no_ties(view, positions[0])
    if not ignore_index and _is_in_order(scan, keys):
        return view.obj.copy(deep=False)
    return select(view, scan, scan.sort(keys), None if ignore_index else by_take if view.is_frame else by_position)


@accelerates(pd.DataFrame, "sort_values")
def _sort_frame(frame: Any, by: Any, **options: Any) -> Any:
    view = View(frame)
    require(options.pop("axis", 0) in (0, "index") and not isinstance(by, pd.Index), "columns are sorted")
    positions = view.locate_all(by)
    require(not any(view.columns[position] in view.index_names for position in positions), "a key is ambiguous")
    return _sort(view, positions, **_known(options))


@accelerates(pd.Series, "sort_values")
def _sort_series(series: Any, **options: Any) -> Any:
    return _sort(View(series), [0], **_known(options))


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
