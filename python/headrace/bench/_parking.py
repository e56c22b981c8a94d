"""Made-up parking tickets in the shape of New York's for one year, and what a pandas user does with them."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from ._data import generate, part_folder, random_below

STATE, VIOLATION, BODY = "Registration State", "Violation Description", "Vehicle Body Type"
DATE, NUMBER = "Issue Date", "Summons Number"

_STATES = [first + second for first in "NPFCTMVA" for second in "YJALTXDE"]
_OFFENCES = ("No standing", "Street cleaning", "No meter receipt", "Hydrant", "School zone speed", "Bus lane")
_VIOLATIONS = [f"{code}-{_OFFENCES[code % len(_OFFENCES)]}" for code in range(10, 100)]
_BODIES = [f"{doors}D{first}{second}" for doors in range(1, 6) for first in "SVPCHT" for second in "DNRUWBKLMO"]
_DAYS = [f"{dt.date(2021, 7, 1) + dt.timedelta(day):%m/%d/%Y}" for day in range(365)]

Step = Callable[[Any], Any]


def _skewed(words: list[str], seed: int, missing_per_mille: int = 0) -> pl.Expr:
    position = ((random_below(1_000_000, seed) / 1e6) ** 4 * len(words)).cast(pl.UInt32)
    return pl.when(random_below(1000, seed + 100) >= missing_per_mille).then(pl.lit(pl.Series(words)).gather(position))


def tickets_file(data: Path, rows: int) -> Path:
    folder, name = data / f"parking-{rows}", "tickets.parquet"

    def write(_: int, part: Path) -> None:
        columns = {
            STATE: _skewed(_STATES, 1),
            VIOLATION: _skewed(_VIOLATIONS, 2, missing_per_mille=15),
            BODY: _skewed(_BODIES, 3, missing_per_mille=2),
            DATE: pl.lit(pl.Series(_DAYS)).gather(random_below(len(_DAYS), 4)),
            NUMBER: (pl.col("row") * 2_654_435_761 % 2**32).cast(pl.Int64) + 4_000_000_000,
        }
        numbers = pl.select(row=pl.int_range(rows, dtype=pl.UInt64))
        numbers.lazy().select(**columns).collect().write_parquet(part / name, compression="snappy")

    generate(folder, 1, write)
    return part_folder(folder, 0) / name


def _top_violations(tickets: Any) -> Any:
    return tickets[[STATE, VIOLATION]].value_counts().groupby(STATE).head(1).sort_index().reset_index()


def _per_body(tickets: Any) -> Any:
    counts = tickets.groupby(BODY).agg({NUMBER: "count"}).rename(columns={NUMBER: "Count"})
    return counts.sort_values("Count", ascending=False, kind="stable")


def _per_weekday(tickets: Any) -> Any:
    weekday = pd.to_datetime(tickets[DATE], format="%m/%d/%Y").dt.day_name()
    return tickets.assign(weekday=weekday).groupby("weekday")[NUMBER].count().sort_values(kind="stable")


def _with_fines(tickets: Any) -> Any:
    fines = pd.DataFrame({VIOLATION: _VIOLATIONS, "Fine": [35.0 + 5 * (i % 17) for i in range(len(_VIOLATIONS))]})
    return tickets.merge(fines, on=VIOLATION, how="left")


SEQUENCE: dict[str, Step] = {
    "count(axis=0)": lambda tickets: tickets.count(axis=0),
    "count(axis=1)": lambda tickets: tickets.count(axis=1),
    "count(axis=0) after it": lambda tickets: tickets.count(axis=0),
    "Series.map, a fallback": lambda tickets: tickets[STATE].map({state: state[0] for state in _STATES}),
    "count(axis=0) after the fallback": lambda tickets: tickets.count(axis=0),
}

ANALYSIS: dict[str, Step] = {
    "top violation per state": _top_violations,
    "tickets per body type": _per_body,
    "tickets per weekday": _per_weekday,
    "merge with fines": _with_fines,
    "sort by violation": lambda tickets: tickets.sort_values(VIOLATION),
}


def everyday_script(tickets: Any) -> None:
    for step in (*SEQUENCE.values(), *ANALYSIS.values()):
        step(tickets)
    numbers = tickets[NUMBER]
    tickets[(numbers % 7 > 2) & tickets[BODY].notna()].assign(double=numbers * 2).double.mean()


def scalar_loop(tickets: Any) -> None:
    for row in range(min(len(tickets), 300)):
        tickets.at[row, NUMBER] = tickets[NUMBER][row] + tickets.at[row, NUMBER] % 2
