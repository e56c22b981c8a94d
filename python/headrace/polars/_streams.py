"""Leaves that Polars or Python read in batches, which stream into the query: those that the core does not read."""

import contextlib
import functools
import io
import json
import re
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import ColumnNotFoundError, ComputeError, PolarsError, SchemaError, SchemaFieldNotFoundError

from headrace._feed import Feed
from headrace._native import ArrowReader, Type, array
from headrace.polars import _sources, _text_scans, _versions
from headrace.polars._frame import Frame
from headrace.polars._functions import decline
from headrace.polars._held import held_frame
from headrace.polars._inputs import is_url
from headrace.polars._node import Node
from headrace.polars._pushdown import only, weaker_predicate
from headrace.polars._query import HiddenScanError
from headrace.polars._shares import Batches, SharedFiles
from headrace.polars._types import core_type, is_widened, leaves

_FORMATS: dict[str, tuple[str, Callable[[str], pl.LazyFrame]]] = {
    "csv": ("CSV", pl.scan_csv),
    "ndjson": ("NDJSON", pl.scan_ndjson),
    "parquet": ("Parquet", pl.scan_parquet),
}
_ESTIMATE = re.compile(r"ESTIMATED ROWS: (\d+)")
_GUESSED_ROWS, _GUESSED_BYTES_PER_ROW, _MOST_GUESSED_ROWS = 1_000_000, 100, 1 << 40
_BATCH_ROWS = 100_000
_PYTHON_SOURCE = "a Python source"
_PATH_COLUMN = "__headrace_path"


def feed_of(
    batches: Batches, schema: dict[str, pl.DataType], failures: list[BaseException], is_scan: bool = True
) -> Feed:
    counted: list[weakref.ref[Feed]] = []

    def conforming() -> Iterator[pl.DataFrame]:
        for batch in batches():
            if is_scan and schema and (feed := counted[0]()):
                feed.rows_read_by_polars += batch.height
            if batch.height:
                yield held_frame(batch, schema)

    made = Feed(conforming, held_frame(pl.DataFrame(schema=schema), schema), failures)
    counted.append(weakref.ref(made))
    return made


def streamed(
    node: Node,
    batches: Batches,
    schema: dict[str, pl.DataType],
    rows: int,
    description: str,
    shared: SharedFiles | None = None,
) -> Frame:
    """The columns `schema` of what `batches` gives each time that the plan runs; `rows` is a guess."""
    translation, types = node.translation, array(Type, [core_type(dtype) for dtype in schema.values()])
    translation.feeds.append(
        feed := feed_of(batches, schema, translation.context.failures, description != _PYTHON_SOURCE)
    )
    feed.shared = shared
    translation.suspicions.may_decline_batches |= any(
        is_widened(leaf) for dtype in schema.values() for leaf in leaves(dtype)
    )
    reader = ArrowReader(feed.open_address, shared and shared.name, types, len(types), rows, description.encode())
    return Frame(node.context, node.context.make("hr_plan_arrow_reader", reader), list(schema.values()), schema)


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


def _rebuilt_files(paths: list[str], scan_type: tuple[str, ...], path_column: str | None = None) -> pl.LazyFrame:
    """A view gives a format's options in the very form in which plans are serialised."""
    file_format, options, cloud, *_ = *scan_type, "null"
    if file_format not in _FORMATS or not paths or (cloud == "null" and any(map(is_url, paths))):
        raise HiddenScanError(f"this scan of {file_format} files is not supported")
    template = io.BytesIO()
    _FORMATS[file_format][1]("-")._ldf.serialize_json(template)
    plan = json.loads(template.getvalue())
    scan, arguments = plan["Scan"], plan["Scan"]["unified_scan_args"]
    scan["sources"] = {"Paths": [{"inner": path} for path in paths]}
    next(iter(scan["scan_type"].values()))["options"] = json.loads(options)
    arguments |= {"glob": False, "include_file_paths": path_column, "cloud_options": json.loads(cloud)}
    arguments["hive_options"]["enabled"] = False
    return pl.LazyFrame.deserialize(io.BytesIO(json.dumps(plan).encode()), format="json")


def _rebuilt_scan(view: Any, share: slice = slice(None)) -> pl.LazyFrame:
    """All of a scan but its predicate and projection."""
    files, parts = view.file_options, view.hive_parts
    path_column = files.include_file_paths or (None if parts is None else _PATH_COLUMN)
    scan = _rebuilt_files(view.paths[share], view.scan_type, path_column)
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
    return _rebuilt_files(view.paths[:1], (file_format, json.dumps(plain), *others)).collect_schema().names()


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
    description = f"{len(view.paths)} {_FORMATS[file_format][0]} files"
    header = functools.partial(_names_in_header, view)
    if node.translation.parses_text and (parsed := _text_scans.scan(node, dict(found), header, rows, description)):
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

    can_share = len(view.paths) > 1 and files.row_index is None and files.n_rows is None
    shared = SharedFiles(view.paths, read, batches_of_share) if can_share else None
    frame = streamed(node, batches_of(rebuilt), read, rows, description, shared)
    return _filtered(node, frame, predicate).select(schema)


def count_rows(node: Node, paths: list[str], scan_type: tuple[str, ...], *_: object) -> Frame:
    """Polars counts a CSV file's rows without parsing them."""
    files, schema = _rebuilt_files(paths, scan_type), node.schema()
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
    """An IO source, or the placeholder of a scan that Polars hides."""
    (function, columns, kind, predicate, limit), schema = node.view.options, node.schema()
    if kind not in ("io_plugin", "pyarrow") or (predicate and predicate[0] != "polars"):
        decline(f"a {kind} source" + " with a predicate" * bool(predicate))
    predicate, translation = predicate and predicate[1], node.translation
    translation.suspicions.is_costly_to_serialise = True
    if (hidden := translation.scan_behind(function)) is not None:
        condition = weaker_predicate(translation.reader, predicate)
        hidden = hidden if limit is None else hidden.head(limit)
        if predicate is None:
            translation.hidden_reads[node.id] = hidden
        frame = read_hidden(node, hidden, schema, condition)
    else:
        condition = weaker_predicate(translation.reader, predicate) if kind == "io_plugin" else None
        translation.suspicions.reads_once = True
        arguments = columns, None if condition is None else condition.meta.serialize(), limit
        frame = streamed(node, lambda: _python_batches(function, *arguments), schema, _GUESSED_ROWS, _PYTHON_SOURCE)
    return _filtered(node, frame, predicate).select(schema)
