"""Printing and sizing a withheld result, which download only what they show."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.formats.format import DataFrameFormatter, SeriesFormatter
from pandas.io.formats.info import DataFrameInfo

from headrace._errors import Error
from headrace.pandas._blocks import source_of
from headrace.pandas._callers import disguise
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import BOTH, rewrites
from headrace.pandas._methods.positions import copy_of_rows
from headrace.pandas._methods.reductions import column_totals
from headrace.pandas._methods.structure import on_stand_in
from headrace.pandas._session import session
from headrace.pandas._view import View
from headrace.pandas._withheld import download


def _ends(obj: Any, rows: int | None) -> Any:
    """Anything that has the same first and last `rows` rows, and more than those."""
    if obj._headrace is not None and rows and len(obj) > 2 * rows > 0:
        with contextlib.suppress(Error):
            view = View(obj)
            return pd.concat([download(copy_of_rows(view, first, rows)) for first in (0, view.rows - rows)])
    return obj


@rewrites(DataFrameFormatter, "truncate")
def _truncate_frame(original: Any) -> Any:
    def truncate(self: Any) -> None:
        if self.is_truncated_vertically:
            self.tr_frame = _ends(self.tr_frame, self.max_rows_fitted and max(self.max_rows_fitted, self.max_rows or 0))
        original(self)

    return disguise(truncate, original)


@rewrites(SeriesFormatter, "_chk_truncate")
def _truncate_series(original: Any) -> Any:
    def truncate(self: Any) -> None:
        whole, self.series = self.series, _ends(self.series, self.max_rows)
        original(self)
        self.series = whole

    return disguise(truncate, original)


@rewrites(BOTH, "__repr__", "to_string")
@rewrites(pd.DataFrame, "_repr_html_")
def _of_a_copy(original: Any) -> Any:
    """A few rows of a large result share its memory, all of which they would have to download."""

    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_few = self._headrace is not None and len(self) < session.min_rows
        return original(self.copy() if is_few else self, *args, **kwargs)

    return disguise(wrapper, original)


def _column(view: View, position: int) -> Any:
    return on_stand_in(view.obj, lambda draft: draft._ixs(position, axis=1)) if view.is_frame else view.obj


@rewrites(DataFrameInfo, "non_null_counts")
def _counts_for_info(original: Any) -> Any:
    def counts(self: Any) -> Any:
        if self.data._headrace is not None:
            with contextlib.suppress(Error):
                view = View(self.data)
                on_device = [at for at in view.positions if isinstance(view.source(at), Column)]
                found = dict(zip(on_device, column_totals("count", view, on_device, {}), strict=True))
                totals = [found[at] if at in found else _column(view, at).count() for at in view.positions]
                return pd.Series(totals, view.columns, "int64")
        return original(self)

    return disguise(counts, original)


@rewrites(BOTH, "memory_usage")
def _memory_usage(original: Any) -> Any:
    """Only a NumPy column's size is known without its values."""

    def size_of(view: View, position: int, deep: bool) -> int:
        source = view.source(position)
        if isinstance(source, Column) and isinstance(source.dtype, np.dtype):
            return view.rows * source.dtype.itemsize
        return int(_column(view, position)._memory_usage(deep))

    def memory_usage(self: Any, index: bool = True, deep: bool = False) -> Any:
        if self._headrace is not None:
            with contextlib.suppress(Error):
                view = View(self)
                sizes = [self.index.memory_usage(deep=deep)] if index else []
                sizes += (size_of(view, position, deep) for position in view.positions)
                if not view.is_frame:
                    return sum(sizes)
                result = original(view.sample, index, deep)
                result.iloc[:] = sizes
                return result
        return original(self, index, deep)

    return disguise(memory_usage, original)


@rewrites(pd.DataFrame, "_get_column_array")
def _values_of_one_column(original: Any) -> Any:
    """For `iat`. Only that column is downloaded, and only once."""

    def _get_column_array(self: Any, i: int) -> Any:
        withheld = self._headrace
        return original(self, i) if withheld is None else source_of(withheld.manager, i).block().values

    return disguise(_get_column_array, original)
