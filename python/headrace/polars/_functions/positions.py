"""The row-wise parts of the expressions that pick or make rows."""

import polars as pl

from headrace.polars import _logic
from headrace.polars._functions import Call, CastMode, Context, Value, decline, encoded_function, function
from headrace.polars._functions._operands import with_integer


def _as_int64(context: Context, value: Value, what: str) -> Value:
    if not value.dtype.is_integer():
        decline(f"{what} of type {value.dtype}")
    number = context.cast(value, pl.Int64, CastMode.OR_NULL)
    fits = context.call("eq", _logic.is_null(context, number), _logic.is_null(context, value))
    return _logic.require(context, number, fits, f"{what} past Int64")


@function("index_within", "index_or_null")
def _index_within(context: Context, call: Call) -> Value:
    """Counts from the start. An expression's view does not say whether one that is out of bounds gives null."""
    index, length = _as_int64(context, call.args[0], "an index"), call.args[1]
    index = context.if_else(with_integer(context, "lt", index, 0), context.call("add", index, length), index)
    if call.name == "index_or_null":
        return index
    inside = context.call("and", with_integer(context, "ge", index, 0), context.call("lt", index, length))
    return _logic.require(context, index, inside, "an index that is out of bounds")


@function("as_count")
def _as_count(context: Context, call: Call) -> Value:
    count = _as_int64(context, call.args[0], "a number of rows")
    is_sound = with_integer(context, "ge", with_integer(context, "coalesce", count, -1), 0)
    return _logic.require(context, count, is_sound, "a null or negative number of rows")


@function("slice_start")
def _slice_start(context: Context, call: Call) -> Value:
    offset, length = _as_int64(context, call.args[0], "an offset"), call.args[1]
    offset = _logic.require(context, offset, _logic.is_not_null(context, offset), "a slice with a null offset")
    return context.if_else(with_integer(context, "lt", offset, 0), context.call("add", offset, length), offset)


@function("is_in_slice")
def _is_in_slice(context: Context, call: Call) -> Value:
    """A null length takes the rest."""
    position, start, length = call.args
    past = context.call("subtract", position, start)
    has_started = context.call("ge", position, start)
    if length.is_untyped_null:
        return has_started
    length = _as_int64(context, length, "a length")
    length = _logic.require(context, length, with_integer(context, "ge", length, 0), "a negative length")
    is_early = context.call("coalesce", context.call("lt", past, length), context.literal(True, pl.Boolean))
    return context.call("and", has_started, is_early)


@function("once_checked", time_zones=True)
@encoded_function("once_checked")
def _once_checked(context: Context, call: Call) -> Value:
    """The first argument. The second is computed too, which it would not be in a group with no rows."""
    return _logic.null_where(context, call.args[1], call.args[0])


@function("once_flat", time_zones=True)
@encoded_function("once_flat")
def _once_flat(context: Context, call: Call) -> Value:
    (value,) = call.args
    return decline(f"reshape of {value.dtype}") if value.dtype.is_nested() else value


@encoded_function("as_array")
def _as_array(context: Context, call: Call) -> Value:
    return context.translate_cast(call.args[0], call.dtype, CastMode.STRICT)


@function("in_declared_dtype", time_zones=True)
@encoded_function("in_declared_dtype")
def _in_declared_dtype(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not (
        value.dtype == call.dtype or value.is_untyped_null or (value.dtype.is_integer() and call.dtype.is_numeric())
    ):
        decline(f"adding {value.dtype} to rows of {call.dtype}")
    result = context.translate_cast(value, call.dtype, CastMode.OR_NULL)
    fits = context.call("eq", _logic.is_null(context, result), _logic.is_null(context, value))
    return _logic.require(context, result, fits, f"adding a value that does not fit {call.dtype}")


@function("supported_if")
def _supported_if(context: Context, call: Call) -> Value:
    value, condition, problem = call.args
    return _logic.require(context, value, condition, problem.literal("a problem"))


@function("validated")
def _validated(context: Context, call: Call) -> Value:
    return _logic.require(context, call.args[0], call.args[0], "a join whose keys repeat against its validate=")
