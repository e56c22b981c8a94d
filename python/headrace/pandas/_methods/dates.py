"""The `.dt` accessor."""

import functools
import locale
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.indexes.accessors import DatetimeProperties, PeriodProperties, TimedeltaProperties

from headrace._errors import UnsupportedError
from headrace._native import CastMode, Type, TypeId
from headrace.pandas import _dtypes
from headrace.pandas._callers import passing_blame
from headrace.pandas._dispatch import accelerates, require_accepts, rows_of
from headrace.pandas._dtypes import FLOAT64, INT32, INT64, TEXT, Dtype
from headrace.pandas._methods.distinct import by_distinct_values
from headrace.pandas._methods.operators import as_condition
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import Value, binary, literal
from headrace.pandas._view import View, assemble, dtypes_of

_DAY = 86_400
MILLISECONDS = Type(TypeId.DATETIME, 1)
_YEARS_1000_TO_9999 = -30_610_224_000, 253_402_300_799
YEARS_1900_TO_2099 = -2_208_988_800, 4_102_444_799
_FIELDS = {name: name for name in ("year", "month", "day", "hour", "minute", "second", "quarter", "days_in_month")}
_FIELDS |= {"day_of_year": "ordinal_day", "is_leap_year": "is_leap_year"}
_ALIASES = {
    "dayofyear": "day_of_year",
    "daysinmonth": "days_in_month",
    "dayofweek": "day_of_week",
    "weekday": "day_of_week",
}
_OF_PERIODS = (
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "start_time",
    "end_time",
    "to_timestamp",
    "strftime",
    "asfreq",
)
_MONTHS_IN_PERIOD = {"M": 1, "Q-DEC": 3, "Y-DEC": 12}
_SECONDS_IN_PERIOD = {"D": _DAY, "h": 3600, "min": 60, "s": 1}
PLAIN_FORMAT = re.compile(r"(%[YmdHMS]|[-/:., T_])+")
_WRITTEN_FORMAT = re.compile(r"(%[YmdHMSyjIGVUWuw]|[-/:., _A-Za-z])+")
_NAMES = re.compile("%[aAbBp]")


def per_second(dtype: Dtype) -> int:
    return _dtypes.TICKS_PER_SECOND[_dtypes.unit(dtype)]


@functools.lru_cache(maxsize=32)
def _offset_steps(dtype: Dtype) -> bytes:
    """A zone's changes of offset, as pandas has them. It looks at each midnight, then halves the days that differ."""

    def offsets(seconds: Any) -> Any:
        instants = pd.DatetimeIndex(seconds.astype("M8[s]"), tz="UTC").tz_convert(dtype.tz)
        return instants.tz_localize(None).asi8 - seconds

    days = np.arange(YEARS_1900_TO_2099[0], YEARS_1900_TO_2099[1] + _DAY, _DAY)
    daily = offsets(days)
    changes = np.flatnonzero(np.diff(daily))
    low, high = days[changes], days[changes + 1]
    for _ in range(_DAY.bit_length()):
        middle = (low + high) // 2
        is_before = offsets(middle) == daily[changes]
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    require((offsets(high) == daily[changes + 1]).all(), "the time zone changes twice in a day")
    steps = np.stack([np.r_[days[0], high], np.r_[daily[0], daily[changes + 1]]], axis=1)
    return bytes((steps * per_second(dtype)).astype("<i8").tobytes())


def _in_years(ticks: Value, dtype: Dtype, years: tuple[int, int]) -> Value:
    low, high = (max(min(seconds * per_second(dtype), 2**63 - 2**50), 2**50 - 2**63) for seconds in years)
    return ticks.within(low, high, "a time is too far from the present")


def wall_clock(time: Value) -> Value:
    """As Int64 ticks."""
    ticks = time.named(INT64)
    if str(getattr(time.dtype, "tz", "UTC")) == "UTC":
        return _in_years(ticks, time.dtype, _YEARS_1000_TO_9999)
    ticks = _in_years(ticks, time.dtype, YEARS_1900_TO_2099)
    return ticks.call("add", ticks.call("step", binary(_offset_steps(time.dtype))))


def _instant(time: Value) -> Value:
    """The wall clock, to the second, as the core's calendar takes it."""
    milliseconds = wall_clock(time).call("floor_divide", per_second(time.dtype)).call("multiply", 1000)
    return Value("cast", None, (milliseconds,), (MILLISECONDS, CastMode.WRAPPING))


def _calendar(function: str, time: Value) -> Value:
    dtype = {"year": INT32, "ordinal_day": np.dtype("int16"), "is_leap_year": _dtypes.BOOL}.get(
        function, np.dtype("int8")
    )
    return _instant(time).call(function, dtype=dtype)


TIME_METHODS: dict[tuple[type, str], Callable[..., Any]] = {}


def _parent_rows(properties: Any) -> int:
    return rows_of(properties._parent)


def _time_method(owner: Any, *names: str) -> Callable[[Any], Any]:
    """For a function of the name, the times' Value and the method's arguments."""

    def register(compute: Any) -> Any:
        for name in names:
            TIME_METHODS[owner, name] = compute
            accelerates(owner, name, size=_parent_rows)(functools.partial(_apply, name, compute))
        return compute

    return register


@passing_blame
def _read(name: str, times: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    found = getattr(times.dt, name)
    return found(*args, **kwargs) if callable(found) else found


@passing_blame
def _apply(name: str, compute: Any, properties: Any, /, *args: Any, **kwargs: Any) -> Any:
    require(properties.orig is None, "the times are categories")
    view, scan = View(properties._parent), Scan()
    try:
        require_accepts(compute, name, None, *args, **kwargs)
        result = compute(name, scan.read(view.source()), *args, **kwargs)
    except UnsupportedError:
        return _of_distinct_times(name, properties, *args, **kwargs)
    like = _read(name, view.sample, args, kwargs)
    if isinstance(result, list):
        return assemble(
            like,
            scan.run([each.cast(dtype) for each, dtype in zip(result, dtypes_of(like), strict=True)]),
            view.same_rows(),
        )
    if result.dtype is not _dtypes.DATES:
        require(_dtypes.is_supported(like.dtype), f"the result would be of {like.dtype}")
        result = as_condition(result, like.dtype) if like.dtype.kind == "b" else result.cast(like.dtype)
    return assemble(like, run_with_gaps(scan, [result], [like.dtype.kind == "i"]), view.same_rows())


@accelerates(PeriodProperties, *_OF_PERIODS, size=_parent_rows)
@passing_blame
def _of_distinct_times(name: str, properties: Any, /, *args: Any, **kwargs: Any) -> Any:
    require(
        properties.orig is None and all(map(pd.api.types.is_scalar, (*args, *kwargs.values()))), "an argument has rows"
    )
    require("infer" not in (*args, *kwargs.values()), "it depends on the order of the times")
    return by_distinct_values(View(properties._parent), lambda times: _read(name, times, args, kwargs))


@_time_method(DatetimeProperties, *_FIELDS, "day_of_week", "microsecond", *_ALIASES)
def _field(name: str, time: Value) -> Value:
    name = _ALIASES.get(name, name)
    if name == "day_of_week":
        return _calendar("weekday", time).call("subtract", 1)
    if name == "microsecond":
        within_second = wall_clock(time).call("modulo", per_second(time.dtype))
        return within_second.call("multiply", 10**6).call("floor_divide", per_second(time.dtype))
    return _calendar(_FIELDS[name], time)


@_time_method(DatetimeProperties, "is_month_start", "is_month_end")
def _is_edge(name: str, time: Value) -> Value:
    return _calendar("day", time).test("eq", 1 if name == "is_month_start" else _calendar("days_in_month", time))


@_time_method(DatetimeProperties, *(f"is_{span}_{end}" for span in ("quarter", "year") for end in ("start", "end")))
def _is_edge_of_months(name: str, time: Value) -> Value:
    _, span, end = name.split("_")
    place = _calendar("month", time).call("modulo", 3 if span == "quarter" else 12)
    return _is_edge(f"is_month_{end}", time) & place.test("eq", int(end == "start"))  # type: ignore[no-any-return]


@_time_method(DatetimeProperties, "date")
def _date(_: str, time: Value) -> Value:
    return wall_clock(time).call("floor_divide", _DAY * per_second(time.dtype)).cast(INT32).named(_dtypes.DATES)


@_time_method(DatetimeProperties, "isocalendar")
def _iso_fields(_: str, time: Value) -> list[Value]:
    return [_instant(time).call("iso_year", dtype=INT32), _calendar("week", time), _calendar("weekday", time)]


@_time_method(DatetimeProperties, "to_period")
def _to_period(_: str, time: Value, freq: Any) -> Value:
    """Periods are counted from the start of 1970, and weeks from the one before that."""
    require(
        type(freq) is str and getattr(time.dtype, "tz", None) is None, "the frequency is not text, or there is a zone"
    )
    name, seconds = (
        pd.PeriodDtype(freq).name[len("period[") : -1],
        wall_clock(time).call("floor_divide", per_second(time.dtype)),
    )
    if name in _MONTHS_IN_PERIOD:
        years = _calendar("year", time).cast(INT64).call("subtract", 1970)
        months = years.call("multiply", 12).call("add", _calendar("month", time).cast(INT64).call("subtract", 1))
        return months.call("floor_divide", _MONTHS_IN_PERIOD[name])
    if name == "W-SUN":
        return seconds.call("add", 10 * _DAY).call("floor_divide", 7 * _DAY)
    require(name in _SECONDS_IN_PERIOD, f"periods of {name} are not supported")
    return seconds.call("floor_divide", _SECONDS_IN_PERIOD[name])


@_time_method(DatetimeProperties, "day_name", "month_name")
def _name(name: str, time: Value) -> Value:
    is_day = name == "day_name"
    in_order = pd.date_range("2024-01-01", periods=7 if is_day else 12, freq="D" if is_day else "MS")  # from a Monday
    position = _calendar("weekday" if is_day else "month", time).cast(INT32).call("subtract", 1)
    return position.call("choose", *(literal(word, TEXT) for word in getattr(in_order, name)()), dtype=TEXT)


def fixed_ticks(freq: Any, dtype: Dtype) -> int:
    """The length of a frequency that does not follow the calendar."""
    require(isinstance(freq, str | pd.Timedelta | pd.offsets.Tick), "the frequency is not text")
    ticks, rest = divmod(pd.tseries.frequencies.to_offset(freq).nanos * per_second(dtype), 10**9)
    require(ticks > 0 and not rest, "the frequency is not a whole number of the unit")
    return int(ticks)


@_time_method(DatetimeProperties, "normalize", "floor", "ceil", "round")
def _floor(name: str, time: Value, freq: Any = "D") -> Value:
    require(str(getattr(time.dtype, "tz", "UTC")) == "UTC", "the result may not exist in the time zone")
    ticks, length = wall_clock(time), fixed_ticks(freq, time.dtype)
    rest = ticks.call("modulo", length)
    floor = ticks.call("subtract", rest)
    if name not in ("ceil", "round"):
        return floor
    is_odd = ticks.call("floor_divide", length).call("modulo", 2)
    goes_up = rest.test("gt", 0) if name == "ceil" else rest.call("multiply", 2).call("add", is_odd).test("gt", length)
    return floor.call("add", length).where(goes_up, floor)


@_time_method(DatetimeProperties, "tz_convert", "tz_localize")
def _rezone(name: str, time: Value, tz: Any) -> Value:
    if name == "tz_convert" or (type(tz) is str and tz == "UTC"):
        return time
    require(tz is None, "a wall clock may be ambiguous")
    return wall_clock(time)


@_time_method(DatetimeProperties, "strftime")
def _format(_: str, time: Value, date_format: str) -> Value:
    require(type(date_format) is str, "the format is not text")
    numbers = _NAMES.sub("%d", date_format) if locale.setlocale(locale.LC_TIME) == "C" else date_format
    require(_WRITTEN_FORMAT.fullmatch(numbers), "the format is not of plain numbers and English names")
    return _instant(time).call("strftime", literal(date_format, TEXT), dtype=TEXT)


@_time_method(TimedeltaProperties, "days", "seconds", "total_seconds")
def _duration(name: str, duration: Value) -> Value:
    ticks, second = duration.named(INT64), per_second(duration.dtype)
    if name == "total_seconds":
        return ticks.cast(FLOAT64).call("divide", second)
    seconds = ticks.call("floor_divide", second)
    return seconds.call("floor_divide" if name == "days" else "modulo", _DAY)
