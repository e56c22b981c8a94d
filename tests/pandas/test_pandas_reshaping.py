"""Indexes, reshaping, text, dates and the rest of what whole scripts call. `w` is a result that only the device has."""

import pandas as pd
import pytest

from pandas_checks import check_on_device, compare, evaluate

WITHHELD = "w = d[d.id > 3]; v = w[['id', 'price']]; x = m[m.small > 1]; "

ON_THE_DEVICE = (
    # Indexes
    "w.set_index('word'), w.set_index(['key', 'word']), w.set_index('id', append=True, drop=False)",
    "w.set_index(['key', 'time']).reset_index(), x.reset_index('a'), x.reset_index(level=1, drop=True)",
    "x.sort_index(), x.sort_index(level='b', ascending=False), w.set_index('id').sort_index()",
    "x.droplevel(0), x.swaplevel(), x.rename_axis(['p', 'q']), x.sort_values(['b', 'price'])",
    "m.groupby(level='a').sum(), x.groupby(level=[1, 0]).price.max(), x.groupby(['b', 'small']).size()",
    "v.join(d.word), v.join(x.groupby('a').small.sum(), on='id')",
    "v.merge(d[['key']], left_index=True, right_index=True, how='left')",
    "d['new'] = w.price * 2; d",
    "v.reindex(pd.Index([5, 1000, 7])), w.loc[w.groupby('key').price.idxmax()], w.price.idxmin()",
    "w.loc[w.price > 3, 'key'] = 0; w.loc[w.flag, 'new'] = 'x'; w",
    "w.sort_values('key'), w.key.sort_values(ascending=False)",
    "w.iloc[:5].copy(), w.iloc[3], w.price.iloc[-1], w.iloc[[5, 2]], w.take([-1, 0]), w.iloc[:, 1:3], w[2:9].copy()",
    # Reshaping
    "pd.concat([w, d]), pd.concat([v, w[['key', 'price']]], ignore_index=True), pd.concat([w.word, v], axis=1)",
    "x.price.unstack(), x.small.unstack(0, fill_value=0), x[['price']].unstack('a'), v.stack()",
    "w.melt('word', ['id', 'price']), x.reset_index().pivot(index='a', columns='b', values='price')",
    "pd.get_dummies(w.word), pd.get_dummies(w[['id', 'word', 'kind']], drop_first=True, dummy_na=True, dtype=int)",
    "w.assign(word=w.word.str.split(' ')).explode('word')",
    # Text and dates
    "w.word.str.split(' ', expand=True), w.word.str.split(' ', n=1).str[1]",
    "f = w.word.str.findall('[a-z]+'); f, f.str.len(), f.str[-1], f.explode(), f.to_frame().explode('word')",
    "w.word.str.split('#').explode(), w.word.dropna().str.split(' ').apply(len)",
    "w.word.str.split('.').str.len(), w.word.str.split(' ')",
    "w.word.str.rsplit(' ', n=1), w.word.str.rsplit('a', n=1, expand=True), w.word.str.rsplit('.').str[-1]",
    "o = w.word.str.split(' ').str[0]; o + '!', '!' + o, o + o, w.word + o, o + w.word, o == 'a', o != w.word",
    "o = w.word.str.split(' ').str[1]; n = o[w.word == 'pear']; n + '!', n + n, n == 'a', n.nunique()",
    "o = w.word.str.split(' ').str[0]; o.str.upper(), o.str.len(), o.str.split('e').str[1], o.map({'a': 1})",
    "o = w.word.str.split(' ').str[0]; o.value_counts(), o.value_counts(True, dropna=False), o.nunique(), o.count()",
    "w['o'] = w.word.str.split(' ').str[0]; w[w.flag], w.groupby('key').o.agg(['nunique', 'count'])",
    "w['o'] = w.word.str.split(' ').str[0]; w.groupby('o').id.sum(), w.groupby(['o', 'key'], as_index=False).size()",
    "w.word.str.title(), w.word.str.cat(w.word, sep='-'), w.word.str.swapcase(), w.word.str.contains('(?<=p)e')",
    "w.price.astype(str), (w.price / 1e6).astype(str), w.flag.astype(str)",
    "w.kind.astype(str), w.word.astype('category').cat.codes",
    "pd.to_datetime(w.time.dt.strftime('%Y-%m-%d %H:%M:%S'))",
    "pd.to_datetime(w.id, unit='D'), pd.to_timedelta(w.id, unit='s')",
    "t = w.time.dropna(); t.dt.date, t.dt.dayofweek, t.dt.isocalendar(), t.dt.round('h'), t.groupby(t.dt.date).size()",
    "[w.time.dt.to_period(each) for each in 'MQYWDh'], w.time.dt.to_period('M').dt.to_timestamp()",
    "pd.to_numeric(w.id), pd.to_numeric(w.id.astype(str)), pd.to_numeric(w.price.astype(str))",
    "t = w.id.astype(str); [pd.to_numeric(t.mask(w.flag, each), 'coerce') for each in (' ', '1e3', '-inf', '4 ')]",
    "pd.to_numeric(w.word, errors='coerce'), pd.factorize(w.word)[0]",
    # The rest
    "v.attrs = {}; v.corrwith(v.price * v.id)",
    "w[['id', 'price', 'key', 'small']].assign(other=w.price.shift()).corr(method='spearman')",
    "w.price.interpolate(), w.groupby('key').price.transform(lambda s: s.interpolate()), v[['price']].interpolate()",
    "w.price.where(w.price.rank() % 2 < 1).groupby(w.key).transform(lambda s: s.interpolate(limit=2))",
    "w.price.where(w.price.rank() % 3 < 1).interpolate(limit=1)",
    "w.price.replace([np.inf, -np.inf], np.nan), (w.id / (w.key * 1.0)).replace([np.inf, -np.inf], np.nan)",
    "[w.groupby(['word', 'flag'], sort=s, dropna=n).ngroup() for s in (True, False) for n in (True, False)]",
    "w.groupby('kind').ngroup(), w.groupby('word').nth(2), w.groupby('word', dropna=False).id.nth(-1)",
    "w.groupby('word').price.describe(), w.groupby('key').id.describe(), w.groupby('key').id.apply(pd.Series.nunique)",
    "w.groupby('word').price.quantile([0.9, 0.1]), w.groupby(['key', 'flag']).id.quantile([0.5])",
    "v.corr(), v.cov(), w.price.corr(w.id), v.quantile([0.1, 0.5])",
    "pd.cut(w.price, [-10, 0, 10, np.inf]), pd.cut(w.price, 3, labels=False), pd.qcut(w.price, 4, labels=list('abcd'))",
    "w.key.map({1: 'one', 2: 'two'}), w.word.map({'pear': 1})",
    "w.id.map(d.price), w.word.replace({'pear': 'x'}), v.replace(5, 0)",
    "np.where(w.flag, w.price, 0), np.select([w.flag, w.id > 9], ['a', 'bb'], 'c')",
    "w['new'] = np.where(w.flag, 'yes', 'no'); w.new",
    "np.radians(v), np.maximum(w.price, 0), np.arctan2(w.price, w.id)",
    "np.sign(w.price), np.isnan(w.price), w.price % 7",
    "f = w.price.astype('float32'); f.groupby(w.key).agg(['sum', 'mean', 'std']), pd.Series([f.sum(), f.mean()])",
    "f = w.id.astype('float32'); f.groupby(w.key).mean(), f.groupby(w.id * 0).mean()",
    "f = w.id.astype('float32'); f.groupby(w.id * 0).transform('mean')",
    "w[['id', 'price', 'small']].to_numpy()",
    # Windows and bins of groups
    "x.groupby(level='b').price.rolling(3).mean(), x.groupby(level='b').price.rolling(3).sum().droplevel(0)",
    "w['new'] = w.groupby('key').price.rolling(3).std().reset_index(level=0, drop=True); w",
    "w.id.rolling(9).cov(w.price), v.rolling(9, min_periods=4).corr(w.id * w.small)",
    "t = w.dropna(subset='time'); t.groupby(['word', pd.Grouper(key='time', freq='QE')]).price.sum()",
)

# Their last steps are on a few rows, in pandas.
PARTLY = (
    "g = w.groupby('word').key; g.value_counts(), g.value_counts(True, ascending=True), g.value_counts(sort=False)",
    "w.groupby(['key', 'flag']).word.value_counts(normalize=True), w.groupby('key').maybe.value_counts()",
    "w.loc[5:90, 'word'], w.loc[list(w.index[[4, 2]]), ['time', 'id']], w.loc[w.index[3], ['id']], w.iat[-2, 5]",
    "o = w.word.str.split(' ').str[1]; n = o[w.word == 'pear']; n.str.upper(), n.groupby(n).size(), n.value_counts()",
    "w.describe(), w.word.describe(), w.price.describe([0.1])",
    "w.pivot_table('price', 'key', 'word')",
    "w.pivot_table('id', ['key', 'flag'], 'kind', 'sum', fill_value=0, margins=True)",
    "pd.crosstab(w.key, w.word), pd.crosstab([w.key, w.flag], w.word, normalize='index'), w.key.mode()",
    "t = w.dropna(subset='time'); t.groupby(['word', pd.Grouper(key='time', freq='QE')]).price.prod()",
    "w.groupby('key').price.rolling(3).skew(), w.price.ewm(3).corr(w.id), list(w.id.rolling(2))[1]",
    "d[['id']].loc[0] = 1; d.rename(columns={'id': None}).pivot(index=None, columns='key', values='price')",
    "v.replace({'id': {1: 2, 2: 1}}), v.replace({'id': 1}, 7), v.replace(1, {'id': 7})",
    "v.join(d[['id']], lsuffix='_a'), v.join(d[['id']], None, 'left', '_a', '_b')",
    "pd.Series([b'a', np.nan, 1.0]).astype(np.str_), pd.DataFrame({'a': [b'a', 1]}).astype({'a': np.str_})",
)


@pytest.mark.parametrize("expression", ON_THE_DEVICE)
def test_it_runs_on_the_device(expression):
    check_on_device(evaluate(WITHHELD + expression))


@pytest.mark.parametrize("expression", PARTLY)
def test_it_gives_pandas_answer(expression):
    want, _ = compare(evaluate(WITHHELD + expression))
    assert not isinstance(want, Exception)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("call", ["rolling(5).mean()", "ewm(3).std()", "rolling(7).cov(wide[0] + 1)"])
def test_a_short_frame_of_many_columns_is_one_column(call, order):
    wide = f"wide = pd.DataFrame(np.resize(d.price.array, (40, 50)).copy('{order}'), copy=False)"
    check_on_device(evaluate(f"{wide}; wide.{call}"))


@pytest.mark.parametrize(
    "call",
    [
        "t.groupby('key').resample('ME', on='time').price.agg(['sum', 'last', 'count'])",
        "t.set_index('time').groupby(['key', 'flag'])[['id', 'price']].resample('W').max()",
        "t.set_index('time').groupby('word').id.resample('D', label='right').first()",
        "t.set_index('time').resample('MS').id.first()",
    ],
)
def test_resampling_downloads_only_the_times(call):
    _, calls = compare(evaluate(f"t = d.dropna(subset='time', ignore_index=True); {call}"))
    assert {call.reason for call in calls} == {"", "it needs the result on the host"}
    assert sum(call.bytes_to_host for call in calls if call.reason) <= 4 * 8 * 300


@pytest.mark.parametrize("days", [[0, 1, 2, 0, 1, 2], [0, 1, 2, 3, 4, 5], [0, 1, 2, 1, 2, 3]])
def test_resampled_groups_keep_the_frequency_where_pandas_does(days):
    def frequency(_):
        times = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")
        frame = pd.DataFrame({"key": [1, 1, 1, 2, 2, 2], "price": 1.0}, times)
        return str(frame.groupby("key").resample("D").mean().index.levels[1].freq)

    compare(frequency)


@pytest.mark.skipif(pd.__version__.startswith("3.0"), reason="pandas' own moving covariance loses these digits")
@pytest.mark.parametrize("name", ["cov", "corr"])
@pytest.mark.parametrize("first", ["d.id + 1e13", "d.id.where(d.id != 5, 1e13)", "d.id.where(d.id != 5, 1e308)"])
def test_a_moving_covariance_keeps_its_digits_beside_large_values(first, name):
    compare(evaluate(f"({first}).rolling(5).{name}(d.price)"))


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("rule", ["D", "W", "ME", "MS", "QE", "QS", "YE", "YS", "6h"])
def test_each_group_starts_at_pandas_own_bin(rule, closed):
    days = pd.to_datetime(["2023-12-31", "2024-01-01", "2024-01-07", "2024-01-31", "2024-04-01", "2024-02-11"])
    starts = days.append(days + pd.Timedelta(hours=5))
    frame = pd.DataFrame({"key": [*range(12)] * 2, "price": 1.0}, starts.append(starts + pd.Timedelta(days=40)))
    compare(lambda _: frame.groupby("key").price.resample(rule, closed=closed).sum())


def test_objects_that_are_all_missing_are_not_added_to_text():
    want, _ = compare(evaluate(WITHHELD + "p = w.word == 'pear'; w.word.str.split(' ').str[1][p] + w.word[p]"))
    assert isinstance(want, TypeError)
