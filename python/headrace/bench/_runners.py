"""The engines under test. Each is opened for a suite, and gives a function that times one query."""

import importlib
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

import headrace as hr
from headrace._native import COUNTERS

from . import _cluster
from ._progress import say
from ._suite import Query, Suite, Tables


@dataclass(frozen=True)
class Timed:
    rows: pl.DataFrame | Path  # a sink's file is left for `take_rows`, which may be in another process
    seconds: float
    counters: Mapping[str, int]

    def take_rows(self, query: Query, suite: Suite) -> pl.DataFrame:
        if isinstance(self.rows, pl.DataFrame):
            return self.rows
        try:
            if query.sink == "parquet":
                return pl.read_parquet(self.rows)
            return pl.read_csv(self.rows, schema=query.frame(suite.scan()).collect_schema())
        finally:
            self.rows.unlink()


Runner = Callable[[Query], Timed]


def _timed(compute: Callable[[], pl.DataFrame]) -> Timed:
    start = time.perf_counter()
    rows = compute()
    return Timed(rows, time.perf_counter() - start, {})


def _time_query(query: Query, tables: Tables, engine: Callable[[], Any]) -> Timed:
    """The engine is asked for within the time, so that starting it counts as part of the first query."""
    frame = query.frame(tables)
    if not query.sink:
        return _timed(lambda: frame.collect(engine=engine()))
    path = Path(tempfile.gettempdir(), f"headrace-bench-{uuid.uuid4().hex}")
    sink = frame.sink_csv if query.sink == "csv" else frame.sink_parquet
    start = time.perf_counter()
    sink(path, engine=engine())
    return Timed(path, time.perf_counter() - start, {})


def _tables(suite: Suite, in_memory: bool) -> Tables:
    tables = suite.scan()
    return {name: table.collect(engine="streaming").lazy() for name, table in tables.items()} if in_memory else tables


@contextmanager
def open_polars(suite: Suite, in_memory: bool) -> Iterator[Runner]:
    tables = _tables(suite, in_memory)

    def run(query: Query) -> Timed:
        runs = (_time_query(query, tables, partial(str, engine)) for engine in suite.polars_engines)
        return min(runs, key=lambda timed: timed.seconds)

    yield run


@contextmanager
def open_cudf_polars(suite: Suite, in_memory: bool, executor: Literal["streaming", "in-memory"]) -> Iterator[Runner]:
    importlib.import_module("cudf_polars")  # outside the time, as Headrace's import is
    engine = cache(partial(pl.GPUEngine, executor=executor))
    yield partial(_time_query, tables=_tables(suite, in_memory), engine=engine)


@contextmanager
def open_duckdb(suite: Suite, in_memory: bool) -> Iterator[Runner]:
    import duckdb

    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for name, files in suite.files.items():
            table = connection.read_parquet(files, hive_partitioning=False)
            (table.create if in_memory else table.create_view)(name)
        yield lambda query: _timed(lambda: pl.DataFrame(connection.sql(query.sql)))


def _collect(query: Query, tables: Tables, engine: Callable[[], hr.Engine]) -> Timed:
    timed = _time_query(query, tables, engine)
    run = engine().last_run
    counters = {name: getattr(run, name) for name in COUNTERS} | {"fell_back": int(bool(run and run.fallback_reason))}
    return Timed(timed.rows, timed.seconds, counters | _cluster.counters(engine()))


@contextmanager
def open_headrace(suite: Suite, options: Mapping[str, Any]) -> Iterator[Runner]:
    is_strict = not suite.may_fall_back and options["device"] != "auto"
    engine, tables = cache(partial(hr.Engine, raise_on_fail=is_strict, **options)), suite.scan()
    yield lambda query: _collect(query, tables, engine)


def find_device(options: Mapping[str, Any]) -> str:
    """The device on which Headrace runs with these options, or the error that it raises."""
    engine = hr.Engine(raise_on_fail=True, **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pl.LazyFrame({"x": [0]}).collect(engine=engine)
    for warning in caught:
        say(str(warning.message))
    return (engine.last_run and engine.last_run.device) or "cpu"
