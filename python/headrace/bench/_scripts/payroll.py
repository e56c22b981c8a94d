"""A city's payroll: money and dates as text, ranks within agencies, and raises."""

import pathlib
from typing import Any

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import pick

    rng = np.random.default_rng(6)
    employee = rng.integers(0, n // 6, n)

    def money(amounts: Any) -> Any:
        return "$" + pd.Series(amounts.round(2)).astype(str)

    pd.DataFrame(
        {
            "Fiscal Year": rng.integers(2015, 2023, n),
            "Agency Name": pick(rng, [f"DEPT OF THING {i}" for i in range(150)], n),
            "Employee Name": pd.array(
                [f"SURNAME{i % 9973}, FIRST{i % 1009} {chr(65 + i % 26)}" for i in range(n // 6)], "str"
            ).take(employee),
            "Agency Start Date": pd.Series(pd.date_range("1985-01-01", periods=11000).strftime("%m/%d/%Y")).array.take(
                employee % 11000
            ),
            "Title Description": pick(
                rng,
                [
                    f"{a} {b}"
                    for a in ("SENIOR", "CHIEF", "ASSISTANT", "*DEPUTY")
                    for b in ("POLICE OFFICER", "TEACHER", "FIREFIGHTER", "ENGINEER", "CLERK")
                ],
                n,
            ),
            "Base Salary": money(rng.uniform(2e4, 2e5, n)),
            "Total OT Paid": money(rng.exponential(3e3, n)),
            "Borough": pick(rng, ["MANHATTAN", "Manhattan", "QUEENS", "Bronx", "BROOKLYN"], n),
        }
    ).to_csv(root / "payroll.csv", index=False)


def job(title: str) -> str:
    if "POLICE" in title or "FIRE" in title:
        return "safety"
    if "TEACHER" in title:
        return "education"
    return "other"


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "payroll.csv")
    df.columns = df.columns.str.lower().str.replace(" ", "_")
    for c in ("base_salary", "total_ot_paid"):
        df[c] = df[c].str.replace("$", "").astype(float)
    df["agency_start_date"] = pd.to_datetime(df["agency_start_date"], format="%m/%d/%Y", errors="coerce")
    df["tenure"] = df["fiscal_year"] - df["agency_start_date"].dt.year
    df["borough"] = df["borough"].str.upper()
    df["job"] = df["title_description"].apply(job)
    df["last_name"] = df["employee_name"].str.split(",").str[0].str.title()
    df["total"] = df[["base_salary", "total_ot_paid"]].sum(axis=1)
    df["pct"] = df.groupby(["fiscal_year", "agency_name"])["total"].rank(pct=True)
    df = df.sort_values(["employee_name", "fiscal_year"])
    df["raise"] = df.groupby("employee_name")["base_salary"].pct_change()
    return [
        df.groupby(["fiscal_year", "job"])["total"].median().unstack(),
        df[df.pct > 0.99].groupby("borough").tenure.mean(),
        df.last_name.value_counts().sort_index(),
        df["raise"].describe(),
        df[df.title_description.str.contains("chief", case=False)].groupby("agency_name").total.max(),
    ]
