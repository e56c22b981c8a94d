"""The ctypes binding of headrace.h. The library is loaded, and each function bound, on first use."""

import ctypes
import enum
import functools
import importlib.util
import os
import sys
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from headrace import _errors

ALL_ROWS = 2**63 - 1


class Status(enum.IntEnum):
    OK, INVALID, UNSUPPORTED, NO_MEMORY, DEVICE, NOT_FOUND, IO, CORRUPT, CONVERSION, COMPUTE, CANCELLED = range(11)
    SLOWER = 11


class TypeId(enum.IntEnum):
    BOOLEAN, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT32, FLOAT64 = range(11)
    DECIMAL, STRING, BINARY, DATE, DATETIME, DURATION, TIME, LIST_TYPE, STRUCT_TYPE = range(11, 20)


class CastMode(enum.IntEnum):
    """Numbered as both the core and Polars' plans number them."""

    STRICT, OR_NULL, WRAPPING = range(3)


class ScanColumnKind(enum.IntEnum):
    FROM_FILE, PER_FILE, ROW_NUMBER = range(3)


class AggregateKind(enum.IntEnum):
    LEN, COUNT, N_UNIQUE, SUM, MEAN, VAR, MIN, MAX, FIRST, LAST, SUM_ERROR, CONCAT, LIST = range(13)


class Keep(enum.IntEnum):
    ANY, FIRST, LAST, NONE = range(4)


class JoinKind(enum.IntEnum):
    INNER, LEFT, RIGHT, FULL, SEMI, ANTI, CROSS = range(7)


class JoinOrder(enum.IntEnum):
    NONE, LEFT, RIGHT, LEFT_RIGHT, RIGHT_LEFT = range(5)


class Sharing(enum.IntEnum):
    SHARE_ARRAY, COPY_ARRAY, DOWNLOAD_ARRAY = range(3)


class ResultUse(enum.IntEnum):
    EXPORT, KEEP, WRITE = range(3)


class Compression(enum.IntEnum):
    UNCOMPRESSED, SNAPPY, ZSTD = range(3)


class Message(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char * 1024),)


class Option(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


class Type(ctypes.Structure):
    _fields_ = (("id", c_int), ("unit", c_int), ("precision", c_int32), ("scale", c_int32))


class ScanColumn(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("type", Type),
        ("name", c_char_p),
        ("values", POINTER(c_void_p)),
        ("first_row_number", c_int64),
    )


class ParquetScan(ctypes.Structure):
    _fields_ = (
        ("paths", POINTER(c_char_p)),
        ("path_count", c_size_t),
        ("columns", POINTER(ScanColumn)),
        ("column_count", c_size_t),
        ("offset", c_int64),
        ("length", c_int64),
        ("same_columns", c_bool),
        ("ignore_statistics", c_bool),
        ("stamps", c_void_p),
    )


class ParquetOutline(ctypes.Structure):
    _fields_ = (("rows", c_int64), ("model", c_size_t), ("footer", c_void_p), ("footer_size", c_size_t))


class Fetch(ctypes.Structure):
    _fields_ = (
        ("path", c_char_p),
        ("offset", c_int64),
        ("size", c_int64),
        ("bytes", c_void_p),
        ("holder", c_void_p),
        ("file_size", c_int64),
        ("version", ctypes.c_uint64),
        ("may_be_cached", c_bool),
        ("why", POINTER(Message)),
    )


class ByteSource(ctypes.Structure):
    _fields_ = (("fetch", ctypes.CFUNCTYPE(c_bool, c_void_p)), ("release", ctypes.CFUNCTYPE(None, c_void_p)))


class ParquetOptions(ctypes.Structure):
    _fields_ = (
        ("empty_file", c_char_p),
        ("empty_file_size", c_size_t),
        ("compression", c_int),
        ("rows_in_group", c_int64),
        ("page_bytes", c_int64),
        ("has_statistics", c_bool),
        ("syncs", c_bool),
        ("coded_leaves", POINTER(c_int64)),
        ("coded_leaf_count", c_size_t),
    )


class Aggregate(ctypes.Structure):
    _fields_ = (("kind", c_int), ("ddof", c_int32), ("input", c_void_p), ("filter", c_void_p))


class Join(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("order", c_int),
        ("left_keys", POINTER(c_void_p)),
        ("right_keys", POINTER(c_void_p)),
        ("key_count", c_size_t),
        ("nulls_equal", c_bool),
    )


class SortKey(ctypes.Structure):
    _fields_ = (("value", c_void_p), ("descending", c_bool), ("nulls_last", c_bool))


COUNTERS = (
    "bytes_read",
    "bytes_to_device",
    "bytes_to_host",
    "bytes_spilled",
    "peak_device_bytes",
    "chunks",
    "kernels_launched",
    "kernels_compiled",
)


class Statistics(ctypes.Structure):
    _fields_ = (*((name, c_int64) for name in COUNTERS), ("reserved", c_int64 * 8))


class ArrowArrayStream(ctypes.Structure):
    _fields_ = tuple((name, c_void_p) for name in ("get_schema", "get_next", "get_last_error", "release", "private"))


class ArrowArray(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
        *((name, c_void_p) for name in ("buffers", "children", "dictionary", "release", "private")),
    )


class IslandCall(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("stream", c_void_p))


class Island(ctypes.Structure):
    _fields_ = (
        ("compute", c_void_p),
        ("data", c_void_p),
        ("type", Type),
        ("is_row_wise", c_bool),
        ("names", POINTER(c_char_p)),
        ("description", c_char_p),
    )


class FileList(ctypes.Structure):
    _fields_ = (
        ("paths", POINTER(c_char_p)),
        ("count", c_size_t),
        ("first_byte", c_int64),
        ("end_byte", c_int64),
        ("sizes", POINTER(c_int64)),
    )


class TextLayout(ctypes.Structure):
    _fields_ = (
        ("separator", ctypes.c_uint8),
        ("quote", ctypes.c_uint8),
        ("line_end", ctypes.c_uint8),
        ("comment", c_char_p),
        ("skipped_lines", c_int64),
        ("records_before_header", c_int64),
        ("has_header", c_bool),
        ("records_after_header", c_int64),
    )


class UnusualRecords(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_void_p), ("size", c_int64), ("path", c_char_p), ("stream", c_void_p))


class TextScan(ctypes.Structure):
    _fields_ = (
        ("files", c_void_p),
        ("parser", c_void_p),
        ("read_unusual", c_void_p),
        ("data", c_void_p),
        ("estimated_rows", c_int64),
        ("description", c_char_p),
        ("cache_keys", POINTER(c_char_p)),
    )


class ArrowReader(ctypes.Structure):
    _fields_ = (
        ("open", c_void_p),
        ("data", c_void_p),
        ("types", POINTER(Type)),
        ("column_count", c_size_t),
        ("estimated_rows", c_int64),
        ("description", c_char_p),
    )


class Progress(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("rows_read", c_int64), ("rows_to_read", c_int64))


class Watcher(ctypes.Structure):
    _fields_ = (("proceed", c_void_p), ("data", c_void_p))


class Terms(ctypes.Structure):
    _fields_ = (("watcher", Watcher), ("rival_threads", c_int32), ("use", c_int), ("times_exactly", c_bool))


class Costs(ctypes.Structure):
    _fields_ = (("device_seconds", c_double), ("rival_seconds", c_double))


class ArrayRequest(ctypes.Structure):
    _fields_ = (("columns", POINTER(c_size_t)), ("column_count", c_size_t), ("type", Type), ("is_matrix", c_bool))


class Dlpack(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p), ("is_versioned", c_bool))


_POINTER = c_void_p

# Each function's result type, then its arguments' types.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "hr_version": (c_char_p,),
    "hr_string_free": (None, _POINTER),
    "hr_add_library_folder": (c_int, c_char_p),
    "hr_describe_system": (c_int, _POINTER, _POINTER),
    "hr_options_check": (c_int, _POINTER, c_size_t, _POINTER),
    "hr_context_open": (c_int, _POINTER, c_size_t, _POINTER, _POINTER),
    "hr_context_close": (None, _POINTER),
    "hr_context_check": (c_int, _POINTER, _POINTER),
    "hr_context_clear_cache": (c_int, _POINTER, _POINTER),
    "hr_context_device": (c_char_p, _POINTER),
    "hr_builder_new": (_POINTER,),
    "hr_builder_free": (None, _POINTER),
    "hr_builder_status": (c_int, _POINTER, _POINTER),
    "hr_builder_name_subject": (None, _POINTER, c_char_p),
    "hr_builder_may_decline": (c_bool, _POINTER),
    "hr_expr_column": (_POINTER, _POINTER, _POINTER, c_size_t),
    "hr_expr_literal": (_POINTER, _POINTER, Type, c_char_p, c_size_t),
    "hr_expr_cast": (_POINTER, _POINTER, _POINTER, Type, c_int),
    "hr_expr_call": (_POINTER, _POINTER, c_char_p, _POINTER, c_size_t),
    "hr_expr_look_up": (_POINTER, _POINTER, c_char_p, _POINTER, _POINTER, c_int64),
    "hr_expr_if": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_expr_type": (Type, _POINTER),
    "hr_plan_parquet": (_POINTER, _POINTER, POINTER(ParquetScan)),
    "hr_set_byte_source": (None, POINTER(ByteSource)),
    "hr_outline_parquet_files": (_POINTER, _POINTER, _POINTER, c_size_t),
    "hr_plan_arrow": (_POINTER, _POINTER, _POINTER, c_size_t, c_int64),
    "hr_plan_arrow_coded": (_POINTER, _POINTER, _POINTER, c_size_t, c_int64, _POINTER, _POINTER),
    "hr_plan_arrow_reader": (_POINTER, _POINTER, POINTER(ArrowReader)),
    "hr_survey_text_files": (_POINTER, _POINTER, POINTER(FileList), POINTER(TextLayout)),
    "hr_plan_ipc_scan": (_POINTER, _POINTER, POINTER(FileList), _POINTER, _POINTER, c_size_t),
    "hr_plan_shared_leaf": (_POINTER, _POINTER, _POINTER, _POINTER, c_int64),
    "hr_plan_text_scan": (_POINTER, _POINTER, POINTER(TextScan)),
    "hr_plan_table": (_POINTER, _POINTER, _POINTER),
    "hr_plan_filter": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_plan_project": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_plan_slice": (_POINTER, _POINTER, _POINTER, c_int64, c_int64),
    "hr_plan_repeat": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_plan_explode": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER),
    "hr_plan_row_index": (_POINTER, _POINTER, _POINTER, c_int64),
    "hr_plan_concat": (_POINTER, _POINTER, _POINTER, c_size_t),
    "hr_plan_unique": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, c_int, c_bool),
    "hr_plan_join": (_POINTER, _POINTER, _POINTER, _POINTER, POINTER(Join)),
    "hr_plan_sort": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_type_nested": (c_int, c_int, _POINTER, c_size_t, _POINTER, _POINTER),
    "hr_plan_arguments": (_POINTER, _POINTER, _POINTER, c_size_t),
    "hr_expr_subquery": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_expr_island": (_POINTER, _POINTER, _POINTER, POINTER(Island), _POINTER, c_size_t),
    "hr_plan_asof_join": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_plan_range_join": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_rows_of": (_POINTER, _POINTER, _POINTER),
    "hr_rows_over": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER, c_size_t),
    "hr_rows_frames": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_rows_filter": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_rows_sort": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_rows_reverse": (_POINTER, _POINTER, _POINTER),
    "hr_rows_slice": (_POINTER, _POINTER, _POINTER, c_int64, c_int64),
    "hr_rows_unique": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, c_bool),
    "hr_rows_explode": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER),
    "hr_rows_repeat": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_rows_cross": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_rows_in_order": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_rows_groups": (_POINTER, _POINTER, _POINTER),
    "hr_expr_made": (_POINTER, _POINTER, _POINTER, c_size_t),
    "hr_expr_aggregate": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_expr_quantile": (_POINTER, _POINTER, _POINTER, _POINTER, c_double, c_int),
    "hr_expr_window": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER, c_size_t, c_bool),
    "hr_expr_of_frame": (_POINTER, _POINTER, _POINTER, _POINTER),
    "hr_expr_row_number": (_POINTER, _POINTER, _POINTER),
    "hr_expr_position": (_POINTER, _POINTER, _POINTER),
    "hr_expr_pick": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER, _POINTER, c_bool),
    "hr_expr_is_among": (_POINTER, _POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_plan_select": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_plan_reduce": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, c_bool),
    "hr_expr_is_row_wise": (c_bool, _POINTER),
    "hr_plan_column_count": (c_size_t, _POINTER),
    "hr_plan_column_type": (Type, _POINTER, c_size_t),
    "hr_execute": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_execute_on_terms": (c_int, _POINTER, _POINTER, POINTER(Terms), _POINTER, _POINTER),
    "hr_cursor_open_on_terms": (c_int, _POINTER, _POINTER, POINTER(Terms), _POINTER, _POINTER),
    "hr_estimate_costs": (c_int, _POINTER, _POINTER, POINTER(Terms), POINTER(Costs), _POINTER),
    "hr_table_operators": (c_char_p, _POINTER),
    "hr_cursor_operators": (c_char_p, _POINTER),
    "hr_plan_name_columns": (None, _POINTER, _POINTER, _POINTER, c_size_t),
    "hr_cursor_next": (c_int, _POINTER, _POINTER, _POINTER),
    "hr_cursor_statistics": (None, _POINTER, POINTER(Statistics)),
    "hr_cursor_close": (None, _POINTER),
    "hr_explain": (c_int, _POINTER, c_size_t, _POINTER, _POINTER, _POINTER),
    "hr_table_rows": (c_int64, _POINTER),
    "hr_table_statistics": (None, _POINTER, POINTER(Statistics)),
    "hr_table_append_text": (c_int, _POINTER, c_int, _POINTER),
    "hr_table_drain": (c_int, _POINTER, _POINTER, POINTER(Watcher), _POINTER, _POINTER),
    "hr_table_bytes": (c_int64, _POINTER),
    "hr_table_retain": (_POINTER, _POINTER),
    "hr_table_to_array": (c_int, _POINTER, POINTER(ArrayRequest), _POINTER, _POINTER, _POINTER),
    "hr_array_free": (None, _POINTER),
    "hr_array_to_dlpack": (c_int, _POINTER, c_int, c_bool, _POINTER, _POINTER),
    "hr_table_from_dlpack": (c_int, _POINTER, _POINTER, c_size_t, _POINTER, _POINTER),
    "hr_table_column_type": (Type, _POINTER, c_size_t),
    "hr_table_to_device_stream": (c_int, _POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_table_to_device_array": (c_int, _POINTER, _POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "hr_private_capsule_room": (_POINTER,),
    "hr_table_free": (None, _POINTER),
    "hr_parquet_writer_open": (c_int, _POINTER, _POINTER, c_size_t, POINTER(ParquetOptions), _POINTER, _POINTER),
    "hr_parquet_writer_next_file": (c_int, _POINTER, c_int, _POINTER),
    "hr_parquet_writer_add": (c_int, _POINTER, _POINTER, c_int64, c_int64, _POINTER),
    "hr_parquet_writer_finish": (c_int, _POINTER, POINTER(Statistics), _POINTER),
    "hr_parquet_writer_close": (None, _POINTER),
}

_EXCEPTIONS: dict[int, type[Exception]] = {
    Status.UNSUPPORTED: _errors.UnsupportedError,
    Status.NO_MEMORY: _errors.OutOfMemoryError,
    Status.DEVICE: _errors.DeviceError,
    Status.NOT_FOUND: FileNotFoundError,
    Status.IO: _errors.FileError,
    Status.SLOWER: _errors.SlowerError,
}


def _exception(status: int, invalid: type[Exception], text: str) -> Exception:
    if status not in (Status.CORRUPT, Status.CONVERSION, Status.COMPUTE):
        return _EXCEPTIONS.get(status, invalid)(text)
    from headrace._polars_errors import ComputeError, CorruptFileError, InvalidOperationError, in_polars_words

    if status == Status.CORRUPT:
        return CorruptFileError(text)
    return InvalidOperationError(in_polars_words(text)) if status == Status.CONVERSION else ComputeError(text)


@functools.cache
def _load() -> ctypes.CDLL:
    # An editable install spreads the package over two folders.
    paths = [Path(folder, "libheadrace.so") for folder in sys.modules["headrace"].__path__]
    try:
        return ctypes.CDLL(str(next(filter(Path.exists, paths), paths[0])))
    except OSError as error:
        raise _errors.Error(f"cannot load Headrace's core ({error}); reinstall the package") from error


class _Library:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = getattr(_load(), name)
        function.restype, *function.argtypes = _SIGNATURES[name]
        setattr(self, name, function)
        return function  # type: ignore[no-any-return]


library = _Library()


def check(function: Callable[..., int], *arguments: object, invalid: type[Exception] = _errors.Error) -> None:
    """Calls a function that takes an hr_error last, and raises its failure; HR_INVALID raises `invalid`."""
    message = Message()
    raise_if_failed(function(*arguments, ctypes.byref(message)), message, invalid)


def raise_if_failed(status: int, message: Message, invalid: type[Exception] = _errors.Error) -> None:
    if status != Status.OK:
        raise _exception(status, invalid, message.text.decode(errors="replace"))


def array(kind: Any, items: Any) -> Any:
    """A C array of `kind` that holds the sequence `items`."""
    return (kind * len(items))(*items)


def path_array(paths: list[str]) -> Any:
    return array(c_char_p, [os.fsencode(path) for path in paths])


def take_text(address: c_void_p) -> str:
    """Copies and frees text that the library returned."""
    try:
        return ctypes.string_at(address).decode(errors="replace")
    finally:
        library.hr_string_free(address)


def add_library_folder(folder: Path) -> None:
    if folder.is_dir() and library.hr_add_library_folder(os.fsencode(folder)) != Status.OK:
        raise _errors.Error(f"cannot add {folder} to the folders that are searched for libraries")


@functools.cache
def add_library_folders() -> None:
    """Tells the core where pip and conda put NVIDIA's libraries."""
    spec = importlib.util.find_spec("nvidia")
    roots = spec.submodule_search_locations or () if spec else ()
    from_pip = (Path(root, name) for root in roots for name in ("cu13/lib", "cuda_nvrtc/lib"))
    from_conda = [Path(sys.prefix, "lib")] if Path(sys.prefix, "conda-meta").is_dir() else []
    for folder in (*from_pip, *from_conda):
        add_library_folder(folder)


def describe_system() -> list[tuple[str, bool, str]]:
    """Each thing that Headrace can use: its name, whether it was found, and its details or what to install."""
    add_library_folders()
    text = c_void_p()
    check(library.hr_describe_system, ctypes.byref(text))
    lines = (line.split("\t", 2) for line in take_text(text).splitlines())
    return [(name, state == "found", details) for name, state, details in lines]
