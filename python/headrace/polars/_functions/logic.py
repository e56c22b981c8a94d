"""Comparisons, three-valued logic, and tests and fills for nulls and NaN."""

import polars as pl

from headrace.polars._functions import Call, CastMode, Context, Value, decline, function, operator
from headrace.polars._functions._operands import alike, as_float, refuse_null_columns, ticks

_COMPARISONS = {
    "Operator.Eq": "eq",
    "Operator.NotEq": "ne",
    "Operator.Lt": "lt",
    "Operator.LtEq": "le",
    "Operator.Gt": "gt",
    "Operator.GtEq": "ge",
    "Operator.EqValidity": "eq_missing",
    "Operator.NotEqValidity": "ne_missing",
}
_CONNECTIVES = {
    "Operator.LogicalAnd": "and",
    "Operator.LogicalOr": "or",
    "BooleanFunction.AllHorizontal": "and",
    "BooleanFunction.AnyHorizontal": "or",
}
_FLOAT_TESTS = {
    "BooleanFunction.IsNan": "is_nan",
    "BooleanFunction.IsNotNan": "is_nan",
    "BooleanFunction.IsFinite": "is_finite",
    "BooleanFunction.IsInfinite": "is_infinite",
}


def _compare(context: Context, name: str, left: Value, right: Value) -> Value:
    kinds = {type(left.dtype), type(right.dtype)}
    if kinds == {pl.Decimal}:
        return context.call(name, left, right)
    if kinds & {pl.Date, pl.Datetime, pl.Duration, pl.Time} and kinds & {pl.Int32, pl.Int64}:
        return context.call(name, ticks(context, left), ticks(context, right))
    return context.call(name, *alike(context, left, right))


@function(*_COMPARISONS, time_zones=True)
def _comparison(context: Context, call: Call) -> Value:
    return _compare(context, _COMPARISONS[call.name], *call.args)


@function("BooleanFunction.IsBetween", time_zones=True)
def _is_between(context: Context, call: Call) -> Value:
    value, low, high = call.args
    above = _compare(context, "ge" if call.options[0] in ("both", "left") else "gt", value, low)
    below = _compare(context, "le" if call.options[0] in ("both", "right") else "lt", value, high)
    return context.call("and", above, below)


@function("BooleanFunction.IsClose")
def _is_close(context: Context, call: Call) -> Value:
    absolute, relative, nans_equal = call.options
    if absolute < 0 or relative < 0 or not all(arg.dtype.is_numeric() for arg in call.args):
        decline("is_close with a negative tolerance, or of something other than numbers")
    numbers = [context.cast(arg, pl.Float64) for arg in call.args]
    tolerances = [context.literal(tolerance, pl.Float64) for tolerance in (absolute, relative)]
    return context.call("is_close", *numbers, *tolerances, context.literal(nans_equal, pl.Boolean))


@operator("And", "Or", "Xor")
def _bitwise(context: Context, call: Call) -> Value:
    refuse_null_columns(call)
    left, right = alike(context, *call.args)
    return context.call(call.name.removeprefix("Operator.").lower(), left, right, dtype=left.dtype)


@function(*_CONNECTIVES)
def _connective(context: Context, call: Call) -> Value:
    truths = [context.cast(arg, pl.Boolean) for arg in call.args]
    while len(truths) > 1:  # pairing from the front keeps the expression shallow
        truths = [*truths[2:], context.call(_CONNECTIVES[call.name], *truths[:2])]
    return truths[0]


@function("BooleanFunction.Not")
def _not(context: Context, call: Call) -> Value:
    if call.args[0].is_untyped_null:
        decline("not of Null")
    return context.call("not", *call.args)


@function("BooleanFunction.IsNull", "BooleanFunction.IsNotNull", time_zones=True)
def _null_test(context: Context, call: Call) -> Value:
    return context.call("is_not_null" if "Not" in call.name else "is_null", *call.args)


@function(*_FLOAT_TESTS)
def _float_test(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not (value.dtype.is_float() or value.dtype.is_integer()):
        decline(f"{call.name} of {value.dtype}")
    result = context.call(_FLOAT_TESTS[call.name], as_float(context, value))
    return context.call("not", result) if "Not" in call.name else result


@function("fill_null", "coalesce", time_zones=True)
def _coalesce(context: Context, call: Call) -> Value:
    values = alike(context, *call.args)
    return context.call("coalesce", *values, dtype=values[0].dtype)


@function("fill_null_with_strategy")
def _fill_with_strategy(context: Context, call: Call) -> Value:
    (value,) = call.args
    strategy = call.options[0]
    if strategy not in ("zero", "one") or not (value.dtype.is_numeric() or value.dtype == pl.Boolean):
        decline(f"fill_null of {value.dtype} with the strategy {strategy}")
    return context.call("coalesce", value, context.literal(int(strategy == "one"), value.dtype))


@function("clip", time_zones=True)
def _clip(context: Context, call: Call) -> Value:
    value, *given = call.args
    if not (value.dtype.is_numeric() or value.dtype.is_temporal()):
        decline(f"clip of {value.dtype}")
    bounds = [context.translate_cast(bound, value.dtype, CastMode.STRICT) for bound in given]
    has_low, has_high = call.options
    # A value is its own bound where there is none, which unlike a null does not make the result nullable.
    return context.call(
        "clip", value, bounds[0] if has_low else value, bounds[-1] if has_high else value, dtype=value.dtype
    )
