"""Three worker processes for all of these tests. HEADRACE_TEST_CLUSTER=tls has them use TLS."""

import os

import pytest
from processes import Cluster


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), tls=os.environ.get("HEADRACE_TEST_CLUSTER") == "tls")
    with cluster.running(3) as client:
        yield cluster, client


@pytest.fixture
def cluster(_running, client):
    return _running[0]


@pytest.fixture
def client(_running):
    cluster, client = _running
    cluster.keep_workers(client, 3)
    return client


@pytest.fixture
def on_cluster(make_engine, client):
    return make_engine(scheduler=client)
