"""Motor policies and their claims: frequencies weighted by exposure, and a Lorenz curve."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import pick, write_csv

    rng = np.random.default_rng(2)
    pd.DataFrame(
        {
            "IDpol": np.arange(n),
            "Exposure": rng.uniform(0.01, 1.2, n),
            "Area": pick(rng, list("ABCDEF"), n),
            "VehPower": rng.integers(4, 15, n),
            "VehAge": rng.integers(0, 30, n),
            "DrivAge": rng.integers(18, 95, n),
            "BonusMalus": rng.integers(50, 200, n),
            "VehBrand": pick(rng, [f"B{i}" for i in range(14)], n),
            "VehGas": pick(rng, ["'Regular'", "'Diesel'"], n),
            "Density": rng.integers(1, 27000, n),
            "Region": pick(rng, [f"R{i}" for i in range(22)], n),
        }
    ).to_parquet(root / "freq.parquet")
    write_csv(
        pd.DataFrame({"IDpol": rng.integers(0, n, n // 10), "ClaimAmount": rng.lognormal(7, 1.2, n // 10).round(2)}),
        root / "sev.csv",
    )


def run(root: pathlib.Path) -> list[object]:
    freq = pd.read_parquet(root / "freq.parquet").set_index("IDpol")
    sev = pd.read_csv(root / "sev.csv")
    sev = sev.groupby("IDpol").agg(ClaimAmount=("ClaimAmount", "sum"), ClaimNb=("ClaimAmount", "size"))
    df = freq.join(sev, how="left").fillna({"ClaimAmount": 0, "ClaimNb": 0})
    for c in df.columns[df.dtypes == "str"]:
        df[c] = df[c].str.strip("'")
    df["Exposure"] = df["Exposure"].clip(upper=1)
    df["ClaimAmount"] = df["ClaimAmount"].clip(upper=df["ClaimAmount"].quantile(0.999))
    df.loc[(df["ClaimAmount"] == 0) & (df["ClaimNb"] >= 1), "ClaimNb"] = 0
    df["PurePremium"] = df["ClaimAmount"] / df["Exposure"]
    df["Frequency"] = df["ClaimNb"] / df["Exposure"]
    df["Avg"] = df["ClaimAmount"] / np.fmax(df["ClaimNb"], 1)
    df["AgeBand"] = pd.cut(df["DrivAge"], [17, 21, 26, 31, 41, 51, 71, 100])
    df["Dens"] = pd.qcut(np.log(df["Density"]), 10, labels=False)
    out = [
        df.groupby(c, observed=True).apply(lambda g: np.average(g["Frequency"], weights=g["Exposure"]))
        for c in ("AgeBand", "Area", "VehBrand", "Dens")
    ]
    ranked = df.sort_values("BonusMalus", kind="stable")
    lorenz = ranked["ClaimAmount"].cumsum() / ranked["ClaimAmount"].sum()
    return [
        *out,
        lorenz.iloc[::1000],
        pd.crosstab(df["Region"], df["VehGas"], values=df["PurePremium"], aggfunc="mean"),
        df.describe().T,
        pd.get_dummies(df[["Area", "VehBrand", "VehGas"]]).sum(),
    ]
