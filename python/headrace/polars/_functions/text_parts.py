"""The functions that cut text into a list or a struct."""

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, Context, Value, function
from headrace.polars._functions.lists import NO_LIMIT, as_fields
from headrace.polars._functions.text import as_string
from headrace.polars._types import fields_of


def _split(context: Context, call: Call, limit: int, inclusive: bool) -> Value:
    text, separator = (as_string(context, call, arg) for arg in call.args)
    bound = context.literal(limit, pl.UInt64)
    return context.call(
        "split", text, separator, bound, context.literal(inclusive, pl.Boolean), dtype=pl.List(pl.String)
    )


@function("StringFunction.Split")
def _split_all(context: Context, call: Call) -> Value:
    return _split(context, call, NO_LIMIT, *call.options)


@function("StringFunction.SplitRegex")
def _split_by_pattern(context: Context, call: Call) -> Value:
    text, pattern = (as_string(context, call, arg) for arg in call.args)
    return context.call(
        "regex_split", text, pattern, context.literal(call.options[0], pl.Boolean), dtype=pl.List(pl.String)
    )


@function("StringFunction.SplitExact")
def _split_exact(context: Context, call: Call) -> Value:
    count, inclusive = call.options
    return as_fields(context, _split(context, call, count + 2, inclusive), call.dtype)


@function("StringFunction.SplitN")
def _split_n(context: Context, call: Call) -> Value:
    return as_fields(context, _split(context, call, call.options[0], False), call.dtype)


@function("StringFunction.ExtractAll")
def _extract_all(context: Context, call: Call) -> Value:
    text, pattern = (as_string(context, call, arg) for arg in call.args)
    return context.call("regex_extract_all", text, pattern, dtype=pl.List(pl.String))


@function("StringFunction.ExtractGroups")
def _extract_groups(context: Context, call: Call) -> Value:
    text, (dtype, pattern) = as_string(context, call, call.args[0]), call.options
    compiled = context.literal(pattern, pl.String)
    groups = {
        name: context.call("regex_extract", text, compiled, context.literal(number, pl.UInt32))
        for number, name in enumerate(fields_of(dtype), 1)
    }
    return _logic.null_where(context, text, _nested.make_struct(context, groups))
