"""Order lines: deliveries on time, classes of products, and how their demand varies."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import pick, times, write_csv

    rng = np.random.default_rng(7)
    ordered = times(rng, n, 700).astype("M8[D]").astype("M8[s]")
    pd.DataFrame(
        {
            "order_id": np.arange(n) // 3,
            "sku": pick(rng, [f"SKU-{i:05d}" for i in range(8000)], n),
            "warehouse": rng.integers(0, 12, n),
            "ordered": ordered,
            "promised": ordered + np.timedelta64(4, "D"),
            "delivered": pd.Series(ordered + rng.integers(1, 9, n) * 86400).mask(rng.random(n) < 0.02),
            "qty": rng.integers(1, 20, n),
            "mode": pick(rng, ["Standard Class", "First Class", "Same Day"], n),
        }
    ).to_parquet(root / "lines.parquet")
    write_csv(
        pd.DataFrame(
            {
                "sku": [f"SKU-{i:05d}" for i in range(8000)],
                "price": rng.uniform(1, 300, 8000).round(2),
                "category": pick(rng, list("abcdefgh"), 8000),
            }
        ),
        root / "products.csv",
    )


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_parquet(root / "lines.parquet").merge(
        pd.read_csv(root / "products.csv"), on="sku", how="left", validate="m:1"
    )
    df["value"] = df.qty * df.price
    df["lead"] = (df.delivered - df.ordered).dt.days
    df["status"] = np.select([df.delivered.isna(), df.delivered > df.promised], ["lost", "late"], default="on time")
    df["week"] = df.ordered.dt.to_period("W").dt.start_time
    otif = df.assign(ok=df.status.eq("on time")).groupby("order_id").ok.all().mean()
    abc = df.groupby("sku").value.sum().sort_values(ascending=False).to_frame()
    abc["class"] = pd.cut(abc.value.cumsum() / abc.value.sum(), [0, 0.8, 0.95, 1.01], labels=list("ABC"))
    demand = df.groupby(["sku", "week"]).qty.sum().unstack(fill_value=0)
    cv = demand.std(axis=1) / demand.mean(axis=1)
    df["abc"] = df.sku.map(abc["class"])
    df.sort_values(["warehouse", "sku", "ordered"], inplace=True)
    df["shipped"] = df.groupby(["warehouse", "sku"]).qty.cumsum()
    df[df.status != "on time"].to_csv(root / "exceptions.csv", index=False)
    return [
        pd.Series([otif]),
        cv,
        df.groupby(["abc", "mode"], observed=True).lead.agg(["mean", "std"]),
        pd.crosstab(df.warehouse, df.status, margins=True),
        df.shipped,
    ]
