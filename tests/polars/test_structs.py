"""Structs: making them, their fields, and using them as keys."""

import polars as pl
import pytest
from polars import col as c

from nested_samples import frame, named

DATA = frame().lazy()

FUNCTIONS = [
    pl.struct("n", "word", "x", "level", "tag", "ints", "record", flag=c("n") > 0, none=None),
    pl.struct(a="n"),
    pl.struct(b="n"),
    c("record").struct.field("s"),
    c("deep").struct.field("inner").struct.field("n") * 2,
    c("deep").struct.field("level"),
    c("deep").struct.field("words").list.len(),
    c("record").struct.rename_fields(["a", "b"]),
    c("record").name.prefix_fields("the_"),
    c("record").struct.with_fields(n=c("x"), extra=c("word")),
    c("record").cast(pl.Struct({"n": pl.Float64, "s": pl.Binary})),
    c("record").is_null(),
    pl.struct("n", "x") * 3,
    pl.struct("n", "id") // pl.when(c("key") > 2).then(pl.struct("key", "n")),
    c("record") == c("deep").struct.field("inner"),
    c("record").eq_missing(c("deep").struct.field("inner")),
    c("record").fill_null(c("deep").struct.field("inner")),
    pl.when(c("n") > 0).then(c("record")),
    pl.struct("n", "key").is_duplicated(),
    c("id").sum().over("record"),
]


def test_functions(check):
    check(DATA.select(named(FUNCTIONS)))


def test_unnest(check):
    check(DATA.select("id", "deep", "record").unnest("deep", "record"))
    check(DATA.select("record", "n").unnest("record", separator="."))


@pytest.mark.parametrize(("descending", "nulls_last"), [(False, False), (True, False), (False, True), (True, True)])
def test_structs_as_sort_keys(check, descending, nulls_last):
    check(
        DATA.select("id", "record", "deep").sort("record", "deep", "id", descending=descending, nulls_last=nulls_last)
    )


def test_structs_as_keys(check):
    latest = pl.struct("id", "word").sort_by("x", "id").last()
    check(DATA.group_by("record", maintain_order=True).agg(pl.len(), c("deep").n_unique(), latest))
    check(DATA.select("id", "record").join(DATA.select("n", "record"), on="record", maintain_order="left_right"))
    check(DATA.select("deep").unique(maintain_order=True))


@pytest.mark.skipif(not hasattr(pl.col("s").struct, "eval"), reason="new in Polars 2.2")
def test_eval_drops_the_other_fields(check):
    made = pl.col("s").struct.eval(z=pl.lit(1))
    check(pl.LazyFrame({"s": [{"a": 1}, None, {"a": 2}]}).select(made, count=made.n_unique()))


def test_a_lenient_cast_matches_fields_by_name(check):
    frame = pl.LazyFrame({"s": [{"x": 1, "y": 300}, None]})
    for fields in ({"y": pl.Int8, "x": pl.String}, {"x": pl.Int64}, {"z": pl.Date, "y": pl.Int64}):
        check(frame.select(pl.col("s").cast(pl.Struct(fields), strict=False)))
