"""Single pandas calls on a frame that only the host has, so that each pays for its own transfers."""

from typing import Any

import numpy as np
import pandas as pd

CALLS = (
    *("d.price + 1", "d.price * d.size_", "d.price > 50", "np.log(d.price)", "d.price.round(1)", "d.price.clip(5, 50)"),
    *("d.price.isna()", "d.price.fillna(0)", "d.price.between(5, 50)", "d.price.where(d.flag)", "d.key.isin([1, 5])"),
    *("d.price.sum()", "d.price.std()", "d.price.median()", "d.word.nunique()", "d.price.idxmax()", "n.corr()"),
    *("n.sum(axis=1)", "n.describe()", "d.price.corr(d.size_)", "d.key.astype('float64')", "d.key.astype('str')"),
    *("d.word.astype('category')", "d[d.flag]", "d.dropna()", "d.drop_duplicates(['key', 'word'])", "d.word.unique()"),
    *("d.word.value_counts()", "d.sort_values(['key', 'price'])", "d.nlargest(10, 'price')", "d.price.shift()"),
    *("d.price.cumsum()", "d.price.ffill()", "d.price.rank()", "d.price.rolling(20).mean()", "d.price.ewm(9).mean()"),
    *("d.groupby('key').price.sum()", "d.groupby(['key', 'word']).price.mean()", "d.groupby('key').price.cumsum()"),
    *("d.groupby('key').price.transform(lambda x: x - x.mean())", "n.merge(few, on='key', how='left')"),
    *("d.word.str.upper()", "d.word.str.len()", "d.word.str.contains('a.e')", "d.word.str.split(' ', expand=True)"),
    *("d.word == 'word 3'", "d.time.dt.month", "d.time.dt.floor('h')", "d.time.dt.strftime('%Y-%m')"),
    *("d.key.map({1: 'one', 2: 'two'})", "d.key.replace(1, 0)", "d.price.apply(lambda p: p if p > 5 else 0)"),
    *("pd.cut(d.price, [0, 5, 50])", "pd.qcut(d.price, 4)", "np.where(d.flag, d.price, 0)", "pd.get_dummies(d.word)"),
    *("d.pivot_table('price', 'key', 'word')", "pd.crosstab(d.key, d.word)", "n.melt('key')"),
    *("d.set_index(['key', 'word'])", "d.resample('D', on='time').price.sum()"),
)


def names_for(rows: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "key": rng.integers(0, 1000, rows),
            "price": np.where(rng.random(rows) < 0.05, np.nan, rng.lognormal(3, 1, rows)),
            "size_": rng.random(rows),
            "flag": rng.random(rows) < 0.5,
            "word": pd.array([f"word {number}" for number in range(20)]).astype("str").take(rng.integers(0, 20, rows)),
            "time": np.datetime64("2024-01-01", "us") + rng.integers(0, 10**13, rows),
        }
    )
    few = pd.DataFrame({"key": range(1000), "rate": rng.random(1000)})
    return {"pd": pd, "np": np, "d": frame, "n": frame[["key", "price", "size_"]], "few": few}


def scalar_loop(frame: Any) -> None:
    for row in range(min(len(frame), 300)):
        frame.at[row, "key"] = frame["key"][row] + frame.at[row, "key"] % 2
