"""Five-minute bars from a day of trades, and markouts: how far the mid price moves a taker's way after each trade.

python examples/tick_bars.py [trades]
"""

import datetime as dt
import sys

import polars as pl
from polars import col

import headrace as hr

OPEN = dt.datetime(2024, 3, 4, 9, 30)
SESSION_MICROSECONDS = 390 * 60 * 10**6
HORIZONS = ("1s", "10s", "1m")


def uniform(seed: int) -> pl.Expr:
    return pl.int_range(pl.len()).hash(seed) / 2.0**64


def simulate(trade_count: int) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """Trades and quotes. Every fourth quote is traded against, and the next one moves a little the taker's way."""
    count = 4 * trade_count
    events = pl.select(event=pl.int_range(count)).select(
        ts=OPEN + (uniform(1).sort() * SESSION_MICROSECONDS).cast(pl.Int64).cast(pl.Duration("us")),
        sym=pl.format("SYM{}", (uniform(2) * 20).cast(pl.Int8)),
        side=pl.when(uniform(3) < 0.5).then(1).otherwise(-1) * (col("event") % 4 == 0),
        qty=(uniform(4) * 500).cast(pl.Int64) + 1,
        noise=uniform(5) - 0.5,
    )
    step = (col("noise") + 0.5 * col("side").shift(fill_value=0)) / 1000
    events = events.with_columns(mid=100 + step.cum_sum().over("sym"))
    trades = events.filter(col("side") != 0).select("ts", "sym", "side", "qty", price=col("mid") + col("side") / 2000)
    return trades.lazy(), events.select("ts", "sym", "mid").lazy()


def bars(trades: pl.LazyFrame) -> pl.LazyFrame:
    price, qty = col("price"), col("qty")
    return (
        trades.group_by_dynamic("ts", every="5m", group_by="sym")
        .agg(
            open=price.first(),
            high=price.max(),
            low=price.min(),
            close=price.last(),
            volume=qty.sum(),
            vwap=(price * qty).sum() / qty.sum(),
        )
        .sort("sym", "ts")
        .with_columns(volatility=col("close").log().diff().ewm_std(span=12).over("sym"))
    )


def markouts(trades: pl.LazyFrame, quotes: pl.LazyFrame) -> pl.LazyFrame:
    """In basis points, weighted by size."""
    for horizon in HORIZONS:
        trades = trades.with_columns(later=col("ts").dt.offset_by(horizon)).join_asof(
            quotes.select("sym", col("mid").alias(horizon), later="ts"), on="later", by="sym", check_sortedness=False
        )
    gain = (col(*HORIZONS) / col("price") - 1) * col("side") * 1e4
    return trades.group_by("sym").agg((gain * col("qty")).sum() / col("qty").sum()).sort("sym")


if __name__ == "__main__":
    engine = hr.Engine()
    trades, quotes = simulate(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
    for query in (bars(trades), markouts(trades, quotes)):
        print(query.collect(engine=engine))
        if run := engine.last_run:
            print(f"{run.seconds:.3f} s on {run.device or 'Polars'}")
