"""pl.struct and the struct namespace."""

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, Context, Value, decline, encoded_function, function
from headrace.polars._types import fields_of


@function("as_struct", time_zones=True)
@encoded_function("as_struct")
def _as_struct(context: Context, call: Call) -> Value:
    names = list(fields_of(call.dtype))
    if len(names) != len(call.args) or not names:
        decline("a struct with no fields, or with one name for two")
    return _nested.make_struct(context, dict(zip(names, call.args, strict=True)))


@encoded_function("StructFunction.FieldByName")
def _field(context: Context, call: Call) -> Value:
    (value,), (name,) = call.args, call.options
    names = list(fields_of(value.dtype))
    if name not in names:
        decline(f"the missing field {name!r}")
    return _nested.field(context, value, names.index(name))


@encoded_function(*(f"StructFunction.{name}" for name in ("RenameFields", "PrefixFields", "SuffixFields")))
def _rename(context: Context, call: Call) -> Value:
    (value,), names = call.args, fields_of(call.dtype)
    dtypes = fields_of(value.dtype).values()
    if len(names) != len(dtypes) or (call.name.endswith("RenameFields") and len(call.options[0]) != len(names)):
        decline("renaming fields with another number of names")
    return Value(value.expr, pl.Struct(dict(zip(names, dtypes, strict=True))))


@encoded_function("StructFunction.DropFields")
def _drop(context: Context, call: Call) -> Value:
    (value,) = call.args
    found = _nested.fields(context, value)
    kept = _nested.make_struct(context, {name: found[name] for name in fields_of(call.dtype)})
    return _logic.null_where(context, value, kept)


@function("with_fields", time_zones=True)
@encoded_function("with_fields")
def _with_fields(context: Context, call: Call) -> Value:
    """Also `struct.eval`, which only its dtype tells apart."""
    value, *added = call.args
    merged = _nested.fields(context, value) | dict(zip(call.options, added, strict=True))
    kept = _nested.make_struct(context, {name: merged[name] for name in fields_of(call.dtype)})
    return _logic.null_where(context, value, kept)
