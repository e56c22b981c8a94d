"""A scan's files as a query of their own, for Polars to read."""

import io
import json
from collections.abc import Callable
from typing import Any

import polars as pl

from headrace.polars._inputs import is_url
from headrace.polars._query import HiddenScanError

FORMATS: dict[str, tuple[str, Callable[[str], pl.LazyFrame]]] = {
    "csv": ("CSV", pl.scan_csv),
    "ndjson": ("NDJSON", pl.scan_ndjson),
    "parquet": ("Parquet", pl.scan_parquet),
}


def cloud_options(scan_type: tuple[str, ...]) -> str:
    return (*scan_type, "null")[2]


def as_json(query: pl.LazyFrame) -> Any:
    query._ldf.serialize_json(text := io.BytesIO())
    plan = json.loads(text.getvalue())
    return plan["IR"]["dsl"] if "IR" in plan else plan  # once its schema has been asked for


def from_json(plan: Any) -> pl.LazyFrame:
    return pl.LazyFrame.deserialize(io.BytesIO(json.dumps(plan).encode()), format="json")


def rebuilt_files(paths: list[str], scan_type: tuple[str, ...], path_column: str | None = None) -> pl.LazyFrame:
    """A view gives a format's options in the very form in which plans are serialised."""
    (file_format, options, *_), cloud = scan_type, cloud_options(scan_type)
    if file_format not in FORMATS or not paths or (cloud == "null" and any(map(is_url, paths))):
        raise HiddenScanError(f"this scan of {file_format} files is not supported")
    plan = as_json(FORMATS[file_format][1]("-"))
    scan, arguments = plan["Scan"], plan["Scan"]["unified_scan_args"]
    scan["sources"] = {"Paths": [{"inner": path} for path in paths]}
    next(iter(scan["scan_type"].values()))["options"] = json.loads(options)
    arguments |= {"glob": False, "include_file_paths": path_column, "cloud_options": json.loads(cloud)}
    arguments["hive_options"]["enabled"] = False
    return from_json(plan)
