"""Three worker processes for all of these tests. HEADRACE_TEST_CLUSTER says how they are connected."""

import contextlib
import os

import pytest
from hosts import two_hosts
from processes import Cluster

from headrace.dask._crews import LocalCrew

SETTING = os.environ.get("HEADRACE_TEST_CLUSTER", "")


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        hosts = cleanup.enter_context(two_hosts()) if "hosts" in SETTING else ()
        if hosts:
            cleanup.enter_context(hosts[0].entered())
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), "tls" in SETTING, hosts)
        yield cluster, cleanup.enter_context(cluster.running(3))


@pytest.fixture(scope="module")
def three_workers(request):
    """Stand-ins in this process are much quicker, and exchange rows as real workers do without UCX."""
    if not SETTING:
        return LocalCrew(3)
    cluster, client = request.getfixturevalue("_running")
    cluster.keep_workers(client, 3)
    return client


@pytest.fixture
def cluster(_running, client):
    return _running[0]


@pytest.fixture
def client(_running):
    cluster, client = _running
    cluster.keep_workers(client, 3)
    return client


@pytest.fixture
def _on_loopback():
    if "hosts" in SETTING:
        pytest.skip("the workers are on two hosts")


@pytest.fixture
def _over_ucx():
    if "hosts" in SETTING and "tls" in SETTING:
        pytest.skip("under TLS, UCX stays within a host")


@pytest.fixture
def on_cluster(make_engine, client):
    return make_engine(scheduler=client)
