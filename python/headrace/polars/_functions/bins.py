"""The row-wise part of binning: placing a value among breaks, and naming its bin."""

import math
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import convert, from_code, with_integer
from headrace.polars._types import fields_of


def _place(context: Context, value: Value, breaks: Sequence[Value], test: str) -> Value:
    """How many of the breaks it has passed, as Int32."""
    place = _logic.only_if(context, _logic.is_not_null(context, value), context.literal(0, pl.Int32))
    for each in breaks:
        place = context.call("add", place, context.cast(context.call(test, value, each), pl.Int32))
    return place


def _chosen(context: Context, place: Value, choices: Sequence[Value]) -> Value:
    if all(choice.is_literal for choice in choices):
        return context.call("choose", place, *choices, dtype=choices[0].dtype)
    result = context.literal(None, choices[0].dtype)
    for index, choice in enumerate(choices):
        result = context.if_else(with_integer(context, "eq", place, index), choice, result)
    return result


def _real(context: Context, number: float) -> Value:
    return context.literal(number, pl.Float64)


def _require_all(context: Context, value: Value, conditions: Sequence[Value], what: str) -> Value:
    for condition in conditions:
        value = _logic.require(context, value, condition, what)
    return value


@function("real_or_null")
def _real_or_null(context: Context, call: Call) -> Value:
    """A Float64, with null for NaN."""
    (value,) = call.args
    if not value.dtype.is_numeric():
        decline(f"binning {value.dtype}")
    number = convert(context, value, pl.Float64)
    return _logic.only_if(context, _logic.is_not_nan(context, number), number)


@function("histogram_value")
def _histogram_value(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not (value.dtype.is_integer() or value.dtype.is_float()):
        decline(f"a histogram of {value.dtype}")
    return convert(context, value, pl.Float64)


@function("cut")
def _cut(context: Context, call: Call) -> Value:
    (breaks, _, left_closed, with_breaks), dtype = call.options, call.dtype
    labels = list(fields_of(dtype).values())[-1] if with_breaks else dtype
    is_sound = sorted(set(breaks)) == breaks and all(map(math.isfinite, breaks))
    if not (is_sound and isinstance(labels, pl.Enum) and len(labels.categories) == len(breaks) + 1):
        decline("this cut")
    ends = [_real(context, end) for end in (*breaks, math.inf)]
    place = _place(context, _real_or_null(context, call), ends[:-1], "ge" if left_closed else "gt")
    label = from_code(context, place, labels)
    return _nested.struct_of(context, [_chosen(context, place, ends), label], dtype) if with_breaks else label


def _plain_text(context: Context, number: Value) -> Value:
    """As Rust writes it."""
    text = context.cast(number, pl.String)
    is_plain = context.call("not", context.call("contains", text, context.literal("e", pl.String)))
    text = _logic.require(context, text, is_plain, "a label for a very large or very small break")
    return context.call("strip_suffix", text, context.literal(".0", pl.String))


@function("interval_label")
def _interval_label(context: Context, call: Call) -> Value:
    (lower, upper), (left_closed,) = (_plain_text(context, end) for end in call.args), call.options
    start, comma, end = (context.literal(mark, pl.String) for mark in (("(", ", ", "]"), ("[", ", ", ")"))[left_closed])
    return context.call("concat", start, lower, comma, upper, end)


@function("qcut_at")
def _qcut_at(context: Context, call: Call) -> Value:
    """After the value come the breaks, and then the labels."""
    (value, *rest), (_, fractions, given, left_closed, allows_duplicates, with_breaks) = call.args, call.options
    breaks, labels = rest[: len(fractions)], rest[len(fractions) :]
    place = _place(context, value, breaks, "ge" if left_closed else "gt")
    checks = [context.call("le" if allows_duplicates else "lt", *pair) for pair in pairwise(breaks)]
    checks += [context.call("is_finite", each) for each in breaks]
    place = _require_all(context, place, checks, "qcut at quantiles that repeat or are not finite")
    if given is None:  # either zero may be chosen as a break
        inverse = context.call("divide", _real(context, 1.0), value)
        is_fine = context.call("ne", inverse, _real(context, -math.inf))
        place = _logic.require(context, place, is_fine, "labelling the bins of -0.0")
    dtype = list(fields_of(call.dtype).values())[-1] if with_breaks else call.dtype
    label = context.cast(_chosen(context, place, labels), dtype)
    if not with_breaks:
        return label
    return _nested.struct_of(context, [_chosen(context, place, [*breaks, _real(context, math.inf)]), label], call.dtype)


def _bin(context: Context, call: Call, place: Value, breaks: Sequence[Value]) -> Value:
    """What each of the bin_* gives."""
    if not isinstance(call.dtype, pl.Struct):
        return from_code(context, place, call.dtype)
    labels, dtype, _ = fields_of(call.dtype).values()
    ends = [context.literal(None, dtype), *(context.cast(each, dtype) for each in breaks), context.literal(None, dtype)]
    parts = [from_code(context, place, labels), _chosen(context, place, ends[:-1]), _chosen(context, place, ends[1:])]
    return _nested.struct_of(context, parts, call.dtype)


def _bin_by_value(context: Context, call: Call, value: Value, breaks: Sequence[Value]) -> Value:
    right_closed = call.options[-1]
    return _bin(context, call, _place(context, value, breaks, "gt" if right_closed else "ge"), breaks)


@function("bin_at", time_zones=True)
def _bin_at(context: Context, call: Call) -> Value:
    return _bin_by_value(context, call, call.args[0], call.args[1:])


@function("bin_intervals", time_zones=True)
def _bin_intervals(context: Context, call: Call) -> Value:
    (value,), breaks = call.args, pl.Series._from_pyseries(call.options[0])
    if breaks.dtype != value.dtype:
        decline(f"binning {value.dtype} at breaks of {breaks.dtype}")
    ends = [
        context.literal(end, value.dtype) for end in (breaks.to_physical() if breaks.dtype.is_temporal() else breaks)
    ]
    return _bin_by_value(context, call, value, ends)


@function("bin_evenly")
def _bin_evenly(context: Context, call: Call) -> Value:
    (value, lowest, highest), count, right_closed = call.args, call.options[1], call.options[-1]
    if value.dtype.is_float():
        low, high = (context.cast(end, pl.Float64) for end in (lowest, highest))
        checks = [context.call("is_finite", end) for end in (low, high)]
        value = _require_all(context, value, checks, "equal bins of values that are not finite")

        def break_at(index: int) -> Value:
            from_low = context.call("multiply", low, _real(context, 1 - index / count))
            blend = context.call("add", from_low, context.call("multiply", high, _real(context, index / count)))
            return context.call("clip", blend, low, high)
    elif value.dtype.is_integer():
        low, high = (context.cast(end, pl.UInt64, CastMode.WRAPPING) for end in (lowest, highest))
        width = context.call("subtract", high, low)
        whole, rest = (with_integer(context, name, width, count) for name in ("floor_divide", "modulo"))

        def break_at(index: int) -> Value:
            over = with_integer(context, "multiply", rest, index)
            over = over if right_closed else with_integer(context, "add", over, count - 1)
            start = context.call("add", low, with_integer(context, "multiply", whole, index))
            return context.call("add", start, with_integer(context, "floor_divide", over, count))
    else:
        decline(f"equal bins of {value.dtype}")
    breaks = [context.cast(break_at(index), value.dtype, CastMode.WRAPPING) for index in range(1, count)]
    return _bin_by_value(context, call, value, breaks)


@function("bin_by_position", time_zones=True)
def _bin_by_position(context: Context, call: Call) -> Value:
    """After the value's position come each later bin's first position, and then its first value."""
    position, *rest = call.args
    starts, breaks = rest[: len(rest) // 2], rest[len(rest) // 2 :]
    return _bin(context, call, _place(context, position, starts, "ge"), breaks)


@function("position_of_break")
def _position_of_break(context: Context, call: Call) -> Value:
    """In sorted order, among so many values. It is given as a fraction, or as one of so many even ones."""
    (name, share), count = call.options, context.cast(call.args[0], pl.Int64)
    by_rank = "ranks" in name
    span = count if by_rank else with_integer(context, "subtract", count, 1)
    if isinstance(share, float):
        place = context.call("multiply", context.cast(span, pl.Float64), _real(context, share))
        return context.cast(context.call("round_half_away" if by_rank else "floor", place), pl.Int64, CastMode.WRAPPING)
    index, bins = share
    if not by_rank:
        return with_integer(context, "floor_divide", with_integer(context, "multiply", span, index), bins)
    whole = with_integer(context, "multiply", with_integer(context, "floor_divide", span, bins), index)
    return context.call(
        "add", whole, with_integer(context, "least", with_integer(context, "modulo", span, bins), index)
    )


@function("histogram_edge")
def _histogram_edge(context: Context, call: Call) -> Value:
    """One of those of equal bins. With no values, or only equal ones, the bins cover a width of one."""
    (index, count), (low, high) = (
        call.options,
        (context.call("coalesce", end, _real(context, 0.5)) for end in call.args),
    )
    is_finite = context.call("is_finite", span := context.call("subtract", high, low))
    is_point = _logic.require(context, context.call("eq", low, high), is_finite, "a histogram that is not finite")
    if index == count:
        return context.if_else(is_point, context.call("add", high, _real(context, 0.5)), high)
    start = context.if_else(is_point, context.call("subtract", low, _real(context, 0.5)), low)
    width = with_integer(context, "divide", context.if_else(is_point, _real(context, 1.0), span), count)
    return context.call("add", with_integer(context, "multiply", width, index), start)


@function("histogram_row")
def _histogram_row(context: Context, call: Call) -> Value:
    """After the row's number come the upper edges, the counts and any labels."""
    (number, *rest), (_, _, with_labels, with_edges) = call.args, call.options
    place, bins = context.cast(number, pl.Int32, CastMode.WRAPPING), len(rest) // (2 + with_labels)
    edge, count, *label = (_chosen(context, place, rest[at : at + bins]) for at in range(0, len(rest), bins))
    if not (with_labels or with_edges):
        return count
    parts = zip([edge] * with_edges + label + [count], fields_of(call.dtype).values(), strict=True)
    return _nested.struct_of(context, [context.cast(*pair) for pair in parts], call.dtype)
