"""Arrays on the device, and their way there and back."""

import ctypes
import functools
import math
import time
import weakref
from collections.abc import Sequence
from ctypes import c_int, c_int64, c_size_t, c_void_p
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace import _native
from headrace._arrow import stream_address
from headrace._builder import Builder
from headrace._errors import UnsupportedError
from headrace._native import array, check, library
from headrace.pandas._session import session

PART_BYTES = 256 << 10  # the unit in which host memory is hashed, and sent again after a write

Array = NDArray[Any]
Hashes = NDArray[np.uint64]  # a row of two words for each part

# src/interop/mirror/mirror.h: each function's result type, then its arguments' types.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "pick": (c_int, c_void_p, c_size_t, c_int64, c_int64, c_void_p, c_void_p),
    "bytes": (c_int64, c_void_p),
    "limit": (c_int64, c_void_p),
    "patch": (c_int, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p),
    "allocate": (c_int, c_int64, c_void_p, c_void_p),
    "download": (c_int, c_void_p, c_void_p, c_int64, c_void_p),
    "download_text": (c_int, c_void_p, c_int64, c_void_p, c_void_p),
    "release": (None, c_void_p),
    "hash": (c_int, c_void_p, c_void_p, c_int64, c_int64, c_void_p, c_void_p),
}


@functools.cache
def _core(name: str) -> Any:
    function = getattr(_native._load(), f"hr_private_mirror_{name}")
    function.restype, *function.argtypes = _SIGNATURES[name]
    return function


def _free_with(owner: object, free: Any, address: object) -> None:
    weakref.finalize(owner, lambda: session.is_forked or free(address)).atexit = False


class _Pick(ctypes.Structure):
    _fields_ = (("table", c_void_p), ("column", c_size_t))


class _Image(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("pages", "bytes")),
        *((name, c_int64) for name in ("size", "rows", "validity", "text")),
    )


class Pages:
    """Host memory for the core to fill. NumPy and Arrow use it in place."""

    def __init__(self, image: _Image) -> None:
        self.__array_interface__ = {"shape": (image.size,), "typestr": "|u1", "data": (image.bytes, False)}
        self.handle, self.address = image.pages, image.bytes
        _free_with(self, _core("release"), image.pages)


def owner_of(values: Array) -> Array:
    while isinstance(values.base, np.ndarray):
        values = values.base
    return values


def allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """An array to download into."""
    if 0 in shape:
        return np.empty(shape, dtype)
    image = _Image()
    check(_core("allocate"), math.prod(shape) * dtype.itemsize, ctypes.byref(image))
    return np.asarray(Pages(image)).view(dtype).reshape(shape)


class Table:
    """An hr_table, which is immutable."""

    def __init__(self, function: Any, *arguments: object) -> None:
        self.handle = c_void_p()
        check(function, *arguments, ctypes.byref(self.handle), invalid=UnsupportedError)
        _free_with(self, library.hr_table_free, self.handle)
        self.rows = int(library.hr_table_rows(self.handle))
        self._moved = 0, 0

    def count_transfers(self) -> None:
        statistics = _native.Statistics()
        library.hr_table_statistics(self.handle, statistics)
        (up, down), self._moved = self._moved, (statistics.bytes_to_device, statistics.bytes_to_host)
        session.count(bytes_to_device=self._moved[0] - up, bytes_to_host=self._moved[1] - down)


class Buffer(Table):
    """A table of one column. It holds a NumPy array bit for bit, or text with its nulls."""

    alive: ClassVar["weakref.WeakValueDictionary[int, Buffer]"] = weakref.WeakValueDictionary()

    def __init__(self, function: Any, *arguments: object) -> None:
        super().__init__(function, *arguments)
        self.bytes = int(_core("bytes")(self.handle))
        Buffer.alive[id(self)] = self

    def slice(self, first: int, rows: int) -> "Buffer":
        return Buffer(_core("pick"), array(_Pick, [(self.handle, 0)]), 1, first, rows)

    def patched(self, values: Array, parts: NDArray[np.intp]) -> "Buffer":
        """Like `upload(values)`, given that only these parts differ."""
        ranges = np.stack([parts, parts + 1], axis=1).astype(np.int64) * PART_BYTES
        buffer = Buffer(_core("patch"), self.handle, values.ctypes.data, ranges.ctypes.data, len(ranges))
        buffer.count_transfers()
        return buffer

    def download(self, target: Array) -> Array:
        """Fills what `allocate` gave, or one row of it."""
        if self.rows:
            pages = owner_of(target).base
            assert isinstance(pages, Pages)
            check(_core("download"), self.handle, pages.handle, target.ctypes.data - pages.address)
            self.count_transfers()
        return target

    def download_text(self) -> Any:
        chunks, row = [], 0
        while row < self.rows:
            image = _Image()
            check(_core("download_text"), self.handle, row, ctypes.byref(image))
            memory = np.asarray(Pages(image))
            validity = pa.py_buffer(memory[image.validity : image.text]) if image.validity else None
            buffers = [validity, pa.py_buffer(memory[: 8 * (image.rows + 1)]), pa.py_buffer(memory[image.text :])]
            chunks.append(pa.Array.from_buffers(pa.large_string(), image.rows, buffers))
            row += image.rows
        self.count_transfers()
        return pa.chunked_array(chunks or [[]], pa.large_string())


def side_by_side(buffers: Sequence[Buffer]) -> Table:
    picks = array(_Pick, [(buffer.handle, 0) for buffer in buffers])
    return Table(_core("pick"), picks, len(picks), 0, buffers[0].rows)


def run(plan: int) -> Table:
    table = Table(library.hr_execute, session.context.handle, plan)
    table.count_transfers()
    session.count(plans=1)
    return table


def execute(plan: int) -> list[Buffer]:
    """A buffer for each column, so that each is freed when its own last user goes."""
    table, columns = run(plan), range(library.hr_plan_column_count(plan))
    return [Buffer(_core("pick"), array(_Pick, [(table.handle, i)]), 1, 0, table.rows) for i in columns]


def upload(values: Any) -> Buffer:
    """Takes a contiguous NumPy array of numbers, or a chunked Arrow array."""
    chunked = pa.chunked_array([pa.array(values)]) if isinstance(values, np.ndarray) else values
    capsule, builder = chunked.__arrow_c_stream__(), Builder()
    try:
        return execute(builder.make("hr_plan_arrow", array(c_void_p, [stream_address(capsule)]), 1, len(chunked)))[0]
    finally:
        builder.close()


def hash_parts(address: int, size: int) -> Hashes:
    context, started = session.context, time.perf_counter()
    hashes = np.empty((-(-size // PART_BYTES), 2), np.uint64)
    check(_core("hash"), context.handle, address, size, PART_BYTES, hashes.ctypes.data)
    session.count(bytes_hashed=size, seconds_hashing=time.perf_counter() - started)
    return hashes


def limit() -> int:
    return int(_core("limit")(session.context.handle))
