"""The join suite: one left table against a small, a medium and an equally large right table."""

from pathlib import Path
from typing import Literal

import polars as pl
from polars import col

from ._data import Compression, generate_rows, label, random_amount, random_below, table_files
from ._suite import Query, Suite, Tables

_LARGE_PRIME = 2_654_435_761  # multiplying by it, modulo any smaller number, shuffles the numbers below that


def suite(data: Path, rows: int, compression: Compression = "snappy") -> Suite:
    """Generates under `data` whatever is not there yet. Right keys are unique, and nine left rows in ten match."""
    sizes = {"small": max(10, rows // 1_000_000), "medium": max(10, rows // 1000), "large": rows}

    def tables_of(numbers: pl.LazyFrame) -> Tables:
        def shuffled(size: int) -> pl.Expr:
            return (col("row") * pl.lit(_LARGE_PRIME, dtype=pl.UInt64) % size + size // 10).cast(pl.Int32)

        tables = {
            name: numbers.filter(col("row") < size).select(shuffled(size).alias(f"{name}_key"), weight=random_amount(1))
            for name, size in sizes.items()
        }
        tables["events"] = numbers.select(
            *(random_below(size, seed).alias(f"{name}_key") for seed, (name, size) in enumerate(sizes.items(), 2)),
            amount=random_amount(5),
        )
        for name in ("events", "medium"):
            tables[name] = tables[name].with_columns(medium_text=label(col("medium_key"), 7))
        return tables

    folder = data / f"join-{rows}-{compression}"
    generate_rows(folder, rows, compression, tables_of)
    return Suite(
        f"Joins on {rows:,} rows, {compression}",
        table_files(folder, ["events", *sizes]),
        dict(enumerate(_queries(), start=1)),
        {"suite": "join", "rows": rows, "compression": compression},
    )


def _joined(right: str, key: str, how: Literal["inner", "left"]) -> Query:
    def body(tables: Tables) -> pl.LazyFrame:
        return tables["events"].join(tables[right], on=key, how=how).select(key, "amount", "weight")

    sql = f"SELECT {key}, amount, weight FROM events {how} JOIN {right} USING ({key})"
    return Query(body, sql, about=f"{how} on {key}")


def _summed(join: Query) -> Query:
    def body(tables: Tables) -> pl.LazyFrame:
        return join.body(tables).select(pl.len(), (col("amount") * col("weight")).sum())

    sql = f"SELECT count(*), coalesce(sum(amount * weight), 0) FROM ({join.sql})"
    return Query(body, sql, about=f"{join.about}, summed")


def _queries() -> list[Query]:
    joins = [
        _joined("small", "small_key", "inner"),
        _joined("medium", "medium_key", "inner"),
        _joined("medium", "medium_key", "left"),
        _joined("medium", "medium_text", "inner"),
        _joined("large", "large_key", "inner"),
    ]
    return [*map(_summed, joins), *joins]
