"""Nested columns of Parquet files."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars import col

ROWS = 5000
EVENTS = pl.select(id=pl.int_range(ROWS)).select(
    event=pl.when(col("id") % 9 > 0).then(
        pl.struct(
            kind=col("id") % 5,
            note=col("id").hash().cast(pl.String).repeat_by(4).list.join(""),
            items=pl.concat_list(pl.struct(price=col("id") % 7, code=col("id").hash(1).cast(pl.String))),
        )
    )
)
event = col("event").struct
PRICES = event["items"].list.eval(pl.element().struct["price"]).list.sum()


@pytest.fixture
def events(tmp_path):
    EVENTS.write_parquet(tmp_path / "events.parquet", row_group_size=2000)
    return pl.scan_parquet(tmp_path / "events.parquet")


@pytest.mark.parametrize("part", [event["kind"], PRICES, col("event").is_null()], ids=range(3))
def test_only_the_fields_that_are_used_are_read(check, make_engine, events, part):
    engine = make_engine(cache=False)
    check(events, engine=engine)
    whole = engine.last_run.bytes_read
    check(events.select(part), engine=engine)
    assert engine.last_run.bytes_read < whole / 10


def test_cached_fields_are_read_with_others(check, make_engine, events):
    engine = make_engine(cache=True)
    for query in (events.select(PRICES), events.select(event["note"]), events.slice(1990, 20), events, events):
        check(query, engine=engine)
    assert engine.last_run.bytes_read == 0


@pytest.mark.parametrize("is_compliant", [False, True])
def test_arrays_categories_and_nulls_as_leaves(check, engine, tmp_path, is_compliant):
    table = pa.table(
        {
            "array": pa.array([[1, None], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)),
            "labels": pa.array([["a", None], [], None], pa.list_(pa.dictionary(pa.int32(), pa.string()))),
            "nulls": pa.array([[None], None, []], pa.list_(pa.null())),
            "fields": pa.array([{"nothing": None, "x": 1}, None, {"nothing": None, "x": None}]),
        }
    )
    pq.write_table(table, tmp_path / "leaves.parquet", use_compliant_nested_type=is_compliant)
    for name in table.column_names:
        check(pl.scan_parquet(tmp_path / "leaves.parquet").select(name).reverse())
        assert engine.last_run.rows_read_by_polars == 0, name


def test_null_arrays_and_enums_as_polars_writes_them(check, engine, tmp_path):
    schema = {"array": pl.Array(pl.String, 2), "kinds": pl.List(pl.Enum(["b", "a"]))}
    pl.DataFrame([[["x", None], None, ["y", "z"]], [["a", "b"], None, []]], schema).write_parquet(
        tmp_path / "a.parquet"
    )
    check(
        pl.scan_parquet(tmp_path / "a.parquet").with_columns(
            col("array").arr.last().alias("x"), col("kinds").list.sort()
        )
    )
    assert engine.last_run.rows_read_by_polars == 0
