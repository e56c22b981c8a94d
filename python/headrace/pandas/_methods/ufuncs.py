"""NumPy's functions of columns."""

import math
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.generic import NDFrame

from headrace.pandas import _dtypes, _scalars
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import BOOL
from headrace.pandas._methods.operators import Operand, apply_operator, apply_unary, operands_for, operate, read_all
from headrace.pandas._relations import Scan
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import View, assemble, dtypes_of

OPERATORS = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv", np.less: "lt"}
OPERATORS |= {np.less_equal: "le", np.greater: "gt", np.greater_equal: "ge", np.equal: "eq", np.not_equal: "ne"}
_SIGNS = {np.absolute: "abs", np.negative: "neg", np.invert: "invert"}
_MATHS = {"sqrt", "cbrt", "exp", "log", "log1p", "log2", "log10", "floor", "ceil", "sin", "cos", "tan", "sinh", "cosh"}
_MATHS |= {"tanh", "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh", "arctan2", "power", "sign"}
_SPELLINGS = {"rint": "round", "trunc": "truncate", "fabs": "abs"}
_FACTORS = dict.fromkeys(("radians", "deg2rad"), math.pi / 180) | dict.fromkeys(("degrees", "rad2deg"), 180 / math.pi)
_LOGIC = {"logical_and": "and", "logical_or": "or", "logical_xor": "xor", "logical_not": "not"}


def _of_floats(name: str, first: Value, *others: Value) -> Value:
    if name in _FACTORS:
        return first.call("multiply", _FACTORS[name])
    if name == "square":
        return first.call("multiply", first)
    if name == "expm1":  # the rounding errors of the exponential cancel in this ratio
        grown = first.call("exp")
        less = grown.call("subtract", 1)
        ratio = less.call("multiply", first).call("divide", grown.call("log"))
        return first.where(less.test("eq", 0), less.where(first.call("abs").test("gt", 1), ratio))
    require(name in _MATHS or name in _SPELLINGS, f"{name} is not supported")
    if name == "power":
        first = first.only_if(first.is_present() & others[0].is_present(), "a power of NaN may be a number")
    return first.call(_SPELLINGS.get(name) or name.replace("arc", "a"), *others)


def apply_ufunc(ufunc: Any, *operands: Operand) -> Value:
    if ufunc in OPERATORS:
        return apply_operator(OPERATORS[ufunc], *operands)
    if ufunc in _SIGNS:
        return apply_unary(_SIGNS[ufunc], *operands)
    is_plain = (
        isinstance(each.dtype, np.dtype) and _dtypes.is_number(each.dtype)
        if isinstance(each, Value)
        else _scalars.is_number(each)
        for each in operands
    )
    require(ufunc.nout == 1 and all(is_plain), f"{ufunc.__name__} of these values is not supported")
    name, dtype = (
        ufunc.__name__,
        ufunc(*(_dtypes.sample(each.dtype)[:0] if isinstance(each, Value) else each for each in operands)).dtype,
    )
    require(_dtypes.is_number(dtype), f"the result would be of {dtype}")
    if name in ("isnan", "isinf", "isfinite"):
        number: Value = operands[0].cast(_dtypes.FLOAT64)
        if name == "isnan":
            return number.is_missing()
        return number.test("is_infinite" if name == "isinf" else "is_finite").otherwise(False)
    if name in _LOGIC:
        first, *rest = (
            each.test("ne", 0).otherwise(True) if isinstance(each, Value) else literal(bool(each), BOOL)
            for each in operands
        )
        return first.call(_LOGIC[name], *rest)
    first, *others = (
        each.cast(dtype) if isinstance(each, Value) else literal(None if each != each else each, dtype)
        for each in operands
    )
    if name in ("maximum", "minimum", "fmax", "fmin"):
        chosen = first.call("greatest" if "max" in name else "least", *others)
        return chosen if name.startswith("f") else chosen.where(first.is_present() & others[0].is_present())
    if dtype.kind != "f":
        require(
            dtype.kind == "i" and name in ("sign", "square", "floor", "ceil"), f"{name} of {dtype} is not supported"
        )
        return first if name in ("floor", "ceil") else _of_floats(name, first)
    result = _of_floats(name, first, *others)
    return result.only_if(result.test("is_finite"), "NumPy warns of a result that is not finite")


# Series and frames must share this method, since pandas defers to an input whose own is another function.
@accelerates(NDFrame, "__array_ufunc__")
def ufunc_of(obj: Any, ufunc: Any, method: str, *inputs: Any) -> Any:
    require(method == "__call__" and len(inputs) <= 2, f"{ufunc.__name__}.{method} is not supported")
    order = 1 if inputs[0] is obj else -1
    others = [each[()] if isinstance(each, np.ndarray) and each.ndim == 0 else each for each in inputs[::order][1:]]
    require(
        not any(isinstance(each, pd.DataFrame | pd.Series) and each.ndim != obj.ndim for each in others),
        "a frame meets a Series",
    )
    if ufunc in OPERATORS:
        return operate(OPERATORS[ufunc], obj, others[0], reflected=order < 0)
    view, scan = View(obj), Scan()
    paired = [operands_for(view, scan, other) for other in others]
    columns = zip(read_all(view, scan), *(operands for operands, _ in paired), strict=True)
    results = [apply_ufunc(ufunc, *operands[::order]) for operands in columns]
    with np.errstate(all="ignore"):
        like = ufunc(*[view.sample, *(sample for _, sample in paired)][::order])
    require([result.dtype for result in results] == dtypes_of(like), "pandas computes the columns in one dtype")
    return assemble(like, scan.run(results), view.same_rows())
