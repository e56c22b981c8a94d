import datetime as dt

import polars as pl
import pytest
from polars import col as c

START = dt.date(1969, 11, 20)
DAYS = pl.LazyFrame({"day": [START + dt.timedelta(at) for at in range(80)] + [None]}).with_columns(
    other=c("day").reverse(), count=(pl.int_range(pl.len()) * 7 % 41 - 20).shift()
)
# A run over a weekend, a repeat, and days on both sides of 1970.
HOLIDAYS = [START + dt.timedelta(at) for at in (44, 7, 8, 9, 10, 11, 12, 7, 42, 60)]
every_calendar = pytest.mark.parametrize(
    "calendar",
    [
        {},
        {"holidays": HOLIDAYS},
        {"holidays": HOLIDAYS, "week_mask": [False, True, False, False, True, True, True]},
        {"holidays": HOLIDAYS, "week_mask": [False] * 6 + [True]},
    ],
)


@every_calendar
def test_telling_and_counting(check, calendar):
    check(DAYS.select(c("day").dt.is_business_day(**calendar), n=pl.business_day_count("day", "other", **calendar)))


@every_calendar
@pytest.mark.parametrize("roll", ["forward", "backward"])
def test_adding(check, calendar, roll):
    counts = {"none": 0, "one": 1, "back": -1, "each": c("count")}
    check(DAYS.select(**{name: c("day").dt.add_business_days(n, roll=roll, **calendar) for name, n in counts.items()}))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/New_York"])
def test_a_time_keeps_its_wall_clock(check, zone):
    times = pl.datetime_range(dt.datetime(2024, 3, 6), dt.datetime(2024, 3, 13), "5h", time_zone=zone, eager=True)
    moved = c("time").dt.add_business_days(2, roll="forward")
    check(pl.LazyFrame({"time": times}).select(moved, is_open=c("time").dt.is_business_day()))


def test_a_start_that_is_no_business_day_fails(check, engine):
    with pytest.raises(pl.exceptions.ComputeError, match="not a business date"):
        DAYS.select(c("day").dt.add_business_days(1)).collect(engine=engine)
    check(DAYS.filter(c("day").dt.is_business_day()).select(c("day").dt.add_business_days(1)))


def test_calendars_are_told_apart_in_plans_of_files(check, tmp_path):
    DAYS.sink_parquet(tmp_path / "days.parquet")
    for calendar in ({}, {"holidays": HOLIDAYS}, {"holidays": HOLIDAYS[:2]}, {"week_mask": [True] * 7}):
        check(pl.scan_parquet(tmp_path / "days.parquet").filter(c("day").dt.is_business_day(**calendar)))


def test_holidays_for_each_row_are_declined(check_declined):
    check_declined(DAYS.select(c("day").dt.is_business_day(holidays=pl.concat_list("other"))), "holidays")
