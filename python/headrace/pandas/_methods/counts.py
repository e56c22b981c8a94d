"""`value_counts`."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

from headrace._native import AggregateKind
from headrace.pandas import _dtypes, _withheld
from headrace.pandas._across_rows import aggregate
from headrace.pandas._columns import as_text
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import FLOAT64
from headrace.pandas._methods.grouping import Grouped, arrange, grouped_rows
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._selection import by_position, select
from headrace.pandas._session import require
from headrace.pandas._values import SortKey
from headrace.pandas._view import View, assemble, require_flags


def _counted(view: View, positions: list[int], like: Any, dropna: bool) -> Any:
    """In the order of their first rows."""
    sources = [view.source(position) for position in positions]
    scan, keys = scan_of(sources if view.is_frame else [as_text(*sources)])
    keys = [key.named(source.dtype) for key, source in zip(keys, sources, strict=True)]
    groups, keys, counts = scan.group(keys, [aggregate(AggregateKind.LEN)], ordered=True)
    labels, columns = arrange(groups, list(like.index.names), keys, counts, sort=False, dropna=dropna)
    return assemble(like, columns, labels)


def _finish_on_device(counts: Any, dtype: Any, *, normalize: bool, sort: bool, ascending: bool) -> Any:
    view, scan = View(counts), Scan()
    count = scan.read(view.source())
    if sort:
        view, scan = View(select(view, scan, scan.sort([SortKey(count, not ascending)]), by_position)), Scan()
        count = scan.read(view.source())
    if normalize:
        (total,) = scan.totals([aggregate(AggregateKind.SUM, count)])
        count = count.cast(FLOAT64).call("divide", float(total))
    return assemble(counts, scan.run([count.named(dtype)]), view.same_rows())


def _finish(counts: Any, dtype: Any, *, normalize: bool, sort: bool, ascending: bool) -> Any:
    if counts._headrace and _dtypes.is_supported(dtype):
        return _finish_on_device(counts, dtype, normalize=normalize, sort=sort, ascending=ascending)
    counts = counts.sort_values(ascending=ascending, kind="stable") if sort else counts
    return (counts / counts.sum() if normalize else counts).astype(dtype)


def _for_every_category(counts: Any, like: Any) -> Any:
    """Categories come in their own order, even those with no row."""
    numbers = np.zeros(len(like), np.int64)
    numbers[_withheld.download(counts).index.codes] = counts._values
    return pd.Series(numbers, like.index, name=like.name)


@accelerates(pd.Series, "value_counts")
def _count_values(
    series: Any, normalize: bool = False, sort: bool = True, ascending: bool = False, *, dropna: bool = True
) -> Any:
    view, dtype = View(series), series.dtype
    require_flags(normalize, sort, ascending, dropna)
    # There pandas puts the missing values last, or leaves them out when there are none.
    require(dropna or not (_dtypes.is_masked(dtype) or _dtypes.is_categorical(dtype)), "missing values are counted")
    like = view.sample.value_counts(normalize, sort=False, dropna=dropna)
    counts = _counted(view, [0], like, dropna)
    if _dtypes.is_categorical(dtype):
        counts = _for_every_category(counts, like)
    return _finish(counts, like.dtype, normalize=normalize, sort=sort, ascending=ascending)


@accelerates(pd.DataFrame, "value_counts")
def _count_rows(
    frame: Any,
    subset: Any = None,
    normalize: bool = False,
    sort: bool = True,
    ascending: bool = False,
    dropna: bool = True,
) -> Any:
    view = View(frame)
    require_flags(normalize, sort, ascending, dropna)
    require(view.columns.is_unique and view.columns.nlevels == 1, "the columns' labels are not plain")
    positions = list(view.positions) if subset is None else view.locate_all(subset)
    require(not any(_dtypes.is_categorical(view.dtype(i)) for i in positions), "unobserved categories are counted")
    require(not any(view.columns[i] in view.index_names for i in positions), "a key is ambiguous")
    like = view.sample.value_counts(subset, normalize, sort=False, dropna=dropna)
    counts = _counted(view, positions, like, dropna)
    counts = _finish(counts, like.dtype, normalize=normalize, sort=sort, ascending=ascending)
    if len(positions) == 1 and isinstance(like.index, pd.MultiIndex):
        counts.index = pd.MultiIndex.from_arrays([counts.index], names=like.index.names)
    return counts


@accelerates(SeriesGroupBy, "value_counts", size=grouped_rows)
def _count_within_groups(grouped: Any, normalize: bool = False, sort: bool = True, ascending: bool = False) -> Any:
    """The device counts each combination. pandas labels them, from one row of each."""
    group = Grouped(grouped)
    require_flags(normalize, sort, ascending)
    require(grouped.as_index and grouped.sort and grouped.dropna and not group.has_bins, "the groups have an option")
    values, names = [*group.keys, group.read(0)], [*group.names, group.view.obj.name]
    require(len(set(names)) == len(names) and all(type(name) is str for name in names), "the names are not plain")
    require(all(value.dtype.kind in "biuM" or _dtypes.is_text(value.dtype) for value in values), "a dtype is unusual")
    groups, keys, counts = group.scan.group(values, [aggregate(AggregateKind.LEN)], ordered=True)
    *columns, sizes = (column.values() for column in groups.run([*keys, *counts]))
    rows = pd.DataFrame(dict(zip(names, columns, strict=True)))
    like = group.sample.value_counts(normalize)
    index = rows.groupby(names[:-1])[names[-1]].value_counts(sort=False).index
    require(len(index), "there is no group")
    found = pd.Series(sizes, pd.MultiIndex.from_frame(rows)).reindex(index).to_numpy()
    result, levels = pd.Series(found, index, name=like.name), list(range(len(group.keys)))
    if sort:
        result = result.sort_values(ascending=ascending, kind="stable").sort_index(level=levels, sort_remaining=False)
    result = result / result.groupby(level=levels).transform("sum") if normalize else result
    return result.astype(like.dtype).__finalize__(like)
