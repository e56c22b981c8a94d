"""Sums, means and extremes across the columns of a row."""

import functools
from collections.abc import Sequence

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, Context, Value, decline, function
from headrace.polars._functions._operands import alike, as_float, supertype
from headrace.polars._functions.arithmetic import arithmetic
from headrace.polars._types import INDEX


def _add_up(context: Context, terms: Sequence[Value]) -> Value:
    """By halves, as Polars does."""
    if len(terms) == 1:
        return terms[0]
    left, right = _add_up(context, terms[: len(terms) // 2]), _add_up(context, terms[len(terms) // 2 :])
    if not (left.dtype.is_decimal() and right.dtype.is_decimal()):
        common = supertype(left.dtype, right.dtype)
        left, right = context.cast(left, common), context.cast(right, common)
    return arithmetic(context, "add", left, right)


def _is_small_integer(terms: Sequence[Value]) -> bool:
    dtypes = [term.dtype for term in terms if term.dtype != pl.Boolean]
    are_integers = bool(dtypes) and all(dtype.is_integer() for dtype in dtypes)
    return are_integers and functools.reduce(supertype, dtypes) in (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)


def _sum(context: Context, terms: Sequence[Value], ignore_nulls: bool) -> Value:
    if _versions.WIDENS_HORIZONTAL_SUMS and _is_small_integer(terms):
        terms = [context.cast(term, pl.Int64) for term in terms]
    if ignore_nulls:
        zeros = [context.literal("" if term.dtype == pl.String else 0, term.dtype) for term in terms]
        terms = [context.call("coalesce", term, zero) for term, zero in zip(terms, zeros, strict=True)]
    total = _add_up(context, terms)
    return context.cast(total, INDEX) if total.dtype == pl.Boolean else total


@function("sum_horizontal")
def _sum_horizontal(context: Context, call: Call) -> Value:
    terms = alike(context, *call.args)
    dtype = terms[0].dtype
    if dtype == pl.Null:
        return context.literal(None, pl.Null)
    if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.String, pl.Duration)):
        decline(f"sum_horizontal of {dtype}")
    total = _sum(context, terms, call.options[0])
    if isinstance(dtype, pl.Decimal) and _versions.WIDENS_HORIZONTAL_SUMS:
        return context.cast(total, pl.Decimal(38, dtype.scale))
    return total


@function("mean_horizontal")
def _mean_horizontal(context: Context, call: Call) -> Value:
    terms = [term for term in call.args if not term.is_untyped_null]
    if not terms or (len(terms) < len(call.args) and not call.options[0]):
        return context.literal(None, call.dtype)
    kinds = {"decimal" if term.dtype.is_decimal() else "plain" for term in terms}
    if len(kinds) > 1 or not all(term.dtype.is_numeric() or term.dtype == pl.Boolean for term in terms):
        decline(f"mean_horizontal of {', '.join(str(term.dtype) for term in terms)}")
    if len(terms) == 1:
        return terms[0] if terms[0].dtype.is_decimal() else as_float(context, terms[0])
    total = as_float(context, _sum(context, terms, call.options[0]))
    count = _add_up(context, [context.cast(context.call("is_not_null", term), pl.UInt32) for term in terms])
    mean = context.call("divide", total, context.cast(count, total.dtype))
    return context.if_else(context.cast(count, pl.Boolean), mean, context.literal(None, mean.dtype))


@function("min_horizontal", "max_horizontal", time_zones=True)
def _extreme(context: Context, call: Call) -> Value:
    values = alike(context, *call.args)
    return context.call("least" if call.name == "min_horizontal" else "greatest", *values, dtype=values[0].dtype)
