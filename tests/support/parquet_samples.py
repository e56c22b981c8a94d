"""Frames for the Parquet tests."""

import decimal

import numpy as np
import polars as pl

WORDS = ["", "a", "twelve bytes", "thirteen byte", "žluťoučký kůň", "x" * 300]


def with_nulls(frame, share, seed=0):
    rng = np.random.default_rng(seed)
    return frame.select(
        pl.when(pl.Series(rng.random(frame.height) >= share)).then(name) for name in map(pl.col, frame.columns)
    )


def every_type(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        limits = np.iinfo(name)
        columns[name] = rng.integers(limits.min, limits.max, rows, dtype=name, endpoint=True)
    numbers = pl.Series(rng.integers(-(10**8), 10**8, rows))
    cents = [decimal.Decimal(int(number)).scaleb(-2) for number in numbers]
    return pl.DataFrame(columns).with_columns(
        rising=np.arange(rows) // 3,
        flag=rng.random(rows) < 0.3,
        f32=rng.normal(size=rows).astype("float32"),
        f64=rng.normal(size=rows),
        few_floats=rng.choice([0.0, -0.0, 1.5, np.nan, np.inf], rows),
        word=pl.Series(WORDS).gather(rng.integers(0, len(WORDS), rows)),
        label="customer#" + numbers.cast(pl.String),
        blob=pl.Series([rng.bytes(size) for size in rng.integers(0, 30, rows)], dtype=pl.Binary),
        date=(numbers // 10_000).cast(pl.Date),
        moment=(numbers * 10**7).cast(pl.Datetime("us")),
        zoned=numbers.cast(pl.Datetime("ms", "UTC")),
        span=numbers.cast(pl.Duration("ns")),
        time=(numbers.abs() * 1000).cast(pl.Time),
        small=pl.Series(cents, dtype=pl.Decimal(9, 2)),
        medium=pl.Series(cents, dtype=pl.Decimal(18, 2)),
        wide=pl.Series([cent.scaleb(20) for cent in cents], dtype=pl.Decimal(38, 2)),
    )
