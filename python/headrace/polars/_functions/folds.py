"""Folds whose function only applies operators. It is called with values that translate what is done to them."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import polars as pl
from polars.exceptions import PolarsError

from headrace.polars import _nested
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import convert
from headrace.polars._types import fields_of

_OPERATORS = {"add": "Plus", "sub": "Minus", "mul": "Multiply", "truediv": "TrueDivide"}
_OPERATORS |= {"and": "And", "or": "Or", "xor": "Xor"}


class _Traced:
    """Polars gives the function Series, so empty ones say which dtype each operator gives."""

    def __init__(self, context: Context, value: Value, arguments: frozenset[int]) -> None:
        self.context, self.value, self.arguments = context, value, arguments

    def _refuse(self, *_: object) -> NoReturn:
        decline("a fold whose function compares or tests its arguments")

    __bool__ = __eq__ = __ne__ = _refuse
    __hash__ = None  # type: ignore[assignment]

    def apply(self, name: str, *sides: object) -> "_Traced":
        context, traced = self.context, [side for side in sides if isinstance(side, _Traced)]
        samples = [pl.Series(dtype=side.value.dtype) if isinstance(side, _Traced) else side for side in sides]
        dtype = getattr(operator, f"__{name}__")(*samples).dtype
        dtypes = {dtype, *(side.value.dtype for side in traced)}
        are_numbers = all(each.is_integer() or each.is_float() for each in dtypes)
        is_other = dtypes == {pl.String() if name == "add" else pl.Boolean()}
        if not (are_numbers or is_other):
            decline(f"a fold with {name} of {' and '.join(map(str, dtypes))}")
        values = [
            convert(context, side.value, dtype, CastMode.OR_NULL)
            if isinstance(side, _Traced)
            else context.literal(side, dtype)
            for side in sides
        ]
        result = context.apply(f"Operator.{_OPERATORS[name]}", *values, dtype=dtype)
        return _Traced(context, result, frozenset().union(*(side.arguments for side in traced)))


for _name in _OPERATORS:
    setattr(_Traced, f"__{_name}__", lambda self, other, name=_name: self.apply(name, self, other))
    setattr(_Traced, f"__r{_name}__", lambda self, other, name=_name: self.apply(name, other, self))


def _step(context: Context, combine: Callable[..., Any], *pair: Value) -> Value:
    try:
        result = combine(*(_Traced(context, value, frozenset([at])) for at, value in enumerate(pair)))
    except (TypeError, ValueError, ArithmeticError, PolarsError) as error:
        decline(f"a fold whose function meets this ({error})")
    if not isinstance(result, _Traced) or len(result.arguments) < 2:  # it could have another length
        decline("a fold whose function leaves out an argument")
    return result.value


def _as_declared(context: Context, call: Call, total: Value, dtype: pl.DataType) -> Value:
    if call.options[1] and total.dtype != dtype:
        decline("a fold that gives another dtype than its return_dtype")
    return context.translate_cast(total, dtype, CastMode.OR_NULL)


@function("FoldHorizontal", "ReduceHorizontal")
def _fold(context: Context, call: Call) -> Value:
    return _as_declared(
        context, call, functools.reduce(functools.partial(_step, context, call.options[0]), call.args), call.dtype
    )


@function("CumFoldHorizontal", "CumReduceHorizontal")
def _running_fold(context: Context, call: Call) -> Value:
    """Polars casts each total before it goes on: to the first input's dtype in a fold, and else to their supertype."""
    (combine, has_dtype, keeps_first), dtypes = call.options[:3], list(fields_of(call.dtype).values())
    common = pl.select(pl.coalesce(pl.lit(None, value.dtype) for value in call.args)).dtypes[0]
    dtype = dtypes[-1] if has_dtype or call.name == "CumFoldHorizontal" else common

    def step(total: Value, value: Value) -> Value:
        return _as_declared(context, call, _step(context, combine, total, value), dtype)

    totals = list(itertools.accumulate(call.args, step))[not keeps_first :]
    if [total.dtype for total in totals] != dtypes:
        decline(f"a fold that does not give the {call.dtype} that Polars declares")
    return _nested.struct_of(context, totals, call.dtype)
