"""A repeated query reuses its translation, and no other query does."""

import datetime as dt

import polars as pl
import pytest

from headrace.polars import _prepared, _survey
from headrace.polars._query import Query

c = pl.col
FRAME = pl.DataFrame({"id": [4, 2, 7, 1, 8], "k": [1, None, 2, 1, 2], "x": [0.5, -1.0, 2.0, None, 2.0]})


@pytest.fixture
def scan(tmp_path):
    FRAME.write_parquet(tmp_path / "0.parquet")
    return lambda **options: pl.scan_parquet(tmp_path / "*.parquet", **options)


def _plan(query):
    with _prepared.prepare(Query(query, pl.QueryOptFlags())) as plan:
        return plan


def test_a_query_that_is_built_again_is_not_translated_again(scan):
    def build():
        shared = scan().filter(c("id").is_in([1, 2, 7])).group_by("k").agg(c("x").sum())
        return shared.join(shared, left_on="k", right_on=c("k") + 1).sort("x").head(2)

    assert _plan(build()) is _plan(build())


def test_plans_that_differ_in_one_detail_are_kept_apart(scan):
    rows, nanoseconds = scan(), pl.Datetime("ns")
    queries = [
        *(rows.select(1 / (c("x") * zero)) for zero in (0.0, -0.0)),
        *(rows.select(pl.lit(value)) for value in (1, 1.0, True, "1", None, dt.date(1970, 1, 2))),
        *(rows.select(c("id").cast(dtype)) for dtype in (pl.Decimal(9, 1), pl.Decimal(9, 2), nanoseconds)),
        *(rows.filter(c("id").is_in(range(start, start + 1000))) for start in (1, 2)),
        *(rows.select((c("id") + 1).alias(name)) for name in "ab"),
        *(rows.sort("k", descending=down, nulls_last=last) for down in (False, True) for last in (False, True)),
        *(rows.sort("k").head(count) for count in (1, 2)),
        *(rows.slice(offset, 2) for offset in (1, 2)),
        *(rows.filter(c("id") > 1).slice(offset, 2) for offset in (1, 2)),
        *(rows.unique("k", keep=keep) for keep in ("first", "last")),
        *(rows.group_by("k", maintain_order=kept).agg(c("x").std(ddof)) for kept in (False, True) for ddof in (0, 1)),
        *(rows.join(rows, on="k", how=how, nulls_equal=same) for how in ("inner", "left") for same in (False, True)),
        *(rows.join(rows, on="k").filter(c("id") < c(other)) for other in ("id_right", "x_right")),
        *(rows.select(c("id").cast(pl.String).str.to_integer(dtype=dtype)) for dtype in (pl.Int8, pl.Int16)),
        *(scan(row_index_name="row", row_index_offset=first) for first in (0, 1)),
    ]
    plans = [_plan(query) for query in queries]
    assert len(set(plans)) == len(queries)


def test_changes_to_the_files_are_seen(check, scan, tmp_path):
    check(scan().filter(c("id") > 1))
    FRAME.reverse().write_parquet(tmp_path / "0.parquet")
    check(scan().filter(c("id") > 1))
    FRAME.cast({"k": pl.Int8}).write_parquet(tmp_path / "0.parquet")
    check(scan().filter(c("id") > 1))
    FRAME.cast({"k": pl.Int8}).write_parquet(tmp_path / "1.parquet")
    check(scan().filter(c("id") > 1))


def test_what_the_views_hide_is_checked_every_time(check, check_declined, scan):
    check(scan().join(scan(), on="k"), ordered=False)
    check_declined(scan().join(scan(), on="k", validate="1:1"), "validate")


def test_a_query_that_has_run_is_not_optimised_again(check, scan, monkeypatch):
    monkeypatch.setattr(_survey, "_TABLE_FORMATS", ())  # other tests import them
    check(scan().filter(c("id") > 1))
    monkeypatch.setattr(Query, "_visit", lambda _: pytest.fail("optimised"))
    check(scan().filter(c("id") > 1))


def test_no_answer_comes_from_the_statistics_of_an_earlier_file(check, scan, tmp_path):
    for frame in (FRAME.head(1), FRAME, FRAME.clear(), FRAME.with_columns(c("id") + 9)):
        frame.write_parquet(tmp_path / "0.parquet")
        check(scan().select(pl.len(), c("id").max(), c("k").null_count()))
        check(scan().filter(c("id") > 9))
        check(scan().tail(2))


def _above_threshold(query, _):
    return query.filter(c("id") > _above_threshold.threshold)


def test_a_function_that_builds_part_of_the_query_is_heeded_every_time(check, scan):
    for _above_threshold.threshold in (1, 5):
        check(scan().pipe_with_schema(_above_threshold))


def test_in_memory_frames_are_not_kept():
    assert not _plan(FRAME.lazy().filter(c("id") > 1)).builder.close.alive
