"""Arithmetic, comparisons and logic, between columns and with scalars."""

import operator
from typing import Any

import numpy as np
import pandas as pd

from headrace.pandas import _dtypes, _scalars, _withheld
from headrace.pandas._codes import source_for
from headrace.pandas._columns import as_text
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._dtypes import BOOL, FLOAT64, INT64, UINT32, UINT64, Dtype
from headrace.pandas._methods import with_numexpr
from headrace.pandas._origins import column_behind
from headrace.pandas._relations import Scan
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal, load, nan_as_missing, store
from headrace.pandas._view import View, assemble, is_down, is_flag, is_whole

_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
_ARITHMETIC |= {"floordiv": "floor_divide", "mod": "modulo", "pow": "power"}
_SYNONYMS = {"div": "truediv", "divide": "truediv", "multiply": "mul", "subtract": "sub"}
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
    if name in ("truediv", "floordiv") and values[0].dtype.kind == "m" and _dtypes.is_number(dtype):
        return _divide_durations(name, left, right, dtype)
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
    if _dtypes.is_period(first.dtype) or first.dtype is _dtypes.DATES:
        left, right = (side if isinstance(side, Value) else _scalars.held_by(first.dtype, side) for side in sides)
        require(_dtypes.is_same(left.dtype, right.dtype), "a date or a period meets another type")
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


def _divide_durations(name: str, left: Operand, right: Operand, dtype: Dtype) -> Value:
    require(not isinstance(left, str) and not isinstance(right, str), "an operand is text")
    times = [_time(side, np.dtype("m8[s]")) for side in (left, right)]
    unit = max((_dtypes.unit(time.dtype) for time in times), key=_dtypes.TICKS_PER_SECOND.__getitem__)
    first, second = (ticks_in(time, unit) for time in times)
    second = second.only_if(second.test("ne", 0), "a duration is divided by zero")
    if name == "truediv":
        return first.cast(dtype).call("divide", second.cast(dtype))
    quotient = first.call("floor_divide", second)
    return quotient.only_if(quotient.is_present(), "a duration is missing")


def floored_division(name: str, first: Value, second: Value) -> Value:
    """Of floats, by the steps that both Python and NumPy take."""
    is_plain = first.test("is_finite") & second.test("is_finite") & second.test("ne", 0)
    rest = first.only_if(is_plain, "a float is infinite, or is divided by zero").call("remainder", second)
    is_off = rest.test("ne", 0) & rest.test("lt", 0).test("ne", second.test("lt", 0))
    if name == "mod":
        return rest.call("add", second).where(is_off, rest).where(rest.test("ne", 0), second.call("multiply", 0))
    quotient = first.call("subtract", rest).call("divide", second)
    quotient = quotient.call("subtract", 1).where(is_off, quotient)
    floor = quotient.call("floor")
    floor = floor.call("add", 1).where(quotient.call("subtract", floor).test("gt", 0.5), floor)
    return floor.where(quotient.test("ne", 0), first.call("divide", second).call("multiply", 0))


def _calculate(name: str, left: Operand, right: Operand, dtype: Dtype) -> Value:
    first, second = _number(left, dtype), _number(right, dtype)
    if dtype.kind != "f":
        if name == "pow":
            require(is_whole(right) and 0 < right < 2**31, "the exponent is not a positive integer")
            return first.call("power", literal(right, UINT32))
        if name in ("floordiv", "mod"):
            second = second.only_if(second.test("ne", 0), "an integer is divided by zero")
        return first.call(_ARITHMETIC[name], second)
    if name in ("floordiv", "mod"):
        return nan_as_missing(floored_division(name, first, second).where(first.is_present() & second.is_present()))
    if _dtypes.is_masked(dtype):
        require(name != "pow", "a power of a missing value may not be missing")
        return nan_as_missing(first.call(_ARITHMETIC[name], second))
    (first,), (second,) = store(first), store(second)  # NaN takes part as it does in NumPy
    if name == "pow" and not isinstance(right, Value) and right in (2, 0.5):
        return load(dtype, first.call("multiply", first) if right == 2 else first.call("sqrt"))
    require(name != "pow" or dtype == FLOAT64, "the last bits of a power differ")
    return load(dtype, first.call(_ARITHMETIC[name], second))


def operands_for(view: View, scan: Scan, other: Any, *, down: bool = False) -> tuple[list[Operand], Any]:
    """What `other` gives each column, and a sample of it. A Series that does not run `down` gives each one value."""
    if type(other) is np.ndarray and other.shape == (view.rows,) and not view.is_frame:
        column = column_behind(other) or source_for(other)
        return [scan.read(column)], other[:1]
    if not isinstance(other, pd.DataFrame | pd.Series):
        require(pd.api.types.is_scalar(other), f"a {type(other).__name__} is not a column or a scalar")
        return [other] * view.width, other
    if view.is_frame and other.ndim == 1 and not down:
        is_plain = isinstance(other.dtype, np.dtype) and _dtypes.is_number(other.dtype)
        require(is_plain and len(other) == view.width and other.index.equals(view.columns), "the labels differ")
        return list(other._values), other
    paired = view.aligned(other)
    if down and not paired.is_frame:
        return [scan.read(paired.source())] * view.width, paired.sample
    same_columns = paired.is_frame and view.is_frame and view.columns.identical(paired.columns)
    require(same_columns or not (view.is_frame or paired.is_frame), "the columns differ")
    return [scan.read(source) for source in paired.sources], paired.sample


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


def _holds_text_objects(thing: Any) -> bool:
    return type(thing) is pd.Series and View(thing).dtype() is _dtypes.TEXT_OBJECTS


def _operate_on_text_objects(name: str, view: View, other: Any, order: int) -> Any:
    require(type(other) in (str, pd.Series) and not view.is_frame, "objects meet something other than text")
    scan, paired = Scan(), None if type(other) is str else view.aligned(other)
    sides: list[Operand] = [scan.read(as_text(each.source())) if each else other for each in (view, paired)]
    require(all(type(side) is str or side.dtype == _dtypes.TEXT for side in sides), "text meets another type")
    like = getattr(operator, f"__{name}__")(*(view.sample, paired.sample if paired else other)[::order])
    if paired and paired.dtype() is not view.dtype():
        require(all(scan.counts([side.is_present() for side in sides])), "pandas takes a column of NaN for numbers")
    result = apply_operator(name, *sides[::order])
    result = result.named(_dtypes.TEXT_OBJECTS) if like.dtype == _dtypes.OBJECT else result
    return assemble(like, scan.run([result]), view.same_rows())


def operate(name: str, obj: Any, other: Any, *, reflected: bool = False) -> Any:
    view, scan, order = View(obj), Scan(), -1 if reflected else 1
    if name in ("add", "eq", "ne") and (_holds_text_objects(obj) or _holds_text_objects(other)):
        return _operate_on_text_objects(name, view, other, order)
    others, sample = operands_for(view, scan, other)
    if name in _LOGIC:
        require(all(each.dtype.kind != "f" for each in view.sources), "floats have no logic")
        require(not any(_dtypes.is_text(getattr(each, "dtype", None)) for each in others), "text has no logic")
    like = getattr(operator, f"__{name}__")(*(view.sample, sample)[::order])
    values = apply_to_columns(name, view, scan, others, reflected=reflected)
    return assemble(like, scan.run(values), view.same_rows())


@accelerates(BOTH, *(f"__{name}__" for name in (*_ARITHMETIC, *_COMPARISONS, *_LOGIC)))
def _forward(name: str, obj: Any, other: Any) -> Any:
    return operate(name.strip("_"), obj, other)


@accelerates(BOTH, *_ARITHMETIC, *_COMPARISONS, *_SYNONYMS)
def _by_name(name: str, obj: Any, other: Any, *, axis: Any = None) -> Any:
    view, scan, operation = View(obj), Scan(), _SYNONYMS.get(name, name)
    others, sample = operands_for(view, scan, other, down=axis is not None and is_down(axis))
    like = getattr(view.sample, name)(sample, **({} if axis is None else {"axis": axis}))
    return assemble(like, scan.run(apply_to_columns(operation, view, scan, others)), view.same_rows())


@accelerates(BOTH, *(f"__r{name}__" for name in (*_ARITHMETIC, *_LOGIC)))
def _reflected(name: str, obj: Any, other: Any) -> Any:
    return operate(name[3:-2], obj, other, reflected=True)


@accelerates(BOTH, *(f"__i{name}__" for name in (*_ARITHMETIC, *_LOGIC)))
def _in_place(name: str, obj: Any, other: Any) -> Any:
    """pandas too gives the object new columns, and leaves the old memory as it was."""
    return _withheld.hold(obj, *_withheld.state_of(operate(name[3:-2], obj, other)))


def apply_unary(name: str, value: Value) -> Value:
    kinds = {"neg": "if", "abs": "iuf", "invert": "biu"}[name]
    require(_dtypes.is_number(value.dtype) and value.dtype.kind in kinds, f"there is no {name} of {value.dtype}")
    return value.call({"neg": "negate", "abs": "abs", "invert": "not"}[name])


@accelerates(BOTH, "__neg__", "__invert__", "__abs__", "abs")
def _unary(name: str, obj: Any) -> Any:
    view, scan = View(obj), Scan()
    values = [apply_unary(name.strip("_"), value) for value in read_all(view, scan)]
    return assemble(obj, scan.run(values), view.same_rows())


def require_condition(value: Operand) -> Value:
    """A mask, in which a missing value is false."""
    require(
        isinstance(value, Value) and _dtypes.is_number(value.dtype) and value.dtype.kind == "b",
        "the mask is not of booleans",
    )
    return value.otherwise(False).named(BOOL)  # type: ignore[no-any-return]
