"""Call records: cleaned numbers, each caller's habits and home cell, and mutual contacts."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import pick, times

    rng = np.random.default_rng(4)
    num = pd.array([f"+44 7{i * 7919 % 10**9:09d}" for i in range(n // 40)], "str")
    pd.DataFrame(
        {
            "caller": num.take(rng.integers(0, len(num), n)),
            "callee": num.take(rng.integers(0, len(num), n)),
            "start": times(rng, n, 30),
            "seconds": rng.exponential(120, n).astype(int),
            "cell": rng.integers(0, 3000, n),
            "type": pick(rng, ["voice", "sms", "data"], n),
            "roaming": rng.random(n) < 0.03,
        }
    ).to_parquet(root / "cdr.parquet")


RATES = {"voice": 0.02, "sms": 0.05, "data": 0.001}


def run(root: pathlib.Path) -> list[object]:
    cdr = pd.read_parquet(root / "cdr.parquet")
    for c in ("caller", "callee"):
        cdr[c] = cdr[c].str.replace(r"\D", "", regex=True)
    cdr["prefix"] = cdr["callee"].str[:5]
    cdr["night"] = ~cdr["start"].dt.hour.between(7, 21)
    cdr["cost"] = np.ceil(cdr["seconds"] / 60) * cdr["type"].map(RATES) * np.where(cdr["roaming"], 3, 1)
    cdr = cdr.sort_values(["caller", "start"]).reset_index(drop=True)
    cdr["gap"] = cdr.groupby("caller")["start"].diff().dt.total_seconds()
    cdr["moved"] = cdr["cell"].ne(cdr.groupby("caller")["cell"].shift())
    users = cdr.groupby("caller").agg(
        calls=("callee", "count"),
        contacts=("callee", "nunique"),
        night=("night", "mean"),
        cost=("cost", "sum"),
        gap=("gap", "median"),
        moves=("moved", "sum"),
    )
    home = (
        cdr[cdr.night]
        .groupby(["caller", "cell"])
        .size()
        .reset_index(name="n")
        .sort_values(["caller", "n", "cell"], ascending=[True, False, True])
        .groupby("caller")
        .head(1)
    )
    edges = cdr.groupby(["caller", "callee"])["seconds"].sum().reset_index()
    mutual = edges.merge(edges, left_on=["caller", "callee"], right_on=["callee", "caller"], suffixes=("_out", "_in"))
    load = cdr.groupby(["cell", pd.Grouper(key="start", freq="h")]).size()
    return [users, home, mutual, load.groupby(level=0).max(), cdr.prefix.value_counts(normalize=True).sort_index()]
