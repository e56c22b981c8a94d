"""A frame's numbers as one array on the device."""

from typing import Any

import numpy as np
import pandas as pd

from headrace._arrays import Array, table_of
from headrace._contexts import Table, context_for_arrays
from headrace._errors import UnsupportedError
from headrace._native import library
from headrace._options import Options
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require, session
from headrace.pandas._values import core_type
from headrace.pandas._view import View

_FLOATS = np.dtype("float32"), np.dtype("float64")


def _from_mirrors(frame: Any, dtype: np.dtype[Any], names: dict[int, object]) -> Array:
    view = View(frame)
    require(view.rows >= session.min_rows or view.is_only_on_device, "the frame is small")
    scan, values = scan_of(view.sources)
    held: list[Any] = [getattr(own, "numpy_dtype", own) for own in frame.dtypes]
    require(dtype in _FLOATS or all(np.can_cast(own, dtype) for own in held), "NumPy decides what such a cast gives")
    with scan.table(values if dtype in _FLOATS else [value.cast(dtype) for value in values]) as (table, _):
        return Array(session.context.device, table.handle, names, core_type(dtype), True)


def _from_host(frame: Any, dtype: np.dtype[Any], names: dict[int, object]) -> Array:
    columns = [frame.iloc[:, place] for place in names]
    for name, column in zip(names.values(), columns, strict=True):
        if dtype not in _FLOATS and column.hasnans:
            raise ValueError(
                f"the column {name!r} has nulls; fill them, or make a matrix of floats, where they are NaN"
            )
    arrays = [column.to_numpy(dtype, **({"na_value": np.nan} if column.hasnans else {})) for column in columns]
    context = context_for_arrays(session.options or Options.parse({}))
    table = Table(table_of(context, list(map(str, names.values())), arrays))
    try:
        return Array(context.device, table.handle, names, core_type(dtype), True)
    finally:
        library.hr_table_free(table.handle)


def to_matrix(frame: Any, dtype: Any) -> Array:
    if not isinstance(frame, pd.DataFrame) or frame.shape[1] == 0:
        raise TypeError("a matrix is made of a DataFrame that has columns")
    if (dtype := np.dtype(dtype)) not in _FLOATS and (dtype.kind not in "biu" or not dtype.isnative):
        raise TypeError(f"a matrix is of Booleans, integers, or floats of 32 or 64 bits, not of {dtype}")
    for name, own in frame.dtypes.items():
        if own.kind not in "biuf":
            raise TypeError(f"the column {name!r} is {own}, and a matrix takes numbers; drop it, or cast it")
    names: dict[int, object] = dict(enumerate(frame.columns))
    try:
        require(session.options and not session.is_forked, "the accelerator is off")
        return _from_mirrors(frame, dtype, names)
    except UnsupportedError:
        return _from_host(frame, dtype, names)
