"""Flights from CSV: delays by carrier, hour and route, and how one flight's delay carries to the next."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(11)
    airports = pd.array([f"{a}{b}X" for a in "ABCDEFGHIJ" for b in "KLMNOPQRST"], "str")
    days = pd.date_range("2022-01-01", periods=365).strftime("%Y-%m-%d").array
    late = np.where(rng.random(n) < 0.02, np.nan, rng.exponential(18, n).round() - 10)
    flights = {
        "FL_DATE": days.take(rng.integers(0, 365, n)),
        "CARRIER": pd.array(["AA", "DL", "UA", "WN", "B6", "AS"], "str").take(rng.integers(0, 6, n)),
        "TAIL_NUM": pd.array([f"N{i}" for i in range(4000)], "str").take(rng.integers(0, 4000, n)),
        "ORIGIN": airports.take(rng.integers(0, 100, n)),
        "DEST": airports.take(rng.integers(0, 100, n)),
        "CRS_DEP_TIME": rng.integers(5, 24, n) * 100 + rng.integers(0, 60, n),
        "DEP_DELAY": late,
        "ARR_DELAY": late + rng.normal(0, 9, n).round(),
        "DISTANCE": rng.integers(100, 2800, n),
    }
    write_csv(pd.DataFrame(flights), root / "flights.csv")


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "flights.csv", parse_dates=["FL_DATE"])
    df.columns = df.columns.str.lower()
    missing = (df.isna().mean() * 100).round(2)
    df = df.dropna(subset=["dep_delay", "arr_delay"])
    df["hour"] = df["crs_dep_time"] // 100
    df["departure"] = (
        df["fl_date"] + pd.to_timedelta(df["hour"], unit="h") + pd.to_timedelta(df["crs_dep_time"] % 100, unit="m")
    )
    df["route"] = df["origin"] + "-" + df["dest"]
    df["is_late"] = (df["arr_delay"] > 15).astype(int)
    df["season"] = df["fl_date"].dt.month % 12 // 3 + 1
    df["status"] = df["arr_delay"].apply(lambda x: "early" if x < 0 else ("on time" if x <= 15 else "late"))
    carriers = df.groupby("carrier").agg(
        {"arr_delay": ["mean", "median", "max"], "is_late": "mean", "route": "nunique"}
    )
    routes = df.groupby("route").filter(lambda g: len(g) >= 20).groupby("route")["arr_delay"].mean().nlargest(10)
    df = df.sort_values(["tail_num", "departure"])
    df["previous"] = df.groupby("tail_num")["arr_delay"].shift(1)
    knock_on = df[["previous", "dep_delay", "distance"]].corr(method="spearman")
    by_hour = df.pivot_table(values="is_late", index="hour", columns="season")
    shares = df.groupby("carrier")["status"].value_counts(normalize=True).unstack()
    weekly = df.set_index("fl_date")["dep_delay"].resample("W").mean()
    return [missing, carriers, routes, knock_on, by_hour, shares, weekly, df["arr_delay"].skew()]
