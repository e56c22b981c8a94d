"""`read_csv`. pandas reads the first rows, which gives the labels and the dtypes; the device checks that they hold."""

import codecs
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from pandas._libs.parsers import STR_NA_VALUES
from pandas.io.common import get_handle

from headrace._native import AggregateKind, CastMode, TextLayout
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._codes import encoded
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import FLOAT64, INT64, UINT32, Dtype
from headrace.pandas._files import paths
from headrace.pandas._files.records import SAMPLED_ROWS, expecting, parsed
from headrace.pandas._methods.indexes import labels_from
from headrace.pandas._methods.parsing_times import plainly_parsed
from headrace.pandas._relations import scan_of
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, binary, literal
from headrace.pandas._view import assemble, require_flags

_PARSES_FLOATS_EXACTLY = not pd.__version__.startswith("3.0")
_EXACT_DIGITS = 15
_LIKE_ASCII = ("ascii", "iso8859-1", "iso8859-15", "cp1252")  # a file that has other bytes is left to pandas
_MAY_BE_NO_TEXT = r"(?i)^\s*([-+]?[0-9]*\.?[0-9]*(e[-+]?[0-9]*)?|[-+]?inf(inity)?|true|false|nan)\s*$"
_CODE = re.compile("0|-?[1-9][0-9]{0,6}")  # a float32 holds these
_MAYBE_WHOLE = pd.Int64Dtype()


class _Field(NamedTuple):
    place: int  # in a record
    dtype: Dtype  # of the first rows
    is_declared: bool


class _Nulls(NamedTuple):
    words: list[str]
    numbers: list[float]  # their usual spellings are among the words

    def absent_from(self, value: Value) -> Value:
        """pandas matches other spellings by value, but only in some columns."""
        for number in self.numbers if value.dtype.kind in "iuf" else ():
            value = expecting(value, value.cast(FLOAT64).test("ne", number))
        return value


def _real(text: Value) -> Value:
    number = text.cast(FLOAT64, CastMode.STRICT)
    is_plain = number.test("is_finite") & (number.call("abs").test("lt", 9e18) | text.test("contains", "."))
    if not _PARSES_FLOATS_EXACTLY:
        is_short = text.call("len_bytes", dtype=UINT32).test("le", _EXACT_DIGITS + 1)
        is_plain &= is_short & ~text.test("contains_any", "e", "E")
    return expecting(number, is_plain)


def _values(text: Value, field: _Field) -> list[Value]:
    """A column that starts with integers may go on with floats, so it is read as both."""
    dtype = field.dtype
    if _dtypes.is_text(dtype) or _dtypes.is_categorical(dtype):
        return [text]
    require(_dtypes.is_number(dtype) and _dtypes.is_supported(dtype), f"a column would be of {dtype}")
    if dtype.kind == "b":
        truth = text.test("is_in", "True", "TRUE", "true")
        is_known = truth | text.test("is_in", "False", "FALSE", "false")
        return [expecting(truth, is_known.otherwise(_dtypes.is_masked(dtype))).named(dtype)]
    if dtype.kind == "f":
        number = _real(text).cast(dtype)
        return [expecting(number, number.test("is_finite"))]
    if field.is_declared:
        whole = text.cast(dtype, CastMode.STRICT)
        return [whole if _dtypes.is_masked(dtype) else expecting(whole, text.is_present())]
    require(dtype == INT64, f"a column would be of {dtype}")
    whole = text.cast(_MAYBE_WHOLE, CastMode.OR_NULL)
    return [whole, whole.cast(FLOAT64).otherwise(_real(text.where(whole.is_missing())))]


def _rows_in_a_chunk(width: int) -> int:
    """pandas infers types for so many at a time."""
    return 1 << max((2**20 // width - 1).bit_length() - 1, 0)


def _require_text_throughout(columns: list[Column], chunk: int) -> None:
    """A few rows at the start of each chunk mostly settle it."""
    scan, texts = scan_of(columns)
    found = [aggregate(AggregateKind.LEN, None, ~text.test("regex_contains", _MAY_BE_NO_TEXT)) for text in texts]
    for rows in (scan.filter(scan.position.call("modulo", chunk).test("lt", 64)), scan):
        chunks, _, counts = rows.group([scan.position.call("floor_divide", chunk)], found)
        if all(chunks.totals([aggregate(AggregateKind.MIN, count) for count in counts])):
            return
    decline("pandas takes part of a column of text for numbers")


def _categories(texts: Column, dtype: Dtype, chunk: int) -> Column:
    codes, entries = encoded(texts)
    scan, (text,) = scan_of([texts.slice(0, min(chunk, texts.rows))])
    (first,) = scan.totals([aggregate(AggregateKind.N_UNIQUE, text, text.is_present())])
    require(first == len(entries), "pandas orders the categories by their chunks")
    return Column(pd.CategoricalDtype(entries, dtype.ordered), codes.buffers())


def _settled(found: list[Column], fields: list[_Field], chunk: int) -> list[Column]:
    remaining, columns, unsure = iter(found), [], {}
    for at, field in enumerate(fields):
        columns.append(next(remaining))
        if field.dtype == INT64 and not field.is_declared:
            unsure[at] = next(remaining)
    scan, values = scan_of([columns[at] for at in unsure])
    for (at, real), gaps in zip(unsure.items(), scan.counts(list(map(Value.is_missing, values))), strict=True):
        columns[at] = real if gaps else Column(INT64, columns[at].buffers()[:1])
    pairs = list(zip(columns, fields, strict=True))
    if inferred := [column for column, field in pairs if _dtypes.is_text(field.dtype) and not field.is_declared]:
        _require_text_throughout(inferred, chunk)
    return [
        _categories(column, field.dtype, chunk)
        if _dtypes.is_categorical(field.dtype)
        else Column(field.dtype, column.buffers())
        if _dtypes.is_text(field.dtype)
        else column
        for column, field in pairs
    ]


def _read(
    file: Any, separator: str, width: int, fields: list[_Field], nulls: _Nulls, has_header: bool, is_ascii: bool
) -> list[Column]:
    quote, places = literal(ord('"'), UINT32), [field.place for field in fields]

    def parse(record: Value) -> list[Value]:
        is_plain = ~record.call("strip_suffix", "\r").test("contains", "\r") & ~record.test("contains", "\0")
        if is_ascii:
            is_plain &= record.call("len_chars", dtype=UINT32).test("eq", record.call("len_bytes", dtype=UINT32))
        wanted = binary(bytes(place in places for place in range(width)))
        spans = expecting(record, is_plain).call("csv_fields", wanted, literal(ord(separator), UINT32), quote)
        texts = (
            record.call("text_of_span", spans, literal(at, INT64)).call("csv_unquote", quote)
            for at in range(len(fields))
        )
        return [
            nulls.absent_from(value)
            for text, field in zip(texts, fields, strict=True)
            for value in _values(text.where(~text.test("is_in", *nulls.words)), field)
        ]

    return parsed(file, TextLayout(ord(separator), ord('"'), ord("\n"), has_header=has_header), parse)


def _listed(given: Any) -> list[Any]:
    return [] if given is None or given is False else list(given) if isinstance(given, list | tuple) else [given]


def _nulls(given: Any) -> _Nulls:
    codes, words = list[Any](), list[Any]()
    for each in _listed(given):
        (codes if type(each) in (int, str) and _CODE.fullmatch(str(each)) else words).append(each)
    require(
        all(type(word) is str and not any(map(str.isdigit, word)) and "inf" not in word.lower() for word in words),
        "a null is no plain word or short whole number",
    )
    spelt = (f"{code}{ending}" for code in codes for ending in ("", ".0"))
    return _Nulls(sorted({*STR_NA_VALUES, *words, *spelt}), list(map(float, codes)))


@accelerates(pd, "read_csv", size=paths.text_rows)
def _read_csv(
    path: Any,
    *,
    sep: str = ",",
    delimiter: str | None = None,
    header: Any = "infer",
    names: Any = None,
    usecols: Any = None,
    dtype: Any = None,
    na_values: Any = None,
    parse_dates: Any = None,
    date_format: str | None = None,
    index_col: Any = None,
    low_memory: bool = True,
    encoding: str | None = None,
    engine: str | None = None,
) -> Any:
    file, separator = paths.text_source(path), delimiter or sep
    require_flags(low_memory)
    require(separator in (",", ";", "\t", "|") and sep in (",", separator), "the separator is unusual")
    codec = codecs.lookup(encoding or "utf-8").name
    require(codec in ("utf-8", *_LIKE_ASCII) and engine in (None, "c"), "the encoding or engine is unusual")
    require(
        header in ("infer", 0, None) and not callable(usecols), "the header is unusual, or a function picks columns"
    )
    with get_handle(file, "rb", compression="infer", is_text=False) as opened:
        line = opened.handle.readline(1 << 20)
    is_whole_record = not line.count(b'"') % 2 and b"\r" not in line[:-2] and (codec == "utf-8" or line.isascii())
    require(separator.encode() in line and is_whole_record, "the first line is unusual")
    layout = {"sep": separator, "header": header, "names": names, "low_memory": False, "encoding": encoding}
    every = pd.read_csv(file, nrows=1, **layout).columns
    options = layout | {"nrows": SAMPLED_ROWS, "usecols": usecols, "dtype": dtype, "na_values": na_values}
    plain = pd.read_csv(file, **options)
    require(
        isinstance(plain.index, pd.RangeIndex)
        and every.is_unique
        and (type(dtype) is dict or not isinstance(dtype, Mapping)),
        "the rows have more fields, or the dtypes a default",
    )
    declared = {label: dtype.get(label) if type(dtype) is dict else dtype for label in plain.columns}
    require(type(dtype) is not dict or all(type(label) is str for label in dtype), "a dtype is given by position")
    require(
        not any(getattr(each, "categories", None) is not None for each in declared.values()), "categories are given"
    )
    fields = [_Field(every.get_loc(label), plain[label].dtype, each is not None) for label, each in declared.items()]
    has_header = header == 0 or (header == "infer" and names is None)
    found = _read(file, separator, len(every), fields, _nulls(na_values), has_header, codec != "utf-8")
    chunk = _rows_in_a_chunk(len(every)) if low_memory else 2**62
    columns = dict(zip(plain.columns, _settled(found, fields, chunk), strict=True))

    def labels_of(given: Any) -> list[Any]:
        require(usecols is None or not any(type(each) is int for each in _listed(given)), "a position is ambiguous")
        return [plain.columns[each] if type(each) is int else each for each in _listed(given)]

    levels = labels_of(index_col)
    dates = levels if parse_dates is True else labels_of(parse_dates)
    require(not any(declared[label] for label in (*levels, *dates)), "an index or a date has a dtype")
    columns |= {label: plainly_parsed(columns[label], date_format) for label in dates}
    like = pd.read_csv(file, **options, index_col=index_col, parse_dates=parse_dates, date_format=date_format)
    shown = dict(like.dtypes) | {label: like.index.get_level_values(at).dtype for at, label in enumerate(levels)}
    require(all(shown[label] == columns[label].dtype for label in dates), "pandas reads the dates in another way")
    index = [columns.pop(label) for label in levels]
    require(columns, "every column is of the index")
    return assemble(like, list(columns.values()), labels_from(list(like.index.names), index) if index else None)
