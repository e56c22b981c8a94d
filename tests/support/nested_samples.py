"""Frames and expressions for the tests of lists, structs and categories."""

import datetime as dt
import random
from decimal import Decimal

import polars as pl

LEVELS = pl.Enum(["low", "mid", "high", "a level with a long name", ""])
WORDS = ["", "a", "b", "é", "a\0b", "more than twelve bytes", "a,b", ",", "x,,y,"]


def frame(rows=120, seed=1):
    rng = random.Random(seed)

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def column(choices, dtype):
        return pl.Series([maybe(rng.choice(choices)) for _ in range(rows)], dtype=dtype)

    def some(choices):
        return [maybe(rng.choice(choices)) for _ in range(rng.randrange(6))]

    def lists(choices, dtype):
        return pl.Series([maybe(some(choices)) for _ in range(rows)], dtype=pl.List(dtype))

    records = [{"n": maybe(rng.randrange(3)), "s": maybe(rng.choice(WORDS[:6]))} for _ in range(20)]
    record = pl.Struct({"n": pl.Int16, "s": pl.String})
    return pl.DataFrame(
        {
            "id": range(rows),
            "key": column(range(9), pl.Int64),
            "n": column(range(-4, 5), pl.Int64),
            "x": column([0.5, -2.0, 7.25], pl.Float64),
            "word": column(WORDS, pl.String),
            "level": column(LEVELS.categories.to_list(), LEVELS),
            "other_level": column(LEVELS.categories.to_list(), LEVELS),
            "tag": column(WORDS, pl.Categorical),
            "ints": lists([-3, 0, 1, 2, 2**40], pl.Int64),
            "bytes": lists([0, 1, 200, 255], pl.UInt8),
            "floats": lists([0.0, 1.5, -2.25, float("nan"), float("inf")], pl.Float64),
            "narrow": lists([0.5, -1.0, 3.0], pl.Float32),
            "flags": lists([True, False], pl.Boolean),
            "words": lists(WORDS, pl.String),
            "prices": lists([Decimal("1.25"), Decimal("-300.10")], pl.Decimal(9, 2)),
            "wide": lists([Decimal(10**30), Decimal(-7)], pl.Decimal(38, 0)),
            "times": lists([dt.datetime(2024, 3, 31, h) for h in (0, 5)], pl.Datetime("ms", "Europe/Paris")),
            "levels": lists(LEVELS.categories.to_list(), LEVELS),
            "tags": lists(WORDS, pl.Categorical),
            "nulls": lists([None], pl.Null),
            "matrix": lists([[1, None], [], [2, 3, 4]], pl.List(pl.Int32)),
            "records": lists(records, record),
            "triple": column([[1, 2, 3], [None, 5, -1], [0, 0, 0]], pl.Array(pl.Int32, 3)),
            "record": column(records, record),
            "deep": column(
                [{"inner": maybe(part), "words": maybe(some(WORDS)), "level": maybe("mid")} for part in records],
                pl.Struct({"inner": record, "words": pl.List(pl.String), "level": LEVELS}),
            ),
        }
    )


def named(expressions):
    return [expression.alias(f"{index}: {expression}") for index, expression in enumerate(expressions)]
