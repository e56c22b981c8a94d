"""Moving columns into and out of the index, and changing its levels."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from headrace.pandas import _blocks, _dtypes
from headrace.pandas._callers import passing_blame
from headrace.pandas._columns import Column, HostColumn
from headrace.pandas._dispatch import BOTH, accelerates, withheld_rows
from headrace.pandas._labels import FlatLabels, Item, Labels, MultiLabels, PrefixedLabels, RowsOfRange, encoded_level
from headrace.pandas._session import require
from headrace.pandas._view import View, as_list, assemble, require_flags


def labels_from(names: list[Hashable], items: Sequence[Item]) -> Labels:
    """As `set_index` makes them."""
    require(all(_dtypes.is_supported(item.dtype) for item in items), "the labels are Python objects")
    columns = [Column.copy_of(item) for item in items]
    if len(columns) > 1:
        return MultiLabels(names, lambda: list(map(encoded_level, columns)), columns)
    is_signed = items[0].dtype.kind == "i" and not _dtypes.is_masked(items[0].dtype)
    return RowsOfRange(pd.RangeIndex(0, name=names[0]), columns[0]) if is_signed else FlatLabels(names[0], columns[0])


def _with_levels(labels: Labels, kept: list[int]) -> Labels:
    names = [labels.names[level] for level in kept]
    if isinstance(labels, PrefixedLabels) and kept == list(range(len(labels.keys), len(labels.names))):
        return labels.inner
    values = [labels.levels[level] for level in kept] if labels.levels else []
    if len(kept) > 1:
        return MultiLabels(names, lambda: [labels.coded()[level] for level in kept], values)
    # A level that is a range, or has a frequency, may pass that on.
    entries = None if values else labels.coded()[kept[0]].entries
    if not isinstance(entries, pd.RangeIndex) and getattr(entries, "freq", None) is None:
        return FlatLabels(names[0], Column.copy_of(labels.values(kept[0])))
    return Labels(lambda: labels.index().get_level_values(kept[0]), names, [labels.values(kept[0])])


@accelerates(BOTH, "reset_index", size=withheld_rows)
def _reset_index(obj: Any, level: Any = None, *, drop: bool = False, **naming: Any) -> Any:
    view = View(obj)
    labels, every = view.row_labels, range(len(view.index_names))
    require_flags(drop)
    require(naming.keys() <= {"name", "names"}, "an argument is not supported")
    taken = list(every) if level is None else sorted(set(map(view.level_number, as_list(level))))
    kept = [at for at in every if at not in taken]
    like = view.labelled_sample.reset_index(level, drop=drop, **naming)
    if drop:
        inserted: list[Item] = []
    elif labels.is_on_host and not labels.has_codes():
        inserted = [_blocks.source_of(view.index.to_frame(index=False, name=0)._mgr, 0)]
    else:
        inserted = [labels.values(at) for at in taken]
    require(all(_dtypes.is_supported(item.dtype) for item in inserted), "pandas infers the type of objects")
    inserted = [
        Column.copy_of(item) if isinstance(item, HostColumn) and not labels.is_on_host else item for item in inserted
    ]
    return assemble(like, [*inserted, *view.sources], _with_levels(labels, kept) if kept else None)


@accelerates(pd.DataFrame, "set_index")
def _set_index(frame: Any, keys: Any, *, drop: bool = True, append: bool = False) -> Any:
    view = View(frame)
    require_flags(drop, append)
    positions = view.locate_all(as_list(keys))
    earlier = [view.row_labels.values(level) for level in range(len(view.index_names) if append else 0)]
    items = [*earlier, *map(view.source, positions)]
    require(len(items) > 1 or isinstance(items[0], Column), "the labels are on the host")
    like = view.labelled_sample.set_index(keys, drop=drop, append=append)
    kept = [view.source(position) for position in view.positions if not (drop and position in positions)]
    require(kept, "no column is left")
    return assemble(like, kept, labels_from(list(like.index.names), items))


@passing_blame
def _relabelled(obj: Any, choose: Any) -> Any:
    """`choose` takes the sample, and changes the levels of its index, whose one label numbers them."""
    view = View(obj)
    count = len(view.index_names)
    require(count > 1, "the index has no levels")
    like = choose(view.sample.set_axis(pd.MultiIndex.from_tuples([range(count)], names=view.index_names)))
    require(not view.is_frame or like.columns.identical(view.columns), "the levels are those of the columns")
    kept = [int(like.index.get_level_values(level)[0]) for level in range(like.index.nlevels)]
    return assemble(like, view.sources, _with_levels(view.row_labels, kept))


@accelerates(BOTH, "droplevel", "swaplevel", "reorder_levels", size=withheld_rows)
@passing_blame
def _change_levels(name: str, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _relabelled(obj, lambda sample: getattr(sample, name)(*args, **kwargs))


@accelerates(BOTH, "rename_axis", size=withheld_rows)
def _rename_axis(obj: Any, /, *args: Any, **kwargs: Any) -> Any:
    view = View(obj)
    like = view.labelled_sample.rename_axis(*args, **kwargs)
    return assemble(like, view.sources, view.row_labels.renamed(list(like.index.names)))
