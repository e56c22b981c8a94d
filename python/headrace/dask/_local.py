"""A cluster on this machine."""

from __future__ import annotations

import subprocess
import sys
from typing import TYPE_CHECKING, Any

from headrace._errors import Error, OptionError

if TYPE_CHECKING:
    from distributed import Client


def _count_gpus() -> int:
    """In a process of its own, since this one is not to load the driver."""
    code = "import sys; sys.path[:] = sys.argv[1:]; import headrace.dask._devices as d; print(len(d.visible_gpus()))"
    process = subprocess.run([sys.executable, "-c", code, *sys.path], capture_output=True, text=True, check=False)
    if process.returncode:
        raise Error(f"cannot count this machine's GPUs: {process.stderr.strip()}")
    return int(process.stdout.split()[-1])


def local_cluster(n_workers: int | None = None, **options: Any) -> Client:
    """Starts worker processes that listen on loopback only, and gives their client. Closing it stops them.

    By default there is a worker for each visible GPU, or one on the CPU backend if there is none. Workers beyond that
    share the GPUs, and split their memory. Other options go to `distributed.LocalCluster`. There is a dashboard only if
    `dashboard_address` is given.
    """
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise Error("a cluster needs Dask: pip install 'headrace[dask]'") from error
    if n_workers is not None and n_workers < 1:
        raise OptionError(f"n_workers={n_workers!r} is not valid; a cluster has at least one worker")
    usual = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    options.setdefault("scheduler_kwargs", {"dashboard": options.get("dashboard_address") is not None})
    cluster: Any = LocalCluster(n_workers=n_workers or max(_count_gpus(), 1), **usual | options)

    class OwningClient(Client):
        def close(self, *arguments: Any, **keywords: Any) -> None:
            try:
                super().close(*arguments, **keywords)  # type: ignore[no-untyped-call]
            finally:
                cluster.close()

    return OwningClient(cluster)  # type: ignore[no-untyped-call]
