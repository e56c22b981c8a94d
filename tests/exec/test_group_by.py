import datetime as dt
from decimal import Decimal

import polars as pl
import pytest

c = pl.col
NAN = float("nan")
DAY = dt.date(2024, 3, 4)
NOON = dt.datetime(2024, 3, 4, 12)

# Group "b" holds only nulls, and group "c" a single row.
FRAME = pl.LazyFrame(
    {
        "g": ["a", None, "b", "a", "c", "a", None, "b"],
        "id": [4, 2, 7, 1, 8, 6, 3, 5],
        "i8": pl.Series([100, -3, None, 100, 5, None, 9, None], dtype=pl.Int8),
        "i32": pl.Series([2**31 - 1, 4, None, 5, -6, 7, None, None], dtype=pl.Int32),
        "f32": pl.Series([0.5, None, None, 1.25, 3, 8, 2, None], dtype=pl.Float32),
        "f64": [NAN, 1.0, None, 2.0, NAN, -4.0, 7.5, None],
        "flag": [True, False, None, None, True, True, None, None],
        "cash": pl.Series([Decimal("1.25"), 2, None, 4, -5, None, 7, None], dtype=pl.Decimal(10, 2), strict=False),
        "word": [None, "tea", None, "a longer piece of text", "", "Z", "é", None],
        "day": [DAY, DAY, None, dt.date(1960, 1, 1), DAY, None, dt.date(2024, 3, 5), None],
        "at": pl.Series([NOON, None, None, NOON.replace(hour=3), NOON, None, NOON, None]).dt.replace_time_zone("UTC"),
        "span": [dt.timedelta(seconds=n) if n else None for n in (1, 2, 0, -8, 3, 5, 0, 0)],
        "time": [dt.time(n) if n else None for n in (1, 2, 0, 8, 3, 5, 0, 0)],
    }
)
NUMBERS = c("i8", "i32", "f32", "f64", "flag", "cash")
TEMPORAL = c("day", "at", "span", "time")
VALUES = pl.exclude("g", "id")


def _named(**exprs):
    return [expr.name.suffix(f"_{name}") for name, expr in exprs.items()]


AGGREGATES = {
    "sums": [*_named(sum=NUMBERS.sum(), mean=NUMBERS.mean(), average=TEMPORAL.mean()), c("span").sum()],
    "spreads": _named(std=NUMBERS.std(), var=c("i32", "f32").var(ddof=0)),
    "extremes": _named(min=VALUES.min(), max=VALUES.max(), low=c("f32", "f64").nan_min(), high=c("f64").nan_max()),
    "ends": _named(
        first=VALUES.first(),
        last=VALUES.last(),
        early=c("word", "i8").drop_nulls().first(),
        late=c("word", "i8").last(ignore_nulls=True),
    ),
    "counts": [
        pl.len(),
        *_named(
            count=c("word").count(), len=c("word").len(), nulls=c("f64").null_count(), n=c("word", "f64").n_unique()
        ),
    ],
    "logic": _named(
        any=c("flag").any(),
        all=c("flag").all(),
        maybe_any=c("flag").any(ignore_nulls=False),
        maybe_all=c("flag").all(ignore_nulls=False),
    ),
    "filtered": _named(
        sum=c("id").filter(c("flag")).sum(),
        len=c("id").filter(c("f32") > 1).len(),
        twice=c("id").filter(c("id") > 1).drop_nulls().min(),
        product=(c("id").filter(c("flag")) * c("f32").filter(c("flag"))).sum(),
        safe=c("i32").filter(c("i32") < 100).cast(pl.Int8).max(),
    ),
    "nested": _named(
        ratio=c("id").sum() / pl.len() + 1,
        centred=(c("id") - c("id").mean()).max(),
        top=c("word").filter(c("id") == c("id").max()).first(),
        choice=pl.when(pl.len() > 1).then(c("id").min()).otherwise(-1),
    ),
    "reordered": _named(
        distinct=c("i8").unique().sum(), least=c("id").sort(descending=True).last(), plain=c("id").first()
    ),
    "sliced": _named(
        head=c("id").head(2).sum(),
        tail=c("id").slice(-3, 2).max(),
        beyond=c("id").slice(2).count(),
        top=c("f32").top_k(2).sum(),
        bottom=c("id").bottom_k_by(["flag", "id"], 2, reverse=[True, False]).sum(),
    ),
    "emptied": _named(
        distinct=c("word").drop_nulls().unique().len(),
        total=c("i8").filter(c("flag")).unique().sum(),
        least=c("id").filter(c("flag")).sort().first(),
        numbers=c("f64").drop_nans().len(),
    ),
    "chosen": _named(
        first=c("word").sort_by("id").first(),
        low=c("id").min_by("i32"),
        high=c("word").max_by("f32"),
        where=c("f32").arg_max(),
        pairs=pl.struct("flag", "day").n_unique(),
        holes=c("word").has_nulls(),
    ),
    "scalars": _named(
        one=pl.lit(1), sum=pl.lit(2).sum(), count=pl.lit(2).count(), mean=pl.lit(2).mean(), again=c("id").max().sum()
    ),
}


@pytest.mark.parametrize("kind", AGGREGATES)
def test_aggregates_of_groups(check, kind):
    check(FRAME.group_by("g", maintain_order=True).agg(AGGREGATES[kind]))


@pytest.mark.parametrize("kind", AGGREGATES)
@pytest.mark.parametrize("limit", [0, 99], ids=["no rows", "all rows"])
def test_aggregates_of_whole_columns(check, kind, limit):
    check(FRAME.filter(c("id") < limit).select(AGGREGATES[kind]))


def test_keys(check):
    check(FRAME.group_by(c("id") % 2, "at", big=c("id") > c("id").mean()).agg(pl.len()), ordered=False)
    check(FRAME.group_by("f64", pl.lit(1)).agg(), ordered=False)
    check(FRAME.filter(c("id") < 0).group_by("g").agg(pl.len()))


def test_slice_and_having(check):
    check(FRAME.group_by("g", maintain_order=True).agg(pl.len()).slice(1, 2))
    check(FRAME.group_by("g").having(pl.len() > 1).agg(c("id").sum()), ordered=False)


def test_aggregates_beside_rows(check):
    check(FRAME.select("id", share=c("id") / c("id").sum(), rows=pl.len(), one=1))
    check(FRAME.with_columns(score=(c("f32") - c("f32").mean()) / c("f32").std()).select("id", "score"))
    check(FRAME.filter(c("id") > c("id").filter(c("flag")).mean()).select("id", "word"))
    check(FRAME.filter(c("id") < 0).select("id", c("i8").max()))


def test_sql_sums_nothing_to_null(check):
    check(FRAME.sql("SELECT g, SUM(i32) AS total, SUM(cash) AS cash FROM self GROUP BY g"), ordered=False)


def test_the_mean_of_dates_is_rounded_as_polars_rounds_it(check):
    days = pl.DataFrame({"n": range(300)}).select(g=c("n") % 40, day=(c("n") ** 3 % 25013).cast(pl.Date))
    check(days.lazy().group_by("g").agg(c("day").mean()), ordered=False)


def test_filling_nulls_with_an_aggregate(check):
    numbers = c("i8", "f32", "f64")
    check(FRAME.select(_named(**{name: numbers.fill_null(strategy=name) for name in ("min", "max", "mean")})))
    check(FRAME.select(numbers.fill_null(strategy="mean").over("g")))


def test_repeated_values(check):
    tests = ("is_unique", "is_duplicated", "is_first_distinct", "is_last_distinct")
    check(FRAME.select(_named(**{name: getattr(c("f64", "g"), name)() for name in tests})))
    check(FRAME.select(c("flag").is_first_distinct().over("g")))


def test_row_numbers(check):
    within = pl.int_range(1, pl.len() + 1, dtype=pl.UInt32).over("g")
    check(FRAME.select("id", row=pl.int_range(pl.len()), within=within, same=pl.repeat("x", pl.len())))


def test_aggregates_over_partitions(check):
    check(
        FRAME.select(
            "id",
            total=c("id").sum().over("g"),
            centred=(c("id") - c("id").mean()).over("g"),
            peers=pl.len().over("g", c("id") % 2),
        )
    )


@pytest.mark.parametrize(
    ("aggregate", "reason"),
    [(c("id").hash(), "hash"), (c("id").sample(1).sum(), "sample|random")],
)
def test_what_is_declined_is_named(check_declined, aggregate, reason):
    check_declined(FRAME.group_by("g").agg(aggregate), reason)
