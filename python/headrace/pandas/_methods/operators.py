"""Arithmetic, comparisons and logic, between columns and with scalars."""

import operator
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.generic import NDFrame

from headrace.pandas import _dtypes, _scalars, _withheld
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._dtypes import BOOL, FLOAT64, INT64, UINT32, UINT64, Dtype
from headrace.pandas._methods import with_numexpr
from headrace.pandas._relations import Scan
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal, load, nan_as_missing, store
from headrace.pandas._view import View, assemble, is_flag, is_whole

_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
_ARITHMETIC |= {"floordiv": "floor_divide", "mod": "modulo", "pow": "power"}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_LOGIC = ("and", "or", "xor")
_SAFE_TICKS = 2**62 - 1  # no sum or difference of two such times overflows

Operand = Any  # a Value, or a Python scalar


def _sample(operand: Operand) -> Any:
    return pd.Series(_dtypes.sample(operand.dtype), copy=False) if isinstance(operand, Value) else operand


def apply_operator(name: str, left: Operand, right: Operand) -> Value:
    """`name` is from Python's `operator`. At least one side is a Value."""
    values = [side for side in (left, right) if isinstance(side, Value)]
    require(
        values and all(isinstance(side, Value) or pd.api.types.is_scalar(side) for side in (left, right)),
        "an operand is not a column or a scalar",
    )
    dtype = getattr(operator, f"__{name}__")(_sample(left), _sample(right)).dtype
    require(_dtypes.is_supported(dtype), f"the result would be of {dtype}")
    if name in _COMPARISONS:
        return as_condition(_compare(name, left, right), dtype, missing=name == "ne")
    if name in _LOGIC:
        require(
            dtype.kind in "biu" and all((value.dtype.kind == "b") == (dtype.kind == "b") for value in values),
            "the operands are mixed",
        )
        scalars = [side for side in (left, right) if not isinstance(side, Value)]
        require(not any(side is None or _scalars.is_float(side) for side in scalars), "an operand is no integer")
        require(dtype.kind != "b" or all(map(is_flag, scalars)), "pandas combines a boolean with an integer's bits")
        return _number(left, dtype).call(name, _number(right, dtype))
    if any(_dtypes.is_temporal(value.dtype) for value in values):
        return _move_time(name, left, right, dtype)
    if _dtypes.is_text(dtype):
        require(name == "add", "text can only be added")
        return _text(left, dtype).call("concat", _text(right, dtype))
    require(_dtypes.is_number(dtype) and dtype.kind != "b", f"there is no arithmetic of {dtype}")
    return _calculate(name, left, right, dtype)


def as_condition(condition: Value, dtype: Dtype, *, missing: bool = False) -> Value:
    """NumPy's booleans cannot be missing."""
    return (condition if _dtypes.is_masked(dtype) else condition.otherwise(missing)).named(dtype)


def _text(operand: Operand, dtype: Dtype) -> Value:
    if isinstance(operand, Value):
        require(_dtypes.is_text(operand.dtype), "text meets another type")
        return operand.named(dtype)
    return _scalars.held_by(dtype, operand)


def _number(operand: Operand, dtype: Dtype) -> Value:
    if isinstance(operand, Value):
        require(_dtypes.is_number(operand.dtype), "a number meets another type")
        return operand.cast(dtype)
    require(_scalars.is_number(operand), f"{operand!r} is not a number")
    return literal(None if operand != operand else operand, dtype)


def _compare(name: str, left: Operand, right: Operand) -> Value:
    first = left if isinstance(left, Value) else right
    sides = left, right
    if _dtypes.is_number(first.dtype):
        require(
            all(_dtypes.is_number(s.dtype) if isinstance(s, Value) else _scalars.is_number(s) for s in sides),
            "a number meets another type",
        )
        kinds = [_dtypes.plain(side.dtype) if isinstance(side, Value) else side for side in sides]
        common = np.result_type(*kinds)
        wholes = [side for side in sides if type(side) is int]
        if not all(_scalars.holds(common, whole) for whole in wholes):
            require(common != UINT64 and _scalars.holds(INT64, *wholes), "an operand is out of range")
            common = INT64
        require(common.kind != "f" or any(np.result_type(kind).kind == "f" for kind in kinds), "the signs are mixed")
        require(not any(_scalars.is_float(side) and side != side for side in sides), "an operand is missing")
        return _number(left, common).test(name, _number(right, common))
    if _dtypes.is_temporal(first.dtype):
        left, right = (_time(side, first.dtype) for side in sides)
        unit = max(_dtypes.unit(left.dtype), _dtypes.unit(right.dtype), key=_dtypes.TICKS_PER_SECOND.__getitem__)
        require(left.dtype.kind == right.dtype.kind, "a time meets another type")
        return ticks_in(left, unit).test(name, ticks_in(right, unit))
    if _dtypes.is_categorical(first.dtype):
        require(not all(isinstance(side, Value) for side in sides), "categories meet another column")
        left, right = (side if side is first else _scalars.held_by(first.dtype, side) for side in sides)
        return left.test(name, right)  # type: ignore[no-any-return]
    return _text(left, first.dtype).test(name, _text(right, first.dtype))


def _time(operand: Operand, dtype: Dtype) -> Value:
    if isinstance(operand, Value):
        require(_dtypes.is_temporal(operand.dtype), "a time meets another type")
        return operand
    time = _scalars.as_time(dtype, operand)
    return literal(time._value, np.dtype(f"{dtype.kind}8[{time.unit}]"))


def ticks_in(time: Value, unit: str) -> Value:
    """In a unit that is at least as fine as its own."""
    factor = _dtypes.TICKS_PER_SECOND[unit] // _dtypes.TICKS_PER_SECOND[_dtypes.unit(time.dtype)]
    require(factor, "the unit is coarser")
    ticks, most = time.named(INT64), (2**63 - 1) // factor
    return ticks if factor == 1 else ticks.within(-most, most, "a time may overflow").call("multiply", factor)


def _move_time(name: str, left: Operand, right: Operand, dtype: Dtype) -> Value:
    require(name in ("add", "sub") and _dtypes.is_temporal(dtype), "times can only be added and subtracted")
    column = left if isinstance(left, Value) else right
    sides = []
    for side in (left, right):
        require(not isinstance(side, str), "an operand is text")
        is_instant = dtype.kind == "m" and column.dtype.kind == "M"
        time = _time(side, column.dtype if is_instant else np.dtype("m8[s]"))
        sides.append(ticks_in(time, _dtypes.unit(dtype)).within(-_SAFE_TICKS, _SAFE_TICKS, "a time may overflow"))
    return sides[0].call(_ARITHMETIC[name], sides[1]).named(dtype)


def _calculate(name: str, left: Operand, right: Operand, dtype: Dtype) -> Value:
    first, second = _number(left, dtype), _number(right, dtype)
    if dtype.kind != "f":
        if name == "pow":
            require(is_whole(right) and 0 < right < 2**31, "the exponent is not a positive integer")
            return first.call("power", literal(right, UINT32))
        if name in ("floordiv", "mod"):
            second = second.only_if(second.test("ne", 0), "an integer is divided by zero")
        return first.call(_ARITHMETIC[name], second)
    require(name not in ("floordiv", "mod"), "NumPy rounds a float's quotient in its own way")
    if _dtypes.is_masked(dtype):
        require(name != "pow", "a power of a missing value may not be missing")
        return nan_as_missing(first.call(_ARITHMETIC[name], second))
    (first,), (second,) = store(first), store(second)  # NaN takes part as it does in NumPy
    if name == "pow" and not isinstance(right, Value) and right in (2, 0.5):
        return load(dtype, first.call("multiply", first) if right == 2 else first.call("sqrt"))
    require(name != "pow" or dtype == FLOAT64, "the last bits of a power differ")
    return load(dtype, first.call(_ARITHMETIC[name], second))


def operands_for(view: View, scan: Scan, other: Any) -> tuple[list[Operand], Any]:
    """What `other` gives each column, and a sample of it."""
    if not isinstance(other, pd.DataFrame | pd.Series):
        require(pd.api.types.is_scalar(other), f"a {type(other).__name__} is not a column or a scalar")
        return [other] * view.width, other
    paired = view.aligned(other)
    same_columns = paired.is_frame and view.is_frame and view.columns.identical(paired.columns)
    require(same_columns or not (view.is_frame or paired.is_frame), "the columns differ")
    return [scan.read(paired.source(position)) for position in view.positions], paired.sample


def read_all(view: View, scan: Scan) -> list[Value]:
    return [scan.read(view.source(position)) for position in view.positions]


def apply_to_columns(
    name: str, view: View, scan: Scan, others: list[Operand], *, reflected: bool = False
) -> list[Value]:
    large = with_numexpr.large_columns(view)
    pairs = [pair[::-1] if reflected else pair for pair in zip(read_all(view, scan), others, strict=True)]
    return [
        apply_operator(name, *(with_numexpr.promoted(name, *pair) if position in large else pair))
        for position, pair in enumerate(pairs)
    ]


def _operate(name: str, obj: Any, other: Any, *, reflected: bool = False) -> Any:
    view, scan = View(obj), Scan()
    others, sample = operands_for(view, scan, other)
    order = -1 if reflected else 1
    like = getattr(operator, f"__{name}__")(*(view.sample, sample)[::order])
    values = apply_to_columns(name, view, scan, others, reflected=reflected)
    return assemble(like, scan.run(values), view.same_rows())


@accelerates(BOTH, *(f"__{name}__" for name in (*_ARITHMETIC, *_COMPARISONS, *_LOGIC)), *_ARITHMETIC, *_COMPARISONS)
def _forward(name: str, obj: Any, other: Any) -> Any:
    return _operate(name.strip("_"), obj, other)


@accelerates(BOTH, "div")
def _divide(obj: Any, other: Any) -> Any:
    return _operate("truediv", obj, other)


@accelerates(BOTH, *(f"__r{name}__" for name in (*_ARITHMETIC, *_LOGIC)))
def _reflected(name: str, obj: Any, other: Any) -> Any:
    return _operate(name[3:-2], obj, other, reflected=True)


@accelerates(BOTH, *(f"__i{name}__" for name in (*_ARITHMETIC, *_LOGIC)))
def _in_place(name: str, obj: Any, other: Any) -> Any:
    """pandas too gives the object new columns, and leaves the old memory as it was."""
    return _withheld.hold(obj, *_withheld.state_of(_operate(name[3:-2], obj, other)))


def apply_unary(name: str, value: Value) -> Value:
    kinds = {"neg": "if", "abs": "iuf", "invert": "biu"}[name]
    require(_dtypes.is_number(value.dtype) and value.dtype.kind in kinds, f"there is no {name} of {value.dtype}")
    return value.call({"neg": "negate", "abs": "abs", "invert": "not"}[name])


@accelerates(BOTH, "__neg__", "__invert__", "__abs__", "abs")
def _unary(name: str, obj: Any) -> Any:
    view, scan = View(obj), Scan()
    values = [apply_unary(name.strip("_"), value) for value in read_all(view, scan)]
    return assemble(obj, scan.run(values), view.same_rows())


_BINARY_UFUNCS = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv", np.less: "lt"}
_BINARY_UFUNCS |= {np.less_equal: "le", np.greater: "gt", np.greater_equal: "ge", np.equal: "eq", np.not_equal: "ne"}
_MATHS = (np.sqrt, np.exp, np.log, np.log1p, np.sin, np.cos, np.tanh, np.floor, np.ceil)


# Series and frames must share this method, since pandas defers to an input whose own is another function.
@accelerates(NDFrame, "__array_ufunc__")
def _ufunc(series: Any, ufunc: Any, method: str, *inputs: Any) -> Any:
    require(not any(isinstance(each, pd.DataFrame) for each in inputs), "a ufunc of a frame is not supported")
    require(method == "__call__", f"{ufunc.__name__}.{method} is not supported")
    if ufunc in _BINARY_UFUNCS:
        reflected = inputs[0] is not series
        other = inputs[0 if reflected else 1]
        other = other[()] if isinstance(other, np.ndarray) and other.ndim == 0 else other
        return _operate(_BINARY_UFUNCS[ufunc], series, other, reflected=reflected)
    if ufunc is np.absolute:
        return _unary("abs", series)
    view, scan = View(series), Scan()
    require(ufunc in _MATHS, f"{ufunc.__name__} is not supported")
    like = ufunc(view.sample)
    require(like.dtype == FLOAT64, f"{ufunc.__name__} of {view.dtype()} is not supported")
    result = scan.read(view.source()).cast(FLOAT64).call(ufunc.__name__)
    result = result.only_if(result.test("is_finite"), "NumPy warns of a result that is not finite")
    return assemble(like, scan.run([result]), view.same_rows())


def require_condition(value: Operand) -> Value:
    """A mask, in which a missing value is false."""
    require(
        isinstance(value, Value) and _dtypes.is_number(value.dtype) and value.dtype.kind == "b",
        "the mask is not of booleans",
    )
    return value.otherwise(False).named(BOOL)  # type: ignore[no-any-return]
