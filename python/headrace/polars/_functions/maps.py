"""The map namespace, and the lists that stand for sets."""

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, Context, Value, decline, encoded_function
from headrace.polars._functions.list_statistics import are_equal
from headrace.polars._types import fields_of, item_dtype, parts
from headrace.polars._versions import MAP


def _entries(call: Call) -> Value:
    if not isinstance(call.args[0].dtype, MAP):
        decline(f"{call.name} of {call.args[0].dtype}")
    return Value(call.args[0].expr, pl.List(item_dtype(call.args[0].dtype)))


def _with_unique_keys(context: Context, entries: Value, dtype: pl.DataType) -> Value:
    """A key keeps its first place and its last value."""
    each = _nested.along(context, entries)
    key = _nested.field(context, each.item(entries), 0)
    key = _logic.require(context, key, context.call("is_not_null", key), "a map with a null key")

    def entry(places: Value) -> Value:
        first, last = (_nested.item(context, entries, at) for at in _nested.fields(context, places).values())
        pair = _nested.field(context, first, 0), _nested.field(context, last, 1)
        return _nested.struct_of(context, pair, item_dtype(dtype))

    return Value(_nested.map_items(context, [each.distinct(key)], entry).expr, dtype)


def as_read(context: Context, value: Value) -> Value:
    """A file's map may repeat a key, which Polars' reader puts right."""
    dtype = value.dtype
    if not any(isinstance(part, MAP) for part in parts(dtype)):
        return value
    if isinstance(dtype, pl.Struct):
        fields = [as_read(context, field) for field in _nested.fields(context, value).values()]
        return _logic.null_where(context, value, _nested.struct_of(context, fields, dtype))
    if any(isinstance(part, MAP) for part in parts(dtype)[1:]):
        value = Value(_nested.map_items(context, [value], lambda item: as_read(context, item)).expr, dtype)
    return _with_unique_keys(context, value, dtype) if isinstance(dtype, MAP) else value


@encoded_function("ListExpr.ToMap")
def _to_map(context: Context, call: Call) -> Value:
    (entries,) = call.args
    if list(fields_of(item_dtype(entries.dtype))) != ["key", "value"]:
        decline(f"list.to_map of {entries.dtype}")
    return _with_unique_keys(context, entries, call.dtype)


@encoded_function("MapExpr.Entries")
def _as_entries(context: Context, call: Call) -> Value:
    return _entries(call)


@encoded_function("MapExpr.Length")
def _length(context: Context, call: Call) -> Value:
    return context.apply("ListFunction.Length", _entries(call), dtype=call.dtype)


@encoded_function("MapExpr.Keys", "MapExpr.Values")
def _one_side(context: Context, call: Call) -> Value:
    side = int(call.name.endswith("Values"))
    return _nested.map_items(context, [_entries(call)], lambda entry: _nested.field(context, entry, side))


@encoded_function("MapExpr.Get", "MapExpr.ContainsKey")
def _look_up(context: Context, call: Call) -> Value:
    entries, wanted = _entries(call), call.args[1]
    each = _nested.along(context, entries)
    place = each.first_where(are_equal(context, _nested.field(context, each.item(entries), 0), wanted))
    if call.name.endswith("Get"):
        return _nested.field(context, _nested.item(context, entries, place), 1)
    return _logic.null_where(context, entries, context.call("is_not_null", place))


def _left_after_removals(context: Context, ends: Value, left: Value) -> Value:
    """Polars removes the right items in turn, and moves its last item into each gap. The right list was reversed."""
    each, size = _nested.along(context, ends), _nested.length(context, left)
    first, last = _nested.fields(context, each.item(ends)).values()
    is_left = context.call("lt", first, size)
    removed = _logic.only_if(context, context.call("and", is_left, context.call("ge", last, size)), each.at)
    in_turn = each.sorted(removed, descending=True, nulls_last=True, key=last)
    kept = context.call(
        "swap_remove",
        each.aggregate("count", _logic.only_if(context, is_left, first)),
        in_turn,
        dtype=pl.List(pl.Int64),
    )
    return _nested.map_items(
        context,
        [kept],
        lambda at: _nested.item(context, left, _nested.field(context, _nested.item(context, ends, at), 0)),
    )


@encoded_function("ListFunction.SetOperation")
def _set_operation(context: Context, call: Call) -> Value:
    (operation,), dtype = call.options, call.dtype
    if (
        item_dtype(dtype).is_nested()
        or item_dtype(dtype) in (pl.Boolean, pl.Null)
        or any(arg.dtype != dtype for arg in call.args)
    ):
        decline(f"list.set_{operation} of {call.args[0].dtype} and {call.args[1].dtype}")
    left, right = call.args
    if operation == "difference":
        each = _nested.along(context, right)
        right = each.list(_nested.item(context, right, context.call("not", each.at)))
    both = context.call("list_concat", left, right, dtype=dtype)
    each = _nested.along(context, both)
    ends = each.distinct(each.item(both))
    if operation == "difference":
        return _left_after_removals(context, ends, left)
    each, size = _nested.along(context, ends), _nested.length(context, left)
    first, last = _nested.fields(context, each.item(ends)).values()
    is_shared = context.call("and", context.call("lt", first, size), context.call("ge", last, size))
    where = {"intersection": is_shared, "symmetric_difference": context.call("not", is_shared)}.get(operation)
    return each.list(_nested.item(context, both, first), where)
