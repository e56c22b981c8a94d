"""`read_parquet` of one local file. Columns that the device cannot hold are read by pandas."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.io._util import arrow_table_to_pandas

from headrace import _native
from headrace._native import CastMode, ScanColumnKind, Type, TypeId, array
from headrace.pandas import _dtypes
from headrace.pandas._blocks import source_of
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import INT64, Dtype
from headrace.pandas._mirrors import make_room
from headrace.pandas._relations import Lowering, Node, Relation, run_with_gaps
from headrace.pandas._session import require, session
from headrace.pandas._values import Value, core_type, field, nan_as_missing
from headrace.pandas._view import assemble

_UNITS = {"ms": 1, "us": 2, "ns": 3}
_BYTES_PER_VALUE = 16  # a guess, for making room


def _file_rows(path: Any) -> int:
    try:
        is_file = isinstance(path, str | Path) and session.min_rows < sys.maxsize and Path(path).is_file()
        return int(pq.read_metadata(path).num_rows) if is_file else -1
    except (OSError, ValueError, pa.ArrowException):
        return -1


def _scan_type(arrow: Any, dtype: Dtype) -> Type | None:
    """None for a column that pandas must read."""
    if pa.types.is_timestamp(arrow) and _dtypes.is_temporal(dtype) and _dtypes.unit(dtype) == arrow.unit in _UNITS:
        return Type(TypeId.DATETIME, _UNITS[arrow.unit])
    if _dtypes.is_text(dtype):
        return core_type(dtype) if arrow in (pa.string(), pa.large_string(), pa.string_view()) else None
    is_number = _dtypes.is_number(dtype) and _dtypes.is_supported(dtype)
    return core_type(dtype) if is_number and pa.from_numpy_dtype(_dtypes.plain(dtype)) == arrow else None


def _scan(path: str, types: dict[str, Type], fields: list[Value]) -> Relation:
    def lower(lowering: Lowering) -> Node:
        columns = array(
            _native.ScanColumn, [(ScanColumnKind.FROM_FILE, kind, name.encode()) for name, kind in types.items()]
        )
        paths = array(ctypes.c_char_p, [os.fsencode(path)])
        scan = _native.ParquetScan(paths, 1, columns, len(columns), 0, _native.ALL_ROWS)
        return Node(lowering.builder, lowering.builder.make("hr_plan_parquet", scan), fields)

    return Relation(lower)


def _value(column: Value) -> Value:
    dtype = column.dtype
    if _dtypes.is_temporal(dtype):
        return Value("cast", dtype, (column,), (core_type(INT64), CastMode.WRAPPING))
    return nan_as_missing(column) if dtype.kind == "f" else column


def _index(described: list[Any], rows: int) -> Any:
    if not described:
        return pd.RangeIndex(rows)
    index = pd.RangeIndex(*(described[0][key] for key in ("start", "stop", "step")), name=described[0]["name"])
    return index if len(index) == rows else pd.RangeIndex(rows)


def _may_have_nulls(metadata: Any, name: str) -> bool:
    position = [metadata.schema.column(i).path for i in range(metadata.num_columns)].index(name)
    groups = (metadata.row_group(i).column(position).statistics for i in range(metadata.num_row_groups))
    return any(each is None or not each.has_null_count or each.null_count for each in groups)


@accelerates(pd, "read_parquet", size=_file_rows)
def _read_parquet(path: Any, engine: str = "auto", columns: Any = None) -> Any:
    chosen = pd.get_option("io.parquet.engine") if engine == "auto" else engine
    require(chosen in ("auto", "pyarrow") and (columns is None or type(columns) is list), "an option is not supported")
    with pq.ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
    names = schema.names if columns is None else columns
    require(len(set(schema.names)) == len(schema.names) and len(set(names)) == len(names), "a name is repeated")
    require(metadata.num_rows and b"PANDAS_ATTRS" not in (schema.metadata or {}), "the file is empty, or has attrs")
    described = (schema.pandas_metadata or {}).get("index_columns", [])
    require(all(isinstance(each, dict) for each in described), "the file has an index")
    like = arrow_table_to_pandas(schema.empty_table().select(names))
    dtypes = dict(zip(names, like.dtypes, strict=True))
    types = {name: kind for name in names if (kind := _scan_type(schema.field(name).type, dtypes[name])) is not None}
    for name in [name for name in types if dtypes[name] == np.dtype(bool) and _may_have_nulls(metadata, name)]:
        del types[name]  # they become objects
    require(types, "no column has a supported type")

    make_room(_BYTES_PER_VALUE * len(types) * metadata.num_rows)
    fields = [field(dtypes[name]) for name in types]
    rows = _scan(os.fspath(Path(path).absolute()), types, fields)
    items: dict[str, Any] = dict(
        zip(types, run_with_gaps(rows, list(map(_value, fields)), [True] * len(fields)), strict=True)
    )
    count = items[next(iter(types))].rows  # the footer's may be false
    if rest := [name for name in names if name not in types]:
        manager = pd.read_parquet(path, columns=rest)._mgr
        require(len(manager.axes[-1]) == count, "the columns differ in length")
        items |= {name: source_of(manager, position) for position, name in enumerate(rest)}
    return assemble(like, [items[name] for name in names], _index(described, count))
