"""What pandas' windows compute, as Values."""

from collections.abc import Callable
from typing import Any

from pandas.core.window import Expanding, ExponentialMovingWindow

from headrace._native import AggregateKind
from headrace._native_windows import Interpolation, WindowKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import SO_FAR, Span, aggregate, over
from headrace.pandas._dtypes import FLOAT64
from headrace.pandas._session import require
from headrace.pandas._values import Value
from headrace.pandas._view import is_whole, require_flags

STATISTICS = ("count", "sum", "mean", "min", "max", "var", "std", "median", "quantile", "rank")
_MOST_CANCELLATION = 1e7  # which leaves nine digits
_HUGE = 1e100
_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint")
_TIES = {"min": Interpolation.LOWER, "max": Interpolation.HIGHER, "average": Interpolation.MIDPOINT}


def span_of(windows: Any, clock: Value | None) -> Span:
    if isinstance(windows, Expanding):
        return SO_FAR
    require(windows.step is None, "there is a step")
    reaches_back, stops_short = windows.closed in ("left", "both"), windows.closed in ("left", "neither")
    if (ticks := windows._win_freq_i8) is not None:
        require(
            clock and not windows.center and is_whole(ticks) and 1 < ticks < 2**62, "the period is centred or too short"
        )
        return Span(1 - ticks - reaches_back, -stops_short, clock)
    require(is_whole(windows.window) and stops_short < windows.window < 2**62, "the window is not a number of rows")
    rows = int(windows.window)
    ahead = (rows - 1) // 2 if windows.center else 0
    return Span(ahead + 1 - rows - reaches_back, ahead - stops_short)


def real(value: Value) -> Value:
    """pandas takes an infinite value for a missing one."""
    require(_dtypes.is_number(value.dtype), f"there is no arithmetic of {value.dtype}")
    number = value.cast(FLOAT64)
    return number.where(number.test("is_finite")) if value.dtype.kind == "f" else number


def _quantile_options(q: Any, interpolation: str = "linear") -> dict[str, Any]:
    require(_scalars.is_number(q) and 0 <= q <= 1 and interpolation in _INTERPOLATIONS, "the quantile is not supported")
    return {"fraction": float(q), "interpolation": Interpolation[interpolation.upper()]}


def _rank(
    value: Value, span: Span, least: int, method: str = "average", ascending: bool = True, pct: bool = False
) -> Value:
    require_flags(ascending, pct)
    require(span is not SO_FAR and span.last == 0, "the window grows without end, or does not end at its row")
    require(method in _TIES, "the method is not supported")
    number = real(value) if ascending else real(value).call("negate")
    rank = over(WindowKind.RANK_IN_FRAME, number, span, min_count=least, interpolation=_TIES[method])
    return rank.call("divide", over(WindowKind.COUNT, number, span).cast(FLOAT64)) if pct else rank


def _statistic(name: str, value: Value, span: Span, least: int, *args: Any, **options: Any) -> Value:
    if name == "rank":
        return _rank(value, span, least, *args, **options)
    if name in ("median", "quantile"):
        require(span is not SO_FAR and (name == "quantile" or not args), "the window grows without end")
        chosen = _quantile_options(*args, **options) if name == "quantile" else _quantile_options(0.5, "midpoint")
        return over(WindowKind.QUANTILE, real(value), span, min_count=least, **chosen)
    ddof = options.pop("ddof", 1)
    require(not args and not options, "an argument is not supported")
    if name == "count":
        has_enough = over(WindowKind.LEN, span=span).test("ge", least)
        return over(WindowKind.COUNT, value, span).cast(FLOAT64).where(has_enough)
    if name not in ("var", "std"):
        return over(WindowKind[name.upper()], real(value), span, min_count=least)
    require(is_whole(ddof) and 0 <= ddof < 2**31, "ddof is not a small whole number")
    variance = over(WindowKind.VAR, real(value), span, min_count=max(least, ddof + 1), ddof=int(ddof))
    return variance if name == "var" else variance.call("sqrt")


def _exponential(name: str, windows: Any, value: Value, bias: bool = False) -> Value:
    require_flags(bias, windows.adjust, windows.ignore_na)
    require(windows.times is None and 0 < windows._com < 2**53, "the weights follow times, or do not decay")
    number = real(value)
    if windows._com == 1 and not windows.adjust and not windows.ignore_na:
        number = number.only_if(number.is_present(), "pandas has a rule of its own for this gap")
    result = over(
        WindowKind.EWM_MEAN if name == "mean" else WindowKind.EWM_VAR,
        number,
        min_count=windows.min_periods if name == "mean" or bias else max(windows.min_periods, 2),
        fraction=1 / (1 + windows._com),
        ddof=int(not bias),
        skips_nulls=bool(windows.ignore_na),
        adjusts=bool(windows.adjust),
    )
    return result.call("sqrt") if name == "std" else result


def least_of(windows: Any) -> int:
    return int(windows.min_periods if windows.min_periods is not None else windows.window or 0)


def statistic_of(
    name: str, windows: Any, clock: Value | None, /, *args: Any, **options: Any
) -> Callable[[Value], Value]:
    """`clock` is in ticks, for a window of time."""
    require(windows.method == "single" and windows.win_type is None, "the window is over a table, or has weights")
    if isinstance(windows, ExponentialMovingWindow):
        require(not args and options.keys() <= ({"bias"} if name != "mean" else set()), "an argument is not supported")
        require(name in ("mean", "var", "std"), f"the weighted {name} is not supported")
        return lambda value: _exponential(name, windows, value, **options)
    require("ddof" not in options or name in ("var", "std"), "ddof is not an argument")
    require(name != "median" or not options, "an argument is not supported")
    require(name != "quantile" or args or "q" in options, "no quantile is given")
    span = span_of(windows, clock)
    return lambda value: _statistic(name, value, span, least_of(windows), *args, **options)


def moving_moment(name: str, windows: Any, clock: Value | None, x: Value, y: Value, ddof: int = 1) -> Value:
    """A covariance is a quarter of the gap between the variances of a sum and a difference. It keeps most digits where
    the two terms are of one size."""
    require(windows.win_type is None and (name == "cov" or ddof == 1), "the window has weights, or ddof is not one")
    x, y = (value.cast(FLOAT64) for value in (real(x), real(y)))
    x, y = x.where(y.is_present()), y.where(x.is_present())
    scale = aggregate(AggregateKind.VAR, x).call("divide", aggregate(AggregateKind.VAR, y)).call("sqrt")
    scale = scale.where(scale.test("is_finite") & scale.test("gt", 0), 1)
    span, scaled = span_of(windows, clock), y.call("multiply", scale)

    def variance(value: Value) -> Value:
        return _statistic("var", value, span, least_of(windows), ddof=ddof)

    gap = variance(x.call("add", scaled)).call("subtract", variance(x.call("subtract", scaled)))
    one, other = (variance(value).call("sqrt") for value in (x, scaled))
    spread, both = one.call("multiply", other), one.call("add", other)
    size = x.call("abs").call("add", scaled.call("abs"))
    size = _statistic("mean", size.only_if(size.test("lt", _HUGE), "a square may overflow"), span, least_of(windows))
    is_flat, rounding = spread.test("eq", 0), size.call("add", both).call("multiply", both)
    keeps_digits = is_flat | rounding.test("le", spread.call("multiply", _MOST_CANCELLATION))
    gap = gap.only_if(keeps_digits, "the values of a window differ little for their size")
    if name == "cov":
        return gap.where(~is_flat.otherwise(False), 0).call("divide", scale.call("multiply", 4))
    return gap.call("divide", spread.only_if(~is_flat, "the values of a window are all equal").call("multiply", 4))
