"""Taxi trips from monthly Parquet files: cleaning, distances, bins, pivots and a model matrix."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(4)
    rows = n // 3
    for month in (1, 2, 3):
        start = np.datetime64(f"2023-0{month}-01", "us") + rng.integers(0, 28 * 86400, rows) * 10**6
        miles = rng.lognormal(0.6, 0.8, rows).round(2)
        pd.DataFrame(
            {
                "pickup": start,
                "dropoff": start + (miles * 200 + rng.integers(-30, 600, rows)).astype("int64") * 10**6,
                "passengers": np.where(rng.random(rows) < 0.03, np.nan, rng.integers(0, 7, rows)),
                "miles": miles,
                "zone": rng.integers(1, 264, rows),
                "payment": rng.integers(1, 5, rows),
                "fare": (3 + miles * 2.5 + rng.normal(0, 2, rows)).round(2),
                "tip": rng.exponential(2, rows).round(2),
                "lat0": rng.normal(40.75, 0.03, rows),
                "lon0": rng.normal(-73.98, 0.03, rows),
                "lat1": rng.normal(40.75, 0.03, rows),
                "lon1": rng.normal(-73.98, 0.03, rows),
            }
        ).to_parquet(root / f"trips_{month}.parquet", index=False)
    pd.DataFrame(
        {"zone": np.arange(1, 264), "borough": rng.choice(["Bronx", "Brooklyn", "Manhattan", "Queens"], 263)}
    ).to_csv(root / "zones.csv", index=False)


def run(root: pathlib.Path) -> list[object]:
    df = pd.concat([pd.read_parquet(p) for p in sorted(root.glob("trips_*.parquet"))], ignore_index=True)
    summary = df.describe()
    gaps = df.isnull().sum()
    df["minutes"] = (df["dropoff"] - df["pickup"]).dt.total_seconds() / 60
    df = df[df["minutes"].between(1, 180) & (df["fare"] > 0) & (df["miles"] < df["miles"].quantile(0.999))].copy()
    df["passengers"] = df["passengers"].fillna(df["passengers"].median()).astype(int)
    lat0, lon0, lat1, lon1 = [np.radians(df[c]) for c in ["lat0", "lon0", "lat1", "lon1"]]
    df["km"] = 12742 * np.arcsin(
        np.sqrt(np.sin((lat1 - lat0) / 2) ** 2 + np.cos(lat0) * np.cos(lat1) * np.sin((lon1 - lon0) / 2) ** 2)
    )
    df["hour"] = df["pickup"].dt.hour
    df["weekday"] = df["pickup"].dt.day_name()
    df["date"] = df["pickup"].dt.date
    df["rush"] = np.where(df["hour"].isin([7, 8, 9, 16, 17, 18]), 1, 0)
    df["payment"] = df["payment"].map({1: "card", 2: "cash", 3: "free", 4: "dispute"})
    df["length"] = pd.cut(df["miles"], [0, 1, 3, 10, np.inf], labels=["hop", "short", "medium", "long"])
    df["fare_decile"] = pd.qcut(df["fare"], 10, labels=False)
    df["tip_rate"] = df["tip"] / df["fare"]
    df = df.merge(pd.read_csv(root / "zones.csv"), on="zone", how="left")
    daily = df.groupby("date").agg(trips=("fare", "size"), revenue=("fare", "sum"))
    heat = df.pivot_table(index="weekday", columns="hour", values="tip_rate", aggfunc="mean")
    mix = pd.crosstab(df["borough"], df["payment"], normalize="index")
    by_length = df.groupby("length")["tip_rate"].median()
    corr = df[["miles", "km", "minutes", "fare", "tip"]].corr()
    x = pd.get_dummies(df[["km", "hour", "rush", "passengers", "borough", "payment"]], drop_first=True).astype(
        "float32"
    )
    return [summary, gaps, daily, heat, mix, by_length, corr, x.to_numpy()]
