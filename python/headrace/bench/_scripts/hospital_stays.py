"""Hospital stays: codes cleaned and grouped, readmissions, and a table of laboratory results."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(17)
    stays = max(n // 4, 10)
    admitted = np.datetime64("2018-01-01", "s") + rng.integers(0, 1500 * 86400, stays)
    codes = pd.array([f"{letter}{number}.{number % 9}" for letter in "EIJKN" for number in range(10, 99)], "str")
    table = {
        "stay": np.arange(stays),
        "patient": rng.integers(0, max(stays // 3, 1), stays),
        "admitted": admitted,
        "discharged": admitted + rng.integers(3600, 14 * 86400, stays),
        "age": pd.array([f"[{a}-{a + 10})" for a in range(0, 100, 10)], "str").take(rng.integers(0, 10, stays)),
        "sex": pd.array(["F", "M", "?"], "str").take(rng.choice(3, stays, p=[0.5, 0.49, 0.01])),
        "diagnosis": codes.take(rng.integers(0, len(codes), stays)),
        "charge": pd.Series(rng.integers(1, 90, stays)).astype("str").radd("$") + ",500.00",
    }
    write_csv(pd.DataFrame(table), root / "stays.csv", quoted=True)
    tests = pd.array(["glucose", "sodium", "creatinine", "lactate", "wbc"], "str").take(rng.integers(0, 5, n))
    pd.DataFrame({"stay": rng.integers(0, stays, n), "test": tests, "value": rng.gamma(9, 10, n)}).to_parquet(
        root / "labs.parquet"
    )


def risk(row: pd.Series) -> str:
    if row["age"] >= 70 and row["days"] > 7:
        return "high"
    if row["age"] >= 50 or row["earlier"] > 2:
        return "medium"
    return "low"


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "stays.csv").replace("?", np.nan)
    for column in ("admitted", "discharged"):
        df[column] = pd.to_datetime(df[column], errors="coerce")
    df["sex"] = df["sex"].fillna(df["sex"].mode()[0])
    df["age"] = df["age"].str[1:].str.split("-").str[0].astype(int) + 5
    df["charge"] = df["charge"].str.replace("[$,]", "", regex=True).astype(float)
    df["days"] = (df["discharged"] - df["admitted"]) / np.timedelta64(1, "D")
    df["chapter"] = np.select(
        [df["diagnosis"].str.startswith("I"), df["diagnosis"].str.contains("^E1[0-4]")], ["heart", "diabetes"], "other"
    )
    df = df.sort_values(["patient", "admitted"])
    df["earlier"] = df.groupby("patient").cumcount()
    df["readmitted"] = (df.groupby("patient")["admitted"].shift(-1) - df["discharged"]).dt.days.between(0, 30)
    df["risk"] = df.apply(risk, axis=1)
    labs = pd.read_parquet(root / "labs.parquet")
    wide = labs.pivot_table(index="stay", columns="test", values="value", aggfunc=["mean", "max"])
    wide.columns = [f"{test}_{how}" for how, test in wide.columns]
    df = df.join(wide, on="stay")
    df[wide.columns] = df[wide.columns].fillna(df[wide.columns].median())
    first = df.groupby("patient").nth(0)
    rates = df.groupby(["chapter", "risk"])["readmitted"].agg(["mean", "count"])
    return [rates, first.describe(), pd.crosstab(df["sex"], df["readmitted"], margins=True), df.nunique()]
