"""Measures from outside how a streamed query's peak memory grows with its input: `make peak-memory`.

The input is a file of 100 MB under many names. This process imports nothing large, since a child's peak starts from
its parent's.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

FILE_ROWS = 3_125_000  # of 32 bytes
SMALL, LARGE = 10, 100
QUERIES = ("aggregate", "batches", "csv_to_parquet")


def write(folder):
    import polars as pl

    number = pl.int_range(FILE_ROWS)
    frame = pl.select(id=number, key=number * 7919 % 1_000_003, amount=number * 3, price=number / 7)
    frame.write_parquet(folder / "0.parquet", compression="uncompressed")
    frame.with_columns(pl.col("price").round(2)).write_csv(folder / "0.csv")
    for copy in range(1, LARGE):
        for suffix in ("parquet", "csv"):
            (folder / f"{copy}.{suffix}").hardlink_to(folder / f"0.{suffix}")


def run(folder, query, copies):
    import polars as pl

    import headrace as hr

    device = os.environ.get("HEADRACE_TEST_DEVICE", "cpu")
    engine = hr.Engine(device=device, raise_on_fail=True, device_limit="256MiB", host_limit="256MiB")
    rows = pl.scan_parquet([folder / f"{copy}.parquet" for copy in range(copies)]).filter(pl.col("id") % 2 == 0)
    if query == "aggregate":
        totals = rows.group_by(pl.col("key") % 1000).agg(pl.len(), pl.col("amount", "price").sum())
        count = totals.collect(engine=engine)["len"].sum()
    elif query == "csv_to_parquet":
        lines = pl.scan_csv([folder / f"{copy}.csv" for copy in range(copies)]).filter(pl.col("id") % 2 == 0)
        lines.sink_parquet(folder / "out.pq", engine=engine)
        count = pl.scan_parquet(folder / "out.pq").select(pl.len()).collect().item()
    else:
        count = sum(batch.height for batch in rows.collect_batches(engine=engine))
    assert count == copies * FILE_ROWS // 2
    assert engine.last_run.peak_device_bytes <= 256 << 20


def peak_of(*arguments):
    child = subprocess.Popen([sys.executable, __file__, *map(str, arguments)])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{arguments} failed")
    return usage.ru_maxrss >> 10


def main():
    grew = False
    with tempfile.TemporaryDirectory() as folder:
        peak_of(folder)
        for query in QUERIES:
            small, large = (peak_of(folder, query, copies) for copies in (SMALL, LARGE))
            print(f"{query}: {small} MiB for 1 GB of input, {large} MiB for 10 GB", flush=True)
            grew |= large >= 1.5 * small
    sys.exit("The peak grew by half or more." if grew else 0)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder]:
            write(Path(folder))
        case [folder, query, copies]:
            run(Path(folder), query, int(copies))
        case _:
            main()
