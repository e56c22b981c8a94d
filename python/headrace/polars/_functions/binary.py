"""The bin namespace."""

import polars as pl

from headrace.polars._functions import Call, Context, Value, decline, function

_SAME = {
    "BinaryExpr.Size": "len_bytes",
    "BinaryExpr.Contains": "contains",
    "BinaryExpr.StartsWith": "starts_with",
    "BinaryExpr.EndsWith": "ends_with",
    "BinaryExpr.Find": "find_bytes",
}


@function(*_SAME)
def _same(context: Context, call: Call) -> Value:
    value, *others = call.args
    if value.dtype != pl.Binary or any(other.dtype not in (pl.Binary, pl.String, pl.Null) for other in others):
        decline(f"{call.name} of {' and '.join(str(each.dtype) for each in call.args)}")
    return context.call(_SAME[call.name], value, *(context.cast(other, pl.Binary) for other in others))
