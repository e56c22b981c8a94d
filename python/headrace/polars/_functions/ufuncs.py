"""NumPy's functions of one column of numbers."""

import polars as pl

from headrace.polars._functions import Call, Context, Value, decline, function

_SAME: tuple[str, ...] = ("sqrt", "cbrt", "exp", "log", "log1p", "log2", "log10", "floor", "ceil")
_SAME += ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_NAMES = {name: name for name in _SAME} | {"absolute": "abs", "fabs": "abs", "negative": "negate", "rint": "round"}
_NAMES |= {f"arc{name}{h}": f"a{name}{h}" for name in ("sin", "cos", "tan") for h in ("", "h")}


@function(*(f"numpy.{name}" for name in _NAMES))
def _ufunc(context: Context, call: Call) -> Value:
    (value,), name = call.args, _NAMES[call.name.removeprefix("numpy.")]
    # NumPy computes with narrower integers in narrower floats, and keeps them whole where it can.
    is_widened = value.dtype in (pl.Int32, pl.Int64) and name not in ("abs", "negate", "floor", "ceil", "round")
    if not (value.dtype.is_float() or is_widened) or call.dtype != (pl.Float64 if is_widened else value.dtype):
        decline(f"{call.name} from {value.dtype} to {call.dtype}")
    return context.call(name, context.cast(value, call.dtype))
