"""`read_json` of flat records, one on each line. As for CSV, pandas' reading of the first ones gives the dtypes."""

import io
import math
from typing import Any

import pandas as pd

from headrace._native import AggregateKind, CastMode, TextLayout
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import BOOL, FLOAT64, INT32, INT64, TEXT, UINT32, UINT64, Dtype
from headrace.pandas._files import paths
from headrace.pandas._files.records import SAMPLED_ROWS, expecting, parsed
from headrace.pandas._methods.parsing_times import plainly_parsed
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require
from headrace.pandas._values import Value, how_many, literal
from headrace.pandas._view import assemble

_KEPT_DECIMALS, _MOST_EXPONENT = 15, 30


def _chosen(position: Value, numbers: list[float]) -> Value:
    return position.cast(INT32).call("choose", *(literal(each, FLOAT64) for each in numbers), dtype=FLOAT64)


def _real(text: Value) -> Value:
    """By pandas' own steps, which do not always give the nearest float."""

    def before_and_after(whole: Value, mark: str) -> tuple[Value, Value]:
        at = whole.call("find", mark, dtype=UINT32).cast(INT64)
        return whole.call("head", at).otherwise(whole), whole.call("slice", at.call("add", 1), literal(None, UINT64))

    mantissa, exponent = before_and_after(text.call("strip_prefix", "-"), "e")
    whole, decimals = before_and_after(mantissa, ".")
    decimals = decimals.call("head", literal(_KEPT_DECIMALS, INT64))
    unit = _chosen(
        decimals.call("len_bytes", dtype=UINT32), [float(f"1e-{count}") for count in range(_KEPT_DECIMALS + 1)]
    )
    part = decimals.cast(INT64, CastMode.STRICT).cast(FLOAT64).call("multiply", unit)
    size = whole.cast(INT64, CastMode.STRICT).cast(FLOAT64).call("add", part.otherwise(0))
    powers = [math.pow(10, power) for power in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1)]
    scale = _chosen(exponent.cast(INT32, CastMode.STRICT).otherwise(0).call("add", _MOST_EXPONENT), powers)
    size = size.call("multiply", expecting(scale, scale.is_present()))
    return size.call("negate").where(text.test("starts_with", "-"), size)


def _values(member: Value, dtype: Dtype) -> list[Value]:
    """A number is read both as an integer and as a float."""
    if dtype == BOOL:
        truth = member.call("json_expect", "tf").call("json_scalar", literal(None, BOOL), dtype=BOOL)
        return [expecting(truth, truth.is_present())]
    if _dtypes.is_text(dtype):
        text = member.call("json_expect", '"').call("json_scalar", literal(None, TEXT))
        return [expecting(text, ~text.test("contains", "\0"))]
    require(dtype in (INT64, FLOAT64), f"a column would be of {dtype}")
    number = member.call("json_expect", "0")
    return [number.cast(pd.Int64Dtype(), CastMode.OR_NULL), _real(number)]


def _numbers(whole: Column, real: Column) -> Column:
    """pandas makes integers of floats that are all whole."""
    scan, (integer, number) = scan_of([whole, real])
    is_whole = number.test("eq", number.call("floor")) & number.call("abs").test("lt", 2**63)
    unwritten, fractions = scan.counts([integer.is_missing(), ~is_whole.otherwise(False)])
    if not unwritten:
        return Column(INT64, whole.buffers()[:1])
    return real if fractions else scan.run([number.cast(INT64)])[0]


def _times(name: str, counts: Column) -> Column:
    """pandas chooses the unit by the least and the greatest."""
    require(counts.dtype == INT64, "the times are not whole numbers")
    scan, (count,) = scan_of([counts])
    ends = scan.totals([aggregate(kind, count) for kind in (AggregateKind.MIN, AggregateKind.MAX)])
    like = pd.read_json(io.StringIO(pd.DataFrame({name: ends}).to_json(orient="records")))[name]
    require(like.dtype.kind == "M", "the numbers are not all times")
    return scan.run([count.call("multiply", like.astype(INT64)[0] // ends[0]).named(like.dtype)])[0]


@accelerates(pd, "read_json", size=paths.text_rows)
def _read_json(path: Any, *, lines: bool = False, orient: str | None = None) -> Any:
    require(lines is True and orient in (None, "records"), "the records are not on lines of their own")
    file = paths.text_source(path)
    plain = pd.read_json(file, lines=True, nrows=SAMPLED_ROWS, dtype=False)
    names = list(plain.columns)
    require(names and all(type(name) is str for name in names), "the members' names are numbers")

    def parse(record: Value) -> list[Value]:
        document = record.call("json_document")
        spans = expecting(document, document.test("starts_with", "{")).call("json_members", *names)
        members = [document.call("text_of_span", spans, literal(at, INT64)) for at in range(len(names))]
        values = [
            value for member, dtype in zip(members, plain.dtypes, strict=True) for value in _values(member, dtype)
        ]
        written = document.call("regex_count_matches", r'"[ \t\r]*:', dtype=UINT32).cast(INT64)
        return [expecting(values[0], written.test("eq", how_many(map(Value.is_present, members)))), *values[1:]]

    found = iter(parsed(file, TextLayout(line_end=ord("\n")), parse))
    columns = [_numbers(next(found), next(found)) if dtype.kind in "if" else next(found) for dtype in plain.dtypes]
    like = pd.read_json(file, lines=True, nrows=SAMPLED_ROWS)
    for at, (name, dtype) in enumerate(like.dtypes.items()):
        if dtype.kind == "M":
            columns[at] = plainly_parsed(columns[at], None) if columns[at].dtype == TEXT else _times(name, columns[at])
        is_number = dtype.kind in "if" and columns[at].dtype.kind in "if"
        require(is_number or columns[at].dtype == dtype, "pandas converts a column in another way")
    return assemble(like, columns)
