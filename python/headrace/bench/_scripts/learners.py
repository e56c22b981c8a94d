"""Answers to a tutor's questions, as features of each learner's history."""

import pathlib

import numpy as np
import pandas as pd


def make(root: pathlib.Path, n: int) -> None:
    from headrace.bench._scripts._writing import write_csv

    rng = np.random.default_rng(8)
    user = np.sort(rng.integers(0, n // 200, n))
    write_csv(
        pd.DataFrame(
            {
                "timestamp": rng.integers(0, 10**10, n),
                "user_id": user,
                "content_id": rng.integers(0, 13000, n),
                "content_type_id": (rng.random(n) < 0.02).astype(int),
                "answered_correctly": (rng.random(n) < 0.65).astype(int),
                "elapsed": pd.Series(rng.integers(1, 90, n) * 1000.0).mask(rng.random(n) < 0.02),
            }
        ),
        root / "train.csv",
    )
    write_csv(
        pd.DataFrame(
            {
                "question_id": range(13000),
                "part": rng.integers(1, 8, 13000),
                "tags": [" ".join(map(str, rng.integers(0, 188, rng.integers(1, 4)))) for _ in range(13000)],
            }
        ),
        root / "questions.csv",
    )


def run(root: pathlib.Path) -> list[object]:
    train = pd.read_csv(
        root / "train.csv",
        dtype={
            "user_id": "int32",
            "content_id": "int16",
            "content_type_id": "int8",
            "answered_correctly": "int8",
            "elapsed": "float32",
        },
    )
    questions = pd.read_csv(root / "questions.csv")
    questions["tag"] = questions.tags.str.split().str[0].astype(int)
    train = train[train.content_type_id == 0].sort_values(["user_id", "timestamp"]).reset_index(drop=True)
    train["elapsed"] = train["elapsed"].fillna(0)
    train["lag"] = train.groupby("user_id")["answered_correctly"].shift()
    cum = train.groupby("user_id")["lag"].agg(["cumsum", "cumcount"])
    train["user_correctness"] = cum["cumsum"] / cum["cumcount"]
    train["attempt"] = train.groupby(["user_id", "content_id"]).cumcount()
    train["lagtime"] = train.groupby("user_id")["timestamp"].diff().fillna(0) / 1000
    content = train.groupby("content_id")["answered_correctly"].agg(["mean", "count"])
    train["difficulty"] = train["content_id"].map(content["mean"])
    train = pd.merge(
        train, questions[["question_id", "part", "tag"]], left_on="content_id", right_on="question_id", how="left"
    )
    train["recent"] = train.groupby("user_id")["lag"].transform(lambda s: s.rolling(10, min_periods=1).mean())
    valid = train.groupby("user_id").tail(6)
    rest = train[~train.index.isin(valid.index)]
    return [
        valid,
        rest.groupby(["part", "tag"]).answered_correctly.mean(),
        rest.groupby("user_id").elapsed.mean(),
        rest[["user_correctness", "difficulty", "recent", "answered_correctly"]].corr(),
    ]
