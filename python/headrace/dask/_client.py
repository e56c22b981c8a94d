"""The runner of a client, which only sends queries and receives results."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Generator
from typing import Any

import polars as pl
from polars.exceptions import ComputeError

from headrace._errors import Error, OptionError, UnsupportedError
from headrace._runner import Runner, Streamed
from headrace._runs import Call, History
from headrace.dask import _home, _kept
from headrace.dask._crews import Crew, DaskCrew, LocalCrew, Task
from headrace.dask._failures import WorkerLostError
from headrace.dask._shipping import ShippedPartitions, ShippedQuery

_ATTEMPTS = 5  # a query that itself kills workers must not take the whole cluster with it
_SECONDS_BETWEEN_ROLL_CALLS = 0.25
_SECONDS_FOR_A_WORKER = 30  # to join a cluster that has none
_SECONDS_TO_RESUME = 10
_MOST_WORKERS = 64  # HR_MAX_LANES
_in_process = LocalCrew()


def _crew_for(scheduler: object) -> Crew:
    if isinstance(scheduler, LocalCrew) or scheduler == "synchronous":
        return scheduler if isinstance(scheduler, LocalCrew) else _in_process
    try:
        from distributed import get_client

        return DaskCrew(get_client() if scheduler == "distributed" else scheduler)  # type: ignore[arg-type]
    except ImportError as error:
        raise Error("a cluster needs Dask: pip install 'headrace[dask]'") from error
    except ValueError as error:
        raise OptionError("scheduler='distributed' needs a current distributed.Client, and there is none") from error


def _flattened(arguments: tuple[object, ...]) -> list[object]:
    return [each for argument in arguments for each in (argument if isinstance(argument, list) else [argument])]


class _Errand:
    """One call of the engine, on the cluster. Closing `cleanup` lets the workers free all that they hold for it."""

    def __init__(self, runner: ClusterRunner, call: Call) -> None:
        self._options, self._crew = runner.options, _crew_for(runner.options.scheduler)
        self._call, self._replies = call, runner.replies
        self.cleanup = contextlib.ExitStack()
        self._workers: list[str] = []
        self._shipment = _kept.Shipment(self._crew)
        self._before_attempt: Callable[[], None] = lambda: None
        self._next_roll_call = 0.0
        self._idle_since: dict[str, float] = {}

    def ship(self, lf: pl.LazyFrame) -> ShippedQuery:
        with self._shipment.packing():
            return ShippedQuery(lf, self._call.optimizations)

    def _look(self) -> None:
        if self._call.watch.cancelled:
            raise ComputeError("query interrupted")
        if time.monotonic() >= self._next_roll_call:
            self._call_roll()
            self._next_roll_call = time.monotonic() + _SECONDS_BETWEEN_ROLL_CALLS

    def _call_roll(self) -> None:
        """A worker that Dask has paused starts no task. It is given time to finish those that it has, and to resume."""
        now, absent = time.monotonic(), set(self._workers) - self._crew.running()
        is_busy = self._crew.are_busy(absent) if absent else {}
        if gone := absent - is_busy.keys():
            raise WorkerLostError(f"the worker {min(gone)} has left the cluster")
        self._idle_since = {worker: self._idle_since.get(worker, now) for worker in absent if not is_busy[worker]}
        for worker, since in self._idle_since.items():
            if now - since > _SECONDS_TO_RESUME:
                raise WorkerLostError(f"Dask has paused the worker {worker}")

    def _choose_workers(self) -> None:
        """In one order for every query, so that each finds its files in its cache. Another attempt keeps its home."""
        if self._shipment.workers:
            self._workers = list(self._shipment.workers)
            return
        deadline = time.monotonic() + _SECONDS_FOR_A_WORKER
        while not (members := self._crew.running()):
            if time.monotonic() > deadline:
                raise Error(
                    f"the Dask cluster has had no worker that is not paused for {_SECONDS_FOR_A_WORKER} seconds"
                )
            time.sleep(_SECONDS_BETWEEN_ROLL_CALLS)
        home = self._workers[:1]
        self._workers = sorted(members, key=lambda worker: (worker not in home, worker))[:_MOST_WORKERS]

    def on_home(self, cleanup: contextlib.ExitStack, name: str, task: Task, *arguments: object) -> Any:
        self._next_roll_call = time.monotonic() + _SECONDS_BETWEEN_ROLL_CALLS
        ticket = self._crew.submit(name, self._workers[0], task, *arguments)
        cleanup.callback(ticket.release)
        return self._crew.results([ticket], self._look)[0]

    def start(self, name: str, task: Task, *arguments: object) -> Any:
        """A lost worker takes rows with it that the others depend on, so the query then starts from the beginning."""
        options = dataclasses.replace(self._options, scheduler=None, progress=False)
        route = os.environ.get("HEADRACE_ROUTE") or None
        if route not in (None, "network"):
            raise OptionError(f"HEADRACE_ROUTE={route!r} is not valid; the only value is 'network'")
        for attempt in range(1, _ATTEMPTS + 1):
            self._choose_workers()
            try:
                with contextlib.ExitStack() as cleanup:
                    self._before_attempt()
                    reply: _home.Reply = self.on_home(
                        cleanup, name, task, _home.Request(options, self._workers, route is None), *arguments
                    )
                    self.cleanup.push(cleanup.pop_all())
                break
            except WorkerLostError as error:
                if any(isinstance(each, ShippedQuery) and each.reads_once for each in _flattened(arguments)):
                    raise Error(f"{error}, and a Python source may not give its rows a second time") from error
                if attempt == _ATTEMPTS:
                    raise Error(f"the query lost a worker in each of {_ATTEMPTS} attempts; last, {error}") from error
                time.sleep(attempt * _SECONDS_BETWEEN_ROLL_CALLS)  # the scheduler may not have noticed yet
        del self._workers[1:]
        return self._noted(reply)

    def _noted(self, reply: _home.Reply) -> Any:
        self._replies.latest = dataclasses.replace(reply, value=None)
        self._call.facts = reply.facts
        return reply.value

    def run(self, name: str, task: Task, *arguments: object) -> Any:
        with self.cleanup:
            value = self.start(name, task, *arguments)
        self._call.record()
        return value

    def on_all(
        self, cleanup: contextlib.ExitStack, name: str, task: Task, arguments: Callable[[int], tuple[object, ...]]
    ) -> None:
        tickets = []
        for lane, worker in enumerate(self._workers):
            tickets.append(self._crew.submit(name, worker, task, *arguments(lane)))
            cleanup.callback(tickets[-1].release)
        self._crew.results(tickets, self._look)

    def keep(self, shipped: ShippedQuery) -> _kept.OnWorkers:
        token, holders = uuid.uuid4().hex, list[str]()
        with contextlib.ExitStack() as shelves:

            def reserve() -> None:
                shelves.close()
                holders[:] = self._workers
                self.on_all(shelves, "result", _kept.reserve, lambda lane: (token, lane))

            self._before_attempt = reserve
            schema, heights = self.run("query", _home.keep, shipped, token)
            kept = _kept.OnWorkers(schema, token, holders, heights, self._crew)
            weakref.finalize(kept, shelves.pop_all().close).atexit = False
        return kept

    def clear_caches(self) -> None:
        self._choose_workers()
        with self.cleanup:
            self.on_all(self.cleanup, "clear", _home.clear_cache, lambda _: ())

    def chunks(self, shipped: ShippedQuery) -> Generator[pl.DataFrame, None, None]:
        """The first is empty."""
        token = uuid.uuid4().hex
        try:
            with self.cleanup:
                chunk = self.start("query", _home.open_chunks, shipped, token)
                yield chunk.clear()
                while chunk is not None:
                    yield chunk
                    with contextlib.ExitStack() as cleanup:
                        chunk = self._noted(self.on_home(cleanup, "batch", _home.next_chunk, token))
                    self._call.update_record()
        except (Exception, KeyboardInterrupt):
            self._call.update_record(failed=True)
            raise


class ClusterRunner(Runner):
    """What `Engine(scheduler=...)` runs on."""

    @functools.cached_property
    def replies(self) -> threading.local:
        """Its `latest` has more on a query's shuffles than `last_run` does, for the benchmarks."""
        return threading.local()

    def explain(self, lf: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> str:
        call = Call(History(), optimizations, shows_progress=False)
        errand = _Errand(self, call)
        return str(errand.run("explain", _home.explain, errand.ship(lf)))

    def keep(self, lf: pl.LazyFrame, call: Call) -> _kept.OnWorkers:
        errand = _Errand(self, call)
        return errand.keep(errand.ship(lf))

    def clear_cache(self) -> None:
        _Errand(self, Call(History(), pl.QueryOptFlags(), shows_progress=False)).clear_caches()

    def collect(self, lf: pl.LazyFrame, call: Call, post_opt_callback: Any = None) -> pl.DataFrame:
        if post_opt_callback:
            raise UnsupportedError("a post_opt_callback cannot run on a cluster")
        return self.collect_all([lf], call)[0]

    def collect_all(self, lfs: list[pl.LazyFrame], call: Call) -> list[pl.DataFrame]:
        if not lfs:
            return super().collect_all([], call)
        errand = _Errand(self, call)
        return list(errand.run("query", _home.collect, list(map(errand.ship, lfs))))

    def stream(
        self, lf: pl.LazyFrame, call: Call, may_restart: bool = False, runs_callers_code: bool = False
    ) -> Streamed:
        errand = _Errand(self, call)
        chunks = errand.chunks(errand.ship(lf))
        return Streamed(chunks, next(chunks).schema)

    def sink(self, method: str, lf: pl.LazyFrame, path: Any, call: Call, options: dict[str, Any]) -> None:
        if not isinstance(
            path, str | os.PathLike | pl.PartitionBy
        ):  # an open file is the client's, so the rows come here
            super().sink(method, lf, path, call, options)
            return
        del options["optimizations"]
        errand, on_paths = _Errand(self, call), options.get("sinked_paths_callback")
        target = ShippedPartitions(path) if isinstance(path, pl.PartitionBy) else os.fspath(path)
        if on_paths:  # it is called here, where its effects are expected
            options["sinked_paths_callback"] = True
        with errand.cleanup:
            reports = errand.start("query", _home.sink, errand.ship(lf), method, target, options)
        if on_paths:
            for report in reports:
                on_paths(report)
