"""Scans that the core reads though Polars hides them: IPC files, and NDJSON files in stores, whose options it omits."""

import functools
import json
import types
from ctypes import c_char_p
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from headrace._errors import UnsupportedError
from headrace._native import Type, array
from headrace.polars import _text_scans
from headrace.polars._frame import Frame, with_row_index, without_row_index
from headrace.polars._functions import Context
from headrace.polars._node import Node
from headrace.polars._query import visit
from headrace.polars._rebuilt import as_json, cloud_options, from_json
from headrace.polars._shares import Files, Leaf
from headrace.polars._stores import can_reach, core_paths
from headrace.polars._types import Schema, core_type, is_widened

_FREE_ARGUMENTS = ("cloud_options", "hive_options", "glob", "cache", "rechunk", "hidden_file_prefix", "row_index")
_CODED = pl.Categorical | pl.Enum | pl.Null


def _view_of(hidden: pl.LazyFrame) -> Any:
    """None unless it is a plain scan. Polars lists the files alike in any format, and shows those of Parquet."""
    text = hidden.explain(optimized=False)
    if not text.startswith(("Ipc SCAN [", "NDJson SCAN [")) or "in-mem bytes" in text:
        return None
    scan, plain = as_json(hidden)["Scan"], as_json(pl.scan_ipc("-"))["Scan"]["unified_scan_args"]
    if any(value != plain[name] for name, value in scan["unified_scan_args"].items() if name not in _FREE_ARGUMENTS):
        return None
    ((file_format, own),) = scan["scan_type"].items()
    scan["scan_type"] = as_json(pl.scan_parquet("-", schema={}))["Scan"]["scan_type"]
    listing = from_json({"Scan": scan})._ldf.with_optimizations(pl.QueryOptFlags.none()._pyoptflags)
    view = visit(listing).view_current_node()
    scan_type = file_format.lower(), json.dumps(own["options"]), cloud_options(view.scan_type)
    return types.SimpleNamespace(
        paths=view.paths, file_options=view.file_options, hive_parts=view.hive_parts, scan_type=scan_type
    )


def _ipc_leaf(schema: Schema, files: Files, context: Context) -> Leaf:
    names = array(c_char_p, [name.encode() for name in schema])
    kinds = array(Type, [core_type(dtype) for dtype in schema.values()])
    plan = files.survey(lambda listed: context.make("hr_plan_ipc_scan", listed, names, kinds, len(schema)))
    return Leaf(Frame(context, plan, list(schema.values()), schema))


def _ipc_scan(node: Node, view: Any, rows: int) -> Frame | None:
    translation, index, cloud = node.translation, view.file_options.row_index, cloud_options(view.scan_type)
    schema = without_row_index(node.schema(), index)
    if any(
        isinstance(dtype, _CODED) or dtype.is_nested() or is_widened(dtype) or "\0" in name
        for name, dtype in schema.items()
    ):
        return None
    if view.hive_parts is not None or not can_reach(view.paths, cloud):
        return None
    files = Files(core_paths(view.paths, cloud, translation.stores), [])
    try:
        leaf = _ipc_leaf(schema, files, translation.own_context())
    except (UnsupportedError, OSError):
        return None
    frame = translation.adopt(leaf, files.shared(functools.partial(_ipc_leaf, schema)), rows)
    return with_row_index(frame, *index) if index else frame


def scan(node: Node, hidden: pl.LazyFrame, rows: int) -> Frame | None:
    """`rows` is a guess. None if Polars is to read it."""
    try:
        view = _view_of(hidden)
    except (PolarsError, NotImplementedError):
        return None
    if view is None or view.scan_type[0] == "ipc":
        return view and _ipc_scan(node, view, rows)
    return _text_scans.scan(node, view, dict(hidden.collect_schema()), list, rows)
