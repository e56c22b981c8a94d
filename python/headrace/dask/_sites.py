"""What Headrace keeps on a worker between tasks, and how it talks to other workers."""

from __future__ import annotations

import abc
import asyncio
import concurrent.futures
import contextlib
import dataclasses
import pickle
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Protocol

from headrace._watch import Watch
from headrace.dask import _courier
from headrace.dask._failures import CancelledError, Failure, WorkerLostError, outcome_of, unwrapped
from headrace.dask._ucx import Ucx

if TYPE_CHECKING:
    from headrace.dask._crews import Crew
    from headrace.dask._devices import Seat

_SECONDS_BETWEEN_LOOKS = 0.1
_SERVING_THREADS = 4


def _finished(outcome: Any) -> concurrent.futures.Future[Any]:
    future = concurrent.futures.Future[Any]()
    future.set_result(outcome)
    return future


class Reply:
    """Of another worker, which may have yet to come."""

    def __init__(self, future: concurrent.futures.Future[Any]) -> None:
        self._future, self.cancel = future, future.cancel

    @classmethod
    def of(cls, outcome: Any) -> Reply:
        return cls(_finished(outcome))

    def when_done(self, action: Callable[[], None]) -> None:
        self._future.add_done_callback(lambda _: action())

    def result(self, look: Callable[[], None]) -> Any:
        """Calls `look` now and then while it waits, which may raise."""
        try:
            while not concurrent.futures.wait([self._future], _SECONDS_BETWEEN_LOOKS).done:
                look()
            return unwrapped(self._future.result())
        finally:
            self.cancel()


class TaskWatch(Watch):
    """Cancels the work of a task that is no longer wanted."""

    def __init__(self, site: Site, key: str) -> None:
        super().__init__()
        self._site, self._key = site, key

    def _proceed(self, address: int) -> bool:
        return self._site.is_wanted(self._key)

    def look(self) -> None:
        if not self._site.is_wanted(self._key):
            raise CancelledError("the query was cancelled")


class Held(Protocol):
    def close(self) -> None: ...


@dataclasses.dataclass
class _Holding:
    """Counts its users itself. Python's count would not do, since the cycles in a network error keep every frame."""

    key: str
    held: Held
    users: int = 1  # the site, and each borrower
    dropped: concurrent.futures.Future[None] = dataclasses.field(default_factory=concurrent.futures.Future)


class Site(abc.ABC):
    memory_limit: int | None = None
    folder: str | None = None

    def __init__(self, address: str, identity: str) -> None:
        self.address, self.identity = address, identity
        self.gpu: int | None = None
        self.seats: dict[object, list[Seat]] = {}  # of the latest cluster that it has coordinated
        self._held: dict[str, _Holding] = {}
        self._followed: set[str] = set()
        self._users_lock = threading.RLock()  # the garbage collector may end a borrowing generator on any thread

    @abc.abstractmethod
    def crew(self) -> Crew:
        """For a task that waits for other tasks."""

    @abc.abstractmethod
    def has_task(self, key: str) -> bool:
        """Whether somebody still holds the future of a task that has started here."""

    @abc.abstractmethod
    def after_drop_by(self, peer: str, name: str, action: Callable[[], None]) -> None:
        """Once the other worker no longer holds anything by that name, or is lost."""

    @abc.abstractmethod
    def ask(self, peer: str, message: dict[str, Any]) -> Reply:
        """For the other worker's `answer`."""

    @abc.abstractmethod
    def start_on(self, peer: str, work: Callable[..., Any], *arguments: object) -> Reply:
        """Has the other worker call `work` with its own site first. That is no task, so the scheduler adds no delay."""

    def ucx(self) -> Ucx | None:
        return None

    def is_wanted(self, key: str) -> bool:
        return key in self._followed or self.has_task(key)

    def follow(self, peer: str, name: str) -> None:
        """Makes the name a key that is wanted for as long as the other worker holds something by it."""

        def end() -> None:
            self._followed.discard(name)
            self.drop(name)

        self._followed.add(name)
        self.after_drop_by(peer, name, end)

    def dropping(self, name: str) -> concurrent.futures.Future[None]:
        return holding.dropped if (holding := self._held.get(name)) else _finished(None)

    def hold(self, name: str, key: str, held: Held) -> None:
        """Keeps it while the task is wanted. So it goes also when the query is cancelled, or its client dies."""
        self._held[name] = _Holding(key, held)

    def key_of(self, name: str) -> str:
        """The task that something is held for; one that is not wanted, if it has gone."""
        return holding.key if (holding := self._held.get(name)) else ""

    @contextlib.contextmanager
    def borrow(self, name: str) -> Iterator[Any]:
        """If it is dropped meanwhile, it is closed when its last borrower is done."""
        with self._users_lock:
            if (holding := self._held.get(name)) is None:
                raise WorkerLostError(f"the worker {self.address} no longer has the query")
            holding.users += 1
        try:
            yield holding.held
        finally:
            self._let_go(holding)

    def drop(self, name: str) -> None:
        if holding := self._held.pop(name, None):
            holding.dropped.set_result(None)
            self._let_go(holding)

    def _let_go(self, holding: _Holding) -> None:
        with self._users_lock:
            holding.users -= 1
            was_last = holding.users == 0
        if was_last:
            holding.held.close()

    def sweep(self) -> None:
        for name, holding in list(self._held.items()):
            if not self.is_wanted(holding.key):
                self.drop(name)

    def answer(self, lane: str, request: bytes, size: int) -> Any:
        def serve() -> int | memoryview:
            with self.borrow(lane) as held:
                return _courier.serve(held.core, request, size, TaskWatch(self, self.key_of(lane)))

        return outcome_of(serve, self.address)


class DaskSite(Site):
    def __init__(self, worker: Any) -> None:
        super().__init__(worker.address, worker.id)
        self._worker = worker
        self._ucx: Ucx | None = None
        self.memory_limit, self.folder = worker.memory_manager.memory_limit, worker.local_directory
        # Peers are served beside the worker's own threads, which may all be waiting for peers themselves.
        self._servers = concurrent.futures.ThreadPoolExecutor(_SERVING_THREADS, "headrace-server")
        worker.handlers["headrace_answer"] = self._handle
        worker.handlers["headrace_work"] = self._handle_work
        worker.handlers["headrace_dropping"] = self._handle_dropping
        worker.loop.add_callback(self._start_sweeping)

    def _start_sweeping(self) -> None:
        from tornado.ioloop import PeriodicCallback

        def sweep() -> None:
            if self._held:
                self._servers.submit(self.sweep)

        sweeper = PeriodicCallback(sweep, 1000 * _SECONDS_BETWEEN_LOOKS)
        self._worker.periodic_callbacks["headrace"] = sweeper
        sweeper.start()

    def close(self) -> None:
        for name in list(self._held):
            self.drop(name)
        self._servers.shutdown(wait=False)

    def crew(self) -> Crew:
        from distributed import get_client, secede

        from headrace.dask._crews import DaskCrew

        client = get_client()
        secede()
        return DaskCrew(client)

    def ucx(self) -> Ucx:
        with _lock:
            self._ucx = self._ucx or Ucx(self.address)
            return self._ucx

    def has_task(self, key: str) -> bool:
        task = self._worker.state.tasks.get(key)
        return task is not None and task.state in ("executing", "long-running", "memory")

    async def _handle(self, lane: str, request: bytes, size: int) -> dict[str, Any]:
        from distributed.protocol.serialize import to_serialize

        answer = await asyncio.get_running_loop().run_in_executor(self._servers, self.answer, lane, request, size)
        if isinstance(answer, Failure):
            return {"failure": answer.causes}
        return {"answer": answer if isinstance(answer, int) else to_serialize(answer)}

    async def _handle_work(self, pickled: bytes) -> bytes:
        """On Dask's own threads, so that a worker runs no more at once than it would as tasks."""

        def run() -> Any:
            work, arguments = pickle.loads(pickled)
            return work(self, *arguments)

        loop = asyncio.get_running_loop()
        return _pickled(await loop.run_in_executor(self._worker.executor, outcome_of, run, self.address))

    async def _handle_dropping(self, name: str) -> None:
        await asyncio.shield(asyncio.wrap_future(self.dropping(name)))

    def after_drop_by(self, peer: str, name: str, action: Callable[[], None]) -> None:
        def act() -> None:
            with contextlib.suppress(RuntimeError):  # this worker is closing, and has dropped everything
                self._servers.submit(action)

        self._request(peer, lambda other: other.headrace_dropping(name=name)).when_done(act)

    def _request(self, peer: str, request: Callable[[Any], Coroutine[Any, Any, Any]]) -> Reply:
        async def call() -> Any:
            try:
                return await request(self._worker.rpc(peer))
            except OSError as error:
                raise WorkerLostError(f"the worker {self.address} cannot reach {peer}: {error}") from error

        return Reply(asyncio.run_coroutine_threadsafe(call(), self._worker.loop.asyncio_loop))

    def ask(self, peer: str, message: dict[str, Any]) -> Reply:
        async def request(other: Any) -> Any:
            reply = await other.headrace_answer(**message)
            return Failure(list(reply["failure"])) if "failure" in reply else reply["answer"]

        return self._request(peer, request)

    def start_on(self, peer: str, work: Callable[..., Any], *arguments: object) -> Reply:
        pickled = _pickled((work, arguments))

        async def request(other: Any) -> Any:
            if (reply := await other.headrace_work(pickled=pickled)) is None:  # it has no such handler
                raise WorkerLostError(f"the worker {peer} was started again")
            return pickle.loads(reply)

        return self._request(peer, request)


def _pickled(thing: object) -> bytes:
    from distributed.protocol.pickle import dumps

    return bytes(dumps(thing))


_lock = threading.Lock()


def dask_site(worker: Any) -> Site:
    with _lock:
        if "headrace" not in worker.extensions:
            worker.extensions["headrace"] = DaskSite(worker)
        site: Site = worker.extensions["headrace"]
        return site
