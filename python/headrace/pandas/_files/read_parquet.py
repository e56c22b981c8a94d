"""`read_parquet` of a local file or folder. Columns that the device cannot hold are read by pandas."""

import ctypes
import os
import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pandas.io._util import arrow_table_to_pandas

from headrace import _native
from headrace._native import CastMode, ScanColumnKind, Type, TypeId, array
from headrace.pandas import _dtypes
from headrace.pandas._blocks import source_of
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import Dtype
from headrace.pandas._files import paths
from headrace.pandas._labels import FlatLabels
from headrace.pandas._methods.elementwise import is_among
from headrace.pandas._methods.indexes import labels_from
from headrace.pandas._methods.operators import apply_operator
from headrace.pandas._mirrors import make_room
from headrace.pandas._relations import Lowering, Node, Relation, run_with_gaps
from headrace.pandas._session import require, session
from headrace.pandas._values import Value, core_type, field, fold, nan_as_missing, steps
from headrace.pandas._view import assemble

_BYTES_PER_VALUE = 16  # a guess, for making room
_COMPARISONS = {"=": "eq", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def require_pyarrow(engine: Any) -> None:
    """pandas warns of an "auto" that is spelled out."""
    is_usual = engine is pd.api.extensions.no_default and pd.get_option("io.parquet.engine") in ("auto", "pyarrow")
    require(is_usual or engine == "pyarrow", "the engine is not pyarrow")


def _stored_rows(path: Any) -> int:
    """For a folder, it is a guess from the first file."""
    try:
        file = paths.local(path) if session.min_rows < sys.maxsize else None
        files = ds.dataset(file).files if file and file.is_dir() else [file] if file and file.is_file() else []
        return int(pq.read_metadata(files[0]).num_rows) * len(files) if files else -1
    except (OSError, RuntimeError, ValueError, pa.ArrowException):
        return -1


def _scan_type(arrow: Any, dtype: Dtype) -> Type | None:
    """None for a column that pandas must read."""
    if (
        pa.types.is_timestamp(arrow)
        and _dtypes.is_temporal(dtype)
        and _dtypes.unit(dtype) == arrow.unit in _dtypes.CORE_UNITS
    ):
        return Type(TypeId.DATETIME, _dtypes.CORE_UNITS[arrow.unit])
    if dtype is _dtypes.DATES:
        return Type(TypeId.DATE)
    if _dtypes.is_text(dtype):
        return core_type(dtype) if arrow in (pa.string(), pa.large_string(), pa.string_view()) else None
    is_number = _dtypes.is_number(dtype) and _dtypes.is_supported(dtype)
    return core_type(dtype) if is_number and pa.from_numpy_dtype(_dtypes.plain(dtype)) == arrow else None


def _scan(files: list[str], types: dict[str, Type], fields: list[Value]) -> Relation:
    def lower(lowering: Lowering) -> Node:
        columns = array(
            _native.ScanColumn, [(ScanColumnKind.FROM_FILE, kind, name.encode()) for name, kind in types.items()]
        )
        listed = array(ctypes.c_char_p, list(map(os.fsencode, files)))
        scan = _native.ParquetScan(listed, len(files), columns, len(columns), 0, _native.ALL_ROWS)
        return Node(lowering.builder, lowering.builder.make("hr_plan_parquet", scan), fields)

    return Relation(lower)


def _value(column: Value) -> Value:
    dtype = column.dtype
    if _dtypes.is_temporal(dtype) or dtype is _dtypes.DATES:
        return Value("cast", dtype, (column,), (core_type(dtype), CastMode.WRAPPING))
    return nan_as_missing(column) if dtype.kind == "f" else column


def _may_have_nulls(fragments: list[Any], name: str) -> bool:
    for metadata in (fragment.metadata for fragment in fragments):
        position = [metadata.schema.column(i).path for i in range(metadata.num_columns)].index(name)
        groups = (metadata.row_group(i).column(position).statistics for i in range(metadata.num_row_groups))
        if any(each is None or not each.has_null_count or each.null_count for each in groups):
            return True
    return False


def _test(column: Value, operator: str, operand: Any) -> Value:
    """As Arrow has it: NaN is a value, and a null is in no list."""
    value, present = _value(column), column.is_present()
    require(value.dtype != _dtypes.FLOAT32, "Arrow compares float32 as float64")
    if operator in ("in", "not in"):
        return is_among(value, operand) if operator == "in" else ~is_among(value, operand)
    require(operand is not None and (type(operand) is str) == _dtypes.is_text(value.dtype), "a filter needs a cast")
    return apply_operator(_COMPARISONS[operator], value, operand).named(_dtypes.BOOL).otherwise(False) & present


class _Dataset:
    def __init__(self, path: Any, filters: Any) -> None:
        location = paths.local(path)
        assert location
        partitioning = ds.HivePartitioning.discover(infer_dictionary=True) if location.is_dir() else None
        dataset = ds.dataset(location, format="parquet", partitioning=partitioning)
        self.schema, self._whole = dataset.schema, dataset
        require(len(set(self.schema.names)) == len(self.schema.names), "a name is repeated")
        require(b"PANDAS_ATTRS" not in (self.schema.metadata or {}), "the file has attrs")
        require(
            not (location / "_metadata").exists() and not (location / "_common_metadata").exists()
            if location.is_dir()
            else True,
            "the folder has metadata",
        )
        self.fragments = list(dataset.get_fragments(pq.filters_to_expression(filters) if filters else None))
        require(self.fragments, "no file is left")
        self._keys = [ds.get_partition_keys(each.partition_expression) for each in self.fragments]
        stored = self.fragments[0].physical_schema.names
        self.partitions = (
            {
                name: pd.CategoricalDtype(entries.to_pandas())
                for name, entries in zip(
                    dataset.partitioning.schema.names, dataset.partitioning.dictionaries, strict=True
                )
            }
            if self._keys[0]
            else {}
        )
        require(not self.partitions.keys() & set(stored), "a column is both stored and in the paths")

    def partition(self, name: str, position: Value) -> Value:
        dtype, sizes = self.partitions[name], np.array([each.metadata.num_rows for each in self.fragments])
        codes = dtype.categories.get_indexer([keys.get(name) for keys in self._keys])
        require((codes >= 0).all(), "a partition has no value")
        starts, has_rows = sizes.cumsum() - sizes, sizes > 0
        return position.call("step", steps(starts[has_rows], codes[has_rows])).cast(dtype)


def _index(described: list[Any], rows: int) -> Any:
    if not described:
        return pd.RangeIndex(rows)
    index = pd.RangeIndex(*(described[0][key] for key in ("start", "stop", "step")), name=described[0]["name"])
    return index if len(index) == rows else pd.RangeIndex(rows)


def _clauses(filters: Any, partitions: dict[str, Any]) -> list[list[Any]]:
    """Alternatives, each of tests that must all hold. Those of partitions have already chosen the files."""
    require(filters is None or type(filters) is list, "the filters are not listed")
    clauses = [] if not filters else [filters] if type(filters[0][0]) is str else filters
    kept = [[test for test in clause if test[0] not in partitions] for clause in clauses]
    require(
        len(clauses) < 2 or list(map(len, kept)) == list(map(len, clauses)) or not any(kept),
        "the alternatives are mixed",
    )
    return kept if any(kept) else []


@accelerates(pd, "read_parquet", size=_stored_rows)
def _read_parquet(
    path: Any, engine: Any = pd.api.extensions.no_default, columns: Any = None, *, filters: Any = None
) -> Any:
    require_pyarrow(engine)
    require(columns is None or type(columns) is list, "the columns are not listed")
    dataset = _Dataset(path, filters)
    schema, partitions, clauses = dataset.schema, dataset.partitions, _clauses(filters, dataset.partitions)
    described = (schema.pandas_metadata or {}).get("index_columns", [])
    levels = [each for each in described if type(each) is str]
    require(len(levels) in (0, len(described)), "a level is only described")
    names = [name for name in (schema.names if columns is None else columns) if name not in levels]
    require(names and len(set(names)) == len(names), "a name is repeated, or there is none")
    tested = [test[0] for clause in clauses for test in clause]
    stored = [name for name in dict.fromkeys([*names, *levels, *tested]) if name not in partitions]
    like, whole = (
        arrow_table_to_pandas(schema.empty_table().select([*each, *levels]))
        for each in (names, [name for name in stored if name not in levels])
    )
    found = [*whole.dtypes, *(whole.index.get_level_values(at).dtype for at in range(len(levels)))]
    dtypes = dict(zip([*(name for name in stored if name not in levels), *levels], found, strict=True))
    dtypes |= {
        name: _dtypes.DATES
        for name in stored
        if schema.field(name).type == pa.date32() and dtypes[name] == _dtypes.OBJECT
    }
    types = {name: kind for name in stored if (kind := _scan_type(schema.field(name).type, dtypes[name])) is not None}
    for name in list(types):  # with nulls, these become objects
        if (dtypes[name] is _dtypes.DATES or dtypes[name] == np.dtype(bool)) and _may_have_nulls(
            dataset.fragments, name
        ):
            del types[name]
    require(types and types.keys() >= {*levels, *tested}, "a column that is needed has no supported type")

    make_room(_BYTES_PER_VALUE * len(types) * _stored_rows(path))
    fields = {name: field(dtypes[name]) for name in types}
    rows = _scan([each.path for each in dataset.fragments], types, list(fields.values()))
    values = {name: _value(fields[name]) for name in (*names, *levels) if name in fields}
    if wanted := [name for name in names if name in partitions]:
        rows, position = rows.numbered()
        values |= {name: dataset.partition(name, position) for name in wanted}
    if clauses:
        rows = rows.filter(
            fold("or", (fold("and", (_test(fields[name], *rest) for name, *rest in each)) for each in clauses))
        )
    items: dict[str, Any] = dict(
        zip(values, run_with_gaps(rows, list(values.values()), [True] * len(values)), strict=True)
    )
    count = next(iter(items.values())).rows  # the footer's may be false
    require(count, "there is no row")
    if rest := [name for name in names if name not in items]:
        manager = pd.read_parquet(path, columns=rest, filters=filters)._mgr
        require(len(manager.axes[-1]) == count, "the columns differ in length")
        items |= {name: source_of(manager, position) for position, name in enumerate(rest)}
    if len(levels) > 1:
        labels = labels_from(list(like.index.names), [items[name] for name in levels])
    else:
        labels = FlatLabels(like.index.name, items[levels[0]]) if levels else _index(described, count)
    return assemble(like, [items[name] for name in names], labels)
