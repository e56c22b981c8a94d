"""What `device="auto"` leaves to Polars. The tests' device stands for the GPU, beside a host of two threads."""

import threading

import numpy as np
import polars as pl
import pytest
from polars import col as c
from polars.testing import assert_frame_equal

import headrace as hr
from headrace import _choice, _contexts
from headrace.polars import _versions

ROWS = 600_000
NUMBERS = np.random.default_rng(0).permutation(ROWS)
DATA = pl.DataFrame({"id": NUMBERS, "key": NUMBERS % 7, "price": NUMBERS / 8})
LIGHT, HEAVY = DATA.lazy().with_columns(c("price") + 1), DATA.lazy().sort("id")


@pytest.fixture
def gpu(monkeypatch, device):
    """It has yet to be opened. A megabyte is large."""
    shared_context = _contexts.shared_context
    monkeypatch.delenv("HEADRACE_DEVICE", raising=False)
    monkeypatch.setattr(_contexts, "shared_context", lambda options: shared_context((("device", device), *options[1:])))
    monkeypatch.setattr(_choice, "SMALLEST_INPUT", 1 << 20)
    monkeypatch.setattr(_choice, "rival_threads", lambda: 2)
    for name, value in vars(type(_choice.gpu)()).items():
        monkeypatch.setattr(_choice.gpu, name, value)
    yield _choice.gpu
    _choice.gpu.await_opening()


@pytest.fixture
def auto(gpu):
    gpu.is_open = True
    return hr.Engine()


def runs_on_device(query, engine):
    assert_frame_equal(query.collect(engine=engine), query.collect())
    return engine.last_run.device is not None


def test_work_must_earn_its_transfers(auto):
    assert not runs_on_device(LIGHT, auto)
    assert "ms on the host, against" in auto.last_run.fallback_reason
    assert not runs_on_device(DATA.lazy().filter(c("key") > 0), auto)
    assert runs_on_device(HEAVY, auto)
    assert auto.last_run.fallback_reason is None


def test_explain_gives_both_estimates(auto):
    for query, verdict in ((LIGHT, "Polars"), (HEAVY, "Headrace")):
        heading = auto.explain(query).splitlines()[0]
        assert heading.startswith(f"{verdict} would run this query: about ")
        assert heading.endswith("ms on the GPU")


def test_more_cores_keep_more_on_the_host(auto, monkeypatch):
    query = DATA.lazy().group_by("key", maintain_order=True).agg(c("price").sum())
    assert runs_on_device(query, auto)
    monkeypatch.setattr(_choice, "rival_threads", lambda: 64)
    assert not runs_on_device(query, auto)


def test_resident_columns_cost_nothing_to_read(auto, monkeypatch, tmp_path):
    DATA.write_parquet(tmp_path / "data.parquet")
    query = pl.scan_parquet(tmp_path / "data.parquet").select(c("price").max())
    monkeypatch.setattr(_choice, "rival_threads", lambda: 16)
    assert not runs_on_device(query, auto)
    query.collect(engine=hr.Engine(raise_on_fail=True))
    assert runs_on_device(query, auto)


def test_the_device_opens_once_that_would_have_paid(gpu, monkeypatch):
    engine = hr.Engine()
    assert not runs_on_device(HEAVY, engine)
    assert "repay opening" in engine.last_run.fallback_reason
    monkeypatch.setattr(_choice, "OPENING_SECONDS", 20 * gpu.seconds_forgone + 0.1)
    assert not gpu.is_open
    assert any(runs_on_device(HEAVY, engine) for _ in range(500))
    assert gpu.is_open


def test_polars_goes_on_while_the_device_opens(gpu, monkeypatch):
    engine, may_open, shared_context = hr.Engine(), threading.Event(), _contexts.shared_context
    monkeypatch.setattr(_contexts, "shared_context", lambda options: may_open.wait(60) and shared_context(options))
    monkeypatch.setattr(_choice, "OPENING_SECONDS", 60)
    gpu.seconds_forgone = 61
    assert [runs_on_device(HEAVY, engine) for _ in range(2)] == [False, False]
    may_open.set()
    gpu.await_opening()
    assert runs_on_device(HEAVY, engine)


def test_a_failure_to_open_is_told_by_the_next_query(gpu, monkeypatch):
    def fail(_):
        raise hr.DeviceError("it is out of order")

    engine, gpu.seconds_forgone = hr.Engine(), 1
    monkeypatch.setattr(_contexts, "shared_context", fail)
    assert not runs_on_device(HEAVY, engine)
    gpu.await_opening()
    monkeypatch.setattr(_choice, "OPENING_SECONDS", 0)
    with pytest.warns(UserWarning, match="out of order"):
        assert not runs_on_device(HEAVY, engine)


def test_light_work_never_opens_the_device(gpu):
    gpu.seconds_forgone = 1
    assert not runs_on_device(LIGHT, hr.Engine())
    gpu.await_opening()
    assert not gpu.is_open


@pytest.mark.skipif(not _versions.DESCRIBES_EXPRESSIONS, reason="only users' functions are islands")
def test_an_island_must_earn_its_trip_too(auto):
    made = DATA.head(250_000).select("key").lazy().with_row_index().with_columns(hashed=c("key").hash())
    assert not runs_on_device(made, auto)
    assert runs_on_device(made.sort("hashed", "index"), auto)


def test_only_the_parts_that_pay_are_split_off(auto, tmp_path):
    DATA.write_parquet(tmp_path / "data.parquet")
    scan = pl.scan_parquet(tmp_path / "data.parquet")
    for part, pays in ((scan.sort("id"), True), (scan.filter(c("id") > 5), False)):
        assert runs_on_device(part.map_batches(lambda rows: rows), auto) == pays


def test_streams_and_sinks_are_weighed(auto, tmp_path):
    for query, pays in ((LIGHT, False), (HEAVY, True)):
        assert_frame_equal(pl.concat(query.collect_batches(engine=auto)), query.collect())
        assert (auto.last_run.device is not None) == pays
    LIGHT.sink_parquet(tmp_path / "out.parquet", engine=auto)
    assert auto.last_run.fallback_reason is None
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), LIGHT.collect())


def test_a_plain_read_by_polars_is_spared_the_trip(auto, tmp_path):
    DATA.write_ipc(tmp_path / "data", compression="zstd")
    assert not runs_on_device(pl.scan_ipc(tmp_path / "data"), auto)
