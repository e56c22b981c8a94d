"""Lists, arrays, maps and structs, with Polars' dtypes. An Enum inside one is held as text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from headrace.polars._functions import CastMode, Context, Value
from headrace.polars._logic import null_where
from headrace.polars._types import fields_of, item_dtype, leaves


def _taken_out(context: Context, child: Value, dtype: pl.DataType) -> Value:
    if isinstance(dtype, pl.Enum):
        return context.cast(Value(child.expr, pl.String()), dtype, CastMode.OR_NULL)
    return Value(child.expr, dtype)


def as_child(context: Context, value: Value) -> Value:
    return context.cast(value, pl.String) if isinstance(value.dtype, pl.Enum) else value


def as_key(context: Context, value: Value) -> Value:
    """For ordering, which an Enum does by its codes."""
    dtype = value.dtype
    if not any(isinstance(leaf, pl.Enum) for leaf in leaves(dtype)):
        return value
    if isinstance(dtype, pl.Enum):
        return context.apply("to_physical", value, dtype=dtype)
    if not isinstance(dtype, pl.Struct):
        return map_items(context, [value], partial(as_key, context))
    keys = {name: as_key(context, field) for name, field in fields(context, value).items()}
    return null_where(context, value, make_struct(context, keys))


# ---- Structs ----


def struct_of(context: Context, values: Sequence[Value], dtype: pl.DataType) -> Value:
    return context.call("struct", *(as_child(context, value) for value in values), dtype=dtype)


def make_struct(context: Context, values: dict[str, Value]) -> Value:
    return struct_of(context, list(values.values()), pl.Struct({name: value.dtype for name, value in values.items()}))


def _field(context: Context, value: Value, index: int, dtype: pl.DataType) -> Value:
    return _taken_out(
        context, context.call("struct_field", value, context.literal(index, pl.Int64), dtype=dtype), dtype
    )


def field(context: Context, value: Value, index: int) -> Value:
    return _field(context, value, index, list(fields_of(value.dtype).values())[index])


def fields(context: Context, value: Value) -> dict[str, Value]:
    found = enumerate(fields_of(value.dtype).items())
    return {name: _field(context, value, index, dtype) for index, (name, dtype) in found}


# ---- Lists ----


def list_of(context: Context, values: Sequence[Value]) -> Value:
    return context.call("list_of", *(as_child(context, value) for value in values), dtype=pl.List(values[0].dtype))


def length(context: Context, items: Value) -> Value:
    """An Int64."""
    return context.call("list_len", items)


def item(context: Context, items: Value, index: Value | int) -> Value:
    """Null where there is none. A negative index counts from the end."""
    position, dtype = context.literal(index, pl.Int64) if isinstance(index, int) else index, item_dtype(items.dtype)
    return _taken_out(context, context.call("list_get", items, position, dtype=dtype), dtype)


def exploded(context: Context, item: Value, items: Value) -> Value:
    """What the core has made of a list by exploding it."""
    return _taken_out(context, item, item_dtype(items.dtype))


class Positions(NamedTuple):
    """For each row, the numbers `at` from zero up to a count. What is made of them is null where that count is."""

    context: Context
    at: Value

    def item(self, items: Value) -> Value:
        return item(self.context, items, self.at)

    def list(self, value: Value, where: Value | None = None) -> Value:
        arguments = as_child(self.context, value), *([where] if where else [])
        return self.context.call("items_list", self.at, *arguments, dtype=pl.List(value.dtype))

    def sorted(self, value: Value, descending: bool, nulls_last: bool, key: Value | None = None) -> Value:
        context, key = self.context, as_key(self.context, key or value)
        flags = (context.literal(flag, pl.Boolean) for flag in (descending, nulls_last))
        return context.call("items_sorted", self.at, as_child(context, value), key, *flags, dtype=pl.List(value.dtype))

    def distinct(self, value: Value) -> Value:
        """For each value, in the order in which they come, its first and its last position."""
        dtype = pl.List(pl.Struct({"first": pl.Int64, "last": pl.Int64}))
        return self.context.call("items_distinct", self.at, value, dtype=dtype)

    def aggregate(self, name: str, value: Value, *options: Value, dtype: pl.DataType | None = None) -> Value:
        return self.context.call(f"items_{name}", self.at, value, *options, dtype=dtype)

    def first_where(self, condition: Value, last: bool = False) -> Value:
        marked = self.context.if_else(condition, self.at, self.context.literal(None, pl.Int64))
        return self.aggregate("max" if last else "min", marked)


def up_to(context: Context, count: Value) -> Positions:
    return Positions(context, context.call("items_position", count))


def along(context: Context, items: Value) -> Positions:
    return up_to(context, length(context, items))


def map_items(context: Context, lists: Sequence[Value], function: Callable[..., Value]) -> Value:
    """The list of what `function` gives for the lists' items at each position. They are of one length."""
    count = length(context, lists[0])
    for other in lists[1:]:
        count = context.if_else(context.call("is_not_null", other), count, context.literal(None, pl.Int64))
    each = up_to(context, count)
    return each.list(function(*map(each.item, lists)))
