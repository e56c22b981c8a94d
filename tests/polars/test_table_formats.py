"""Delta and Iceberg tables, whose files Polars finds on its own threads while it plans."""

import functools

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from headrace.polars import _versions

c = pl.col
SALES = pl.select(id=pl.int_range(300), shop=pl.format("shop {}", pl.int_range(300) % 3))


def check_table(check, scan, rows):
    assert check(scan.sort("id")).height == rows
    check(scan.filter(c("id") > 150, shop="shop 1").select("id"), ordered=False)
    check(scan.group_by("shop").agg(c("id").sum()), ordered=False)
    check(scan.select(pl.len()))


def check_lenient(engine, query, ordered=True):
    assert_frame_equal(got := query.collect(engine=engine), query.collect(), check_row_order=ordered)
    return got


def test_delta(check, tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for part in SALES.iter_slices(200):
        part.write_delta(tmp_path, mode="append", delta_write_options={"partition_by": ["shop"]})
    check_table(check, pl.scan_delta(tmp_path), 300)
    deltalake.DeltaTable(tmp_path).delete("id < 10")
    check_table(check, pl.scan_delta(tmp_path), 290)
    check_table(check, pl.scan_delta(tmp_path, version=0), 200)


def test_iceberg(check, make_engine, tmp_path):
    if not _versions.POLARS_2:  # it does not show engines these scans
        check = functools.partial(check_lenient, make_engine(raise_on_fail=False))
    catalog = pytest.importorskip("pyiceberg.catalog.sql").SqlCatalog(
        "test", uri=f"sqlite:///{tmp_path}/catalog", warehouse=tmp_path.as_uri()
    )
    catalog.create_namespace("all")
    table = catalog.create_table("all.sales", SALES.rename({"shop": "store"}).to_arrow().schema)
    table.append(SALES.head(200).rename({"shop": "store"}).to_arrow())
    with table.update_schema() as update:
        update.rename_column("store", "shop")
    table.append(SALES.tail(100).to_arrow())
    check_table(check, pl.scan_iceberg(table), 300)
    table.delete("id < 10")
    check_table(check, pl.scan_iceberg(table), 290)
