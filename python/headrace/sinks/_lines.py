"""The rows of a CSV or NDJSON sink as lines of text, byte for byte as Polars writes them."""

import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from headrace._builder import Builder
from headrace._errors import UnsupportedError
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions.json import NUMBERS, encoded_object
from headrace.polars._functions.text_calendar import FRACTION_DIGITS, format_time
from headrace.polars._types import leaves
from headrace.sinks._encoders import Encoder, Rows
from headrace.sinks._targets import syncs

Formatter = Callable[[Frame], Frame]

_LEFT_TO_POLARS = ("datetime_format", "date_format", "time_format", "float_scientific", "float_precision")


def _csv_field(context: Context, value: Value, separator: str, quote: str) -> Value:
    dtype = value.dtype
    if isinstance(dtype, pl.Datetime):
        return format_time(
            context, value, f"%FT%T%.{FRACTION_DIGITS[dtype.time_unit]}f{'%z' if dtype.time_zone else ''}"
        )
    if isinstance(dtype, pl.Date | pl.Time):
        return format_time(context, value, "%F" if dtype == pl.Date else "%T%.9f")
    is_text = isinstance(dtype, pl.String | pl.Categorical | pl.Enum)
    if not (is_text or dtype in (*NUMBERS, pl.Boolean, pl.Null) or dtype.is_decimal()):
        decline(f"writing {dtype} to CSV")
    text, marks = context.cast(value, pl.String), (context.literal(ord(mark), pl.UInt32) for mark in (separator, quote))
    return context.call("csv_quote", text, *marks) if is_text else text


def _csv_lines(options: dict[str, Any], frame: Frame) -> Frame:
    context, separator, quote = frame.context, options["separator"], options["quote_char"]
    null, between = (context.literal(text, pl.String) for text in (options["null_value"] or "", separator))
    parts = []
    for column in frame.columns():
        parts += [context.call("coalesce", _csv_field(context, column, separator, quote), null), between]
    return frame.project([context.call("concat", *parts[:-1], context.literal(options["line_terminator"], pl.String))])


def _json_lines(frame: Frame) -> Frame:
    return frame.project([encoded_object(frame.context, frame.named_columns(), "\n")])


def _is_plain_csv(options: dict[str, Any]) -> bool:
    marks = options["separator"], options["quote_char"]
    has_plain_marks = all(len(mark) == 1 and mark in ",;|\t\"'" for mark in marks) and len(set(marks)) == 2
    is_default = all(options[name] is None for name in _LEFT_TO_POLARS) and not options["decimal_comma"]
    return has_plain_marks and is_default and options["quote_style"] in (None, "necessary")


@dataclasses.dataclass
class _LineEncoder:
    method: str
    options: dict[str, Any]
    schema: dict[str, pl.DataType]
    formatter: Formatter

    def arranged(self, query: pl.LazyFrame) -> pl.LazyFrame:
        return query

    def write(self, rows: Rows, target: Any) -> dict[str, int]:
        """Polars starts the file, with whatever comes before its rows."""
        options: dict[str, Any] = self.options | {"optimizations": pl.QueryOptFlags()}
        getattr(pl.StreamingEngine(), self.method)(pl.LazyFrame(schema=self.schema), target, **options)
        with Path(target).open("r+b") as file:
            rows.cursor.each(lambda table: table.append_text(file.fileno()))
            if syncs(options["sync_on_close"]):  # before the file gets its name
                os.fsync(file)
        return rows.cursor.counters()


def line_encoder(method: str, options: dict[str, Any], schema: dict[str, pl.DataType]) -> Encoder | None:
    is_csv = method == "sink_csv"
    if (is_csv and not _is_plain_csv(options)) or options["compression"] != "uncompressed":
        return None
    formatter = functools.partial(_csv_lines, options) if is_csv else _json_lines
    try:
        has_decimals = any(leaf.is_decimal() for dtype in schema.values() for leaf in leaves(dtype))
        context = Context(Builder())  # a trial on no rows, so that a decline here leaves the query on the device
        trial = Frame.of_arguments(context, [context.literal(None, dtype) for dtype in schema.values()])
        formatter(trial.project(trial.columns(1), schema))
    except UnsupportedError:
        return None
    if has_decimals and pl.Config.state()["set_trim_decimal_zeros"]:
        return None
    return _LineEncoder(method, options, schema, formatter)
