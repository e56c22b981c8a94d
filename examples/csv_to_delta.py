"""Orders in CSV files, cleaned and written to a Delta table with a partition for each month.

python examples/csv_to_delta.py [orders]
"""

import datetime as dt
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars import col
from tick_bars import uniform

import headrace as hr


def write_orders(folder: Path, count: int) -> None:
    """An export in two files that overlap, with untidy countries and some prices missing."""
    orders = pl.select(order=pl.int_range(count)).with_columns(
        day=(dt.date(2024, 1, 1) + pl.duration(days=(uniform(1) * 182).cast(pl.Int64))).dt.to_string("%d/%m/%Y"),
        country=pl.lit(pl.Series(["de", " FR", "gb ", "DE"])).gather((uniform(2) * 4).cast(pl.Int8)),
        quantity=(uniform(3) * 9).cast(pl.Int64) + 1,
        price=pl.when(uniform(4) > 0.01).then((uniform(5) * 80).round(2)),
    )
    orders.head(count * 3 // 5).write_csv(folder / "first.csv")
    orders.tail(count * 3 // 5).write_csv(folder / "second.csv")


def cleaned(folder: Path) -> pl.LazyFrame:
    return (
        pl.scan_csv(folder / "*.csv")
        .drop_nulls("price")
        .unique("order")
        .with_columns(col("day").str.to_date("%d/%m/%Y"), col("country").str.strip_chars().str.to_uppercase())
        .with_columns(revenue=col("price") * col("quantity"), month=col("day").dt.to_string("%Y-%m"))
    )


if __name__ == "__main__":
    engine = hr.Engine()
    with tempfile.TemporaryDirectory() as name:
        write_orders(Path(name), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
        cleaned(Path(name)).sink_delta(f"{name}/orders", delta_write_options={"partition_by": "month"}, engine=engine)
        if run := engine.last_run:
            print(f"{run.seconds:.3f} s on {run.device or 'Polars'}")
        months = pl.scan_delta(f"{name}/orders").group_by("month").agg(pl.len(), col("revenue").sum()).sort("month")
        print(months.collect(engine=engine))
