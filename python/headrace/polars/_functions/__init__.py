"""Scalar functions: how each of Polars' row-wise operations is spelled in the core.

Every module of this folder is imported on first use, and registers translators:

    @function("StringFunction.StartsWith")
    def _starts_with(context: Context, call: Call) -> Value:
        return context.call("starts_with", *call.args)

A translator returns a Value with the dtype that Polars really computes, or declines. It sees only row-wise values:
aggregates, filters and sorts among its arguments have become columns by then.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Sequence
from ctypes import c_void_p
from typing import Any, NoReturn

import polars as pl

from headrace._arrow import stream_address
from headrace._builder import Builder
from headrace._errors import UnsupportedError
from headrace._native import CastMode, array, library
from headrace.polars._held import as_held, as_one_row, capsule_of, held_literal
from headrace.polars._types import core_type, is_encoded, polars_dtype, time_zone

__all__ = ["Call", "CastMode", "Context", "DType", "Value", "caster", "decline", "function", "operator"]

DType = pl.DataType | type[pl.DataType]
_NOT_LITERAL: Any = object()


def decline(what: str) -> NoReturn:
    """Leaves the query to Polars. `what` names the operation, as in "str.replace with n > 1"."""
    raise UnsupportedError(f"{what} is not supported")


def _instance(dtype: DType) -> pl.DataType:
    return dtype() if isinstance(dtype, type) else dtype


class Value:
    """A core expression with its Polars dtype, which is always an instance.

    An untyped null has the dtype Null, and Context.cast gives it any other. A Series literal has no core
    expression (`handle` is None): read it, or a list literal, with `members`.
    """

    __slots__ = ("_literal", "dtype", "handle")

    def __init__(self, handle: int | None, dtype: pl.DataType, literal: Any = _NOT_LITERAL) -> None:
        self.handle = handle
        self.dtype = dtype
        self._literal = literal

    @property
    def is_literal(self) -> bool:
        return self._literal is not _NOT_LITERAL

    @property
    def is_untyped_null(self) -> bool:
        return isinstance(self.dtype, pl.Null)

    @property
    def expr(self) -> int:
        if self.handle is None:
            decline(f"a Series or {self.dtype} literal in this position")
        return self.handle

    def literal(self, what: str) -> Any:
        """A scalar literal's Python value, which is None for a null. Otherwise declines, naming the argument `what`."""
        if self.handle is None or not self.is_literal:
            decline(f"{what} that is not a literal")
        return self._literal

    def members(self, what: str) -> pl.Series:
        """The elements of a list or Series literal. Otherwise declines, naming the argument `what`."""
        if not isinstance(self._literal, pl.Series):
            decline(f"{what} that is not a literal list")
        return self._literal


class Call:
    """One use of a function or operator. `options` is what follows the name in Polars' `function_data`."""

    __slots__ = ("_declared", "args", "name", "options")

    def __init__(
        self, name: str, args: Sequence[Value], options: Sequence[Any], declared: Callable[[], pl.DataType]
    ) -> None:
        self.name = name
        self.args = args
        self.options = options
        self._declared = declared

    @property
    def dtype(self) -> pl.DataType:
        """The result's dtype as Polars declares it. That is slow to ask for, and at times not what Polars computes."""
        return self._declared()


Translator = Callable[["Context", Call], Value]
Caster = Callable[["Context", Value, pl.DataType, CastMode], Value | None]

_translators: dict[str, Translator] = {}
_encoded_translators: dict[str, Translator] = {}
_zone_safe: set[str] = set()
_casters: list[Caster] = []


def function(*names: str, time_zones: bool = False) -> Callable[[Translator], Translator]:
    """Registers the translator of functions such as "fill_null" or "StringFunction.Contains".

    Arguments with a time zone are declined unless `time_zones` is set. The core holds them as UTC, and the translator
    must then give its result the right dtype itself.
    """

    def register(translator: Translator) -> Translator:
        _translators.update(dict.fromkeys(names, translator))
        _zone_safe.update(names if time_zones else ())
        return translator

    return register


def encoded_function(*names: str) -> Callable[[Translator], Translator]:
    """Registers the translator for calls with a Categorical, Enum or nested argument, which no other is given."""

    def register(translator: Translator) -> Translator:
        _encoded_translators.update(dict.fromkeys(names, translator))
        return translator

    return register


def operator(*names: str, time_zones: bool = False) -> Callable[[Translator], Translator]:
    """Registers the translator of binary operators such as "Plus". Their calls are named like "Operator.Plus"."""
    return function(*(f"Operator.{name}" for name in names), time_zones=time_zones)


def caster(translator: Caster) -> Caster:
    """Registers a hook for the casts in Polars' plans. If every hook returns None, Context.cast does the cast."""
    _casters.append(translator)
    return translator


@functools.cache
def registry() -> dict[str, Translator]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _translators


class Context:
    """Makes Values. Whatever the core refuses declines the query, and cannot be retried in another way."""

    decline = staticmethod(decline)

    def __init__(self, builder: Builder) -> None:
        self.make, self.about, self.name_columns = builder.make, builder.about, builder.name_columns
        self._translators = registry()
        self.callbacks: list[object] = []  # of the islands; they must outlive the plan's runs
        self.failures: list[BaseException] = []  # what those, and the streamed leaves, meet while it runs

    def call(self, name: str, *args: Value, dtype: DType | None = None) -> Value:
        """A function of the core, which coerces nothing. `dtype` only labels the result, as with a time zone."""
        handle = self.make("hr_expr_call", name.encode(), array(c_void_p, [arg.expr for arg in args]), len(args))
        return Value(handle, polars_dtype(library.hr_expr_type(handle)) if dtype is None else _instance(dtype))

    def look_up(self, name: str, value: Value, members: pl.Series, dtype: DType | None = None) -> Value:
        """Like `call`, with the members as the arguments after the first."""
        capsule = capsule_of(as_held(members))
        handle = self.make("hr_expr_look_up", name.encode(), value.expr, stream_address(capsule), len(members))
        return Value(handle, polars_dtype(library.hr_expr_type(handle)) if dtype is None else _instance(dtype))

    def literal(self, value: Any, dtype: DType) -> Value:
        """A scalar; None is a null. A temporal type also takes its physical integer."""
        dtype = _instance(dtype)
        core = core_type(dtype)
        is_nested = dtype.is_nested()
        if is_nested and value is not None and (isinstance(dtype, pl.Struct) or len(value)):
            chosen = self.look_up("choose", self.literal(0, pl.Int32), as_one_row(value, dtype), dtype)
            return Value(chosen.handle, dtype, value)
        data = None if value is None else b"" if is_nested else held_literal(value, dtype)
        return Value(self.make("hr_expr_literal", core, data, len(data or b"")), dtype, value)

    def cast(self, value: Value, dtype: DType, mode: CastMode = CastMode.STRICT) -> Value:
        """The core's cast; nothing, if the value has that dtype. A Datetime is cast as its UTC instant."""
        dtype = _instance(dtype)
        if value.dtype == dtype:
            return value
        if value.is_untyped_null or value._literal is None:
            return self.literal(None, dtype)
        if isinstance(dtype, pl.Null):
            decline(f"a cast from {value.dtype} to Null")
        if is_encoded(value.dtype) or is_encoded(dtype):
            return _encoded_translators["cast"](self, Call("cast", [value], [mode], lambda: _instance(dtype)))
        target = core_type(dtype)
        if bytes(target) == bytes(core_type(value.dtype)):
            return Value(value.expr, dtype)
        return Value(self.make("hr_expr_cast", value.expr, target, mode), dtype)

    def if_else(self, condition: Value, then: Value, otherwise: Value) -> Value:
        """A null condition takes `otherwise`. The branches have one dtype, unless one is an untyped null."""
        if then.is_untyped_null:
            then = self.cast(then, otherwise.dtype)
        elif otherwise.is_untyped_null:
            otherwise = self.cast(otherwise, then.dtype)
        return Value(self.make("hr_expr_if", condition.expr, then.expr, otherwise.expr), then.dtype)

    def translate(self, call: Call) -> Value:
        """One of Polars' functions or operators, through its registered translator."""
        if encoded := [arg.dtype for arg in call.args if is_encoded(arg.dtype)]:
            if call.name not in _encoded_translators:
                decline(f"{call.name} of {encoded[0]}")
            return _encoded_translators[call.name](self, call)
        translator = self._translators.get(call.name)
        if translator is None:
            decline(f"the function {call.name}")
        if call.name not in _zone_safe and any(time_zone(arg.dtype) for arg in call.args):
            decline(f"{call.name} of a Datetime with a time zone")
        return translator(self, call)

    def apply(self, name: str, *args: Value, dtype: DType, options: Sequence[Any] = ()) -> Value:
        """Builds on another translator, as in apply("Operator.Eq", a, b, dtype=pl.Boolean)."""
        return self.translate(Call(name, args, options, lambda: _instance(dtype)))

    def translate_cast(self, value: Value, dtype: pl.DataType, mode: CastMode) -> Value:
        """A cast in Polars' plan, through the registered hooks."""
        if value.dtype == dtype or value.is_untyped_null or is_encoded(value.dtype) or is_encoded(dtype):
            return self.cast(value, dtype, mode)
        for hook in _casters:
            if (result := hook(self, value, dtype, mode)) is not None:
                return result
        return self.cast(value, dtype, mode)
