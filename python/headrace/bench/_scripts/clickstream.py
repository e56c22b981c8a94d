"""A shop's event log from CSV: text clean-up, sessions, a funnel, cohorts and customer scores."""

import pathlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(8)
    times = np.datetime64("2023-01-01", "s") + np.sort(rng.integers(0, 200 * 86400, n))
    paths = pa.array([f"{a}.{b}.{c}" for a in ("home", "tech", "toys") for b in ("small", "large") for c in "abcdef"])
    brands = pa.array([" Acme", "ACME ", "Globex", "initech", "Umbrella"])
    pa.csv.write_csv(
        pa.table(
            {
                "time": times,
                "user": rng.integers(0, max(n // 25, 1), n),
                "event": pa.array(["view", "cart", "purchase"]).take(rng.choice(3, n, p=[0.8, 0.13, 0.07])),
                "path": paths.take(pa.array(rng.integers(0, 36, n), mask=rng.random(n) < 0.1)),
                "brand": brands.take(rng.integers(0, 5, n)),
                "price": rng.lognormal(3, 1, n).round(2),
            }
        ),
        root / "events.csv",
        pa.csv.WriteOptions(quoting_style="none"),
    )


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "events.csv").drop_duplicates()
    df["time"] = pd.to_datetime(df["time"])
    df["brand"] = df["brand"].str.strip().str.title()
    df[["department", "aisle", "shelf"]] = df["path"].fillna("none.none.none").str.split(".", expand=True)
    df["event"] = df["event"].astype("category")
    df["tier"] = df["price"].apply(lambda p: "high" if p > 50 else "low")
    df = df.sort_values(["user", "time"])
    df["session"] = (df.groupby("user")["time"].diff().fillna(pd.Timedelta(days=9)) > pd.Timedelta("30min")).cumsum()
    sessions = df.groupby("session").agg(
        start=("time", "min"), end=("time", "max"), events=("event", "size"), spend=("price", "sum")
    )
    funnel = df.pivot_table(index="department", columns="event", values="user", aggfunc="nunique")
    df["month"] = df["time"].dt.to_period("M")
    df["cohort"] = df.groupby("user")["month"].transform("min")
    cohorts = df.groupby(["cohort", "month"])["user"].nunique().unstack(fill_value=0)
    orders = df[df["event"] == "purchase"]
    scores = orders.groupby("user").agg(last=("time", "max"), orders=("time", "count"), spend=("price", "sum"))
    scores["quartile"] = pd.qcut(scores["spend"].round(2), 4, labels=False)
    top = orders.groupby(["department", "brand"])["price"].sum().sort_values(ascending=False).head(10)
    scores.to_csv(root / "scores.csv")
    return [sessions.describe(), funnel, cohorts, scores, top, df["tier"].value_counts(normalize=True)]
