"""Threads for queries and their writers, which never keep the process from exiting."""

import atexit
import concurrent.futures
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from polars.exceptions import ComputeError

# For a query to stop at its next chunk and remove what it had begun to write.
_SECONDS_TO_STOP = 2.0

_running: dict[Future[Any], Callable[[], None]] = {}
os.register_at_fork(after_in_child=_running.clear)


def start(work: Callable[[], Any], stop: Callable[[], None], name: str) -> Future[Any]:
    """`stop` is called if the process exits first."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # a Polars panic is not an Exception, and must still end the wait
            future.set_exception(error if isinstance(error, Exception) else ComputeError(str(error)))
        finally:
            _running.pop(future, None)

    _running[future] = stop
    threading.Thread(target=run, name=f"headrace-{name}", daemon=True).start()
    return future


@atexit.register
def _stop_all() -> None:
    running = _running.copy()
    for stop in running.values():
        stop()
    concurrent.futures.wait(running, _SECONDS_TO_STOP)
