"""Engines that may not fall back, and the comparison with Polars. HEADRACE_TEST_DEVICE chooses the device."""

import os
import shutil

import polars as pl
import pytest
from polars.testing import assert_series_equal

import headrace as hr

# Oversubscribed managed memory can hang a shared GPU, so no test may inherit it.
os.environ.pop("POLARS_GPU_ENABLE_CUDA_MANAGED_MEMORY", None)
os.environ.pop("HEADRACE_MEMORY", None)


def _assert_same_frame(got, want, ordered, exact):
    assert list(got.schema.items()) == list(want.schema.items())
    assert got.height == want.height
    if not ordered and want.width:  # floats sort last, so that rounding noise cannot reorder the rows
        keys = sorted((n for n, t in want.schema.items() if t != pl.Null), key=lambda n: want.schema[n].is_float())
        got, want = got.sort(keys), want.sort(keys)
    for name, dtype in want.schema.items():
        tolerance = 1e-4 if dtype == pl.Float32 else 1e-9
        assert_series_equal(got[name], want[name], check_exact=exact, rel_tol=tolerance, abs_tol=tolerance)


@pytest.fixture(scope="module", autouse=True)
def _quick_compiler(request):
    """Most tests spend their time compiling kernels that see few rows, and optimising would double it."""
    with pytest.MonkeyPatch.context() as patch:
        if (
            shutil.which("cc")
            and not os.environ.get("HEADRACE_CC")
            and not request.node.get_closest_marker("many_rows")
        ):
            patch.setenv("HEADRACE_CC", "cc -O0")
        yield


@pytest.fixture(scope="session")
def device():
    return os.environ.get("HEADRACE_TEST_DEVICE", "cpu")


@pytest.fixture(scope="session")
def make_engine(device):
    """make_engine(**options) gives an engine like `engine`, with other options."""
    return lambda **options: hr.Engine(**{"device": device, "raise_on_fail": True, **options})


@pytest.fixture(scope="module")
def engine(make_engine):
    return make_engine()


@pytest.fixture(scope="module")
def check(engine):
    """check(query) asserts that Headrace gives the schema and values of the `reference` engine, and returns them."""

    def check_query(query, *, ordered=True, exact=False, engine=engine, reference="in-memory"):
        got = query.collect(engine=engine)
        assert engine.last_run.fallback_reason is None
        _assert_same_frame(got, query.collect(engine=reference), ordered, exact)
        return got

    return check_query


@pytest.fixture(scope="module")
def check_shared_kernels(check, make_engine):
    """check_shared_kernels(queries) checks each, and that the first one's fused kernels serve the others."""
    fused = make_engine(kernels="fused")

    def check_queries(queries):
        for index, query in enumerate(queries):
            check(query, engine=fused)
            assert index == 0 or fused.last_run.kernels_compiled == 0

    return check_queries


@pytest.fixture(scope="module")
def check_declined(engine):
    """check_declined(query, match) asserts that Headrace declines the query, for a reason that matches."""

    def check_query(query, match=None):
        with pytest.raises(hr.UnsupportedError, match=match):
            query.collect(engine=engine)

    return check_query
