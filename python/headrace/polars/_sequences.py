"""Polars' functions of a sequence of rows, made of the core's window functions: shifts, running totals, ranks, and
rolling and exponential statistics."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from headrace._native import CastMode
from headrace._native_windows import FRAME_END, Interpolation, WindowKind
from headrace.polars import _logic
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions._operands import alike, convert
from headrace.polars._functions.statistics import from_real, quantile_place
from headrace.polars._periods import Period, as_time, time_span
from headrace.polars._types import INDEX
from headrace.polars._windows import ALL, FROM_HERE, SO_FAR, Function, Order, OrderKey, Span, with_window

_SMALL_INTEGERS = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)
_SIGNED_IN_DIFF = {pl.UInt8: pl.Int16, pl.UInt16: pl.Int32, pl.UInt32: pl.Int64, pl.UInt64: pl.Int64}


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


def _shifted(value: Value, rows: int) -> Function:
    return Function(WindowKind.FIRST, value, span=Span(-rows, -rows))


def _shift(of: Input) -> Recipe:
    return Recipe([_shifted(of.value, of.periods())])


def _shift_and_fill(of: Input) -> Recipe:
    context = of.context
    value, filler = alike(context, of.value, of.args[2])
    shifted = _shifted(value, of.periods())
    return Recipe(
        [shifted, Function(WindowKind.LEN, span=shifted.span)],
        lambda found, rows: context.if_else(context.cast(rows, pl.Boolean), found, filler),
    )


def _diff(of: Input) -> Recipe:
    context, dtype = of.context, of.value.dtype
    of.require(dtype.is_numeric() or dtype.is_temporal())
    if of.options[0] != "ignore":
        decline("diff that drops nulls")
    value = context.cast(of.value, _SIGNED_IN_DIFF.get(type(dtype), dtype), CastMode.OR_NULL)
    difference = dtype if dtype.is_decimal() else pl.DataFrame(schema={"x": dtype}).select(pl.all().diff()).dtypes[0]
    return Recipe(
        [_shifted(value, of.periods())],
        lambda earlier: context.apply("Operator.Minus", value, earlier, dtype=difference),
    )


def _pct_change(of: Input) -> Recipe:
    context, value = of.context, of.value if of.value.dtype.is_float() else of.real()
    return Recipe(
        [_shifted(value, of.periods())],
        lambda earlier: context.call("divide", context.call("subtract", value, earlier), earlier),
    )


def _fill(of: Input) -> Recipe:
    strategy, limit = of.options
    reach = FRAME_END if limit is None else limit
    kind, span = (WindowKind.LAST, Span(-reach, 0)) if strategy == "forward" else (WindowKind.FIRST, Span(0, reach))
    return Recipe([Function(kind, of.value, span=span, skips_nulls=True)])


def _interpolate(of: Input) -> Recipe:
    context, is_linear = of.context, of.options[0] == "linear"
    of.require(of.value.dtype.is_integer() or of.value.dtype.is_float())
    value = of.real() if is_linear else of.value
    rows = of.rows
    number = Function(WindowKind.LEN)
    rows.frame, numbers = with_window(rows.frame, rows.keys, rows.order, [number])
    position = context.cast(numbers[number], pl.Float64)

    def finish(low: Value, start: Value, high: Value, end: Value) -> Value:
        steps, gone = context.call("subtract", end, start), context.call("subtract", position, start)
        if is_linear:
            slope = context.call("divide", context.call("subtract", high, low), steps)
            between = context.call("add", low, context.call("multiply", gone, slope))
        else:
            is_early = context.call("lt", context.call("add", gone, gone), steps)
            between = _logic.only_if(context, _logic.is_not_null(context, steps), context.if_else(is_early, low, high))
        result = _logic.coalesce(context, value, between)
        return of.from_real(result) if is_linear else result

    known = of.where_given(position)
    ends = ((WindowKind.LAST, SO_FAR), (WindowKind.FIRST, FROM_HERE))
    return Recipe(
        [Function(kind, v, span=span, skips_nulls=True) for kind, span in ends for v in (value, known)], finish
    )


def _terms(of: Input) -> Value:
    """The value, in the dtype that its sums have."""
    dtype = of.value.dtype
    if isinstance(dtype, pl.Boolean):
        return of.cast(INDEX)
    return of.cast(pl.Int64) if isinstance(dtype, _SMALL_INTEGERS) else of.value


def _cumulative(of: Input) -> Recipe:
    dtype, value = of.value.dtype, of.value
    kind = WindowKind[{"prod": "PRODUCT"}.get(of.name[4:], of.name[4:].upper())]
    span = FROM_HERE if of.options[0] else SO_FAR
    if kind == WindowKind.COUNT:
        return Recipe([Function(kind, value, span=span)], lambda count: of.context.cast(count, INDEX))
    if kind == WindowKind.SUM:
        of.require(dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Duration))
        value = _terms(of)
    elif kind == WindowKind.PRODUCT:
        of.require(dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean)
        value = value if dtype.is_float() or dtype == pl.UInt64 else of.cast(pl.Int64)
    else:
        of.require(dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean)
    return Recipe([Function(kind, value, span=span)], of.where_given)


def _rank(of: Input) -> Recipe:
    context, (method, descending, _) = of.context, of.options
    order: Order = (OrderKey(of.value, descending, nulls_last=True),)
    if method == "random":
        decline("rank with random ties")
    if method == "average":

        def halfway(*ends: Value) -> Value:
            total = context.cast(context.call("add", *ends), pl.Float64)
            return of.where_given(context.call("multiply", total, context.literal(0.5, pl.Float64)))

        return Recipe([Function(WindowKind.RANK_MIN), Function(WindowKind.RANK_MAX)], halfway, order)
    kind = WindowKind.LEN if method == "ordinal" else WindowKind[f"RANK_{method.upper()}"]
    if method == "ordinal":
        order += of.rows.order
    return Recipe([Function(kind)], lambda rank: of.where_given(context.cast(rank, INDEX, CastMode.WRAPPING)), order)


def _beside_quantile(of: Input) -> Recipe:
    """The value of the one row that lies just below a quantile, or just above it, and null on the others."""
    context, (fraction, method, rounding) = of.context, of.options
    value = of.value
    of.require(value.dtype.is_numeric() or value.dtype.is_temporal() or value.dtype == pl.Boolean)

    def finish(number: Value, count: Value) -> Value:
        place = context.cast(context.call(rounding, quantile_place(context, count, fraction, method)), pl.Int64)
        is_there = context.call("eq", context.call("subtract", number, context.literal(1, pl.Int64)), place)
        return _logic.only_if(context, is_there, value)

    parts = [Function(WindowKind.LEN), Function(WindowKind.COUNT, value, span=ALL)]
    return Recipe(parts, finish, (OrderKey(value, nulls_last=True),))


def _statistic(of: Input, name: str, span: Span, min_count: int, details: Sequence[Any]) -> Recipe:
    context, dtype = of.context, of.value.dtype
    function = Function(WindowKind.SUM, span=span, min_count=min_count)
    if name == "Sum":
        of.require(dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean)
        return Recipe([function._replace(input=_terms(of))])
    if name in ("Min", "Max"):
        of.require(dtype.is_integer() or dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean)
        return Recipe([function._replace(kind=WindowKind[name.upper()], input=of.value, keeps_nans=True)])
    if name == "Mean":
        return Recipe([function._replace(kind=WindowKind.MEAN, input=of.real(pl.Duration))], of.from_real)
    if name in ("Var", "Std"):
        return Recipe(
            [function._replace(kind=WindowKind.VAR, input=of.real(), ddof=details[0] if details else 1)],
            lambda variance: of.from_real(context.call("sqrt", variance) if name == "Std" else variance),
        )
    if name != "Quantile":
        decline(f"the function {of.name}")
    fraction, method = details
    function = function._replace(kind=WindowKind.QUANTILE, input=of.real(pl.Duration, pl.Datetime), fraction=fraction)
    return Recipe([function._replace(interpolation=Interpolation[method.upper()])], of.from_real)


def _window_of_rows(size: int, min_count: int, centred: bool = False) -> Span:
    if not 0 <= min_count <= size or size == 0:
        decline("a rolling window of no rows, or of fewer than min_samples,")
    ahead = (size - 1) // 2 if centred else 0
    return Span(ahead - size + 1, ahead)


def _rolling(of: Input) -> Recipe:
    size, min_count, weights, centred, details = of.options
    if weights is not None:
        decline("a rolling window with weights")
    return _statistic(of, of.name.partition(".")[2], _window_of_rows(size, min_count, centred), min_count, details)


def _rolling_by(of: Input) -> Recipe:
    rows, by, (size, min_count, closed, details) = of.rows, of.args[1], of.options
    period = Period(*size)
    time = rows.once((by, period.counts_integers), lambda: as_time(of.context, by, "a rolling window", period))
    span = rows.once((time, period, closed), lambda: rows.looking_back(time, period, closed))
    parts, finish, _ = _statistic(of, of.name.partition(".")[2].removesuffix("By"), span, min_count, details)
    return Recipe(parts, lambda result: of.where_given(finish(result), 1), (OrderKey(time),))


def _rolling_covariance(of: Input) -> Recipe:
    """Sums that are not divided yet, so that too few rows give NaN, as in Polars."""
    context, (size, min_count, ddof, is_correlation) = of.context, of.options
    x, y = of.where_given(of.real(), 1), of.where_given(of.real(index=1))
    common = Function(WindowKind.COV, x, y, _window_of_rows(size, min_count), min_count)
    is_narrow = all(arg.dtype == pl.Float32 for arg in of.args)
    if not is_narrow and any(arg.dtype == pl.Float32 for arg in of.args):
        decline(f"{of.name} of Float32 and another type")

    def correlation(covariance: Value, *variances: Value) -> Value:
        return of.from_real(
            context.call("divide", covariance, context.call("sqrt", context.call("multiply", *variances)))
        )

    def covariance(biased: Value, count: Value) -> Value:
        rows = context.cast(count, pl.Float64)
        scale = context.call("divide", rows, context.call("subtract", rows, context.literal(ddof, pl.Float64)))
        return of.from_real(context.call("multiply", biased, scale))

    if is_correlation:
        variances = [common._replace(kind=WindowKind.VAR, input=value, other=None, ddof=1) for value in (x, y)]
        return Recipe([common._replace(ddof=1), *variances], correlation)
    return Recipe([common, Function(WindowKind.COUNT, x, span=common.span)], covariance)


def _exponential(of: Input) -> Recipe:
    alpha, adjusts, is_biased, min_count, skips_nulls = of.options
    kind = WindowKind.EWM_MEAN if of.name.endswith("Mean") else WindowKind.EWM_VAR
    function = Function(kind, of.real(), min_count=min_count, fraction=alpha, ddof=int(not is_biased))

    def finish(result: Value) -> Value:
        return of.where_given(of.from_real(of.context.call("sqrt", result) if of.name.endswith("Std") else result))

    return Recipe([function._replace(skips_nulls=skips_nulls, adjusts=adjusts)], finish)


def _exponential_by(of: Input) -> Recipe:
    half_life = Period(*of.options[0])
    of.require(of.value.dtype.is_float() or isinstance(of.value.dtype, pl.Int32 | pl.Int64 | pl.UInt32 | pl.UInt64))
    time = as_time(of.context, of.args[1], "ewm_mean_by", half_life)
    if half_life.follows_calendar(time) or half_life.ticks(time) <= 0:
        decline("ewm_mean_by with a half-life that is not a positive constant")
    return Recipe(
        [Function(WindowKind.EWM_MEAN, of.real(), time, half_life=half_life.ticks(time))],
        lambda mean: of.where_given(of.where_given(of.from_real(mean)), 1),
        (OrderKey(time), *of.rows.order),
    )


_STATISTICS = ("Sum", "Mean", "Min", "Max", "Var", "Std", "Quantile")

RECIPES: dict[str, Callable[[Input], Recipe]] = {
    "shift": _shift,
    "shift_and_fill": _shift_and_fill,
    "diff": _diff,
    "pct_change": _pct_change,
    "fill": _fill,
    "interpolate": _interpolate,
    "rank": _rank,
    "beside_quantile": _beside_quantile,
    "RollingFunction.CorrCov": _rolling_covariance,
    "EwmFunction.MeanBy": _exponential_by,
    **{f"cum_{name}": _cumulative for name in ("sum", "prod", "min", "max", "count")},
    **{f"RollingFunction.{name}": _rolling for name in _STATISTICS},
    **{f"RollingFunctionBy.{name}By": _rolling_by for name in _STATISTICS},
    **{f"EwmFunction.{name}": _exponential for name in ("Mean", "Var", "Std")},
}
