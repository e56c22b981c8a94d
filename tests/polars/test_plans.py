import datetime as dt
import functools

import numpy as np
import polars as pl
import pytest

from headrace.polars import _versions

c = pl.col
FRAME = pl.LazyFrame(
    {
        "id": [4, 2, 7, 1, 8, 6, 3, 5],
        "k": [1, None, 2, 1, 3, 1, None, 2],
        "s": ["b", "a", None, "b", "a string that is not inlined", "c", "a", "é"],
    }
)


def test_projections(check):
    check(FRAME.select("s", twice=c("id") * 2, one=1, text=pl.lit("x")))
    check(FRAME.with_columns(k=c("k") + c("id"), nothing=None).rename({"s": "t"}).drop("id"))
    check(FRAME.with_columns(one=1).select("one"))


def test_only_literals_give_one_row(check):
    check(FRAME.filter(c("id") < 0).select(a=1, b=pl.lit("x")))


def test_frames_without_rows_or_columns(check):
    check(FRAME.clear().with_columns(a=1))
    check(FRAME.drop("id", "k", "s"))
    check(FRAME.select(pl.len()))


def test_chunked_and_sliced_frames(check):
    frame = FRAME.collect()
    check(pl.concat([frame.slice(3), frame.slice(1, 4)], rechunk=False).lazy().filter(c("id") > 1))


def test_time_zones_and_nulls_pass_through(check):
    times = pl.Series([dt.datetime(2024, 3, 31, hour) for hour in (0, 1, 5)], dtype=pl.Datetime("ms"))
    frame = pl.LazyFrame({"at": times.dt.convert_time_zone("Europe/Paris"), "nothing": [None] * 3, "id": [3, 1, 2]})
    check(frame.sort("id"))
    check(frame.filter(c("at") > frame.collect()["at"][0]))


@pytest.mark.parametrize(
    "dtype", [pl.Categorical(pl.Categories("few", physical=pl.UInt8)), pl.Struct({}), pl.Array(pl.Int8, 0)]
)
def test_other_types_are_declined_only_when_read(check, check_declined, dtype):
    frame = pl.DataFrame({"id": [1], "other": pl.Series([None], dtype=dtype)}).lazy()
    check_declined(frame.filter(c("id") > 0), "type|struct|list")
    check(frame.select(c("id") + 1))


@pytest.mark.parametrize(
    "expr",
    [
        c("k").unique(maintain_order=True),
        c("s").unique().sort(nulls_last=True),
        c("id", "s").filter(c("k") > 1),
        c("k").drop_nulls().head(3) * 2,
        c("s").sort_by("k", "id", descending=[True, False]).tail(2),
        c("id").filter(c("id") > c("id").mean()),
        c("id").sort().head(3).sum(),
        pl.all().reverse(),
        c("k").top_k(7).sort(),
    ],
    ids=str,
)
def test_selections_that_change_the_rows(check, expr):
    check(FRAME.select(expr))


def test_sorts(check):
    check(FRAME.sort("k", "s", descending=[True, False], nulls_last=[False, True], maintain_order=True))
    check(FRAME.sort(c("id") % 3, "id", descending=True).slice(2, 3))
    check(FRAME.top_k(3, by="id"), ordered=False)
    check(FRAME.sort((c("id") - c("id").mean()).abs(), "id").tail(3))


@pytest.mark.parametrize(("offset", "length"), [(2, 3), (-3, 2), (-20, 14), (5, None), (99, 1), (0, 0)])
def test_slices(check, offset, length):
    check(FRAME.filter(c("id") > 1).slice(offset, length))


@pytest.mark.parametrize("keep", ["first", "last", "none"])
def test_unique(check, keep):
    check(FRAME.unique("k", keep=keep, maintain_order=True))
    check(FRAME.drop("id").unique(keep=keep), ordered=False)


def test_concat(check):
    both = pl.concat([FRAME.filter(c("id") > 4), FRAME])
    check(both.slice(2, 6).with_row_index("row", offset=10))
    check(both.select(pl.len()))
    check(pl.concat([FRAME, FRAME.with_columns(k=None)]))
    check(pl.concat([FRAME, FRAME.select(c("id").cast(pl.Int8), z=1.5)], how="diagonal_relaxed"))


def test_horizontal_concat(check, engine):
    short, long = FRAME.filter(c("id") > 4).select("id"), FRAME.select("s")
    check(pl.concat([short, long], how="horizontal_extend"))
    strictly = {"how": "horizontal"} | ({} if _versions.POLARS_2 else {"strict": True})
    check(pl.concat([short, FRAME.filter(c("id") < 5).select("k")], **strictly))
    with pytest.raises(pl.exceptions.ShapeError):
        pl.concat([short, long], **strictly).collect(engine=engine)


def test_unpivot(check):
    check(FRAME.with_columns(c("k").cast(pl.Int8)).unpivot(["k", "id"], index="s"), ordered=False)


def test_shared_subplan(check):
    shared = FRAME.group_by("k").agg(c("id").sum())
    check(shared.join(shared, left_on="k", right_on=c("id") % 3), ordered=False)


def test_without_polars_optimisations(engine):
    query = FRAME.with_columns(a=c("id") + 1).filter(c("a") > 3).sort("a").head(3).select("s")
    assert query.collect(engine=engine, optimizations=pl.QueryOptFlags.none()).equals(query.collect())


def test_long_chains(check):
    check(functools.reduce(lambda query, _: query.select(id=c("id") + 1), range(1000), FRAME))
    check(FRAME.select(functools.reduce(lambda expr, _: expr + c("k"), range(1000), c("id"))))


def test_nanosecond_literals_are_never_rounded(check):
    frame = pl.LazyFrame({"at": np.array([999, 1000, 1001], dtype="datetime64[ns]")})
    check(frame.filter(c("at") >= dt.datetime(1970, 1, 1, microsecond=1)))
    check(frame.filter(c("at") >= pl.lit(np.datetime64(1001, "ns"))))


@pytest.mark.parametrize("zone", [None, "Europe/London"])
def test_nanoseconds_meet_python_s_datetimes(check, tmp_path, zone):
    times = pl.Series("at", [999, 1000, 1001, 1999, 2000, 2500, None]).cast(pl.Datetime("ns", zone))
    times.to_frame().write_parquet(tmp_path / "times", row_group_size=2)
    first, second = pl.Series([1, 2]).cast(pl.Datetime("us", zone))
    at = c("at")
    tests = at < first, at <= first, at > first, at >= first, at == first, at != first
    tests += (at.is_in([first, second]),) if _versions.ALIGNS_UNITS_OF_MEMBERS else ()
    for rows in (times.to_frame().lazy(), pl.scan_parquet(tmp_path / "times")):
        for test in (*tests, at.is_between(first, second), at.is_between(first, second, "none")):
            check(rows.filter(test))


@pytest.fixture
def folder(tmp_path):
    for index, part in enumerate(FRAME.collect().iter_slices(3)):
        path = tmp_path / f"day=2024-03-0{index + 1}" / f"desk={['a', '__HIVE_DEFAULT_PARTITION__', 'c'][index]}"
        path.mkdir(parents=True)
        part.write_parquet(path / "0.parquet")
    return tmp_path


def test_scan_adds_columns(check, folder):
    scan = pl.scan_parquet(folder, row_index_name="row", row_index_offset=5, include_file_paths="path")
    check(scan)
    check(scan.slice(2, 5).filter(c("id") > 1))
    check(scan.tail(4).select("desk", "row"))
    check(scan.filter((c("desk") == "c") | (c("id") == 7)).select("s"))


def test_scan_pruned_by_partition(check, folder):
    scan = pl.scan_parquet(folder)
    check(scan.filter(c("day") > dt.date(2024, 3, 1)))
    check(scan.filter(c("day") > dt.date(2030, 1, 1)))
    check(scan.select(pl.len()))
    check(scan.filter(c("id") > 1).sort("id").head(2))


def test_scan_of_files_that_differ(check, tmp_path):
    FRAME.sink_parquet(tmp_path / "0.parquet")
    FRAME.drop("k").sink_parquet(tmp_path / "1.parquet")
    check(pl.scan_parquet(tmp_path, missing_columns="insert"))


def test_scan_of_a_file_url(check, tmp_path):
    FRAME.sink_parquet(tmp_path / "0.parquet")
    check(pl.scan_parquet(f"file://{tmp_path}/0.parquet", include_file_paths="path"))


def test_scan_with_a_given_schema(check, engine, tmp_path):
    FRAME.sink_parquet(path := tmp_path / "0.parquet")
    check(pl.scan_parquet(path, schema=FRAME.collect_schema()))
    with pytest.raises(pl.exceptions.SchemaError, match="extra column"):
        pl.scan_parquet(path, schema={"id": pl.Int64}).collect(engine=engine)


WIDE = pl.select(number=pl.int_range(20_000)).with_columns(
    text=pl.format("a text that is long enough {}", "number"), items=pl.concat_list("number", "number")
)


@pytest.mark.parametrize(
    "query",
    [
        WIDE.lazy().with_columns(twice=pl.col("number") * 2),
        WIDE.lazy().with_columns(pl.col("number").cum_sum(), other="text").select("other", "items", "number", "text"),
        WIDE.lazy().select(pl.col("number").reverse().alias("text"), number="text").rename({"text": "back"}),
        WIDE.lazy().select("items", pl.col("number").max()),
    ],
)
def test_columns_that_are_only_passed_on_stay_on_the_host(check, engine, query):
    check(query)
    assert max(engine.last_run.bytes_to_device, engine.last_run.bytes_to_host) < 10 * WIDE.height


@pytest.mark.parametrize(
    "query",
    [
        WIDE.lazy().with_columns(twice=pl.col("number") * 2).filter(pl.col("twice") > 9),
        WIDE.lazy().select(pl.col("text").reverse(), "number").with_columns(number=pl.col("number") + 1),
        WIDE.head(1).lazy().select("text", pl.lit(3).alias("three")),
    ],
)
def test_columns_whose_rows_change_do_travel(check, query):
    check(query)
