"""Scans of local CSV and NDJSON files, which the core reads and parses."""

import ctypes
import json
import os
from collections.abc import Callable
from ctypes import byref, c_char_p
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from headrace._arrow import move_stream
from headrace._builder import Builder
from headrace._callback import Callback
from headrace._errors import FileError, UnsupportedError
from headrace._native import TextScan, UnusualRecords, array
from headrace.polars import _text_formats
from headrace.polars._frame import Frame, with_row_index
from headrace.polars._functions import Context
from headrace.polars._held import held_frame
from headrace.polars._inputs import is_url, local_path
from headrace.polars._node import Node
from headrace.polars._pushdown import only
from headrace.polars._text_formats import Schema, TextFormat
from headrace.polars._types import is_widened, leaves


class TextReader:
    """Owns a scan's parser, and has Polars read the batches on which that fails."""

    def __init__(self, text_format: TextFormat, paths: list[str], read: Schema, failures: list[BaseException]) -> None:
        self._builder = Builder()  # its own, since a failure of the parser does not decline the query
        context = Context(self._builder)
        records = Frame.of_arguments(context, [context.literal(None, pl.String)])
        checked = context.cast(context.cast(records.column(1), pl.Binary), pl.String)
        records = records.filter(context.call("is_not_null", checked))  # it fails on what is not UTF-8
        self.parser = text_format.parser(records, records.column(1), list(read)).plan
        names = array(c_char_p, [os.fsencode(local_path(path)) for path in paths])
        self.files = context.make("hr_survey_text_files", names, len(paths), byref(text_format.layout))
        heights = self._heights = list[int]()

        def read_unusual(address: int) -> bool:
            given = UnusualRecords.from_address(address)
            try:
                scan = text_format.scan_of(ctypes.string_at(given.bytes, given.size))
                rows = only(scan, read).collect(engine="streaming")
            except PolarsError as error:
                error.add_note(f"It was met in a batch of records that starts in {os.fsdecode(given.path)}.")
                raise
            heights.append(rows.height)
            move_stream(held_frame(rows, read).__arrow_c_stream__(), given.stream)
            return True

        self.callback = Callback(read_unusual, failures)

    @property
    def rows_read_by_polars(self) -> int:
        return sum(self._heights)


def _format_of(view: Any, found: Schema, header: Callable[[], list[str]]) -> TextFormat | None:
    """None where the columns may not be those of the files, in their order."""
    file_format, options = view.scan_type[0], json.loads(view.scan_type[1])
    if file_format == "ndjson":
        return _text_formats.ndjson(options, found)
    has_header = options["has_header"]
    if (not has_header and len(view.paths) > 1) or (options["schema"] and has_header and header() != list(found)):
        return None
    return _text_formats.csv(options, found)


def scan(node: Node, found: Schema, header: Callable[[], list[str]], rows: int, description: str) -> Frame | None:
    """`found` is the files' columns, and `header` gives the names in the first. None if Polars is to read them."""
    view, files, translation = node.view, node.view.file_options, node.translation
    index = files.row_index
    read = {name: dtype for name, dtype in node.schema().items() if not index or name != index[0]}
    if view.scan_type[0] == "parquet" or not read or any(map(is_url, view.paths)):
        return None
    if files.n_rows or files.include_file_paths or view.hive_parts is not None:
        return None
    if any(is_widened(leaf) for dtype in read.values() for leaf in leaves(dtype)):
        return None
    stored = {name: dtype for name, dtype in found.items() if not index or name != index[0]}
    try:
        if (text_format := _format_of(view, stored, header)) is None:
            return None
        reader = TextReader(text_format, view.paths, read, node.context.failures)
    except (UnsupportedError, FileError, PolarsError):
        return None
    translation.text_readers.append(reader)
    spec = TextScan(reader.files, reader.parser, reader.callback.address, None, rows, description.encode())
    frame = Frame(node.context, node.context.make("hr_plan_text_scan", byref(spec)), list(read.values()), read)
    return with_row_index(frame, *index) if index else frame
