"""The leaves that the core reads itself: in-memory frames and Parquet files."""

import itertools
import json
from ctypes import c_void_p
from typing import Any

import polars as pl

from headrace._native import ALL_ROWS, JoinKind, JoinOrder, ParquetScan, ScanColumn, ScanColumnKind, array, path_array
from headrace.polars import _versions
from headrace.polars._deleted_rows import Deleted, deleted_rows
from headrace.polars._drift import Outline, Stored, outlines_of, runs_of
from headrace.polars._expressions import Kind, parts_of
from headrace.polars._field_ids import FieldIds
from headrace.polars._frame import Frame, concat, with_row_index, without_row_index
from headrace.polars._functions import CastMode, Context
from headrace.polars._functions.maps import as_read
from headrace.polars._inputs import frame_bytes
from headrace.polars._node import Node
from headrace.polars._rebuilt import cloud_options
from headrace.polars._stores import Store, can_reach, core_paths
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
    cloud, kept = cloud_options(view.scan_type), list[Store]()
    if file_format != "parquet" or not can_reach(view.paths, cloud):
        return False
    options = json.loads(text)
    if _versions.is_encrypted(options) or not all(_core_decodes(*column) for column in schema.items()):
        return False
    if options["schema"] is None or not view.paths:
        return True
    # The core holds the other files to the first; only here is the first held to a schema that the user gave.
    first = outlines_of(core_paths(view.paths[:1], cloud, kept))[0].schema
    if any(dtype.is_nested() and first.get(name) != dtype for name, dtype in schema.items()):
        return False
    return _versions.ignores_extra_columns(view.file_options) or bool(
        first.keys() <= options["schema"]["fields"].keys()
    )


Columns = dict[str, tuple[pl.DataType, ScanColumn]]

_COMPARISONS = ("Eq", "NotEq", "Lt", "LtEq", "Gt", "GtEq", "And", "Or", "LogicalAnd", "LogicalOr")
_CANNOT_FAIL = {f"Operator.{name}" for name in _COMPARISONS}
_CANNOT_FAIL |= {f"BooleanFunction.{name}" for name in ("Not", "IsNull", "IsNotNull", "IsBetween", "IsIn")}


def _per_file(context: Context, column: pl.Series) -> tuple[pl.DataType, ScanColumn]:
    dtype, values = column.dtype, (column.to_physical() if column.dtype.is_temporal() else column).to_list()
    literals = {value: context.literal(value, dtype).expr for value in set(values)}
    handles = array(c_void_p, [literals[value] for value in values])
    return dtype, ScanColumn(ScanColumnKind.PER_FILE, core_type(dtype), None, handles)


def _row_numbers(dtype: pl.DataType, first: int) -> tuple[pl.DataType, ScanColumn]:
    return dtype, ScanColumn(ScanColumnKind.ROW_NUMBER, core_type(dtype), None, None, first)


def _from_paths(node: Node, files: slice) -> Columns:
    """The predicate may name a column that the output lacks."""
    view, schema, added = node.view, node.schema(), Columns()
    for part in () if view.hive_parts is None else pl.DataFrame._from_pydf(view.hive_parts)[files]:
        if part.name in schema or view.predicate is not None:
            added[part.name] = _per_file(node.context, part)
    if (name := view.file_options.include_file_paths) is not None:
        added[name] = _per_file(node.context, pl.Series(view.paths[files], dtype=pl.String))
    return added


def _read(node: Node, paths: list[str], stored: Stored, added: Columns, is_whole_scan: bool) -> Frame:
    view, file_options = node.view, node.view.file_options
    held = {name: pl.String() if isinstance(dtype, pl.Enum) else dtype for name, (_, dtype) in stored.items()}
    columns = {
        name: (dtype, ScanColumn(ScanColumnKind.FROM_FILE, core_type(dtype), stored[name][0].encode()))
        for name, dtype in held.items()
    }
    columns |= added
    offset, length = (is_whole_scan and file_options.n_rows) or (0, ALL_ROWS)
    description = ParquetScan(
        paths=path_array(paths),
        path_count=len(paths),
        columns=array(ScanColumn, [spec for _, spec in columns.values()]),
        column_count=len(columns),
        offset=offset,
        length=min(length, ALL_ROWS),
        same_columns=is_whole_scan and not _versions.ignores_extra_columns(file_options),
        ignore_statistics=view.predicate is None or not json.loads(view.scan_type[1])["use_statistics"],
    )
    plan = node.context.make("hr_plan_parquet", description)
    frame = Frame(node.context, plan, [dtype for dtype, _ in columns.values()], columns)
    frame = frame.cast([stored[name][1] if name in stored else dtype for name, (dtype, _) in columns.items()])
    if any(isinstance(part, _versions.MAP) for dtype in frame.dtypes for part in parts(dtype)):
        frame = frame.project([as_read(node.context, column) for column in frame.columns()], frame.names)
    return frame


def _filtered(node: Node, frame: Frame) -> Frame:
    return node.filtered(node.output_rows(frame), node.view.predicate)


def _without(frame: Frame, numbers: str, deleted: list[pl.Series]) -> Frame:
    gone = Frame.of_columns(frame.context, [pl.concat(deleted)])
    return frame.join(gone, JoinKind.ANTI, [frame.named(numbers)], gone.columns(), order=JoinOrder.LEFT)


def _numbered_across(deleted: Deleted, outlines: list[Outline], files: slice) -> list[pl.Series]:
    """Among the rows of those files."""
    rows = [outline.rows for outline in outlines[files]]
    places = zip(itertools.count(files.start), itertools.accumulate(rows, initial=0), rows)
    return [
        own.filter(own.is_between(0, count - 1)) + first
        for at, first, count in places
        if (own := deleted.get(at)) is not None
    ]


def _in_runs(node: Node, paths: list[str], deleted: Deleted, ids: FieldIds | None) -> Frame:
    """Row groups are skipped only by a filter that is right above its scan, so it goes there if nothing forbids."""
    view, context, schema, file_options = node.view, node.context, node.schema(), node.view.file_options
    index, given = file_options.row_index, json.loads(view.scan_type[1])["schema"]
    of_paths = _from_paths(node, slice(0))
    wanted = {name: dtype for name, dtype in without_row_index(schema, index).items() if name not in of_paths}
    kept = [*wanted, *of_paths]
    known = given and [*given["fields"], *(() if view.hive_parts is None else view.hive_parts.columns())]
    predicate = [expr for root in node.read([view.predicate] if view.predicate else []) for expr in parts_of(root)]
    tested = {expr.name for expr in predicate if expr.kind is Kind.COLUMN} & wanted.keys()
    may_fail = any(expr.kind not in (Kind.COLUMN, Kind.LITERAL) and expr.name not in _CANNOT_FAIL for expr in predicate)
    counts_rows, numbers = bool(index or file_options.n_rows), "_" + max(kept, key=len, default="")
    outlines, frames = outlines_of(paths), []
    for files, stored in runs_of(outlines, wanted, known, file_options, ids):
        added, gone = _from_paths(node, files), _numbered_across(deleted, outlines, files)
        for name in wanted.keys() - stored.keys() if ids else ():
            if (values := ids.values_where_missing(name, wanted[name], files)).count():  # type: ignore[union-attr]
                added[name] = _per_file(context, values)
        frame = _read(
            node, paths[files], stored, added | ({numbers: _row_numbers(pl.Int64(), 0)} if gone else {}), False
        )
        is_testable = all(name in frame.names and frame.named(name).dtype == wanted[name] for name in tested)
        is_early = is_testable and not counts_rows and not (gone and may_fail)
        frame = _filtered(node, frame) if is_early else frame
        frame = _without(frame, numbers, gone) if gone else frame
        frame = frame.with_columns(
            {
                name: context.translate_cast(frame.named(name), dtype, CastMode.STRICT)
                if name in frame.names
                else context.literal(None, dtype)
                for name, dtype in wanted.items()
            }
        )
        frames.append((frame if is_early or counts_rows else _filtered(node, frame)).select(kept))
    whole = concat(frames) if len(frames) > 1 else frames[0]
    if counts_rows:
        whole = _filtered(node, (with_row_index(whole, *index) if index else whole).slice(file_options.n_rows))
    return whole.select(schema)


def scan(node: Node) -> Frame:
    view, files, translation = node.view, node.view.file_options, node.translation
    paths = core_paths(view.paths, cloud_options(view.scan_type), translation.stores)
    ids = FieldIds(files) if "column_mapping" in _versions.table_format_features(files) else None
    deleted, may_drift = deleted_rows(view), _versions.is_lenient(files) and bool(paths)
    translation.may_drift |= may_drift
    if paths and (ids or deleted or (may_drift and translation.compares_schemas)):
        return _in_runs(node, paths, deleted, ids)
    added = _from_paths(node, slice(None))
    added |= {files.row_index[0]: _row_numbers(INDEX, files.row_index[1])} if files.row_index else {}
    stored = {name: (name, dtype) for name, dtype in node.schema().items() if name not in added}
    return _filtered(node, _read(node, paths, stored, added, True)).select(node.schema())
