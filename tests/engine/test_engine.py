import asyncio
import gc
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from headrace import _choice, _contexts
from headrace.polars import _versions

c = pl.col
QUERY = pl.LazyFrame({"a": [1, 2, 3, 4]}).filter(c("a") > 1)
ANSWER = pl.DataFrame({"a": [2, 3, 4]})
DECLINED = ANSWER.lazy().select(c("a").map_batches(lambda values: values, return_dtype=pl.Int64))

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.UnstableWarning")


@pytest.fixture(autouse=True)
def _no_options_in_environment(monkeypatch):
    monkeypatch.delenv("HEADRACE_DEVICE", raising=False)


@pytest.mark.parametrize(
    ("options", "listed"),
    [
        ({"devise": "cpu"}, "device, device_limit"),
        ({"device": "tpu"}, "'auto', 'cpu', 'cuda'"),
        ({"device": "cuda:one"}, "cuda"),
        ({"decompress": "never"}, "host"),
        ({"device_limit": "lots"}, "device_limit"),
        ({"target_partition_size": -1}, "target_partition_size"),
        ({"cache": "sometimes"}, "True and False"),
        ({"progress": "loud"}, "True and False"),
        ({"memory": "heap"}, "'pool'"),
        ({"join_strategy": "nested"}, "'broadcast' or 'shuffle'"),
        ({"scheduler": "threads"}, "'synchronous'"),
        ({"broadcast_limit": "50%"}, "broadcast_limit"),
    ],
)
def test_bad_options(options, listed):
    with pytest.raises(hr.OptionError, match=listed):
        hr.Engine(**options)


def test_arguments_win_over_the_environment(monkeypatch, device):
    monkeypatch.setenv("HEADRACE_DEVICE", device)
    monkeypatch.setenv("HEADRACE_RAISE_ON_FAIL", "1")
    with pytest.raises(hr.UnsupportedError):
        DECLINED.collect(engine=hr.Engine())
    assert_frame_equal(DECLINED.collect(engine=hr.Engine(raise_on_fail=False)), ANSWER)
    monkeypatch.setenv("HEADRACE_DECOMPRESS", "never")
    with pytest.raises(hr.OptionError, match="decompress"):
        hr.Engine()


def test_last_run(make_engine, device):
    engine = make_engine(raise_on_fail=False, cache=False)
    assert engine.last_run is None
    QUERY.collect(engine=engine)
    run = engine.last_run
    assert run.device.startswith(device)
    assert run.fallback_reason is None
    assert min(run.bytes_to_device, run.bytes_to_host, run.chunks, run.kernels_launched, run.seconds) > 0

    thread = threading.Thread(target=lambda: DECLINED.collect(engine=engine))
    thread.start()
    thread.join()
    assert engine.last_run is run

    assert_frame_equal(DECLINED.collect(engine=engine), ANSWER)
    assert engine.last_run.device is None
    assert engine.last_run.fallback_reason


def test_threads_share_an_engine(engine):
    frame = pl.LazyFrame({"a": np.arange(1000)})
    with ThreadPoolExecutor(4) as pool:
        heights = pool.map(lambda limit: frame.filter(c("a") < limit).collect(engine=engine).height, range(1, 17))
    assert list(heights) == list(range(1, 17))


def test_explain(make_engine):
    engine = make_engine(raise_on_fail=False)
    assert "filter" in engine.explain(QUERY).lower()
    assert engine.explain(ANSWER.lazy().select(c("a").approx_n_unique())).startswith("Polars would run this query: ")
    assert engine.last_run is None


def test_auto_leaves_small_input_to_polars_without_opening_a_device(monkeypatch):
    monkeypatch.setattr(_contexts, "shared_context", None)
    engine = hr.Engine()
    assert_frame_equal(QUERY.collect(engine=engine), ANSWER)
    assert "too small" in engine.last_run.fallback_reason


def test_auto_without_a_gpu_warns_once(monkeypatch):
    shared_context = _contexts.shared_context

    def without_gpu(options):
        if dict(options)["device"] != "cpu":
            raise hr.DeviceError("no driver")
        return shared_context(options)

    monkeypatch.setattr(_contexts, "shared_context", without_gpu)
    monkeypatch.setattr(_choice.gpu, "problem", None)
    monkeypatch.setattr(_choice.gpu, "is_open", True)
    large, engine = pl.LazyFrame({"a": np.zeros(5_000_000)}).select(c("a").sum()), hr.Engine()
    with pytest.warns(UserWarning, match="no driver.*headrace info") as caught:
        assert [large.collect(engine=engine).item(), large.collect(engine=hr.Engine()).item()] == [0, 0]
    assert len(caught) == 1
    assert "no driver" in engine.last_run.fallback_reason

    strict = hr.Engine(raise_on_fail=True)
    assert_frame_equal(QUERY.collect(engine=strict), ANSWER)
    assert strict.last_run.device == "cpu"


def test_a_named_device_that_is_missing_raises():
    with pytest.raises(hr.DeviceError):
        QUERY.collect(engine=hr.Engine(device="cuda:63"))


def test_untested_plan_version_falls_back_with_a_warning(monkeypatch, make_engine):
    monkeypatch.setattr(_versions, "TESTED_PLANS", {(0, 0): "0.0"})
    engine = make_engine(raise_on_fail=False)
    with pytest.warns(UserWarning, match="not tested"):
        assert_frame_equal(QUERY.collect(engine=engine), ANSWER)
    assert engine.last_run.device is None


def test_contexts_are_shared_and_do_not_pile_up(make_engine):
    first, second = make_engine(), make_engine(raise_on_fail=False)
    assert first._runner.open() is second._runner.open()
    before = len(_contexts._open)
    for megabytes in range(1, 5):
        make_engine(target_partition_size=f"{megabytes}MiB")._runner.open()
    gc.collect()
    assert len(_contexts._open) <= before + 1


def test_an_engine_can_be_pickled(engine):
    assert_frame_equal(QUERY.collect(engine=pickle.loads(pickle.dumps(engine))), ANSWER)


def test_errors_in_the_query_or_data_are_those_of_polars(engine, tmp_path):
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        QUERY.select("missing").collect(engine=engine)
    with pytest.raises(pl.exceptions.InvalidOperationError):
        QUERY.select((c("a") * 100).cast(pl.Int8)).collect(engine=engine)
    with pytest.raises(pl.exceptions.ComputeError):
        QUERY.cast(pl.Decimal(9, 2)).select(c("a") / (c("a") - c("a"))).collect(engine=engine)
    with pytest.raises(FileNotFoundError):
        pl.scan_parquet(tmp_path / "missing.parquet", schema={"a": pl.Int64}).collect(engine=engine)
    assert engine.last_run is None


@pytest.mark.parametrize("broken", ["0.parquet", "1.parquet"])
def test_a_truncated_file_is_named(engine, tmp_path, broken):
    for name in ("0.parquet", "1.parquet"):
        ANSWER.write_parquet(tmp_path / name)
    os.truncate(tmp_path / broken, 100)
    with pytest.raises(pl.exceptions.ComputeError, match=broken) as caught:
        pl.scan_parquet(tmp_path / "*.parquet").collect(engine=engine)
    assert isinstance(caught.value, hr.Error)


def _through_file(kind):
    def run(query, engine, folder):
        getattr(query, f"sink_{kind}")(folder / f"out.{kind}", engine=engine)
        return getattr(pl, f"read_{kind}")(folder / f"out.{kind}")

    return run


def _through_callback(query, engine, _):
    batches = []
    query.sink_batches(batches.append, engine=engine)
    return pl.concat(batches)


async def _awaited(start):
    return await start()


def _by_affinity(query, engine, _):
    pl.Config.set_engine_affinity(engine)
    try:
        return query.collect()
    finally:
        pl.Config.set_engine_affinity(None)


ENTRY_POINTS = {
    **{f"sink_{kind}": _through_file(kind) for kind in ("parquet", "csv", "ipc", "ndjson")},
    "sink_batches": _through_callback,
    "affinity": _by_affinity,
    "execute": lambda query, engine, _: query.execute(engine=engine).lazy().collect(),
    "background": lambda query, engine, _: query.collect(engine=engine, background=True).fetch_blocking(),
    "batches": lambda query, engine, _: pl.concat(query.collect_batches(engine=engine, chunk_size=2)),
    "all": lambda query, engine, _: pl.collect_all([QUERY.head(1), query], engine=engine)[1],
    "async": lambda query, engine, _: asyncio.run(_awaited(lambda: query.collect_async(engine=engine))),
    "all_async": lambda query, engine, _: asyncio.run(_awaited(lambda: pl.collect_all_async([query], engine=engine)))[
        0
    ],
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_entry_points(make_engine, tmp_path, name):
    run, strict, lenient = ENTRY_POINTS[name], make_engine(), make_engine(raise_on_fail=False)
    assert_frame_equal(run(QUERY, strict, tmp_path), ANSWER)
    assert strict.last_run.device
    assert_frame_equal(run(DECLINED, lenient, tmp_path), ANSWER)
    assert lenient.last_run.fallback_reason
    with pytest.raises(hr.UnsupportedError):
        run(DECLINED, strict, tmp_path)


@pytest.mark.parametrize(
    "script",
    [
        "import sys, headrace._contexts, headrace._builder; assert 'polars' not in sys.modules",
        "import headrace, polars; polars.LazyFrame({'a': range(10_000)}).sum().collect(engine=headrace.Engine());"
        "assert 'libheadrace' not in open('/proc/self/maps').read()",
    ],
    ids=["the core needs no Polars", "a small query needs no core"],
)
def test_only_what_is_needed_is_loaded(script):
    subprocess.run([sys.executable, "-c", script], env={"PYTHONPATH": os.pathsep.join(sys.path)}, check=True)
