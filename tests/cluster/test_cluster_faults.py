"""Lost workers, errors, cancelling and clients that share a cluster."""

import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from distributed import Status
from polars.testing import assert_frame_equal
from processes import after, stall, wait_until

import headrace as hr
from headrace.dask._courier import Courier
from headrace.dask._failures import versions
from headrace.dask._sites import TaskWatch

c = pl.col
ROWS = 90_000


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    file = tmp_path_factory.mktemp("rows") / "rows.parquet"
    pl.DataFrame({"i": range(ROWS)}).write_parquet(file, row_group_size=5000)
    return pl.scan_parquet(file)


@pytest.fixture(scope="module")
def query(rows):
    return rows.join(rows.select(c("i") + 1), "i").sort("i")


@pytest.fixture
def shuffling(make_engine, client):
    return make_engine(scheduler=client, join_strategy="shuffle")


@pytest.fixture(autouse=True)
def _workers_collect_no_garbage(client):
    """An idle worker may not for a long time, so freeing a query's rows must not depend on it."""
    client.run(gc.disable)
    yield
    client.run(gc.enable, on_error="ignore")


def _kill_after(client, worker, method, calls):
    """Worker 0 coordinates."""
    victim = sorted(client.nthreads())[worker]
    client.run(after(method, calls, lambda: os.kill(os.getpid(), signal.SIGKILL)), workers=[victim])


def _queries_held(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.extensions["headrace"]._held)).values())


def _lanes_open(client):
    """A lane owns all of the rows that a worker has for a query."""

    def count():
        lanes = [each for each in gc.get_objects() if type(each).__name__ == "Lane"]
        return sum(not hasattr(lane, "close") or lane.close.alive for lane in lanes)  # one may be opening

    return sum(client.run(count).values())


def _wait_until_freed(client):
    wait_until(lambda: _queries_held(client) == 0 and _lanes_open(client) == 0)


@pytest.mark.parametrize("worker", [0, 2])
def test_a_worker_is_killed_in_mid_shuffle(check, client, shuffling, query, worker):
    check(query, engine=shuffling)  # after this, workers ask each other for rows only
    _kill_after(client, worker, "_core.Lane.serve", 2)
    check(query, engine=shuffling)
    assert shuffling.last_run.workers == len(client.nthreads()) == 2
    _wait_until_freed(client)


@pytest.mark.usefixtures("_over_ucx")
def test_a_sender_is_killed_with_rows_on_offer(check, client, shuffling, query):
    """The asker is slow to take them, so the sender looks at its watch meanwhile."""
    check(query, engine=shuffling)
    _, asker, sender = sorted(client.nthreads())

    def die_while_waiting():
        def proceed(watch, address, original=TaskWatch._proceed):
            if threading.current_thread().name.startswith("headrace-server"):
                os.kill(os.getpid(), signal.SIGKILL)
            return original(watch, address)

        TaskWatch._proceed = proceed

    def delay_taking():
        def ask(courier, peer, request, original=Courier.ask):
            has_reply = original(courier, peer, request)
            time.sleep(0.3 if peer == 2 else 0)
            if len(courier._peers) == 2:
                Courier.ask = original
            return has_reply

        Courier.ask = ask

    client.run(die_while_waiting, workers=[sender])
    client.run(delay_taking, workers=[asker])
    check(query, engine=shuffling)
    assert shuffling.last_run.workers == len(client.nthreads()) == 2
    _wait_until_freed(client)


def test_an_asker_is_killed_with_rows_on_offer(check, client, shuffling, query):
    check(query, engine=shuffling)

    def die():
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)

    client.run(after("_courier.Courier.ask", 2, die), workers=[max(client.nthreads())])
    check(query, engine=shuffling)
    assert shuffling.last_run.workers == len(client.nthreads()) == 2
    _wait_until_freed(client)


@pytest.mark.parametrize(("worker", "step"), [(1, "__call__"), (0, "commit")])
def test_a_worker_is_killed_in_a_sink(client, shuffling, query, tmp_path, worker, step):
    _kill_after(client, worker, f"_directories.DirectorySink.{step}", 1)
    query.sink_parquet(tmp_path, engine=shuffling)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["00000000.parquet", "00000001.parquet"]
    assert_frame_equal(pl.read_parquet(tmp_path), query.collect())
    _wait_until_freed(client)


def test_a_paused_worker_is_left_out(check, client, on_cluster, query):
    def pause_at(fraction, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = fraction
        dask_worker.status = Status.paused if fraction < 0.5 else Status.running

    paused = max(client.nthreads())
    check(query, engine=on_cluster)
    client.run(pause_at, 1e-9, workers=[paused])
    try:
        wait_until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.running)) == 2)
        check(query, engine=on_cluster)
        assert on_cluster.last_run.workers == 2
    finally:
        client.run(pause_at, 0.8, workers=[paused])


def test_an_error_on_a_worker_reaches_the_client(on_cluster, client, rows, tmp_path):
    failing = rows.select(c("i").cast(pl.UInt16))  # only the last worker has such values
    with pytest.raises(pl.exceptions.InvalidOperationError) as caught:
        failing.sink_parquet(tmp_path, engine=on_cluster)
    assert caught.value.__notes__[0].startswith(f"On the worker {max(client.nthreads())}")
    assert on_cluster.last_run is None
    assert not list(tmp_path.iterdir())
    with pytest.raises(FileNotFoundError, match="missing"):
        pl.scan_parquet(tmp_path / "missing.parquet").collect(engine=on_cluster)
    _wait_until_freed(client)


def test_cancelling_frees_the_workers(check, client, shuffling, query, tmp_path):
    client.run(after("_lanes.WorkerLane.work", 2, lambda: stall(tmp_path)), workers=[max(client.nthreads())])
    running = query.collect(engine=shuffling, background=True)
    try:
        wait_until((tmp_path / "stalled").exists)
        assert _queries_held(client) == 3
        running.cancel()
        with pytest.raises(pl.exceptions.ComputeError, match="interrupted"):
            running.fetch_blocking()
        wait_until(lambda: _queries_held(client) == 0)
    finally:
        (tmp_path / "go").touch()
    _wait_until_freed(client)
    check(query, engine=shuffling)


def test_abandoning_batches_frees_the_workers(client, shuffling, query):
    batches = iter(query.collect_batches(engine=shuffling, chunk_size=10))
    assert next(batches).height == 10
    assert _lanes_open(client) == 3
    del batches
    _wait_until_freed(client)


def test_differing_versions_are_named(on_cluster, rows, monkeypatch):
    own, headrace = versions()
    monkeypatch.setattr("headrace.dask._crews.versions", lambda: ("0.20.0", headrace))
    with pytest.raises(hr.Error, match=f"client has Polars 0.20.0, but the worker .* has {own}"):
        rows.collect(engine=on_cluster)
    monkeypatch.setattr("headrace.dask._crews.versions", lambda: (own, "0.0.1"))
    with pytest.raises(hr.Error, match=f"client has Headrace 0.0.1, but the worker .* has {headrace}"):
        rows.collect(engine=on_cluster)


def test_a_declined_plan_runs_on_a_worker(make_engine, client, on_cluster, rows):
    query = rows.select(c("i").map_batches(lambda column: column * 0 + os.getpid(), pl.Int64)).unique()
    lenient = make_engine(scheduler=client, raise_on_fail=False)
    assert query.collect(engine=lenient).item() in client.run(os.getpid).values()
    assert lenient.last_run.fallback_reason
    with pytest.raises(hr.UnsupportedError):
        query.collect(engine=on_cluster)


def test_two_clients_share_a_cluster(check, make_engine, cluster, shuffling, query):
    with cluster.connect() as other, ThreadPoolExecutor(4) as threads:
        engines = [shuffling, make_engine(scheduler=other)] * 2
        assert len(list(threads.map(lambda engine: check(query, engine=engine), engines))) == 4
