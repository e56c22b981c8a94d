"""How each of Polars' aggregates is made of the core's, with Polars' result dtypes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from headrace._native import AggregateKind, CastMode
from headrace.polars import _logic, _packed
from headrace.polars._frame import Aggregate
from headrace.polars._functions import Context, Value, decline, widened
from headrace.polars._functions._operands import with_integer
from headrace.polars._types import INDEX, is_widened

_MICROSECONDS_PER_DAY = 86_400_000_000.0
_WIDENED_IN_SUMS = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)


class Recipe(NamedTuple):
    """`finish` takes one result for each of `parts`."""

    parts: list[Aggregate]
    finish: Callable[..., Value]


class Input(NamedTuple):
    """What is aggregated: `value`, on the rows where `mask` is true."""

    context: Context
    name: str
    value: Value
    mask: Value | None
    option: Any

    def part(self, kind: AggregateKind, value: Value | None = None, ddof: int = 0) -> Aggregate:
        return Aggregate(kind, value or self.value, self.mask, ddof)

    def count_where(self, condition: Value) -> Aggregate:
        return Aggregate(AggregateKind.LEN, None, _logic.both(self.context, self.mask, condition))

    def null_count(self) -> Aggregate:
        return self.count_where(_logic.is_null(self.context, self.value))

    def as_float(self) -> Value:
        if self.value.dtype == pl.Float16 or not (self.value.dtype.is_numeric() or self.value.dtype == pl.Boolean):
            self.decline()
        return self.context.cast(self.value, pl.Float64)

    def float_result(self, result: Value) -> Value:
        return self.context.cast(result, pl.Float32) if self.value.dtype == pl.Float32 else result

    def same_dtype(self, result: Value) -> Value:
        """Restores a time zone, or Null."""
        return Value(result.handle, self.value.dtype)

    def decline(self) -> Any:
        decline(f"{self.name} of {self.value.dtype}")


def length(context: Context, mask: Value | None = None) -> Recipe:
    return _counted(context, Aggregate(AggregateKind.LEN, None, mask))


def _counted(context: Context, part: Aggregate) -> Recipe:
    return Recipe([part], lambda count: context.cast(count, INDEX))


def _is_zero(context: Context, count: Value) -> Value:
    return _logic.compare(context, "Eq", count, context.literal(0, pl.Int64))


def _count(of: Input) -> Recipe:
    includes_nulls = of.option
    return length(of.context, of.mask) if includes_nulls else _counted(of.context, of.part(AggregateKind.COUNT))


def _sum_dtype(of: Input) -> pl.DataType:
    dtype = of.value.dtype
    if isinstance(dtype, pl.Boolean):
        return INDEX
    if isinstance(dtype, pl.Decimal):
        return pl.Decimal(38, dtype.scale)
    if not (dtype.is_numeric() or isinstance(dtype, pl.Duration)):
        of.decline()
    return pl.Int64() if isinstance(dtype, _WIDENED_IN_SUMS) else dtype


def _sum(of: Input) -> Recipe:
    total, is_null_without_values = _sum_or_zero(of), of.option
    if not is_null_without_values:
        return total
    context = of.context

    def finish(part: Value, count: Value) -> Value:
        value = total.finish(part)
        return context.if_else(_is_zero(context, count), context.literal(None, value.dtype), value)

    return Recipe([*total.parts, of.part(AggregateKind.COUNT)], finish)


def _sum_or_zero(of: Input) -> Recipe:
    context, dtype = of.context, _sum_dtype(of)
    if isinstance(of.value.dtype, pl.Boolean):
        return _counted(context, of.count_where(of.value))
    terms = of.value
    if dtype.is_float():
        terms = of.as_float()
    elif is_widened(dtype):
        terms = widened.summand(context, terms)
    elif not dtype.is_decimal():
        terms = context.cast(terms, pl.Int64 if isinstance(dtype, pl.Duration) else dtype)
    return Recipe([of.part(AggregateKind.SUM, terms)], lambda total: context.cast(total, dtype))


def _mean(of: Input) -> Recipe:
    if of.value.dtype.is_temporal():
        return _temporal_mean(of)
    return Recipe([of.part(AggregateKind.MEAN, of.as_float())], of.float_result)


def _mean_in_own_dtype(of: Input) -> Recipe:
    """What fill_null takes for the mean."""
    dtype = of.value.dtype
    if not (dtype.is_integer() or dtype.is_float()):
        decline(f"fill_null of {dtype} with the strategy mean")
    return Recipe([of.part(AggregateKind.MEAN, of.as_float())], lambda mean: of.context.cast(mean, dtype))


def _temporal_mean(of: Input) -> Recipe:
    """The sum is exact, since the rounding of a float sum would show in the result's last digits."""
    context, dtype = of.context, of.value.dtype
    terms = context.cast(context.cast(of.value, pl.Int64), pl.Decimal(38, 0))

    def finish(total: Value, count: Value) -> Value:
        total, divisor = context.cast(total, pl.Float64), context.cast(count, pl.Float64)
        mean = context.apply("Operator.TrueDivide", total, divisor, dtype=pl.Float64)
        if isinstance(dtype, pl.Date):
            day = context.literal(_MICROSECONDS_PER_DAY, pl.Float64)
            mean = context.apply("Operator.Multiply", mean, day, dtype=pl.Float64)
        whole = context.cast(mean, pl.Int64, CastMode.OR_NULL)  # no values give NaN, and so null
        return context.cast(whole, pl.Datetime("us") if isinstance(dtype, pl.Date) else dtype)

    return Recipe([of.part(AggregateKind.SUM, terms), of.part(AggregateKind.COUNT)], finish)


def _variance(of: Input) -> Recipe:
    def finish(variance: Value) -> Value:
        return of.float_result(of.context.call("sqrt", variance) if of.name == "std" else variance)

    return Recipe([of.part(AggregateKind.VAR, of.as_float(), ddof=of.option)], finish)


def _extreme(of: Input) -> Recipe:
    context, dtype = of.context, of.value.dtype
    if dtype.is_nested():
        of.decline()
    extreme = of.part(AggregateKind.MIN if of.name == "min" else AggregateKind.MAX)
    propagates_nan = of.option
    if not (propagates_nan and dtype.is_float()):
        return Recipe([extreme], of.same_dtype)
    nans = of.count_where(context.apply("BooleanFunction.IsNan", of.value, dtype=pl.Boolean))
    return Recipe(
        [extreme, nans],
        lambda value, count: context.if_else(_is_zero(context, count), value, context.literal(float("nan"), dtype)),
    )


def _end(of: Input) -> Recipe:
    if of.name.endswith("_non_null"):
        of = of._replace(mask=_logic.both(of.context, of.mask, _logic.is_not_null(of.context, of.value)))
    return Recipe([of.part(AggregateKind.LAST if of.name.startswith("last") else AggregateKind.FIRST)], of.same_dtype)


def _item(of: Input) -> Recipe:
    context, may_be_empty = of.context, of.option

    def finish(value: Value, count: Value) -> Value:
        is_single = _logic.compare(context, "LtEq" if may_be_empty else "Eq", count, context.literal(1, pl.Int64))
        return _packed.require(context, of.same_dtype(value), is_single, "item() of several values, or of none,")

    return Recipe([of.part(AggregateKind.FIRST), Aggregate(AggregateKind.LEN, None, of.mask)], finish)


def _any_or_all(of: Input) -> Recipe:
    """One true value decides `any`, and one false value decides `all`."""
    context, is_any, ignores_nulls = of.context, of.name == "any", of.option
    if not isinstance(of.value.dtype, pl.Boolean):
        of.decline()
    deciding = of.value if is_any else context.apply("BooleanFunction.Not", of.value, dtype=pl.Boolean)

    def finish(deciding_count: Value, null_count: Value | None = None) -> Value:
        undecided = context.literal(not is_any, pl.Boolean)
        if null_count is not None:
            undecided = _logic.only_if(context, _is_zero(context, null_count), undecided)
        return context.if_else(_is_zero(context, deciding_count), undecided, context.literal(is_any, pl.Boolean))

    return Recipe([of.count_where(deciding), *([] if ignores_nulls else [of.null_count()])], finish)


def _bitwise(of: Input) -> Recipe:
    """Counts the values that have each bit."""
    context, dtype = of.context, of.value.dtype
    if is_widened(dtype) or not (dtype.is_integer() or dtype == pl.Boolean):
        of.decline()
    width = 1 if dtype == pl.Boolean else int(str(dtype).rpartition("Int")[2])
    word, zero = context.cast(of.value, pl.UInt64, CastMode.WRAPPING), context.literal(0, pl.UInt64)
    bits = [context.literal(1 << place, pl.UInt64) for place in range(width)]

    def finish(count: Value, *having: Value) -> Value:
        result = zero
        for bit, times in zip(bits, having, strict=True):
            times = with_integer(context, "and", times, 1) if of.name == "Xor" else times
            is_set = context.call("eq", times, count) if of.name == "And" else with_integer(context, "gt", times, 0)
            result = context.call("or", result, context.if_else(is_set, bit, zero))
        return _logic.only_if(
            context, with_integer(context, "gt", count, 0), context.cast(result, dtype, CastMode.WRAPPING)
        )

    counts = [of.count_where(context.call("ne", context.call("and", word, bit), zero)) for bit in bits]
    return Recipe([of.part(AggregateKind.COUNT), *counts], finish)


def _has_nulls(of: Input) -> Recipe:
    zero = of.context.literal(0, pl.Int64)
    return Recipe([of.null_count()], lambda count: _logic.compare(of.context, "Gt", count, zero))


def _is_empty(of: Input) -> Recipe:
    ignores_nulls = of.option
    counted = of.part(AggregateKind.COUNT) if ignores_nulls else Aggregate(AggregateKind.LEN, None, of.mask)
    return Recipe([counted], lambda count: _is_zero(of.context, count))


def _end_to_end(of: Input, parts: Value) -> Recipe:
    nothing = of.context.literal(
        "" if parts.dtype == pl.String else b"", pl.String if parts.dtype == pl.String else pl.Binary
    )
    return Recipe(
        [Aggregate(None, parts, of.mask)], lambda all_: of.context.call("coalesce", all_, nothing, dtype=parts.dtype)
    )


def _implode(of: Input) -> Recipe:
    return _end_to_end(of, _packed.singleton(of.context, of.value))


def _join_texts(of: Input) -> Recipe:
    """Each text brings a separator, and the first of those is then cut off."""
    context, (separator, ignores_nulls) = of.context, of.option
    if of.value.dtype != pl.String:
        of.decline()
    between = context.literal(separator, pl.String)
    joined = _end_to_end(of, context.call("concat", between, of.value))

    def finish(text: Value, nulls: Value | None = None) -> Value:
        text = context.call("strip_prefix", joined.finish(text), between)
        return text if nulls is None else _logic.only_if(context, _is_zero(context, nulls), text)

    return Recipe([*joined.parts, *([] if ignores_nulls else [of.null_count()])], finish)


RECIPES: dict[str, Callable[[Input], Recipe]] = {
    "count": _count,
    "null_count": lambda of: _counted(of.context, of.null_count()),
    "n_unique": lambda of: _counted(of.context, of.part(AggregateKind.N_UNIQUE)),
    "sum": _sum,
    "mean": _mean,
    "mean_in_own_dtype": _mean_in_own_dtype,
    "item": _item,
    **dict.fromkeys(("And", "Or", "Xor"), _bitwise),
    "implode": _implode,
    "join": _join_texts,
    "has_nulls": _has_nulls,
    "is_empty": _is_empty,
    **dict.fromkeys(("std", "var"), _variance),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("first", "last", "first_non_null", "last_non_null"), _end),
    **dict.fromkeys(("any", "all"), _any_or_all),
}


def recipe(of: Input) -> Recipe:
    if of.name not in RECIPES:
        decline(f"the aggregate {of.name}")
    return RECIPES[of.name](of)


def of_scalar(of: Input) -> Value:
    """A literal or another aggregate is one value, however many rows its group has."""
    if of.name == "item":
        return of.value
    parts, finish = recipe(of)
    return finish(*(_of_one_row(of.context, part) for part in parts))


def _of_one_row(context: Context, part: Aggregate) -> Value:
    kind, value, mask, ddof = part
    if value is None or kind in (AggregateKind.COUNT, AggregateKind.N_UNIQUE):
        if value is not None and kind == AggregateKind.COUNT:
            mask = _logic.is_not_null(context, value)
        one = context.literal(1, pl.Int64)
        return one if mask is None else context.if_else(mask, one, context.literal(0, pl.Int64))
    if kind == AggregateKind.SUM:
        return _logic.or_zero(context, value)
    if kind == AggregateKind.VAR:
        spread = _logic.subtract(context, value, value)
        return context.literal(None, pl.Float64) if ddof else spread
    return value
