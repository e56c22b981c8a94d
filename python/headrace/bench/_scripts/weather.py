"""Hourly observations of a hundred stations: gaps, anomalies, dry spells and correlations."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(5)
    hours = n // 100
    clock = pd.date_range("2015-01-01", periods=hours, freq="h")
    frame = pd.DataFrame(
        {
            "station": np.repeat([f"USW{i:08d}" for i in range(100)], hours),
            "time": np.tile(clock, 100),
            "temp": rng.normal(12, 9, hours * 100).round(1),
            "humidity": rng.integers(10, 100, hours * 100),
            "wind": rng.gamma(2, 2, hours * 100).round(1),
            "precip": np.where(rng.random(hours * 100) < 0.9, 0, rng.exponential(2, hours * 100)).round(1),
        }
    )
    frame.loc[rng.random(len(frame)) < 0.02, "temp"] = -9999
    write_csv(frame, root / "obs.csv")


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "obs.csv", parse_dates=["time"], na_values=[-9999])
    df["temp"] = df.groupby("station")["temp"].transform(lambda s: s.interpolate(limit=3))
    df["temp"] = df["temp"].fillna(df.groupby(["station", df.time.dt.month])["temp"].transform("mean"))
    df = df.assign(
        fahrenheit=lambda d: d.temp * 9 / 5 + 32,
        dew=lambda d: d.temp - (100 - d.humidity) / 5,
        chill=lambda d: 13.12 + 0.6215 * d.temp - 11.37 * d.wind**0.16,
    )
    df["anomaly"] = df["temp"] - df.groupby(["station", df.time.dt.dayofyear])["temp"].transform("mean")
    df["rain24"] = df.groupby("station")["precip"].rolling(24, min_periods=1).sum().reset_index(level=0, drop=True)
    dry = df["precip"] == 0
    spell = dry.groupby((dry != dry.shift()).cumsum()).cumsum()
    daily = df.set_index("time").groupby("station").resample("D").agg({"temp": ["min", "max"], "precip": "sum"})
    wide = df.pivot(index="time", columns="station", values="temp")
    return [
        daily,
        spell.groupby(df["station"]).max(),
        df.loc[df.groupby("station")["anomaly"].idxmax()],
        wide.corr(),
        df.nlargest(10, "rain24")["rain24"].to_numpy(),
        df[["temp", "dew", "chill"]].agg(["mean", "std"]),
    ]
