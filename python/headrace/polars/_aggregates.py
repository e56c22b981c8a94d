"""How each of Polars' aggregates is made of the core's, with Polars' result dtypes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from headrace._native import AggregateKind, CastMode
from headrace._native_windows import Interpolation
from headrace.polars import _logic, _nested
from headrace.polars._functions import Context, Value, decline, widened
from headrace.polars._functions._operands import with_integer
from headrace.polars._functions.statistics import blend_quantile
from headrace.polars._scopes import Scope
from headrace.polars._types import INDEX, is_widened

_MICROSECONDS_PER_DAY = 86_400_000_000.0
_WIDENED_IN_SUMS = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)


class _OneRow:
    """A literal or another aggregate is one value, however many rows its group has."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def aggregate(
        self, kind: AggregateKind, value: Value | None = None, where: Value | None = None, ddof: int = 0
    ) -> Value:
        context = self.context
        if value is None or kind in (AggregateKind.COUNT, AggregateKind.N_UNIQUE):
            if value is not None and kind == AggregateKind.COUNT:
                where = _logic.is_not_null(context, value)
            one = context.literal(1, pl.Int64)
            return one if where is None else context.if_else(where, one, context.literal(0, pl.Int64))
        if kind == AggregateKind.LIST:
            return _nested.list_of(context, [value])
        if kind == AggregateKind.SUM:
            return _logic.or_zero(context, value)
        if kind == AggregateKind.VAR:
            return context.literal(None, pl.Float64) if ddof else _logic.subtract(context, value, value)
        return value

    def quantile(self, value: Value, fraction: float, way: Interpolation) -> Value:
        return value


class Input(NamedTuple):
    rows: Scope | _OneRow
    name: str
    value: Value
    option: Any

    @property
    def context(self) -> Context:
        return self.rows.context

    def aggregate(self, kind: AggregateKind, value: Value | None = None, ddof: int = 0) -> Value:
        return self.rows.aggregate(kind, value or self.value, ddof=ddof)

    def length(self, where: Value | None = None) -> Value:
        return self.rows.aggregate(AggregateKind.LEN, where=where)

    def value_count(self) -> Value:
        return self.aggregate(AggregateKind.COUNT)

    def null_count(self) -> Value:
        return self.length(_logic.is_null(self.context, self.value))

    def as_index(self, count: Value) -> Value:
        return self.context.cast(count, INDEX)

    def is_zero(self, count: Value) -> Value:
        return with_integer(self.context, "eq", count, 0)

    def as_float(self) -> Value:
        if self.value.dtype == pl.Float16 or not (self.value.dtype.is_numeric() or self.value.dtype == pl.Boolean):
            self.decline()
        return self.context.cast(self.value, pl.Float64)

    def float_result(self, result: Value) -> Value:
        return self.context.cast(result, pl.Float32) if self.value.dtype == pl.Float32 else result

    def decline(self) -> Any:
        decline(f"{self.name} of {self.value.dtype}")


def _count(of: Input) -> Value:
    includes_nulls = of.option
    return of.as_index(of.length() if includes_nulls else of.value_count())


def _sum_dtype(of: Input) -> pl.DataType:
    dtype = of.value.dtype
    if isinstance(dtype, pl.Decimal):
        return pl.Decimal(38, dtype.scale)
    if not (dtype.is_numeric() or isinstance(dtype, pl.Duration)):
        of.decline()
    return pl.Int64() if isinstance(dtype, _WIDENED_IN_SUMS) else dtype


def _sum(of: Input) -> Value:
    context, total, is_null_without_values = of.context, _sum_or_zero(of), of.option
    if not is_null_without_values:
        return total
    return context.if_else(of.is_zero(of.value_count()), context.literal(None, total.dtype), total)


def _sum_or_zero(of: Input) -> Value:
    if isinstance(of.value.dtype, pl.Boolean):
        return of.as_index(of.length(of.value))
    context, dtype, terms = of.context, _sum_dtype(of), of.value
    if dtype.is_float():
        terms = of.as_float()
    elif is_widened(dtype):
        terms = widened.summand(context, terms)
    elif not dtype.is_decimal():
        terms = context.cast(terms, pl.Int64 if isinstance(dtype, pl.Duration) else dtype)
    return context.cast(of.aggregate(AggregateKind.SUM, terms), dtype)


def _mean(of: Input) -> Value:
    if of.value.dtype.is_temporal():
        return _temporal_mean(of)
    return of.float_result(of.aggregate(AggregateKind.MEAN, of.as_float()))


def _mean_in_own_dtype(of: Input) -> Value:
    """What fill_null takes for the mean."""
    dtype = of.value.dtype
    if not (dtype.is_integer() or dtype.is_float()):
        decline(f"fill_null of {dtype} with the strategy mean")
    return of.context.cast(of.aggregate(AggregateKind.MEAN, of.as_float()), dtype)


def _temporal_mean(of: Input) -> Value:
    """The sum is exact, since the rounding of a float sum would show in the result's last digits."""
    context, dtype = of.context, of.value.dtype
    terms = context.cast(context.cast(of.value, pl.Int64), pl.Decimal(38, 0))
    total, count = (
        context.cast(part, pl.Float64) for part in (of.aggregate(AggregateKind.SUM, terms), of.value_count())
    )
    mean = context.apply("Operator.TrueDivide", total, count, dtype=pl.Float64)
    if isinstance(dtype, pl.Date):
        day = context.literal(_MICROSECONDS_PER_DAY, pl.Float64)
        mean = context.apply("Operator.Multiply", mean, day, dtype=pl.Float64)
    whole = context.cast(mean, pl.Int64, CastMode.OR_NULL)  # no values give NaN, and so null
    return context.cast(whole, pl.Datetime("us") if isinstance(dtype, pl.Date) else dtype)


def _variance(of: Input) -> Value:
    variance = of.aggregate(AggregateKind.VAR, of.as_float(), ddof=of.option)
    return of.float_result(of.context.call("sqrt", variance) if of.name == "std" else variance)


def _quantile(of: Input) -> Value:
    (fraction, method), dtype = of.option, of.value.dtype
    if is_widened(dtype) or not (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean):
        of.decline()
    ways = ("LOWER", "HIGHER") if method in ("linear", "midpoint") else (method.upper(),)
    ends = [of.rows.quantile(of.value, fraction, Interpolation[way]) for way in ways]
    return blend_quantile(of.context, (ends[0], ends[-1]), of.value_count(), fraction, method)


def _listed_quantile(of: Input) -> Value:
    if not isinstance(of.rows, Scope) or of.rows.keys:
        decline("a list of quantiles of a scalar, or for each group,")
    return of.decline() if of.value.dtype == pl.Boolean else _quantile(of)


def _extreme(of: Input) -> Value:
    context, dtype, propagates_nan = of.context, of.value.dtype, of.option
    if dtype.is_nested():
        of.decline()
    extreme = of.aggregate(AggregateKind.MIN if of.name == "min" else AggregateKind.MAX)
    if not (propagates_nan and dtype.is_float()):
        return extreme
    nans = of.length(context.apply("BooleanFunction.IsNan", of.value, dtype=pl.Boolean))
    return context.if_else(of.is_zero(nans), extreme, context.literal(float("nan"), dtype))


def _end(of: Input) -> Value:
    where = _logic.is_not_null(of.context, of.value) if of.name.endswith("_non_null") else None
    return of.rows.aggregate(AggregateKind.LAST if of.name.startswith("last") else AggregateKind.FIRST, of.value, where)


def _item(of: Input) -> Value:
    may_be_empty = of.option
    if isinstance(of.rows, _OneRow):
        return of.value
    is_single = with_integer(of.context, "le" if may_be_empty else "eq", of.length(), 1)
    first = of.aggregate(AggregateKind.FIRST)
    return _logic.require(of.context, first, is_single, "item() of several values, or of none,")


def _any_or_all(of: Input) -> Value:
    """One true value decides `any`, and one false value decides `all`."""
    context, is_any, ignores_nulls = of.context, of.name == "any", of.option
    if not isinstance(of.value.dtype, pl.Boolean):
        of.decline()
    deciding = of.value if is_any else context.apply("BooleanFunction.Not", of.value, dtype=pl.Boolean)
    undecided = context.literal(not is_any, pl.Boolean)
    if not ignores_nulls:
        undecided = _logic.only_if(context, of.is_zero(of.null_count()), undecided)
    return context.if_else(of.is_zero(of.length(deciding)), undecided, context.literal(is_any, pl.Boolean))


def _bitwise(of: Input) -> Value:
    """Counts the values that have each bit."""
    context, dtype = of.context, of.value.dtype
    if is_widened(dtype) or not (dtype.is_integer() or dtype == pl.Boolean):
        of.decline()
    width = 1 if dtype == pl.Boolean else int(str(dtype).rpartition("Int")[2])
    word, zero = context.cast(of.value, pl.UInt64, CastMode.WRAPPING), context.literal(0, pl.UInt64)
    result, count = zero, of.value_count()
    for bit in (context.literal(1 << place, pl.UInt64) for place in range(width)):
        times = of.length(context.call("ne", context.call("and", word, bit), zero))
        times = with_integer(context, "and", times, 1) if of.name == "Xor" else times
        is_set = context.call("eq", times, count) if of.name == "And" else with_integer(context, "gt", times, 0)
        result = context.call("or", result, context.if_else(is_set, bit, zero))
    has_values = with_integer(context, "gt", count, 0)
    return _logic.only_if(context, has_values, context.cast(result, dtype, CastMode.WRAPPING))


def _is_empty(of: Input) -> Value:
    ignores_nulls = of.option
    return of.is_zero(of.value_count() if ignores_nulls else of.length())


def _implode(of: Input) -> Value:
    context, dtype = of.context, pl.List(of.value.dtype)
    items = of.aggregate(AggregateKind.LIST, _nested.as_child(context, of.value))
    return context.call("coalesce", items, context.literal([], dtype), dtype=dtype)


def _join_texts(of: Input) -> Value:
    """Each text brings a separator, and the first of those is then cut off."""
    context, (separator, ignores_nulls) = of.context, of.option
    if of.value.dtype != pl.String:
        of.decline()
    between = context.literal(separator, pl.String)
    joined = of.aggregate(AggregateKind.CONCAT, context.call("concat", between, of.value))
    text = context.call("strip_prefix", context.call("coalesce", joined, context.literal("", pl.String)), between)
    return text if ignores_nulls else _logic.only_if(context, of.is_zero(of.null_count()), text)


_AGGREGATES: dict[str, Callable[[Input], Value]] = {
    "count": _count,
    "null_count": lambda of: of.as_index(of.null_count()),
    "n_unique": lambda of: of.as_index(of.aggregate(AggregateKind.N_UNIQUE)),
    "sum": _sum,
    "mean": _mean,
    "mean_in_own_dtype": _mean_in_own_dtype,
    "quantile": _quantile,
    "listed_quantile": _listed_quantile,
    "item": _item,
    **dict.fromkeys(("And", "Or", "Xor"), _bitwise),
    "implode": _implode,
    "join": _join_texts,
    "has_nulls": lambda of: with_integer(of.context, "gt", of.null_count(), 0),
    "is_empty": _is_empty,
    **dict.fromkeys(("std", "var"), _variance),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("first", "last", "first_non_null", "last_non_null"), _end),
    **dict.fromkeys(("any", "all"), _any_or_all),
}


def translate(context: Context, scope: Scope | None, name: str, args: Sequence[Value], options: Sequence[Any]) -> Value:
    """With no scope, the argument is a scalar. With no argument, the rows are counted."""
    rows = scope or _OneRow(context)
    if not args:
        return context.cast(rows.aggregate(AggregateKind.LEN), INDEX)
    if name not in _AGGREGATES:
        decline(f"the aggregate {name}")
    return _AGGREGATES[name](Input(rows, name, args[0], *options or [None]))
