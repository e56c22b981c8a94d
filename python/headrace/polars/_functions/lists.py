"""The list and arr namespaces, and the functions that make lists of values."""

from collections.abc import Callable

import polars as pl

from headrace.polars import _logic, _nested, _versions
from headrace.polars._functions import Call, CastMode, Context, Translator, Value, decline, encoded_function, function
from headrace.polars._functions._operands import failing_unless, with_integer
from headrace.polars._types import INDEX, fields_of, item_dtype

NO_LIMIT = 2**64 - 1


def method(*names: str) -> Callable[[Translator], Translator]:
    return encoded_function(*(f"{space}Function.{name}" for space in ("List", "Array") for name in names))


def _whole(context: Context, call: Call, value: Value, dtype: type[pl.DataType] = pl.Int64) -> Value:
    if not value.dtype.is_integer() or (value.dtype == pl.UInt64 and dtype == pl.Int64 and not value.is_literal):
        decline(f"{call.name} with a position or count of type {value.dtype}")
    return context.cast(value, dtype)


def _slice(context: Context, items: Value, offset: Value, length: Value) -> Value:
    return context.call("list_slice", items, offset, length, dtype=pl.List(item_dtype(items.dtype)))


def _has_item(context: Context, items: Value, index: Value) -> Value:
    length = _nested.length(context, items)
    return context.call(
        "and", context.call("lt", index, length), context.call("ge", index, context.call("negate", length))
    )


@method("Length")
def _len(context: Context, call: Call) -> Value:
    return context.cast(_nested.length(context, call.args[0]), INDEX, CastMode.WRAPPING)


@method("Get")
def _get(context: Context, call: Call) -> Value:
    items, index = call.args[0], _whole(context, call, call.args[1])
    found, (null_if_outside,) = _nested.item(context, items, index), call.options
    if null_if_outside:
        return found
    return failing_unless(context, found, _has_item(context, items, index), "get index is out of bounds")


@encoded_function("ListFunction.Slice")
def _list_slice(context: Context, call: Call) -> Value:
    """No length takes the rest, and so does a negative one, which wraps around."""
    items, offset, length = call.args
    length = context.literal(-1, pl.Int64) if length.is_untyped_null and length.is_literal else length
    offset, length = _whole(context, call, offset), _whole(context, call, length)
    return _slice(context, items, offset, context.cast(length, pl.UInt64, CastMode.WRAPPING))


@encoded_function("ArrayFunction.Slice")
def _array_slice(context: Context, call: Call) -> Value:
    offset, length = call.options
    if length < 0:
        decline("arr.slice with a negative length")
    part = _slice(context, call.args[0], context.literal(offset, pl.Int64), context.literal(length, pl.UInt64))
    return context.cast(part, call.dtype)


@method("Sort")
def _sort(context: Context, call: Call) -> Value:
    (items,) = call.args
    each = _nested.along(context, items)
    return Value(each.sorted(each.item(items), *call.options).expr, items.dtype)


@method("DropNulls")
def _drop_nulls(context: Context, call: Call) -> Value:
    each = _nested.along(context, call.args[0])
    item = each.item(call.args[0])
    return each.list(item, context.call("is_not_null", item))


@method("Gather")
def _gather(context: Context, call: Call) -> Value:
    (items, indices), (null_if_outside,) = call.args, call.options
    if not (isinstance(indices.dtype, pl.List) and item_dtype(indices.dtype).is_integer()):
        decline(f"list.gather with {indices.dtype}")
    each = _nested.up_to(context, _logic.null_where(context, items, _nested.length(context, indices)))
    index = context.cast(each.item(indices), pl.Int64)
    if not null_if_outside:
        index = _logic.require(context, index, _has_item(context, items, index), "gathering past a list's end")
    return each.list(_nested.item(context, items, index))


@method("GatherEvery")
def _gather_every(context: Context, call: Call) -> Value:
    items, step, offset = call.args[0], *(_whole(context, call, arg, pl.UInt64) for arg in call.args[1:])
    step = _logic.require(context, step, with_integer(context, "gt", step, 0), "a step of zero")
    length = context.cast(_nested.length(context, items), pl.UInt64, CastMode.WRAPPING)
    last = context.call(
        "quotient", context.call("subtract", with_integer(context, "subtract", length, 1), offset), step
    )
    count = context.call(
        "multiply", with_integer(context, "add", last, 1), context.cast(context.call("lt", offset, length), pl.UInt64)
    )
    count, step, offset = (context.cast(number, pl.Int64, CastMode.WRAPPING) for number in (count, step, offset))
    each = _nested.up_to(context, count)
    return each.list(_nested.item(context, items, context.call("add", offset, context.call("multiply", each.at, step))))


def _item_before(each: _nested.Positions, items: Value, distance: Value) -> Value:
    context, length = each.context, _nested.length(each.context, items)
    index = context.call("subtract", each.at, context.call("clip", distance, context.call("negate", length), length))
    return _nested.item(context, items, _logic.only_if(context, with_integer(context, "ge", index, 0), index))


@method("Shift")
def _shift(context: Context, call: Call) -> Value:
    items, periods = call.args[0], _whole(context, call, call.args[1])
    each = _nested.up_to(context, _logic.null_where(context, periods, _nested.length(context, items)))
    return Value(each.list(_item_before(each, items, periods)).expr, items.dtype)


@method("Diff")
def _diff(context: Context, call: Call) -> Value:
    (items,), (periods, nulls) = call.args, call.options
    inner = item_dtype(call.dtype)
    if not (item_dtype(items.dtype).is_numeric() or item_dtype(items.dtype).is_temporal()) or periods < 0:
        decline(f"list.diff({periods}) of {items.dtype}")
    each, distance = _nested.along(context, items), context.literal(periods, pl.Int64)
    pair = each.item(items), _item_before(each, items, distance)
    operands = (one if one.dtype.is_temporal() else context.cast(one, inner, CastMode.OR_NULL) for one in pair)
    changes = each.list(context.apply("Operator.Minus", *operands, dtype=inner))
    return _slice(context, changes, distance, context.literal(NO_LIMIT, pl.UInt64)) if nulls == "drop" else changes


@method("ToList", "ToArray")
def _convert(context: Context, call: Call) -> Value:
    return context.cast(call.args[0], call.dtype)


def as_fields(context: Context, items: Value, dtype: pl.DataType) -> Value:
    found = {name: _nested.item(context, items, index) for index, name in enumerate(fields_of(dtype))}
    return _nested.make_struct(context, found)


@method("ToStruct")
def _to_struct(context: Context, call: Call) -> Value:
    (items,) = call.args
    made = as_fields(context, items, call.dtype)
    return _logic.null_where(context, items, made) if _versions.NULL_LISTS_MAKE_NULL_STRUCTS else made


@function("ListFunction.Concat", "ArrayFunction.Concat", "as_list", time_zones=True)
@encoded_function("ListFunction.Concat", "ArrayFunction.Concat", "as_list")
def _concat(context: Context, call: Call) -> Value:
    """An argument that has the items' depth is one item."""
    dtype = call.dtype
    inner, parts = item_dtype(dtype), []
    for arg in call.args:
        is_list = isinstance(arg.dtype, pl.List | pl.Array) and call.name != "as_list"
        given = item_dtype(arg.dtype) if is_list else arg.dtype
        if given != inner and (given.is_nested() or inner.is_nested()):
            decline(f"joining {arg.dtype} into {dtype}")
        parts.append(
            context.cast(arg, pl.List(inner))
            if is_list
            else _nested.list_of(context, [context.translate_cast(arg, inner, CastMode.STRICT)])
        )
    return context.call("list_concat", *parts, dtype=dtype)


@function("list_of", time_zones=True)
def _list_of(context: Context, call: Call) -> Value:
    return _nested.list_of(context, call.args)


@function("repeat_by", time_zones=True)
@encoded_function("repeat_by")
def _repeat_by(context: Context, call: Call) -> Value:
    value, times = call.args
    return _nested.up_to(context, context.cast(_whole(context, call, times, pl.UInt32), pl.Int64)).list(value)
