"""Rolling and exponential statistics."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from headrace._native_windows import FrameKind, Interpolation, WindowKind
from headrace.polars import _logic, _versions
from headrace.polars._functions import Value, decline
from headrace.polars._functions.statistics import corrected_shape
from headrace.polars._partitions import Input, Recipe
from headrace.polars._periods import Period, as_time, supported_if
from headrace.polars._types import INDEX
from headrace.polars._windows import Function, OrderKey, Span

_TIES = {"min": Interpolation.LOWER, "max": Interpolation.HIGHER, "average": Interpolation.MIDPOINT}


def _rank_in_frame(of: Input, function: Function, method: str) -> Recipe:
    context, value, dtype = of.context, of.value, of.value.dtype
    of.require(dtype.is_integer() or dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean)
    if method not in _TIES:
        decline(f"a rolling rank with {method} ties")
    span = function.span
    if span.last > 0 or (span.kind == FrameKind.RANGE and _versions.RANKS_FRAMES_BY_LAST_ROW):
        # Polars then looks for a null in the window's last row, not in its own.
        value = supported_if(context, value, _logic.is_not_null(context, value), "this rolling rank with nulls")
    return Recipe(
        [function._replace(kind=WindowKind.RANK_IN_FRAME, input=value, interpolation=_TIES[method])],
        lambda rank: rank if method == "average" else context.cast(rank, INDEX),
    )


def _weighted(of: Input, name: str, span: Span, min_count: int, weights: Sequence[float]) -> Recipe:
    context, kind = of.context, "VAR" if name == "Std" else name.upper()
    divides = kind in ("MEAN", "VAR")
    if not (divides or kind in ("SUM", "MIN", "MAX")) or len(weights) != span.last - span.first + 1:
        decline(f"{of.name} with these weights")
    if divides and not (min(weights) >= 0 and weights[-span.first] > 0):
        decline(f"{of.name} with weights that may add up to zero")
    of.require(of.value.dtype.is_integer() or of.value.dtype.is_float())
    value = supported_if(context, of.real(), _logic.is_not_null(context, of.value), "a weighted window with nulls")
    return Recipe(
        [Function(WindowKind[kind], value, span=span, min_count=min_count, weights=tuple(weights))],
        lambda result: of.from_real(context.call("sqrt", result) if name == "Std" else result),
    )


def _statistic(of: Input, name: str, span: Span, min_count: int, details: Sequence[Any]) -> Recipe:
    context, dtype = of.context, of.value.dtype
    function = Function(WindowKind.SUM, span=span, min_count=min_count)
    if name == "Sum":
        of.require(dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean)
        return Recipe([function._replace(input=of.terms())])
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
    if name in ("Skew", "Kurtosis"):
        of.require(dtype.is_integer() or dtype.is_float())
        value = of.real()
        return Recipe(
            [
                function._replace(kind=WindowKind[name.upper()], input=value),
                Function(WindowKind.COUNT, value, span=span),
            ],
            lambda moment, count: of.from_real(corrected_shape(context, name.lower(), moment, count, details)),
        )
    if name == "Rank":
        return _rank_in_frame(of, function, details[0])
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
    name, span = of.name.partition(".")[2], _window_of_rows(size, min_count, centred)
    if weights is not None:
        return _weighted(of, name, span, min_count, weights)
    return _statistic(of, name, span, min_count, details)


def _rolling_by(of: Input) -> Recipe:
    rows, by, (size, min_count, closed, details) = of.rows, of.args[1], of.options
    period = Period(*size)
    if of.name.endswith("RankBy") and closed not in ("right", "both"):
        decline("a rolling rank in a window that leaves out its own row")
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
    alpha, *weighing, min_count, skips_nulls = of.options
    adjusts, is_biased = weighing or (True, True)
    kind = WindowKind["EWM_" + of.name.partition(".")[2].replace("Std", "Var").upper()]
    function = Function(kind, of.real(), min_count=min_count, fraction=alpha, ddof=int(not is_biased))

    def finish(result: Value) -> Value:
        return of.where_given(of.from_real(of.context.call("sqrt", result) if of.name.endswith("Std") else result))

    return Recipe([function._replace(skips_nulls=skips_nulls, adjusts=adjusts)], finish)


def _exponential_by(of: Input) -> Recipe:
    half_life, name = Period(*of.options[0]), of.name.partition(".")[2].removesuffix("By")
    of.require(of.value.dtype.is_float() or isinstance(of.value.dtype, pl.Int32 | pl.Int64 | pl.UInt32 | pl.UInt64))
    time = as_time(of.context, of.args[1], f"ewm_{name.lower()}_by", half_life)
    if half_life.follows_calendar(time) or half_life.ticks(time) <= 0:
        decline(f"ewm_{name.lower()}_by with a half-life that is not a positive constant")
    return Recipe(
        [Function(WindowKind[f"EWM_{name.upper()}"], of.real(), time, half_life=half_life.ticks(time))],
        lambda mean: of.where_given(of.where_given(of.from_real(mean)), 1),
        (OrderKey(time), *of.rows.order),
    )


_STATISTICS = ("Sum", "Mean", "Min", "Max", "Var", "Std", "Quantile", "Rank")

RECIPES: dict[str, Callable[[Input], Recipe]] = {
    "RollingFunction.CorrCov": _rolling_covariance,
    **{f"RollingFunction.{name}": _rolling for name in (*_STATISTICS, "Skew", "Kurtosis")},
    **{f"RollingFunctionBy.{name}By": _rolling_by for name in _STATISTICS},
    **{f"EwmFunction.{name}": _exponential for name in ("Mean", "Var", "Std", "Sum")},
    **{f"EwmFunction.{name}By": _exponential_by for name in ("Mean", "Sum")},
}
