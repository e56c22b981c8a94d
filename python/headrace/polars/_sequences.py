"""Shifts, fills, running totals and ranks, made of the core's window functions."""

from collections.abc import Callable
from functools import partial

import polars as pl

from headrace._native import CastMode
from headrace._native_windows import FRAME_END, WindowKind
from headrace.polars import _logic, _moving
from headrace.polars._functions import Context, DType, Value, decline
from headrace.polars._functions._operands import alike, ticks
from headrace.polars._functions.statistics import quantile_place
from headrace.polars._partitions import Input, Recipe
from headrace.polars._periods import supported_if
from headrace.polars._types import INDEX
from headrace.polars._windows import ALL, FROM_HERE, SO_FAR, Function, Order, OrderKey, Span, with_window

_WIDE_NUMBERS = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64)
_SIGNED_IN_DIFF: dict[type, DType] = {pl.UInt8: pl.Int16, pl.UInt16: pl.Int32, pl.UInt32: pl.Int64, pl.UInt64: pl.Int64}


def _shifted(value: Value, rows: int) -> Function:
    return Function(WindowKind.FIRST, value, span=Span(-rows, -rows))


def _shift(of: Input) -> Recipe:
    return Recipe([_shifted(of.value, of.periods())])


def _shift_and_fill(of: Input) -> Recipe:
    context = of.context
    value, filler = alike(context, of.value, of.args[2])
    shifted = _shifted(value, of.periods())
    return Recipe(
        [shifted, Function(WindowKind.LEN, span=shifted.span)],
        lambda found, rows: context.if_else(context.cast(rows, pl.Boolean), found, filler),
    )


def _diff(of: Input) -> Recipe:
    context, dtype = of.context, of.value.dtype
    of.require(dtype.is_numeric() or dtype.is_temporal())
    value = context.cast(of.value, _SIGNED_IN_DIFF.get(type(dtype), dtype), CastMode.OR_NULL)
    difference = dtype if dtype.is_decimal() else pl.DataFrame(schema={"x": dtype}).select(pl.all().diff()).dtypes[0]
    return Recipe(
        [_shifted(value, of.periods())],
        lambda earlier: context.apply("Operator.Minus", value, earlier, dtype=difference),
    )


def _pct_change(of: Input) -> Recipe:
    context, value = of.context, of.value if of.value.dtype.is_float() else of.real()
    return Recipe(
        [_shifted(value, of.periods())],
        lambda earlier: context.call("divide", context.call("subtract", value, earlier), earlier),
    )


def _fill(of: Input) -> Recipe:
    strategy, limit = of.options
    reach = FRAME_END if limit is None else limit
    kind, span = (WindowKind.LAST, Span(-reach, 0)) if strategy == "forward" else (WindowKind.FIRST, Span(0, reach))
    return Recipe([Function(kind, of.value, span=span, skips_nulls=True)])


def _between_known(of: Input, value: Value, place: Value, blend: Callable[..., Value], order: Order | None) -> Recipe:
    """`blend` takes the known values on both sides, how far the row is from the first, and how far apart they are."""
    context, known = of.context, of.where_given(place)

    def finish(low: Value, start: Value, high: Value, end: Value) -> Value:
        gone, steps = (context.call("subtract", there, start) for there in (place, end))
        is_gap = _logic.both(context, _logic.is_null(context, value), _logic.is_not_null(context, steps))
        return context.if_else(is_gap, blend(low, high, gone, steps), value)

    ends = ((WindowKind.LAST, SO_FAR), (WindowKind.FIRST, FROM_HERE))
    parts = [Function(kind, v, span=span, skips_nulls=True) for kind, span in ends for v in (value, known)]
    return Recipe(parts, finish, order)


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


def _interpolate(of: Input) -> Recipe:
    context, dtype, rows, number = of.context, of.value.dtype, of.rows, Function(WindowKind.LEN)
    of.require(dtype.is_integer() or dtype.is_float() or dtype.is_temporal())
    rows.frame, numbers = with_window(rows.frame, rows.keys, rows.order, [number])

    def nearest(low: Value, high: Value, gone: Value, steps: Value) -> Value:
        return context.if_else(context.call("lt", context.call("add", gone, gone), steps), low, high)

    if of.options[0] != "linear":
        return _between_known(of, of.value, numbers[number], nearest, None)
    value = of.real() if dtype.is_integer() else of.value
    return _between_known(of, value, numbers[number], partial(_on_line, context), None)


def _interpolate_by(of: Input) -> Recipe:
    context, by = of.context, of.args[1]
    of.require(
        isinstance(of.value.dtype, _WIDE_NUMBERS) and isinstance(by.dtype, (*_WIDE_NUMBERS, pl.Date, pl.Datetime))
    )
    place = ticks(context, by) if by.dtype.is_temporal() else by
    place = supported_if(context, place, _logic.is_not_null(context, by), "interpolate_by a column with nulls")
    value = of.real() if of.value.dtype.is_integer() else of.value
    return _between_known(of, value, place, partial(_on_line, context), (OrderKey(place), *of.rows.order))


def _cumulative(of: Input) -> Recipe:
    dtype, value = of.value.dtype, of.value
    kind = WindowKind[{"prod": "PRODUCT"}.get(of.name[4:], of.name[4:].upper())]
    span = FROM_HERE if of.options[0] else SO_FAR
    if kind == WindowKind.COUNT:
        return Recipe([Function(kind, value, span=span)], lambda count: of.context.cast(count, INDEX))
    if kind == WindowKind.SUM:
        of.require(dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Duration))
        value = of.cast(pl.UInt32) if dtype == pl.Boolean else of.terms()  # even where the index is wider
    elif kind == WindowKind.PRODUCT:
        of.require(dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean)
        value = value if dtype.is_float() or dtype == pl.UInt64 else of.cast(pl.Int64)
    else:
        of.require(dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean)
    return Recipe([Function(kind, value, span=span)], of.where_given)


def _rank(of: Input) -> Recipe:
    context, (method, descending, _) = of.context, of.options
    order: Order = (OrderKey(of.value, descending, nulls_last=True),)
    if method == "random":
        decline("rank with random ties")
    if method == "average":

        def halfway(*ends: Value) -> Value:
            total = context.cast(context.call("add", *ends), pl.Float64)
            return of.where_given(context.call("multiply", total, context.literal(0.5, pl.Float64)))

        return Recipe([Function(WindowKind.RANK_MIN), Function(WindowKind.RANK_MAX)], halfway, order)
    kind = WindowKind.LEN if method == "ordinal" else WindowKind[f"RANK_{method.upper()}"]
    if method == "ordinal":
        order += of.rows.order
    return Recipe([Function(kind)], lambda rank: of.where_given(context.cast(rank, INDEX, CastMode.WRAPPING)), order)


def _beside_quantile(of: Input) -> Recipe:
    """The value of the one row that lies just below a quantile, or just above it, and null on the others."""
    context, (fraction, method, rounding) = of.context, of.options
    value = of.value
    of.require(value.dtype.is_numeric() or value.dtype.is_temporal() or value.dtype == pl.Boolean)

    def finish(number: Value, count: Value) -> Value:
        place = context.cast(context.call(rounding, quantile_place(context, count, fraction, method)), pl.Int64)
        is_there = context.call("eq", context.call("subtract", number, context.literal(1, pl.Int64)), place)
        return _logic.only_if(context, is_there, value)

    parts = [Function(WindowKind.LEN), Function(WindowKind.COUNT, value, span=ALL)]
    return Recipe(parts, finish, (OrderKey(value, nulls_last=True),))


RECIPES: dict[str, Callable[[Input], Recipe]] = {
    "shift": _shift,
    "shift_and_fill": _shift_and_fill,
    "diff": _diff,
    "pct_change": _pct_change,
    "fill": _fill,
    "interpolate": _interpolate,
    "interpolate_by": _interpolate_by,
    "rank": _rank,
    "beside_quantile": _beside_quantile,
    **{f"cum_{name}": _cumulative for name in ("sum", "prod", "min", "max", "count")},
    **_moving.RECIPES,
}
