"""A city's bike trips: lengths, routes and seasons, for members and casual riders."""

import pathlib
from typing import Any

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import pick, times, write_csv

    rng = np.random.default_rng(1)
    started = times(rng, n, 365)
    origin, target = rng.integers(0, 600, n), rng.integers(0, 600, n)
    names = pd.array([f"Street {i} & Avenue {i % 37}" for i in range(600)], "str")
    write_csv(
        pd.DataFrame(
            {
                "ride_id": pd.Series(rng.integers(1 << 60, 1 << 62, n)).astype(str) + "A",
                "rideable_type": pick(rng, ["classic_bike", "electric_bike", "docked_bike"], n),
                "started_at": started,
                "ended_at": started + rng.integers(-20, 5000, n),
                "start_station_name": pd.Series(names.take(origin)).mask(rng.random(n) < 0.1),
                "end_station_name": names.take(target),
                "start_lat": (41.7 + origin / 2000).round(5),
                "start_lng": (-87.8 + origin % 97 / 400).round(5),
                "end_lat": (41.7 + target / 2000).round(5),
                "end_lng": (-87.8 + target % 97 / 400).round(5),
                "member_casual": pick(rng, ["member", "casual"], n),
            }
        ),
        root / "trips.csv",
    )


def haversine(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    lat1, lon1, lat2, lon2 = map(np.radians, [lat1, lon1, lat2, lon2])
    a = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 6371 * 2 * np.arcsin(np.sqrt(a))


def run(root: pathlib.Path) -> list[object]:
    df = pd.read_csv(root / "trips.csv", parse_dates=["started_at", "ended_at"])
    missing = df.isna().mean()
    df = df.drop_duplicates(subset="ride_id").dropna()
    df["minutes"] = (df["ended_at"] - df["started_at"]).dt.total_seconds() / 60
    df = df[(df["minutes"] > 1) & (df["minutes"] < 24 * 60)].copy()
    df["day"] = df["started_at"].dt.day_name()
    df["month"] = df["started_at"].dt.strftime("%b")
    df["hour"] = df["started_at"].dt.hour
    df["km"] = haversine(df.start_lat, df.start_lng, df.end_lat, df.end_lng)
    df["route"] = df["start_station_name"] + " to " + df["end_station_name"]
    df["season"] = df["started_at"].dt.month.apply(
        lambda m: "winter" if m in (12, 1, 2) else "summer" if m in (6, 7, 8) else "mild"
    )
    return [
        missing,
        df.groupby("member_casual")["minutes"].describe(),
        df.pivot_table(index="day", columns="hour", values="ride_id", aggfunc="count"),
        df.groupby(["month", "member_casual"]).size().unstack(),
        df["route"].value_counts().head(20),
        df.groupby(["season", "rideable_type"])[["km", "minutes"]].median(),
        df.set_index("started_at").resample("D")["ride_id"].count().rolling(7).mean(),
    ]
