"""A cross-sectional factor study on a (date, ticker) panel."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(6)
    days = max(int((n / 2) ** 0.5), 100)
    names = max(n // days, 10)
    index = pd.MultiIndex.from_product(
        [pd.bdate_range("2010-01-01", periods=days), [f"T{i:05}" for i in range(names)]], names=["date", "ticker"]
    )
    close = 50 * np.exp(rng.normal(0, 0.02, (days, names)).cumsum(axis=0))
    pd.DataFrame(
        {
            "close": close.ravel(),
            "volume": rng.integers(1000, 10**6, days * names),
            "sector": np.tile(rng.integers(0, 11, names), days),
        },
        index,
    ).to_parquet(root / "panel.parquet")


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_parquet(root / "panel.parquet").sort_index()
    by_name = df.groupby(level="ticker")
    df["ret"] = by_name["close"].pct_change()
    df["momentum"] = by_name["close"].pct_change(60)
    df["next"] = df.groupby(level="ticker")["ret"].shift(-1)
    df["risk"] = df.groupby(level="ticker")["ret"].rolling(20).std().droplevel(0)
    df["turnover"] = np.log(df["close"] * df["volume"])
    df = df.dropna()
    df["score"] = df.groupby(["date", "sector"])["momentum"].transform(lambda x: (x - x.mean()) / x.std()).clip(-3, 3)
    df["rank"] = df.groupby("date")["score"].rank(pct=True)
    df["bucket"] = df.groupby("date")["momentum"].transform(lambda x: pd.qcut(x, 5, labels=False))
    ic = df.groupby("date").apply(lambda g: g["rank"].corr(g["next"]))
    buckets = df.groupby(["date", "bucket"])["next"].mean().unstack()
    returns = df["ret"].unstack()
    market = returns.mean(axis=1)
    beta = returns.rolling(60).cov(market).div(market.rolling(60).var(), axis=0)
    weights = np.sign(df["score"]).unstack().shift()
    pnl = (weights * returns).mean(axis=1)
    curve = (1 + pnl.fillna(0)).cumprod()
    return [ic, buckets, beta.iloc[-1], curve, (curve / curve.cummax() - 1).min()]
