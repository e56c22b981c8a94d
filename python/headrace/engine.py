"""The Polars engine."""

import os

from headrace._interface import EngineInterface
from headrace._options import Options
from headrace._runner import Runner
from headrace._runs import Run

__all__ = ["Engine", "Run"]


def _runner_for(options: Options) -> Runner:
    if options.scheduler is None:
        return Runner(options)
    from headrace.dask._client import ClusterRunner

    return ClusterRunner(options)


class Engine(EngineInterface):
    """Runs Polars queries on a GPU: `lf.collect(engine=Engine())`. Threads may share an engine.

    An option that is not given is read from HEADRACE_<NAME>, and otherwise has the default below.

    device: "auto" (the GPU if there is one and the input is large enough, else Polars), "cuda", "cuda:N" or "cpu".
    raise_on_fail: False. If True, Headrace runs every query, whatever its size, or raises UnsupportedError.
    device_limit, host_limit: the memory that may be used, as bytes or as text such as "8GiB" or "80%".
    spill_dir: where data goes that fits neither.
    cache: True, to keep input columns on the device between queries.
    decompress: "auto", or "host" to unpack Parquet pages on the host's cores.
    kernels: "auto" (interpret, and fuse in the background where that pays), "interpreted" or "fused".
    target_partition_size: bytes per chunk.
    progress: True, to show a long query's progress on a terminal or in a notebook.
    memory: "pool", or "managed" for CUDA's unified memory.
    join_strategy: "auto", "broadcast" (one table wherever it fits) or "shuffle" (always partition both sides).
    broadcast_limit: under "auto", the largest table that a join builds without partitioning.
    scheduler: None for this process alone; a distributed.Client, "distributed" or "synchronous" for a cluster.
    """

    def __init__(
        self,
        *,
        device: str | None = None,
        raise_on_fail: bool | None = None,
        device_limit: int | str | None = None,
        host_limit: int | str | None = None,
        spill_dir: str | os.PathLike[str] | None = None,
        memory: str | None = None,
        cache: bool | None = None,
        decompress: str | None = None,
        kernels: str | None = None,
        target_partition_size: int | str | None = None,
        broadcast_limit: int | str | None = None,
        join_strategy: str | None = None,
        scheduler: object = None,
        progress: bool | None = None,
        **unknown: object,
    ) -> None:
        known = {name: value for name, value in locals().items() if name not in ("self", "unknown")}
        self.__setstate__(Options.parse(known | unknown))

    def __getstate__(self) -> Options:
        return self._runner.options

    def __setstate__(self, options: Options) -> None:
        super().__init__(_runner_for(options))

    def __repr__(self) -> str:
        options = self._runner.options
        others = "".join(f", {name}={value!r}" for name, value in options.others)
        return f"headrace.Engine(device={options.device!r}, raise_on_fail={options.raise_on_fail}{others})"
