"""Ratings of films: genres, weighted scores, and users' habits."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(12)
    films, kinds = 20_000, np.array(["Action", "Comedy", "Drama", "Horror", "Romance", "Sci-Fi", "Thriller"])
    genres = ["|".join(rng.choice(kinds, rng.integers(1, 4), replace=False)) for _ in range(films)]
    titles = [f"Film {i} ({year})" for i, year in enumerate(rng.integers(1950, 2020, films))]
    write_csv(pd.DataFrame({"movieId": range(films), "title": titles, "genres": genres}), root / "movies.csv")
    ratings = {
        "userId": np.sort(rng.integers(0, max(n // 100, 1), n)),
        "movieId": (rng.random(n) ** 3 * films).astype(int),
        "rating": rng.integers(1, 11, n) / 2,
        "timestamp": rng.integers(900_000_000, 1_600_000_000, n),
    }
    write_csv(pd.DataFrame(ratings), root / "ratings.csv")


def run(root: pathlib.Path) -> list[object]:
    ratings, movies = pd.read_csv(root / "ratings.csv"), pd.read_csv(root / "movies.csv")
    ratings["date"] = pd.to_datetime(ratings["timestamp"], unit="s")
    ratings.drop("timestamp", axis=1, inplace=True)
    ratings = ratings.drop_duplicates(["userId", "movieId"], keep="last")
    df = pd.merge(ratings, movies, on="movieId")
    df["year"] = df["title"].str.extract(r"\((\d{4})\)", expand=False).astype(int)
    df["age"] = df["date"].dt.year - df["year"]
    df["centred"] = df["rating"] - df.groupby("userId")["rating"].transform("mean")
    stats = df.groupby("title")["rating"].agg(["count", "mean"])
    prior, votes = df["rating"].mean(), stats["count"].quantile(0.9)
    stats["score"] = (stats["count"] * stats["mean"] + votes * prior) / (stats["count"] + votes)
    by_genre = df.assign(genre=df["genres"].str.split("|")).explode("genre").groupby("genre")["rating"].describe()
    counts = df["userId"].value_counts()
    active = df[df["userId"].isin(counts[counts >= counts.median()].index)]
    latest = active.sort_values(["userId", "date"]).groupby("userId").tail(1)
    decades = df.groupby(df["year"] // 10 * 10)["centred"].agg(["mean", "size"])
    flags = df["genres"].str.get_dummies("|").sum()
    return [
        stats.sort_index(),
        by_genre,
        latest[["userId", "movieId"]],
        decades,
        flags,
        df["rating"].value_counts().sort_index(),
    ]
