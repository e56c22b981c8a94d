"""`to_csv`. pandas writes the header, and the device the lines."""

import os
from typing import Any

import pandas as pd
from pandas.io.common import infer_compression

from headrace._contexts import Table
from headrace._native import AggregateKind, CastMode, Type, TypeId
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._codes import decoded, source_for
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._dtypes import INT64, TEXT, UINT32
from headrace.pandas._files import paths
from headrace.pandas._files.written import levels_of, sample_with
from headrace.pandas._labels import Item
from headrace.pandas._methods.casts import as_text
from headrace.pandas._methods.dates import per_second, wall_clock
from headrace.pandas._methods.distinct import by_distinct_values
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require
from headrace.pandas._values import Value, how_many, literal
from headrace.pandas._view import View, require_flags, series_of

_CELLS_IN_A_CHUNK = 100_000
_TIME_FORMATS = (
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M:%S%.3f",
    "%Y-%m-%d %H:%M:%S%.6f",
    "%Y-%m-%d %H:%M:%S%.9f",
)


def _time_format(times: Item, chunk: int) -> str:
    """pandas prints as much of the times as the finest in each chunk of rows needs."""
    scan, (time,) = scan_of([times])
    second = per_second(time.dtype)
    lengths = [length for length in (86_400 * second, second, second // 10**3, second // 10**6) if length > 1]
    detail = how_many(time.named(INT64).call("modulo", length).test("ne", 0) for length in lengths)
    chunks, _, (most,) = scan.group([scan.position.call("floor_divide", chunk)], [aggregate(AggregateKind.MAX, detail)])
    low, high = chunks.totals([aggregate(kind, most).otherwise(0) for kind in (AggregateKind.MIN, AggregateKind.MAX)])
    require(low == high, "pandas prints the times in several formats")
    return _TIME_FORMATS[high]


def _printable(source: Item) -> Item:
    """Categories and periods are few, so pandas prints each."""
    dtype = source.dtype
    if _dtypes.is_categorical(dtype):
        require(
            _dtypes.is_text(dtype.categories.dtype) or isinstance(dtype.categories, pd.IntervalIndex),
            "the categories are not text",
        )
    elif not _dtypes.is_period(dtype):
        return source
    return View(by_distinct_values(View(series_of(source)), lambda values: values.astype(TEXT))).source()


def _field(value: Value, source: Item, separator: str, chunk: int) -> Value:
    dtype = value.dtype
    if _dtypes.is_text(dtype):
        value = value.only_if(~value.test("contains", "\r"), "releases of Python quote a carriage return differently")
        return value.call("csv_quote", *(literal(ord(mark), UINT32) for mark in (separator, '"'))).where(
            value.test("ne", ""), value
        )
    if _dtypes.is_number(dtype):
        require(not (_dtypes.is_masked(dtype) and dtype.kind == "f"), "pandas prints masked floats as objects")
        return as_text(value)
    if dtype is _dtypes.DATES:
        day = Value("cast", TEXT, (value,), (Type(TypeId.DATE), CastMode.WRAPPING))
        return day.call("strftime", _TIME_FORMATS[0])
    require(dtype.kind == "M" and not hasattr(dtype, "tz"), f"{dtype} is not printed")
    unit = {"s": "ms"}.get(_dtypes.unit(dtype), _dtypes.unit(dtype))
    ticks = wall_clock(value).call("multiply", _dtypes.TICKS_PER_SECOND[unit] // per_second(dtype))
    instant = Value("cast", TEXT, (ticks,), (Type(TypeId.DATETIME, _dtypes.CORE_UNITS[unit]), CastMode.WRAPPING))
    return instant.call("strftime", _time_format(source, chunk))


@accelerates(BOTH, "to_csv")
def _to_csv(
    obj: Any,
    path_or_buf: Any,
    *,
    sep: str = ",",
    na_rep: str = "",
    header: bool = True,
    index: bool = True,
    encoding: Any = None,
    index_label: Any = None,
) -> None:
    view, file = View(obj), paths.target(path_or_buf)
    require_flags(header, index)
    require(infer_compression(file, "infer") is None and encoding in (None, "utf-8", "utf8"), "the file is encoded")
    require(sep in (",", ";", "\t", "|") and (not na_rep or na_rep.isalpha()), "the marks are unusual")
    levels = levels_of(view) if index else []
    if len(levels) > 1:  # pandas prints a level's entries, and then takes them
        levels = [
            decoded(codes, source_for(pd.Index(each._get_values_for_csv(na_rep=na_rep, quoting=0), dtype=TEXT)))
            if each.dtype.kind == "M"
            else level
            for level, (codes, each) in zip(levels, view.row_labels.coded(), strict=True)
        ]
    sources = list(map(_printable, (*levels, *view.sources)))
    require(len(sources) > 1, "pandas quotes a line's only field if it is empty")
    scan, values = scan_of(sources)
    chunk = max(_CELLS_IN_A_CHUNK // view.width, 1)
    fields = [_field(*pair, sep, chunk).named(TEXT).otherwise(na_rep) for pair in zip(values, sources, strict=True)]
    line = fields[0].call("concat", *(part for field in fields[1:] for part in (sep, field)), os.linesep)
    with scan.table([line]) as (table, _):
        sample_with(view, levels).iloc[:0].to_csv(file, sep=sep, header=header, index=index, index_label=index_label)
        with file.open("r+b") as opened:
            Table(table.handle).append_text(opened.fileno())
        table.count_transfers()
