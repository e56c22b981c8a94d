"""Results that are some of an object's rows, in some order, with their labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from headrace._native import JoinKind, JoinOrder
from headrace.pandas import _dtypes
from headrace.pandas._columns import Column, Source, as_text
from headrace.pandas._labels import Coded, FlatLabels, Labels, MultiLabels, RowsOfRange
from headrace.pandas._relations import Relation, Scan, scan_of
from headrace.pandas._values import Value
from headrace.pandas._view import View, assemble

# pandas indexes its labels in several ways, which differ in whether a frequency survives.
Picker = Callable[[Any, Any], Any]


def by_take(index: Any, positions: Any) -> Any:
    return index.take(positions)


def by_position(index: Any, positions: Any) -> Any:
    in_order = len(positions) == len(index) and bool((np.diff(positions) == 1).all())
    return index if in_order else index[positions]


def by_mask(index: Any, positions: Any) -> Any:
    mask = np.zeros(len(index), bool)
    mask[positions] = True
    return index[mask]


def carry_labels(
    view: View, scan: Scan, pick: Picker, *, as_level: bool = False
) -> tuple[list[Value], Callable[[list[Column]], Labels]]:
    """The values that must travel with the rows, and what makes labels of them afterwards. Labels that have served
    `as_level` of a MultiIndex are no range, and have no frequency."""
    labels = view.row_labels
    names = labels.names
    if flat := labels.values(0) if as_level and len(names) == 1 else labels.flat():
        return [scan.read(flat)], lambda columns: FlatLabels(names[0], columns[0])
    if labels.has_codes():
        coded = labels.coded()
        entries = [level.entries for level in coded]
        return [scan.read(level.codes) for level in coded], lambda columns: MultiLabels(
            names, lambda: list(map(Coded, columns, entries))
        )
    index = labels.index() if labels.is_on_host or isinstance(labels, RowsOfRange) else None
    if isinstance(index, pd.RangeIndex):
        label = scan.position.call("multiply", index.step).call("add", index.start)
        return [label], lambda columns: RowsOfRange(index, columns[0])
    levels = [labels.values(0)] if isinstance(index, pd.DatetimeIndex) else labels.levels
    levels = levels if all(_dtypes.is_supported(level.dtype) for level in levels) else []

    def finish(columns: list[Column]) -> Labels:
        return Labels(lambda: pick(labels.index(), columns[0].values()), names, columns[1:])

    return [scan.position, *map(scan.read, levels)], finish


def select(view: View, scan: Scan, rows: Relation, pick: Picker | None = by_take) -> Any:
    """The rows of `rows`, which is made from `scan`. With no `pick` they are numbered afresh."""
    chosen = view.positions
    sources = list(map(as_text, view.sources))
    moved = [position for position in chosen if _dtypes.is_supported(sources[position].dtype)]
    values = [scan.read(sources[position]).named(view.dtype(position)) for position in moved]
    carried, finish = carry_labels(view, scan, pick) if pick else ([], None)
    takes = [scan.position] if len(moved) < len(chosen) else []
    columns = rows.run([*values, *takes, *carried])
    items = dict(zip(moved, columns, strict=False))
    for position in chosen:
        if position not in items:  # such as Python objects, which pandas moves itself
            items[position] = view.source(position).block().values.take(columns[len(moved)].values())
    labels = finish(columns[len(moved) + len(takes) :]) if finish else None
    return assemble(view.obj, [items[position] for position in chosen], labels)


def select_at(view: View, positions: Source, pick: Picker | None = by_take) -> Any:
    """The positions are all among the object's rows."""
    scan, (wanted, keys) = Scan(), scan_of([positions])
    rows = wanted.join(scan, [keys[0].cast(_dtypes.INT64)], [scan.position], JoinKind.INNER, JoinOrder.LEFT)
    return select(view, scan, rows, pick)


def select_in_order(view: View, scan: Scan, rows: Relation, pick: Picker | None = by_take) -> Any:
    """Like `select`, for rows that are still in order. If that is all of them, pandas shares the columns."""
    result = select(view, scan, rows, pick)
    return view.obj.copy(deep=False) if pick and len(result) == view.rows else result
