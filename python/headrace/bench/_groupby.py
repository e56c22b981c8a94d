"""The group-by suite: from 100 groups to one for each row, on integer and string keys."""

from pathlib import Path

import polars as pl
from polars import col

from ._data import Compression, generate_rows, label, random_amount, random_below, table_files
from ._suite import Query, Suite, Tables

_FEW = 100


def suite(data: Path, rows: int, compression: Compression = "snappy") -> Suite:
    """Generates under `data` whatever is not there yet."""
    many = max(1, rows // _FEW)

    def tables_of(numbers: pl.LazyFrame) -> Tables:
        events = numbers.select(
            text_a=label(random_below(_FEW, 1), 3),
            text_b=label(random_below(_FEW, 2), 3),
            text_many=label(random_below(many, 3), 10),
            int_a=random_below(_FEW, 4),
            int_b=random_below(_FEW, 5),
            int_many=random_below(many, 6),
            small=random_below(5, 7) + 1,
            medium=random_below(15, 8) + 1,
            amount=random_amount(9),
        )
        return {"events": events}

    folder = data / f"groupby-{rows}-{compression}"
    generate_rows(folder, rows, compression, tables_of)
    return Suite(
        f"Group-by on {rows:,} rows, {compression}",
        table_files(folder, ["events"]),
        dict(enumerate(_queries(), start=1)),
        {"suite": "groupby", "rows": rows, "compression": compression},
    )


def _grouped(about: str, keys: str, sql: str, *aggregates: pl.Expr) -> Query:
    def body(tables: Tables) -> pl.LazyFrame:
        return tables["events"].group_by(keys.split(", ")).agg(aggregates)

    return Query(body, f"SELECT {keys}, {sql} FROM events GROUP BY ALL", about=about)


def _queries() -> list[Query]:
    small, medium, amount = col("small"), col("medium"), col("amount")
    return [
        _grouped("sum by a string", "text_a", "sum(small)", small.sum()),
        _grouped("sum by two strings", "text_a, text_b", "sum(small)", small.sum()),
        _grouped("sum, mean by many strings", "text_many", "sum(small), avg(amount)", small.sum(), amount.mean()),
        _grouped(
            "means by an integer",
            "int_a",
            "avg(small), avg(medium), avg(amount)",
            col("small", "medium").mean(),
            amount.mean(),
        ),
        _grouped(
            "sums by many integers",
            "int_many",
            "sum(small), sum(medium), sum(amount)",
            small.sum(),
            medium.sum(),
            amount.sum(),
        ),
        _grouped(
            "mean, std by two integers", "int_a, int_b", "avg(medium), stddev(amount)", medium.mean(), amount.std()
        ),
        _grouped("range by many strings", "text_many", "max(small) - min(medium)", small.max() - medium.min()),
        _grouped("n_unique by an integer", "int_a", "count(DISTINCT int_b)", col("int_b").n_unique()),
        _grouped(
            "weighted mean by mixed keys",
            "text_b, int_a",
            "sum(amount * small) / sum(small)",
            (amount * small).sum() / small.sum(),
        ),
        _grouped(
            "a group for each row",
            "text_a, text_b, text_many, int_a, int_b, int_many",
            "sum(amount), count(*)",
            amount.sum(),
            pl.len(),
        ),
    ]
