"""Makes Polars' GPU engine mean Headrace.

Polars makes a GPUEngine for engine="gpu" and for that affinity, so redirecting the class's methods covers them all, and
also the engines and imports that a script made earlier.
"""

import os
import warnings
from collections.abc import Callable
from typing import Any

import polars as pl

from headrace._errors import OptionError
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


_SCHEDULERS = {"single": None, "default_singleton": None, "synchronous": "synchronous", "distributed": "distributed"}
# cudf-polars gives some sizes in rows or in partitions, where Headrace has bytes.
_ROW_BYTES, _PARTITION_BYTES = 128, 1_000_000_000


def _from_executor(given: dict[str, Any]) -> dict[str, Any]:
    """Headrace's options for cudf-polars' `executor_options`, in which zero asks for the default."""
    rest = {name: value for name, value in given.items() if value is not None}
    options = {
        name: rest.pop(name, 0) or None for name in ("target_partition_size", "broadcast_limit", "join_strategy")
    }
    for name in ("cluster", "scheduler"):
        if (value := rest.pop(name, "single")) not in _SCHEDULERS:
            raise OptionError(f"{name}={value!r} is not valid; the values are {', '.join(map(repr, _SCHEDULERS))}")
        options["scheduler"] = options.get("scheduler") or _SCHEDULERS[value]
    if rows := rest.pop("max_rows_per_partition", 0):
        options["target_partition_size"] = options["target_partition_size"] or rows * _ROW_BYTES
    if partitions := rest.pop("broadcast_join_limit", 0):
        limit = partitions * (options["target_partition_size"] or _PARTITION_BYTES)
        options["broadcast_limit"] = options["broadcast_limit"] or limit
    if rest:
        warnings.warn(f"Headrace ignores these executor_options: {', '.join(rest)}", stacklevel=5)
    return options


def _engine(gpu_engine: pl.GPUEngine) -> Engine:
    engine: Engine | None = vars(gpu_engine).get("_headrace")
    if engine is None:
        options = {name: value for name, value in gpu_engine.config.items() if name not in _CUDF_SETTINGS}
        options["raise_on_fail"] = options.get("raise_on_fail") or None  # False is only GPUEngine's default
        options = _from_executor(gpu_engine.config.get("executor_options") or {}) | options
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
