"""Each method that docs/pandas.md lists runs on the device, and gives pandas' answer."""

import itertools

import pytest

from pandas_checks import check_on_device, check_on_host, compare, evaluate

REDUCTIONS = ("count", "sum", "mean", "min", "max", "var", "std", "any", "all")
TEXT_CALLS = (
    *("len()", "lower()", "upper()", "capitalize()", "strip()", "lstrip('P ')", "rstrip()", "find('a')"),
    *("removeprefix('pe')", "removesuffix('ar')", "startswith(('p', 'P'))", "endswith('r', na=True)"),
    *("contains('ig', regex=False)", r"contains(r'p\w+', case=False)", "match('pe')", "fullmatch('p.*r')"),
    *("count('a')", "replace('a', 'xy')", r"replace('([a-z])a', r'\1-', regex=True)", "extract('([a-z]+) ([0-9]+)')"),
    *("slice(1, -1)", "get(2)", "ljust(6, '.')", "rjust(6)", "zfill(4)"),
)
TIME_CALLS = (
    *("year", "month", "day", "hour", "minute", "second", "microsecond", "quarter", "day_of_week", "day_of_year"),
    *("days_in_month", "is_leap_year", "is_month_start", "is_month_end", "day_name()", "month_name()"),
    *(
        "strftime('%Y-%m-%d %H:%M')",
        "strftime('%a %A %d %b %B %I%p')",
        "tz_convert('Asia/Kolkata')",
        "tz_localize(None)",
    ),
)


@pytest.mark.parametrize(
    "expression",
    [
        *(f"n.{name}(), n.{name}(axis=1)" for name in REDUCTIONS),
        "d.nunique(), d.maybe.sum(), d.time.max(), d.word.min(), d.price.sem()",
        "d.price.where(d.id < 0).mean(), d.flag & True, d.flag ^ np.False_, d.id & 6",
        "n.median(), d.price.quantile(0.9)",
        "n.skew(), d.id.kurt(), d.price.where(d.id < 2).skew(), d.groupby('word').price.agg(['skew', 'kurt'])",
        "d.groupby('word').price.nlargest(3), d.groupby(['key', 'flag']).small.nsmallest(50)",
        "d.time.dt.strftime('%G-W%V %u %U %W %w %y%j %I'), d.id.map({at: str(at) for at in range(9, 2000)})",
        "(d.price * 2 + d.id) / d.key, d.id // 7 % 3, d.maybe - d.small, d.price**2, -abs(n), np.sqrt(d.id)",
        "d.time - pd.Timestamp('2024-01-01'), d.word + '!'",
        "(d.price > 3) & ~d.flag | (d.word == 'pear'), d.kind < 'b', d.local >= '2024-03-01', d.id.between(3, 9)",
        "d[d.flag], d.loc[d.maybe > 2, ['id', 'word']], d.price[d.flag]",
        'd.query(\'key < @limit and word in ["pear", "-7"] and price * 2 > id / 10\')',
        "d.word.isin(['pear', 'none']), d.id.isin(d.key), d.isna(), n.notna()",
        "d.fillna({'price': 0, 'word': '?', 'kind': 'unused', 'maybe': 9})",
        "d.dropna(), d.dropna(subset=['word', 'price'], how='all')",
        "d.astype({'id': 'str', 'small': 'float32', 'key': 'Int16', 'flag': 'int64', 'time': 'M8[ns]'})",
        "d.id.where(d.flag), d.word.mask(d.flag, 'x'), n.clip(2, 20), (n / 7).round(2)",
        "d.word.value_counts(), d.kind.value_counts(normalize=True), d.value_counts(['word', 'key'], dropna=False)",
        "d.drop_duplicates(['word', 'key'], keep='last'), d.duplicated('price'), d.word.unique()",
        "d.sort_values(['kind', 'price'], ascending=[False, True]), d.id.sort_values()",
        *(
            f"d.sort_values(['word', 'price'], {first}).sort_values(['word', 'price'], {second})"
            for first, second in itertools.product(("", "na_position='first'", "ascending=[True, False]"), repeat=2)
        ),
        "d.nlargest(7, 'price'), d.key.nsmallest(4)",
        "d.groupby('word').agg({'price': ['sum', 'mean', 'median', 'std'], 'time': 'max', 'kind': 'first'})",
        "d.groupby(['kind', 'key'], as_index=False).agg(words=('word', 'nunique'), some=('flag', 'any'))",
        "d.groupby('maybe', sort=False, dropna=False).size(), d.groupby(d.id % 3).price.quantile(0.25)",
        "d.groupby('word')[['price', 'id']].transform('max'), d.groupby('word').head(1)",
        *(f"n.assign(word=d.word).merge(few, on='word', how='{how}')" for how in ("inner", "left", "right", "outer")),
        "n.merge(n[['id']], on='id'), d.merge(n[::-1], on='id'), n[:5].merge(few, on='id', how='left')",
        "pd.merge(n, few, left_on='id', right_on='id', how='left', indicator=True)",
        "(n * 2).reset_index(), (n.set_axis(d.word) * 2).reset_index()",
        "n[d.flag].reset_index(), n[d.flag].set_index('price').head(3), n[d.flag].tail(2)",
        *(f"d.word.str.{call}" for call in TEXT_CALLS),
        *(f"d.local.dt.{call}" for call in TIME_CALLS),
        "d.time.dt.normalize(), d.time.dt.floor('15min')",
        "[getattr((d.time - d.time.max()).dt, name) for name in ('days', 'seconds')]",
        "(d.time - d.time.max()).dt.total_seconds()",
        "pd.to_datetime(d.time.dt.strftime('%d/%m/%Y'), format='%d/%m/%Y')",
    ],
)
def test_it_runs_on_the_device(expression):
    check_on_device(evaluate(expression))


@pytest.mark.parametrize(
    "expression",
    [
        "d.key.sort_values()",
        "d.sum()",
        "d.price.astype('int64')",
        "d.id // d.key",
        "d.groupby('kind', observed=False).size()",
        "d.merge(few, on='none')",
        "d.price.sum(skipna=False)",
        "d.dropna(inplace=True)",
        "pd.Series([1e16, 97, -1e16]).groupby(pd.Series([1, 1, 1])).sum()",
        "pd.Series([1e16, 97, -1e16]).groupby(pd.Series([1, 1, 1])).cumsum()",
        "d.ffill(inplace=True)",
        "d[['id', 'price']].mean(numeric_only=1)",
        "np.add(d.id, d[['id']])",
        "d.flag & 2",
        "-1 ^ d.flag",
        "d.price.astype('Float64').shift(fill_value=np.nan)",
        "d.maybe.var(ddof=1000)",
        "pd.Series([np.inf, -np.inf]).sum()",
        *(f"pd.Series([1e308, 1e308, -1e308]).{name}()" for name in ("mean", "var", "cumsum")),
        "pd.Series([1e308, 1e308, -1e308]).groupby(pd.Series([1, 1, 1])).mean()",
        "pd.DataFrame({'a': [np.nan, -np.inf], 'b': [2, 1]}).sort_values(['a', 'b'], na_position='first')",
    ],
)
def test_it_is_left_to_pandas(expression):
    check_on_host(evaluate(expression))


@pytest.mark.parametrize(
    "expression",
    [
        "d.price.fillna(d.id.to_numpy())",
        "d.flag | d.word.fillna(''), pd.to_timedelta(d.id.astype(str) + 'd')",
        "d.price.astype('Sparse[float]').mode()",
        "n.apply('sum', axis=1), n.agg('any', axis=1), n.transform('shift', axis=1), n.apply('cumsum')",
        "g = d.groupby('kind').price; g.prod(), g.ngroups, g.nlargest(2), g.rolling(2).sum()",
        "g = d.groupby(['kind', 'flag'], sort=False).price; g.prod(), g.sum()",
        "d.groupby(level=0).price.sum(), d.groupby(d.id // 4).id.skew(), (d.price * 0).kurt()",
    ],
)
def test_it_gives_pandas_answer_or_error(expression):
    compare(evaluate(expression))
