"""Pairing the rows of two objects by their labels."""

from typing import Any

import pandas as pd

from headrace._native import AggregateKind, JoinKind, JoinOrder
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import BOTH, accelerates, withheld_rows
from headrace.pandas._labels import Item, Labels, labels_of
from headrace.pandas._relations import Relation, Scan, run_with_gaps, scan_of
from headrace.pandas._scalars import held_by
from headrace.pandas._selection import select_at
from headrace.pandas._session import require
from headrace.pandas._values import Value
from headrace.pandas._view import View, assemble


def keys_of(mine: Labels, theirs: Labels) -> tuple[list[Item], list[Item]]:
    """Columns that are equal where the labels are."""
    require(len(mine.names) == len(theirs.names), "the indexes have different levels")
    if mine.has_codes() and theirs.has_codes() and not (mine.levels and theirs.levels):
        first, second = mine.coded(), theirs.coded()
        if all(one.entries.equals(other.entries) for one, other in zip(first, second, strict=True)):
            return [level.codes for level in first], [level.codes for level in second]
    keys, others = (labels.every_level() for labels in (mine, theirs))
    return keys, others


def require_unique(sources: list[Item]) -> None:
    scan, keys = scan_of(sources)
    groups, _, _ = scan.group(keys, [])
    require(groups.totals([aggregate(AggregateKind.LEN)])[0] == sources[0].rows, "a label is repeated")


def matched(
    scan: Scan, keys: list[Item], others: list[Item], sources: list[Item]
) -> tuple[Relation, list[Value], Value]:
    """The scan's rows, the sources' values on the one row whose `others` equal its keys, and that row's position."""
    require(
        all(_dtypes.is_same(a.dtype, b.dtype) for a, b in zip(keys, others, strict=True)), "the keys' dtypes differ"
    )
    require_unique(others)
    table = Scan()
    values = [table.read(source).or_absent() for source in sources]
    rows = scan.join(table, list(map(scan.read, keys)), list(map(table.read, others)), JoinKind.LEFT, JoinOrder.LEFT)
    return rows, values, table.position


def _at_labels(view: View, wanted: Labels, fill: Any = None) -> list[Column]:
    rows, values, position = matched(Scan(), *keys_of(wanted, view.row_labels), view.sources)
    if fill is not None:
        values = [value.where(position.is_present(), held_by(value.dtype, fill)) for value in values]
    return run_with_gaps(rows, values, [fill is None] * len(values))


def reindexed(view: View, like: View) -> list[Column]:
    """Its columns, for the labels of another object."""
    return _at_labels(view, like.row_labels)


@accelerates(BOTH, "reindex", size=withheld_rows)
def _reindex(obj: Any, index: Any, *, fill_value: Any = None) -> Any:
    view = View(obj)
    require(isinstance(index, pd.Index) and len(index), "the labels are not an Index")
    return assemble(obj, _at_labels(view, labels_of(index.view()), fill_value), index.view())


def rows_labelled(obj: Any, labels: Any) -> Any:
    """`loc` with a Series of labels, such as `idxmax` gives."""
    view, wanted = View(obj), View(labels)
    require(len(view.index_names) == 1, "the index has levels")
    rows, _, position = matched(Scan(), wanted.sources, [view.row_labels.values(0)], [])
    (positions,) = rows.run([position.only_if(position.is_present(), "a label is not there")])
    return select_at(view, positions)
