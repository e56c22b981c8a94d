"""Turning rows into columns and back: `unstack`, `stack`, `melt` and `get_dummies`."""

from typing import Any

import numpy as np
import pandas as pd

from headrace._native import JoinKind, JoinOrder
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._codes import encoded, position_in, source_for
from headrace.pandas._dispatch import BOTH, accelerates, rows_if
from headrace.pandas._labels import Coded, Labels
from headrace.pandas._methods.concat import concat, in_common
from headrace.pandas._relations import Scan, counting, run_with_gaps, scan_of, stacked
from headrace.pandas._session import require, session
from headrace.pandas._values import fold, literal
from headrace.pandas._view import View, assemble, dtypes_of, require_flags

_MOST_COLUMNS = 1000  # of a result that stays on the device
_MOST_CELLS = 2**31 - 1


def _side(view: View, coded: list[Coded], levels: list[int], level: int) -> tuple[Any, list[Any]]:
    """What pandas makes of one row for each combination of those levels: its labels, and their codes in its order."""
    scan, keys = scan_of([coded[at].codes for at in levels])
    groups, keys, _ = scan.group(
        [key.only_if(key.test("ge", 0), "a label is missing") for key in keys], [], ordered=True
    )
    found = dict(zip(levels, (column.values() for column in groups.run(keys)), strict=True))
    count = len(found[levels[0]])
    codes = [found.get(at, np.zeros(count, np.int8)) for at in range(len(coded))]
    index = pd.MultiIndex([each.entries for each in coded], codes, names=view.index_names, verify_integrity=False)
    numbers = pd.Series(np.arange(count), index)
    if view.is_frame:
        numbers = pd.DataFrame(np.tile(numbers._values, (view.width, 1)).T, index, view.columns)
    table = numbers.unstack(level)
    order = table.iloc[0].to_numpy()[:count] if level in levels else table.iloc[:, 0].to_numpy()
    return table.columns if level in levels else table.index, [source_for(found[at][order]) for at in levels]


@accelerates(BOTH, "unstack")
def _unstack(obj: Any, level: Any = -1, fill_value: Any = None) -> Any:
    view, scan = View(obj), Scan()
    require(len(view.index_names) > 1 and (not view.is_frame or view.columns.is_unique), "the labels are not plain")
    moved = view.level_number(level[0] if type(level) is list and len(level) == 1 else level)
    coded, dtype = view.row_labels.coded(), view.dtype()
    require(
        all(source.dtype == dtype for source in view.sources) and _dtypes.is_supported(dtype), "the dtypes are mixed"
    )
    kept = [at for at in range(len(coded)) if at != moved]
    (index, row_codes), (columns, column_codes) = (_side(view, coded, levels, moved) for levels in (kept, [moved]))
    height, width = len(index), column_codes[0].rows
    require(height * width <= _MOST_CELLS, "pandas warns of so many cells")
    stays = view.is_frame or not isinstance(dtype, np.dtype) or height >= session.min_rows
    require(not stays or len(columns) <= _MOST_COLUMNS, "there would be too many columns")

    rows, row = position_in(scan, [scan.read(coded[at].codes) for at in kept], row_codes)
    rows, column = position_in(rows, [scan.read(coded[moved].codes)], column_codes)
    place = (
        column.call("multiply", height).call("add", row) if stays else row.call("multiply", width).call("add", column)
    )
    cells, cell = counting(height * width)
    values = [scan.read(source).or_absent() for source in view.sources]
    if fill_value is not None:
        values = [value.where(scan.position.is_present(), _scalars.held_by(dtype, fill_value)) for value in values]
    require(dtype.kind not in "iu" or dtype.itemsize == 8 or fill_value is not None, "pandas chooses the float")
    filled = run_with_gaps(
        cells.join(rows, [cell], [place], JoinKind.LEFT, JoinOrder.LEFT), values, [fill_value is None] * view.width
    )
    require(filled[0].rows == height * width, "a label is repeated")
    if not stays:
        return pd.DataFrame(filled[0].values().reshape(height, width), index, columns, copy=False)
    like = pd.DataFrame(np.zeros((1, len(columns))), columns=columns)
    like.attrs = obj.attrs if view.is_frame else {}
    return assemble(like, [each.slice(at * height, height) for each in filled for at in range(width)], index)


@accelerates(pd.DataFrame, "stack")
def _stack(frame: Any) -> Any:
    view = View(frame)
    require(
        view.columns.nlevels == 1 and view.columns.is_unique and view.width <= _MOST_COLUMNS,
        "the columns' labels are not plain",
    )
    like, labels, columns = view.sample.stack(), view.row_labels, view.columns.view()
    cells, cell = counting(view.rows * view.width)
    row, column = cell.call("floor_divide", view.width), cell.call("modulo", view.width)
    levels = labels.every_level()
    rows, values = cells.looking_up(row, [*levels, *view.sources])
    rows, names = rows.looking_up(column, [source_for(columns)])
    choices = (
        in_common(value, like.dtype).where(column.test("eq", at)) for at, value in enumerate(values[len(levels) :])
    )
    *found, result = rows.run([*values[: len(levels)], *names, fold("coalesce", choices)])

    def build() -> Any:
        return (
            pd.DataFrame(np.zeros((len(index := labels.index()), len(columns)), np.int8), index, columns).stack().index
        )

    return assemble(like, [result], Labels(build, [*labels.names, columns.name], found))


@accelerates(pd.DataFrame, "melt")
@accelerates(pd, "melt", size=rows_if(pd.DataFrame))
def _melt(
    frame: Any, id_vars: Any = None, value_vars: Any = None, var_name: Any = None, value_name: Any = "value"
) -> Any:
    view = View(frame)
    require(view.columns.is_unique and view.columns.nlevels == 1, "the columns' labels are not plain")
    like = view.sample.melt(id_vars, value_vars, var_name, value_name)
    require(
        len(like) and like.columns.is_unique and all(map(_dtypes.is_supported, dtypes_of(like))),
        "a column would be of objects",
    )
    *kept, variable, result = like.columns
    parts = []
    for label in like[variable]:
        scan, (*identity, value) = scan_of([view.source(view.locate(each)) for each in (*kept, label)])
        name = _scalars.held_by(like[variable].dtype, label)
        parts.append((scan, [*identity, name, in_common(value, like[result].dtype)]))
    rows, values = stacked(parts)
    return assemble(like, rows.run(values))


def _indicators(series: Any, **options: Any) -> Any:
    view = View(series)
    codes, entries = encoded(view.source())
    require(len(entries) <= _MOST_COLUMNS, "there would be too many columns")
    like = pd.get_dummies(pd.Series(entries, dtype=entries.dtype), **options)
    require(like.shape[1] and isinstance(dtype := like.dtypes.iloc[0], np.dtype), "the columns are none, or masked")
    wanted = [*range(options["drop_first"], len(entries)), *[-1] * options["dummy_na"]]
    scan, (code,) = scan_of([codes])
    return assemble(
        like, scan.run([code.test("eq", literal(each, code.dtype)).cast(dtype) for each in wanted]), view.same_rows()
    )


@accelerates(pd, "get_dummies", size=rows_if(BOTH))
def _get_dummies(
    data: Any,
    prefix: Any = None,
    prefix_sep: str = "_",
    dummy_na: bool = False,
    columns: Any = None,
    *,
    drop_first: bool = False,
    dtype: Any = None,
) -> Any:
    view = View(data)
    require_flags(dummy_na, drop_first)
    options = {"prefix_sep": prefix_sep, "dummy_na": dummy_na, "drop_first": drop_first, "dtype": dtype}
    if not view.is_frame:
        return _indicators(data, prefix=prefix, **options)
    require(
        view.columns.is_unique and view.columns.nlevels == 1 and type(prefix_sep) is str, "the labels are not plain"
    )
    require(
        all(_dtypes.is_supported(each.dtype) and each.dtype is not _dtypes.DATES for each in view.sources),
        "a column is of objects",
    )
    if columns is None:
        is_coded = [_dtypes.is_text(each.dtype) or _dtypes.is_categorical(each.dtype) for each in view.sources]
        columns = list(view.columns[is_coded])
    require(type(columns) is list and columns and type(prefix) in (str, list, type(None)), "the columns are not listed")
    prefixes = prefix if type(prefix) is list else [label if prefix is None else prefix for label in columns]
    parts = [_indicators(data[label], prefix=each, **options) for label, each in zip(columns, prefixes, strict=True)]
    return concat([data.drop(columns=columns), *parts] if len(set(columns)) < view.width else parts, axis=1)
