"""Expressions with pandas' dtypes. A missing value is null in them, though buffers hold NaN, NaT and so on."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from headrace._native import CastMode, Type, TypeId
from headrace.pandas import _dtypes
from headrace.pandas._dtypes import BOOL, INT64, TEXT, UINT8, Dtype


@dataclasses.dataclass(frozen=True, eq=False)
class Value:
    kind: str  # "field", "literal", "cast", "if", "same", "across" or the name of a function of the core
    dtype: Dtype
    arguments: tuple["Value", ...] = ()
    detail: Any = None
    parts: tuple["Value", ...] = ()  # the buffers' own values, if this was loaded from them

    def call(self, name: str, *others: Any, dtype: Dtype = None) -> "Value":
        """Python values among `others` become literals of this value's dtype."""
        return Value(name, self.dtype if dtype is None else dtype, (self, *map(self._operand, others)))

    def test(self, name: str, *others: Any) -> "Value":
        return self.call(name, *others, dtype=BOOL)

    def _operand(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else literal(other, self.dtype)

    def cast(self, dtype: Dtype, mode: CastMode = CastMode.WRAPPING) -> "Value":
        if _dtypes.core_type(dtype) == _dtypes.core_type(self.dtype):
            return self.named(dtype)
        return Value("cast", dtype, (self,), (core_type(dtype), mode))

    def named(self, dtype: Dtype) -> "Value":
        """The same numbers under another dtype."""
        if dtype is self.dtype or _dtypes.is_same(dtype, self.dtype):
            return self
        return Value("same", dtype, (self,))

    def is_missing(self) -> "Value":
        return self.test("is_null")

    def is_present(self) -> "Value":
        return self.test("is_not_null")

    def otherwise(self, fill: Any) -> "Value":
        return self.call("coalesce", fill)

    def where(self, condition: "Value", other: Any = None) -> "Value":
        return Value("if", self.dtype, (condition, self, self._operand(other)))

    def only_if(self, condition: "Value", reason: str) -> "Value":
        """Leaves the call to pandas if the condition is false in any row."""
        return self.call("require_supported", condition.otherwise(True), literal(reason, TEXT))

    def within(self, low: Any, high: Any, reason: str) -> "Value":
        return self.only_if(self.test("ge", low) & self.test("le", high), reason)

    def or_absent(self) -> "Value":
        """For a side of a join that may have no row, where the buffers' values are null too."""
        return dataclasses.replace(self, kind="same", arguments=(self,), parts=())

    def __and__(self, other: "Value") -> "Value":
        return self.call("and", other)

    def __or__(self, other: "Value") -> "Value":
        return self.call("or", other)

    def __invert__(self) -> "Value":
        return self.call("not")


class SortKey(NamedTuple):
    value: Value
    descending: bool = False
    missing_last: bool = True


def core_type(dtype: Dtype) -> Type:
    return Type(_dtypes.core_type(dtype))


def field(dtype: Dtype) -> Value:
    """A column of some relation."""
    return Value("field", dtype)


def literal(value: Any, dtype: Dtype) -> Value:
    """`value` is None, text, or a number of the dtype's plain type."""
    if value is None:
        content = None
    else:
        content = (
            value.encode() if _dtypes.is_text(_dtypes.plain(dtype)) else np.array(value, _dtypes.plain(dtype)).tobytes()
        )
    return Value("literal", dtype, detail=(core_type(dtype), content))


def binary(content: bytes) -> Value:
    return Value("literal", None, detail=(Type(TypeId.BINARY), content))


def fold(name: str, values: Iterable[Value]) -> Value:
    return functools.reduce(lambda left, right: left.call(name, right), values)


def how_many(conditions: Iterable[Value]) -> Value:
    return fold("add", (condition.cast(INT64) for condition in conditions))


def nan_as_missing(number: Value) -> Value:
    return number.where(~number.test("is_nan"))


def _marker(dtype: Dtype) -> Any:
    """What stands for a missing value in a buffer, other than NaN."""
    if _dtypes.is_temporal(dtype) or _dtypes.is_period(dtype):
        return _dtypes.NOT_A_TIME
    return -1 if _dtypes.is_categorical(dtype) else None


def load(dtype: Dtype, *parts: Value) -> Value:
    value = parts[0].test("ne", 0) if dtype.kind == "b" else parts[0]
    if _dtypes.is_masked(dtype):
        value = value.where(parts[1].test("eq", 0))
    elif dtype.kind == "f":
        value = nan_as_missing(value)
    elif _marker(dtype) is not None:
        value = value.where(value.test("ne", _marker(dtype)))
    return Value("same", dtype, (value,), parts=parts)


def store(value: Value) -> tuple[Value, ...]:
    dtype = value.dtype
    if value.parts or _dtypes.is_text(_dtypes.plain(dtype)):
        return value.parts or (value,)
    if dtype is _dtypes.DATES:
        return (value.only_if(value.is_present(), "a date is missing"),)
    fill = math.nan if dtype.kind == "f" else _marker(dtype) or 0
    data = value.otherwise(fill).cast(_dtypes.stored(dtype)[0])
    return (data, value.is_missing().cast(UINT8)) if _dtypes.is_masked(dtype) else (data,)


def steps(starts: Any, values: Any) -> Value:
    """The table of the core's `step`, which gives each value from its start on."""
    return binary(np.stack([starts, values], axis=1).astype("<i8").tobytes())
