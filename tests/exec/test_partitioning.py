"""Joins and group-bys whose state is several times the device's limit."""

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.many_rows

c = pl.col
LIMIT = 1 << 20
ROWS = 120_000


def _scattered(rows, below, seed):
    return pl.Series(np.random.default_rng(seed).integers(0, below, rows))


def _side(name, rows, seed):
    frame = pl.DataFrame({name: range(rows), "k": _scattered(rows, rows, seed)})
    return frame.with_columns(k=pl.when(c(name) % 7 > 0).then("k")).with_columns(
        label=pl.format("a key that is long, {}", "k"), part=c("k") % 3
    )


LEFT, RIGHT = _side("a", ROWS, 1).lazy(), _side("b", ROWS // 2, 2).lazy()


@pytest.fixture(scope="module")
def limited(make_engine):
    return make_engine(device_limit=LIMIT)


@pytest.fixture
def check_spilled(check, limited):
    def check_query(query, ordered=False):
        got = check(query, ordered=ordered, engine=limited)
        assert limited.last_run.bytes_spilled > 0
        assert limited.last_run.peak_device_bytes <= LIMIT
        return got

    return check_query


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_both_sides_pass_the_limit(check_spilled, how):
    check_spilled(LEFT.select("a", "k").join(RIGHT.select("b", "k"), on="k", how=how))


def test_text_and_several_keys(check_spilled):
    check_spilled(LEFT.join(RIGHT, on=["label", "part"], how="full", coalesce=True))


@pytest.mark.parametrize(("how", "order"), [("left", "left_right"), ("inner", "right_left"), ("semi", "left")])
def test_order_survives_partitioning(check_spilled, how, order):
    query = LEFT.select("a", "k").join(RIGHT.select("b", "k"), on="k", how=how, maintain_order=order)
    check_spilled(query, ordered=True)


def test_one_key_holds_half_of_one_side(check_spilled):
    skewed = LEFT.select("a", k=pl.when(c("a") % 2 == 0).then(5).otherwise("k"))
    check_spilled(skewed.join(RIGHT.select("b", k=c("b")), on="k", how="left"))


@pytest.mark.parametrize("how", ["semi", "anti"])
def test_one_key_holds_half_of_both_sides(check_spilled, how):
    left = LEFT.select("a", k=pl.when(c("a") % 2 == 0).then(None).otherwise("k"))
    right = RIGHT.select(k=pl.when(c("b") % 2 == 0).then(None).otherwise("k"))
    check_spilled(left.join(right, on="k", how=how, nulls_equal=True))


@pytest.mark.parametrize("how", ["inner", "full", "cross"])
def test_a_key_too_common_on_both_sides_is_joined_in_pieces(check, make_engine, how):
    def side(name, others):
        keys = [1] * 1500 + list(others)
        return pl.LazyFrame({"k": keys, name: range(len(keys)), f"{name}_note": "wide " * 8})

    joined = side("a", range(2, 40)).join(side("b", range(20, 60)), on=None if how == "cross" else "k", how=how)
    totals = joined.select(
        pl.len(), (c("a") * c("b")).sum(), c("b").null_count(), (c("a_note") == c("b_note")).sum().alias("same")
    )
    engine = make_engine(device_limit="256KiB")
    check(totals, engine=engine)
    assert engine.last_run.peak_device_bytes <= 256 << 10


def test_a_side_that_was_underestimated_is_not_partitioned(check, limited):
    rare = (c("a") >= 0) & (c("a") * 2 >= 0) & (c("a") % 5).is_in([0, 1, 2, 3, 4]) & (c("a") % 1 == 0)
    underestimated = LEFT.filter(rare, (c("a") + 1) % 1 == 0).select("a", "k")
    check(underestimated.join(RIGHT.select("b", "k").head(2000), on="k").select(c("a", "b").sum()), engine=limited)
    assert limited.last_run.bytes_spilled == 0


@pytest.mark.parametrize("options", [{"join_strategy": "shuffle"}, {"broadcast_limit": 1000}], ids=str)
def test_options_make_a_join_partition(check, make_engine, engine, options):
    query = LEFT.select("a", "k").join(RIGHT.select("b", "k"), on="k")
    check(query, ordered=False)
    steered = make_engine(**options)
    check(query, ordered=False, engine=steered)
    assert steered.last_run.chunks > 2 * engine.last_run.chunks
    assert "partition" in steered.explain(query)
    assert "partition" not in engine.explain(query)


@pytest.mark.parametrize("keys", [["a"], ["label", "part"]], ids="+".join)
def test_a_group_for_nearly_every_row(check_spilled, keys):
    aggregates = [pl.len(), c("k").mean(), c("k").var().alias("var"), c("label").max().alias("top")]
    check_spilled(LEFT.group_by(keys).agg(aggregates))


def test_groups_keep_their_order_and_their_ends(check_spilled):
    ends = {"first": c("a").first(), "last": c("label").last(), "odd": c("a").filter(c("a") % 2 == 1).last()}
    check_spilled(LEFT.group_by("k", maintain_order=True).agg(**ends), ordered=True)


@pytest.mark.parametrize("keep", ["first", "last", "none"])
def test_unique(check_spilled, keep):
    check_spilled(LEFT.unique("k", keep=keep, maintain_order=True), ordered=True)


def test_distinct_counts(check_spilled):
    counts = [c("label").n_unique(), c("k").filter(c("a") > 99).n_unique(), c("a").sum()]
    check_spilled(LEFT.group_by("part").agg(counts))
    check_spilled(LEFT.select(counts))


def test_a_shared_subplan(check_spilled):
    totals = LEFT.group_by("k").agg(c("a").sum()).cache()
    check_spilled(totals.join(totals.select(k=c("k") + 1, next=c("a")), on="k"))
