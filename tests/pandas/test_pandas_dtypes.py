"""Every method on every dtype and kind of index, wherever it runs. It is long, so `make test-pandas` runs it."""

import operator
import os

import numpy as np
import pandas as pd
import pytest

from pandas_checks import compare, sample_frame

if not os.environ.get("HEADRACE_TEST_LONG"):
    pytest.skip("run by `make test-pandas`", allow_module_level=True)


def wide_frame():
    frame = sample_frame(120)
    odd = frame.price.where(frame.id % 17 != 0, np.inf).where(frame.id % 19 != 0, -0.0)
    return frame.assign(
        odd=odd,
        unbounded=odd.where(frame.id % 23 != 0, -np.inf),
        huge=frame.price * 1e306,
        single=frame.price.astype("float32"),
        unsigned=(frame.key + 3).astype("uint64"),
        real=frame.price.astype("Float64"),
        truth=frame.maybe > 2,
        string=frame.word.astype("string"),
        span=frame.time - pd.Timestamp("2024-01-01"),
        second=frame.time.dt.floor("D").astype("M8[s]"),
        thing=frame.word.astype(object),
        empty=np.nan,
    )


COLUMNS = list(wide_frame().columns)
REDUCTIONS = ["count", "nunique", "sum", "mean", "min", "max", "any", "all", "var", "std", "sem", "median"]
OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "eq", "ne", "lt", "and_", "or_"]

EXPRESSIONS = [
    *(f"s.{name}()" for name in REDUCTIONS),
    *(f"d.groupby('key')[c].{name}()" for name in [*REDUCTIONS, "first", "last", "size"]),
    *(f"d.groupby('word')[c].transform('{name}')" for name in ["sum", "count", "max"]),
    *(f"operator.{name}(s, {other})" for name in OPERATORS for other in ["2", "s.iloc[3]", "d.key", "s"]),
    *(f"s.astype('{dtype}')" for dtype in ["int64", "uint8", "float64", "float32", "bool", "Int64", "str", "M8[ns]"]),
    *(
        f"d[[c, 'id']].merge(d[[c, 'small', 'time']][:9], on=c, how='{how}')"
        for how in ["inner", "left", "right", "outer"]
    ),
    *(f"s.{name}()" for name in ["isna", "dropna", "drop_duplicates", "duplicated", "unique", "abs", "value_counts"]),
    *(f"s.{name}()" for name in ["shift", "diff", "cumsum", "cummax", "rank", "ffill", "pct_change", "round"]),
    *(f"d.groupby('word')[c].{name}()" for name in ["shift", "diff", "cumsum", "cummin", "rank", "bfill"]),
    "s.rolling(3).sum()",
    "s.rolling(3, 1).count()",
    "s.ewm(span=4).mean()",
    "s.ewm(alpha=0.5, adjust=False).var()",
    "s.rank(method='max', na_option='bottom', pct=True)",
    "s.shift(-2, fill_value=s.iloc[3])",
    "d.groupby('key')[c].cumsum()",
    "d.groupby('key')[c].pct_change()",
    "d.groupby('key')[c].quantile(0.2)",
    "d.groupby(c).id.rolling(2).max()",
    "d.groupby([c, 'flag']).id.expanding().sum()",
    *(f"d.dropna(subset='local').resample('5D', on='local')[[c]].{name}()" for name in ["sum", "min", "last", "ohlc"]),
    *(f"s.set_axis(d.time.bfill()).resample('5D').{name}()" for name in ["sum", "mean", "max", "nunique", "std"]),
    "pd.merge_asof(d.sort_values('id'), d.sort_values('id')[::3][['id', 'small', c]], on='id', by=c)",
    "pd.merge_asof(d[['id']].sort_values('id'), d.sort_values('id')[5::3][['id', c]], on='id')",
    "s.quantile(0.3)",
    "2.5 - s",
    "-s",
    "~s",
    "s.value_counts(dropna=False, normalize=True)",
    "d.value_counts([c, 'flag'], dropna=False)",
    "d.groupby(c).id.sum()",
    "d.groupby(c, sort=False, dropna=False).id.sum()",
    "d.groupby([c, 'maybe'], sort=False).size()",
    "d.groupby([c, 'word'], dropna=False, as_index=False).id.min()",
    "s.sort_values(ascending=False, kind='stable')",
    "d.sort_values([c, 'small'], na_position='first')",
    "s.nlargest(9)",
    "s.nsmallest(115)",
    "s.isin(list(s.dropna().iloc[:2]))",
    "s.isin(s.iloc[:20])",
    "s.fillna(s.iloc[3])",
    "s.where(d.flag)",
    "s.mask(d.flag, s.iloc[3])",
    "s.clip(1, 2)",
    "d.set_index(c, drop=False).pipe(lambda e: e[e.flag].sort_values('id').head(7))",
    "d[[c, 'id']].sum(axis=1)",
    "d[[c, 'price']].max()",
]


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_the_answer_is_that_of_pandas(expression, column):
    compare(
        lambda d: eval(expression, {"operator": operator, "pd": pd, "d": d, "c": column, "s": d[column]}), wide_frame
    )
