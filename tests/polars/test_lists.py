"""Lists and arrays: moving them, their functions, gathering them and exploding them."""

import datetime as dt

import polars as pl
import pytest
from polars import col as c

import headrace as hr
from nested_samples import LEVELS, frame, named

FRAME = frame()
DATA = FRAME.lazy()


def _for(columns, *makers):
    return [make(c(name).list) for name in columns.split() for make in makers]


PARTS = [
    *_for(
        "ints words matrix levels",
        lambda items: items.len(),
        lambda items: items.first(),
        lambda items: items.get(c("n"), null_on_oob=True),
        lambda items: items.slice(c("n").fill_null(0), 2),
        lambda items: items.tail(2),
    ),
    *_for("times tags records nulls prices", lambda items: items.last(), lambda items: items.slice(1)),
]
SUMMARIES = [
    *_for("ints bytes floats narrow flags", lambda items: items.sum(), lambda items: items.mean()),
    *_for("prices wide", lambda items: items.sum()),
    *_for("ints floats words wide times flags", lambda items: items.min(), lambda items: items.arg_max()),
    *_for("bytes floats", lambda items: items.max(), lambda items: items.arg_min(), lambda items: items.median()),
    *_for("bytes narrow", lambda items: items.std(), lambda items: items.var(ddof=0)),
]
SEARCHES = [
    c("ints").list.contains(c("n")),
    c("ints").list.contains(c("n"), nulls_equal=False),
    c("floats").list.contains(float("nan")),
    c("words").list.count_matches("a"),
    c("ints").list.count_matches(1),
    c("word").is_in(c("words")),
    c("level").is_in(c("levels")),
    c("ints") == c("ints").list.head(2),
    c("floats").ne_missing(c("floats").list.tail(3)),
    c("ints") == [1],
    c("ints").fill_null([7, 8]),
    pl.when(c("n") > 0).then(c("words")).otherwise(pl.lit(["none"])),
]
REARRANGEMENTS = [
    *_for(
        "floats words",
        lambda items: items.sort(),
        lambda items: items.sort(descending=True, nulls_last=True),
        lambda items: items.drop_nulls(),
        lambda items: items.shift(c("n")),
        lambda items: items.gather([0, -1, 3], null_on_oob=True),
        lambda items: items.gather_every(2, 1),
    ),
    c("ints").list.sort(descending=True),
    c("words").list.join("--"),
    c("words").list.join(c("word"), ignore_nulls=False),
    c("words").list.to_struct(fields=["a", "b"]),
    c("bytes").cast(pl.List(pl.Int32)),
    c("ints").cast(pl.List(pl.Float64)),
    c("levels").cast(pl.List(pl.String)),
]
MAKERS = [
    pl.concat_list("n", "key"),
    pl.concat_list("ints", "n", "bytes"),
    pl.concat_list("word", pl.lit("end")),
    pl.concat_list("record", "records"),
    pl.concat_arr("n", "key"),
    c("word").repeat_by(c("key")),
    pl.int_ranges("n", "key"),
    pl.int_ranges("key", "n", -3),
    c("word").str.split(","),
    c("word").str.split(",", inclusive=True),
    c("word").str.split(""),
    c("word").str.split(c("word").str.tail(1)),
    c("word").str.split_exact(",", 1),
    c("word").str.splitn(",", 2),
    c("word").str.splitn("", 2),
    c("word").str.extract_all(r"[a-m]+"),
    c("word").str.extract_groups(r"(?<first>\w)(,)?"),
]
_DAY = c("key").cast(pl.Date)
RANGES = [
    pl.int_ranges("key", 9, 2, dtype=pl.UInt16),
    *(pl.date_ranges(_DAY, dt.date(1970, 1, 7), "2d", closed=closed) for closed in ("both", "left", "right", "none")),
    pl.datetime_ranges(_DAY.cast(pl.Datetime), dt.datetime(1970, 1, 4), "1d5h"),
    pl.time_ranges(dt.time(0), (c("key") * 10**9).cast(pl.Time), "1500ms"),
    *(pl.linear_spaces("n", "x", "key", closed=closed) for closed in ("both", "left", "right", "none")),
    pl.linear_spaces(_DAY, dt.date(1971, 1, 1), 4, as_array=True),
    pl.linear_spaces(c("x").cast(pl.Float32), pl.lit(9, pl.Float32), 3),
]
MAPS = [
    c("ints") + 1,
    c("n") - c("bytes"),
    c("ints") // c("n"),
    c("ints") % c("ints").list.sort(),
    c("bytes") / 7,
    c("narrow") * c("narrow"),
    c("matrix") * c("x"),
    c("triple") - c("triple").arr.shift(1),
    c("ints").cast(pl.List(pl.Int8), strict=False),
    c("floats").cast(pl.List(pl.String)),
    c("words").cast(pl.List(LEVELS), strict=False),
    c("matrix").cast(pl.List(pl.List(pl.String))),
    c("records").cast(pl.List(pl.Struct({"n": pl.Int8, "s": pl.Binary})), strict=False),
    c("nulls").cast(pl.List(pl.Date)),
    c("prices").list.mean(),
    c("bytes").list.diff(),
    c("times").list.diff(2, "drop"),
    c("word").str.split(r"[,a]\s*", literal=False),
    c("word").str.split(r",|b", literal=False, inclusive=True),
    c("word").str.split(r",*", literal=False),
]
_TRIPLE = c("triple").arr
ARRAYS = [
    *(_TRIPLE.len(), _TRIPLE.sum(), _TRIPLE.min(), _TRIPLE.mean(), _TRIPLE.median(), _TRIPLE.std()),
    *(_TRIPLE.get(-1), _TRIPLE.contains(5), _TRIPLE.sort(), _TRIPLE.shift(1), _TRIPLE.arg_max()),
    *(_TRIPLE.to_list(), _TRIPLE.to_list().list.to_array(3), _TRIPLE.to_struct(), _TRIPLE.slice(1, 2)),
]


@pytest.mark.parametrize("expressions", [PARTS, SUMMARIES, SEARCHES, REARRANGEMENTS, MAKERS, RANGES, MAPS, ARRAYS])
def test_functions(check, expressions):
    check(DATA.select(named(expressions)))


def test_every_type_survives_the_trip(check):
    check(pl.concat([FRAME.slice(3, 50), FRAME.tail(9)], rechunk=False).lazy().filter(c("id") % 3 > 0), exact=True)
    check(DATA.filter(c("id") < 0))


def test_nested_parquet_columns(check, tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet", row_group_size=50)
    check(pl.scan_parquet(tmp_path / "a.parquet").filter(c("ints").list.len() > 1, c("level") != "low"), exact=True)


def test_a_long_column_is_converted_in_parts(check):
    lists = pl.select(ints=pl.concat_list(pl.int_range(600_000), 1))
    check(lists.lazy().select(c("ints").list.tail(2)))


GATHERED = [
    c("n"),
    c("word").filter(c("n") > 2),
    c("x").sort_by("id", descending=True).head(2),
    c("level").drop_nulls().unique().sort(),
    c("ints"),
    c("record"),
    c("n").sum(),
    c("word").str.join("; "),
    c("word").str.join("", ignore_nulls=False),
    c("ints").explode(empty_as_null=True).max(),
    c("words").explode(empty_as_null=False, keep_nulls=False),
]


@pytest.mark.parametrize("chunk_bytes", [None, 1024])
def test_gathering_lists(check, make_engine, chunk_bytes):
    engine = make_engine(target_partition_size=chunk_bytes)
    check(DATA.group_by("key", maintain_order=True).agg(named(GATHERED)), engine=engine)
    check(DATA.group_by("word", "x").agg("id", "level"), ordered=False, engine=engine)
    check(DATA.select(c("word").implode(), c("n").filter(c("n") > 9).implode()), engine=engine)


def test_gathering_nothing(check):
    nothing = DATA.filter(c("id") < 0)
    check(nothing.group_by("word", "x").agg("id", "level"))
    check(nothing.select(c("word").implode(), c("n").filter(c("n") > 9).implode()))


def test_first_and_last_rows_of_groups(check):
    check(DATA.select("key", "n", "word").group_by("key", maintain_order=True).head(2))


@pytest.mark.parametrize("empty_as_null", [True, False])
@pytest.mark.parametrize("keep_nulls", [True, False])
def test_explode(check, make_engine, empty_as_null, keep_nulls):
    options = {"empty_as_null": empty_as_null, "keep_nulls": keep_nulls}
    query = DATA.select("id", "word", "ints", "records", "matrix", again=c("records").list.shift(1))
    query = query.explode("records", "again", **options).explode("ints", **options).explode("matrix", **options)
    check(query)
    check(query, engine=make_engine(target_partition_size=2048))


def test_explode_as_an_expression(check):
    check(DATA.select(c("matrix").explode(empty_as_null=True).explode(empty_as_null=False) + 1))
    check(DATA.select(c("triple").arr.explode(empty_as_null=True)))


def test_a_list_larger_than_a_chunk(check, make_engine):
    numbers = pl.LazyFrame({"n": range(20_000)}).with_columns(text=c("n").cast(pl.String).str.zfill(14))
    query = numbers.group_by(c("n") // 9000, maintain_order=True).agg("text").explode("text", empty_as_null=False)
    check(query, engine=make_engine(target_partition_size=16384))


@pytest.mark.parametrize(("descending", "nulls_last"), [(False, False), (True, False), (False, True), (True, True)])
def test_lists_as_sort_keys(check, descending, nulls_last):
    for keys in (["flags", "words", "id"], ["floats", "ints", "id"]):
        check(DATA.select(keys).sort(keys, descending=descending, nulls_last=nulls_last))


def test_lists_as_keys(check):
    check(DATA.group_by("floats", maintain_order=True).agg(c("words").n_unique(), c("ints").last()))
    check(DATA.select("id", "words").join(DATA.select("n", "words"), on="words", maintain_order="left_right"))


def test_bad_data_raises(engine):
    with pytest.raises(pl.exceptions.ComputeError, match="out of bounds"):
        DATA.select(c("ints").list.get(3)).collect(engine=engine)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="conversion"):
        DATA.select(c("ints").cast(pl.List(pl.Int8))).collect(engine=engine)


@pytest.mark.parametrize(
    "query",
    [
        DATA.explode("ints", "words", empty_as_null=True),
        DATA.select(c("levels").list.min()),
        DATA.select(c("ints") + c("bytes")),
    ],
)
def test_declined(engine, query):
    with pytest.raises(hr.UnsupportedError):
        query.collect(engine=engine)


@pytest.mark.parametrize("item", [pl.Int8, pl.Int64, pl.Float32])
def test_the_dot_product(check, item):
    pairs = pl.LazyFrame({"x": [[100, 3], [None, 2], None, [None, None]]}, schema={"x": pl.Array(item, 2)})
    check(pairs.select(pl.col("x").arr.dot("x"), other=pl.col("x").arr.dot([2, -1])))
