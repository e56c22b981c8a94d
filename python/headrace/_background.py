"""Queries that run on a thread of their own, behind the handles that Polars' callers expect."""

import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import polars as pl
from polars._utils.async_ import _AioDataFrameResult, _GeventDataFrameResult
from polars.exceptions import ComputeError
from polars.lazyframe.in_process import InProcessQuery

from headrace._threads import start


class BackgroundQuery(InProcessQuery):
    def __init__(self, work: Callable[[], pl.DataFrame], stop: Callable[[], None]) -> None:
        self._future: Future[pl.DataFrame] = start(work, stop, "query")
        self._cancelled = False
        self._stop = weakref.finalize(self, stop)  # nobody can fetch the result once this has gone

    def cancel(self) -> None:
        """Stops a query that has not finished. One that Polars runs is only given up on."""
        self._cancelled = self._cancelled or not self._future.done()
        self._stop()

    def fetch(self) -> pl.DataFrame | None:
        return self.fetch_blocking() if self._cancelled or self._future.done() else None

    def fetch_blocking(self) -> pl.DataFrame:
        if self._cancelled:
            raise ComputeError("query interrupted")
        return self._future.result()


def awaitable(work: Callable[[], pl.DataFrame | list[pl.DataFrame]], gevent: bool, stop: Callable[[], None]) -> Any:
    result: Any = _GeventDataFrameResult() if gevent else _AioDataFrameResult()
    if not gevent:
        result.result.add_done_callback(lambda _: stop())

    def deliver(future: Future[Any]) -> None:
        if not gevent and result.result.cancelled():
            return
        outcome: Any = future.exception() or future.result()
        if isinstance(outcome, list):
            result._callback_all([frame._df for frame in outcome])
        else:
            result._callback(outcome if isinstance(outcome, Exception) else outcome._df)

    start(work, stop, "query").add_done_callback(deliver)
    return result
