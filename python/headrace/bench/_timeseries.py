"""The time-series suite: windows, time bars and as-of joins on trades, quotes and card payments."""

from pathlib import Path

import polars as pl
from polars import col

from ._data import Compression, generate_rows, label, random_below, table_files
from ._suite import Query, Suite, Tables

_SYMBOLS = 500
_PAYMENTS_PER_CARD = 100
_START = 1_709_510_400_000_000  # 2024-03-04, in microseconds
_DAY = 86_400_000_000


def _clock(rows: int, days: int, seed: int) -> pl.Expr:
    """It rises with every row, by uneven steps."""
    step = max(days * _DAY // rows, 1)
    jitter = random_below(min(step, 2**31 - 1), seed)
    return (_START + col("row").cast(pl.Int64) * step + jitter).cast(pl.Datetime("us"))


def _price(symbol: pl.Expr, seed: int) -> pl.Expr:
    return (20 + symbol) * (1 + random_below(10_000, seed) / 1e6)


def suite(data: Path, rows: int, compression: Compression = "snappy") -> Suite:
    """Generates under `data` whatever is not there yet."""

    def tables_of(numbers: pl.LazyFrame) -> Tables:
        traded, quoted = (random_below(_SYMBOLS, seed) for seed in (1, 2))
        trades = numbers.select(
            ts=_clock(rows, 5, 3),
            sym=label(traded, 3),
            price=_price(traded, 4),
            qty=random_below(1000, 5).cast(pl.Int64) + 1,
            buy=random_below(2, 6) == 1,
        )
        quotes = numbers.select(ts=_clock(rows, 5, 7), sym=label(quoted, 3), mid=_price(quoted, 8))
        payments = numbers.select(
            ts=_clock(rows, 30, 9),
            card=random_below(max(rows // _PAYMENTS_PER_CARD, 1), 10),
            cents=random_below(300, 11).cast(pl.Int64) * random_below(300, 12) + 1,
        )
        return {"trades": trades, "quotes": quotes, "payments": payments}

    folder = data / f"timeseries-{rows}-{compression}"
    generate_rows(folder, rows, compression, tables_of)
    return Suite(
        f"Time series on {rows:,} rows, {compression}",
        table_files(folder, ["trades", "quotes", "payments"]),
        {number: Query(body, about=about) for number, (about, body) in enumerate(_QUERIES, start=1)},
        {"suite": "timeseries", "rows": rows, "compression": compression},
        polars_engines=("streaming", "in-memory"),
    )


price, qty, cents = col("price"), col("qty"), col("cents")


def _bars(tables: Tables) -> pl.LazyFrame:
    bars = tables["trades"].group_by_dynamic("ts", every="1h", group_by="sym")
    return bars.agg(
        open=price.first(),
        high=price.max(),
        low=price.min(),
        close=price.last(),
        volume=qty.sum(),
        vwap=(price * qty).sum() / qty.sum(),
    )


def _volatility_and_drawdown(tables: Tables) -> pl.LazyFrame:
    marked = tables["trades"].with_columns(
        growth=price.pct_change().over("sym"), of_peak=(price / price.cum_max()).over("sym")
    )
    return marked.group_by("sym").agg(col("growth").std(), col("of_peak").min())


def _band_breaks(tables: Tables) -> pl.LazyFrame:
    ceiling = (price.rolling_mean(50) + 1.5 * price.rolling_std(50)).over("sym")
    return tables["trades"].filter(price > ceiling).group_by("sym").agg(pl.len(), qty.sum())


def _crossover(tables: Tables) -> pl.LazyFrame:
    spread = (price.ewm_mean(span=12, adjust=False) - price.ewm_mean(span=26, adjust=False)).over("sym")
    return tables["trades"].with_columns(spread=spread).group_by("sym").agg(col("spread").abs().mean())


def _long_windows(tables: Tables) -> pl.LazyFrame:
    return tables["trades"].select(
        busiest=qty.rolling_sum(100_000, min_samples=1).max(),
        below_high=(price.rolling_max(100_000, min_samples=1) - price).mean(),
    )


def _hourly_ranks(tables: Tables) -> pl.LazyFrame:
    rank = qty.rank("min", descending=True).over(col("ts").dt.truncate("1h"))
    return tables["trades"].with_columns(rank=rank).group_by("sym").agg(col("rank").mean())


def _markouts(tables: Tables) -> pl.LazyFrame:
    marked = tables["trades"].join_asof(tables["quotes"], on="ts", by="sym", check_sortedness=False)
    return marked.group_by("buy").agg(slippage=((price - col("mid")).abs() * qty).sum())


def _velocity(tables: Tables) -> pl.LazyFrame:
    recent = tables["payments"].rolling("ts", period="24h", group_by="card").agg(pl.len(), cents.sum())
    return recent.group_by("len").agg(payments=pl.len(), most=cents.max())


def _quantiles(tables: Tables) -> pl.LazyFrame:
    return tables["trades"].group_by("sym").agg(median=price.median(), p99=price.quantile(0.99, "linear"))


def _correlations(tables: Tables) -> pl.LazyFrame:
    return tables["trades"].group_by("sym").agg(rho=pl.corr(price * qty, qty), cov=pl.cov(price * qty, qty))


def _fee_bands(tables: Tables) -> pl.LazyFrame:
    bands = pl.LazyFrame({"low": range(0, 90_000, 1000)}).with_columns(high=col("low") + 1000)
    banded = tables["payments"].join_where(bands, cents >= col("low"), cents < col("high"))
    return banded.group_by("low").agg(pl.len(), cents.sum())


def _positions(tables: Tables) -> pl.LazyFrame:
    return tables["trades"].select(position=pl.when("buy").then(qty).otherwise(-qty).cum_sum().over("sym"))


_QUERIES = (
    ("hourly bars by symbol", _bars),
    ("returns and drawdown", _volatility_and_drawdown),
    ("moving bands by symbol", _band_breaks),
    ("exponential crossover", _crossover),
    ("long windows, one group", _long_windows),
    ("ranks within each hour", _hourly_ranks),
    ("as-of join to quotes", _markouts),
    ("card velocity over 24 h", _velocity),
    ("median and p99 by symbol", _quantiles),
    ("correlation by symbol", _correlations),
    ("range join to fee bands", _fee_bands),
    ("position, for each row", _positions),
)
