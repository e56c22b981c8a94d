"""The operations suite: each of Polars' expressions alone, over one table."""

import re
from functools import partial
from pathlib import Path

import polars as pl
from polars import col

from ._catalogue import operations
from ._data import Compression, generate_rows, random_below, table_files
from ._suite import Query, Suite, Tables

_SAMPLE_ROWS = 100
# Their answers are random or differ from run to run, they call Python, or their work is quadratic.
_UNTIMED = re.compile(
    r"LazyFrame\..*|.*\.(sample|shuffle|map_.*|rolling_map|cumulative_eval|inspect|approx_.*|to_physical|physical)"
)


def _table(numbers: pl.LazyFrame) -> Tables:
    row = col("row").cast(pl.Int64)
    time = (row * 250_000 + 1_700_000_000_000_000).cast(pl.Datetime("us"))
    number, text = random_below(12, 1).cast(pl.Int64) + 1, random_below(1_000_000, 2).cast(pl.String)
    table = numbers.select(
        int=number,
        float=pl.when(row % 50 != 7).then(random_below(1_000_000, 3) / 1e6),
        bool=random_below(3, 4) == 0,
        text=text,
        day=time.dt.strftime("%F"),
        clock=time.dt.strftime("%T"),
        bytes=text.cast(pl.Binary),
        time=time,
        zoned=time.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/London"),
        span=pl.duration(seconds=random_below(1_000_000, 5)),
        category=number.cast(pl.String).cast(pl.Categorical),
        ints=pl.concat_list(number, row % 7),
        texts=pl.concat_list(text),
        bools=pl.concat_list(number > 3),
        struct=pl.struct(x=number, z=row),
        two_ints=pl.concat_arr(number, row % 7),
        two_texts=pl.concat_arr(text, text),
    )
    return {"table": table}


def _select(expression: pl.Expr, tables: Tables) -> pl.LazyFrame:
    return tables["table"].select(expression)


def suite(data: Path, rows: int, compression: Compression = "snappy") -> Suite:
    """Generates under `data` whatever is not there yet."""
    folder = data / f"operations-{rows}-{compression}"
    generate_rows(folder, rows, compression, _table)
    files = table_files(folder, ["table"])
    sample = pl.scan_parquet(files["table"]).head(_SAMPLE_ROWS).collect()
    uses = {name: next(make(sample), None) for name, make in operations().items() if not _UNTIMED.fullmatch(name)}
    queries = [Query(partial(_select, use), about=name) for name, use in uses.items() if isinstance(use, pl.Expr)]
    return Suite(
        f"Single operations on {rows:,} rows, {compression}",
        files,
        dict(enumerate(queries, start=1)),
        {"suite": "operations", "rows": rows, "compression": compression},
        may_fall_back=True,
    )
