"""Categorical and Enum columns."""

import polars as pl
import pytest
from polars import col as c

from nested_samples import LEVELS, frame, named

FRAME = frame().select("id", "key", "word", "level", "other_level", "tag")
DATA = FRAME.lazy()

FUNCTIONS = [
    c("level") == "mid",
    c("level") != c("word"),
    c("level") < "high",
    c("level") >= c("other_level"),
    c("level").eq_missing(c("other_level")),
    c("level").is_between(pl.lit("mid"), pl.lit("high")),
    c("level").is_in(["low", "high"]),
    c("level").is_in(pl.Series(["mid", None], dtype=LEVELS).implode(), nulls_equal=True),
    c("level").fill_null("low"),
    c("level").to_physical(),
    c("level").cast(pl.String).str.len_bytes(),
    c("level").cast(pl.Categorical),
    c("level").cast(pl.Enum(["high", "low"]), strict=False),
    c("level").replace_strict({"low": 1, "mid": 2}, default=0),
    c("level").replace("low", "high"),
    c("word").cast(LEVELS, strict=False),
    c("word").cast(pl.Categorical),
    c("key").replace_strict({1: "low", 2: "high"}, default=None, return_dtype=LEVELS),
    pl.lit("high", LEVELS),
    pl.when(c("key") > 3).then(c("level")).otherwise(c("other_level")),
    pl.coalesce("level", "other_level"),
    c("tag") == "a",
    c("tag") > c("word"),
    c("tag").is_in(["a", "absent"]),
    c("tag").fill_null("none"),
    c("tag").cast(pl.String),
    c("tag").is_null(),
]


def test_functions(check):
    check(DATA.select(named(FUNCTIONS)))


@pytest.mark.filterwarnings("ignore:`cut` is deprecated")
def test_cut(check):
    ratio = c("key") / c("key").mod(3)
    check(
        DATA.select(
            c("key").cut([2, 5]), x=ratio.cut([2, 5], labels=list("cba"), left_closed=True, include_breaks=True)
        )
    )


def _summary(data):
    kept = data.filter(c("level") != "low").group_by("level", "tag")
    return kept.agg(low=c("other_level").min(), high=c("tag").max(), n=c("other_level").n_unique()).sort("level", "tag")


def test_an_enum_orders_by_position_and_a_categorical_by_text(check):
    check(_summary(DATA))


def test_read_from_parquet(check, tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet", row_group_size=25)
    check(_summary(pl.scan_parquet(tmp_path / "a.parquet")))


def test_files_must_agree_on_being_categorical(engine, tmp_path):
    FRAME.select("tag").write_parquet(tmp_path / "a.parquet")
    FRAME.select(tag="word").write_parquet(tmp_path / "b.parquet")
    with pytest.raises(pl.exceptions.SchemaError):
        pl.scan_parquet(tmp_path / "*.parquet").collect(engine=engine)


def test_join(check):
    check(DATA.join(DATA, on=["level", "tag"], how="left", maintain_order="left_right"))


def test_many_categories(check):
    names = [f"category {number}" for number in range(700, 0, -1)]
    data = pl.LazyFrame({"name": names[::7]}).with_columns(code=c("name").cast(pl.Enum(names)))
    check(data.sort("code", descending=True).with_columns(again=c("code").cast(pl.String)))


def test_a_strict_cast_raises(engine):
    with pytest.raises(pl.exceptions.InvalidOperationError, match="enum"):
        DATA.select(c("word").cast(LEVELS)).collect(engine=engine)


def test_unpivot(check):
    check(DATA.unpivot(["level", "other_level"], index="id"), ordered=False)
    check(DATA.unpivot(["key", "word"], index=["id", "tag"]), ordered=False)
