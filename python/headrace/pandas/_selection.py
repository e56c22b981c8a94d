"""Results that are some of an object's rows, in some order, with their labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._columns import Column, HostColumn, Source
from headrace.pandas._labels import FlatLabels, Labels, Level, RowsOfRange
from headrace.pandas._relations import Relation, Scan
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


def _flat_index(view: View) -> Source | None:
    if view.labels:
        level = view.labels.flat()
        return level.column if level else None
    index = view.index
    if isinstance(index, pd.RangeIndex | pd.MultiIndex) or getattr(index, "freq", None) is not None:
        return None
    return HostColumn(index) if _dtypes.is_supported(index.dtype) else None


def carry_labels(view: View, scan: Scan, pick: Picker) -> tuple[list[Value], Callable[[list[Column]], Labels]]:
    """The values that must travel with the rows, and what makes labels of them afterwards."""
    names, labels = view.index_names, view.labels
    if flat := _flat_index(view):
        return [scan.read(flat)], lambda columns: FlatLabels(names[0], columns[0])
    index = None if labels and not isinstance(labels, RowsOfRange) else view.index.view()
    if isinstance(index, pd.RangeIndex):
        label = scan.position.call("multiply", index.step).call("add", index.start)
        return [label], lambda columns: RowsOfRange(index, columns[0])

    def finish(columns: list[Column]) -> Labels:
        def build() -> Any:
            return pick(labels.index() if labels else index, columns[0].values())

        return Labels(build, names, list(map(Level, names, columns[1:])) or None)

    levels = labels.levels if labels and labels.levels else []
    return [scan.position, *(scan.read(level.column) for level in levels)], finish


def select(view: View, scan: Scan, rows: Relation, pick: Picker | None = by_take) -> Any:
    """The rows of `rows`, which is made from `scan`. With no `pick` they are numbered afresh."""
    chosen = view.positions
    moved = [position for position in chosen if _dtypes.is_supported(view.dtype(position))]
    values = [scan.read(view.source(position)) for position in moved]
    carried, finish = carry_labels(view, scan, pick) if pick else ([], None)
    takes = [scan.position] if len(moved) < len(chosen) else []
    columns = rows.run([*values, *takes, *carried])
    items = dict(zip(moved, columns, strict=False))
    for position in chosen:
        if position not in items:  # such as Python objects, which pandas moves itself
            items[position] = view.source(position).block().values.take(columns[len(moved)].values())
    labels = finish(columns[len(moved) + len(takes) :]) if finish else None
    return assemble(view.obj, [items[position] for position in chosen], labels)


def select_in_order(view: View, scan: Scan, rows: Relation, pick: Picker | None = by_take) -> Any:
    """Like `select`, for rows that are still in order. If that is all of them, pandas shares the columns."""
    result = select(view, scan, rows, pick)
    return view.obj.copy(deep=False) if pick and len(result) == view.rows else result
