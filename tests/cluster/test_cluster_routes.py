"""Which way rows go between workers, where UCX listens, and what a pause or a firewall does to a transfer."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import psutil
import pytest
from hosts import two_hosts
from processes import Cluster, after, stall, wait_until

from headrace.dask import _ucx

libucx = pytest.importorskip("libucx")
c = pl.col
PATIENCE = 2  # seconds


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    file, i = tmp_path_factory.mktemp("rows") / "rows.parquet", pl.int_range(120_000)
    text = pl.when(i % 7 > 0).then(pl.format("a text too long for its view: {}", i))
    frame = pl.select(
        i=i, text=text, items=pl.int_ranges(i % 4), pair=pl.struct(text=text, small=(i % 99).cast(pl.Int8))
    )
    frame.write_parquet(file, row_group_size=10_000)
    return pl.scan_parquet(file)


@pytest.fixture(scope="module")
def joined(rows):
    return rows.join(rows.select(c("i") + 1, other="text"), "i").sort("i")


def _route_of(engine):
    """The smallest parts go with Dask's orders in any case."""
    share = engine._runner.replies.latest.bytes_by_ucx / engine.last_run.bytes_shuffled
    return "UCX" if share > 0.9 else "both" if share else "Dask"


@pytest.fixture(scope="module")
def route(check, make_engine, joined):
    """route(client) checks a shuffled join, and gives the route that its rows took."""

    def run(client, query=joined, **options):
        engine = make_engine(scheduler=client, join_strategy="shuffle", **options)
        check(query, engine=engine)
        assert engine.last_run.workers == len(client.nthreads())
        return _route_of(engine)

    return run


@pytest.fixture
def start(tmp_path):
    """start(...) gives the client of two new workers."""
    with contextlib.ExitStack() as cleanup:
        yield lambda **options: cleanup.enter_context(Cluster(tmp_path, **options).running(2))


@pytest.fixture
def hosts():
    with two_hosts() as hosts, hosts[0].entered():
        yield hosts


def _impatient(client):
    client.run(lambda seconds=PATIENCE: setattr(_ucx, "_SECONDS_OF_PATIENCE", seconds))
    return client


def _listening(client):
    def sockets():
        return {each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN}

    return set().union(*client.run(sockets).values())


@pytest.mark.usefixtures("_over_ucx")
def test_no_shuffled_row_visits_the_host(make_engine, check, client, joined):
    engine = make_engine(scheduler=client, join_strategy="shuffle")
    query = joined.select(c("text", "other").str.len_bytes().sum(), c("items").list.len().sum())
    check(query, engine=engine)
    assert engine.last_run.bytes_shuffled > 5e6 > 100 * engine.last_run.bytes_to_host


@pytest.mark.usefixtures("_over_ucx")
def test_a_worker_that_is_short_of_memory_spills_what_it_takes(make_engine, check, client, joined):
    engine = make_engine(scheduler=client, join_strategy="shuffle", device_limit="4MiB")
    check(joined, engine=engine)
    assert _route_of(engine) == "UCX"
    assert engine.last_run.peak_device_bytes <= 4 << 20 < engine.last_run.bytes_spilled


@pytest.mark.usefixtures("_over_ucx")
def test_more_columns_than_a_label_describes(route, client, rows):
    wide = rows.head(9000).select("i", **{f"c{number}": (c("i") + number).cast(pl.Int32) for number in range(2100)})
    assert route(client, wide.collect().lazy().join(rows.select("i"), "i").sort("i")) == "UCX"


@pytest.mark.usefixtures("_on_loopback")
def test_a_local_cluster_stays_on_loopback(route, client):
    assert route(client) == "UCX"
    assert {address.ip for address in _listening(client)} == {"127.0.0.1"}


def test_under_tls_ucx_opens_no_port(route, start):
    client = start(tls=True)
    before = _listening(client)
    assert route(client) == "UCX"
    assert _listening(client) == before


def test_without_ucx_dask_carries_the_rows(route, start, tmp_path, monkeypatch):
    subprocess.run(["cc", "-shared", "-xc", os.devnull, "-o", tmp_path / "libucp.so.0"], check=True)
    monkeypatch.setenv("HEADRACE_LIBRARY_PATH", str(tmp_path))
    assert route(start()) == "Dask"
    assert "pip install 'headrace[ucx]'" in (tmp_path / "worker-0.log").read_text()


def test_two_hosts_use_the_interface_of_dask(route, hosts, start):
    hosts[0].ip("link add spare type veth peer name unused")
    hosts[0].ip("address add 10.0.1.1/24 dev spare")
    for name in ("spare", "unused"):
        hosts[0].ip(f"link set {name} up")
    client = start(hosts=hosts)
    before = _listening(client)
    assert route(client) == route(client, device_limit="4MiB") == "UCX"
    assert {address.ip for address in _listening(client) - before} == {host.address for host in hosts}


def test_under_tls_dask_carries_the_rows_between_hosts(route, hosts, start):
    assert route(start(hosts=hosts, tls=True)) == "Dask"


def test_a_firewall_that_stops_only_ucx(route, hosts, start, tmp_path):
    """It closes once rows have been asked for, and stays closed for the next attempt's new connections."""
    client = _impatient(start(hosts=hosts))
    assert route(client) == "UCX"
    client.run(after("_courier.Courier.ask", 2, functools.partial(stall, tmp_path)), workers=[max(client.nthreads())])
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(route, client)
        wait_until((tmp_path / "stalled").exists)
        hosts[1].drop_ucx_packets()
        (tmp_path / "go").touch()
        assert running.result() == "Dask"
    assert "UCX does not reach" in (tmp_path / "worker-0.log").read_text()


def test_an_asker_that_stops_for_longer_than_its_sender_waits(route, start):
    client = _impatient(start())
    assert route(client) == "UCX"
    worker = max(client.nthreads())
    process = psutil.Process(client.run(os.getpid)[worker])

    def stop():
        time.sleep(0.2)  # for the request to leave
        os.kill(os.getpid(), signal.SIGSTOP)

    client.run(after("_courier.Courier.ask", 2, stop), workers=[worker])
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(route, client)
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
        time.sleep(PATIENCE + 0.5)
        process.resume()
        assert running.result() == "UCX"


def test_the_rdma_port_behind_an_interface_is_named(tmp_path):
    interface = tmp_path / "ib0"
    assert _ucx.devices_on(interface) == "ib0"
    (interface / "device/infiniband/mlx5_2").mkdir(parents=True)
    (interface / "dev_port").write_text("1\n")
    assert _ucx.devices_on(interface) == "ib0,mlx5_2:2"


def test_the_declarations_are_those_of_ucx():
    fields = {
        "params": "field_mask features mt_workers_shared",
        "worker_params": "field_mask thread_mode",
        "ep_params": "field_mask address err_mode err_handler.cb err_handler.arg",
        "request_param": "op_attr_mask flags memory_type",
    }
    header = Path(__file__).parents[2] / "src/cluster/ucx/abi.h"
    assert re.findall(r"} hr_ucp_(\w+);", header.read_text()) == list(fields)
    source = """
        #include <ucp/api/ucp.h>
        #define PLACE(type, field) (offsetof(type, field) * 100 + sizeof(((type *)0)->field))
        #define FIELD(kind, field) _Static_assert(PLACE(hr_ucp_##kind, field) == PLACE(ucp_##kind##_t, field), #field);
        #define CONSTANT(name, value) _Static_assert(name == value, #name);
        HR_UCX_CONSTANTS(CONSTANT)
        _Static_assert(sizeof(hr_ucx_status) == sizeof(ucs_status_t), "status");
    """
    source += "".join(f"FIELD({kind}, {field})" for kind, names in fields.items() for field in names.split())
    command = ["cc", "-fsyntax-only", "-include", header, "-I", Path(libucx.__file__).with_name("include"), "-xc", "-"]
    assert subprocess.run(command, input=source, capture_output=True, text=True, check=False).stderr == ""
