import numpy as np
import pandas as pd
import pytest

import headrace.pandas
from device_arrays import taken


def _features():
    frame = pd.DataFrame({"n": np.arange(5000), "x": np.where(np.arange(5000) % 3, 0.5, np.nan)})
    return frame.assign(flag=frame["n"] > 9, some=(frame["n"] * 2).astype("Int32").where(frame["n"] > 3))


@pytest.fixture(params=[0, 10**9, None], ids=["on the device", "too small", "not installed"])
def is_on_device(request, engine):
    headrace.pandas.uninstall()
    if request.param is not None:
        headrace.pandas.install(engine, min_rows=request.param)
    yield request.param == 0
    headrace.pandas.uninstall()


@pytest.mark.parametrize("dtype", ["float32", np.float64])
def test_a_matrix_of_floats(is_on_device, dtype):
    frame, before = _features(), headrace.pandas.stats()
    got = taken(headrace.pandas.to_matrix(frame, dtype))
    after = headrace.pandas.stats()
    assert (after.plans > before.plans, after.bytes_to_host - before.bytes_to_host < 1000) == (is_on_device, True)
    np.testing.assert_array_equal(got, frame.to_numpy(dtype, na_value=np.nan), strict=True)


@pytest.mark.usefixtures("is_on_device")
def test_a_matrix_of_integers():
    frame = _features()
    for names, dtype in ((["n", "flag"], "int64"), (["n"], "int8")):
        got = taken(headrace.pandas.to_matrix(frame[names], dtype))
        np.testing.assert_array_equal(got, frame[names].to_numpy(dtype), strict=True)
    for name in ("x", "some"):
        with pytest.raises(ValueError, match=f"'{name}' has nulls"):
            headrace.pandas.to_matrix(frame[["n", name]], "int64")
    with pytest.raises(TypeError, match="'text' is str"):
        headrace.pandas.to_matrix(frame.assign(text="a"))
    assert headrace.pandas.to_matrix(frame.head(0)).shape == (0, 4)


@pytest.mark.usefixtures("is_on_device")
def test_a_matrix_has_the_writes_before_it_and_none_after():
    frame = _features()[["n"]] + 1
    first = headrace.pandas.to_matrix(frame)
    frame.iloc[7, 0] = -5
    assert (taken(first)[7, 0], taken(headrace.pandas.to_matrix(frame))[7, 0]) == (8, -5)
