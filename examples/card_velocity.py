"""Velocity features for card payments, and the payments that they single out. No feature looks into the future.

python examples/card_velocity.py [payments]
"""

import datetime as dt
import sys

import polars as pl
from polars import col

import headrace as hr

START = dt.datetime(2024, 3, 1)
MONTH_MICROSECONDS = 30 * 86_400 * 10**6


def uniform(seed: int) -> pl.Expr:
    return pl.int_range(pl.len()).hash(seed) / 2.0**64


def simulate(count: int) -> pl.LazyFrame:
    """A month of payments. After one in 5,000, a thief spends on that card from abroad, five times in five minutes."""
    honest = pl.select(payment=pl.int_range(count)).select(
        ts=START + (uniform(1) * MONTH_MICROSECONDS).cast(pl.Int64).cast(pl.Duration("us")),
        card=(uniform(2) * count / 60).cast(pl.Int64),
        cents=(uniform(3) * uniform(4) * 20_000).cast(pl.Int64) + 1,
        country=pl.when(uniform(5) < 0.98).then(pl.lit("NL")).otherwise(pl.lit("DE")),
        stolen=False,
    )
    thefts = [
        honest.gather_every(5000).with_columns(
            col("ts") + dt.timedelta(minutes=minute), col("cents") + 20_000, country=pl.lit("US"), stolen=True
        )
        for minute in range(1, 6)
    ]
    return pl.concat([honest, *thefts]).sort("ts").lazy()


def features(payments: pl.LazyFrame) -> pl.LazyFrame:
    cents = col("cents")
    return payments.with_columns(
        count_10m=cents.is_not_null().cast(pl.Int32).rolling_sum_by("ts", "10m").over("card"),
        spend_24h=cents.rolling_sum_by("ts", "24h").over("card"),
        over_usual=(cents / cents.rolling_mean_by("ts", "7d", closed="left")).over("card"),
        idle=col("ts").diff().over("card"),
        moved=(col("country") != col("country").shift()).over("card"),
    )


def alerts(payments: pl.LazyFrame) -> pl.LazyFrame:
    """How many honest and stolen payments each rule stops."""
    in_burst = (col("count_10m") >= 3) & (col("spend_24h") > 40_000)
    jumps = col("moved") & (col("idle") < dt.timedelta(minutes=30)) & (col("over_usual") > 3)
    by_truth = features(payments).group_by("stolen")
    return by_truth.agg(payments=pl.len(), bursts=in_burst.sum(), jumps=jumps.sum()).sort("stolen")


if __name__ == "__main__":
    engine = hr.Engine()
    print(alerts(simulate(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)).collect(engine=engine))
    if run := engine.last_run:
        print(f"{run.seconds:.3f} s on {run.device or 'Polars'}")
