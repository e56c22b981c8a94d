import functools
from datetime import UTC, datetime, time, timedelta

import polars as pl
import pytest
from polars.exceptions import ComputeError

from scalar_samples import assert_both_raise, select, x

# Lord Howe moves by half an hour, São Paulo moved at midnight, and Tokyo has not moved for decades.
ZONES = ["America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo", "Asia/Tokyo"]
every_zone = pytest.mark.parametrize("zone", ZONES)


@functools.cache
def year(zone, unit="us"):
    """Every half hour of a year, and the tick before it."""
    start, end = datetime(2017, 1, 1, tzinfo=UTC), datetime(2018, 1, 1, tzinfo=UTC)
    marks = pl.datetime_range(start, end, "30m", time_unit=unit, eager=True).to_physical()
    return pl.concat([marks, marks - 1, marks.clear(1)]).cast(pl.Datetime(unit, "UTC")).dt.convert_time_zone(zone)


@pytest.mark.parametrize(("zone", "unit"), list(zip(ZONES, ["us", "ns", "ms", "us"], strict=True)))
def test_fields_follow_the_wall_clock(check, zone, unit):
    centuries = pl.datetime_range(datetime(1800, 1, 1), datetime(2200, 1, 1), "500h", time_unit=unit, eager=True)
    values = pl.concat([year(zone, unit), centuries.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)])
    names = ["year", "day", "weekday", "hour", "minute", "second", "date", "time", "base_utc_offset", "dst_offset"]
    exprs = [getattr(x.dt, name)() for name in names] + [x.dt.replace_time_zone(None), x.dt.combine(time(12))]
    exprs += [x.cast(dtype) for dtype in (pl.Date, pl.Time, pl.String)] + [x.dt.to_string("%%z %z %R%:z|%Z %s %+ %v")]
    check(select(values, [*exprs, x + timedelta(days=1), x.dt.epoch()]))


@every_zone
@pytest.mark.parametrize("period", ["15m", "2h", "1d", "1w", "1mo"])
def test_periods_across_changes(check, zone, period):
    values = year(zone)
    check(select(values, [x.dt.truncate(period), x.dt.round(period)]))
    check(select(values, [x.dt.offset_by(period), x.dt.offset_by(f"-{period}")]))


@every_zone
def test_placing_a_wall_clock(check, zone):
    policies = ("earliest", "latest", "null")
    exprs = [x.dt.replace_time_zone(zone, ambiguous=policy, non_existent="null") for policy in policies]
    by_row = x.dt.day().mod(4).replace_strict(dict(enumerate(policies)), default=None)
    exprs.append(x.dt.replace_time_zone(zone, ambiguous=by_row, non_existent="null"))
    noon = pl.datetime(x.dt.year(), x.dt.month(), x.dt.day(), 12, time_zone=zone)
    exprs += [noon.dt.month_start(), noon.dt.month_end(), noon.dt.replace(day=2)]
    exprs += [x.dt.to_string("%F 12:%M").str.to_datetime("%F %R", time_zone=zone)]
    check(select(year("UTC").dt.replace_time_zone(None), exprs))


@pytest.mark.parametrize(
    "clock", [datetime(2017, 3, 12, 2, 30), datetime(2017, 11, 5, 1, 30)], ids=["skipped", "repeated"]
)
def test_a_clock_in_doubt_raises(engine, clock):
    assert_both_raise(engine, pl.Series([clock]), x.dt.replace_time_zone(ZONES[0]), ComputeError)


def test_changing_the_zone_compiles_nothing(check_shared_kernels):
    check_shared_kernels(select(year(zone), [x.dt.hour(), x.dt.truncate("1d")]) for zone in ZONES[:2])
