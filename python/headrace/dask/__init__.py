"""Runs queries on a Dask cluster: `headrace.Engine(scheduler=client)`. docs/cluster.md describes it."""

from headrace.dask._local import local_cluster

__all__ = ["local_cluster"]
