"""Work that has no key, or one key for most rows, still stays spread over the workers."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import headrace as hr
from headrace.dask._core import Lane
from headrace.dask._crews import LocalCrew

c = pl.col
ROWS = 24_000
CARRIED = [
    c("n").cum_sum(),
    c("x").cum_sum(reverse=True),
    c("x").cum_max(),
    c("odd").cum_sum(),
    c("odd").cum_min(),
    c("rare").cum_count(),
    c("rare").cum_min(reverse=True),
    c("rare").forward_fill(),
    c("rare").backward_fill(),
    c("rare").cast(pl.String).forward_fill(),
    c("rare").interpolate(),
    c("n").cast(pl.Decimal(12, 2)).cum_sum(),
    c("n").cast(pl.Int8, strict=False).cum_max(),
    c("n").rle_id(),
]
ROLLED = [
    c("n").shift(3),
    c("n").cast(pl.String).shift(-70),
    c("x").diff(),
    c("x").rolling_std(50),
    c("x").rolling_median(7, center=True),
    c("x").rolling_sum(3, weights=[1.0, 2.0, 4.0]),
    c("rare").forward_fill(limit=40),
    c("n").rolling_sum_by("time", "90m"),
    c("n").rolling_max_by("time", "1d", closed="both"),
    c("n").sum().rolling("time", period="2h", offset="-30m"),
]


@pytest.fixture(scope="module")
def spread(make_engine):
    crew = LocalCrew(4)
    return lambda **options: make_engine(scheduler=crew, **options)


@pytest.fixture(scope="module")
def ticks(tmp_path_factory):
    random, path = np.random.default_rng(1), tmp_path_factory.mktemp("ticks") / "ticks.parquet"
    frame = pl.DataFrame({"i": range(ROWS), "n": random.integers(-99, 200, ROWS), "x": random.normal(size=ROWS)})
    frame.with_columns(
        time=dt.datetime(2024, 1, 1) + pl.duration(minutes=pl.Series(random.integers(0, 9, ROWS).cumsum())),
        rare=pl.when(c("i").is_in([7000, 11_990, 19_000])).then(c("x")),
        odd=pl.when(c("i") == 9000).then(float("inf")).when(c("i") == 20_000).then(float("nan")).otherwise("x"),
    ).write_parquet(path, row_group_size=1000)
    return pl.scan_parquet(path)


# The second leaves one worker no rows, and the next only a few.
@pytest.mark.parametrize("kept", [True, ~c("i").is_between(5000, 17_990)], ids=["even", "with a gap"])
@pytest.mark.parametrize("expression", CARRIED + ROLLED, ids=str)
def test_a_window_with_no_key_moves_few_rows(check, spread, ticks, expression, kept):
    query, engine = ticks.filter(kept).with_columns(result=expression), spread()
    check(query, engine=engine)
    assert "gather on one" not in engine.explain(query)
    if "_by" not in str(expression) and "String" not in str(expression):  # those sort, or fetch text by a join
        query.select(c("result").count(), c("x").max()).collect(engine=engine)
        assert engine.last_run.bytes_shuffled < ROWS


def test_windows_of_several_kinds_and_orders_share_a_query(check, spread, ticks):
    ordered = c("x").cum_sum().over(order_by="n"), c("i").shift().over(order_by="n", descending=True)
    results = (each.alias(str(number)) for number, each in enumerate((*CARRIED, *ROLLED, *ordered)))
    check(ticks.select(results), engine=spread())


@pytest.mark.parametrize("period", ["1mo", "3h"])
def test_a_period_over_unsorted_times(check, spread, ticks, period):
    check(ticks.sort("x").select(c("n").rolling_sum_by("time", period)), engine=spread())


def test_frames_that_reach_most_rows(check, spread, ticks):
    check(ticks.select(c("n").shift(ROWS - 5), c("x").rolling_max(9000)), engine=spread())


def test_an_order_that_breaks_between_two_workers_is_noticed(spread, tmp_path):
    for number in range(4):
        pl.DataFrame({"t": range(number * (ROWS - 2), number * (ROWS - 2) + ROWS)}).write_parquet(
            tmp_path / f"{number}"
        )
    with pytest.raises(hr.UnsupportedError, match="not sorted"):
        pl.scan_parquet(tmp_path / "*").rolling("t", period="3i").agg(pl.len()).collect(engine=spread())


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("strategy", ["backward", "forward", "nearest"])
@pytest.mark.parametrize("kept", [c("n") > 0, c("rare").is_not_null()], ids=["dense", "rare"])
def test_an_as_of_join_with_no_key(check, spread, ticks, kept, strategy, exact):
    hours = ticks.select("i", "n", "rare", c("time").dt.truncate("1h"))
    query = hours.join_asof(hours.filter(kept), on="time", strategy=strategy, allow_exact_matches=exact)
    check(query, engine=(engine := spread(join_strategy="shuffle")))
    assert "shuffle by range" in engine.explain(query)


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_key_that_holds_most_rows_of_a_join(check, spread, ticks, how, grouped):
    facts = ticks.select("i", "x", key=pl.when(c("n") < 170).then(5).otherwise("i"))
    names = ticks.select("n", key=c("i") // 2 * 5)
    names = names.group_by("key").agg(c("n").sum()) if grouped else names
    query, engine = facts.join(names, "key", how), spread(join_strategy="shuffle")
    check(query, ordered=False, engine=engine)
    check(
        facts.join(names, "key", how, maintain_order="left" if grouped else "left_right"),
        ordered=how not in ("right", "full"),
        engine=engine,
    )

    moved = []
    for summed in (c("key").sum(), c("key", "i", "x").sum()):
        query.select(summed).collect(engine=engine)
        moved.append(engine.last_run.bytes_shuffled)
    assert (moved[1] - moved[0] < 16 * ROWS // 4) == (how not in ("right", "full"))


def test_small_parts_come_with_the_orders(check, spread, ticks, monkeypatch):
    requests, serve = [], Lane.serve
    monkeypatch.setattr(Lane, "serve", lambda *arguments: requests.append(arguments[1]) or serve(*arguments))
    few = ticks.select(key=c("i") % 5, x="x").group_by("key").agg(c("x").max())
    query, engine = ticks.select(key=c("i") % 5).join(few, "key").select(c("x").sum()), spread()
    check(query, engine=engine)
    assert engine.last_run.bytes_shuffled > 0
    assert not [request for request in requests if b".parquet" not in request]


def test_the_most_workers(check, make_engine, ticks):
    engine = make_engine(scheduler=LocalCrew(64), join_strategy="shuffle", kernels="interpreted")
    rows = ticks.select("i", c("n").cum_sum(), key=c("i").shift(500).clip(upper_bound=2000))
    check(rows.join(ticks.select("x", key="i"), "key", "left").sort("i"), engine=engine)
    assert engine.last_run.workers == 64
