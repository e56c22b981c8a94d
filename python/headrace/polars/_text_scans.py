"""Scans of CSV and NDJSON files, which the core reads and parses."""

import ctypes
import dataclasses
import hashlib
import json
import os
from collections.abc import Callable
from ctypes import byref, c_char_p
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from headrace._arrow import move_stream
from headrace._callback import Callback
from headrace._errors import FileError, UnsupportedError
from headrace._native import TextScan, UnusualRecords, array
from headrace.polars import _text_formats
from headrace.polars._frame import Frame, with_row_index, without_row_index
from headrace.polars._functions import Context
from headrace.polars._held import held_frame
from headrace.polars._node import Node
from headrace.polars._pushdown import only
from headrace.polars._rebuilt import FORMATS, cloud_options
from headrace.polars._shares import Files, Leaf
from headrace.polars._stores import can_reach, core_paths
from headrace.polars._text_formats import TextFormat
from headrace.polars._types import Schema, is_widened, leaves


class _UnusualReader:
    """Has Polars read the batches on which a parser fails."""

    def __init__(
        self, text_format: TextFormat, read: Schema, cache_keys: list[bytes], failures: list[BaseException]
    ) -> None:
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

        self.callback, self.cache_keys = Callback(read_unusual, failures), array(c_char_p, cache_keys)

    @property
    def rows_read_by_polars(self) -> int:
        return sum(self._heights)


@dataclasses.dataclass(frozen=True)
class _Scan:
    file_format: str
    options: str
    stored: Schema
    read: Schema
    estimated_rows: int
    description: str

    def _cache_keys(self) -> list[bytes]:
        whole = hashlib.sha256(repr([self.file_format, self.options, self.stored]).encode()).hexdigest()
        places = {name: at for at, name in enumerate(self.stored)}
        return [f"{whole} {places[name]}".encode() for name in self.read]

    def leaf(self, files: Files, context: Context) -> Leaf:
        text_format = getattr(_text_formats, self.file_format)(json.loads(self.options), self.stored)
        records = Frame.of_arguments(context, [context.literal(None, pl.String)])
        parser = text_format.parser(records, records.column(1), list(self.read)).plan
        surveyed = files.survey(lambda listed: context.make("hr_survey_text_files", listed, text_format.layout))
        reader = _UnusualReader(text_format, self.read, self._cache_keys(), context.failures)
        spec = TextScan(
            surveyed,
            parser,
            reader.callback.address,
            None,
            self.estimated_rows,
            self.description.encode(),
            reader.cache_keys,
        )
        return Leaf(
            Frame(context, context.make("hr_plan_text_scan", byref(spec)), list(self.read.values()), self.read), reader
        )


def _has_own_columns(view: Any, stored: Schema, header: Callable[[], list[str]]) -> bool:
    """False where they may not be those of the files, in their order."""
    file_format, options = view.scan_type[0], json.loads(view.scan_type[1])
    if file_format == "ndjson":
        return True
    return (not options["schema"] or header() == list(stored)) if options["has_header"] else len(view.paths) <= 1


def scan(node: Node, view: Any, found: Schema, header: Callable[[], list[str]], rows: int) -> Frame | None:
    """`found` is the files' columns, and `header` gives the names in the first. None if Polars is to read them."""
    files, translation = view.file_options, node.translation
    index, cloud = files.row_index, cloud_options(view.scan_type)
    read = without_row_index(node.schema(), index)
    if view.scan_type[0] == "parquet" or not read or not can_reach(view.paths, cloud):
        return None
    if files.n_rows or files.include_file_paths or view.hive_parts is not None:
        return None
    if any(is_widened(leaf) for dtype in read.values() for leaf in leaves(dtype)):
        return None
    stored = without_row_index(found, index)
    own = _Scan(
        view.scan_type[0],
        view.scan_type[1],
        stored,
        read,
        rows,
        f"{len(view.paths)} {FORMATS[view.scan_type[0]][0]} files",
    )
    listed = Files(core_paths(view.paths, cloud, translation.stores), [])
    try:
        if not _has_own_columns(view, stored, header):
            return None
        leaf = own.leaf(listed, translation.own_context())
    except (UnsupportedError, FileError, PolarsError):
        return None
    frame = translation.adopt(leaf, listed.shared(own.leaf), rows)
    return with_row_index(frame, *index) if index else frame
