"""A shop's invoices: returns, recency and frequency scores, and retention by cohort."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(15)
    invoices = max(n // 10, 1)
    invoice, product = np.sort(rng.integers(0, invoices, n)), rng.integers(0, 4000, n)
    is_return = rng.random(invoices) < 0.03
    numbers = pd.Series(np.where(is_return, "C", "A"), dtype="str") + pd.Series(range(invoices)).astype("str")
    times = pd.Series(np.datetime64("2011-01-01", "s") + np.sort(rng.integers(0, 365 * 1440, invoices)) * 60)
    customers = np.where(rng.random(invoices) < 0.1, np.nan, rng.integers(0, max(invoices // 8, 9), invoices))
    lines = {
        "InvoiceNo": numbers.array.take(invoice),
        "Description": pd.array([f" white HEART holder {i} " for i in range(4000)], "str").take(product),
        "Quantity": rng.integers(1, 25, n) * np.where(is_return[invoice], -1, 1),
        "InvoiceDate": times.dt.strftime("%m/%d/%Y %H:%M").array.take(invoice),
        "UnitPrice": (product % 90 + 1) / 4,
        "CustomerID": customers[invoice],
        "Country": pd.array(["United Kingdom", "France", "Germany"], "str").take(invoice % 3),
    }
    write_csv(pd.DataFrame(lines), root / "retail.csv")


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "retail.csv", encoding="ISO-8859-1")
    df.dropna(subset=["CustomerID"], inplace=True)
    df = df[~df["InvoiceNo"].str.startswith("C")]
    df["CustomerID"] = df["CustomerID"].astype(int)
    df["InvoiceDate"] = pd.to_datetime(df["InvoiceDate"])
    df["Description"] = df["Description"].str.strip().str.lower()
    df["Total"] = df["Quantity"] * df["UnitPrice"]
    snapshot = df["InvoiceDate"].max() + pd.Timedelta(days=1)
    rfm = df.groupby("CustomerID").agg(
        {"InvoiceDate": lambda x: (snapshot - x.max()).days, "InvoiceNo": "nunique", "Total": "sum"}
    )
    rfm.columns = ["recency", "frequency", "monetary"]
    rfm["r"] = pd.qcut(rfm["recency"].rank(method="first"), 4, labels=[4, 3, 2, 1])
    rfm["f"] = pd.qcut(rfm["frequency"].rank(method="first"), 4, labels=[1, 2, 3, 4])
    rfm["segment"] = rfm["r"].astype(str) + rfm["f"].astype(str)
    df["month"] = df["InvoiceDate"].dt.to_period("M").dt.to_timestamp()
    df["cohort"] = df.groupby("CustomerID")["month"].transform("min")
    df["index"] = (df["month"].dt.year - df["cohort"].dt.year) * 12 + df["month"].dt.month - df["cohort"].dt.month
    cohorts = df.groupby(["cohort", "index"])["CustomerID"].apply(pd.Series.nunique).reset_index()
    table = cohorts.pivot(index="cohort", columns="index", values="CustomerID")
    baskets = df.groupby(["Country", "InvoiceNo"])["Total"].sum().groupby(level=0).mean()
    best = df.groupby("Description")["Quantity"].sum().sort_values(ascending=False, kind="stable").head(15)
    return [rfm, table.divide(table.iloc[:, 0], axis=0), baskets, best]
