"""With no `min_rows` given, a call goes to the device only where it earns its transfers."""

import numpy as np
import pandas as pd
import pytest

from pandas_checks import accelerated, compare


def places(function, rows, min_rows=None):
    def frame():
        return pd.DataFrame({"key": np.arange(rows) % 7, "price": np.arange(rows, 0, -1.0)})

    _, calls = compare(function, frame, min_rows=min_rows)
    return [call.where for call in calls if call.reason != "it needs the result on the host"]


@pytest.mark.parametrize(
    ("function", "rows", "where"),
    [
        (lambda d: d.price + 1, 3_000_000, "pandas"),
        (lambda d: d.price.cumsum(), 500_000, "pandas"),
        (lambda d: d.price.cumsum(), 2_000_000, "device"),
        (lambda d: d.groupby("key").price.cumsum(), 200_000, "pandas"),
        (lambda d: d.groupby("key").price.cumsum(), 500_000, "device"),
        (lambda d: d.key.astype("float64"), 500_000, "pandas"),
        (lambda d: d.key.astype("str"), 500_000, "device"),
        (lambda d: d.price.rank(), 100_000, "device"),
    ],
)
def test_a_quicker_call_needs_more_rows(function, rows, where):
    assert places(function, rows) == [where]


def test_data_that_the_device_has_stays_there():
    assert places(lambda d: (d.price.rank() + 1, d.price * 2), 100_000) == ["device"] * 3


def test_a_given_min_rows_holds_for_every_call():
    assert places(lambda d: d.price + 1, 100_000, min_rows=100_000) == ["device"]


def test_a_mirror_that_is_gone_counts_for_nothing():
    frame = pd.DataFrame({"price": np.arange(100_000.0), "word": "a"})
    with accelerated():
        frame.price.sum(), frame.word.nunique()
    _, calls = compare(lambda _: (frame.price + 1, frame.word.nunique()), min_rows=None)
    assert [call.where for call in calls] == ["pandas"] * 2


def test_many_columns_count_as_rows():
    _, calls = compare(lambda d: d.rolling(5).mean(), lambda: pd.DataFrame(np.ones((5000, 100))), min_rows=None)
    assert [call.where for call in calls] == ["device"]
