"""rolling() and group_by_dynamic()."""

import datetime as dt

import polars as pl
import pytest
from polars import col as c

from tick_samples import numbered, ticks

TICKS = ticks(1500).lazy()
YEAR = ticks(1500, days=400).lazy()
LOCAL = c.ts.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
CLOSED = ("left", "right", "both", "none")

FOLDED = [
    pl.len(),
    c.qty.sum(),
    c.x.mean(),
    c.x.std(),
    c.price.min(),
    c.ts.max(),
    c.note.first(),
    c.qty.last(),
    c.x.count(),
    c.x.filter(c.qty > 10).sum(),
    (c.qty > 90).any(),
    (c.price * c.card).sum() / c.price.count().clip(1),
]
COPIED = [c.card.n_unique(), c.x.median(), c.note.max(), c.id.sort_by("price").last(), c.x.diff().sum(), c.qty]
BAR = [pl.len(), c.id.first().alias("first"), c.id.last().alias("last")]


@pytest.mark.parametrize("keys", [None, ["card", "sym"]], ids=str)
def test_rolling(check, make_engine, keys):
    query = TICKS.rolling("ts", period="25m", group_by=keys, closed="left").agg(numbered(FOLDED + COPIED))
    check(query, engine=make_engine(device_limit="1MiB" if keys else None))


@pytest.mark.parametrize("closed", CLOSED)
@pytest.mark.parametrize("offset", [None, "0m", "-10m", "-2h", "15m"])
def test_rolling_bounds(check, closed, offset):
    check(TICKS.rolling("ts", period="30m", offset=offset, closed=closed, group_by="sym").agg(BAR))


@pytest.mark.parametrize("offset", [None, "0d"])
def test_rolling_where_the_calendar_steps_back(check, offset):
    # Here the answer of Polars' in-memory engine depends on where it splits the rows among its threads.
    check(TICKS.with_columns(LOCAL).rolling("ts", period="1d", offset=offset).agg(BAR), reference="streaming")
    check(YEAR.rolling("ts", period="1mo", offset=offset).agg(BAR), reference="streaming")


def test_a_window_never_ends_before_the_previous_one(check):
    # A month after the first two times come 23:00 and 01:00 on 28 February.
    times = [dt.datetime(2023, 1, 30, 23), dt.datetime(2023, 1, 31, 1), dt.datetime(2023, 2, 28, 12)]
    query = pl.LazyFrame({"ts": times}).rolling("ts", period="1mo", offset="0d").agg(pl.len())
    assert check(query, reference="streaming")["len"].to_list() == [2, 1, 0]


def test_rolling_by_dates_and_counts(check):
    check(YEAR.with_columns(c.ts.dt.date()).rolling("ts", period="1w").agg(BAR))
    check(TICKS.with_row_index().rolling("index", period="5i").agg(BAR))


def test_rolling_expressions(check):
    exprs = [c.qty.sum().rolling("ts", period="1h"), c.card.n_unique().rolling("ts", period="10m")]
    check(TICKS.select(numbered([*exprs, exprs[0].over("sym")])))


def test_bars(check, make_engine):
    check(TICKS.group_by_dynamic("ts", every="1h").agg(BAR))
    query = TICKS.group_by_dynamic("ts", every="1h", group_by="sym").agg(numbered(FOLDED + COPIED))
    check(query, engine=make_engine(device_limit="1MiB"))


@pytest.mark.parametrize("closed", CLOSED)
@pytest.mark.parametrize(
    "options",
    [
        {"every": "15m", "label": "right"},
        {"every": "1h", "period": "20m", "offset": "-7m", "label": "datapoint"},
        {"every": "20m", "period": "1h", "offset": "5h"},
        {"every": "1h", "period": "150m", "offset": "-90m"},
        {"every": "45m", "start_by": "datapoint"},
    ],
    ids=str,
)
def test_grids(check, options, closed):
    check(TICKS.group_by_dynamic("ts", closed=closed, group_by="sym", include_boundaries=True, **options).agg(BAR))


@pytest.mark.parametrize("time", [c.ts, c.ts.dt.date(), LOCAL], ids=["naive", "date", "zoned"])
@pytest.mark.parametrize(
    "options",
    [
        {"every": "1d"},
        {"every": "1w", "start_by": "thursday"},
        {"every": "1w", "period": "10d", "closed": "right"},
        {"every": "1q", "label": "right"},
        {"every": "1mo", "period": "2mo", "offset": "14d"},
    ],
    ids=str,
)
def test_calendar_grids(check, time, options):
    check(YEAR.with_columns(time).group_by_dynamic("ts", include_boundaries=True, **options).agg(BAR))


def test_grids_across_a_change_of_clocks(check):
    local = TICKS.with_columns(LOCAL)
    check(local.group_by_dynamic("ts", every="2h", group_by="sym").agg(BAR))
    check(local.group_by_dynamic("ts", every="1d", period="6h30m", offset="9h30m").agg(BAR))


def test_grids_of_integers(check):
    check(TICKS.group_by_dynamic("id", every="7i", period="10i", offset="-2i").agg(BAR).slice(3, 50))


def test_groups_need_order_only_within_themselves(check):
    by_symbol = TICKS.sort("sym", descending=True, maintain_order=True).collect().lazy()
    check(by_symbol.group_by_dynamic("ts", every="1h", group_by="sym").agg(BAR))
    check(by_symbol.rolling("ts", period="1h", group_by="sym").agg(BAR))


@pytest.mark.parametrize("keys", [None, "sym"])
def test_bad_time_columns_are_left_to_polars(check_declined, keys):
    for time, reason in ((c.ts.reverse(), "not sorted"), (pl.when(c.id > 0).then(c.ts), "nulls")):
        rows = TICKS.with_columns(time).collect().lazy()
        check_declined(rows.group_by_dynamic("ts", every="1h", group_by=keys).agg(BAR), reason)
        check_declined(rows.rolling("ts", period="1h", group_by=keys).agg(BAR), reason)
