"""Hands large results to PyTorch and CuPy on a GPU, checks them while other queries spill, and times a matrix.

Usage: python scripts/time_sharing.py [ROWS]
"""

import statistics
import sys
import threading
import time

import cupy
import polars as pl
import torch

import headrace as hr

ROWS = int(float(sys.argv[1])) if sys.argv[1:] else 100_000_000
COLUMNS = 50
number = pl.col("number")
numbers = pl.select(number=pl.int_range(ROWS)).lazy()


def check_while_queries_spill() -> None:
    engine = hr.Engine(device="cuda", raise_on_fail=True, device_limit=32 * ROWS)
    result = numbers.select(number * 3).execute(engine=engine)
    moved = engine.last_run.bytes_to_host
    tensor = torch.from_dlpack(result["number"])
    moved += engine.last_run.bytes_to_host
    array = cupy.from_dlpack(result["number"])
    moved += engine.last_run.bytes_to_host
    spilled, checks = [], 0

    def spill() -> None:
        query = numbers.with_columns(twice=number * 2, half=number / 2).sort(-number)
        assert query.collect(engine=engine)["twice"].equals(pl.int_range(2 * ROWS - 2, -1, -2, eager=True))
        spilled.append(engine.last_run.bytes_spilled)

    (other := threading.Thread(target=spill)).start()
    while other.is_alive() or not checks:
        assert torch.equal(tensor, torch.arange(ROWS, device="cuda") * 3)
        assert (array == cupy.arange(ROWS) * 3).all()
        checks += 1
    assert spilled[0] > 0
    print(
        f"{ROWS:,} rows: {moved:,} bytes to the host; right in {checks} checks while {spilled[0] / 1e9:.1f} GB spilled"
    )


def median_seconds(work) -> float:
    def seconds() -> float:
        started = time.perf_counter()
        work()
        torch.cuda.synchronize()
        return time.perf_counter() - started

    return statistics.median(seconds() for _ in range(7))


def time_matrix(rows: int, dtype: pl.DataType) -> None:
    engine = hr.Engine(device="cuda", raise_on_fail=True)
    columns = ((number % 1000 + place).cast(dtype).alias(str(place)) for place in range(COLUMNS))
    result = numbers.head(rows).select(columns).execute(engine=engine)
    matrix = torch.from_dlpack(result.to_matrix(pl.Float32))
    last = torch.arange(rows - 1000, rows, device="cuda")[:, None] % 1000 + torch.arange(COLUMNS, device="cuda")
    assert torch.equal(matrix[-1000:], last.float())
    other = torch.empty_like(matrix)
    copy = median_seconds(lambda: other.copy_(matrix))
    made = median_seconds(lambda: torch.from_dlpack(result.to_matrix(pl.Float32)))
    print(
        f"{rows:,} x {COLUMNS} {dtype} as Float32: {made * 1e3:.1f} ms, {made / copy:.1f}x a copy's {copy * 1e3:.1f} ms"
    )


check_while_queries_spill()
time_matrix(ROWS // 10, pl.Float32)
time_matrix(ROWS // 10, pl.Float64)
time_matrix(ROWS // 2, pl.Float32)
