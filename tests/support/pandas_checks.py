"""Runs a function on plain pandas and on the accelerator, and compares what it gives."""

import contextlib
import math
import os
import re
import warnings

import numpy as np
import pandas as pd

import headrace as hr
import headrace.pandas
from headrace.pandas._profile import Profile

DEVICE = os.environ.get("HEADRACE_TEST_DEVICE", "cpu")


@contextlib.contextmanager
def accelerated(min_rows=0, **options):
    headrace.pandas.install(hr.Engine(device=DEVICE, **options), min_rows=min_rows)
    try:
        yield
    finally:
        headrace.pandas.uninstall()


def assert_same(got, want):
    assert type(got) is type(want)
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, pd.DataFrame | pd.Series):
        compare = pd.testing.assert_frame_equal if want.ndim == 2 else pd.testing.assert_series_equal
        tolerance = 1e-5 if (pd.DataFrame(want).dtypes == np.float32).any() else 1e-9
        compare(got, want, check_index_type=True, rtol=tolerance, atol=tolerance)
        assert got.attrs == want.attrs, got.attrs
        for level, wanted in zip(*(getattr(each.index, "levels", ()) for each in (got, want)), strict=True):
            pd.testing.assert_index_equal(level, wanted, exact=True)
    elif isinstance(want, np.ndarray):
        assert want.dtype == got.dtype
        assert_same(pd.DataFrame(got), pd.DataFrame(want))
    elif isinstance(want, Exception):
        assert str(got) == str(want)
    else:
        assert_same(*(pd.Series(each if np.ndim(each) else [each]) for each in (got, want)))


def _outcome(function, data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(data)
        except Exception as error:
            result = error
    return result, [(each.category, each.filename) for each in caught]


def compare(function, make_data=None, **options):
    """Results, exceptions and warnings must be pandas'. Gives the result, and the calls that were profiled."""
    make_data = make_data or sample_frame
    (want, wanted_warnings), data = _outcome(function, make_data()), make_data()
    with accelerated(**options), Profile() as profile:
        got, got_warnings = _outcome(function, data)
    if isinstance(got, Exception) and not isinstance(want, Exception):
        raise got
    assert_same(got, want)
    assert got_warnings == wanted_warnings, (got_warnings, wanted_warnings)
    if not isinstance(want, Exception):
        hidden = [call.reason for call in profile.calls if re.match(r"\w+Error: ", call.reason)]
        assert not hidden, hidden
    return want, profile.calls


def check_on_device(function, make_data=None, **options):
    want, calls = compare(function, make_data, **options)
    assert not isinstance(want, Exception), want
    assert calls
    fallbacks = [(call.name, call.reason) for call in calls if call.where != "device"]
    assert not fallbacks, fallbacks


def check_on_host(function, make_data=None):
    _, calls = compare(function, make_data)
    assert calls[-1].where == "pandas"


def sample_frame(rows=300, seed=0):
    """A column of each kind, most with repeats and missing values."""
    rng = np.random.default_rng(seed)

    def gaps(values):
        return pd.Series(values).mask(rng.random(rows) < 0.1)

    words = ["", "pear", " Fig 12 ", "-7", "a long name that is kept apart", "PLUM.x", "pear"]
    times = np.datetime64("2024-03-01", "us") + rng.integers(-400 * 86400, 400 * 86400, rows) * 1_000_001
    frame = pd.DataFrame(
        {
            "id": rng.permutation(rows),
            "key": rng.integers(-3, 4, rows),
            "small": rng.integers(1, 9, rows).astype("int8"),
            "price": gaps(rng.normal(10, 20, rows).round(1)),
            "flag": rng.random(rows) < 0.3,
            "word": gaps(pd.array(rng.choice(words, rows), dtype="str")),
            "maybe": gaps(pd.array(rng.integers(0, 5, rows), dtype="Int64")),
            "kind": gaps(pd.Categorical(rng.choice(["z", "b", "m"], rows), ["z", "unused", "m", "b"], ordered=True)),
            "time": gaps(times),
            "local": gaps(times).dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
        }
    )
    frame.attrs["source"] = "sample"
    return frame


def evaluate(expression):
    """A function of the sample frame `d`. `n` has two of its numbers, `few` a corner, and `m` two levels of labels."""

    def run(d):
        names = {
            "pd": pd,
            "np": np,
            "math": math,
            "limit": 3,
            "d": d,
            "n": d[["id", "price"]],
            "few": d.iloc[:9, [0, 2, 5, 8]],
        }
        names["m"] = d[["price", "small"]].set_axis(
            pd.MultiIndex.from_arrays([d.id.array // 9, d.id.array % 9], names=["a", "b"])
        )
        *statements, last = expression.split("; ")
        exec("\n".join(statements), names)
        return eval(last, names)

    return run
