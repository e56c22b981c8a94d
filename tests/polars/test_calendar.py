from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
from polars.exceptions import ComputeError

from scalar_samples import UNITS, assert_both_raise, pairs, select, temporals, x, y

DATE_FIELDS = ["millennium", "century", "year", "iso_year", "is_leap_year", "quarter", "month", "days_in_month"]
DATE_FIELDS += ["week", "weekday", "day", "ordinal_day"]
CLOCK_FIELDS = ["hour", "minute", "second", "millisecond", "microsecond", "nanosecond"]
TOTALS = [f"total_{unit}s" for unit in ("day", *CLOCK_FIELDS)]
PERIODS = ["1d", "3d", "1w", "2w", "1mo", "5mo", "1q", "1y", "7y", "5h", "15m", "1h30m", "7ms"]
INSTANTS = [pl.Date, *(pl.Datetime(unit) for unit in UNITS), pl.Datetime("us", "UTC")]
PER_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
every_instant = pytest.mark.parametrize("dtype", INSTANTS, ids=str)


def instants(dtype, days=(*range(-800, 800), *range(-25_600, -25_400), *range(10_900, 11_100), -90_000, 90_000)):
    """Runs of days around 1900, 1970 and 2000, at midnight, just before it, and in between."""
    if dtype == pl.Date:
        return temporals(days, dtype)
    length = PER_DAY[dtype.time_unit]
    return temporals([day * length + part for day in days for part in (0, -1, day * 7_919_000_003 % length)], dtype)


def durations(unit):
    return temporals(
        [0, 1, -1, 1500, -1500, PER_DAY[unit], -PER_DAY[unit] - 1, 45 * PER_DAY[unit] + 7], pl.Duration(unit)
    )


def fields(names):
    return [getattr(x.dt, name)() for name in names]


@every_instant
def test_fields(check, dtype):
    exprs = fields([*DATE_FIELDS, "date", "month_start", "month_end"])
    exprs += [x.dt.epoch(unit) for unit in ("s", *UNITS)] + [x.dt.combine(time(1, 2, 3, 456_789), "ms")]
    exprs += [x.dt.replace(day=28), x.dt.replace(year=2024, month=1)]
    if dtype != pl.Date:
        exprs += fields([*CLOCK_FIELDS, "time"]) + [x.dt.cast_time_unit(unit) for unit in UNITS]
        exprs += [x.dt.replace(hour=x.dt.month(), microsecond=5), x.dt.second(fractional=True)]
        exprs += [x.dt.replace_time_zone(None), x.dt.replace_time_zone("UTC"), x.dt.convert_time_zone("Asia/Tokyo")]
    check(select(instants(dtype), exprs), exact=True)


@pytest.mark.parametrize("dtype", INSTANTS[:2], ids=str)
def test_fields_far_from_today(check, dtype):
    days = [95_026_236, 95_026_237, -96_465_292, -96_465_293, 2**31 - 1, -(2**31), -719_528, -719_529, -719_163]
    exprs = fields(DATE_FIELDS if dtype == pl.Date else DATE_FIELDS + CLOCK_FIELDS)
    check(select(instants(dtype, [*days, *range(-96_000_000, 95_000_000, 99_991)]), exprs))


def test_fields_of_times(check):
    values = temporals([0, 999, 3_723_456_789_012, PER_DAY["ns"] - 1], pl.Time)
    check(select(pairs(values, values), [*fields(CLOCK_FIELDS), x - y, x < time(1)]))


@every_instant
def test_truncate_and_round(check, dtype):
    exprs = [snap(period) for snap in (x.dt.truncate, x.dt.round) for period in PERIODS]
    check(select(instants(dtype), exprs))


@every_instant
def test_offset_by(check, dtype):
    offsets = ["1d", "2w", "1mo", "13mo", "1y1q", "1mo3d5h", "36h", "1500ns", "0d"]
    check(select(instants(dtype), [x.dt.offset_by(sign + offset) for offset in offsets for sign in ("", "-")]))


@every_instant
def test_arithmetic_across_units(check, dtype):
    frame = pairs(instants(dtype, [-400, 0, 19_000]), durations("ns"))
    spans = [y.dt.cast_time_unit(unit) for unit in UNITS]
    exprs = [moved for span in spans for moved in (x + span, span + x, x - span)]
    exprs += [x + timedelta(days=45), x - (x + y), x.clip(x + y), x < x + spans[0]]
    if getattr(dtype, "time_zone", None) is None:
        exprs += [x - date(2000, 1, 1), datetime(2000, 1, 1, 5) - x, x >= date(1970, 1, 1), x < datetime(1970, 1, 1, 1)]
    check(select(frame, exprs))


@pytest.mark.parametrize("unit", UNITS)
def test_durations(check, unit):
    exprs = [x + y, x - y, x / y, x < y, -x, x.abs(), x * 3, 3 * x, x * 0.3, x / 2, x / 0, x / 0.7]
    exprs += [x / timedelta(hours=49), x.dt.cast_time_unit("ms"), *fields(TOTALS)]
    exprs += [getattr(x.dt, name)(fractional=True) for name in TOTALS]
    check(select(pairs(durations(unit), durations("us")), exprs), exact=True)


@pytest.mark.parametrize("unit", UNITS)
def test_building_from_parts(check, unit):
    frame = pairs(pl.Series([1, 2, 12, None], dtype=pl.Int8), pl.Series([1, 28, 300]))
    exprs = [pl.date(1900 + y, x, y), pl.datetime(1969, x, 1, x, y, y, y * 1001, time_unit=unit, time_zone="UTC")]
    exprs += [pl.duration(weeks=x, days=y, minutes=-5, microseconds=y * -7, nanoseconds=y * 999, time_unit=unit)]
    exprs += [pl.duration(hours=y / 7, milliseconds=x, nanoseconds=y * 33.3, time_unit=unit)]
    check(select(frame, exprs))


@pytest.mark.parametrize("expr", [pl.date(2023, 2, x), pl.datetime(2023, 1, 1, x)], ids=["date", "time"])
def test_invalid_parts_raise(engine, expr):
    assert_both_raise(engine, pl.Series([1, 29]), expr, ComputeError)


@pytest.mark.skipif(not hasattr(pl, "date_diff"), reason="this Polars lacks it")
@pytest.mark.parametrize("dtype", [*INSTANTS, pl.Datetime("us", "America/New_York")], ids=str)
def test_date_diff(check, dtype):
    ends = pl.LazyFrame({"x": instants(dtype, range(-400, 400, 3))}).with_columns(y=x.reverse().shift())
    units = ["year", "quarter", "month", "week", "day", "second", "millisecond", "nanosecond"]
    units += ["hour", "minute"] * (getattr(dtype, "time_zone", None) in (None, "UTC"))
    check(ends.select(pl.date_diff(x, y, unit).alias(unit) for unit in units))
