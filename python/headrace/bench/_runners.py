"""The engines under test. Each is opened for a suite, and gives a function that times one query."""

import multiprocessing
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import polars as pl

import headrace as hr
from headrace._native import COUNTERS

from . import _cluster
from ._progress import say
from ._suite import Query, Suite


@dataclass(frozen=True)
class Timed:
    rows: pl.DataFrame
    seconds: float
    counters: Mapping[str, int]


Runner = Callable[[Query], Timed]


def _timed(compute: Callable[[], pl.DataFrame]) -> Timed:
    start = time.perf_counter()
    rows = compute()
    return Timed(rows, time.perf_counter() - start, {})


def _time_polars(frame: pl.LazyFrame, engine: Literal["streaming", "in-memory"]) -> Timed:
    return _timed(lambda: frame.collect(engine=engine))


@contextmanager
def open_polars(suite: Suite, in_memory: bool) -> Iterator[Runner]:
    tables = suite.scan()
    if in_memory:
        tables = {name: table.collect(engine="streaming").lazy() for name, table in tables.items()}

    def run(query: Query) -> Timed:
        frame = query.frame(tables)
        runs = (_time_polars(frame, engine) for engine in suite.polars_engines)
        return min(runs, key=lambda timed: timed.seconds)

    yield run


@contextmanager
def open_duckdb(suite: Suite, in_memory: bool) -> Iterator[Runner]:
    import duckdb

    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for name, files in suite.files.items():
            table = connection.read_parquet(files, hive_partitioning=False)
            (table.create if in_memory else table.create_view)(name)
        yield lambda query: _timed(lambda: pl.DataFrame(connection.sql(query.sql)))


def _collect(frame: pl.LazyFrame, engine: Callable[[], hr.Engine]) -> Timed:
    """The engine is made on first use, so that starting it counts as part of the first query."""
    timed = _timed(lambda: frame.collect(engine=engine()))
    counters = {name: getattr(engine().last_run, name) for name in COUNTERS}
    return Timed(timed.rows, timed.seconds, counters | _cluster.counters(engine()))


def _make_engine(**options: Any) -> hr.Engine:
    return hr.Engine(raise_on_fail=True, **options)


@contextmanager
def open_headrace(suite: Suite, options: Mapping[str, Any]) -> Iterator[Runner]:
    engine, tables = _make_engine(**options), suite.scan()
    yield lambda query: _collect(query.frame(tables), lambda: engine)


_engine_of_this_process = cache(_make_engine)


def _collect_in_new_process(frame: pl.LazyFrame, options: Mapping[str, Any]) -> Timed:
    return _collect(frame, lambda: _engine_of_this_process(**options))


def _use_empty_caches(folder: str) -> None:
    # NVRTC keeps a cache of its own, in the driver's folder.
    os.environ.update(HEADRACE_CACHE_DIR=f"{folder}/headrace", CUDA_CACHE_PATH=f"{folder}/cuda")


@contextmanager
def open_headrace_afresh(suite: Suite, options: Mapping[str, Any]) -> Iterator[Runner]:
    """Runs the queries in a process that has started no device and compiled no kernel."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _use_empty_caches, (folder,)) as process,
    ):
        yield lambda query: process.submit(_collect_in_new_process, query.frame(suite.scan()), options).result()


def find_device(options: Mapping[str, Any]) -> str:
    """The device on which Headrace runs with these options, or the error that it raises."""
    engine = _make_engine(**options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pl.LazyFrame({"x": [0]}).collect(engine=engine)
    for warning in caught:
        say(str(warning.message))
    return (engine.last_run and engine.last_run.device) or "cpu"
