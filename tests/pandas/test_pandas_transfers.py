"""What crosses the link, by the counters."""

import contextlib
import dataclasses
import io
import time

import numpy as np
import pandas as pd
import pytest

import headrace.pandas
from headrace.pandas import _device
from pandas_checks import accelerated, assert_same

ROWS = 200_000
COLUMN = 8 * ROWS
LITTLE = 20_000  # arguments and small results


@contextlib.contextmanager
def counting():
    before, moved = headrace.pandas.stats(), headrace.pandas.stats()
    yield moved
    for name, total in dataclasses.asdict(headrace.pandas.stats()).items():
        setattr(moved, name, total - getattr(before, name))


def ten_columns():
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.random(ROWS) for name in "abcdefghij"})


@pytest.fixture
def mirrored():
    frame = ten_columns()
    with accelerated():
        with counting() as moved:
            frame.sum()
        assert 10 * COLUMN <= moved.bytes_to_device < 10 * COLUMN + LITTLE
        yield frame


def assert_current(frame):
    np.testing.assert_allclose(frame.sum(), [frame[name].iloc[:].to_numpy(copy=True).sum() for name in frame])


def test_alternating_reads_move_no_column():
    frame = ten_columns()[["a", "b"]].assign(word=pd.array(["x", None], dtype="str").take(np.arange(ROWS) % 2))
    host_reads = [repr, lambda d: d.a.to_numpy().max(), lambda d: d.iloc[5], lambda d: d.word.iloc[:9].map(str)]
    with accelerated(min_rows=1000):
        frame.count()
        with counting() as moved:
            for turn in range(100):
                assert frame.count().tolist() == [ROWS, ROWS, ROWS // 2]
                host_reads[turn % 4](frame)
    assert moved.device_calls == 100
    assert moved.bytes_to_device + moved.bytes_to_host < 2 * LITTLE


@pytest.mark.parametrize(
    "statement",
    [
        "d.iloc[5, 3] = 0.5",
        "d.loc[:, 'c'] = 1.0",
        "d.loc[d.index % 2 == 0, 'j'] = 1.0",
        "d['e'] = np.ones(len(d))",
        "view = d.iloc[:5]; d.iloc[::2, 0] = 2.0",
        "d['b'].array[::3] = 0.0",
    ],
)
def test_a_write_to_one_column_of_ten_moves_at_most_that_column(mirrored, statement):
    with counting() as moved:
        exec(statement, {"d": mirrored, "np": np})
        headrace.pandas.sync()
        assert_current(mirrored)
    assert moved.bytes_to_device < COLUMN + LITTLE


def test_a_small_write_moves_a_part_of_the_column(mirrored):
    with counting() as moved:
        mirrored.iat[ROWS - 1, 2] = 9.0
        assert_current(mirrored)
    assert 0 < moved.bytes_to_device <= _device.PART_BYTES + LITTLE


def test_a_loop_of_scalar_writes_moves_the_column_at_most_twice(mirrored):
    with counting() as moved:
        for row in range(1000):
            mirrored.at[row * 199, "d"] = row
            if row % 100 == 99:
                headrace.pandas.sync()  # as if the loop had paused
        assert_current(mirrored)
    assert moved.bytes_to_device < 2 * COLUMN + LITTLE


def test_the_queue_updates_a_mirror_unasked(mirrored):
    sent = headrace.pandas.stats().bytes_to_device
    mirrored.iloc[:, 0] = 3.0
    deadline = time.monotonic() + 60
    while headrace.pandas.stats().bytes_to_device < sent + COLUMN and time.monotonic() < deadline:
        time.sleep(0.01)
    headrace.pandas.sync()
    with counting() as moved:
        assert mirrored.sum().a == 3 * ROWS
    assert moved.bytes_to_device < LITTLE


def test_sync_uploads_written_text():
    column = pd.Series(["a", "b"] * 5000)
    with accelerated():
        column.count()
        column.iloc[0] = None
        headrace.pandas.sync()
        with counting() as moved:
            assert column.count() == 9999
    assert moved.bytes_to_device < LITTLE


def test_lazy_sync_starts_no_thread(monkeypatch):
    monkeypatch.setenv("HEADRACE_PANDAS_SYNC", "lazy")
    column = pd.Series(np.zeros(ROWS))
    with accelerated():
        column.sum()
        with counting() as waiting:
            column.iloc[:] = 1.0
            time.sleep(0.3)
        with counting() as reading:
            assert column.sum() == ROWS
    assert (waiting.bytes_to_device, reading.bytes_to_device // COLUMN) == (0, 1)


def test_unwritten_columns_are_not_even_hashed(mirrored):
    mirrored["c"] = np.zeros(ROWS)  # which splits the block
    headrace.pandas.sync()
    mirrored.sum()
    with counting() as moved:
        grouped = mirrored.groupby("c")
        mirrored.sum(), mirrored.a.sum(), mirrored.j.sum(), grouped.b.sum()
        repr(mirrored), mirrored.iloc[3], mirrored.a.iloc[:9].map(str)
        mirrored.sum()
    assert moved.bytes_hashed < LITTLE


def test_a_copy_shares_the_mirror(mirrored):
    with counting() as moved:
        assert_current(mirrored.copy())
    assert moved.bytes_to_device < LITTLE


def test_a_chain_of_results_stays_on_the_device(mirrored):
    with counting() as moved:
        mirrored["x"] = mirrored["a"] * 2
        mirrored["x"] += 1
        chosen = mirrored[mirrored.x > 2].rename(columns={"a": "z"}).drop(columns="b").assign(y=lambda d: d.z + d.x)
        del chosen["c"]
        described = len(chosen), chosen.shape[1], chosen.dtypes.y, "z" in chosen, chosen.empty
        chosen.reset_index(drop=True).y.max(), chosen.head()
    assert described == (described[0], 10, np.float64, True, False)
    assert moved.bytes_to_device + moved.bytes_to_host < LITTLE
    assert_same(mirrored.x, (ten_columns().a * 2 + 1).rename("x"))


def test_a_lookup_downloads_only_the_columns_that_it_adds(mirrored):
    with counting() as moved:
        joined = mirrored.merge(pd.DataFrame({"a": mirrored.a.iloc[:3].copy(), "found": 1.0}), how="left")
        assert joined.loc[0, "found"] == 1
        assert joined.found.isna().head(4).tolist() == [False, False, False, True]
    assert COLUMN <= moved.bytes_to_host < COLUMN + LITTLE


def test_a_call_that_changes_nothing_downloads_nothing(mirrored):
    mirrored["row"] = np.arange(ROWS) * 1.0
    with counting() as moved:
        same = mirrored.fillna(0).ffill().clip(lower=-1).sort_values("row")
        assert np.shares_memory(same.a.to_numpy(), mirrored.a.to_numpy())
    assert moved.bytes_to_host < LITTLE


def test_a_download_happens_once_and_keeps_the_device_copy(mirrored):
    result = mirrored * 2
    with counting() as moved:
        result["a"].at[0], result["a"].at[1]
    assert moved.bytes_to_host // COLUMN == 1
    with counting() as moved:
        result.to_records()
        result.sum()
    assert (moved.bytes_to_host // COLUMN, moved.bytes_to_device // COLUMN) == (9, 0)


def test_memory_pressure_drops_mirrors_and_keeps_results():
    frame = ten_columns()
    want = [frame[name] + 1 for name in frame], frame.sum()
    with accelerated(device_limit="8MiB"):
        with counting() as reading:
            for name in frame:
                frame[name].sum()
        got = [frame[name] + 1 for name in frame], frame.sum()
    assert reading.device_calls == 10
    assert reading.bytes_to_host < LITTLE
    assert_same(got, want)


def test_freed_frames_free_their_mirrors():
    with accelerated():
        before = len(_device.Buffer.alive)
        frame = ten_columns().assign(word="a")
        frame[frame.a > 0.5].count()
        assert len(_device.Buffer.alive) == before + 11
        del frame
        assert len(_device.Buffer.alive) == before


def _info(frame, **options):
    frame.info(buf=(text := io.StringIO()), **options)
    return text.getvalue()


def _mixed_result():
    numbers = np.arange(ROWS)
    frame = pd.DataFrame(
        {
            "x": np.where(numbers % 7, numbers / 3, np.nan),
            "time": pd.to_datetime(numbers, unit="h"),
            "word": pd.array(["x", None, "long"], dtype="str").take(numbers % 3),
            "kind": pd.Categorical.from_codes(numbers % 3 - 1, ["a", "b"]),
            "masked": pd.array([1, None], dtype="Int8").take(numbers % 2),
        }
    )
    result = frame[frame["x"] != 1]
    result["object"] = np.array([None, (1, 2), "a"], object)[numbers[1:] % 3]
    return result


LOOKS = {
    "repr": repr,
    "html": lambda rows: rows._repr_html_(),
    "one row": lambda rows: rows.to_string(max_rows=1, max_cols=1),
    "odd rows": lambda rows: rows.to_string(max_rows=7, show_dimensions=True),
    "series": lambda rows: repr([(rows[name], rows[name].memory_usage()) for name in rows.columns]),
    "info": _info,
    "deep info": lambda rows: _info(rows, memory_usage="deep", show_counts=True),
    "sizes": lambda rows: repr([rows.memory_usage(), rows.memory_usage(index=False, deep=True)]),
}


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_looking_downloads_only_what_it_shows(look):
    def doubled():
        return ten_columns().set_axis(pd.date_range("2020", periods=ROWS, freq="min")) * 2

    expected = look(doubled()), look(_mixed_result())
    with accelerated():
        with counting() as moved:
            assert look(doubled()) == expected[0]
        assert moved.device_calls
        assert moved.bytes_to_host < LITTLE
        assert look(_mixed_result()) == expected[1]


@pytest.mark.parametrize(
    "read",
    [
        lambda rows: [rows.at[row, rows.columns[2]] for row in range(50)],
        lambda rows: [rows.iat[row, -2] for row in range(50)],
        lambda rows: [rows.loc[7, rows.columns[2]]],
        lambda rows: rows.loc[5:9, rows.columns[2]].tolist(),
        lambda rows: rows.loc[[9, 5], [rows.columns[2]]].to_numpy().tolist(),
    ],
)
def test_reading_cells_downloads_only_their_column(read):
    expected = read(ten_columns() * 2)
    with accelerated(), counting() as moved:
        assert read(ten_columns() * 2) == expected
    assert COLUMN <= moved.bytes_to_host < COLUMN + LITTLE


def test_a_wide_frame_runs_on_the_device():
    frame = pd.DataFrame(np.random.default_rng(0).random((2000, 700)))
    expected = frame * 2, frame.max(), frame[frame[0] > 0.5]
    with accelerated(min_rows=1000), counting() as moved:
        got = frame * 2, frame.max(), frame[frame[0] > 0.5]
    assert (moved.device_calls, moved.host_calls) == (4, 0)
    for pair in zip(got, expected, strict=True):
        assert_same(*pair)


@pytest.mark.parametrize(
    "take", [lambda series: series.values, lambda series: series.to_numpy()], ids=["values", "to_numpy"]
)
def test_the_values_of_a_series_come_without_its_labels(take):
    frame = ten_columns().assign(key=np.arange(ROWS) % 7)
    want = frame.groupby("key").rolling(3)["a"].sum()
    with accelerated():
        got = frame.groupby("key").rolling(3)["a"].sum()
        with counting() as moved:
            values = take(got)
        assert COLUMN <= moved.bytes_to_host < 1.2 * COLUMN
        assert_same(got * 2, want * 2)
        got.iloc[5] = want.iloc[5] = 7.0
        np.testing.assert_allclose(values, take(want))
        assert_same(got * 2, want * 2)


@pytest.mark.parametrize("dtype", ["float64", "Float64", "category"])
def test_a_write_to_such_values_is_seen(dtype):
    def written(frame):
        series = frame.sort_values("b")["a"].astype(dtype)
        values = series.values
        if dtype == "float64":
            values.setflags(write=True)
        values[:1000] = values[-1]
        return series.sort_values(kind="stable"), series.value_counts().sort_index()

    frame = ten_columns().round(2).assign(b=np.arange(ROWS) * 7919 % ROWS)
    want = written(frame)
    with accelerated():
        for got, wanted in zip(written(frame), want, strict=True):
            assert_same(got, wanted)


@pytest.mark.skipif(pd.__version__ < "3.1", reason="it does not warn")
def test_a_warning_about_values_names_the_users_line():
    times = pd.Series(pd.date_range("2024", periods=ROWS, freq="s", tz="UTC"))
    with accelerated():
        for series in (times, times.sort_values(ascending=False)):
            with pytest.warns(DeprecationWarning, match="values") as caught:
                assert len(series.values) == ROWS
            assert [each.filename for each in caught] == [__file__]
