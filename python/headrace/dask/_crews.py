"""Where tasks run: on the workers of a Dask client, or in this process."""

from __future__ import annotations

import concurrent.futures
import pickle
import uuid
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from headrace._errors import Error
from headrace.dask._failures import Versions, WorkerLostError, check_versions, outcome_of, unwrapped, versions
from headrace.dask._sites import Reply, Site, dask_site

if TYPE_CHECKING:
    from distributed import Client

_SECONDS_BETWEEN_LOOKS = 0.1
_LARGE_TASK_BYTES = 1 << 20

# Its first argument is where it runs, and its second the key of the task, which lives while the task's future is held.
Task = Callable[..., Any]


class Ticket(Protocol):
    def release(self) -> None: ...


class Crew(Protocol):
    def running(self) -> set[str]:
        """The addresses of the workers that take tasks."""

    def are_busy(self, workers: set[str]) -> dict[str, bool]:
        """For those of the workers that are still in the cluster, whether they are in the middle of a task."""

    def submit(self, name: str, worker: str, task: Task, *arguments: object) -> Ticket: ...

    def results(self, tickets: Sequence[Ticket], look: Callable[[], None]) -> list[Any]:
        """Calls `look` now and then while it waits, which may raise."""


class _Sealed:
    """A task and its arguments, which Dask neither searches nor shows, and which only a like worker opens."""

    def __init__(self, task: Task, arguments: tuple[object, ...], dumps: Callable[[object], bytes]) -> None:
        self.versions: Versions = versions()
        self.pickled = dumps((task, arguments))

    def run(self, site: Site, key: str) -> Any:
        def work() -> Any:
            check_versions(self.versions, site.address)
            task, arguments = pickle.loads(self.pickled)
            return task(site, key, *arguments)

        return outcome_of(work, site.address)


def _run_on_worker(sealed: _Sealed) -> Any:
    from distributed import get_worker

    worker = get_worker()
    return sealed.run(dask_site(worker), str(worker.get_current_task()))


_spent: set[Any] = set()  # futures that are yet to be released


def _release(future: Any) -> None:
    _spent.discard(future)
    future.release()


class _DaskTicket:
    """A client sends nothing for 10 ms after a message. So a finished task's release waits for the next task, which it
    would otherwise delay."""

    def __init__(self, future: Any) -> None:
        self.future = future

    def release(self) -> None:
        client = self.future.client
        if self.future.done() and client.status == "running":
            _spent.add(self.future)
            client.loop.add_callback(client.loop.call_later, _SECONDS_BETWEEN_LOOKS, _release, self.future)
        else:
            self.future.release()


class DaskCrew:
    def __init__(self, client: Client) -> None:
        self._client: Any = client

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DaskCrew) and other._client is self._client

    def __hash__(self) -> int:
        return id(self._client)

    def running(self) -> set[str]:
        return set(self._client.sync(self._client.scheduler.ncores_running))

    def are_busy(self, workers: set[str]) -> dict[str, bool]:
        known = self._client.sync(self._client.scheduler.identity)["workers"]
        tasks = {worker: known[worker]["metrics"].get("task_counts", {}) for worker in workers & known.keys()}
        return {worker: bool(own.get("executing") or own.get("long-running")) for worker, own in tasks.items()}

    def submit(self, name: str, worker: str, task: Task, *arguments: object) -> Ticket:
        from distributed.protocol.pickle import dumps

        sealed: Any = _Sealed(task, arguments, dumps)
        if len(sealed.pickled) > _LARGE_TASK_BYTES:  # the scheduler would otherwise keep it
            sealed = self._client.scatter(sealed, workers=[worker], hash=False)
        key = f"headrace-{name}-{uuid.uuid4().hex}"
        ticket = _DaskTicket(self._client.submit(_run_on_worker, sealed, key=key, workers=[worker]))
        for future in list(_spent):
            _release(future)
        return ticket

    def results(self, tickets: Sequence[Any], look: Callable[[], None]) -> list[Any]:
        import asyncio

        from distributed import KilledWorker

        async def fetch() -> list[Any]:
            # The client's own gather logs an error if it is cancelled.
            return await asyncio.gather(*(ticket.future for ticket in tickets))

        waiting = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
        try:
            while not concurrent.futures.wait([waiting], _SECONDS_BETWEEN_LOOKS).done:
                look()
            outcomes = waiting.result()
        except (KilledWorker, concurrent.futures.CancelledError) as error:
            if self._client.status != "running":
                raise Error("the Dask client was closed, or has lost its scheduler") from error
            raise WorkerLostError(f"Dask lost a task: {error}") from error
        finally:
            waiting.cancel()
        return [unwrapped(outcome) for outcome in outcomes]


class _Done:
    def __init__(self, site: LocalSite, key: str, outcome: Any) -> None:
        self.site, self.key, self.outcome = site, key, outcome

    def release(self) -> None:
        self.site.release(self.key)


class LocalSite(Site):
    def __init__(self, crew: LocalCrew, address: str) -> None:
        super().__init__(address, address)
        self._crew = crew
        self.keys: set[str] = set()

    def crew(self) -> Crew:
        return self._crew

    def has_task(self, key: str) -> bool:
        return key in self.keys

    def after_drop_by(self, peer: str, name: str, action: Callable[[], None]) -> None:
        self._crew.sites[peer].dropping(name).add_done_callback(lambda _: action())

    def release(self, key: str) -> None:
        self.keys.discard(key)
        self.sweep()

    def ask(self, peer: str, message: dict[str, Any]) -> Reply:
        return Reply.of(self._crew.sites[peer].answer(**message))

    def start_on(self, peer: str, work: Callable[..., Any], *arguments: object) -> Reply:
        return Reply.of(work(self._crew.sites[peer], *arguments))


class LocalCrew:
    """Runs each task as it is submitted. More than one stand-in worker serves only to test how they work together."""

    def __init__(self, count: int = 1) -> None:
        self.sites = {name: LocalSite(self, name) for name in (f"in-process-{index}" for index in range(count))}

    def nthreads(self) -> dict[str, int]:
        """As a Dask client has, which makes this a scheduler."""
        return dict.fromkeys(self.sites, 1)

    def running(self) -> set[str]:
        return set(self.sites)

    def are_busy(self, workers: set[str]) -> dict[str, bool]:
        return dict.fromkeys(workers & self.sites.keys(), False)

    def submit(self, name: str, worker: str, task: Task, *arguments: object) -> Ticket:
        site, key = self.sites[worker], uuid.uuid4().hex
        site.keys.add(key)
        try:
            return _Done(site, key, task(site, key, *arguments))
        except BaseException:
            site.release(key)
            raise

    def results(self, tickets: Sequence[Any], look: Callable[[], None]) -> list[Any]:
        return [ticket.outcome for ticket in tickets]
