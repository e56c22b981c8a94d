"""The write queue: a background thread brings mirrors up to date once writes have paused.

A device read never waits for the queue. It updates its own columns, so a job that is late or lost costs only time.
"""

import atexit
import contextlib
import threading
import time
from typing import Protocol

from headrace._errors import Error
from headrace.pandas._session import session

_QUIET_SECONDS = 0.1


class Job(Protocol):
    def catch_up(self) -> bool:
        """False if the write is not over yet."""


_jobs: dict[Job, float] = {}  # when each was last written; repeated writes merge
_working = threading.Lock()
_starting = threading.Lock()
_worker: list[threading.Thread] = []


def add(job: Job) -> None:
    """Runs on every write, so it does little."""
    _jobs[job] = time.monotonic()
    if not _worker and session.sync != "lazy" and not session.is_forked:
        with _starting, contextlib.suppress(RuntimeError):  # no thread can start while Python exits
            if not _worker:
                thread = threading.Thread(target=_work, name="headrace-pandas-sync", daemon=True)
                thread.start()
                _worker.append(thread)


def _work() -> None:
    while True:
        time.sleep(_QUIET_SECONDS / 2)
        _run(quiet_since=time.monotonic() - _QUIET_SECONDS)
        with _starting:
            thread = _worker.pop()  # first, so that a write either is seen below or starts another thread
            if not _jobs:
                return
            _worker.append(thread)


def _run(quiet_since: float) -> None:
    with _working:
        for job, written in tuple(_jobs.items()):
            if written <= quiet_since and _jobs.pop(job, None) is not None:
                with contextlib.suppress(Error):  # the next device read meets it again, and falls back
                    if not job.catch_up():
                        _jobs.setdefault(job, written)


def drain() -> None:
    """Does every job now, except those whose write another thread is still making."""
    _run(quiet_since=time.monotonic())


@atexit.register
def clear() -> None:
    if session.is_forked:
        _jobs.clear()
        return
    with _working:
        _jobs.clear()
