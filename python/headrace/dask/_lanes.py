"""A worker's part in one plan, and the calls that have it carry out the coordinator's orders."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from headrace._builder import Builder
from headrace._contexts import CoreContext, shared_context
from headrace._errors import FileError
from headrace._feed import Feed
from headrace._options import CoreOptions
from headrace._watch import Watch
from headrace.dask._core import Coordinator, Lane
from headrace.dask._courier import Courier
from headrace.dask._devices import Member, Seat, context_options, this_member
from headrace.dask._failures import WorkerLostError
from headrace.dask._sites import Site, TaskWatch
from headrace.dask._ucx import Ucx
from headrace.polars._functions import Context
from headrace.polars._shares import Share
from headrace.polars._stores import Store


@dataclasses.dataclass(frozen=True)
class Setup:
    """What the workers of a query agree on."""

    seats: list[Seat]
    options: CoreOptions
    allows_ucx: bool = True
    stores: list[Store] = dataclasses.field(default_factory=list)  # it grows as the query is translated


Shares = dict[int, Share]  # a lane's, by the names of their leaves


@dataclasses.dataclass
class Report:
    for_coordinator: bytes
    counters: dict[str, int]
    result: Any = None


def describe(site: Site, key: str, looks_for_gpus: bool) -> Member:
    return this_member(site.address, site.identity, looks_for_gpus, site.gpu)


def open_context(site: Site, seat: Seat, options: CoreOptions) -> CoreContext:
    if seat.identity != site.identity:
        raise WorkerLostError(f"the worker {site.address} was started again")
    context = shared_context(context_options(seat, options, site.memory_limit, site.folder))
    if context.device != "cpu":
        site.gpu = int(context.device.partition(":")[2])
    return context


def get_ready(site: Site, setup: Setup, index: int) -> tuple[CoreContext, Ucx | None]:
    context = open_context(site, setup.seats[index], setup.options)
    return context, site.ucx() if setup.allows_ucx and len(setup.seats) > 1 else None


def warm_up(site: Site, setup: Setup, index: int) -> None:
    """Opening a GPU and UCX takes over a second, which would otherwise follow the coordinating worker's own."""
    get_ready(site, setup, index)


class WorkerLane:
    def __init__(self, site: Site, name: str, setup: Setup, index: int, shares: Shares) -> None:
        self._site, self._name, self._setup = site, name, setup
        self.context, self._ucx = get_ready(site, setup, index)
        self.core = Lane(self.context, self._ucx.network if self._ucx else None, index, len(setup.seats))
        self._leaves = {name: share(Context(Builder())) for name, share in shares.items()}
        for number, leaf in self._leaves.items():
            self.core.add_share(number, leaf.frame.plan)

    def close(self) -> None:
        self.core.close()

    def counters(self) -> dict[str, int]:
        rows = sum(leaf.reader.rows_read_by_polars for leaf in self._leaves.values() if leaf.reader)
        return self.core.counters() | {"rows_read_by_polars": rows}

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Raises what a stream raised, in place of the core's report of it."""
        try:
            yield
        except FileError:
            for leaf in self._leaves.values():
                for failure in leaf.frame.context.failures:
                    raise failure from None
            raise
        finally:
            for leaf in self._leaves.values():
                if isinstance(leaf.reader, Feed):
                    leaf.reader.stop()

    def work(self, orders: bytes, watch: TaskWatch, coordinator: Coordinator | None = None) -> Report:
        courier = Courier(self._site, self._ucx, self._name, [seat.address for seat in self._setup.seats], watch.look)
        with self.reading():
            report = self.core.work(orders, courier, watch, coordinator) if orders else b""
        return Report(report, self.counters())


# It is given the lane's index, and the plan of its rows if it has any. It gives its result, and the core's counters.
Finisher = Callable[[CoreContext, int, int | None, Watch], tuple[Any, dict[str, int]]]


def finish(lane: WorkerLane, index: int, report: Report, finisher: Finisher, watch: Watch) -> None:
    with lane.reading():
        report.result, counters = finisher(lane.context, index, lane.core.result(), watch)
    report.counters = add_counters(lane.counters(), counters)


def add_counters(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    pairs = {name: (first.get(name, 0), second.get(name, 0)) for name in first | second}
    return {name: max(pair) if name == "peak_device_bytes" else sum(pair) for name, pair in pairs.items()}


def start_lane(
    site: Site, setup: Setup, shares: Shares, name: str, index: int, orders: bytes, finisher: Finisher | None
) -> Report:
    """The lane lasts as long as that of the coordinating worker."""
    site.follow(setup.seats[0].address, name)
    site.hold(name, name, WorkerLane(site, name, setup, index, shares))
    return carry_out(site, name, index, orders, finisher)


def carry_out(site: Site, name: str, index: int, orders: bytes, finisher: Finisher | None) -> Report:
    watch = TaskWatch(site, site.key_of(name))
    with site.borrow(name) as lane:
        try:
            report: Report = lane.work(orders, watch)
            if finisher:
                finish(lane, index, report, finisher, watch)
        except Exception as error:
            if site.is_wanted(name):
                raise
            raise WorkerLostError(f"the worker {site.address} has lost the coordinating one") from error
    return report
