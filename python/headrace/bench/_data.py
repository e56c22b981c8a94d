"""Generates data sets part by part, and reuses them.

A data set is a folder of parts, and a part is a folder with a Parquet file for each table. A part gets its name only
when it is whole, so an interrupted run loses just the parts that it was writing.
"""

import fcntl
import glob
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import polars as pl

from ._progress import steps
from ._suite import Tables

Compression = Literal["snappy", "zstd"]

_CORES_PER_PART = 4  # writing a part is parallel too, but has serial stretches that other parts fill
_ROWS_PER_PART = 10_000_000


def usable_cores() -> int:
    """Polars counts them by affinity and by the control group's quota."""
    return pl.thread_pool_size()


def table_files(folder: Path, tables: Iterable[str]) -> dict[str, str]:
    return {table: f"{glob.escape(str(folder.resolve()))}/part-*/{table}.parquet" for table in tables}


def part_folder(folder: Path, index: int) -> Path:
    return folder / f"part-{index:04}"


def generate(folder: Path, parts: int, write_part: Callable[[int, Path], None]) -> None:
    """Calls `write_part(index, empty_folder)` for each part that `folder` lacks."""

    def missing() -> list[int]:
        return [index for index in range(parts) if not part_folder(folder, index).exists()]

    def write(index: int) -> None:
        unfinished = folder / f"unfinished-{index:04}"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        write_part(index, unfinished)
        unfinished.rename(part_folder(folder, index))

    if not missing():
        return
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        indices = missing()
        with (
            steps(f"Generating {folder}", len(indices)) as advance,
            ThreadPoolExecutor(max(1, usable_cores() // _CORES_PER_PART)) as pool,
        ):
            for index, _ in zip(indices, pool.map(write, indices), strict=True):
                advance(f"{index + 1}/{parts}")


def generate_rows(
    folder: Path, rows: int, compression: Compression, tables_of: Callable[[pl.LazyFrame], Tables]
) -> None:
    """Writes the tables that `tables_of` computes from a run of row numbers, which it gets as the column "row"."""

    def write_part(index: int, part: Path) -> None:
        start = index * _ROWS_PER_PART
        numbers = pl.select(row=pl.int_range(start, min(start + _ROWS_PER_PART, rows), dtype=pl.UInt64))
        for name, table in tables_of(numbers.lazy()).items():
            table.sink_parquet(part / f"{name}.parquet", compression=compression, engine="streaming")

    generate(folder, -(-rows // _ROWS_PER_PART), write_part)


def random_below(bound: int, seed: int) -> pl.Expr:
    """A uniform Int32 for each row number, by SplitMix64. Polars' own hash may change between its releases."""

    def constant(value: int) -> pl.Expr:
        return pl.lit(value, dtype=pl.UInt64)

    state = (pl.col("row") + constant(seed << 40)) * constant(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state // constant(1 << shift))) * constant(factor)
    return (state // constant(1 << 32) * constant(bound) // constant(1 << 32)).cast(pl.Int32)


def random_amount(seed: int) -> pl.Expr:
    return random_below(100_000_000, seed) / 1e6


def label(number: pl.Expr, digits: int) -> pl.Expr:
    return "id" + number.cast(pl.String).str.zfill(digits)
