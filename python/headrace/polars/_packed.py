"""Lists, arrays and structs, each held as one Binary value of packed items. An Enum among the items is held as text."""

import struct
from collections.abc import Callable, Sequence

import polars as pl

from headrace.polars._functions import CastMode, Context, Value, decline
from headrace.polars._types import fields_of, item_dtype, leaves, widened_dtype

_NEGATIVE_ZEROS: dict[type[pl.DataType], bytes] = {
    pl.Float32: b"\1" + struct.pack("<f", -0.0),
    pl.Float64: b"\1" + struct.pack("<d", -0.0),
}


def sample(context: Context, dtype: pl.DataType) -> Value:
    """Tells the core what type the items are."""
    return context.literal(None, pl.String if isinstance(dtype, pl.Enum) else dtype)


def _from_item(context: Context, item: Value, dtype: pl.DataType) -> Value:
    if isinstance(dtype, pl.Enum):
        return context.cast(item, dtype, CastMode.OR_NULL)
    return Value(item.expr, dtype)


def _as_item(context: Context, value: Value) -> Value:
    return context.cast(value, pl.String) if isinstance(value.dtype, pl.Enum) else value


def pack(context: Context, values: Sequence[Value], dtype: pl.DataType) -> Value:
    items = [_as_item(context, value) for value in values]
    return context.call("pack", *items, dtype=dtype) if items else empty(context, dtype)


def singleton(context: Context, value: Value) -> Value:
    return pack(context, [value], pl.List(value.dtype))


def empty(context: Context, dtype: pl.DataType) -> Value:
    return Value(context.literal(b"", pl.Binary).expr, dtype)


def null_where(context: Context, source: Value, value: Value) -> Value:
    """`value`, or null where `source` is."""
    return context.if_else(context.call("is_null", source), context.literal(None, value.dtype), value)


def walk(context: Context, name: str, items: Value, *args: Value, dtype: pl.DataType | None = None) -> Value:
    """One of the core's functions that take a list and a sample."""
    return context.call(name, items, sample(context, item_dtype(items.dtype)), *args, dtype=dtype)


def length(context: Context, items: Value) -> Value:
    return walk(context, "list_len", items)


def item(context: Context, items: Value, index: Value | int) -> Value:
    position = context.literal(index, pl.Int64) if isinstance(index, int) else index
    return _from_item(context, walk(context, "list_get", items, position), item_dtype(items.dtype))


def map_items(context: Context, lists: Sequence[Value], function: Callable[..., Value]) -> Value:
    """The list of what `function` gives for the lists' items at each position."""
    held = [walk(context, "list_item", items) for items in lists]
    dtypes = [item_dtype(items.dtype) for items in lists]
    result = function(*(_from_item(context, *pair) for pair in zip(held, dtypes, strict=True)))
    return context.call("list_map", _as_item(context, result), *held, dtype=pl.List(result.dtype))


def field(context: Context, value: Value, index: int) -> Value:
    dtypes = list(fields_of(value.dtype).values())[: index + 1]
    found = context.call("struct_field", value, *(sample(context, dtype) for dtype in dtypes))
    return _from_item(context, found, dtypes[-1])


def fields(context: Context, value: Value) -> dict[str, Value]:
    return {name: field(context, value, index) for index, name in enumerate(fields_of(value.dtype))}


def make_struct(context: Context, values: dict[str, Value]) -> Value:
    return pack(context, list(values.values()), pl.Struct({name: value.dtype for name, value in values.items()}))


def padded(context: Context, items: Value, empty_as_null: bool, keep_nulls: bool) -> Value:
    """With one null item, where exploding is to give a row that the list has no item for."""
    inner = item_dtype(items.dtype)
    null = Value(context.literal(pl.Series([None], dtype=inner), pl.List(inner)).expr, items.dtype)
    is_empty = context.call("eq", items, context.literal(b"", pl.Binary))
    items = context.if_else(is_empty, null, items) if empty_as_null else items
    return context.call("coalesce", items, null, dtype=items.dtype) if keep_nulls else items


def same_length(context: Context, left: Value, right: Value) -> Value:
    return context.call("eq_missing", length(context, left), length(context, right))


def require(context: Context, value: Value, condition: Value, what: str) -> Value:
    """Leaves the query to Polars if the condition is ever false."""
    message = context.literal(f"{what} is not supported", pl.String)
    return context.call("require_supported", value, condition, message, dtype=value.dtype)


def equality_checks(context: Context, value: Value) -> list[Value]:
    """Conditions that are true, or decline the query. Nested values that pass are equal just if their bytes are."""
    kinds = {type(widened_dtype(leaf)) for leaf in leaves(value.dtype)} if value.dtype.is_nested() else set()
    checks = []
    for pattern in (pattern for kind, pattern in _NEGATIVE_ZEROS.items() if kind in kinds):
        absent = context.call("not", context.call("contains", value, context.literal(pattern, pl.Binary)))
        checks.append(require(context, context.literal(True, pl.Boolean), absent, "comparing a nested -0.0"))
    return checks


def comparable(context: Context, value: Value) -> Value:
    for check in equality_checks(context, value):
        value = context.if_else(check, value, value)
    return value


def refuse_unordered_items(items: Value, what: str) -> None:
    inner = item_dtype(items.dtype)
    if inner.is_nested() or isinstance(inner, pl.Enum):
        decline(f"{what} of {items.dtype}")


def sort_keys(context: Context, key: Value, descending: bool, nulls_last: bool) -> list[tuple[Value, bool, bool]]:
    """Flat keys, with their directions and null placements, that order as `key` does. A nested null is the least."""
    if not key.dtype.is_nested():
        return [(key, descending, nulls_last)]
    if not isinstance(key.dtype, pl.Struct):
        refuse_unordered_items(key, "sorting a column")
        return [(walk(context, "list_sort_key", key), descending, nulls_last)]
    keys = [(context.call("is_null", key), not nulls_last, False)]
    for value in fields(context, key).values():
        keys += sort_keys(context, value, descending, descending)
    return keys
