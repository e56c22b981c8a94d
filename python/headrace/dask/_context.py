"""The cluster as one context. The coordinating worker's engine runs plans on it just as it would on a device."""

from __future__ import annotations

import contextlib
import threading
import uuid
from collections.abc import Iterator
from typing import Any

from headrace._contexts import NO_RIVAL, CoreContext, Cursor, Rival, Table
from headrace._options import CoreOptions
from headrace._watch import Watch
from headrace.dask import _lanes
from headrace.dask._core import Coordinator, Goal
from headrace.dask._lanes import Finisher, Report, Setup, WorkerLane
from headrace.dask._sites import Reply, Site, TaskWatch
from headrace.polars._shares import SharedLeaf


class _Waves:
    """One plan on its way through the lanes. Lane 0 is this worker, and works on the calling thread."""

    def __init__(self, cluster: ClusterContext, plan: int, goal: Goal, cleanup: contextlib.ExitStack) -> None:
        self._cluster, self._name = cluster, uuid.uuid4().hex
        seats = cluster.setup.seats
        self.coordinator = Coordinator(cluster.local, cluster.joins, plan, len(seats), goal)
        cleanup.callback(self.coordinator.close)
        self._shares: list[_lanes.Shares] = [{} for _ in seats]
        for leaf in map(SharedLeaf.named, self.coordinator.shared_leaves()):
            for shares, share in zip(self._shares, leaf.split(len(seats)), strict=True):
                shares[leaf.name] = share
        self.home = WorkerLane(cluster.site, self._name, cluster.setup, 0, self._shares[0])
        cluster.site.hold(self._name, cluster.key, self.home)
        cleanup.callback(cluster.site.drop, self._name)
        cleanup.enter_context(cluster.site.borrow(self._name))
        self.reports: dict[int, Report] = {}  # each lane's latest

    def run(self, finisher: Finisher | None) -> None:
        texts, last = None, False
        while not last:
            orders, last = self.coordinator.advance(texts)
            reports = self._wave(orders, finisher if last else None)
            self.reports |= reports
            texts = [reports[lane].for_coordinator if lane in reports else b"" for lane in range(len(orders))]

    def _wave(self, orders: list[bytes], finisher: Finisher | None) -> dict[int, Report]:
        cluster, replies = self._cluster, dict[int, Reply]()
        with contextlib.ExitStack() as this_wave:
            for lane in filter(orders.__getitem__, range(1, len(orders))):
                start = _lanes.start_lane, cluster.setup, self._shares[lane]
                work: tuple[Any, ...] = (_lanes.carry_out,) if lane in self.reports else start
                worker = cluster.setup.seats[lane].address
                replies[lane] = cluster.site.start_on(worker, *work, self._name, lane, orders[lane], finisher)
                this_wave.callback(replies[lane].cancel)
            own = self.home.work(orders[0], cluster.watch, self.coordinator)
            if finisher:
                _lanes.finish(self.home, 0, own, finisher, cluster.watch)
            return {0: own} | {lane: reply.result(cluster.watch.look) for lane, reply in replies.items()}


class ClusterContext(CoreContext):
    def __init__(self, site: Site, key: str, setup: Setup, joins: CoreOptions) -> None:
        self.site, self.key, self.setup, self.joins = site, key, setup, joins
        self.watch = TaskWatch(site, key)
        self._local = _lanes.open_context(site, setup.seats[0], setup.options)
        self.handle, self.device = self.local.handle, self.local.device
        self._lock = threading.Lock()
        self.counters: dict[int, dict[str, int]] = {0: {}}  # by lane, of all that it did before its result

    @property
    def local(self) -> CoreContext:
        return self._local

    @property
    def is_alone(self) -> bool:
        return len(self.setup.seats) == 1

    @contextlib.contextmanager
    def _spread(self, plan: int, goal: Goal, finisher: Finisher | None = None) -> Iterator[_Waves]:
        with contextlib.ExitStack() as cleanup:
            waves = _Waves(self, plan, goal, cleanup)
            waves.run(finisher)
            with self._lock:
                for lane, report in waves.reports.items():
                    self.counters[lane] = _lanes.add_counters(self.counters.get(lane, {}), report.counters)
            yield waves

    @contextlib.contextmanager
    def _at_home(self, plan: int) -> Iterator[int]:
        if self.is_alone:
            yield plan
            return
        with self._spread(plan, Goal.RESULT_AT_HOME) as waves:
            result = waves.home.core.result()
            assert result is not None
            yield result

    @contextlib.contextmanager
    def execute(self, plan: int, watch: Watch | None = None, rival: Rival = NO_RIVAL) -> Iterator[Table]:
        with self._at_home(plan) as result, self.local.execute(result, self.watch) as table:
            yield table

    @contextlib.contextmanager
    def open_cursor(self, plan: int, watch: Watch, rival: Rival = NO_RIVAL) -> Iterator[Cursor]:
        with self._at_home(plan) as result, self.local.open_cursor(result, self.watch) as cursor:
            yield cursor

    def finish_in_place(self, plan: int, finisher: Finisher) -> list[Any]:
        """What `finisher` makes of each lane's rows, in order, on the workers that have them."""
        if self.is_alone:
            result, counters = finisher(self.local, 0, plan, self.watch)
            self.counters[0] = _lanes.add_counters(self.counters[0], counters)
            return [] if result is None else [result]
        with self._spread(plan, Goal.RESULT_SPREAD, finisher) as waves:
            return [report.result for _, report in sorted(waves.reports.items()) if report.result is not None]

    def explain(self, plan: int) -> str:
        with self._spread(plan, Goal.EXPLANATION) as waves:
            steps = waves.coordinator.explanation().splitlines()
        heading = f"on {len(self.setup.seats)} workers; sizes are estimates, and real ones decide as the query runs"
        return "".join(f"{line}\n" for line in [heading, *(f"  {step}" for step in steps)])
