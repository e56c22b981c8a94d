"""The cat namespace."""

import polars as pl

from headrace.polars import _logic
from headrace.polars._functions import Call, CastMode, Context, Value, decline, encoded_function, function
from headrace.polars._functions._operands import from_code, with_integer
from headrace.polars._types import core_type, polars_dtype

_OF_TEXT = {
    "Categorical.LenBytes": "len_bytes",
    "Categorical.LenChars": "len_chars",
    "Categorical.StartsWith": "starts_with",
    "Categorical.EndsWith": "ends_with",
}


def _text(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not isinstance(value.dtype, pl.Enum | pl.Categorical):
        decline(f"{call.name} of {value.dtype}")
    return context.cast(value, pl.String)


@encoded_function(*_OF_TEXT)
def _of_text(context: Context, call: Call) -> Value:
    affix = [] if call.options[0] is None else [context.literal(call.options[0], pl.String)]
    return context.call(_OF_TEXT[call.name], _text(context, call), *affix)


@encoded_function("Categorical.Slice")
def _slice(context: Context, call: Call) -> Value:
    offset, length = call.options[0]
    bounds = context.literal(offset, pl.Int64), context.literal(length, pl.UInt64)
    return context.call("slice", _text(context, call), *bounds)


@encoded_function("Categorical.Physical")
def _codes(context: Context, call: Call) -> Value:
    if not isinstance(call.args[0].dtype, pl.Enum):
        decline(f"taking the codes of {call.args[0].dtype}")
    return context.apply("to_physical", *call.args, dtype=call.dtype)


@function("Categorical.To")
def _from_codes(context: Context, call: Call) -> Value:
    (codes,), (_, is_strict), dtype = call.args, call.options[0], call.dtype
    if not (isinstance(dtype, pl.Enum) and codes.dtype.is_integer() and len(dtype.categories)):
        decline(f"taking {codes.dtype} for the codes of {dtype}")
    codes = context.cast(codes, polars_dtype(core_type(dtype)), CastMode.OR_NULL)
    is_known = with_integer(context, "le", codes, len(dtype.categories) - 1)
    if is_strict:
        return _logic.require(context, from_code(context, codes, dtype), is_known, "a code that has no category")
    return from_code(context, _logic.only_if(context, is_known, codes), dtype)
