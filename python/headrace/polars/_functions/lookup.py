"""Membership in a literal list, and replacing values by a literal mapping."""

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import tick_nanoseconds


def _cast_members(members: pl.Series, dtype: pl.DataType) -> pl.Series:
    try:
        return members.cast(dtype)
    except pl.exceptions.PolarsError:
        decline(f"a list of {members.dtype} that does not convert to {dtype}")


def _is_comparable(members: pl.Series, dtype: pl.DataType) -> bool:
    """Whether the members convert to `dtype` without a change of value, if they convert at all."""
    if members.dtype == dtype or members.null_count() == len(members):
        return True
    if isinstance(members.dtype, pl.Decimal) and isinstance(dtype, pl.Decimal):
        return members.dtype.scale <= dtype.scale
    same_kind = type(members.dtype) is type(dtype) and dtype.is_temporal() and _versions.ALIGNS_UNITS_OF_MEMBERS
    return same_kind and tick_nanoseconds(members.dtype) >= tick_nanoseconds(dtype)


@function("BooleanFunction.IsIn", time_zones=True)
def _is_in(context: Context, call: Call) -> Value:
    value, members = call.args[0], call.args[1].members("is_in with an argument")
    if value.is_untyped_null or not _is_comparable(members, value.dtype):
        decline(f"is_in of {value.dtype} in a list of {members.dtype}")
    found = context.look_up("is_in", value, _cast_members(members.drop_nulls(), value.dtype))
    if not call.options[0]:
        return found
    return context.call("coalesce", found, context.literal(members.has_nulls(), pl.Boolean))


def _look_up(context: Context, call: Call, dtype: pl.DataType) -> tuple[Value, Value]:
    """Whether each row is among the old values, and if so its new one."""
    value = call.args[0]
    given, new = (arg.members(f"{call.name} with a mapping") for arg in call.args[1:3])
    if value.is_untyped_null or dtype == pl.Null or (given.dtype == pl.String) != (value.dtype == pl.String):
        decline(f"{call.name} of {value.dtype} by a mapping from {given.dtype} to {dtype}")
    old = _cast_members(given, value.dtype)
    if old.is_empty() or old.n_unique() != len(old) or len(new) not in (1, len(old)):
        decline(f"{call.name} by a mapping that is empty, uneven or has a repeated key")
    position = context.look_up("index_in", value, old)
    if old.has_nulls():
        of_null = context.literal(old.is_null().arg_max(), pl.Int32)
        position = context.if_else(context.call("is_null", value), of_null, position)
    choice = position if len(new) > 1 else context.literal(0, pl.Int32)
    replaced = context.look_up("choose", choice, _cast_members(new, dtype), dtype)
    return context.call("is_not_null", position), replaced


@function("replace", time_zones=True)
def _replace(context: Context, call: Call) -> Value:
    value = call.args[0]
    return context.if_else(*_look_up(context, call, value.dtype), value)


@function("replace_strict", time_zones=True)
def _replace_strict(context: Context, call: Call) -> Value:
    dtype = call.dtype
    found, replaced = _look_up(context, call, dtype)
    if len(call.args) > 3:
        return context.if_else(found, replaced, context.translate_cast(call.args[3], dtype, CastMode.OR_NULL))
    mapped = context.call("or", found, context.call("is_null", call.args[0]))
    message = context.literal("incomplete mapping specified for `replace_strict`", pl.String)
    result = context.if_else(found, replaced, context.literal(None, dtype))
    return context.call("require_convertible", result, mapped, message, call.args[0], dtype=dtype)
