"""Monthly card statements in float32 Parquet, rolled up to a row for each customer."""

import pathlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def make(root: pathlib.Path, n: int) -> None:
    rng = np.random.default_rng(2)
    customers = max(n // 13, 1)
    names = pc.binary_join_element_wise("c", pa.array(rng.integers(10**17, 10**18, customers)).cast(pa.string()), "")
    row = np.arange(customers * 13)
    days = (np.datetime64("2021-03-01") + row % 13 * 30 + rng.integers(0, 28, len(row))).astype("datetime64[D]")
    cols = {"customer": names.take(row // 13), "statement": pa.array(days).cast(pa.string())}
    cols |= {
        f"b{i}": pa.array(rng.random(len(row), dtype="float32"), mask=rng.random(len(row)) < 0.05) for i in range(12)
    }
    cols |= {f"d{i}": rng.integers(-1, 6, len(row)).astype("int8") for i in range(3)}
    pq.write_table(pa.table(cols), root / "statements.parquet")
    pd.DataFrame({"customer": names.to_pandas(), "target": rng.integers(0, 2, customers)}).to_csv(
        root / "labels.csv", index=False
    )


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_parquet(root / "statements.parquet")
    df["statement"] = pd.to_datetime(df["statement"])
    df = df.sort_values(["customer", "statement"]).reset_index(drop=True)
    numbers = [c for c in df.columns if c[0] == "b"]
    codes = [c for c in df.columns if c[0] == "d"]
    num = df.groupby("customer")[numbers].agg(["mean", "std", "min", "max", "last"])
    num.columns = ["_".join(c) for c in num.columns]
    cat = df.groupby("customer")[codes].agg(["count", "last", "nunique"])
    cat.columns = ["_".join(c) for c in cat.columns]
    change = df.groupby("customer")[numbers].diff().add_suffix("_change")
    change["customer"] = df["customer"]
    change = change.groupby("customer").last()
    wide = pd.concat([num, cat, change], axis=1)
    for c in numbers:
        wide[c + "_gap"] = wide[c + "_last"] - wide[c + "_mean"]
    wide = pd.get_dummies(wide, columns=[c + "_last" for c in codes])
    labels = pd.read_csv(root / "labels.csv").set_index("customer")
    wide = wide.merge(labels, left_index=True, right_index=True, how="left").fillna(-127)
    wide.to_parquet(root / "customers.parquet")
    return [wide, wide.groupby("target")["b0_last"].mean()]
