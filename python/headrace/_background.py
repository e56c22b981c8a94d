"""Queries that run on a thread of their own, behind the handles that Polars' callers expect."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import polars as pl
from polars._utils.async_ import _AioDataFrameResult, _GeventDataFrameResult
from polars.exceptions import ComputeError
from polars.lazyframe.in_process import InProcessQuery


def _start(work: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # a Polars panic is not an Exception, and must still end the wait
            future.set_exception(error if isinstance(error, Exception) else ComputeError(str(error)))

    threading.Thread(target=run, name="headrace-query").start()
    return future


class BackgroundQuery(InProcessQuery):
    def __init__(self, work: Callable[[], pl.DataFrame]) -> None:
        self._future: Future[pl.DataFrame] = _start(work)
        self._cancelled = False

    def cancel(self) -> None:
        """Gives up on a query that has not finished. The core still runs it to its end."""
        self._cancelled = self._cancelled or not self._future.done()

    def fetch(self) -> pl.DataFrame | None:
        return self.fetch_blocking() if self._cancelled or self._future.done() else None

    def fetch_blocking(self) -> pl.DataFrame:
        if self._cancelled:
            raise ComputeError("query interrupted")
        return self._future.result()


def awaitable(work: Callable[[], pl.DataFrame | list[pl.DataFrame]], gevent: bool) -> Any:
    result: Any = _GeventDataFrameResult() if gevent else _AioDataFrameResult()

    def deliver(future: Future[Any]) -> None:
        outcome: Any = future.exception() or future.result()
        if isinstance(outcome, list):
            result._callback_all([frame._df for frame in outcome])
        else:
            result._callback(outcome if isinstance(outcome, Exception) else outcome._df)

    _start(work).add_done_callback(deliver)
    return result
