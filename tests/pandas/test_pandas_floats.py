"""Floats whose last bit decides a comparison, and the types that numexpr chooses."""

import math

import numpy as np
import pandas as pd
import pytest
from pandas.core.computation import expressions

from float_properties import SEEDS, assert_follows_its_terms, samples
from headrace.pandas._profile import Profile
from pandas_checks import accelerated, check_on_device, compare


def on_device(function, data):
    with accelerated(), Profile() as profile:
        result = function(data)
    assert {call.where for call in profile.calls} == {"device"}
    return result


@pytest.mark.parametrize("seed", SEEDS)
def test_equal_values_have_that_mean_and_no_variance(seed):
    frame = pd.DataFrame(samples(seed), index=pd.date_range("2024-01-01", periods=3000, freq="s"))
    same = frame["same"].iloc[0]

    def statistics(frame):
        windows = frame["same"].rolling(10, 2), frame["same"].rolling("7s"), frame["same"].expanding()
        sets = (*windows, frame["same"].ewm(span=9), frame["same"].resample("1min"), frame.groupby("key")["same"])
        return [(each.mean(), each.std()) for each in (*sets, frame["same"])]

    for mean, deviation in on_device(statistics, frame):
        assert set(pd.Series(mean).dropna()) == {same}
        assert set(pd.Series(deviation).dropna()) == {0}


@pytest.mark.parametrize("seed", SEEDS)
def test_sums_are_rounded_once_and_follow_their_terms(seed):
    frame = pd.DataFrame(samples(seed))
    total, totals, running, product = on_device(
        lambda d: (d["flow"].sum(), d.groupby("key")["flow"].sum(), d["volume"].cumsum(), d["growth"].cumprod()), frame
    )
    assert total == math.fsum(frame["flow"])
    assert totals.tolist() == frame.groupby("key")["flow"].agg(math.fsum).tolist()
    assert_follows_its_terms(running, frame["volume"], 0)
    assert_follows_its_terms(product, frame["growth"], 1)


def test_quantiles_have_pandas_last_bit():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"key": random.integers(0, 150, 600), "x": random.lognormal(0, 2, 600)})
    heads = [frame["x"].iloc[:rows] for rows in range(2, 40)]

    def quantiles(frame):
        sets = (frame.groupby("key")["x"], frame["x"].rolling(4), *heads)
        return [[each.median(), *(each.quantile(q) for q in (0.3, 0.5, 0.85))] for each in sets]

    for got, want in zip(on_device(quantiles, frame), quantiles(frame), strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.fixture(params=[True, False], ids=["numexpr", "numpy"])
def _either_engine(request, monkeypatch):
    monkeypatch.setattr(expressions, "_MIN_ELEMENTS", 300)
    with pd.option_context("compute.use_numexpr", request.param):
        assert request.param == expressions.USE_NUMEXPR
        yield


def narrow_numbers(rows=400):
    random = np.random.default_rng(0)
    columns = {kind: random.integers(-100, 120, rows).astype(kind) for kind in ("int8", "uint8", "int16", "uint32")}
    tenths = random.integers(0, 30, rows) / 10
    wide = {"int32": random.integers(-(2**31), 2**31, rows, "int32"), "int64": random.integers(0, 2**40, rows)}
    return pd.DataFrame(columns | wide | {"x": tenths, "float32": tenths.astype("float32"), "flag": tenths > 1})


@pytest.mark.usefixtures("_either_engine")
@pytest.mark.parametrize(
    "query",
    [
        "int8 + int8 > 120",
        "uint8 - 100 < 0 or int16 * int16 * int16 > 40000",
        "-int8 * 2 > 100 and uint32 + uint32 > 4294967295",
        "int32 * 2 > 0",
        "int32 * @two > 0",
        "int8 ** 2 > 200 and int8 % 7 == 3 and int16 // 3 < 9",
        "x / 0.1 >= 3 and x / 0.1 != 7 and x / 0.3 < 9",
        "x / @tenth == 3 or x / 3 == 0.1 or int8 / 0.1 == 30",
        "int8 + int8 in [100, -56, 10]",
    ],
)
def test_a_query_computes_in_the_types_of_its_engine(query):
    check_on_device(lambda d, two=2, tenth=0.1: d.query(query), narrow_numbers)


@pytest.mark.usefixtures("_either_engine")
@pytest.mark.parametrize(
    "query", ["x ** 3 == 0.001", "flag + flag > 1", "int64 % int8 == 0", "(int8 & 3) > 1", "int8 in [200]"]
)
def test_other_queries_give_pandas_answer(query):
    compare(lambda d: d.query(query), narrow_numbers)


@pytest.mark.usefixtures("_either_engine")
@pytest.mark.parametrize("rows", [200, 400])
def test_large_operations_have_the_types_of_their_engine(rows):
    def operations(d):
        single, whole, pair = d["float32"], d["int32"], d[["int32", "int32"]].copy()
        sums = whole + 1, 2 * whole, single * 2.5, single + 1, single + whole, d["int8"] + 1, pair * 2
        return *sums, single == 0.1, single.between(0.1, 0.3), np.add(whole, 1), whole // 2

    want, _ = compare(operations, lambda: narrow_numbers(rows))
    assert (want[0].dtype == "int64") == (expressions.USE_NUMEXPR and rows > 300)
