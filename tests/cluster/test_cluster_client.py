"""What the client and each worker touch, and the ways in which results reach the client or the disk."""

import asyncio
import collections
import contextlib
import io
import math
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from headrace.dask import local_cluster
from headrace.dask._devices import Member, assign_seats, context_options, cores_near
from web_server import WebServer

c = pl.col
FILES, ROWS = 60, 1000
CLIENT = """
import sys, distributed, polars as pl, headrace as hr
with distributed.Client(scheduler_file=sys.argv[1], timeout=120) as client:
    engine, rows = hr.Engine(scheduler=client, raise_on_fail=True), pl.scan_parquet(sys.argv[2])
    query = rows.group_by(pl.col("i") % 2).agg(pl.len()).select("len")
    assert query.collect(engine=engine)["len"].to_list() == [30_000] * 2 and engine.last_run.workers == 3
    assert "on 3 workers" in engine.explain(query)
    rows.sink_parquet(sys.argv[3] + "/", engine=engine)
    assert rows.select(pl.col("i").hash().max()).collect(engine=hr.Engine(scheduler=client)).height == 1
    pl.read_parquet(sys.argv[4])
"""


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for number in range(FILES):
        pl.DataFrame({"i": range(number * ROWS, (number + 1) * ROWS)}).write_parquet(folder / f"{number:02}.parquet")
    return folder


def test_the_client_opens_no_data_file_and_loads_no_cuda(cluster, data, tmp_path):
    """Its last step reads a file of its own, to show that this would be noticed."""
    pl.DataFrame({"a": [1]}).write_parquet(own := tmp_path / "own.parquet")
    loader = {
        "LD_DEBUG": "files",
        "LD_DEBUG_OUTPUT": str(tmp_path / "loader"),
        "HEADRACE_CACHE_DIR": str(tmp_path / "k"),
    }
    command = [sys.executable, "-c", CLIENT, cluster.file, data, tmp_path / "out", own]
    subprocess.run(command, env=cluster.environment("client") | loader, check=True)
    assert set(cluster.seen("client", "open", tmp_path)) == {"own.parquet"}
    sought = "".join(log.read_text() for log in tmp_path.glob("loader.*"))
    assert "libheadrace" in sought
    assert not [name for name in ("libcuda", "libnvrtc", "libnvidia", "libucp") if name in sought]
    assert not (tmp_path / "k").exists()


def test_each_footer_is_read_once_and_by_one_worker(cluster, on_cluster, data):
    """The first file is much larger, so that most are scanned by another worker than read their footer."""
    pl.select(i=pl.int_range(400 * ROWS).hash().reinterpret(signed=True) // 2**40).write_parquet(data / "00.parquet")
    query = pl.scan_parquet(data).select(c("i").sum())
    for _ in range(2):
        assert query.collect(engine=on_cluster).equals(query.collect())
    footers = [cluster.seen(name, "footer", data) for name in cluster.worker_names]
    assert [len(own) for own in footers] == [FILES // 3] * 3
    assert len({file for own in footers for file in own}) == FILES
    assert on_cluster.last_run.bytes_read == 0  # each worker has its share in its cache


def _tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize("route", ["", "network"])
@pytest.mark.usefixtures("_over_ucx")
def test_every_worker_scans_and_shuffles_in_few_tasks(check, make_engine, client, data, route, monkeypatch):
    monkeypatch.setenv("HEADRACE_ROUTE", route)
    engine = make_engine(scheduler=client, join_strategy="shuffle", target_partition_size=8192, cache=False)
    rows, before = pl.scan_parquet(data), _tasks(client)
    check(rows.join(rows.select(c("i") + 1), "i"), ordered=False, engine=engine)
    assert _tasks(client) - before <= 3
    assert engine.last_run.chunks > 16
    assert (engine._runner.replies.latest.bytes_by_ucx == 0) == (route == "network")
    assert len(by_worker := engine._runner.replies.latest.by_worker) == 3
    assert all(own["bytes_read"] and own["bytes_shuffled"] for own in by_worker.values())


def test_workers_write_a_directory(on_cluster, data, tmp_path):
    query = pl.scan_parquet(data).with_columns(odd=c("i") % 2)
    query.sink_parquet(f"{tmp_path}/plain/", engine=on_cluster)
    assert sorted(path.name for path in (tmp_path / "plain").iterdir()) == [f"{n:08}.parquet" for n in range(3)]
    assert_frame_equal(pl.read_parquet(tmp_path / "plain"), query.collect())
    assert (on_cluster.last_run.workers, on_cluster.last_run.bytes_shuffled) == (3, 0)

    query.sink_parquet(pl.PartitionBy(tmp_path / "hive", key="odd"), engine=on_cluster)
    assert_frame_equal(pl.read_parquet(tmp_path / "hive"), query.sort("odd", "i").collect())
    query.clear().sink_parquet(f"{tmp_path}/empty/", engine=on_cluster)
    assert_frame_equal(pl.read_parquet(tmp_path / "empty"), query.collect().clear())


def test_a_second_run_replaces_the_rows_that_polars_would(on_cluster, data, tmp_path):
    query = pl.scan_parquet(data).with_columns(third=c("i") % 3)
    narrower = query.filter(c("i") < 100, c("third") < 2)
    for name, engine in {"ours": on_cluster, "theirs": "streaming"}.items():
        for each in (query, narrower):
            each.sink_parquet(pl.PartitionBy(tmp_path / name, key="third"), engine=engine)
    assert_frame_equal(*(pl.read_parquet(tmp_path / name).sort("i") for name in ("ours", "theirs")))
    for each in (query, narrower):
        each.sink_parquet(f"{tmp_path}/plain/", engine=on_cluster)
    assert_frame_equal(pl.read_parquet(tmp_path / "plain"), narrower.collect())


def test_other_ways_to_get_a_result(on_cluster, data, tmp_path):
    query = pl.scan_parquet(data)
    want = query.collect()
    query.sink_parquet(tmp_path / "one.parquet", engine=on_cluster)
    query.sink_csv(tmp_path / "lazy.csv", lazy=True).collect(engine=on_cluster)
    query.sink_ipc(buffer := io.BytesIO(), engine=on_cluster)
    query.sink_batches((batches := []).append, chunk_size=7000, engine=on_cluster)
    assert batches[0].height == 7000

    async def awaited():
        return await query.collect_async(engine=on_cluster)

    results = [pl.read_parquet(tmp_path / "one.parquet"), pl.read_csv(tmp_path / "lazy.csv"), pl.concat(batches)]
    results += [pl.read_ipc(buffer.getvalue()), pl.concat(query.collect_batches(engine=on_cluster))]
    results += [asyncio.run(awaited()), *pl.collect_all([query, query], engine=on_cluster)]
    assert [result.equals(want) for result in results] == [True] * len(results)
    assert on_cluster.last_run.workers == 3


def test_cudf_polars_options(client, data, device, monkeypatch):
    from headrace._install import _engine

    monkeypatch.setenv("HEADRACE_DEVICE", device)
    given = {"scheduler": "distributed", "target_partition_size": 1 << 20, "broadcast_join_limit": 2, "other": 1}
    with pytest.warns(UserWarning, match="ignores these executor_options: other$"):
        engine = _engine(pl.GPUEngine(executor="streaming", executor_options=given))
    assert "target_partition_size='1048576', broadcast_limit='2097152'" in repr(engine)
    with client.as_current():
        assert pl.scan_parquet(data).collect(engine=engine).height == FILES * ROWS
    assert engine.last_run.workers == 3
    with pytest.raises(hr.OptionError, match="'synchronous'"):
        _engine(pl.GPUEngine(executor_options={"cluster": "ray"}))


def test_closing_a_local_cluster_ends_its_workers(check, make_engine, data):
    with local_cluster(2) as client:
        processes = [Path(f"/proc/{number}") for number in client.run(os.getpid).values()]
        check(pl.scan_parquet(data).sort("i"), engine=make_engine(scheduler=client))
        assert [process.exists() for process in processes] == [True, True]
    assert [process.exists() for process in processes] == [False, False]


def test_workers_take_their_own_gpus_or_split_one():
    machines = {"a": 2, "b": 4}  # workers, on two GPUs each
    members = [
        Member(f"{m}{n}", "", m, (f"{m}-first", f"{m}-second"), None)
        for m, count in machines.items()
        for n in range(count)
    ]
    seats = assign_seats(members, "auto")
    taken = collections.Counter((seat.address[0], seat.device) for seat in seats)
    assert taken == {("a", "cuda:0"): 1, ("a", "cuda:1"): 1, ("b", "cuda:0"): 2, ("b", "cuda:1"): 2}
    alone, sharing = (dict(context_options(seat, (), 8 << 30, None)) for seat in (seats[0], seats[-1]))
    assert (alone.get("device_limit"), sharing["device_limit"]) == (None, "40.000%")
    assert int(dict(context_options(seats[0], (("host_limit", "1TB"),), 8 << 30, None))["host_limit"]) < 4 << 30


def test_workers_share_the_cores_near_their_gpus(tmp_path):
    (tmp_path / "local_cpus").write_text("00000003,0000000c\n")
    assert cores_near(tmp_path, (0, 2, 3, 33, 34)) == (2, 3, 33)
    assert cores_near(tmp_path, (0, 1)) == cores_near(tmp_path / "absent", (0, 1)) == (0, 1)
    halves = (0, 1, 2, 3), (4, 5, 6, 7)
    members = [Member(str(number), "", "a", ("x", "y"), None, tuple(range(8)), halves) for number in range(3)]
    assert [seat.cores for seat in assign_seats(members, "auto")] == [(0, 2), (4, 5, 6, 7), (1, 3)]
    assert [seat.cores for seat in assign_seats(members, "cpu")] == [(0, 3, 6), (1, 4, 7), (2, 5)]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is nothing to share")
def test_only_the_threads_of_headrace_keep_to_a_share(on_cluster, client, tmp_path):
    """On a GPU those threads only read, so each worker gets several slots' worth."""
    pl.select(n=pl.int_range(3_000_000).hash()).write_parquet(tmp_path / "n.parquet", row_group_size=100_000)
    pl.scan_parquet(tmp_path / "n.parquet").max().collect(engine=on_cluster)

    def cores_of_threads():
        counts = []
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                counts.append(len(os.sched_getaffinity(int(thread.name))))
        return min(counts), len(os.sched_getaffinity(0))

    for least, own in client.run(cores_of_threads).values():
        assert least <= math.ceil(own / 3) < own


def test_workers_that_share_a_gpu_are_known_by_its_uuid():
    """Each calls its card the first, as under Slurm. Two are in containers on one machine."""
    cards = [("node", "one"), ("node", "two"), ("container a", "three"), ("container b", "three")]
    members = [Member(str(index), "", machine, (card,), None) for index, (machine, card) in enumerate(cards)]
    for device in ("auto", "cuda:0"):
        seats = assign_seats(members, device)
        assert [(seat.device, seat.on_device) for seat in seats] == [("cuda:0", count) for count in (1, 1, 2, 2)]


@pytest.mark.parametrize("kind", ["parquet", "csv", "ipc"])
@pytest.mark.usefixtures("_on_loopback")
def test_every_worker_reads_from_a_server(check, on_cluster, kind):
    pytest.importorskip("obstore")
    getattr(pl.select(n=pl.int_range(200_000)).lazy(), f"sink_{kind}")(
        body := io.BytesIO(), **{"ipc": {"record_batch_size": 9000}, "parquet": {"row_group_size": 9000}}.get(kind, {})
    )
    with WebServer() as server:
        server.files["/rows"] = body.getvalue()
        check(getattr(pl, f"scan_{kind}")(f"{server.url}/rows").select(pl.col("n").sum()), engine=on_cluster)
    assert (on_cluster.last_run.workers, on_cluster.last_run.rows_read_by_polars) == (3, 0)
