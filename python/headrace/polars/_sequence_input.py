"""What a function of a sequence of rows is given."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from headrace.polars import _logic
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions._operands import convert
from headrace.polars._functions.statistics import from_real
from headrace.polars._scopes import Function, OrderKey, Scope
from headrace.polars._types import INDEX

_SMALL_INTEGERS = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)


class Shared(dict[object, Any]):
    """Functions that read the same Value share one sorted copy of it, so each is made once."""

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self:
            self[key] = make()
        return self[key]


class Input(NamedTuple):
    scope: Scope
    name: str
    args: Sequence[Value]
    options: Sequence[Any]
    shared: Shared
    order: tuple[OrderKey, ...] = ()  # if not the scope's own

    @property
    def context(self) -> Context:
        return self.scope.context

    def by(self, *order: OrderKey) -> "Input":
        return self._replace(order=order)

    def window(self, function: Function) -> Value:
        return self.scope.window(function, *self.order)

    @property
    def value(self) -> Value:
        return self.args[0]

    def cast(self, dtype: Any, index: int = 0) -> Value:
        value = self.args[index]
        return self.shared.once((value, dtype), lambda: convert(self.context, value, dtype))  # type: ignore[no-any-return]

    def real(self, *others: type[pl.DataType], index: int = 0) -> Value:
        """An argument as Float64, if it is a number or has one of the `others` dtypes."""
        dtype = self.args[index].dtype
        if not (dtype.is_numeric() or isinstance(dtype, (pl.Boolean, *others))):
            self.decline()
        return self.cast(pl.Float64, index)

    def terms(self) -> Value:
        """The value, in the dtype that its sums have."""
        dtype = self.value.dtype
        if isinstance(dtype, pl.Boolean):
            return self.cast(INDEX)
        return self.cast(pl.Int64) if isinstance(dtype, _SMALL_INTEGERS) else self.value

    def from_real(self, result: Value) -> Value:
        return from_real(self.context, result, self.value.dtype)

    def where_given(self, result: Value, index: int = 0) -> Value:
        return _logic.only_if(self.context, _logic.is_not_null(self.context, self.args[index]), result)

    def periods(self) -> int:
        count = self.args[1].literal(f"{self.name} by a number of rows")
        if not isinstance(count, int):
            decline(f"{self.name} by {count!r} rows")
        return count

    def require(self, condition: bool) -> None:
        if not condition:
            self.decline()

    def decline(self) -> Any:
        decline(f"{self.name} of {self.value.dtype}")
