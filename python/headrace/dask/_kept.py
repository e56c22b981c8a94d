"""A result that stays on a cluster's workers. Each holds its part for as long as the client holds a task's future."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from headrace._contexts import CoreContext
from headrace._errors import Error
from headrace._native import ALL_ROWS
from headrace._watch import Watch
from headrace.dask._crews import Crew, DaskCrew
from headrace.dask._sites import Site
from headrace.polars._frame import Frame
from headrace.polars._functions import Context
from headrace.polars._kept import Kept, OnDevice, OnHost
from headrace.polars._shares import Leaf, SharedLeaf
from headrace.polars._streams import streamed
from headrace.polars._types import Schema

if TYPE_CHECKING:
    from headrace.polars._node import Node

_FETCHED_ROWS = 1 << 20  # at a time


class _Shelf:
    part: Kept | None = None

    def close(self) -> None:
        self.part = None


_shelves: weakref.WeakValueDictionary[tuple[str, int], _Shelf] = weakref.WeakValueDictionary()  # by token and lane


def reserve(site: Site, key: str, token: str, lane: int) -> None:
    _shelves[token, lane] = shelf = _Shelf()
    site.hold(f"{token}-{lane}", key, shelf)


def put(token: str, lane: int, part: Kept) -> tuple[int, int]:
    """Gives the lane, and how many rows it has."""
    if shelf := _shelves.get((token, lane)):
        shelf.part = part
    return lane, part.height


def keep_part(
    token: str, schema: Schema, context: CoreContext, lane: int, plan: int | None, watch: Watch
) -> tuple[tuple[int, int] | None, dict[str, int]]:
    if plan is None:
        return None, {}
    with context.execute(plan, watch) as table:
        return put(token, lane, OnDevice.sharing(context, table, schema)), table.counters()


def _part(token: str, lane: int) -> Kept:
    shelf = _shelves.get((token, lane))
    if not shelf or not shelf.part:
        raise Error("a worker no longer has its part of the result; execute that query again")
    return shelf.part


def _fetch(site: Site, key: str, token: str, lane: int, names: list[str], first: int, rows: int) -> list[pl.DataFrame]:
    return list(_part(token, lane).batches(names, first, rows))


def _share(token: str, lane: int | None, schema: Schema, context: Context) -> Leaf:
    part = OnHost(pl.DataFrame(schema=schema)) if lane is None else _part(token, lane)
    return Leaf(part.frame(context))


@dataclasses.dataclass
class Shipment:
    """A query runs on the workers that hold the results which it reads. Results that lie otherwise travel with it."""

    crew: Crew
    workers: list[str] | None = None
    results: list[OnWorkers] = dataclasses.field(default_factory=list)  # they must last while it runs

    @contextlib.contextmanager
    def packing(self) -> Iterator[None]:
        previous = _shipment.set(self)
        try:
            yield
        finally:
            _shipment.reset(previous)


_shipment: contextvars.ContextVar[Shipment | None] = contextvars.ContextVar("shipment", default=None)


class OnWorkers(Kept):
    """`heights` are by lane. On a worker it has no `crew`."""

    def __init__(
        self, schema: Schema, token: str, workers: list[str], heights: dict[int, int], crew: Crew | None = None
    ) -> None:
        super().__init__(schema, sum(heights.values()))
        self._token, self._workers, self.heights, self._crew = token, workers, heights, crew

    def _require_workers(self, crew: Crew) -> None:
        if lost := set(self._workers) - crew.are_busy(set(self._workers)).keys():
            raise Error(f"the worker {min(lost)} has left with its part of the result; execute that query again")

    def _piece(self, lane: int, names: Sequence[str], first: int, rows: int) -> Iterator[pl.DataFrame]:
        if (self._token, lane) in _shelves:
            yield from _part(self._token, lane).batches(names, first, rows)
            return
        from distributed import get_client

        crew = self._crew or DaskCrew(get_client())
        ticket = crew.submit("fetch", self._workers[lane], _fetch, self._token, lane, list(names), first, rows)
        try:
            batches = crew.results([ticket], lambda: self._require_workers(crew))[0]
        finally:
            ticket.release()
        yield from batches

    def batches(self, names: Sequence[str], first: int = 0, rows: int = ALL_ROWS) -> Iterator[pl.DataFrame]:
        end = first + rows
        for lane, height in sorted(self.heights.items()):
            for start in range(max(first, 0), min(end, height), _FETCHED_ROWS):
                yield from self._piece(lane, names, start, min(_FETCHED_ROWS, end - start))
            first, end = first - height, end - height

    def leaf(self, node: Node) -> Frame:
        if len(self._workers) == 1 and self.heights:
            return _part(self._token, 0).frame(node.context)
        whole = streamed(node, lambda: self.batches(list(self.schema)), self.schema, self.height, "a result")

        def split(count: int) -> list[Any]:
            lanes = (lane if lane in self.heights else None for lane in range(count))
            return [functools.partial(_share, self._token, lane, self.schema) for lane in lanes]

        return node.translation.share(whole, SharedLeaf(split), self.height)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._crew:
            shipment = _shipment.get()
            if not shipment or shipment.crew != self._crew or shipment.workers not in (None, self._workers):
                return super().__reduce__()
            self._require_workers(self._crew)
            shipment.workers = self._workers
            shipment.results.append(self)
        return OnWorkers, (self.schema, self._token, self._workers, self.heights)
