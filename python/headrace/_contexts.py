"""The core's contexts and tables. Engines with equal options share a context, with its kernels and cached columns."""

import contextlib
import ctypes
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from headrace._arrow import Stream
from headrace._errors import DeviceError, DeviceLostError, OptionError
from headrace._native import (
    COUNTERS,
    Costs,
    ResultUse,
    Statistics,
    Terms,
    Watcher,
    add_library_folders,
    array,
    check,
    library,
    take_text,
)
from headrace._options import CoreOptions, Options, core_array
from headrace._watch import Watch

_T = TypeVar("_T")


class Rival(NamedTuple):
    """Polars. With any threads, a query that it would run more quickly raises SlowerError."""

    threads: int = 0
    use: ResultUse = ResultUse.EXPORT


NO_RIVAL = Rival()


def counters_of(statistics: Statistics) -> dict[str, int]:
    return {name: getattr(statistics, name) for name in COUNTERS}


def _counters(read: Callable[..., None], handle: ctypes.c_void_p) -> dict[str, int]:
    read(handle, statistics := Statistics())
    return counters_of(statistics)


def add_counters(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    """Of two pieces of work, one after the other."""
    pairs = {name: (first.get(name, 0), second.get(name, 0)) for name in COUNTERS}
    return {name: max(pair) if name == "peak_device_bytes" else sum(pair) for name, pair in pairs.items()}


class Table:
    def __init__(self, handle: ctypes.c_void_p, watcher: Watcher | None = None) -> None:
        self.handle, self._watcher = handle, watcher

    @property
    def rows(self) -> int:
        return int(library.hr_table_rows(self.handle))

    @property
    def size(self) -> int:
        """In bytes."""
        return int(library.hr_table_bytes(self.handle))

    def drain(self, names: Iterable[str]) -> Stream:
        """Frees the rows as they are copied, and leaves the table empty."""
        stream, encoded = Stream(), array(ctypes.c_char_p, [name.encode() for name in names])
        check(library.hr_table_drain, self.handle, encoded, self._watcher, stream.address)
        return stream

    def append_text(self, descriptor: int) -> None:
        check(library.hr_table_append_text, self.handle, descriptor)

    def counters(self) -> dict[str, int]:
        return _counters(library.hr_table_statistics, self.handle)

    def operators(self) -> bytes:
        return bytes(library.hr_table_operators(self.handle))


class Cursor:
    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle
        self._of_exports: dict[str, int] = {}
        self.rows = 0  # so far

    def map(self, export: Callable[[Table], _T]) -> Iterator[_T]:
        """What `export` makes of each of the result's chunks."""
        while (exported := self._next(export)) is not None:
            yield exported

    def each(self, take: Callable[[Table], object]) -> None:
        while self._next(lambda table: [take(table)]):
            pass

    def _next(self, export: Callable[[Table], _T]) -> _T | None:
        handle = ctypes.c_void_p()
        try:
            check(library.hr_cursor_next, self._handle, ctypes.byref(handle))
            if not handle:
                return None
            self.rows += (table := Table(handle)).rows
            exported = export(table)
            self._of_exports = add_counters(self._of_exports, table.counters())
            return exported
        finally:
            library.hr_table_free(handle)

    def counters(self) -> dict[str, int]:
        return add_counters(self._of_exports, _counters(library.hr_cursor_statistics, self._handle))

    def operators(self) -> bytes:
        return bytes(library.hr_cursor_operators(self._handle))


_lost: dict[str, str] = {}  # why, by device


def _refuse_if_lost(device: str) -> None:
    if device in _lost:
        raise DeviceLostError(_lost[device])


class CoreContext:
    """Closes when the last reference to it goes."""

    def __init__(self, options: CoreOptions) -> None:
        asked = dict(options)["device"]
        _refuse_if_lost("cuda:0" if asked == "cuda" else asked)
        add_library_folders()
        self.handle = ctypes.c_void_p()
        check(
            library.hr_context_open, core_array(options), len(options), ctypes.byref(self.handle), invalid=OptionError
        )
        # At exit a background query may still be using it, and the system reclaims everything anyway.
        weakref.finalize(self, library.hr_context_close, self.handle).atexit = False
        self.device: str = library.hr_context_device(self.handle).decode()
        self._process = os.getpid()

    @property
    def local(self) -> "CoreContext":
        """The one that holds this one's tables."""
        return self

    @property
    def is_inherited(self) -> bool:
        """Whether it came through a fork, and so without its threads. It then runs nothing."""
        return self._process != os.getpid()

    @contextlib.contextmanager
    def _noting_loss(self) -> Iterator[None]:
        _refuse_if_lost(self.device)
        try:
            yield
        except DeviceError as error:
            if self.device == "cpu" or self.is_inherited or library.hr_context_check(self.handle, None) == 0:
                raise
            reason = f"{self.device} had a fatal error, and cannot be used until the process restarts: {error}"
            if _lost.setdefault(self.device, reason) is reason:
                warnings.warn(
                    f"Headrace's {reason}. Polars runs the queries, unless raise_on_fail is set.", stacklevel=2
                )
            raise DeviceLostError(reason) from error

    @contextlib.contextmanager
    def execute(self, plan: int, watch: Watch | None = None, rival: Rival = NO_RIVAL) -> Iterator[Table]:
        handle, watch = ctypes.c_void_p(), watch or Watch()
        with self._noting_loss(), watch.watcher() as watcher:
            try:
                terms = Terms(watcher, *rival, watch.times_exactly)
                check(library.hr_execute_on_terms, self.handle, plan, terms, ctypes.byref(handle))
                yield Table(handle, watcher)
            finally:
                library.hr_table_free(handle)

    @contextlib.contextmanager
    def open_cursor(self, plan: int, watch: Watch, rival: Rival = NO_RIVAL) -> Iterator[Cursor]:
        handle = ctypes.c_void_p()
        with self._noting_loss(), watch.watcher() as watcher:
            try:
                check(library.hr_cursor_open_on_terms, self.handle, plan, Terms(watcher, *rival), ctypes.byref(handle))
                yield Cursor(handle)
            finally:
                library.hr_cursor_close(handle)


_lock = threading.Lock()
_open: weakref.WeakValueDictionary[object, CoreContext] = weakref.WeakValueDictionary()
# Scripts make an engine for each query, so the latest context outlives its engines. Only one does: it holds memory.
_latest: list[CoreContext] = []


def _start_afresh() -> None:
    """In a forked child. Another thread of the parent may have held the lock."""
    global _lock
    _lock = threading.Lock()
    _open.clear()
    _latest.clear()


os.register_at_fork(after_in_child=_start_afresh)


def shared_context(options: CoreOptions) -> CoreContext:
    # The core reads some settings from the environment when it opens a context.
    key = options, frozenset((name, os.environ[name]) for name in os.environ if name.startswith("HEADRACE_"))
    with _lock:
        context = _open.get(key)
        _latest.clear()
        if context is None:
            context = _open[key] = CoreContext(options)
        _latest.append(context)
        return context


def context_for_arrays(options: Options) -> CoreContext:
    """An array is on the GPU whatever its size, unless there is none or the GPUs are a cluster's."""
    if options.scheduler is None and options.device == "auto":
        with contextlib.suppress(DeviceError):
            return shared_context(options.for_device("cuda"))
    is_given = options.scheduler is None and options.device != "auto"
    return shared_context(options.for_device(options.device if is_given else "cpu"))


def clear_caches() -> None:
    for context in list(_open.values()):
        if context.device not in _lost:
            check(library.hr_context_clear_cache, context.handle)


def explain(options: CoreOptions, plan: int) -> str:
    text = ctypes.c_void_p()
    check(library.hr_explain, core_array(options), len(options), plan, ctypes.byref(text))
    return take_text(text)


def estimate(context: CoreContext | None, plan: int, rival: Rival) -> tuple[float, float]:
    """Seconds on an open device, and in the rival."""
    check(library.hr_estimate_costs, context and context.handle, plan, Terms(Watcher(), *rival), costs := Costs())
    return costs.device_seconds, costs.rival_seconds
