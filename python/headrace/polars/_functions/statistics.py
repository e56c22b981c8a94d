"""The last, row-wise step of statistics that are made of several aggregates."""

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, function
from headrace.polars._functions._operands import NANOSECONDS, as_float, convert, with_integer


def from_real(context: Context, result: Value, dtype: pl.DataType) -> Value:
    """A Float64 statistic of values of `dtype`, in the dtype that Polars gives it."""
    if dtype == pl.Date:
        result, dtype = with_integer(context, "multiply", result, NANOSECONDS["d"] // 1000), pl.Datetime("us")
    if dtype.is_temporal():
        return context.cast(context.cast(result, pl.Int64, CastMode.WRAPPING), dtype)
    return context.cast(result, pl.Float32) if dtype == pl.Float32 else result


def quantile_place(context: Context, count: Value, fraction: float, method: str) -> Value:
    """Where the quantile lies among so many sorted values, from 0. It is whole unless two values are blended."""
    count, share = context.cast(count, pl.Float64), context.literal(fraction, pl.Float64)
    if method == "equiprobable":
        place = with_integer(context, "subtract", context.call("ceil", context.call("multiply", count, share)), 1)
        return with_integer(context, "greatest", place, 0)
    place = context.call("multiply", with_integer(context, "subtract", count, 1), share)
    rounding = {"nearest": "round_half_away", "lower": "floor", "higher": "ceil"}.get(method)
    return context.call(rounding, place) if rounding else place


@function("quantile_between", time_zones=True)
def _quantile_between(context: Context, call: Call) -> Value:
    (fraction, method), (*ends, count), dtype = call.options, call.args, call.args[0].dtype
    lower, upper = (convert(context, end, pl.Float64) for end in ends)
    if method == "midpoint":
        blend = with_integer(context, "divide", context.call("add", lower, upper), 2)
    else:
        place = quantile_place(context, count, fraction, method)
        share = context.call("subtract", place, context.call("floor", place))
        blend = context.call("add", context.call("multiply", share, context.call("subtract", upper, lower)), lower)
    return from_real(context, context.if_else(context.call("eq", lower, upper), lower, blend), dtype)


@function("as_real")
def _as_real(context: Context, call: Call) -> Value:
    return context.cast(as_float(context, call.args[0]), pl.Float64)


@function("covariance_of_sums")
def _covariance_of_sums(context: Context, call: Call) -> Value:
    (ddof,), (sample, rows, pairs, products) = call.options, call.args
    freedom = with_integer(context, "subtract", context.cast(pairs, pl.Float64), ddof)
    has_freedom = with_integer(context, "gt", freedom, 0)
    result = context.if_else(has_freedom, context.call("divide", products, freedom), context.literal(None, pl.Float64))
    if _versions.ONE_ROW_HAS_NO_COVARIANCE:
        result = context.if_else(with_integer(context, "eq", rows, 1), context.literal(0.0, pl.Float64), result)
    return from_real(context, result, sample.dtype)


@function("correlation_of_sums")
def _correlation_of_sums(context: Context, call: Call) -> Value:
    sample, pairs, products, *squares = call.args
    result = context.call("divide", products, context.call("sqrt", context.call("multiply", *squares)))
    if _versions.NO_PAIRS_HAVE_NULL_CORRELATION:
        result = context.if_else(with_integer(context, "gt", pairs, 0), result, context.literal(None, pl.Float64))
    return from_real(context, result, sample.dtype)


@function("or_one")
def _or_one(context: Context, call: Call) -> Value:
    return with_integer(context, "coalesce", call.args[0], 1)
