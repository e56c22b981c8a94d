"""Methods of a sequence of rows run on the device, and give pandas' answers."""

import numpy as np
import pandas as pd
import pytest

from pandas_checks import check_on_device, check_on_host, sample_frame


def ticks(rows=300):
    """Times repeat, and a halt leaves some minutes empty."""
    frame = sample_frame(rows)[["id", "key", "price", "word"]]
    steps = np.random.default_rng(1).choice([0, 1, 2, 7, 200], len(frame), p=[0.3, 0.3, 0.2, 0.19, 0.01])
    return frame.assign(t=np.datetime64("2024-03-10T06:50", "us") + steps.cumsum() * 1_000_000)


def evaluate(expression):
    def function(d):
        quotes = d.iloc[5::3][["t", "word", "id", "price"]]
        return eval(expression, {"pd": pd, "d": d, "n": d[["price", "id"]], "q": quotes, "by_time": indexed(d)})

    return function


def indexed(frame):
    return frame.set_axis(pd.DatetimeIndex(frame.t.array, name="when"))


@pytest.mark.parametrize(
    "expression",
    [
        "d.shift(2), d.shift(-1), n.shift(400), n.shift(fill_value=7)",
        "d.drop(columns='word').diff(), n.pct_change(2)",
        "n.cumsum(), n.cummax(), (d.price / 1000 + 1).cumprod()",
        "d.ffill(limit=1), d.word.bfill()",
        "d.price.rank(), d.price.rank(method='dense', pct=True), d.word.rank(method='first', ascending=False)",
        "d.groupby('word').price.cumsum(), d.groupby('key').id.cumsum(), d.groupby('word').cumcount(ascending=False)",
        "d.groupby('key').shift(), d.groupby('key').price.rank('min', na_option='top', pct=True)",
        "d.groupby('word').head(2), d.groupby('word').head(-30), d.groupby('key').price.tail(1)",
        "n.rolling(5).mean(), n.rolling(6, 0, center=True).sum(), n.rolling(4, 2, closed='left').max()",
        "d.price.rolling(9, 3).rank(), d.key.rolling(5).rank('min', False), n.rolling(4, 1).rank('max', pct=True)",
        "d.groupby('word').key.rolling(6, closed='both').rank(pct=True), by_time.key.rolling('9s').rank()",
        "d.price.rolling(9, 3).std(), d.price.rolling(3).count(), d.price.rolling(7, 1).quantile(0.3)",
        "d.price.expanding(4).min()",
        "(d.id // 280 * 0.1 + 1e9).rolling(9, 3).std().eq(0)",
        "[by_time.price.rolling('5s', closed=end).sum() for end in ('right', 'left', 'both', 'neither')]",
        "d[['t', 'price']].rolling('1min', on='t').mean()",
        "by_time.groupby('word').price.rolling('30s', min_periods=2).std()",
        "d.groupby('key', sort=False).rolling('30s', on='t').price.sum()",
        "[d.price.ewm(span=9, adjust=a, ignore_na=i).mean() for a in (True, False) for i in (True, False)]",
        "d.price.ewm(alpha=0.2, min_periods=3).std(), d.price.ewm(halflife=4, adjust=False).var(bias=True)",
        "d.groupby('key').price.ewm(com=3).mean()",
        "by_time.price.resample('1min').ohlc(), by_time.resample('1min', label='right', closed='right').id.max()",
        "d.resample('90s', on='t').agg({'price': ['sum', 'median'], 'word': 'count'}), by_time.resample('W').size()",
        "d.groupby(pd.Grouper(key='t', freq='2min')).id.sum()",
        "[pd.merge_asof(d, q, on='t', direction=way) for way in ('backward', 'forward', 'nearest')]",
        "pd.merge_asof(d, q, on='t', by='word', tolerance=pd.Timedelta('20s'), allow_exact_matches=False)",
        "pd.merge_asof(by_time, by_time.iloc[::4], left_index=True, right_index=True, by='key')",
    ],
)
def test_it_runs_on_the_device(expression):
    check_on_device(evaluate(expression), ticks)


@pytest.mark.parametrize("method", ["shift", "diff", "pct_change", "cumsum", "cummin", "ffill", "bfill", "rank"])
@pytest.mark.parametrize("keys", ["'key'", "'word'", "'word', dropna=False"])
def test_each_row_reads_only_its_group(method, keys):
    check_on_device(evaluate(f"d.assign(id=d.id * 1.5).groupby({keys})[['price', 'id']].{method}()"), ticks)


def test_rows_keep_their_order_across_chunks():
    expression = """(
        d.groupby('word').price.cumsum(),
        by_time.groupby('word').price.rolling('30s', min_periods=2).std(),
        by_time.price.resample('1min').ohlc(),
        pd.merge_asof(d, q, on='t', by='word', tolerance=pd.Timedelta('20s'), allow_exact_matches=False),
        d.merge(q.iloc[:40], on='id'),
    )"""
    check_on_device(evaluate(expression), lambda: ticks(20_000), target_partition_size=65536)


@pytest.mark.parametrize(
    "expression",
    [
        "by_time.groupby('key').resample('7min').sum(numeric_only=True)",
        "by_time.price.shift(1, freq='s')",
        "d.price.rolling(4, step=2).sum()",
        "by_time.iloc[::-1].price.rolling('5s').sum()",
        "d.rolling(3).sum()",
        "d.price.ewm(halflife='4s', times=d.t).mean()",
        "pd.merge_asof(d.iloc[::-1], q, on='t')",
        "pd.merge_asof(d, q, on='t', tolerance=3)",
    ],
)
def test_it_is_left_to_pandas(expression):
    check_on_host(evaluate(expression), ticks)
