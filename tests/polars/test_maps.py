"""Polars' Map type."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars import col

pytestmark = pytest.mark.skipif(not hasattr(pl, "Map"), reason="this Polars has no maps")

ENTRIES = [[("a", 1), ("a long key, held apart", None), ("a", 3)], None, [], [("b", 4)]]
TABLE = pa.table({"key": ["a", "a", None, "c"], "tags": pa.array(ENTRIES, pa.map_(pa.string(), pa.int64()))})


@pytest.fixture(params=["file", "memory"])
def tagged(request, tmp_path):
    pq.write_table(TABLE, tmp_path / "maps.parquet")
    scan = pl.scan_parquet(tmp_path / "maps.parquet")
    return scan if request.param == "file" else scan.collect().lazy()


def test_maps_move_as_they_are(check, engine, tagged):
    check(tagged.reverse().with_columns(inside=pl.struct("tags"), before=col("tags").shift()))
    assert engine.last_run.rows_read_by_polars == 0
    check(tagged.group_by("key", maintain_order=True).agg("tags", last=col("tags").last()))


def test_functions(check, tagged):
    tags = col("tags").map
    check(tagged.select(tags.len(), keys=tags.keys(), values=tags.values(), entries=tags.entries()))
    check(tagged.select(tags.get("a"), by_row=tags.get(col("key")), has=tags.contains_key(col("key"))))


def test_making_a_map(check, tagged):
    entries = col("tags").map.entries()
    check(tagged.select(pl.concat_list(entries, entries.list.reverse()).list.to_map()))
