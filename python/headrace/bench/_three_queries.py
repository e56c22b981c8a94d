"""The program that `headrace bench script` times: ENGINE FILES FOLDER. It leaves its answers in the folder."""

import sys
from typing import Any

import polars as pl
from polars import col

if __name__ == "__main__":
    name, files, folder = sys.argv[1:]
    engine: Any = __import__("headrace").Engine() if name == "headrace" else "auto"
    items, revenue = pl.scan_parquet(files), col("l_extendedprice") * (1 - col("l_discount"))
    late = items.filter(col("l_receiptdate") > col("l_commitdate"))
    for number, query in enumerate(
        [
            items.group_by("l_shipmode", "l_returnflag").agg(revenue.sum(), col("l_quantity").mean(), pl.len()),
            late.group_by("l_suppkey").agg(revenue.sum(), pl.len()).sort("len", "l_suppkey").tail(10),
            items.group_by(col("l_shipdate").dt.truncate("1mo")).agg(col("l_partkey").n_unique()),
        ]
    ):
        query.collect(engine=engine).write_ipc(f"{folder}/{number}")
