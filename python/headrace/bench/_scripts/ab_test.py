"""A test of two landing pages: conversion by country, day and campaign."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import pick, times, write_csv

    rng = np.random.default_rng(3)
    user = rng.integers(0, n // 3, n)
    write_csv(
        pd.DataFrame(
            {
                "user_id": user,
                "timestamp": times(rng, n, 28),
                "group": pd.array(["control", "treatment"], "str").take(user % 2),
                "landing_page": pd.array(["old_page", "new_page"], "str").take((user + (rng.random(n) < 0.01)) % 2),
                "converted": (rng.random(n) < 0.12).astype(int),
                "revenue": rng.gamma(2, 20, n).round(2),
                "campaign": pick(
                    rng,
                    [
                        f"{c}_{k}_2023"
                        for c in ("fb", "google", "mail", "tiktok")
                        for k in ("brand", "retarget", "promo")
                    ],
                    n,
                ),
            }
        ),
        root / "ab.csv",
    )
    write_csv(
        pd.DataFrame({"user_id": np.arange(n // 3), "country": pick(rng, ["US", "UK", "CA"], n // 3)}),
        root / "countries.csv",
    )


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "ab.csv")
    df["timestamp"] = pd.to_datetime(df["timestamp"])
    users = df.user_id.nunique()
    bad = df.query(
        "(group == 'treatment' and landing_page != 'new_page') or (group == 'control' and landing_page == 'new_page')"
    )
    df2 = df.drop(bad.index).sort_values(["timestamp", "user_id"])
    df2[["source", "kind", "year"]] = df2["campaign"].str.split("_", expand=True)
    df2["revenue"] = df2["revenue"].where(df2["converted"] == 1, 0)
    df2["visit"] = df2.groupby("user_id").cumcount() + 1
    first = df2.drop_duplicates("user_id", keep="first").merge(pd.read_csv(root / "countries.csv"), on="user_id")
    first["ab_page"] = (first["group"] == "treatment").astype(int)
    rates = first.groupby(["country", "group"])["converted"].agg(["mean", "std", "count", "sem"])
    daily = (
        df2.groupby([df2["timestamp"].dt.date, "group"])
        .agg({"user_id": "nunique", "converted": "sum", "revenue": "sum"})
        .groupby(level=1)
        .cumsum()
    )
    per = df2.groupby(["group", "user_id"], as_index=False)["revenue"].sum()
    return [
        pd.Series([users]),
        rates,
        daily,
        per.groupby("group")["revenue"].quantile([0.5, 0.95, 0.99]),
        pd.crosstab(df2.source, df2.kind, normalize="index"),
        df2.groupby("visit").converted.mean(),
    ]
