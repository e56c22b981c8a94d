"""The everyday suite: other formats, frames in memory, large results and sinks, on two of PDS-H's tables."""

import shutil
from functools import cache
from pathlib import Path

import polars as pl
from polars import col

from ._data import generate, part_folder, table_files
from ._pdsh import run_generator
from ._suite import Query, Suite, Tables

_DRIFTING_FILES = 8
_REVENUE = (col("l_extendedprice") * (1 - col("l_discount"))).alias("revenue")


def generated(data: Path, scale: float) -> Path:
    """Generates under `data` whatever is not there yet."""
    generate(folder := data / f"everyday-{scale:g}", 1, lambda _, part: _write_files(part, scale))
    return folder


def suite(data: Path, scale: float) -> Suite:
    folder = generated(data, scale)
    return Suite(
        f"Everyday jobs at scale {scale:g}",
        table_files(folder, ["items", "orders"]),
        dict(enumerate(_queries(part_folder(folder, 0).resolve()), start=1)),
        {"suite": "everyday", "scale": scale},
        may_fall_back=True,
    )


def _write_files(root: Path, scale: float) -> None:
    run_generator({"scale-factor": scale, "tables": "lineitem,orders", "output-dir": root / "raw"})
    floats = pl.selectors.decimal().cast(pl.Float64)
    items, orders = (pl.read_parquet(root / f"raw/{name}.parquet", glob=False) for name in ("lineitem", "orders"))
    items, orders = items.with_columns(floats), orders.with_columns(floats)
    shutil.rmtree(root / "raw")
    items.write_parquet(root / "items.parquet")
    items.write_csv(root / "items.csv")
    items.write_ipc(root / "items.arrow")
    orders.write_parquet(root / "orders.parquet")
    orders.write_ndjson(root / "orders.ndjson")
    orders.write_parquet(root / "gzip.parquet", compression="gzip", compression_level=1)
    orders.write_parquet(root / "days", partition_by="o_orderdate")
    nested = items.group_by("l_orderkey").agg(lines=pl.struct("l_partkey", "l_quantity", "l_shipmode"))
    nested.write_parquet(root / "nested.parquet")
    (root / "drift").mkdir()
    for number, part in enumerate(items.iter_slices(items.height // _DRIFTING_FILES + 1)):
        part.drop(["l_tax"] if number >= _DRIFTING_FILES // 2 else []).write_parquet(root / f"drift/{number}.parquet")


def by_mode(items: pl.LazyFrame) -> pl.LazyFrame:
    return items.group_by("l_shipmode", "l_returnflag").agg(_REVENUE.sum(), col("l_quantity").mean(), pl.len())


def by_priority(orders: pl.LazyFrame) -> pl.LazyFrame:
    return orders.group_by("o_orderpriority").agg(col("o_totalprice").sum(), col("o_custkey").n_unique())


def _joined(items: pl.LazyFrame, orders: pl.LazyFrame) -> pl.LazyFrame:
    return items.join(orders, left_on="l_orderkey", right_on="o_orderkey")


def _in_time_order(tables: Tables) -> pl.LazyFrame:
    return tables["orders"].sort("o_orderdate", "o_orderkey")


def _features(tables: Tables) -> pl.LazyFrame:
    price, keys = col("o_totalprice"), ("o_custkey", "o_clerk", "o_orderdate")
    totals = {"mean": price.mean(), "max": price.max(), "std": price.std()}
    return _in_time_order(tables).select(
        "o_orderkey",
        *(total.over(key).alias(f"{name}_{key}") for name, total in totals.items() for key in keys),
        *(price.shift(count).over("o_custkey").alias(f"lag{count}") for count in range(1, 11)),
        *(price.rolling_mean(count).over("o_clerk").alias(f"mean{count}") for count in range(2, 22)),
    )


def _word_count(tables: Tables) -> pl.LazyFrame:
    words = col("o_comment").str.to_lowercase().str.replace_all(r"[^a-z ]", "").str.split(" ")
    return tables["orders"].select(word=words).explode("word").group_by("word").len()


def _quantiles(tables: Tables) -> pl.LazyFrame:
    return tables["items"].group_by("l_suppkey").agg(col("l_extendedprice").median(), col("l_quantity").quantile(0.9))


def _queries(root: Path) -> list[Query]:
    @cache
    def held(name: str) -> pl.LazyFrame:
        return pl.read_parquet(root / f"{name}.parquet").lazy()

    def nested(_: Tables) -> pl.LazyFrame:
        lines = pl.scan_parquet(root / "nested.parquet").explode("lines").unnest("lines")
        return lines.group_by("l_shipmode").agg(col("l_quantity").sum())

    def drifting(_: Tables) -> pl.LazyFrame:
        return by_mode(pl.scan_parquet(root / "drift/*.parquet", missing_columns="insert"))

    def memory_join(_: Tables) -> pl.LazyFrame:
        return _joined(held("items"), held("orders")).group_by("o_orderpriority").agg(_REVENUE.sum())

    def copied(tables: Tables) -> pl.LazyFrame:
        return tables["items"].filter(col("l_quantity") > 5).with_columns(_REVENUE)

    by_date = ("l_shipdate", "l_orderkey", "l_linenumber")
    return [
        Query(lambda _: by_mode(pl.scan_csv(root / "items.csv")), about="csv_group"),
        Query(lambda _: by_priority(pl.scan_ndjson(root / "orders.ndjson")), about="ndjson_group"),
        Query(lambda _: by_mode(pl.scan_ipc(root / "items.arrow")), about="ipc_group"),
        Query(lambda tables: by_mode(tables["items"]), about="zstd_group"),
        Query(lambda _: by_priority(pl.scan_parquet(root / "gzip.parquet")), about="gzip_group"),
        Query(lambda _: by_priority(pl.scan_parquet(root / "days/**/*.parquet")), about="small_files"),
        Query(drifting, about="drifting_schema"),
        Query(nested, about="nested"),
        Query(lambda tables: tables["items"], about="read_all"),
        Query(lambda tables: tables["items"].head(10), about="head"),
        Query(lambda tables: tables["items"].filter(col("l_orderkey") == 1_000_003), about="point_lookup"),
        Query(lambda _: by_mode(held("items")), about="memory_group"),
        Query(lambda _: held("items").with_columns(_REVENUE), about="memory_column"),
        Query(lambda _: held("items").filter(col("l_quantity") > 25), about="memory_filter"),
        Query(memory_join, about="memory_join"),
        Query(lambda _: held("orders"), order=("o_totalprice", "o_orderkey"), about="memory_sort"),
        Query(_word_count, about="word_count"),
        Query(lambda tables: _in_time_order(tables).unique("o_custkey", keep="last"), about="dedupe"),
        Query(_features, about="features"),
        Query(_quantiles, about="quantiles"),
        Query(copied, sink="parquet", about="sink_copy"),
        Query(lambda tables: _joined(tables["items"], tables["orders"]), sink="parquet", about="sink_join"),
        Query(lambda tables: tables["items"], order=by_date, sink="parquet", about="sink_sorted"),
        Query(lambda _: pl.scan_csv(root / "items.csv"), sink="parquet", about="csv_to_parquet"),
        Query(lambda tables: tables["orders"].filter(col("o_totalprice") > 1000), sink="csv", about="sink_csv"),
    ]
