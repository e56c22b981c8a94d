"""The operations suite: each of Polars' expressions alone, over one table."""

import re
from collections.abc import Callable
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
    payment = pl.struct(
        id=row,
        amount=random_below(1_000_000, 6) / 100,
        card=pl.struct(number=(random_below(10**9, 7) + 4 * 10**15).cast(pl.String), is_present=number > 3),
        tags=pl.concat_list(text, pl.lit("online")),
        time=time,
        note=pl.format('order "{}" from shop {}', text, number),
    )
    return {"table": table, "payments": numbers.select(payment.struct.json_encode().alias("json"))}


_PAYMENT = pl.Struct({"amount": pl.Float64, "card": pl.Struct({"number": pl.String}), "tags": pl.List(pl.String)})


def _above(island: pl.Expr, tables: Tables) -> pl.LazyFrame:
    shares = tables["table"].select("text", "float", share=island % 1000)
    weights = pl.select(share=pl.int_range(1000, dtype=pl.UInt64), weight=pl.int_range(1000) % 7).lazy()
    return shares.join(weights, on="share").group_by("text").agg((col("float") * col("weight")).sum())


_WHOLE_QUERIES: dict[str, Callable[[Tables], pl.LazyFrame]] = {
    "json_decode of payments": lambda tables: tables["payments"].select(col("json").str.json_decode(_PAYMENT)),
    "json_path_match of payments": lambda tables: tables["payments"].select(col("json").str.json_path_match("$.note")),
    "join and group above hash": partial(_above, col("time").hash()),
    "join and group above map_batches": partial(_above, col("int").map_batches(lambda ints: ints.hash(), pl.UInt64)),
}


def _select(expression: pl.Expr, tables: Tables) -> pl.LazyFrame:
    return tables["table"].select(expression)


def suite(data: Path, rows: int, compression: Compression = "snappy") -> Suite:
    """Generates under `data` whatever is not there yet."""
    folder = data / f"operations-{rows}-{compression}"
    generate_rows(folder, rows, compression, _table)
    files = table_files(folder, ["table", "payments"])
    sample = pl.scan_parquet(files["table"]).head(_SAMPLE_ROWS).collect()
    uses = {name: next(make(sample), None) for name, make in operations().items() if not _UNTIMED.fullmatch(name)}
    queries = [Query(partial(_select, use), about=name) for name, use in uses.items() if isinstance(use, pl.Expr)]
    queries += (Query(body, about=about) for about, body in _WHOLE_QUERIES.items())
    return Suite(
        f"Single operations on {rows:,} rows, {compression}",
        files,
        dict(enumerate(queries, start=1)),
        {"suite": "operations", "rows": rows, "compression": compression},
        may_fall_back=True,
    )
