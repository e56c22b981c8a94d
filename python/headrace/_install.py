"""Makes Polars' GPU engine mean Headrace.

Polars makes a GPUEngine for engine="gpu" and for that affinity, so redirecting the class's methods covers them all, and
also the engines and imports that a script made earlier.
"""

import os
from collections.abc import Callable
from typing import Any

import polars as pl

from headrace.engine import Engine

_METHODS = (
    "collect",
    "execute",
    "collect_async",
    "collect_all",
    "collect_all_async",
    "collect_batches",
    "sink_parquet",
    "sink_ipc",
    "sink_csv",
    "sink_ndjson",
    "sink_batches",
    "explain",
)

# These tune the internals of cudf-polars, and mean nothing here.
_CUDF_SETTINGS = ("executor", "executor_options", "parquet_options", "memory_resource_config", "cuda_stream_policy")


def _engine(gpu_engine: pl.GPUEngine) -> Engine:
    engine: Engine | None = vars(gpu_engine).get("_headrace")
    if engine is None:
        options = {name: value for name, value in gpu_engine.config.items() if name not in _CUDF_SETTINGS}
        options["raise_on_fail"] = options.get("raise_on_fail") or None  # False is only GPUEngine's default
        executor_options = gpu_engine.config.get("executor_options") or {}
        options.setdefault("target_partition_size", executor_options.get("target_partition_size") or None)
        device: object = gpu_engine.device
        if isinstance(device, int):  # it chooses among GPUs, which the CPU backend has none of
            device = None if os.environ.get("HEADRACE_DEVICE") == "cpu" else f"cuda:{device}"
        engine = vars(gpu_engine).setdefault("_headrace", Engine(device=device, **options))  # type: ignore[arg-type]
    return engine


def _forward(name: str) -> Callable[..., Any]:
    return lambda self, *args, **options: getattr(_engine(self), name)(*args, **options)


def install() -> None:
    """From now on engine="gpu", pl.GPUEngine(...) and POLARS_ENGINE_AFFINITY=gpu run queries on Headrace."""
    for name in _METHODS:
        setattr(pl.GPUEngine, name, _forward(name))
    pl.GPUEngine.last_run = property(lambda self: _engine(self).last_run)  # type: ignore[attr-defined]
