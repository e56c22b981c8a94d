"""Trades and quotes: sides, spreads, bars, and indicators for each symbol."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(18)
    symbols = pd.array([f"S{i:02}" for i in range(50)], "str")

    def ticks(rows: int) -> pd.DataFrame:
        times = np.datetime64("2024-03-04T09:30", "ns") + np.sort(rng.integers(0, 23_400 * 10**9, rows))
        return pd.DataFrame(
            {
                "time": times,
                "symbol": symbols.take(rng.integers(0, 50, rows)),
                "price": rng.normal(100, 1, rows).round(2),
            }
        )

    ticks(n // 2).assign(size=rng.integers(1, 500, n // 2)).to_parquet(root / "trades.parquet")
    ticks(n // 2).rename(columns={"price": "bid"}).assign(ask=lambda q: q.bid + 0.02).to_parquet(
        root / "quotes.parquet"
    )


def strength(close: pd.Series, period: int = 14) -> pd.Series:
    change = close.diff()
    gain = change.where(change > 0, 0).rolling(period).mean()
    loss = -change.where(change < 0, 0).rolling(period).mean()
    return 100 - 100 / (1 + gain / loss)


def run(root: pathlib.Path) -> list[object]:
    trades, quotes = pd.read_parquet(root / "trades.parquet"), pd.read_parquet(root / "quotes.parquet")
    df = pd.merge_asof(trades, quotes, on="time", by="symbol").dropna()
    df["mid"] = df[["bid", "ask"]].mean(axis=1)
    df["side"] = np.sign(df["price"] - df["mid"]).replace(0, np.nan).ffill()
    df["spread"] = df.eval("2 * (ask - bid) / mid * 10000")
    df["value"] = df["price"] * df["size"]
    df["vwap"] = df.groupby("symbol")["value"].cumsum() / df.groupby("symbol")["size"].cumsum()
    df["return"] = np.log(df["price"]).groupby(df["symbol"]).diff()
    df["rsi"] = df.groupby("symbol")["price"].transform(strength)
    df["fast"] = df.groupby("symbol")["price"].transform(lambda p: p.ewm(span=12, adjust=False).mean())
    bars = df.set_index("time").groupby("symbol")["price"].resample("1min").ohlc()
    weighted = df.groupby(["symbol", df["time"].dt.floor("30min")]).apply(
        lambda g: (g["price"] * g["size"]).sum() / g["size"].sum()
    )
    volatility = df.groupby("symbol")["return"].apply(lambda r: np.sqrt((r**2).sum()))
    large = df[df["size"] > df.groupby("symbol")["size"].transform("quantile", 0.99)]
    summary = df.groupby("symbol")[["spread", "side", "rsi", "fast", "vwap"]].mean()
    return [
        bars,
        weighted,
        volatility,
        large.groupby("symbol").size(),
        summary,
        bars["close"].unstack(0).pct_change().corr(),
    ]
