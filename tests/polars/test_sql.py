"""Polars' SQL, whose arithmetic has rules of its own."""

from decimal import Decimal

import polars as pl
import pytest

from headrace.polars import _versions

LINES = pl.LazyFrame(
    {
        "price": [Decimal("1.50"), Decimal("-22.25"), None, Decimal("1000.01")],
        "rate": [Decimal("0.300"), Decimal("0.070"), Decimal("1.000"), Decimal("-3.125")],
        "count": [7, -7, 3, None],
        "size": [2, 2, -5, 4],
        "weight": [0.5, -2.5, 3.0, 8.0],
    }
)
OPERANDS = ("price", "rate"), ("price", "size"), ("count", "size"), ("count", "weight"), ("price", "1.5"), ("2", "rate")


@pytest.mark.parametrize("operator", "+-*/%")
def test_operators(check, operator):
    if operator in "/%" and not _versions.POLARS_2:
        pytest.skip("Polars 1 has other rules for these")
    terms = ", ".join(f"{left} {operator} {right} AS r{i}" for i, (left, right) in enumerate(OPERANDS))
    check(LINES.sql(f"SELECT {terms} FROM self"), exact=True)


def test_an_aggregate_of_products(check):
    check(LINES.sql("SELECT size, SUM(price * (1 - rate)) AS net FROM self GROUP BY size ORDER BY size"), exact=True)


def test_tables_that_polars_hides_from_engines(check, tmp_path):
    pl.DataFrame({"items": [[1, 2], [3]]}).write_ipc(tmp_path / "a.arrow")
    table = pl.scan_ipc(tmp_path / "a.arrow").with_columns(pl.col("items").list.eval(pl.element() * 2))
    check(pl.SQLContext(lists=table).execute("SELECT ARRAY_SUM(items) AS total FROM lists"))
