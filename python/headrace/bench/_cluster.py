"""`--workers`: a local Dask cluster, whose client is the benchmark's own process."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

import headrace as hr

from . import _machine

if TYPE_CHECKING:
    from headrace.dask._client import ClusterRunner

_VISIBLE = "CUDA_VISIBLE_DEVICES"


@contextlib.contextmanager
def workers(count: int, device: str | None) -> Iterator[Any]:
    """The client sees no GPU. Where it was told so already, workers that are asked for one see them all."""
    from headrace.dask import local_cluster

    given = os.environ.get(_VISIBLE)
    if given == "" and device and device.startswith("cuda"):
        del os.environ[_VISIBLE]
    try:
        with local_cluster(count) as client:
            os.environ[_VISIBLE] = ""
            yield client
    finally:
        os.environ.pop(_VISIBLE, None)
        os.environ.update({} if given is None else {_VISIBLE: given})


def describe(client: Any, engines: list[str]) -> dict[str, str]:
    return {**client.submit(_machine.describe, engines).result(), "workers": str(len(client.nthreads()))}


def counters(engine: hr.Engine) -> dict[str, int]:
    """Of its latest query, if that ran on a cluster."""
    if engine._runner.options.scheduler is None:
        return {}
    reply = cast("ClusterRunner", engine._runner).replies.latest
    return {
        "bytes_shuffled": reply.facts["bytes_shuffled"],
        "nanoseconds_shuffling": round(reply.shuffle_seconds * 1e9),
        "bytes_by_ucx": reply.bytes_by_ucx,
    }


def shuffle_rate(totals: Mapping[str, int]) -> str | None:
    if not totals.get("nanoseconds_shuffling"):
        return None
    share = totals["bytes_by_ucx"] / totals["bytes_shuffled"]
    rate = totals["bytes_shuffled"] / totals["nanoseconds_shuffling"]
    return f"While it fetched rows, a worker received {rate:.2f} GB/s. UCX carried {share:.0%} of them."
