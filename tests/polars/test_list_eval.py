"""list.eval and what Polars builds on it, and pl.field: expressions that its view of a plan hides."""

import polars as pl
import pytest
from polars import col as c

from nested_samples import frame, named

DATA = frame().lazy()
ITEM = pl.element()

ROW_WISE = [
    c("ints").list.eval(ITEM * 2 + 0.5),
    c("words").list.eval(ITEM.str.to_uppercase().fill_null("?")).list.eval(ITEM.str.len_chars()),
    c("records").list.eval(ITEM.struct.with_fields(twice=pl.field("n") * 2)),
    c("triple").arr.eval(ITEM > 1),
    c("bytes").list.eval(pl.when(ITEM > 0).then(ITEM.cast(pl.Int16).cast(pl.UInt8))),
    c("times").list.mean(),
    c("times").list.eval(ITEM.dt.date()).list.median(),
    c("levels").list.eval(pl.when(ITEM != "mid").then(ITEM)),
    c("deep").struct.with_fields(pl.field("inner").struct.with_fields(pl.field("n") + c("id")), pl.field("words")),
]

ACROSS_ITEMS = [
    c("words").list.unique(maintain_order=True),
    c("floats").list.reverse(),
    c("triple").arr.eval(ITEM.unique(), as_list=True).list.sort(),
    c("ints").list.filter(ITEM.gt(ITEM.min())),
    c("ints").list.n_unique(),
    c("flags").list.all(),
    c("bytes").list.eval(ITEM.sum()),
    c("matrix").list.eval(ITEM.list.eval(-ITEM)),
    c("triple").arr.eval(ITEM.rank()),
]


def test_row_wise(check):
    check(DATA.select(named(ROW_WISE)))


def test_across_items(check):
    check(DATA.select(named(ACROSS_ITEMS)))


def test_beneath_and_above_aggregates(check):
    gathered = c("n").implode().list.eval(ITEM.drop_nulls())
    check(DATA.group_by("key").agg(gathered, c("flags").list.any().sum()), ordered=False)


def test_plans_of_files_are_told_apart(check, tmp_path):
    DATA.select("id", "word").sink_parquet(tmp_path / "words.parquet")
    parts = pl.scan_parquet(tmp_path / "words.parquet").select(c("word").str.split(","))
    for suffix in ("!", "?"):
        check(parts.select(c("word").list.eval(ITEM + suffix)))


def test_a_window_of_the_items_of_each_lists_own_list(check):
    lists = pl.LazyFrame({"a": [1, 5, None], "b": [2, -7, 3]}).select(pl.concat_list("a", "b"))
    check(lists.select(c("a").list.eval(ITEM.implode().list.eval(ITEM.cum_sum()).list.max())))


def test_constants_and_python_functions_are_declined(check_declined):
    check_declined(DATA.select(c("ints").list.eval(pl.lit(1))), "constant")
    check_declined(DATA.select(c("ints").list.eval(ITEM.map_batches(lambda items: items, pl.Int64))))


@pytest.mark.parametrize(
    ("left", "right"),
    [(pl.Array(pl.Int8, 1), pl.Array(pl.Int8, 2)), (pl.List(pl.Array(pl.Int8, 1)), pl.Int8)],
)
def test_arithmetic_on_shapes_that_polars_refuses(check_declined, left, right):
    check_declined(pl.LazyFrame({"a": [None], "b": [None]}, schema={"a": left, "b": right}).select(c("a") + c("b")))
