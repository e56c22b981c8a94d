"""Rolling and exponential statistics."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from headrace._native_windows import FrameKind, Interpolation, WindowKind
from headrace.polars import _logic, _versions
from headrace.polars._functions import Value, decline
from headrace.polars._functions.statistics import corrected_shape
from headrace.polars._periods import Period, as_time, time_span
from headrace.polars._scopes import Function, OrderKey, Span
from headrace.polars._sequence_input import Input
from headrace.polars._types import INDEX

_TIMES = (pl.Date, pl.Datetime, pl.Duration, pl.Time)
_TIES = {"min": Interpolation.LOWER, "max": Interpolation.HIGHER, "average": Interpolation.MIDPOINT}


def _rank_in_frame(of: Input, function: Function, method: str) -> Value:
    context, value, dtype = of.context, of.value, of.value.dtype
    of.require(dtype.is_integer() or dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean)
    if method not in _TIES:
        decline(f"a rolling rank with {method} ties")
    span = function.span
    if span.last > 0 or (span.kind == FrameKind.RANGE and _versions.RANKS_FRAMES_BY_LAST_ROW):
        # Polars then looks for a null in the window's last row, not in its own.
        value = _logic.require(context, value, _logic.is_not_null(context, value), "this rolling rank with nulls")
    rank = of.window(function._replace(kind=WindowKind.RANK_IN_FRAME, input=value, interpolation=_TIES[method]))
    return rank if method == "average" else context.cast(rank, INDEX)


def _weighted(of: Input, name: str, span: Span, min_count: int, weights: Sequence[float]) -> Value:
    context, kind = of.context, "VAR" if name == "Std" else name.upper()
    divides = kind in ("MEAN", "VAR")
    if not (divides or kind in ("SUM", "MIN", "MAX")) or len(weights) != span.last - span.first + 1:
        decline(f"{of.name} with these weights")
    if divides and not (min(weights) >= 0 and weights[-span.first] > 0):
        decline(f"{of.name} with weights that may add up to zero")
    of.require(of.value.dtype.is_integer() or of.value.dtype.is_float())
    value = _logic.require(context, of.real(), _logic.is_not_null(context, of.value), "a weighted window with nulls")
    result = of.window(Function(WindowKind[kind], value, span=span, min_count=min_count, weights=tuple(weights)))
    return of.from_real(context.call("sqrt", result) if name == "Std" else result)


def _statistic(of: Input, name: str, span: Span, min_count: int, details: Sequence[Any]) -> Value:
    context, dtype = of.context, of.value.dtype
    function = Function(WindowKind.SUM, span=span, min_count=min_count)
    if name == "Sum":
        of.require(dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean)
        return of.window(function._replace(input=of.terms()))
    if name in ("Min", "Max"):
        of.require(dtype.is_integer() or dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean)
        return of.window(function._replace(kind=WindowKind[name.upper()], input=of.value, keeps_nans=True))
    if name == "Mean":
        return of.from_real(of.window(function._replace(kind=WindowKind.MEAN, input=of.real(*_TIMES))))
    if name in ("Var", "Std"):
        variance = of.window(function._replace(kind=WindowKind.VAR, input=of.real(), ddof=details[0] if details else 1))
        return of.from_real(context.call("sqrt", variance) if name == "Std" else variance)
    if name in ("Skew", "Kurtosis"):
        of.require(dtype.is_integer() or dtype.is_float())
        moment = of.window(function._replace(kind=WindowKind[name.upper()], input=of.real()))
        count = of.window(Function(WindowKind.COUNT, of.real(), span=span))
        return of.from_real(corrected_shape(context, name.lower(), moment, count, details))
    if name == "Rank":
        return _rank_in_frame(of, function, details[0])
    fraction, method = details
    function = function._replace(kind=WindowKind.QUANTILE, input=of.real(*_TIMES), fraction=fraction)
    return of.from_real(of.window(function._replace(interpolation=Interpolation[method.upper()])))


def _window_of_rows(size: int, min_count: int, centred: bool = False) -> Span:
    if not 0 <= min_count <= size or size == 0:
        decline("a rolling window of no rows, or of fewer than min_samples,")
    ahead = (size - 1) // 2 if centred else 0
    return Span(ahead - size + 1, ahead)


def _rolling(of: Input) -> Value:
    size, min_count, weights, centred, details = of.options
    name, span = of.name.partition(".")[2], _window_of_rows(size, min_count, centred)
    if weights is not None:
        return _weighted(of, name, span, min_count, weights)
    return _statistic(of, name, span, min_count, details)


def _rolling_by(of: Input) -> Value:
    shared, by, (size, min_count, closed, details) = of.shared, of.args[1], of.options
    period = Period(*size)
    if of.name.endswith("RankBy") and closed not in ("right", "both"):
        decline("a rolling rank in a window that leaves out its own row")
    time = shared.once((by, period.counts_integers), lambda: as_time(of.context, by, "a rolling window", period))
    looking_back = partial(time_span, of.scope, time, period.backwards(), period, closed)
    span, name = (
        shared.once((of.scope, time, period, closed), looking_back),
        of.name.partition(".")[2].removesuffix("By"),
    )
    return of.where_given(_statistic(of.by(OrderKey(time)), name, span, min_count, details), 1)


def _rolling_covariance(of: Input) -> Value:
    """Sums that are not divided yet, so that too few rows give NaN, as in Polars."""
    context, (size, min_count, ddof, is_correlation) = of.context, of.options
    x, y = of.where_given(of.real(), 1), of.where_given(of.real(index=1))
    common = Function(WindowKind.COV, x, y, _window_of_rows(size, min_count), min_count)
    is_narrow = all(arg.dtype == pl.Float32 for arg in of.args)
    if not is_narrow and any(arg.dtype == pl.Float32 for arg in of.args):
        decline(f"{of.name} of Float32 and another type")
    if is_correlation:
        variances = (
            of.window(common._replace(kind=WindowKind.VAR, input=value, other=None, ddof=1)) for value in (x, y)
        )
        spread = context.call("sqrt", context.call("multiply", *variances))
        return of.from_real(context.call("divide", of.window(common._replace(ddof=1)), spread))
    rows = context.cast(of.window(Function(WindowKind.COUNT, x, span=common.span)), pl.Float64)
    scale = context.call("divide", rows, context.call("subtract", rows, context.literal(ddof, pl.Float64)))
    return of.from_real(context.call("multiply", of.window(common), scale))


def _exponential(of: Input) -> Value:
    alpha, *weighing, min_count, skips_nulls = of.options
    adjusts, is_biased = weighing or (True, True)
    kind = WindowKind["EWM_" + of.name.partition(".")[2].replace("Std", "Var").upper()]
    function = Function(kind, of.real(), min_count=min_count, fraction=alpha, ddof=int(not is_biased))
    result = of.window(function._replace(skips_nulls=skips_nulls, adjusts=adjusts))
    return of.where_given(of.from_real(of.context.call("sqrt", result) if of.name.endswith("Std") else result))


def _exponential_by(of: Input) -> Value:
    half_life, name = Period(*of.options[0]), of.name.partition(".")[2].removesuffix("By")
    of.require(of.value.dtype.is_float() or isinstance(of.value.dtype, pl.Int32 | pl.Int64 | pl.UInt32 | pl.UInt64))
    time = as_time(of.context, of.args[1], f"ewm_{name.lower()}_by", half_life)
    if half_life.follows_calendar(time) or half_life.ticks(time) <= 0:
        decline(f"ewm_{name.lower()}_by with a half-life that is not a positive constant")
    function = Function(WindowKind[f"EWM_{name.upper()}"], of.real(), time, half_life=half_life.ticks(time))
    return of.where_given(of.where_given(of.from_real(of.by(OrderKey(time)).window(function))), 1)


_STATISTICS = ("Sum", "Mean", "Min", "Max", "Var", "Std", "Quantile", "Rank")

SEQUENCES: dict[str, Callable[[Input], Value]] = {
    "RollingFunction.CorrCov": _rolling_covariance,
    **{f"RollingFunction.{name}": _rolling for name in (*_STATISTICS, "Skew", "Kurtosis")},
    **{f"RollingFunctionBy.{name}By": _rolling_by for name in _STATISTICS},
    **{f"EwmFunction.{name}": _exponential for name in ("Mean", "Var", "Std", "Sum")},
    **{f"EwmFunction.{name}By": _exponential_by for name in ("Mean", "Sum")},
}
