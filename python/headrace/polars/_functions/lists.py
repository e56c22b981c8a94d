"""The list and arr namespaces, and the functions that make lists."""

from collections.abc import Callable

import polars as pl

from headrace.polars import _packed, _versions
from headrace.polars._functions import Call, CastMode, Context, Translator, Value, decline, encoded_function, function
from headrace.polars._functions._operands import failing_unless
from headrace.polars._functions.statistics import from_real
from headrace.polars._functions.text import as_string
from headrace.polars._types import INDEX, fields_of, is_widened, item_dtype

_NO_LIMIT = 2**64 - 1


def _method(*names: str) -> Callable[[Translator], Translator]:
    return encoded_function(*(f"{space}Function.{name}" for space in ("List", "Array") for name in names))


def _whole(context: Context, call: Call, value: Value, dtype: type[pl.DataType] = pl.Int64) -> Value:
    if not value.dtype.is_integer() or (value.dtype == pl.UInt64 and dtype == pl.Int64 and not value.is_literal):
        decline(f"{call.name} with a position or count of type {value.dtype}")
    return context.cast(value, dtype)


def _flag(context: Context, flag: bool) -> Value:
    return context.literal(flag, pl.Boolean)


def _length(context: Context, items: Value) -> Value:
    return context.cast(_packed.length(context, items), pl.Int64)


def _slice(context: Context, items: Value, offset: Value, length: Value) -> Value:
    return _packed.walk(context, "list_slice", items, offset, length, dtype=pl.List(item_dtype(items.dtype)))


@_method("Length")
def _len(context: Context, call: Call) -> Value:
    return context.cast(_packed.length(context, call.args[0]), INDEX)


@_method("Get")
def _get(context: Context, call: Call) -> Value:
    items, index = call.args[0], _whole(context, call, call.args[1])
    found, (null_if_outside,) = _packed.item(context, items, index), call.options
    if null_if_outside:
        return found
    length = _length(context, items)
    inside = context.call(
        "and", context.call("lt", index, length), context.call("ge", index, context.call("negate", length))
    )
    return failing_unless(context, found, inside, "get index is out of bounds")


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


def _count(context: Context, items: Value, wanted: Value) -> Value:
    inner = item_dtype(items.dtype)
    if wanted.is_literal and wanted.dtype.is_integer() and inner.is_integer():
        fitted = pl.Series([wanted.literal("an item")], dtype=wanted.dtype).cast(inner, strict=False)
        wanted = wanted if fitted.has_nulls() else context.literal(fitted.item(), inner)
    is_text = wanted.dtype == pl.String and isinstance(inner, pl.Categorical)
    if not (wanted.dtype == inner or wanted.is_untyped_null or is_text):
        decline(f"looking for {wanted.dtype} in {items.dtype}")
    if inner.is_nested():
        items, wanted = _packed.comparable(context, items), _packed.comparable(context, wanted)
    return _packed.walk(context, "list_count", items, _packed.singleton(context, context.cast(wanted, inner)))


@_method("CountMatches")
def _count_matches(context: Context, call: Call) -> Value:
    return context.cast(_count(context, *call.args), INDEX)


@_method("Contains")
def _contains(context: Context, call: Call) -> Value:
    (items, wanted), (nulls_equal,) = call.args, call.options
    found = context.call("gt", _count(context, items, wanted), context.literal(0, pl.UInt32))
    return found if nulls_equal else _packed.null_where(context, wanted, found)


@_method("Min", "Max", "ArgMin", "ArgMax")
def _extreme(context: Context, call: Call) -> Value:
    (items,) = call.args
    _packed.refuse_unordered_items(items, call.name)
    position = _packed.walk(context, "list_arg_min" if call.name.endswith("Min") else "list_arg_max", items)
    if "Arg" in call.name:
        return context.cast(position, INDEX)
    return _packed.item(context, items, context.cast(position, pl.Int64))


@_method("Sum")
def _sum(context: Context, call: Call) -> Value:
    (items,) = call.args
    inner = item_dtype(items.dtype)
    if is_widened(inner) or not (inner.is_numeric() or inner in (pl.Boolean, pl.Duration)):
        decline(f"{call.name} of {items.dtype}")
    total = _packed.walk(context, "list_sum", items)
    return context.cast(total, call.dtype, CastMode.STRICT if inner.is_decimal() else CastMode.WRAPPING)


@encoded_function("ArrayFunction.Dot")
def _dot(context: Context, call: Call) -> Value:
    left, right = call.args
    inner = item_dtype(left.dtype)
    if left.dtype != right.dtype or not (inner.is_integer() or inner.is_float()):
        decline(f"the dot product of {left.dtype} and {right.dtype}")
    products = _packed.map_items(
        context, call.args, lambda *pair: context.apply("Operator.Multiply", *pair, dtype=inner)
    )
    return context.apply("ListFunction.Sum", products, dtype=call.dtype)


def _numbers(context: Context, call: Call) -> Value:
    items = call.args[0]
    inner = item_dtype(items.dtype)
    if (inner.is_integer() or inner.is_float() or inner == pl.Boolean) and not is_widened(inner):
        return items
    is_instant = inner.is_temporal() and call.name.endswith(("Mean", "Median"))
    if not (inner.is_decimal() or is_instant):
        decline(f"{call.name} of {items.dtype}")
    return context.cast(items, pl.List(pl.Float64))


def _average(context: Context, call: Call, real: Value) -> Value:
    inner = item_dtype(call.args[0].dtype)
    return from_real(context, real, inner) if inner.is_temporal() else context.cast(real, call.dtype)


@_method("Mean")
def _mean(context: Context, call: Call) -> Value:
    return _average(context, call, _packed.walk(context, "list_mean", _numbers(context, call)))


@_method("Std", "Var")
def _variance(context: Context, call: Call) -> Value:
    variance = _packed.walk(context, "list_var", _numbers(context, call), context.literal(call.options[0], pl.UInt32))
    return context.cast(context.call("sqrt", variance) if call.name.endswith("Std") else variance, call.dtype)


def _sorted(context: Context, items: Value, descending: bool, nulls_last: bool) -> Value:
    _packed.refuse_unordered_items(items, "sorting the items")
    flags = _flag(context, descending), _flag(context, nulls_last)
    return _packed.walk(context, "list_sort", items, *flags, dtype=items.dtype)


@_method("Median")
def _median(context: Context, call: Call) -> Value:
    items = _numbers(context, call)
    ranked = _sorted(context, _packed.walk(context, "list_drop_nulls", items, dtype=items.dtype), False, False)
    count, one, two = _length(context, ranked), context.literal(1, pl.Int64), context.literal(2, pl.Int64)
    middles = (context.call("quotient", end, two) for end in (context.call("subtract", count, one), count))
    low, high = (context.cast(_packed.item(context, ranked, middle), pl.Float64) for middle in middles)
    step = context.call("multiply", context.call("subtract", high, low), context.literal(0.5, pl.Float64))
    return _average(context, call, context.if_else(context.call("eq", low, high), low, context.call("add", low, step)))


@_method("Sort")
def _sort(context: Context, call: Call) -> Value:
    return _sorted(context, call.args[0], *call.options)


@_method("DropNulls")
def _drop_nulls(context: Context, call: Call) -> Value:
    return _packed.walk(context, "list_drop_nulls", call.args[0], dtype=call.args[0].dtype)


@_method("Gather")
def _gather(context: Context, call: Call) -> Value:
    items, indices = call.args
    if not (isinstance(indices.dtype, pl.List) and item_dtype(indices.dtype).is_integer()):
        decline(f"list.gather with {indices.dtype}")
    indices = context.cast(indices, pl.List(pl.Int64))
    return _packed.walk(context, "list_gather", items, indices, _flag(context, *call.options), dtype=items.dtype)


@_method("GatherEvery")
def _gather_every(context: Context, call: Call) -> Value:
    items, step, offset = call.args[0], *(_whole(context, call, arg, pl.UInt64) for arg in call.args[1:])
    step = _packed.require(context, step, context.call("gt", step, context.literal(0, pl.UInt64)), "a step of zero")
    return _packed.walk(context, "list_gather_every", items, step, offset, dtype=items.dtype)


@_method("Shift")
def _shift(context: Context, call: Call) -> Value:
    items, periods = call.args[0], _whole(context, call, call.args[1])
    length, zero = _length(context, items), context.literal(0, pl.Int64)
    periods = context.call("clip", periods, context.call("negate", length), length)
    moved = context.call("abs", periods)
    null = _packed.singleton(context, context.literal(None, item_dtype(items.dtype)))
    nulls = context.call("list_repeat", null, context.cast(moved, pl.UInt64))
    forward = context.call("gt", periods, zero)
    kept_count = context.cast(context.call("subtract", length, moved), pl.UInt64)
    kept = _slice(context, items, context.if_else(forward, zero, moved), kept_count)
    before, after = context.if_else(forward, nulls, kept), context.if_else(forward, kept, nulls)
    return context.call("concat", before, after, dtype=items.dtype)


@_method("Diff")
def _diff(context: Context, call: Call) -> Value:
    (items,), (periods, nulls) = call.args, call.options
    inner = item_dtype(call.dtype)
    if not (item_dtype(items.dtype).is_numeric() or item_dtype(items.dtype).is_temporal()) or periods < 0:
        decline(f"list.diff({periods}) of {items.dtype}")
    distance = context.literal(periods, pl.Int64)

    def subtract(*pair: Value) -> Value:
        operands = (one if one.dtype.is_temporal() else context.cast(one, inner, CastMode.OR_NULL) for one in pair)
        return context.apply("Operator.Minus", *operands, dtype=inner)

    earlier = context.apply("ListFunction.Shift", items, distance, dtype=items.dtype)
    changes = _packed.map_items(context, [items, earlier], subtract)
    return _slice(context, changes, distance, context.literal(_NO_LIMIT, pl.UInt64)) if nulls == "drop" else changes


@_method("Join")
def _join(context: Context, call: Call) -> Value:
    (items, separator), (ignores_nulls,) = call.args, call.options
    if item_dtype(items.dtype) != pl.String:
        decline(f"{call.name} of {items.dtype}")
    joined = _packed.walk(context, "list_join", items, as_string(context, call, separator))
    if ignores_nulls:
        return joined
    nulls = _count(context, items, context.literal(None, pl.String))
    return context.if_else(
        context.call("eq", nulls, context.literal(0, pl.UInt32)), joined, context.literal(None, pl.String)
    )


@_method("ToList", "ToArray")
def _convert(context: Context, call: Call) -> Value:
    return context.cast(call.args[0], call.dtype)


def _as_fields(context: Context, items: Value, dtype: pl.DataType) -> Value:
    found = {name: _packed.item(context, items, index) for index, name in enumerate(fields_of(dtype))}
    return _packed.make_struct(context, found)


@_method("ToStruct")
def _to_struct(context: Context, call: Call) -> Value:
    (items,) = call.args
    made = _as_fields(context, items, call.dtype)
    return _packed.null_where(context, items, made) if _versions.NULL_LISTS_MAKE_NULL_STRUCTS else made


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
            else _packed.singleton(context, context.translate_cast(arg, inner, CastMode.STRICT))
        )
    return context.call("concat", *parts, dtype=dtype)


@function("list_of", time_zones=True)
def _list_of(context: Context, call: Call) -> Value:
    return _packed.pack(context, call.args, pl.List(call.args[0].dtype))


@function("repeat_by", time_zones=True)
@encoded_function("repeat_by")
def _repeat_by(context: Context, call: Call) -> Value:
    value, times = call.args
    times = context.cast(_whole(context, call, times, pl.UInt32), pl.UInt64)
    return context.call("list_repeat", _packed.singleton(context, value), times, dtype=pl.List(value.dtype))


def _split(context: Context, call: Call, limit: int, inclusive: bool) -> Value:
    text, separator = (as_string(context, call, arg) for arg in call.args)
    bound = context.literal(limit, pl.UInt64)
    return context.call("split", text, separator, bound, _flag(context, inclusive), dtype=pl.List(pl.String))


@function("StringFunction.Split")
def _split_all(context: Context, call: Call) -> Value:
    return _split(context, call, _NO_LIMIT, *call.options)


@function("StringFunction.SplitRegex")
def _split_by_pattern(context: Context, call: Call) -> Value:
    text, pattern = (as_string(context, call, arg) for arg in call.args)
    return context.call("regex_split", text, pattern, _flag(context, call.options[0]), dtype=pl.List(pl.String))


@function("StringFunction.SplitExact")
def _split_exact(context: Context, call: Call) -> Value:
    count, inclusive = call.options
    return _as_fields(context, _split(context, call, count + 2, inclusive), call.dtype)


@function("StringFunction.SplitN")
def _split_n(context: Context, call: Call) -> Value:
    return _as_fields(context, _split(context, call, call.options[0], False), call.dtype)


@function("StringFunction.ExtractAll")
def _extract_all(context: Context, call: Call) -> Value:
    text, pattern = (as_string(context, call, arg) for arg in call.args)
    return context.call("regex_extract_all", text, pattern, dtype=pl.List(pl.String))


@function("StringFunction.ExtractGroups")
def _extract_groups(context: Context, call: Call) -> Value:
    text, (dtype, pattern) = as_string(context, call, call.args[0]), call.options
    compiled = context.literal(pattern, pl.String)
    groups = {
        name: context.call("regex_extract", text, compiled, context.literal(number, pl.UInt32))
        for number, name in enumerate(fields_of(dtype), 1)
    }
    return _packed.null_where(context, text, _packed.make_struct(context, groups))
