"""What can go wrong between a client and its workers."""

import dataclasses
import functools
import pickle
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import polars as pl

from headrace._errors import Error
from headrace._native import library


class WorkerLostError(Error):
    """A worker has gone, and the rows that it held with it. The client starts the query again on the others."""


class CancelledError(Error):
    """Nobody waits for the query any more."""


Versions = tuple[str, str]


def versions() -> Versions:
    return pl.__version__, library.hr_version().decode()


def check_versions(clients: Versions, worker: str) -> None:
    """Polars reads only its own release's plans, and the same goes for the core's orders."""
    for package, theirs, ours in zip(("Polars", "Headrace"), clients, versions(), strict=True):
        if theirs != ours:
            raise Error(f"the client has {package} {theirs}, but the worker {worker} has {ours}; they must be the same")


def _pickled(error: BaseException) -> bytes:
    try:
        pickle.loads(pickled := pickle.dumps(error))
    except Exception:
        return pickle.dumps(Error(f"{type(error).__name__}: {error}"))
    return pickled


@dataclasses.dataclass(frozen=True)
class Failure:
    """Tasks return their errors. Were they raised, Dask would log the arguments, and a plan can hold secrets."""

    causes: list[bytes]  # the error, and then what it was raised from

    @classmethod
    def of(cls, error: BaseException, worker: str) -> "Failure":
        if not any(note.startswith("On the worker") for note in getattr(error, "__notes__", ())):
            error.add_note(
                f"On the worker {worker}:\n{''.join(traceback.format_tb(error.__traceback__)[-4:]).rstrip()}"
            )
        chain = [error]
        while (cause := chain[-1].__cause__) is not None and cause not in chain:
            chain.append(cause)
        return cls([_pickled(link) for link in chain])

    def raise_here(self) -> NoReturn:
        def link(cause: BaseException, error: BaseException) -> BaseException:
            error.__cause__ = cause
            return error

        raise functools.reduce(link, [pickle.loads(cause) for cause in reversed(self.causes)])


def unwrapped(outcome: Any) -> Any:
    return outcome.raise_here() if isinstance(outcome, Failure) else outcome


def outcome_of(work: Callable[[], Any], worker: str) -> Any:
    try:
        return work()
    except (Exception, pl.exceptions.PanicException) as error:
        return Failure.of(error, worker)
