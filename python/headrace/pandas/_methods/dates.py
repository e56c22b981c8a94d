"""The `.dt` accessor, and `to_datetime` with a format."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.indexes.accessors import DatetimeProperties, TimedeltaProperties

from headrace._native import AggregateKind, CastMode, Type, TypeId
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._dispatch import accelerates, rows_of
from headrace.pandas._dtypes import FLOAT64, INT32, INT64, TEXT, Dtype
from headrace.pandas._methods.operators import as_condition
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, binary, literal
from headrace.pandas._view import View, assemble

_DAY = 86_400
_MILLISECONDS = Type(TypeId.DATETIME, 1)
_YEARS_1000_TO_9999 = -30_610_224_000, 253_402_300_799
_YEARS_1900_TO_2099 = -2_208_988_800, 4_102_444_799
_FIELDS = {name: name for name in ("year", "month", "day", "hour", "minute", "second", "quarter", "days_in_month")}
_FIELDS |= {"day_of_year": "ordinal_day", "is_leap_year": "is_leap_year"}
_ALIASES = {
    "dayofyear": "day_of_year",
    "daysinmonth": "days_in_month",
    "dayofweek": "day_of_week",
    "weekday": "day_of_week",
}
_PLAIN_FORMAT = re.compile(r"(%[YmdHMS]|[-/:., T_])+")


def _per_second(dtype: Dtype) -> int:
    return _dtypes.TICKS_PER_SECOND[_dtypes.unit(dtype)]


@functools.lru_cache(maxsize=32)
def _offset_steps(dtype: Dtype) -> bytes:
    """A zone's changes of offset, as pandas has them. It looks at each midnight, then halves the days that differ."""

    def offsets(seconds: Any) -> Any:
        instants = pd.DatetimeIndex(seconds.astype("M8[s]"), tz="UTC").tz_convert(dtype.tz)
        return instants.tz_localize(None).asi8 - seconds

    days = np.arange(_YEARS_1900_TO_2099[0], _YEARS_1900_TO_2099[1] + _DAY, _DAY)
    daily = offsets(days)
    changes = np.flatnonzero(np.diff(daily))
    low, high = days[changes], days[changes + 1]
    for _ in range(_DAY.bit_length()):
        middle = (low + high) // 2
        is_before = offsets(middle) == daily[changes]
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    require((offsets(high) == daily[changes + 1]).all(), "the time zone changes twice in a day")
    steps = np.stack([np.r_[days[0], high], np.r_[daily[0], daily[changes + 1]]], axis=1)
    return bytes((steps * _per_second(dtype)).astype("<i8").tobytes())


def _in_years(ticks: Value, dtype: Dtype, years: tuple[int, int]) -> Value:
    low, high = (max(min(seconds * _per_second(dtype), 2**63 - 2**50), 2**50 - 2**63) for seconds in years)
    return ticks.within(low, high, "a time is too far from the present")


def wall_clock(time: Value) -> Value:
    """As Int64 ticks."""
    ticks = time.named(INT64)
    if str(getattr(time.dtype, "tz", "UTC")) == "UTC":
        return _in_years(ticks, time.dtype, _YEARS_1000_TO_9999)
    ticks = _in_years(ticks, time.dtype, _YEARS_1900_TO_2099)
    return ticks.call("add", ticks.call("step", binary(_offset_steps(time.dtype))))


def _instant(time: Value) -> Value:
    """The wall clock, to the second, as the core's calendar takes it."""
    milliseconds = wall_clock(time).call("floor_divide", _per_second(time.dtype)).call("multiply", 1000)
    return Value("cast", None, (milliseconds,), (_MILLISECONDS, CastMode.WRAPPING))


def _calendar(function: str, time: Value) -> Value:
    dtype = {"year": INT32, "ordinal_day": np.dtype("int16"), "is_leap_year": _dtypes.BOOL}.get(
        function, np.dtype("int8")
    )
    return _instant(time).call(function, dtype=dtype)


def _parent_rows(properties: Any) -> int:
    return rows_of(properties._parent)


def _time_method(owner: Any, *names: str) -> Callable[[Any], Any]:
    """For a function of the name, the times' Value and the method's arguments."""

    def register(compute: Any) -> Any:
        for name in names:
            accelerates(owner, name, size=_parent_rows)(functools.partial(_apply, name, compute))
        return compute

    return register


def _apply(name: str, compute: Any, properties: Any, /, *args: Any, **kwargs: Any) -> Any:
    require(properties.orig is None, "the times are categories")
    view, scan = View(properties._parent), Scan()
    result = compute(name, scan.read(view.source()), *args, **kwargs)
    like = getattr(view.sample.dt, name)
    like = like if isinstance(like, pd.Series) else like(*args, **kwargs)
    require(_dtypes.is_supported(like.dtype), f"the result would be of {like.dtype}")
    result = as_condition(result, like.dtype) if like.dtype.kind == "b" else result.cast(like.dtype)
    return assemble(like, run_with_gaps(scan, [result], [like.dtype.kind == "i"]), view.same_rows())


def _is_current(name: str) -> bool:
    """A name that pandas warns of is left to it."""
    getter = getattr(pd.arrays.DatetimeArray, name).fget
    return "warnings" not in getter.__code__.co_names


@_time_method(DatetimeProperties, *_FIELDS, "day_of_week", "microsecond", *filter(_is_current, _ALIASES))
def _field(name: str, time: Value) -> Value:
    name = _ALIASES.get(name, name)
    if name == "day_of_week":
        return _calendar("weekday", time).call("subtract", 1)
    if name == "microsecond":
        within_second = wall_clock(time).call("modulo", _per_second(time.dtype))
        return within_second.call("multiply", 10**6).call("floor_divide", _per_second(time.dtype))
    return _calendar(_FIELDS[name], time)


@_time_method(DatetimeProperties, "is_month_start", "is_month_end")
def _is_edge(name: str, time: Value) -> Value:
    return _calendar("day", time).test("eq", 1 if name == "is_month_start" else _calendar("days_in_month", time))


@_time_method(DatetimeProperties, "day_name", "month_name")
def _name(name: str, time: Value) -> Value:
    is_day = name == "day_name"
    in_order = pd.date_range("2024-01-01", periods=7 if is_day else 12, freq="D" if is_day else "MS")  # from a Monday
    position = _calendar("weekday" if is_day else "month", time).cast(INT32).call("subtract", 1)
    return position.call("choose", *(literal(word, TEXT) for word in getattr(in_order, name)()), dtype=TEXT)


def fixed_ticks(freq: Any, dtype: Dtype) -> int:
    """The length of a frequency that does not follow the calendar."""
    require(isinstance(freq, str | pd.Timedelta | pd.offsets.Tick), "the frequency is not text")
    ticks, rest = divmod(pd.tseries.frequencies.to_offset(freq).nanos * _per_second(dtype), 10**9)
    require(ticks > 0 and not rest, "the frequency is not a whole number of the unit")
    return int(ticks)


@_time_method(DatetimeProperties, "normalize", "floor")
def _floor(name: str, time: Value, freq: Any = "D") -> Value:
    require(str(getattr(time.dtype, "tz", "UTC")) == "UTC", "the result may not exist in the time zone")
    ticks = wall_clock(time)
    return ticks.call("subtract", ticks.call("modulo", fixed_ticks(freq, time.dtype)))


@_time_method(DatetimeProperties, "tz_convert", "tz_localize")
def _rezone(name: str, time: Value, tz: Any) -> Value:
    if name == "tz_convert" or (type(tz) is str and tz == "UTC"):
        return time
    require(tz is None, "a wall clock may be ambiguous")
    return wall_clock(time)


@_time_method(DatetimeProperties, "strftime")
def _format(_: str, time: Value, date_format: str) -> Value:
    require(type(date_format) is str and _PLAIN_FORMAT.fullmatch(date_format), "the format is not of plain numbers")
    return _instant(time).call("strftime", literal(date_format, TEXT), dtype=TEXT)


@_time_method(TimedeltaProperties, "days", "seconds", "total_seconds")
def _duration(name: str, duration: Value) -> Value:
    ticks, per_second = duration.named(INT64), _per_second(duration.dtype)
    if name == "total_seconds":
        return ticks.cast(FLOAT64).call("divide", per_second)
    seconds = ticks.call("floor_divide", per_second)
    return seconds.call("floor_divide" if name == "days" else "modulo", _DAY)


def _series_rows(thing: Any) -> int:
    return rows_of(thing) if isinstance(thing, pd.Series) else -1


@accelerates(pd, "to_datetime", size=_series_rows)
def _parse(series: Any, *, format: str, errors: str = "raise") -> Any:
    """Only text that is exactly what the format would print is parsed here; pandas has its own leniencies."""
    view, scan = View(series), Scan()
    require(_dtypes.is_text(view.dtype()) and errors in ("raise", "coerce"), "the values are not text")
    if type(format) is not str or not _PLAIN_FORMAT.fullmatch(format):
        decline("the format is not of plain numbers")
    example = pd.Series([pd.Timestamp("2001-02-03").strftime(format)], dtype=view.dtype(), name=series.name)
    like, text = pd.to_datetime(example, format=format), scan.read(view.source())
    no_time = Value("literal", None, detail=(_MILLISECONDS, None))
    parsed = text.call("strptime_or_null", format, no_time)
    seconds = Value("cast", INT64, (parsed,), (Type(TypeId.INT64), CastMode.WRAPPING)).call("floor_divide", 1000)
    is_exact = parsed.call("strftime", format).test("eq_missing", text)
    seconds = seconds.only_if(is_exact, "the text does not follow the format").within(
        *_YEARS_1900_TO_2099, "a time is far"
    )
    require(scan.totals([aggregate(AggregateKind.COUNT, text)])[0], "with no text, pandas chooses another unit")
    time = seconds.call("multiply", _per_second(like.dtype)).named(like.dtype)
    return assemble(like, scan.run([time]), view.same_rows())
