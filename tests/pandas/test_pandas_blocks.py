"""A result has pandas' blocks, so that a write through `.values` reaches the objects that it would in pandas."""

import numpy as np
import pandas as pd
import pytest

import headrace.pandas
from pandas_checks import accelerated, assert_same


def frames():
    random = np.random.default_rng(0)
    floats = pd.DataFrame(random.random((200, 4)), columns=list("abcd")).copy()
    floats.loc[::9, "b"] = np.nan
    times = np.datetime64("2024-01-01", "us") + np.arange(200) * 10**9
    extra = {"key": np.arange(200) % 5, "n": np.arange(200), "t": times, "u": times, "word": "x"}
    few = pd.DataFrame({"key": np.arange(4), "p": 0.5, "q": 1.5, "m": 1, "k": 2})
    objects = floats.assign(e=pd.Series([(1,)] * 200), g=pd.Series([(2,)] * 200)).copy()
    return {"f": floats, "d": floats.assign(**extra).copy(), "few": few, "split": floats.assign(e=1.0), "o": objects}


def blocks(frame):
    return sorted((sorted(block.mgr_locs), str(block.dtype)) for block in frame._mgr.blocks)


def outcome(expression):
    """The result's blocks; and it, a sibling that is still withheld and the inputs, after a write through its array."""
    names = frames()
    names["r"] = names["f"] * 2
    result = eval(expression, {"pd": pd} | names)
    sibling = result[result.columns[0]]
    if (array := result.to_numpy()).dtype.kind == "f":
        array.flags.writeable = True
        array += 1
    return blocks(result), [result, sibling, result.select_dtypes("number").max(), *names.values()]


@pytest.mark.parametrize(
    "expression",
    [
        *("f * 2", "f + f", "split * 2", "f > 0.5", "-f", "f.isna()", "d.isna()", "f.round(1)", "f.clip(0.2, 0.7)"),
        *("f.fillna(0)", "f.fillna({'b': 0})", "f[['a', 'c']].fillna(0)", "r.fillna(0)", "f.where(f > 0.1)"),
        *("f.astype('float32')", "f.astype({'b': 'float32'})", "f.isin([0.5])", "f.ffill()", "f.shift()", "f.diff()"),
        *("f.cumsum()", "f.rank()", "split.rank()", "split.rolling(3).mean()", "f.ewm(span=3).mean()"),
        *("f[f.a > 0.5]", "d[d.a > 0.5]", "o[o.a > 0.5]", "d.dropna()", "d.sort_values('a')", "f.nlargest(9, 'a')"),
        *("d.drop_duplicates('key')", "d.query('a > 0.5')", "d.loc[d.a > 0.5, ['c', 'a', 'b']]"),
        *("d.groupby('key')[['a', 'c']].sum()", "d.groupby('key', as_index=False)[['a', 'n', 'c']].max()"),
        *("d.groupby('key').agg(x=('a', 'sum'), y=('c', 'mean'))", "d.groupby('key')[['a', 'c']].transform('mean')"),
        *("d.groupby('key')[['a', 'c']].cumsum()", "d.set_index('t')[['a', 'c']].resample('D').mean()"),
        *(
            "d.merge(few, on='key')",
            "d.merge(few, on='key', how='left')",
            "pd.merge_asof(d, few, left_on='n', right_on='key')",
        ),
        *("r[['a', 'b']]", "r[['d', 'c', 'b']]", "r[['c', 'a', 'b']]", "r[['a', 'b', 'd']]", "r.drop(columns='a')"),
        *("r.assign(e=r.a)", "r.assign(e=r.a * 2).copy()", "f.assign(e=r.a).copy()", "r.copy()", "r.copy(deep=False)"),
        *("r.rename(columns=str.upper)", "r.reset_index(drop=True)", "f.assign(e=r.a).reset_index()", "r.head(50)"),
        *(
            "r.assign(e=1.0).tail(50)",
            "r.set_index('a')",
            "r.drop(columns='b')",
            "r.drop(columns=['b', 'd'])",
            "r.assign(b=1.0)",
            "r.assign(b=r.b)[['a', 'c']]",
            "r[['a', 'a']]",
            "(r.pop('a'), r)[1]",
            "r[['b']]",
            "r.b.to_frame()",
            "f.assign(e=r.a)[['c', 'e', 'a', 'b']]",
            "r.assign(e=r.a * 2).fillna(0)",
        ),
    ],
)
def test_blocks_and_writes_are_pandas_own(expression):
    wanted_blocks, want = outcome(expression)
    with accelerated():
        got_blocks, got = outcome(expression)
    assert got_blocks == wanted_blocks
    assert_same(got, want)


def test_a_write_to_the_input_does_not_reach_a_copy_that_is_still_withheld():
    frame = frames()["f"]
    want = frame.fillna(0)
    with accelerated():
        filled, array = frame.fillna(0), frame.to_numpy()
        array.flags.writeable = True
        array[:] = 7
        assert_same([filled, frame.max()], [want, pd.Series(7.0, frame.columns)])


def test_a_column_moves_once_whether_it_comes_alone_or_with_its_block():
    frame = pd.DataFrame(np.random.default_rng(0).random((50_000, 4)))
    frame.iloc[0, 1] = np.nan
    column = 50_000 * 8
    with accelerated():
        doubled, filled, start = frame * 2, frame.fillna(0), headrace.pandas.stats()

        def moved():
            now = headrace.pandas.stats()
            return (now.bytes_to_host - start.bytes_to_host) // column, (
                now.bytes_to_device - start.bytes_to_device
            ) // column

        alone = doubled[1].to_numpy()
        assert moved() == (1, 0)
        assert np.shares_memory(alone, doubled.to_numpy())
        assert moved() == (4, 0)
        filled.to_numpy(), filled.sum(), doubled.sum()
        assert moved() == (5, 0)
