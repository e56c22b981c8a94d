"""Casts, comparisons and the like for Categorical, Enum and nested values, which the core holds as other types."""

import polars as pl

from headrace.polars import _logic, _nested, _versions
from headrace.polars._functions import (
    Call,
    CastMode,
    Context,
    Value,
    decline,
    encoded_function,
    registry,
    widened,
)
from headrace.polars._functions._operands import alike, from_code
from headrace.polars._types import core_type, fields_of, is_widened, item_dtype, polars_dtype

_EQUALITIES = {
    "Operator.Eq": "eq",
    "Operator.NotEq": "ne",
    "Operator.EqValidity": "eq_missing",
    "Operator.NotEqValidity": "ne_missing",
}
_ORDERINGS = ("Operator.Lt", "Operator.LtEq", "Operator.Gt", "Operator.GtEq")
_TEXT = pl.String | pl.Categorical | pl.Enum


def _on(context: Context, call: Call, *args: Value) -> Value:
    """The same call's usual translation, for other arguments."""
    return registry()[call.name](context, Call(call.name, args, call.options, lambda: call.dtype))


def _as_held(value: Value) -> Value:
    return Value(value.expr, polars_dtype(core_type(value.dtype)))


def _text_of(context: Context, value: Value) -> Value:
    if value.is_literal and isinstance(value.dtype, _TEXT):
        return context.literal(value.literal("a category"), pl.String)
    if isinstance(value.dtype, pl.Enum):
        return context.look_up("choose", context.cast(_as_held(value), pl.Int32), value.dtype.categories)
    return _as_held(value)


def _enum_of(context: Context, text: Value, dtype: pl.Enum, mode: CastMode) -> Value:
    if text.is_literal and text.literal("a category") in dtype.categories:
        return context.literal(text.literal("a category"), dtype)
    position = context.look_up("index_in", text, dtype.categories)
    if mode == CastMode.STRICT:
        known = context.call("or", context.call("is_null", text), context.call("is_not_null", position))
        message = context.literal("conversion from `str` to `enum` failed", pl.String)
        position = context.call("require_convertible", position, known, message, text)
    return from_code(context, position, dtype)


def _is_held_alike(source: pl.DataType, target: pl.DataType) -> bool:
    if isinstance(source, pl.Struct) and isinstance(target, pl.Struct):
        ours, theirs = fields_of(source), fields_of(target)
        return list(ours) == list(theirs) and all(map(_is_held_alike, ours.values(), theirs.values()))
    if isinstance(source, pl.List | pl.Array | _versions.MAP) and isinstance(target, pl.List | pl.Array):
        same_size = isinstance(target, pl.List) or target.size == getattr(source, "size", None)
        return same_size and _is_held_alike(item_dtype(source), item_dtype(target))
    return source == target or (isinstance(source, _TEXT) and isinstance(target, pl.String | pl.Categorical))


def _cast_list(context: Context, value: Value, dtype: pl.List | pl.Array, mode: CastMode) -> Value:
    source, target = item_dtype(value.dtype), item_dtype(dtype)
    if isinstance(dtype, pl.Array) and dtype.size != getattr(value.dtype, "size", None):
        fits = context.call("eq", _nested.length(context, value), context.literal(dtype.size, pl.Int64))
        value = _logic.require(context, value, fits, "a cast to an Array of another length")
    if _is_held_alike(source, target):
        return Value(value.expr, dtype)
    cast = _nested.map_items(context, [value], lambda item: context.translate_cast(item, target, mode))
    return Value(cast.expr, dtype)


def _cast_nested(context: Context, value: Value, dtype: pl.DataType, mode: CastMode) -> Value:
    source = value.dtype
    if _is_held_alike(source, dtype):
        return Value(value.expr, dtype)
    if isinstance(source, pl.List | pl.Array) and isinstance(dtype, pl.List | pl.Array):
        return _cast_list(context, value, dtype, mode)
    if isinstance(dtype, pl.List) and not (source.is_nested() or item_dtype(dtype).is_nested()):
        single = _nested.list_of(context, [context.translate_cast(value, item_dtype(dtype), mode)])
        return _logic.null_where(context, value, single)
    if (
        isinstance(source, pl.Struct)
        and isinstance(dtype, pl.Struct)
        and (mode != CastMode.STRICT or list(fields_of(source)) == list(fields_of(dtype)))
    ):
        parts = _nested.fields(context, value)
        cast = [
            context.translate_cast(parts[name], target, mode) if name in parts else context.literal(None, target)
            for name, target in fields_of(dtype).items()
        ]
        return _logic.null_where(context, value, _nested.struct_of(context, cast, dtype))
    return decline(f"a cast from {source} to {dtype}")


@encoded_function("cast")
def _cast(context: Context, call: Call) -> Value:
    (value,), (mode,), dtype = call.args, call.options, call.dtype
    core_type(dtype)
    if value.dtype.is_nested() or dtype.is_nested():
        return _cast_nested(context, value, dtype, mode)
    if is_widened(value.dtype) or is_widened(dtype):
        return widened.cast(context, value, dtype, mode)
    if isinstance(value.dtype, pl.Enum) and dtype.is_integer() and _versions.CASTS_ENUMS_TO_INTEGERS:
        return context.cast(_as_held(value), dtype, mode)
    if not (isinstance(value.dtype, _TEXT) and isinstance(dtype, _TEXT)):
        decline(f"a cast from {value.dtype} to {dtype}")
    text = _text_of(context, value)
    if isinstance(dtype, pl.Enum):
        return _enum_of(context, text, dtype, mode)
    return context.literal(text.literal("text"), dtype) if text.is_literal else Value(text.expr, dtype)


def _comparable_categories(context: Context, call: Call) -> list[Value]:
    """Categories compare as text, except that an Enum orders by position, which is also the faster test."""
    typed = [arg for arg in call.args if not arg.is_untyped_null]
    categorical = {arg.dtype for arg in typed if arg.dtype != pl.String}
    if len(categorical) > 1 or not all(isinstance(arg.dtype, _TEXT) for arg in typed):
        decline(f"{call.name} of {' and '.join(str(arg.dtype) for arg in typed)}")
    (dtype,) = categorical
    if isinstance(dtype, pl.Enum):
        texts = [arg for arg in typed if arg.dtype == pl.String]
        if call.name not in _EQUALITIES or all(arg.is_literal for arg in texts):
            return [_as_held(context.cast(arg, dtype)) for arg in call.args]
    return [context.cast(arg, pl.String) for arg in call.args]


@encoded_function(*_EQUALITIES, *_ORDERINGS, "BooleanFunction.IsBetween")
def _compare(context: Context, call: Call) -> Value:
    if any(is_widened(arg.dtype) for arg in call.args):
        return widened.compare(context, call)
    if not any(arg.dtype.is_nested() for arg in call.args):
        return _on(context, call, *_comparable_categories(context, call))
    if call.name not in _EQUALITIES:
        decline(f"{call.name} of nested values")
    return context.call(_EQUALITIES[call.name], *alike(context, *call.args))


@encoded_function("BooleanFunction.IsNull", "BooleanFunction.IsNotNull", "fill_null", "coalesce")
@encoded_function("StringFunction.ContainsAny")
def _whatever_the_type(context: Context, call: Call) -> Value:
    return _on(context, call, *call.args)


@encoded_function("to_physical")
def _to_physical(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not isinstance(value.dtype, pl.Enum) and call.dtype != value.dtype:
        decline(f"to_physical of {value.dtype}")
    return _as_held(value) if isinstance(value.dtype, pl.Enum) else value


@encoded_function("replace", "replace_strict")
def _replace(context: Context, call: Call) -> Value:
    """The mapping is in lists, so every call comes here."""
    value, *rest = call.args
    if value.dtype.is_nested() or call.dtype.is_nested():
        decline(f"{call.name} of {value.dtype} with {call.dtype}")
    if isinstance(value.dtype, pl.Enum | pl.Categorical) and rest[0].members("a mapping").dtype == pl.String:
        old = rest[0].members("a mapping")
        if isinstance(value.dtype, pl.Enum) and not old.drop_nulls().is_in(value.dtype.categories.implode()).all():
            decline("replacing a value that is not among an Enum's categories")
        text = context.cast(value, pl.String)
        if call.name == "replace":
            return context.cast(_on(context, call, text, *rest), value.dtype)
        value = text
    return _on(context, call, value, *rest)


@encoded_function("BooleanFunction.IsIn")
def _is_in(context: Context, call: Call) -> Value:
    value, members = call.args
    if not members.is_literal or value.dtype.is_nested():
        return context.apply("ListFunction.Contains", members, value, dtype=pl.Boolean, options=call.options)
    series = members.members("is_in with an argument")
    if isinstance(value.dtype, _TEXT) and isinstance(series.dtype, _TEXT) and value.dtype != series.dtype:
        if (
            isinstance(value.dtype, pl.Enum)
            and series.cast(value.dtype, strict=False).null_count() > series.null_count()
        ):
            decline("is_in with a value that is not among an Enum's categories")
        members = Value(None, members.dtype, series.cast(value.dtype, strict=False))
    return _on(context, call, value, members)
