"""The core's writer of Parquet files."""

import contextlib
import ctypes
import os
from collections.abc import Iterator

from headrace._contexts import CoreContext, Table, counters_of
from headrace._native import ParquetOptions, Statistics, check, library


class ParquetWriter:
    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle

    def next_file(self, path: str | os.PathLike[str]) -> None:
        """ext4 writes a file back as it is closed if it was truncated, even when empty."""
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
            if os.fstat(file.fileno()).st_size:  # from a try that was declined
                file.truncate()
            check(library.hr_parquet_writer_next_file, self._handle, file.fileno())

    def add(self, table: Table, first: int, rows: int) -> None:
        check(library.hr_parquet_writer_add, self._handle, table.handle, first, rows)

    def finish(self) -> dict[str, int]:
        check(library.hr_parquet_writer_finish, self._handle, statistics := Statistics())
        return counters_of(statistics)


@contextlib.contextmanager
def parquet_writer(context: CoreContext, plan: int, columns: int, options: ParquetOptions) -> Iterator[ParquetWriter]:
    handle = ctypes.c_void_p()
    try:
        check(library.hr_parquet_writer_open, context.handle, plan, columns, options, ctypes.byref(handle))
        yield ParquetWriter(handle)
    finally:
        library.hr_parquet_writer_close(handle)
