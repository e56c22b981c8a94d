"""JSON payments in an object store to features, and those to XGBoost with no copy through the host.

python examples/payments_to_xgboost.py [payments] [s3://bucket/prefix]

It writes the payments there first, with the credentials of the environment. With no URL it uses a temporary folder.
"""

import datetime as dt
import sys
import tempfile

import polars as pl
from polars import col
from tick_bars import uniform

import headrace as hr

FILES = 4
MONTH_SECONDS = 30 * 24 * 3600


def write_payments(prefix: str, count: int) -> None:
    """Fraud is rare, and tends to be large, abroad and without the card."""
    is_fraud = uniform(1) < 0.02
    payments = pl.select(number=pl.int_range(count)).select(
        ts=dt.datetime(2024, 3, 1) + pl.duration(seconds=(uniform(2).sort() * MONTH_SECONDS).cast(pl.Int64)),
        card=(uniform(3) * count / 40).cast(pl.Int64),
        amount=(1 - uniform(4).log() * (30 + 90 * is_fraud)).round(2),
        merchant=pl.struct(
            country=pl.when(uniform(5) < 0.05 + 0.6 * is_fraud).then(pl.lit("BR")).otherwise(pl.lit("GB")),
            online=uniform(6) < 0.3 + 0.6 * is_fraud,
        ),
        chargeback=is_fraud,
    )
    for number, part in enumerate(payments.iter_slices(count // FILES + 1)):
        part.lazy().sink_ndjson(f"{prefix}/{number}.jsonl")


def features(prefix: str) -> pl.LazyFrame:
    """The label comes last. A card's first payment has no history, which XGBoost sees as missing values."""
    amount, merchant = col("amount"), col("merchant").struct
    return (
        pl.scan_ndjson(f"{prefix}/*.jsonl")
        .with_columns(col("ts").str.to_datetime("%Y-%m-%d %H:%M:%S"))
        .select(
            amount,
            merchant["online"],
            abroad=merchant["country"] != "GB",
            against_usual=amount / amount.shift().rolling_mean(10, min_samples=1).over("card"),
            seconds_since=col("ts").diff().over("card").dt.total_seconds(),
            spent_in_day=amount.rolling_sum_by("ts", "1d").over("card"),
            chargeback="chargeback",
        )
    )


def train(matrix: hr.Array) -> None:
    import xgboost

    if matrix.device == "cpu":
        from numpy import from_dlpack
    else:
        from cupy import from_dlpack

    rows = from_dlpack(matrix)
    cut = len(rows) * 4 // 5
    earlier, later = (xgboost.DMatrix(part[:, :-1], part[:, -1]) for part in (rows[:cut], rows[cut:]))
    options = {"device": matrix.device, "objective": "binary:logistic", "eval_metric": "auc", "max_depth": 4}
    xgboost.train(options, earlier, 21, evals=[(later, "later")], verbose_eval=10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        prefix = sys.argv[2] if sys.argv[2:] else folder
        write_payments(prefix, int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
        result = features(prefix).execute(engine=hr.Engine())
    train(result.to_matrix(pl.Float32))
