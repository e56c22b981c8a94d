"""`concat`, down the rows and across the columns."""

import functools
from typing import Any

import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._dispatch import BOTH, accelerates, rows_of
from headrace.pandas._labels import FlatLabels, Labels
from headrace.pandas._relations import Scan, scan_of, stacked
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import View, assemble, dtypes_of, is_down, require_flags


def in_common(value: Value, dtype: Any) -> Value:
    """In the dtype that pandas has chosen for several columns."""
    if _dtypes.is_same(value.dtype, dtype):
        return value
    kinds = value.dtype, dtype
    require(all(_dtypes.is_number(kind) and kind.kind != "b" for kind in kinds), f"{value.dtype} meets {dtype}")
    return value.cast(dtype)


def _labels_in_turn(views: list[View]) -> Labels:
    every = [view.row_labels for view in views]
    names = every[0].names
    require(all(labels.names == names for labels in every), "the indexes have different names")

    def build() -> Any:
        return every[0].index().append([labels.index() for labels in every[1:]])

    levels = [labels.every_level() for labels in every]
    if not all(_dtypes.is_same(a.dtype, b.dtype) for each in levels for a, b in zip(each, levels[0], strict=True)):
        return Labels(build, names)
    rows, values = stacked([scan_of(each) for each in levels])
    columns = rows.run(values)
    is_flat = all(labels.flat() for labels in every)
    return FlatLabels(names[0], columns[0]) if is_flat else Labels(build, names, columns)


def _down(views: list[View], like: Any, *, ignore_index: bool) -> Any:
    require(all(view.is_frame == (like.ndim == 2) for view in views), "frames and Series are mixed")
    require(like.ndim == 1 or all(view.columns.is_unique for view in views), "a column's label is repeated")
    dtypes, parts = dtypes_of(like), []
    require(all(map(_dtypes.is_supported, dtypes)), "a column would be of objects")
    for view in views:
        scan = Scan()
        positions = view.columns.get_indexer(like.columns) if view.is_frame else [0]
        values = [
            literal(None, dtype) if position < 0 else in_common(scan.read(view.source(position)), dtype)
            for position, dtype in zip(positions, dtypes, strict=True)
        ]
        parts.append((scan, values))
    rows, values = stacked(parts)
    return assemble(like, rows.run(values), None if ignore_index else _labels_in_turn(views))


def _rows_in_all(objs: Any) -> int:
    """pandas copies what the host has as quickly as it could be sent."""
    is_plain = type(objs) in (list, tuple) and all(isinstance(each, BOTH) for each in objs)
    return sum(map(rows_of, objs)) if is_plain and any(each._headrace for each in objs) else -1


@accelerates(pd, "concat", size=_rows_in_all)
def concat(
    objs: Any, *, axis: Any = 0, ignore_index: bool = False, join: str = "outer", keys: Any = None, sort: bool = False
) -> Any:
    views = list(map(View, objs))
    require_flags(ignore_index, sort)
    of_samples = functools.partial(pd.concat, [view.sample for view in views], axis=axis, join=join, sort=sort)
    if is_down(axis):
        require(keys is None and len(views) > 1, "there are keys, or one part")
        return _down(views, of_samples(ignore_index=True), ignore_index=ignore_index)
    require(not sort and all(map(views[0].has_rows_of, views[1:])), "the indexes differ, or are sorted")
    items = [source for view in views for source in view.sources]
    return assemble(of_samples(ignore_index=ignore_index, keys=keys), items, views[0].same_rows())
