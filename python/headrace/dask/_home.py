"""The tasks that a client sends to the worker that coordinates its query. Each runs an engine on the cluster."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from headrace._contexts import CoreContext, clear_caches
from headrace._errors import UnsupportedError
from headrace._interface import EngineInterface
from headrace._options import Options
from headrace._runner import Runner
from headrace._runs import Call, History, Run
from headrace.dask import _kept, _lanes
from headrace.dask._context import ClusterContext
from headrace.dask._crews import Crew, LocalCrew
from headrace.dask._devices import Seat, assign_seats
from headrace.dask._directories import DirectorySink, private_folders
from headrace.dask._failures import WorkerLostError
from headrace.dask._shipping import ShippedPartitions, ShippedQuery
from headrace.dask._sites import Site, TaskWatch
from headrace.polars._kept import Kept
from headrace.polars._prepared import Plan, start
from headrace.polars._query import Query
from headrace.polars._survey import Survey

_JOIN_OPTIONS = ("join_strategy", "broadcast_limit")


@dataclasses.dataclass(frozen=True)
class Request:
    options: Options  # with no scheduler
    workers: list[str]  # the first coordinates
    allows_ucx: bool


@dataclasses.dataclass
class Reply:
    value: Any
    facts: dict[str, Any]  # for a Run
    shuffle_seconds: float = 0.0  # summed over the workers that received
    bytes_by_ucx: int = 0  # of those shuffled
    by_worker: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict)  # counters


class _HomeRunner(Runner):
    def __init__(self, options: Options, cluster: ClusterContext) -> None:
        super().__init__(dataclasses.replace(options, device=cluster.device))
        self._cluster = cluster
        self.token = ""  # of the result that is to be kept

    def _keep(self, call: Call, plan: Plan, context: CoreContext) -> Kept:
        with plan.running(self._cluster, self._cluster.watch):
            finisher = functools.partial(_kept.keep_part, self.token, plan.schema)
            heights = dict(self._cluster.finish_in_place(plan.handle, finisher))
        call.facts = {"device": context.device, **plan.own_facts(b"")}
        return _kept.OnWorkers(plan.schema, self.token, [], heights)

    def open(self) -> CoreContext:
        return self._cluster

    def admit(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags, survey: Survey | None = None) -> Query:
        query = super().admit(lf, optimizations, survey)
        query.stores = self._cluster.setup.stores
        return query

    def _start(self, query: Query, call: Call) -> tuple[Plan, pl.DataFrame]:
        query.stores = self._cluster.setup.stores  # a part of a query is not admitted
        return super()._start(query, call)

    def describe(self, plan: Plan) -> str:
        return super().describe(plan) if self._cluster.is_alone else self._cluster.explain(plan.handle)


class _HomeEngine(EngineInterface):
    def __init__(self, options: Options, cluster: ClusterContext) -> None:
        self.runner = _HomeRunner(options, cluster)
        super().__init__(self.runner)
        self.cluster, self._only_history = cluster, History()

    def _history(self) -> History:
        return self._only_history  # a result's chunks are asked for on any thread

    def reply(self, value: Any) -> Reply:
        """With what the query has taken so far, on all workers."""
        cluster, facts = self.cluster, dataclasses.asdict(self.last_run or Run(self.cluster.device))
        del facts["seconds"]
        if facts["device"] is None:
            return Reply(value, facts)
        by_worker = {cluster.setup.seats[lane].address: own for lane, own in sorted(cluster.counters.items())}
        counters = functools.reduce(_lanes.add_counters, by_worker.values(), dict[str, int]())
        seconds, by_ucx = counters.pop("nanoseconds_shuffling", 0) / 1e9, counters.pop("bytes_by_ucx", 0)
        facts |= _lanes.add_counters(counters, {name: facts[name] for name in counters})
        facts["workers"] = 1 + sum(own["kernels_launched"] > 0 for own in list(by_worker.values())[1:])
        return Reply(value, facts, seconds, by_ucx, by_worker)


def _seats(site: Site, key: str, crew: Crew, request: Request) -> list[Seat]:
    """Asking the workers about themselves takes a wave of tasks, so their answers are kept until they change."""
    device = request.options.device
    known = tuple(request.workers), device
    if seats := site.seats.get(known):
        return seats
    looks_for_gpus = device != "cpu"
    tickets = [crew.submit("describe", worker, _lanes.describe, looks_for_gpus) for worker in request.workers[1:]]
    try:
        own = _lanes.describe(site, key, looks_for_gpus)
        others = crew.results(tickets, TaskWatch(site, key).look) if tickets else []
    finally:
        for ticket in tickets:
            ticket.release()
    site.seats = {known: (seats := assign_seats([own, *others], device))}
    return seats


def _with_engine(site: Site, key: str, request: Request, work: Callable[[_HomeEngine], Any]) -> Reply:
    crew = site.crew() if len(request.workers) > 1 else LocalCrew(0)
    others = request.options.others
    joins = tuple(option for option in others if option[0] in _JOIN_OPTIONS)
    if len(request.workers) > 1:  # they then say how rows move between workers, and not within each
        others = tuple(option for option in others if option not in joins)
    try:
        known = site.seats
        setup = _lanes.Setup(_seats(site, key, crew, request), others, request.allows_ucx)
        for index, seat in enumerate(setup.seats[1:] if site.seats is not known else (), 1):
            site.start_on(seat.address, _lanes.warm_up, setup, index)  # a failure comes again with its orders
        engine = _HomeEngine(request.options, ClusterContext(site, key, setup, joins))
        return engine.reply(work(engine))
    except WorkerLostError:
        site.seats = {}
        raise


def collect(site: Site, key: str, request: Request, shipped: list[ShippedQuery]) -> Reply:
    queries, flags = [each.query() for each in shipped], shipped[0].optimizations()
    return _with_engine(site, key, request, lambda engine: engine.collect_all(queries, optimizations=flags))


def keep(site: Site, key: str, request: Request, shipped: ShippedQuery, token: str) -> Reply:
    """Gives the schema, and each lane's rows."""

    def work(engine: _HomeEngine) -> tuple[dict[str, pl.DataType], dict[int, int]]:
        engine.runner.token = token
        kept = engine.runner.keep(shipped.query(), engine._call(shipped.optimizations()))
        return kept.schema, kept.heights if isinstance(kept, _kept.OnWorkers) else dict([_kept.put(token, 0, kept)])

    return _with_engine(site, key, request, work)


def clear_cache(site: Site, key: str) -> None:
    clear_caches()


def explain(site: Site, key: str, request: Request, shipped: ShippedQuery) -> Reply:
    query, flags = shipped.query(), shipped.optimizations()
    return _with_engine(site, key, request, lambda engine: engine.explain(query, optimizations=flags))


def _directory(target: str | ShippedPartitions, options: dict[str, Any]) -> str | None:
    """Where the target is a directory whose files can be moved into place."""
    path = target if isinstance(target, str) else target.base
    if "://" in path or options.get("sinked_paths_callback"):
        return None
    if isinstance(target, str):
        return path if path.endswith(os.sep) or Path(path).expanduser().is_dir() else None
    return None if target.has_own_names else path


def _write_from_workers(engine: _HomeEngine, shipped: ShippedQuery, sink: DirectorySink) -> None:
    def write(plan: Plan, _: CoreContext) -> list[Path]:
        sink.schema = plan.schema
        with plan.running(engine.cluster, engine.cluster.watch):
            return engine.cluster.finish_in_place(plan.handle, sink)

    query, optimizations = shipped.query(), shipped.optimizations()
    try:
        with contextlib.ExitStack() as cleanup:
            written = start(engine._runner.admit(query, optimizations), cleanup, lambda _: engine.cluster, write)
        written = written or [sink.write(pl.LazyFrame(schema=sink.schema))]
    except UnsupportedError as error:
        if error.is_final:
            raise
        written = [sink.write(query, engine)]
    engine.cluster.watch.look()
    sink.commit(written)


def sink(
    site: Site,
    key: str,
    request: Request,
    shipped: ShippedQuery,
    method: str,
    target: str | ShippedPartitions,
    options: dict[str, Any],
) -> Reply:
    def work(engine: _HomeEngine) -> list[Any]:
        """Gives the arguments for the client's `sinked_paths_callback`."""
        directory, reports = _directory(target, options), list[Any]()
        if directory is None:
            path = target if isinstance(target, str) else target.under(target.base)
            own = options | ({"sinked_paths_callback": reports.append} if options.get("sinked_paths_callback") else {})
            getattr(engine, method)(shipped.query(), path, **own, optimizations=shipped.optimizations())
            return reports
        base, partitions = Path(directory).expanduser().resolve(), None if isinstance(target, str) else target
        with private_folders(base) as folders:
            _write_from_workers(engine, shipped, DirectorySink(method, base, partitions, options, folders))
        return reports

    return _with_engine(site, key, request, work)


@dataclasses.dataclass
class _OpenResult:
    engine: _HomeEngine
    chunks: Iterator[pl.DataFrame]

    def close(self) -> None:
        """The query ends once no thread is reading from it."""


def open_chunks(site: Site, key: str, request: Request, shipped: ShippedQuery, token: str) -> Reply:
    """Gives the first chunk, even if it is empty. By then the other workers have done their part."""

    def work(engine: _HomeEngine) -> pl.DataFrame:
        query = shipped.query()
        result = _OpenResult(engine, iter(engine.collect_batches(query, optimizations=shipped.optimizations())))
        first = next(result.chunks, None)
        site.hold(token, key, result)
        return pl.DataFrame(schema=query.collect_schema()) if first is None else first

    return _with_engine(site, key, request, work)


def next_chunk(site: Site, key: str, token: str) -> Reply:
    with site.borrow(token) as result:
        reply: Reply = result.engine.reply(next(result.chunks, None))
    return reply
