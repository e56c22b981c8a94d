"""Rows in time order, with ties, nulls and groups of very different sizes."""

import datetime as dt

import numpy as np
import polars as pl

START = dt.datetime(2024, 3, 8)


def holes(rng, values, share=0.15):
    return pl.Series(values).set(pl.Series(rng.random(len(values)) < share), None)


def ticks(rows=3000, seed=0, days=4):
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.integers(0, days * 1440, rows)) * 60
    specials = rng.choice([np.nan, np.inf, -np.inf, 1.5, -2.0, 0.25], rows, p=[0.004, 0.003, 0.003, 0.33, 0.33, 0.33])
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "ts": pl.Series(seconds * 10**6).cast(pl.Duration("us")) + START,
            "sym": holes(rng, np.array(["A", "BB", "a symbol of many letters", "C"])[rng.zipf(1.8, rows) % 4], 0.05),
            "card": rng.integers(0, rows // 6 + 1, rows),
            "price": rng.uniform(90, 110, rows),
            "x": holes(rng, rng.normal(0, 3, rows)),
            "odd": holes(rng, specials),
            "qty": holes(rng, rng.integers(-20, 100, rows, dtype=np.int32)),
            "note": holes(rng, np.char.add("a note that is too long to inline ", rng.integers(0, 9, rows).astype(str))),
        }
    )


def numbered(exprs):
    return [expr.alias(f"{index}: {expr}") for index, expr in enumerate(exprs)]
