"""Arithmetic on the numbers inside lists, arrays and structs."""

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, Context, Value, decline, encoded_function, widened
from headrace.polars._functions._operands import convert
from headrace.polars._types import fields_of, is_widened, item_dtype

_OPERATORS = ("Plus", "Minus", "Multiply", "TrueDivide", "FloorDivide", "Modulus")


def _shape(dtype: pl.DataType) -> list[int | None]:
    """Each level's size, which is None for a List."""
    return [getattr(dtype, "size", None), *_shape(item_dtype(dtype))] if isinstance(dtype, pl.List | pl.Array) else []


def _on_lists(context: Context, name: str, operands: list[Value], dtype: pl.DataType) -> Value:
    lists = [operand for operand in operands if operand.dtype.is_nested()]
    shape = _shape(dtype)
    is_mixed = len({size is None for size in shape}) > 1
    is_too_deep = len(lists) == 2 and len(shape) > 1 and shape[0] is None
    if is_mixed or is_too_deep or any(_shape(value.dtype) != shape for value in lists):
        decline(f"{name} of {operands[0].dtype} and {operands[1].dtype}")
    if len(lists) == 2:
        even = context.call("eq", *(_nested.length(context, value) for value in lists))
        lists[0] = _logic.require(context, lists[0], even, "arithmetic on lists of different lengths")

    def apply(*items: Value) -> Value:
        rest = iter(items)
        # A constant divisor is not turned into a factor here, as it is for a column.
        args = [next(rest) if value.dtype.is_nested() else Value(value.expr, value.dtype) for value in operands]
        return _apply(context, name, args, item_dtype(dtype))

    return Value(_nested.map_items(context, lists, apply).expr, dtype)


def _on_structs(context: Context, name: str, operands: list[Value], dtype: pl.DataType) -> Value:
    wanted = fields_of(dtype)
    sides = [
        list(_nested.fields(context, value).values()) if value.dtype.is_nested() else [value] * len(wanted)
        for value in operands
    ]
    if len(sides[1]) == 1:
        sides[1] *= len(wanted)
    if any(len(side) != len(wanted) for side in sides):
        decline("arithmetic on structs with different numbers of fields")
    results = [_apply(context, name, pair, field) for field, *pair in zip(wanted.values(), *sides, strict=True)]
    result = _nested.struct_of(context, results, dtype)
    for value in operands:
        result = _logic.null_where(context, value, result) if value.dtype.is_nested() else result
    return result


def _apply(context: Context, name: str, operands: list[Value], dtype: pl.DataType) -> Value:
    if dtype.is_nested():
        return (_on_structs if isinstance(dtype, pl.Struct) else _on_lists)(context, name, operands, dtype)
    if any(is_widened(kind) for kind in (dtype, *(value.dtype for value in operands))):
        return widened.arithmetic(context, name, operands, dtype)
    if not all(kind.is_integer() or kind.is_float() for kind in (dtype, *(value.dtype for value in operands))):
        decline(f"{name} of nested {operands[0].dtype} and {operands[1].dtype}")
    result = context.apply(name, *(convert(context, value, dtype) for value in operands), dtype=dtype)
    if result.dtype != dtype:
        decline(f"{name} of nested values that is declared as {dtype}")
    return result


@encoded_function(*(f"Operator.{name}" for name in _OPERATORS))
def _operator(context: Context, call: Call) -> Value:
    return _apply(context, call.name, list(call.args), call.dtype)
