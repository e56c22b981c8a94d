"""The leaves that the core reads itself: in-memory frames and local Parquet files."""

import json
import os
from collections.abc import Sequence
from ctypes import c_char_p, c_void_p
from typing import Any

import polars as pl

from headrace._native import ALL_ROWS, ParquetScan, ScanColumn, ScanColumnKind, array
from headrace.polars import _versions
from headrace.polars._drift import runs_of
from headrace.polars._expressions import Kind, parts_of
from headrace.polars._frame import Frame, concat
from headrace.polars._functions import CastMode, Context
from headrace.polars._functions.maps import as_read
from headrace.polars._inputs import frame_bytes, is_url, local_path
from headrace.polars._node import Node
from headrace.polars._types import INDEX, core_type, is_widened, leaves, parts


def in_memory(node: Node) -> Frame:
    whole, projection = pl.DataFrame._from_pydf(node.view.df), node.view.projection
    columns = whole.get_columns() if projection is None else [whole.get_column(name) for name in projection]
    node.translation.suspicions.frame_bytes += frame_bytes(whole.height, whole.width)
    return Frame.of_columns(node.context, columns, whole.height).select(node.schema())


def _core_decodes(name: str, dtype: pl.DataType) -> bool:
    return not (any(map(is_widened, leaves(dtype))) or isinstance(dtype, pl.Null) or "\0" in name)


def core_reads(view: Any, schema: dict[str, pl.DataType]) -> bool:
    """Whether `scan` takes this scan. Polars' readers take the others."""
    file_format, text, *_ = view.scan_type
    if file_format != "parquet" or any(map(is_url, view.paths)) or _versions.table_format_features(view.file_options):
        return False
    options = json.loads(text)
    if _versions.is_encrypted(options) or not all(_core_decodes(*column) for column in schema.items()):
        return False
    if options["schema"] is None or not view.paths:
        return True
    # The core holds the other files to the first; only here is the first held to a schema that the user gave.
    first = pl.read_parquet_schema(local_path(view.paths[0]))
    if any(dtype.is_nested() and first.get(name) != dtype for name, dtype in schema.items()):
        return False
    return _versions.ignores_extra_columns(view.file_options) or bool(
        first.keys() <= options["schema"]["fields"].keys()
    )


def _per_file(context: Context, values: Sequence[Any], dtype: pl.DataType) -> ScanColumn:
    literals = {value: context.literal(value, dtype).expr for value in set(values)}
    handles = array(c_void_p, [literals[value] for value in values])
    return ScanColumn(ScanColumnKind.PER_FILE, core_type(dtype), None, handles)


def _added_columns(node: Node, files: slice) -> dict[str, tuple[pl.DataType, ScanColumn]]:
    """The columns that are not in the files. The predicate may name one that the output lacks."""
    file_options, schema = node.view.file_options, node.schema()
    added: dict[str, tuple[pl.DataType, ScanColumn]] = {}
    if (hive := node.view.hive_parts) is not None:
        for part in pl.DataFrame._from_pydf(hive)[files]:
            if part.name in schema or node.view.predicate is not None:
                values = (part.to_physical() if part.dtype.is_temporal() else part).to_list()
                added[part.name] = part.dtype, _per_file(node.context, values, part.dtype)
    if (name := file_options.include_file_paths) is not None:
        added[name] = pl.String(), _per_file(node.context, node.view.paths[files], pl.String())
    if file_options.row_index is not None:
        name, first = file_options.row_index
        added[name] = INDEX, ScanColumn(ScanColumnKind.ROW_NUMBER, core_type(INDEX), None, None, first)
    return added


def _file_column(name: str, dtype: pl.DataType) -> ScanColumn:
    return ScanColumn(ScanColumnKind.FROM_FILE, core_type(dtype), name.encode())


def _read(node: Node, files: slice, schema: dict[str, pl.DataType], same_columns: bool) -> Frame:
    view, file_options = node.view, node.view.file_options
    options = json.loads(view.scan_type[1])
    paths, added = [local_path(path) for path in view.paths[files]], _added_columns(node, files)
    stored = {name: pl.String() if isinstance(dtype, pl.Enum) else dtype for name, dtype in schema.items()}
    columns = {name: added.get(name) or (dtype, _file_column(name, dtype)) for name, dtype in stored.items()} | added
    offset, length = file_options.n_rows or (0, ALL_ROWS)
    specs = [spec for _, spec in columns.values()]
    description = ParquetScan(
        paths=array(c_char_p, [os.fsencode(path) for path in paths]),
        path_count=len(paths),
        columns=array(ScanColumn, specs),
        column_count=len(specs),
        offset=offset,
        length=min(length, ALL_ROWS),
        same_columns=same_columns,
        ignore_statistics=view.predicate is None or not options["use_statistics"],
    )
    plan = node.context.make("hr_plan_parquet", description)
    frame = Frame(node.context, plan, [dtype for dtype, _ in columns.values()], columns)
    frame = frame.cast([schema.get(name, dtype) for name, (dtype, _) in columns.items()])
    if any(isinstance(part, _versions.MAP) for dtype in frame.dtypes for part in parts(dtype)):
        frame = frame.project([as_read(node.context, column) for column in frame.columns()], frame.names)
    return frame


def _filtered(node: Node, frame: Frame) -> Frame:
    return node.filtered(node.output_rows(frame), node.view.predicate)


def _in_runs(node: Node) -> Frame:
    """Row groups are skipped only by a filter that is right above its scan."""
    view, context, schema = node.view, node.context, node.schema()
    added, given = _added_columns(node, slice(0)), json.loads(view.scan_type[1])["schema"]
    wanted = {name: dtype for name, dtype in schema.items() if name not in added}
    known = given and [*given["fields"], *(() if view.hive_parts is None else view.hive_parts.columns())]
    predicate = node.read([view.predicate]) if view.predicate else []
    tested = {expr.name for root in predicate for expr in parts_of(root) if expr.kind is Kind.COLUMN} - added.keys()
    frames = []
    for files, stored in runs_of([local_path(path) for path in view.paths], wanted, known, view.file_options):
        frame = _read(node, files, stored, same_columns=False)
        is_testable = all(stored.get(name) == wanted[name] for name in tested)
        frame = _filtered(node, frame) if is_testable else frame
        columns = {
            name: context.translate_cast(frame.named(name), dtype, CastMode.STRICT)
            if name in stored
            else context.literal(None, dtype)
            for name, dtype in wanted.items()
        }
        frame = frame.with_columns(columns)
        frames.append((frame if is_testable else _filtered(node, frame)).select(schema))
    return concat(frames)


def scan(node: Node) -> Frame:
    files = node.view.file_options
    if _versions.is_lenient(files) and not (files.n_rows or files.row_index) and node.view.paths:
        node.translation.may_drift = True
        if node.translation.compares_schemas:
            return _in_runs(node)
    frame = _read(node, slice(None), node.schema(), not _versions.ignores_extra_columns(files))
    return _filtered(node, frame).select(node.schema())
