"""The write queue: a background thread brings mirrors up to date once writes have paused.

A device read never waits for the queue. It updates its own columns, so a job that is late or lost costs only time.
"""

import atexit
import contextlib
import threading
import time
from typing import Protocol

from headrace._errors import Error
from headrace.pandas._session import NEVER, session

_QUIET_SECONDS = 0.1


class Job(Protocol):
    def catch_up(self) -> bool:
        """False if the write is not over yet."""


_jobs: dict[Job, float] = {}  # when each was last written; repeated writes merge
_working = threading.Lock()
_starting = threading.Lock()
_stopping = threading.Event()
_worker: list[threading.Thread] = []


def add(job: Job) -> None:
    """Runs on every write, so it does little."""
    if session.min_rows == NEVER:  # tripwires stay on their blocks after the accelerator has stopped
        return
    _jobs[job] = time.monotonic()
    if not _worker and session.sync != "lazy":
        with _starting, contextlib.suppress(RuntimeError):  # no thread can start while Python exits
            if not _worker and session.min_rows != NEVER:
                thread = threading.Thread(target=_work, name="headrace-pandas-sync", daemon=True)
                thread.start()
                _worker.append(thread)


def _work() -> None:
    while not _stopping.wait(_QUIET_SECONDS / 2):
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
def stop() -> None:
    """Drops the jobs and ends the thread, which would otherwise serve the next install, even a lazy one."""
    _jobs.clear()
    if session.is_forked:
        return
    with _starting:
        _stopping.set()
        threads = tuple(_worker)
    for thread in threads:
        thread.join()
    with _working:  # which `drain` may hold in another thread
        _jobs.clear()
        _worker.clear()
        _stopping.clear()
