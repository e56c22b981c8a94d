"""What the functions of a sequence of rows are given, and what they give back."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from headrace.polars import _logic
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions._operands import convert
from headrace.polars._functions.statistics import from_real
from headrace.polars._periods import Period, time_span
from headrace.polars._types import INDEX
from headrace.polars._windows import Function, Order, Span, with_window

_SMALL_INTEGERS = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)


class Recipe(NamedTuple):
    """`finish` takes one result for each of `parts`. With no `order`, the rows are in that of their window."""

    parts: list[Function]
    finish: Callable[..., Value] = lambda result: result
    order: Order | None = None


@dataclasses.dataclass
class Partitions:
    """The rows that the functions run over. `frame` grows as needed."""

    frame: Frame
    keys: Sequence[Value]
    order: Order
    _made: dict[object, Any] = dataclasses.field(default_factory=dict)

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        """Functions that read the same Value share one sorted copy of it."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def looking_back(self, time: Value, period: Period, closed: str) -> Span:
        self.frame, span = time_span(self.frame, self.keys, time, period.backwards(), period, closed)
        return span

    def run(self, recipes: Sequence[Recipe]) -> list[Value]:
        orders = [self.order if recipe.order is None else recipe.order for recipe in recipes]
        results = {}
        for order in dict.fromkeys(orders):
            parts = [part for recipe, own in zip(recipes, orders, strict=True) if own == order for part in recipe.parts]
            self.frame, results[order] = with_window(self.frame, self.keys, order, parts)
        return [
            recipe.finish(*(results[order][part] for part in recipe.parts))
            for recipe, order in zip(recipes, orders, strict=True)
        ]


class Input(NamedTuple):
    rows: Partitions
    name: str
    args: Sequence[Value]
    options: Sequence[Any]

    @property
    def context(self) -> Context:
        return self.rows.frame.context

    @property
    def value(self) -> Value:
        return self.args[0]

    def cast(self, dtype: Any, index: int = 0) -> Value:
        value = self.args[index]
        return self.rows.once((value, dtype), lambda: convert(self.context, value, dtype))  # type: ignore[no-any-return]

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
