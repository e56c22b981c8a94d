"""Hourly readings of buildings' meters: gaps, outliers, lags and daily profiles."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(13)
    hours = min(2000, max(n // 5, 50))
    buildings = max(n // hours, 1)
    times = pd.date_range("2016-01-01", periods=hours, freq="h")
    use = rng.gamma(2, 50, hours * buildings)
    readings = {"building": np.tile(range(buildings), hours), "timestamp": times.repeat(buildings)}
    pd.DataFrame(readings | {"kwh": np.where(rng.random(len(use)) < 0.02, np.nan, use)}).to_parquet(
        root / "meters.parquet"
    )
    sites = {
        "building": range(buildings),
        "site": rng.integers(0, 8, buildings),
        "area": rng.integers(500, 90_000, buildings),
    }
    write_csv(pd.DataFrame(sites), root / "buildings.csv")
    weather = pd.MultiIndex.from_product([range(8), times], names=["site", "timestamp"]).to_frame(index=False)
    write_csv(weather.assign(temperature=rng.normal(12, 8, len(weather)).round(1)), root / "weather.csv")


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_parquet(root / "meters.parquet").merge(pd.read_csv(root / "buildings.csv"), on="building", how="left")
    weather = pd.read_csv(root / "weather.csv", parse_dates=["timestamp"])
    df = df.merge(weather, on=["site", "timestamp"], how="left")
    df["kwh"] = df.groupby("building")["kwh"].transform(lambda s: s.interpolate())
    q1, q3 = df["kwh"].quantile([0.25, 0.75])
    df.loc[df["kwh"] > q3 + 3 * (q3 - q1), "kwh"] = np.nan
    df["kwh"] = df.groupby("building")["kwh"].ffill().fillna(0)
    df["log_kwh"] = np.log1p(df["kwh"])
    df["hour"] = df["timestamp"].dt.hour.astype(np.int8)
    df["weekend"] = df["timestamp"].dt.weekday >= 5
    df["hour_sin"] = np.sin(2 * np.pi * df["hour"] / 24)
    df["heating"] = (18 - df["temperature"]).clip(lower=0)
    for lag in (1, 24):
        df[f"lag_{lag}"] = df.groupby("building")["log_kwh"].shift(lag)
    df["mean_24"] = df.groupby("building")["log_kwh"].transform(lambda s: s.rolling(24, min_periods=1).mean())
    daily = df.set_index("timestamp").groupby("building")["kwh"].resample("D").sum().reset_index()
    profile = df.groupby(["weekend", "hour"])["kwh"].mean().unstack(0)
    peaks = df.loc[df.groupby("site")["kwh"].idxmax(), ["site", "building", "timestamp"]]
    return [daily, profile, peaks, df.select_dtypes("number").corrwith(df["log_kwh"])]
