"""Delivers a result that comes in chunks: as batches of a given size, or to one of Polars' writers."""

import concurrent.futures
import contextlib
import functools
import io
import itertools
import json
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

import polars as pl
from polars.exceptions import ComputeError, PolarsError
from polars.io.plugins import register_io_source
from polars.lazyframe.engine import _CollectBatches

from headrace._channel import Channel
from headrace._errors import UnsupportedError
from headrace._threads import start
from headrace.polars._serialised import SerialisedQuery, kind_of
from headrace.sinks._targets import Sink, syncs

_T = TypeVar("_T")

# Polars holds a few morsels for each of its threads, so they must be smaller than chunks.
MORSEL_ROWS = 100_000

# Sources are found by number, since a plan may be serialised on its way to a writer.
_sources: dict[int, Iterable[pl.DataFrame]] = {}
_numbers = itertools.count()


def _read_source(number: int, columns: list[str] | None, *_: object) -> tuple[Iterator[pl.DataFrame], bool]:
    chunks = (chunk if columns is None else chunk[columns] for chunk in _sources.pop(number))
    return (morsel for chunk in chunks for morsel in chunk.iter_slices(MORSEL_ROWS)), False


@contextlib.contextmanager
def _as_query(chunks: Iterable[pl.DataFrame], schema: pl.Schema) -> Iterator[pl.LazyFrame]:
    """A query that can be started once, inside the block."""
    _sources[number := next(_numbers)] = chunks
    try:
        yield pl.LazyFrame._scan_python_function(schema, functools.partial(_read_source, number))
    finally:
        _sources.pop(number, None)


def write(chunks: Iterator[pl.DataFrame], schema: pl.Schema, sink: Callable[[pl.LazyFrame], _T]) -> _T:
    """Polars writes on another thread, so that this one stays with the query, where Ctrl-C reaches it."""
    channel: Channel[pl.DataFrame] = Channel()
    channel.send(next(chunks, schema.to_frame()))  # most failures come before this, and then no file is touched

    def fail() -> None:
        channel.finish(ComputeError("the query that was being written failed"))

    with _as_query(channel, schema) as query:
        writing: concurrent.futures.Future[_T] = start(functools.partial(sink, query), fail, "writer")
        try:
            writing.add_done_callback(lambda _: channel.abandon())
            all(map(channel.send, chunks))
            channel.finish()
            return writing.result()
        except BaseException:
            fail()
            concurrent.futures.wait([writing])
            raise


def lazy_sink(payload: dict[str, Any]) -> Sink:
    """`payload` is what Polars shows of a sink to one file, in the very form in which plans are serialised."""
    file, options = payload["File"], payload["File"]["unified_sink_args"]

    def write_to(query: pl.LazyFrame, path: str) -> None:
        query._ldf.serialize_json(source := io.BytesIO())
        plan = {
            "Sink": {"input": json.loads(source.getvalue()), "payload": {"File": file | {"target": {"inner": path}}}}
        }
        pl.LazyFrame.deserialize(io.BytesIO(json.dumps(plan).encode()), format="json").collect(engine="streaming")

    return Sink(write_to, file["target"]["inner"], options["mkdir"], syncs(options["sync_on_close"]))


def taken_apart(query: pl.LazyFrame) -> tuple[pl.LazyFrame, Callable[[pl.LazyFrame], object]]:
    """What a lazy sink of any kind writes, such as a table's; and a function that gives that sink other rows."""
    try:
        plan = SerialisedQuery(query)
    except PolarsError as error:
        raise UnsupportedError(f"a lazy sink that cannot be serialised is not supported: {error}") from error
    if kind_of(plan.root) != "Sink":
        raise UnsupportedError("this kind of lazy sink is not supported")

    def write_to(rows: pl.LazyFrame) -> None:
        source = SerialisedQuery(rows)
        plan.references += source.references
        plan.query({"Sink": plan.root["Sink"] | {"input": plan.add(source.root)}}).collect(engine="streaming")

    return plan.query(*plan.inputs(plan.root)), write_to


def in_batches(chunks: Iterator[pl.DataFrame], rows: int | None) -> Iterator[pl.DataFrame]:
    """None is empty. All but the last have `rows` rows, if that is given."""
    held: list[pl.DataFrame] = []
    held_rows = 0
    for chunk in chunks:
        held.append(chunk)
        held_rows += chunk.height
        if held_rows >= (size := rows or held_rows or 1):
            whole, held_rows = pl.concat(held, rechunk=False), held_rows % size
            held = [whole.tail(held_rows)] if held_rows else []
            yield from whole.head(whole.height - held_rows).iter_slices(size)
    if held_rows:
        yield pl.concat(held, rechunk=False)


class Batches(_CollectBatches):
    """What collect_batches gives. The query advances only when a batch is asked for, and ends when this is dropped."""

    def __init__(self, chunks: Generator[pl.DataFrame, None, None], schema: pl.Schema, rows: int | None) -> None:
        self._batches, self._schema, self._rows = in_batches(chunks, rows), schema, rows
        weakref.finalize(self, chunks.close)  # also at exit, while readers' threads can still run

    def __next__(self) -> pl.DataFrame:
        return next(self._batches)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        query = register_io_source(lambda *_: self, schema=self._schema)
        batches = pl.StreamingEngine().collect_batches(
            query, optimizations=pl.QueryOptFlags(), chunk_size=self._rows, lazy=True
        )
        return batches.__arrow_c_stream__(requested_schema)
