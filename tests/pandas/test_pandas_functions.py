"""A user's function runs on the device if it is pure, and otherwise as often as in pandas."""

import itertools
import random

import pandas as pd
import pytest

from pandas_checks import accelerated, check_on_device, check_on_host, compare, evaluate, sample_frame

OF_VALUES = (
    "'high' if x > 20 else 'low' if x > 0 else None",
    "x * 2 + 1",
    "0 if x < 0 else x",
    "1 if x > 1e9 else 0",
    "0.5 if x > 1e9 else 0",
    "math.sqrt(x) if x > 0 else -1",
    "100 / x if x else 0",
    "min(max(x, 0), limit)",
    "x in (1, 2, 3)",
    "-1 if pd.isna(x) else int(x) // 3",
    "np.log1p(abs(x))",
    "round(x / 7, 2)",
    "str(x) + '!'",
)
OF_GROUPS = (
    "(x - x.mean()) / x.std()",
    "x.max() - x.min()",
    "x / x.sum()",
    "x.fillna(x.median())",
    "x.shift().rolling(3, min_periods=1).mean()",
    "x.ewm(span=4).mean() - x.expanding().max()",
    "x.rank(pct=True)",
    "(x > x.quantile(0.9)).astype(int)",
    "x.cumsum() - x.iloc[0]",
    "x.mean() if len(x) > 42 else 0",
    "x[x > 5].count()",
    "x.fillna(x.abs().mode()[0])",
)
AGGREGATES = (
    "x.max() - x.min()",
    "(x > 10).mean()",
    "x.diff().abs().sum()",
    "np.std(x) / np.mean(x)",
    "np.percentile(x.dropna(), 90)",
    "x.iloc[-1]",
    "len(x)",
    "'many' if x.nunique() > 40 else 'few'",
    "(x / x.cummax() - 1).min()",
    "(1 + x / 1000).prod()",
    "x.argmax()",
    "x.skew() + x.kurt()",
    "x.autocorr()",
    "x.dropna().values.std() + (x.values * x).std() + x.to_numpy()[-1]",
    "len(np.unique(x.dropna().abs()))",
)
TALLIES = (
    "x.mode()[0]",
    "x.mode().iloc[0] if not x.mode().empty else x.iloc[0]",
    "x[x == x.dropna().iloc[-1]].mode()[0]",
    "len(x.mode())",
    "x.value_counts().idxmax()",
    "x.value_counts(normalize=True).iloc[0]",
    "len(x.unique())",
    "len(set(x.dropna()))",
)
OF_WINDOWS = (
    "np.abs(x - x.mean()).mean()",
    "x.std()",
    "np.dot(x, weights) / weights.sum()",
    "(weights * x).max()",
    "np.average(x, weights=weights)",
    "x.argmax()",
    "np.prod(1 + x / 100) - 1",
    "x[x > 5].sum()",
    "np.nan if x.max() > 30 else np.median(x)",
)


@pytest.mark.parametrize(("body", "column"), list(itertools.product(OF_VALUES, ("price", "key"))))
def test_a_function_of_values(body, column):
    check_on_device(evaluate(f"d.{column}.apply(lambda x: {body})"))


@pytest.mark.parametrize(("body", "column"), list(itertools.product(OF_GROUPS, ("price", "id"))))
def test_a_function_that_transforms_groups(body, column):
    check_on_device(evaluate(f"d.groupby('key').{column}.transform(lambda x: {body})"))


@pytest.mark.parametrize("body", AGGREGATES)
def test_a_function_that_aggregates(body):
    calls = "g.price.agg(f), g[['id', 'price']].agg(['sum', f]), g.agg(a=('id', f), b=('price', f)), g.id.apply(f)"
    check_on_device(evaluate(f"g = d.groupby('word'); f = lambda x: {body}; {calls}"))


@pytest.mark.parametrize("body", TALLIES)
def test_a_function_that_tallies(body):
    check_on_device(evaluate(f"d.groupby('key')[['small', 'flag', 'word', 'time']].agg(lambda x: {body})"))


@pytest.mark.parametrize(("body", "raw"), list(itertools.product(OF_WINDOWS, (False, True))))
def test_a_function_of_windows(body, raw):
    windows = "d.price.rolling(4), n.rolling(4, center=True), d.groupby('key').price.rolling(4, closed='left')"
    calls = f"[each.apply(lambda x: {body}, raw={raw}) for each in ({windows})]"
    check_on_device(evaluate(f"weights = np.array([0.1, 0.2, 0.3, 0.4]); {calls}"))


@pytest.mark.parametrize("keys", ["'key'", "'word', sort=False", "['kind', 'flag']", "['word', 'key'], dropna=False"])
def test_groups_as_lists(keys):
    def reprs(frame):
        lists = evaluate(f"g = d.groupby({keys}); g.id.apply(list), g.maybe.agg(list), g.local.apply(list)")(frame)
        return [pd.Series([repr(each) for each in column.tolist()], column.index) for column in lists]

    _, calls = compare(reprs)
    assert {call.where for call in calls if call.name.startswith("SeriesGroupBy")} == {"device"}


@pytest.mark.parametrize(
    "expression",
    [
        "d.price.abs().rolling(3).apply(lambda x: (x[-1] - x.mean()) / (x[0] + 1), raw=True)",
        "d.price.rolling(5, min_periods=2).apply(lambda x: x.diff().abs().sum()), d.id.rolling(3).apply(np.std)",
        "now = pd.Timestamp('2026-01-01'); d.groupby('key').time.agg(lambda t: (now - t.max()).days)",
        "g = d.dropna().groupby('key'); g.word.agg(', '.join), g.apply(lambda rows: ''.join(rows.word))",
        "d.groupby('key').word.agg(lambda x: '|'.join(x.dropna())), d.word.dropna().apply(lambda x: x.count('a'))",
        "t = d[['word']].assign(b='é').dropna(); t.agg('|'.join, axis=1), t.apply(lambda r: '-'.join(r), axis=1)",
        "d.apply(lambda r: '_'.join([str(r.key), 'x', str(r.small)]), axis=1), n.apply(max, axis=1)",
        "d.apply(lambda r: f'{r.word} ({r.key:+}, {r.maybe!r}, {r.local}, {r.kind})', axis=1)",
        "d.apply(lambda r: f'{r.id}' if r.flag else f'{r.word}' if r.key else None, axis=1)",
        "d[['id', 'key']].assign(half=0.5).apply(lambda r: f'{r.id!r}', axis=1)",
        "rates = {(1, True): 0.5}; d.apply(lambda r: rates.get((r['key'], r['flag']), 0), axis=1)",
        "d.apply(lambda row: row.price * row['key'] if row.flag else 0, axis=1)",
        "n.apply(lambda row: row.id + 1, axis=1), d.apply(lambda row: row.word == 'pear' and row.id > 9, axis=1)",
        "(d.word + d.id.astype(str)).dropna().map(lambda x: x.split('a')[0].upper() if 'e' in x else x[:2])",
        "d.time.dropna().apply(lambda t: t.hour + t.weekday()), d.time.apply(lambda t: t == pd.Timestamp(0))",
        "names = {1: 'one'}; d.key.map(lambda x: names.get(x, f'{x:03}')), d.word.dropna().map(str.title)",
        "d.id.apply(lambda x, step: x // step, args=(7,))",
        "d.groupby('key').id.transform(lambda x: pd.qcut(x, 4, labels=False))",
        "d.groupby('word')[['id', 'price']].transform(lambda x: x - x.mean())",
        "d.groupby('key').apply(lambda g: np.average(g.id, weights=g['small']))",
        "d.groupby('key', as_index=False).apply(lambda g: g.price.corr(g.id))",
        "d.groupby(['key', 'flag']).apply(lambda g: pd.Series({'n': len(g), 's': g.loc[g.id > 99, 'price'].sum()}))",
        "end = pd.Timestamp('2026-01-01'); d.groupby('key').agg({'time': lambda t: (end - t.max()).days, 'id': 'sum'})",
        "d.groupby('word').filter(lambda g: g.price.mean() > 10), d.groupby('key').id.filter(lambda x: len(x) > 42)",
        "d.groupby('key', group_keys=False).price.apply(lambda x: x.cumsum())",
        "d.groupby('key').id.apply(lambda x: x - 1)",
        "g = d.groupby('word'); g.price.transform('quantile', 0.9), g[['id', 'small']].transform('quantile', q=0.25)",
        "d.groupby('key').word.agg(lambda x: (x == 'pear').sum())",
        "d.pipe(lambda f: f[f.flag]).assign(twice=lambda f: f.price * 2)",
    ],
)
def test_it_runs_on_the_device(expression):
    check_on_device(evaluate(expression))


@pytest.mark.parametrize(
    "expression",
    [
        "d.key.apply(lambda x: 1 / x)",
        "d.price.apply(lambda x: math.log(x))",
        "d.price.apply(lambda x: int(x))",
        "d.word.apply(lambda x: x.lower())",
        "d.id.apply(lambda x: x**20)",
        "d.id.apply(lambda x: 'a' if x > 9 else 1)",
        "d.groupby('id').price.agg(lambda x: x.sum() / (len(x) - 1))",
        "d.groupby('key').small.transform(lambda x: pd.qcut(x, 20, labels=False))",
        "d.groupby('key').apply(lambda g: g.key.sum())",
        "d.groupby('key').price.agg(lambda x: x.iloc[5])",
        "d.groupby('id').word.agg(lambda x: x.mode()[0])",
        "d.groupby('key').word.agg('|'.join)",
        "d.groupby('key').id.apply(lambda x: x.values - 1)",
        "d.groupby('key').id.agg(lambda x: (1 / x.values).max())",
        "d.apply(lambda row: 'key' in row, axis=1)",
        "d.apply(lambda row: f'{row.name}', axis=1)",
        "d.apply(lambda row: (row.id, row.key), axis=1)",
        "d.id.rolling(3).apply(lambda x: x[-1])",
        "d.id.rolling(3).apply(lambda x: x.iloc[-1], raw=True)",
        "d.price.rolling(3, min_periods=1).apply(lambda x: x.mean(), raw=True)",
        "weights = np.ones(3); d.id.rolling(4).apply(lambda x: np.dot(x, weights))",
        "total = np.zeros(1); d.id.rolling(3).apply(lambda x: total.fill(total[0] + 1) or total[0])",
    ],
)
def test_it_is_left_to_pandas(expression):
    check_on_host(evaluate(expression))


@pytest.mark.parametrize(
    "body",
    [
        "(x > 1) + (x > 2)",
        "~(x > 1)",
        "x is True",
        "type(x).__name__",
        "isinstance(x, int)",
        "f'{x}'",
        "x or None",
        "round(x / 4, 1)",
    ],
)
def test_python_keeps_its_own_meaning(body):
    compare(evaluate(f"d.id.apply(lambda x: {body}), n.apply(lambda row: (lambda x: {body})(row.id), axis=1)"))


def _impure(log):
    count = 0

    def counts(x):
        nonlocal count
        count += 1
        log[:] = [count]
        return 1

    def remembers(x, seen=log):
        seen.append(1)
        return 1

    def swallows(x):
        try:
            return pd.read_csv
        except Exception:
            return 1
        finally:
            log.append(1)

    return (
        counts,
        remembers,
        swallows,
        lambda x: log.append(1) or 1,
        lambda x: (log.extend([1]), random.random())[1] < 2,
    )


@pytest.mark.parametrize("which", range(5))
@pytest.mark.parametrize(
    "call",
    [
        "d.key.apply(f)",
        "d.groupby('key').id.agg(f)",
        "n.apply(f, axis=1)",
        "d.id.rolling(2).apply(lambda x: bool(f(x)))",
    ],
)
def test_a_side_effect_happens_as_in_pandas(call, which):
    def effects(frame):
        log = []
        eval(call, {"d": frame, "n": frame[["id"]], "f": _impure(log)[which]})
        return log

    want = effects(sample_frame())
    with accelerated():
        assert effects(sample_frame()) == want != []


def test_a_function_that_reads_the_clock_is_called_for_each_value():
    with accelerated():
        assert pd.Series([1] * 500).map(lambda _: pd.Timestamp("now").value).nunique() > 1
