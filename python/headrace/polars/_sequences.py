"""Shifts, fills, running totals and ranks, made of the core's window functions."""

from collections.abc import Callable
from functools import partial

import polars as pl

from headrace._native import AggregateKind, CastMode
from headrace._native_windows import WindowKind
from headrace.polars import _logic, _moving
from headrace.polars._functions import Context, DType, Value, decline
from headrace.polars._functions._operands import alike, ticks
from headrace.polars._scopes import FROM_HERE, SO_FAR, Function, OrderKey, Span
from headrace.polars._sequence_input import Input
from headrace.polars._types import INDEX, is_widened

_OF_ANY_TYPE = ("shift", "shift_and_fill", "fill", "rank", "cum_count", "position", "repeats")
_WIDE_NUMBERS = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64)
_SIGNED_IN_DIFF: dict[type, DType] = {pl.UInt8: pl.Int16, pl.UInt16: pl.Int32, pl.UInt32: pl.Int64, pl.UInt64: pl.Int64}


def _shifted(of: Input, value: Value | None) -> Value:
    """With no value, whether there is such a row."""
    rows = of.periods()
    return of.window(Function(WindowKind.FIRST if value else WindowKind.LEN, value, span=Span(-rows, -rows)))


def _shift_and_fill(of: Input) -> Value:
    context = of.context
    value, filler = alike(context, of.value, of.args[2])
    return context.if_else(context.cast(_shifted(of, None), pl.Boolean), _shifted(of, value), filler)


def _diff(of: Input) -> Value:
    context, dtype = of.context, of.value.dtype
    of.require(dtype.is_numeric() or dtype.is_temporal())
    value = context.cast(of.value, _SIGNED_IN_DIFF.get(type(dtype), dtype), CastMode.OR_NULL)
    difference = dtype if dtype.is_decimal() else pl.DataFrame(schema={"x": dtype}).select(pl.all().diff()).dtypes[0]
    return context.apply("Operator.Minus", value, _shifted(of, value), dtype=difference)


def _pct_change(of: Input) -> Value:
    context, value = of.context, of.value if of.value.dtype.is_float() else of.real()
    earlier = _shifted(of, value)
    return context.call("divide", context.call("subtract", value, earlier), earlier)


def _fill(of: Input) -> Value:
    strategy, limit = of.options
    behind, ahead = (SO_FAR, FROM_HERE) if limit is None else (Span(-limit, 0), Span(0, limit))
    kind, span = (WindowKind.LAST, behind) if strategy == "forward" else (WindowKind.FIRST, ahead)
    return of.window(Function(kind, of.value, span=span, skips_nulls=True))


def _between_known(of: Input, value: Value, place: Value, blend: Callable[..., Value]) -> Value:
    """`blend` takes the known values on both sides, how far the row is from the first, and how far apart they are."""
    context, known = of.context, of.where_given(place)
    low, start, high, end = (
        of.window(Function(kind, each, span=span, skips_nulls=True))
        for kind, span in ((WindowKind.LAST, SO_FAR), (WindowKind.FIRST, FROM_HERE))
        for each in (value, known)
    )
    gone, steps = (context.call("subtract", there, start) for there in (place, end))
    is_gap = context.call("and", _logic.is_null(context, value), _logic.is_not_null(context, steps))
    return context.if_else(is_gap, blend(low, high, gone, steps), value)


def _on_line(context: Context, low: Value, high: Value, gone: Value, steps: Value) -> Value:
    """Times rise by a whole number of ticks a row, which is rounded towards zero."""
    start, end = (ticks(context, side) if side.dtype.is_temporal() else side for side in (low, high))
    gone, steps = (context.cast(distance, start.dtype) for distance in (gone, steps))
    rise = context.call("subtract", end, start)
    if low.dtype.is_temporal():
        slope = context.call(
            "multiply", context.call("sign", rise), context.call("floor_divide", context.call("abs", rise), steps)
        )
    else:
        slope = context.call("divide", rise, steps)
    return context.cast(context.call("add", start, context.call("multiply", gone, slope)), low.dtype)


def _interpolate(of: Input) -> Value:
    context, dtype, number = of.context, of.value.dtype, of.window(Function(WindowKind.LEN))
    of.require(dtype.is_integer() or dtype.is_float() or dtype.is_temporal())

    def nearest(low: Value, high: Value, gone: Value, steps: Value) -> Value:
        return context.if_else(context.call("lt", context.call("add", gone, gone), steps), low, high)

    if of.options[0] != "linear":
        return _between_known(of, of.value, number, nearest)
    value = of.real() if dtype.is_integer() else of.value
    return _between_known(of, value, number, partial(_on_line, context))


def _interpolate_by(of: Input) -> Value:
    context, by = of.context, of.args[1]
    of.require(
        isinstance(of.value.dtype, _WIDE_NUMBERS) and isinstance(by.dtype, (*_WIDE_NUMBERS, pl.Date, pl.Datetime))
    )
    place = ticks(context, by) if by.dtype.is_temporal() else by
    place = _logic.require(context, place, _logic.is_not_null(context, by), "interpolate_by a column with nulls")
    value = of.real() if of.value.dtype.is_integer() else of.value
    return _between_known(of.by(OrderKey(place)), value, place, partial(_on_line, context))


def _cumulative(of: Input) -> Value:
    dtype, value = of.value.dtype, of.value
    kind = WindowKind[{"prod": "PRODUCT"}.get(of.name[4:], of.name[4:].upper())]
    span = FROM_HERE if of.options[0] else SO_FAR
    if kind == WindowKind.COUNT:
        return of.context.cast(of.window(Function(kind, value, span=span)), INDEX)
    if kind == WindowKind.SUM:
        of.require(dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Duration))
        value = of.cast(pl.UInt32) if dtype == pl.Boolean else of.terms()  # even where the index is wider
    elif kind == WindowKind.PRODUCT:
        of.require(dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean)
        value = value if dtype.is_float() or dtype == pl.UInt64 else of.cast(pl.Int64)
    else:
        of.require(dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean)
    return of.where_given(of.window(Function(kind, value, span=span)))


def _rank(of: Input) -> Value:
    context, (method, descending, _) = of.context, of.options
    of = of.by(OrderKey(of.value, descending, nulls_last=True))
    if method == "random":
        decline("rank with random ties")
    if method == "average":
        ends = (of.window(Function(kind)) for kind in (WindowKind.RANK_MIN, WindowKind.RANK_MAX))
        total = context.cast(context.call("add", *ends), pl.Float64)
        return of.where_given(context.call("multiply", total, context.literal(0.5, pl.Float64)))
    kind = WindowKind.LEN if method == "ordinal" else WindowKind[f"RANK_{method.upper()}"]
    return of.where_given(context.cast(of.window(Function(kind)), INDEX, CastMode.WRAPPING))


def _repeats(of: Input) -> Value:
    return of.context.cast(of.scope.over([of.value]).aggregate(AggregateKind.LEN), INDEX)


SEQUENCES: dict[str, Callable[[Input], Value]] = {
    "shift": lambda of: _shifted(of, of.value),
    "shift_and_fill": _shift_and_fill,
    "diff": _diff,
    "pct_change": _pct_change,
    "fill": _fill,
    "interpolate": _interpolate,
    "interpolate_by": _interpolate_by,
    "rank": _rank,
    **{f"cum_{name}": _cumulative for name in ("sum", "prod", "min", "max", "count")},
    **_moving.SEQUENCES,
}
_HELPERS: dict[str, Callable[[Input], Value]] = {"position": lambda of: of.scope.position(), "repeats": _repeats}


def translate(of: Input) -> Value:
    only_chooses = of.name in ("cum_min", "cum_max") or (of.name == "interpolate" and of.options[0] != "linear")
    if not (of.name in _OF_ANY_TYPE or only_chooses) and any(is_widened(value.dtype) for value in of.args):
        of.decline()
    return (SEQUENCES.get(of.name) or _HELPERS[of.name])(of)
