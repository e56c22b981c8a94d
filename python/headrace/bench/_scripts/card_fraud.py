"""Card payments: velocities, distances from a card's habits, and encodings for a model."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(16)
    mail = pd.array(["gmail.com", "yahoo.com", "mail.co.uk", None], "str")
    payments = {
        "time": np.datetime64("2023-01-01", "us") + np.sort(rng.integers(0, 120 * 86400 * 10**6, n)),
        "card": rng.integers(0, max(n // 200, 1), n),
        "merchant": rng.integers(0, 5000, n),
        "category": pd.array(["food", "fuel", "travel", "online", "health"], "str").take(rng.integers(0, 5, n)),
        "email": mail.take(rng.integers(0, 4, n)),
        "amount": rng.lognormal(3.5, 1.1, n).round(2),
        "fraud": (rng.random(n) < 0.01).astype("int8"),
    }
    pd.DataFrame(payments).to_parquet(root / "payments.parquet")


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_parquet(root / "payments.parquet").sort_values(["card", "time"]).reset_index(drop=True)
    by_card = df.groupby("card")
    df["gap"] = by_card["time"].diff().dt.total_seconds().fillna(-1)
    for period in ("1h", "7D"):
        df[f"spend_{period}"] = by_card.rolling(period, on="time")["amount"].sum().values
    df["usual"] = by_card["amount"].transform(lambda x: x.shift().expanding().mean())
    df["ratio"] = (df["amount"] / df["usual"]).replace([np.inf, -np.inf], np.nan).fillna(1)
    df["new_merchant"] = ~df.duplicated(["card", "merchant"])
    df["night"] = df["time"].dt.hour.between(0, 5).astype("int8")
    df["cents"] = (df["amount"] * 100 % 100).round().astype(int)
    df["provider"] = df["email"].fillna("unknown.").str.split(".").str[0]
    df["uid"] = df["card"].astype(str) + "_" + df["provider"]
    for column in ("merchant", "uid"):
        df[f"{column}_count"] = df[column].map(df[column].value_counts())
    df["merchant_risk"] = df["merchant"].map(df.groupby("merchant")["fraud"].mean())
    df["category"] = df["category"].astype("category").cat.codes
    df["group"] = df.groupby(["category", "night"]).ngroup()
    cutoff = df["time"].quantile(0.8)
    features = df.drop(columns=["email", "provider", "uid"])
    train, test = features[features["time"] <= cutoff], features[features["time"] > cutoff]
    train.to_parquet(root / "train.parquet", index=False)
    return [test, df.groupby("fraud")[["amount", "gap", "ratio"]].median(), df["fraud"].value_counts(normalize=True)]
