"""CSV and NDJSON as Polars reads them: what the device makes of a usual record, and how Polars reads any others.

A parser may fail on whatever is rare. It must give Polars' value for all that it takes.
"""

import dataclasses
import io
from collections.abc import Callable
from typing import Any

import polars as pl

from headrace._native import TextLayout
from headrace.polars import _logic
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions.json import NUMBERS, decoded_fields, decoded_nested
from headrace.polars._functions.text_calendar import parse_iso, parse_timestamp
from headrace.polars._types import Schema


@dataclasses.dataclass(frozen=True)
class TextFormat:
    layout: TextLayout
    parser: Callable[[Frame, Value, list[str]], Frame]  # those columns of the records in that String
    scan_of: Callable[[bytes], pl.LazyFrame]  # of some records


def _from_text(context: Context, text: Value, dtype: pl.DataType) -> Value:
    """For the types that both formats write as text."""
    if isinstance(dtype, pl.Datetime) and dtype.time_zone in (None, "UTC"):
        return parse_timestamp(context, text, dtype)
    if isinstance(dtype, pl.Date | pl.Time):
        return parse_iso(context, text, dtype)
    if not isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        decline(f"parsing {dtype}")
    return context.cast(text, dtype)


# ---- NDJSON ----


def _from_json(context: Context, value: Value, dtype: pl.DataType) -> Value:
    def of_kind(firsts: str) -> Value:
        return context.call("json_expect", value, context.literal(firsts, pl.String))

    if dtype.is_nested():
        return decoded_nested(context, of_kind("[" if dtype == pl.List else "{"), dtype, _from_json)
    if dtype == pl.Null:
        return Value(context.call("json_scalar", of_kind(""), context.literal(None, pl.Boolean)).expr, dtype)
    if dtype == pl.Boolean or dtype in (pl.Float32, pl.Float64):
        return context.call("json_scalar", of_kind("0" if dtype.is_float() else "tf"), context.literal(None, dtype))
    if dtype in NUMBERS:
        return context.cast(of_kind("0"), dtype)
    if dtype.is_temporal():
        decline(f"parsing {dtype}")
    return _from_text(context, context.call("json_scalar", of_kind('"'), context.literal(None, pl.String)), dtype)


def ndjson(options: dict[str, Any], schema: Schema) -> TextFormat:
    def parser(records: Frame, record: Value, names: list[str]) -> Frame:
        context = records.context
        spaces = context.literal(" \t\r", pl.String)
        size = context.call("len_bytes", context.call("strip_chars_start", record, spaces))
        records = records.filter(context.call("gt", size, context.literal(0, pl.UInt32)))
        document = context.call("json_document", record)
        is_object = context.call("starts_with", document, context.literal("{", pl.String))
        document = _logic.require(context, document, is_object, "a record that is no object")
        _, row = decoded_fields(context, document, pl.Struct({name: schema[name] for name in names}), _from_json)
        return records.project(row, names)

    def scan_of(text: bytes) -> pl.LazyFrame:
        return pl.scan_ndjson(io.BytesIO(text), schema=schema, ignore_errors=options["ignore_errors"])

    return TextFormat(TextLayout(line_end=ord("\n")), parser, scan_of)


# ---- CSV ----


def _null_words(nulls: dict[str, Any] | None, schema: Schema) -> dict[str, list[str]]:
    ((kind, words),) = (nulls or {"AllColumns": []}).items()
    if kind != "Named":
        return dict.fromkeys(schema, [words] if isinstance(words, str) else words)
    if not dict(words).keys() <= schema.keys():
        decline("null values for columns of other names")
    named = dict(words)
    return {name: [named.get(name, "")] for name in schema}  # Polars gives the others the empty word


class _Csv:
    def __init__(self, options: dict[str, Any], schema: Schema) -> None:
        self._options, self._schema, self._dialect = options, schema, options["parse_options"]
        dialect, comment = self._dialect, self._dialect["comment_prefix"] or {"Multi": ""}
        self.separator, self.line_end = chr(dialect["separator"]), chr(dialect["eol_char"])
        self.quote = "" if dialect["quote_char"] is None else chr(dialect["quote_char"])
        self.comment = comment.get("Multi", "") or chr(comment.get("Single", 0)).strip("\0")
        self._nulls = _null_words(dialect["null_values"], schema)
        marks = self.separator + self.line_end + self.quote
        if len(set(marks + "\0\r")) != len(marks) + 2 or not marks.isascii() or set(marks + "\0") & set(self.comment):
            decline("these separators")
        words = {word for each in self._nulls.values() for word in each}
        if (self.quote and self.quote in "".join(words)) or ("" in words and not dialect["missing_is_null"]):
            decline("these null values")
        self._header = self._header_of(list(schema), marks)

    def _header_of(self, names: list[str], marks: str) -> bytes:
        quote = self.quote
        if set(quote or marks + "\r") & set("".join(names)) or not (quote or names[0][:1].isalpha()):
            decline("these names of columns")
        header = self.separator.join(quote + name + quote for name in names)
        if self.comment and header.startswith(self.comment):
            decline("a header that looks like a comment")
        return (header + self.line_end).encode()

    def _value(self, context: Context, field: Value, name: str) -> Value:
        dtype, dialect, text = self._schema[name], self._dialect, field
        if self.quote:
            text = context.call("csv_unquote", field, context.literal(ord(self.quote), pl.UInt32))
        is_text = isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Time)  # Polars reads a time as text first
        words = [context.literal(word, pl.String) for word in self._nulls.get(name, ())]
        nulls = [context.call("is_in", text, *words)] if words else []
        if dialect["missing_is_null"] or dtype not in (pl.String, pl.Time):
            nulls.append(context.call("eq", field if is_text else text, context.literal("", pl.String)))
        for is_null in nulls:
            text = _logic.only_if(context, context.call("not", is_null), text)
        if dtype == pl.Boolean:
            lower = context.call("to_lowercase", text)
            index = context.call("index_in", lower, *(context.literal(word, pl.String) for word in ("false", "true")))
            is_known = context.call("eq", context.call("is_null", index), context.call("is_null", text))
            return context.cast(_logic.require(context, index, is_known, "this Boolean"), pl.Boolean)
        if dialect["decimal_comma"] and (dtype.is_float() or dtype.is_decimal()):
            point, comma, once = (
                context.literal(".", pl.String),
                context.literal(",", pl.String),
                context.literal(1, pl.Int64),
            )
            text = _logic.require(context, text, context.call("not", context.call("contains", text, point)), "a point")
            text = context.call("replace_text", text, comma, point, once)
        return context.cast(text, dtype) if dtype in NUMBERS or dtype.is_decimal() else _from_text(context, text, dtype)

    def parser(self, records: Frame, record: Value, names: list[str]) -> Frame:
        context, wanted = records.context, set(names)
        if self.comment:
            is_comment = context.call("starts_with", record, context.literal(self.comment, pl.String))
            if self.quote:
                has_quote = context.call("contains", record, context.literal(self.quote, pl.String))
                is_plain = context.call("not", context.call("and", is_comment, has_quote))
                is_comment = _logic.require(context, is_comment, is_plain, "a comment with a quote")
            records = records.filter(context.call("not", is_comment))
        flags = context.literal(bytes(name in wanted for name in self._schema), pl.Binary)
        marks = (context.literal(ord(mark or "\0"), pl.UInt32) for mark in (self.separator, self.quote))
        spans = context.call("csv_fields", record, flags, *marks)
        places = {name: at for at, name in enumerate(name for name in self._schema if name in wanted)}
        fields = (
            context.call("text_of_span", record, spans, context.literal(places[name], pl.Int64)) for name in names
        )
        return records.project([self._value(context, *pair) for pair in zip(fields, names, strict=True)], names)

    def scan_of(self, text: bytes) -> pl.LazyFrame:
        dialect, nulls = self._dialect, next(iter((self._dialect["null_values"] or {"": None}).items()))
        return pl.scan_csv(
            io.BytesIO(self._header + text),
            schema=self._schema,
            separator=self.separator,
            eol_char=self.line_end,
            quote_char=self.quote or None,
            comment_prefix=self.comment or None,
            null_values=dict(nulls[1]) if nulls[0] == "Named" else nulls[1],
            ignore_errors=self._options["ignore_errors"],
            encoding="utf8" if dialect["encoding"] == "Utf8" else "utf8-lossy",
            truncate_ragged_lines=dialect["truncate_ragged_lines"],
            decimal_comma=dialect["decimal_comma"],
            empty_string_is_null=dialect["missing_is_null"],
        )


def csv(options: dict[str, Any], schema: Schema) -> TextFormat:
    if options["fields_to_cast"] or (options["column_names_overwrite"] and options["parse_options"]["null_values"]):
        decline("these options of scan_csv")
    own = _Csv(options, schema)
    layout = TextLayout(
        *(ord(mark or "\0") for mark in (own.separator, own.quote, own.line_end)),
        comment=own.comment.encode(),
        skipped_lines=options["skip_lines"],
        records_before_header=options["skip_rows"],
        has_header=options["has_header"],
        records_after_header=options["skip_rows_after_header"],
    )
    return TextFormat(layout, own.parser, own.scan_of)
