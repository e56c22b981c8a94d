"""No write, by any path, may leave a mirror stale."""

import ctypes
import os
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import headrace.pandas
from pandas_checks import accelerated, assert_same, check_on_device, compare

ROWS = 200


def frame():
    numbers = np.arange(ROWS)
    return pd.DataFrame(
        {
            "a": numbers * 1.0,
            "b": numbers * 2.0,
            "whole": numbers % 7,
            "masked": pd.array(numbers, dtype="Int64"),
            "kind": pd.Categorical.from_codes(numbers % 2, ["x", "y"]),
            "time": numbers.astype("M8[s]"),
            "text": pd.array([f"word {number}" for number in numbers], dtype="str"),
        }
    )


def read(data):
    """The values as the device has them. With no row left out, pandas would share the columns."""
    return data[np.arange(len(data)) < len(data) - 1]


def writable(view):
    view.flags.writeable = True
    return view


def add_at(view, row):
    """Before NumPy 2.6 it ignores that the view is read-only."""
    np.add.at(view if np.lib.NumpyVersion(np.__version__) < "2.6.0" else writable(view), [row], 1)


def through_pickle(column):
    buffers = []
    pickle.dumps(column, protocol=5, buffer_callback=buffers.append)
    np.frombuffer(buffers[0], np.uint8)[3] ^= 1


def through_rolling(column):
    def spoil(window):
        writable(window)[0] = -1
        return 0

    column.rolling(1).apply(spoil, raw=True)


def text_bytes(column):
    array = pa.array(column)
    return memoryview((array.chunk(0) if isinstance(array, pa.ChunkedArray) else array).buffers()[2]).cast("B")


WRITES = [
    "d.loc[d.whole > 3, 'a'] = -1.0",
    "d.loc[i, ['a', 'b']] = [v, -v]",
    "d.iloc[i::9, 2] = v",
    "d.at[i, 'masked'] = pd.NA",
    "d.iat[i, 1] = v",
    "d.at[i, 'text'] = str(v)",
    "d.at[i, 'kind'] = 'y'",
    "d.loc[i:, 'time'] = pd.NaT",
    "d['a'] += v",
    "d['b'] = d['a'] * 2",
    "d['whole'] = np.arange(len(d)) + v",
    "d[['a', 'b']] = d[['b', 'a']]",
    "d.fillna({'masked': v}, inplace=True)",
    "d.replace({'whole': {1: v}}, inplace=True)",
    "d.update(pd.DataFrame({'a': [v * 1.0]}, index=[i]))",
    "s = d.pop('text'); s.iloc[i] = None; d['text'] = s",
    "del d['b']; d.iat[i, 0] = v; d.insert(1, 'b', 0.5)",
    "held.append(d['a']); d.iat[i, 0] = v",
    "held.append(d.iloc[:50]); held[-1].iat[0, 0] = v",
    "held.clear()",
    "d['a'].array[i] = v",
    "held.append(d['b'].array[5:]); read(d); held[-1][0] = v",
    "held.append(np.asarray(d['whole'].array)); read(d); held[-1][i] = v",
    "np.add(d['a'].to_numpy(), 1, out=np.asarray(d['a'].array))",
    "d['time'].array.asi8[i] = v",
    "d['time'].array.view('i8')[i] = v",
    "writable(d['kind'].array.codes)[i] = -1",
    "d['kind'].values[i] = 'x'",
    "d['masked'].values[i] = v",
    "d['text'].array[i] = 'new'",
    "pd.Series(d['a'].array, copy=False).iloc[i] = v",
    "pd.array(d['b'], copy=False)[i] = v",
    "writable(d['a'].to_numpy())[i] = v",
    "writable(np.asarray(d['b']))[i] = v",
    "writable(d[['a']].values)[i] = v",
    "writable(np.asarray(d[['b']]))[i] = v",
    "d['whole'].values.base.reshape(-1).view('i8')[i] = v",
    "add_at(d['a'].values, i)",
    "np.add.at(d['whole'], [i], 1)",
    "ctypes.memset(d['b'].values.ctypes.data + 8 * i, 0, 8)",
    "through_pickle(d['whole'])",
    "through_rolling(d['a'])",
    "text_bytes(d['text'])[0] ^= 1",
    "held.append(text_bytes(d['text'])); read(d); held[-1][1] ^= 1",
]
FALLBACKS = ["d['whole'].map(str)", "repr(d)", "d.describe()", "d.a.to_numpy().sum()", "d.iloc[::2].T", "sync()"]


def run(statement, data, held, row=3, value=77):
    names = {"d": data, "held": held, "i": row, "v": value, "sync": headrace.pandas.sync}
    exec(statement, globals() | names | {"ctypes": ctypes})


@pytest.mark.parametrize("origin", [frame, lambda: read(frame())], ids=["uploaded", "downloaded"])
@pytest.mark.parametrize("statement", WRITES)
def test_a_write_is_seen(statement, origin):
    def script(_):
        data, held = origin(), []
        before = read(data)
        run(statement, data, held)
        return before, read(data), data

    want, calls = compare(script, lambda: None)
    assert not isinstance(want, Exception)
    assert {call.where for call in calls if call.name == "DataFrame[mask]"} == {"device"}


@pytest.mark.parametrize("mode", ["background", "lazy", "verify"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADRACE_TEST_PANDAS_SEEDS", 3))))
def test_random_reads_fallbacks_and_writes(seed, mode, monkeypatch):
    def script():
        rng, data, held, seen = np.random.default_rng(seed), frame(), [], []
        for _ in range(60):
            statements = [WRITES, WRITES, FALLBACKS, None][rng.integers(4)]
            if statements:
                run(rng.choice(statements), data, held, int(rng.integers(ROWS - 1)), int(rng.integers(100)))
            else:  # the snapshot must not share text that a raw write may change later
                seen += [pickle.loads(pickle.dumps(read(data))), data.a.sum()]
        return [*seen, data]

    want = script()
    monkeypatch.setenv("HEADRACE_PANDAS_SYNC", mode)
    with accelerated():
        got = script()
    assert_same(got, want)


def test_the_callers_array_stays_live_in_both_directions():
    def script(numbers):
        data = pd.DataFrame(numbers, copy=False)
        before = data.sum()
        numbers *= 2
        doubled = data.sum()
        data[2] = data[0] + 1
        data.iloc[0, 0] = -7.0
        return before, doubled, data.sum(), numbers[0, 0]

    check = compare(script, lambda: np.arange(40.0).reshape(20, 2))
    assert check[1][0].where == "device"


def test_arrow_memory_over_the_callers_array_is_verified():
    def script(numbers):
        column = pa.array(numbers).to_pandas()
        before = column.sum()
        numbers[0] = 100
        return before, column.sum()

    check_on_device(script, lambda: np.arange(20.0))


@pytest.mark.parametrize("make", [lambda text: text.to_pandas(), lambda text: pd.Series(text, dtype="str")])
def test_the_callers_arrow_text_is_verified(make):
    def script(text):
        column = make(text)
        before = column.nunique()
        memoryview(text.buffers()[2]).cast("B")[0] = ord("b")
        return before, column.nunique()

    check_on_device(script, lambda: pa.array(["a", "b"], pa.large_string()))


def test_verify_sees_a_write_through_private_names(monkeypatch):
    monkeypatch.setenv("HEADRACE_PANDAS_SYNC", "verify")
    column = pd.Series(np.zeros(10))
    with accelerated():
        assert column.sum() == 0
        column._mgr.blocks[0].values[0] = 5
        assert column.sum() == 5


def test_a_write_through_the_private_values_is_seen():
    column, frame = pd.Series(np.zeros(10)), pd.DataFrame(np.zeros((10, 2)))
    with accelerated():
        assert column.sum() == frame.sum().sum() == 0
        column._values[0] = frame._values[0, 1] = 5
        assert column.sum() == frame.sum().sum() == 5


@pytest.mark.parametrize("statement", ["d['a'][0] = 1", "d['a'].fillna(0, inplace=True)", "d[d.a > 5]['b'] = 1"])
def test_chained_assignment_warns(statement):
    with accelerated(), pytest.warns(pd.errors.ChainedAssignmentError) as caught:
        run(statement, frame(), [])
    assert len(caught) == 1


CELL_VALUES = [True, 3, -1, 300, 2**63, 2**1100, 2.0, 0.1, 1e300, np.nan, np.int8(-5), np.uint64(7), np.float32(0.5)]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "int64", "float32", "float64"])
@pytest.mark.parametrize("indexer", ["at", "iat", "loc", "iloc"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_number_is_written_to_a_cell_as_pandas_writes_it(dtype, indexer, is_shared):
    def script(row, value):
        data = pd.DataFrame(np.zeros((4, 2), dtype))
        data[2] = "text"
        before, view = read(data), data[1] if is_shared else 0
        getattr(data, indexer)[row, 1] = value
        return before, read(data), data, view

    for cell in [*((1, value) for value in CELL_VALUES), (-2, 1), (9, 1)]:
        _, calls = compare(lambda cell: script(*cell), lambda cell=cell: cell)
        assert calls[0].where == "device"
