"""Leaves that Polars or Python read in batches, which stream into the query: those that the core does not read."""

import contextlib
import functools
import json
import re
import weakref
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import polars as pl
from polars.exceptions import ColumnNotFoundError, ComputeError, PolarsError, SchemaError, SchemaFieldNotFoundError

from headrace._feed import Feed
from headrace._native import ArrowReader, Type, array
from headrace.polars import _hidden_scans, _sources, _text_scans, _versions
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, decline
from headrace.polars._held import held_frame
from headrace.polars._kept import Kept
from headrace.polars._node import Node
from headrace.polars._pushdown import only, weaker_predicate
from headrace.polars._query import HiddenScanError
from headrace.polars._rebuilt import FORMATS, rebuilt_files
from headrace.polars._shares import Batches, Leaf, Share, SharedLeaf, split_by_file
from headrace.polars._types import core_type, is_widened, leaves

_ESTIMATE = re.compile(r"ESTIMATED ROWS: (\d+)")
_GUESSED_ROWS, _GUESSED_BYTES_PER_ROW, _MOST_GUESSED_ROWS = 1_000_000, 100, 1 << 40
_BATCH_ROWS = 100_000
_PYTHON_SOURCE = "a Python source"
_PATH_COLUMN = "__headrace_path"


def _fed_leaf(batches: Batches, schema: dict[str, pl.DataType], rows: int, description: str, context: Context) -> Leaf:
    counted: list[weakref.ref[Feed]] = []

    def conforming() -> Iterator[pl.DataFrame]:
        for batch in batches():
            if description != _PYTHON_SOURCE and schema and (feed := counted[0]()):
                feed.rows_read_by_polars += batch.height
            if batch.height:
                yield held_frame(batch, schema)

    made = Feed(conforming, held_frame(pl.DataFrame(schema=schema), schema), context.failures)
    counted.append(weakref.ref(made))
    types = array(Type, [core_type(dtype) for dtype in schema.values()])
    reader = ArrowReader(made.open_address, None, types, len(types), rows, description.encode())
    return Leaf(Frame(context, context.make("hr_plan_arrow_reader", reader), list(schema.values()), schema), made)


def streamed(node: Node, batches: Batches, schema: dict[str, pl.DataType], rows: int, description: str) -> Frame:
    """The columns `schema` of what `batches` gives each time that the plan runs; `rows` is a guess."""
    frame, feed = _fed_leaf(batches, schema, rows, description, node.context)
    node.translation.feeds.append(cast(Feed, feed))
    node.translation.suspicions.may_decline_batches |= any(
        is_widened(leaf) for dtype in schema.values() for leaf in leaves(dtype)
    )
    return frame


def _row_count(query: pl.LazyFrame) -> pl.DataFrame:
    return query.select(pl.len()).collect(engine="streaming")


def _estimated_rows(scan: pl.LazyFrame, paths: Iterable[str] = ()) -> int:
    if found := _ESTIMATE.search(scan.explain(optimized=False)):
        return min(int(found[1]), _MOST_GUESSED_ROWS)
    with contextlib.suppress(OSError):
        if size := sum(Path(path).stat().st_size for path in paths):
            return size // _GUESSED_BYTES_PER_ROW
    return _GUESSED_ROWS


def _narrowed(query: pl.LazyFrame, condition: pl.Expr | None, names: Collection[str]) -> Batches:
    if condition is not None:
        query = query.filter(condition)
    if not names:
        return lambda: [pl.DataFrame(height=_row_count(query).item())]
    narrowed = only(query, names)
    return lambda: pl.StreamingEngine().collect_batches(narrowed, optimizations=pl.QueryOptFlags())


def _rebuilt_scan(view: Any, share: slice = slice(None)) -> pl.LazyFrame:
    """All of a scan but its predicate and projection."""
    files, parts = view.file_options, view.hive_parts
    path_column = files.include_file_paths or (None if parts is None else _PATH_COLUMN)
    scan = rebuilt_files(view.paths[share], view.scan_type, path_column)
    if files.row_index is not None:
        scan = scan.with_row_index(*files.row_index)
    if files.n_rows is not None:
        scan = scan.slice(*files.n_rows)
    if path_column is None or parts is None:
        return scan
    paths = pl.Series(view.paths)
    distinct = paths.is_first_distinct()
    path, known = pl.col(path_column), paths.filter(distinct)
    parts = pl.DataFrame._from_pydf(parts).filter(distinct)
    return scan.with_columns(path.replace_strict(known, part).alias(part.name) for part in parts)


def _names_in_header(view: Any) -> list[str]:
    """Of a scan of CSV files, whatever schema it was given."""
    file_format, options, *others = view.scan_type
    plain = json.loads(options) | {"schema": None, "schema_overwrite": None, "infer_schema_length": 0}
    return rebuilt_files(view.paths[:1], (file_format, json.dumps(plain), *others)).collect_schema().names()


def _suspecting_policies(batches: Batches) -> Iterator[pl.DataFrame]:
    """A rebuilt scan has the strictest policies. Others would only turn some of its errors into rows."""
    try:
        yield from batches()
    except (ColumnNotFoundError, ComputeError, SchemaError, SchemaFieldNotFoundError) as error:
        raise HiddenScanError(f"a scan failed, unless options that Polars hides allow for it: {error}") from error


def scan(node: Node) -> Frame:
    view, schema = node.view, node.schema()
    node.translation.reads_files = True
    if _sources.core_reads(view, schema):
        return _sources.scan(node)
    for dtype in schema.values():
        core_type(dtype)
    file_format, options, *_ = view.scan_type
    hidden = HiddenScanError(f"this scan of {file_format} files is not supported")
    if _versions.table_format_features(view.file_options) or _versions.is_lenient(view.file_options):
        raise hidden
    try:
        rebuilt = _rebuilt_scan(view)
        found, rows = rebuilt.collect_schema(), _estimated_rows(rebuilt, view.paths)
    except PolarsError as error:
        raise hidden from error
    if any(found.get(name) != dtype for name, dtype in schema.items()):
        raise hidden
    predicate = None if view.predicate is None else view.predicate.node
    description = f"{len(view.paths)} {FORMATS[file_format][0]} files"
    header = functools.partial(_names_in_header, view)
    if node.translation.surveys_files and (parsed := _text_scans.scan(node, view, dict(found), header, rows)):
        return _filtered(node, parsed, predicate).select(schema)
    read = schema | {name: found[name] for name in _named_columns(node, predicate)}
    condition, files = weaker_predicate(node.translation.reader, predicate), view.file_options
    is_suspect = _versions.HIDES_SCAN_POLICIES and (len(view.paths) > 1 or bool(json.loads(options)["schema"]))
    node.translation.suspicions.hides_scan_options |= is_suspect

    def batches_of(query: pl.LazyFrame) -> Batches:
        batches = _narrowed(query, condition, read)
        return functools.partial(_suspecting_policies, batches) if is_suspect else batches

    def batches_of_share(share: slice) -> Batches | None:
        query = _rebuilt_scan(view, share)
        return batches_of(query) if query.collect_schema() == found else None

    def split(count: int) -> list[Share]:
        shares = split_by_file(view.paths, batches_of_share, count)
        return [functools.partial(_fed_leaf, batches, read, rows // count, description) for batches in shares]

    frame = streamed(node, batches_of(rebuilt), read, rows, description)
    if len(view.paths) > 1 and files.row_index is None and files.n_rows is None:
        frame = node.translation.share(frame, SharedLeaf(split), rows)
    return _filtered(node, frame, predicate).select(schema)


def count_rows(node: Node, paths: list[str], scan_type: tuple[str, ...], *_: object) -> Frame:
    """Polars counts a CSV file's rows without parsing them."""
    files, schema = rebuilt_files(paths, scan_type), node.schema()
    return streamed(node, lambda: [_row_count(files).rename({"len": next(iter(schema))})], schema, 1, "a row count")


def _named_columns(node: Node, predicate: int | None) -> list[str]:
    """A predicate may name a hive column that the scan's output lacks."""
    parts = node.view.hive_parts
    return [] if predicate is None or parts is None else pl.DataFrame._from_pydf(parts).columns


def _filtered(node: Node, frame: Frame, predicate: int | None) -> Frame:
    if predicate is None:
        return frame
    frame, (condition,) = node.output_rows(frame).evaluate([node.translation.reader.read(predicate)])
    return frame.filter(condition)


def _python_batches(function: Any, *arguments: object) -> Iterator[pl.DataFrame]:
    try:
        yield from function(*arguments, _BATCH_ROWS)[0]
    except Exception as error:
        if _versions.WRAPS_ERRORS_OF_SOURCES:
            raise ComputeError(f"a Python source raised {type(error).__name__}: {error}") from error
        raise


def read_hidden(
    node: Node, read: pl.LazyFrame, schema: dict[str, pl.DataType], condition: pl.Expr | None = None
) -> Frame:
    return streamed(node, _narrowed(read, condition, schema), schema, _estimated_rows(read), "a scan by Polars")


def python_scan(node: Node) -> Frame:
    """An IO source, a result that was kept, or the placeholder of a scan that Polars hides."""
    (function, columns, kind, predicate, limit), schema = node.view.options, node.schema()
    if kind not in ("io_plugin", "pyarrow") or (predicate and predicate[0] != "polars"):
        decline(f"a {kind} source" + " with a predicate" * bool(predicate))
    predicate, translation = predicate and predicate[1], node.translation
    translation.suspicions.is_costly_to_serialise = True
    if isinstance(function, Kept):
        frame = function.leaf(node).slice(None if limit is None else (0, limit))
    elif (hidden := translation.scan_behind(function)) is not None:
        condition = weaker_predicate(translation.reader, predicate)
        hidden = hidden if limit is None else hidden.head(limit)
        if predicate is None:
            translation.hidden_reads[node.id] = hidden
        may_survey = limit is None and translation.surveys_files
        surveyed = _hidden_scans.scan(node, hidden, _estimated_rows(hidden)) if may_survey else None
        frame = surveyed or read_hidden(node, hidden, schema, condition)
    else:
        condition = weaker_predicate(translation.reader, predicate) if kind == "io_plugin" else None
        translation.suspicions.reads_once = True
        arguments = columns, None if condition is None else condition.meta.serialize(), limit
        frame = streamed(node, lambda: _python_batches(function, *arguments), schema, _GUESSED_ROWS, _PYTHON_SOURCE)
    return _filtered(node, frame, predicate).select(schema)
