"""The core's contexts and tables. Engines with equal options share a context, with its kernels and cached columns."""

import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Iterable, Iterator

from headrace._arrow import Stream
from headrace._errors import OptionError
from headrace._native import COUNTERS, Statistics, add_library_folders, array, check, library, take_text
from headrace._options import CoreOptions, core_array


class Table:
    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle

    @property
    def rows(self) -> int:
        return int(library.hr_table_rows(self._handle))

    def export(self, names: Iterable[str]) -> Stream:
        stream = Stream()
        check(
            library.hr_table_export, self._handle, array(ctypes.c_char_p, [n.encode() for n in names]), stream.address
        )
        return stream

    def counters(self) -> dict[str, int]:
        statistics = Statistics()
        library.hr_table_statistics(self._handle, statistics)
        return {name: getattr(statistics, name) for name in COUNTERS}


class CoreContext:
    """Closes when the last reference to it goes."""

    def __init__(self, options: CoreOptions) -> None:
        add_library_folders()
        self._handle = ctypes.c_void_p()
        check(
            library.hr_context_open, core_array(options), len(options), ctypes.byref(self._handle), invalid=OptionError
        )
        # At exit a background query may still be using it, and the system reclaims everything anyway.
        weakref.finalize(self, library.hr_context_close, self._handle).atexit = False
        self.device: str = library.hr_context_device(self._handle).decode()

    @contextlib.contextmanager
    def execute(self, plan: int) -> Iterator[Table]:
        handle = ctypes.c_void_p()
        try:
            check(library.hr_execute, self._handle, plan, ctypes.byref(handle))
            yield Table(handle)
        finally:
            library.hr_table_free(handle)


_lock = threading.Lock()
_open: weakref.WeakValueDictionary[object, CoreContext] = weakref.WeakValueDictionary()
# Scripts make an engine for each query, so the latest context outlives its engines. Only one does: it holds memory.
_latest: list[CoreContext] = []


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


def explain(options: CoreOptions, plan: int) -> str:
    text = ctypes.c_void_p()
    check(library.hr_explain, core_array(options), len(options), plan, ctypes.byref(text))
    return take_text(text)
