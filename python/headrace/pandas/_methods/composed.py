"""Calls that are spelled with other public ones, each of which runs where it can."""

from typing import Any

import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._callers import disguise
from headrace.pandas._dispatch import accelerates, rewrites, rows_if, rows_of
from headrace.pandas._methods.concat import concat
from headrace.pandas._session import require, session
from headrace.pandas._view import View, as_list


@accelerates(pd.DataFrame, "pivot")
@accelerates(pd, "pivot", size=rows_if(pd.DataFrame))
def _pivot(frame: Any, *, columns: Any, index: Any, values: Any) -> Any:
    view, keys = View(frame), [*as_list(index), columns]
    require(index is not None, "the rows have no key")
    require(type(columns) is str and view.locate(values) not in view.locate_all(keys), "the labels are not plain")
    return frame[[*keys, values]].set_index(keys)[values].rename(None).unstack(columns)


@accelerates(
    pd, "crosstab", size=lambda first: rows_if(pd.Series)(first[0] if type(first) is list and first else first)
)
def _crosstab(index: Any, columns: Any, *, margins: Any = False, normalize: Any = False, **naming: Any) -> Any:
    """The device counts each combination, and pandas lays the counts out."""
    require(naming.keys() <= {"rownames", "colnames", "margins_name"}, "an argument is not supported")
    down, across = (as_list(keys) for keys in (index, columns))
    given = [*down, *across]
    require(all(type(key) is pd.Series for key in given), "a key is no Series")
    frame = concat(given, axis=1, ignore_index=True)
    counts = frame.groupby(list(frame.columns), as_index=False, sort=False).size()
    require(len(counts), "there is no group")
    keys = [counts[at].rename(key.name) for at, key in enumerate(given)]
    options = {"aggfunc": "sum", "margins": margins, "normalize": normalize} | naming
    table = pd.crosstab(keys[: len(down)], keys[len(down) :], counts["size"], **options)
    return table if normalize is not False else table.fillna(0).astype("int64")


@accelerates(pd.Series, "combine_first")
def _combine_first(series: Any, other: Any) -> Any:
    require(_dtypes.is_same(View(series).aligned(other).dtype(), series.dtype) and other.ndim == 1, "the dtypes differ")
    return series.fillna(other)


@accelerates(pd.DataFrame, "corrwith")
def _correlate_with(frame: Any, other: Any) -> Any:
    require(type(other) is pd.Series, "the other is no Series")
    view = View(frame)
    require(not frame.attrs and not other.attrs, "pandas chooses whose attrs to keep")
    require(view.width and all(_dtypes.is_number(each.dtype) for each in view.sources), "a column is not of numbers")
    return pd.Series([other.corr(frame.iloc[:, at]) for at in view.positions], view.columns.view(), dtype="float64")


@accelerates(pd.Series, "mode")
def _mode(series: Any) -> Any:
    dtype = View(series).dtype()
    is_plain = _dtypes.is_supported(dtype) or dtype is _dtypes.TEXT_OBJECTS
    require(is_plain and not _dtypes.is_masked(dtype), "the values are masked, or of a dtype that the device lacks")
    counts = series.value_counts(sort=False)
    return (
        pd.Series(counts[counts == counts.max()].index, name=series.name)
        .__finalize__(series)
        .sort_values(ignore_index=True)
    )


@rewrites(pd.DataFrame, "agg", "aggregate")
def _aggregate_rows(original: Any) -> Any:
    """pandas hands a function of rows to `apply`, after transposing the frame."""

    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_of_rows = (
            kwargs.keys() == {"axis"} and type(kwargs["axis"]) in (int, str) and kwargs["axis"] in (1, "columns")
        )
        if is_of_rows and len(args) == 1 and callable(*args) and rows_of(self) >= session.min_rows:
            return self.apply(*args, axis=1)
        return original(self, *args, **kwargs)

    return disguise(wrapper, original)
