"""The last, row-wise step of statistics that are made of several aggregates."""

import math
import sys
from collections.abc import Sequence

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import NANOSECONDS, as_float, convert, with_integer


def from_real(context: Context, result: Value, dtype: pl.DataType) -> Value:
    """A Float64 statistic of values of `dtype`, in the dtype that Polars gives it."""
    if dtype == pl.Date:
        result, dtype = with_integer(context, "multiply", result, NANOSECONDS["d"] // 1000), pl.Datetime("us")
    if dtype.is_temporal():
        return context.cast(context.cast(result, pl.Int64, CastMode.WRAPPING), dtype)
    return context.cast(result, pl.Float32) if dtype == pl.Float32 else result


def blend_quantile(context: Context, ends: Sequence[Value], count: Value, fraction: float, method: str) -> Value:
    """From the values on both sides of the quantile, among so many."""
    lower, upper = (convert(context, end, pl.Float64) for end in ends)
    if method == "midpoint":
        blend = with_integer(context, "divide", context.call("add", lower, upper), 2)
    else:
        last = with_integer(context, "subtract", context.cast(count, pl.Float64), 1)
        place = context.call("multiply", last, context.literal(fraction, pl.Float64))
        share = context.call("subtract", place, context.call("floor", place))
        blend = context.call("add", context.call("multiply", share, context.call("subtract", upper, lower)), lower)
    return from_real(context, context.if_else(context.call("eq", lower, upper), lower, blend), ends[0].dtype)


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


def corrected_shape(context: Context, name: str, moment: Value, count: Value, options: Sequence[bool]) -> Value:
    """The skew or kurtosis that Polars' options ask for, from the standardised moment of so many values."""
    *subtracts_normal, is_biased = options
    rows = context.cast(count, pl.Float64)

    def less(number: int) -> Value:
        return with_integer(context, "subtract", rows, number)

    if not is_biased and name == "skew":
        factor = context.call("divide", context.call("sqrt", context.call("multiply", rows, less(1))), less(2))
        moment = context.call("multiply", factor, moment)
    elif not is_biased:
        spread = context.call(
            "subtract", context.call("multiply", less(-1), moment), with_integer(context, "multiply", less(1), 3)
        )
        factor = context.call("divide", less(1), context.call("multiply", less(2), less(3)))
        moment = with_integer(context, "add", context.call("multiply", factor, spread), 3)
    if any(subtracts_normal):
        moment = with_integer(context, "subtract", moment, 3)
    has_enough = with_integer(context, "gt", rows, 0 if is_biased else 2 if name == "skew" else 3)
    return context.if_else(has_enough, moment, context.literal(None, pl.Float64))


@function("shape_of_sums")
def _shape_of_sums(context: Context, call: Call) -> Value:
    """Values that differ by no more than their rounding give NaN."""
    (name, *options), (lowest, highest, count, *sums) = call.options, call.args
    variance, power = (context.call("divide", total, context.cast(count, pl.Float64)) for total in sums)
    scale = context.call("multiply", variance, context.call("sqrt", variance) if name == "skew" else variance)
    rounding = context.call("multiply", highest, context.literal(sys.float_info.epsilon, pl.Float64))
    is_flat = context.call(
        "or",
        context.call("eq", lowest, highest),
        context.call("le", variance, context.call("multiply", rounding, rounding)),
    )
    moment = context.if_else(is_flat, context.literal(math.nan, pl.Float64), context.call("divide", power, scale))
    return corrected_shape(context, name, moment, count, options)


@function("or_one")
def _or_one(context: Context, call: Call) -> Value:
    return with_integer(context, "coalesce", call.args[0], 1)


@function("as_held_number", time_zones=True)
def _as_held_number(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not (value.dtype.is_numeric() or value.dtype.is_temporal() or value.dtype == pl.Boolean):
        decline(f"finding peaks of {value.dtype}")
    return value if value.dtype.is_numeric() else context.cast(value, pl.Int64)


@function("zero_like")
def _zero_like(context: Context, call: Call) -> Value:
    return context.literal(0, call.args[0].dtype)


@function("entropy_of_sums")
def _entropy_of_sums(context: Context, call: Call) -> Value:
    """The sum is of natural logarithms. Values with no total have no shares of it."""
    (base, normalises), (sample, terms, total) = call.options, call.args
    if not (sample.dtype.is_integer() or sample.dtype.is_float()) or not 0 < base != 1:
        decline(f"the entropy of {sample.dtype} to the base {base}")
    result = context.call("divide", terms, context.literal(-math.log(base), pl.Float64))
    if normalises:
        result = context.if_else(with_integer(context, "gt", total, 0), result, context.literal(math.nan, pl.Float64))
    return from_real(context, result, sample.dtype)
