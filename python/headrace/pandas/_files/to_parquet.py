"""`to_parquet`. pandas writes one made-up row, which settles the schema and the metadata."""

import io
import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from headrace._contexts import Table
from headrace._native import CastMode, Compression, ParquetOptions, Type, TypeId
from headrace._parquet_writer import parquet_writer
from headrace.pandas import _dtypes
from headrace.pandas._dispatch import accelerates
from headrace.pandas._files import paths
from headrace.pandas._files.read_parquet import require_pyarrow
from headrace.pandas._files.written import levels_of, sample_with
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require, session
from headrace.pandas._values import Value
from headrace.pandas._view import View

_CODECS = {"snappy": Compression.SNAPPY, "zstd": Compression.ZSTD, None: Compression.UNCOMPRESSED}


def _as_stored(value: Value) -> Value:
    dtype = value.dtype
    if _dtypes.is_number(dtype) or _dtypes.is_text(dtype):
        return value
    is_instant = dtype.kind == "M" and _dtypes.unit(dtype) in _dtypes.CORE_UNITS
    require(is_instant or dtype is _dtypes.DATES, f"{dtype} is not written")
    kind = Type(TypeId.DATETIME, _dtypes.CORE_UNITS[_dtypes.unit(dtype)]) if is_instant else Type(TypeId.DATE)
    return Value("cast", None, (value,), (kind, CastMode.WRAPPING))


def _file_of_no_rows(sample: Any, index: bool | None, rows: Any) -> bytes:
    """`rows` is a RangeIndex, which is only described."""
    schema = pq.read_schema(io.BytesIO(sample.to_parquet(index=index)))
    if rows is not None:
        described = schema.pandas_metadata
        described["index_columns"][0] |= {"start": rows.start, "stop": rows.stop, "step": rows.step}
        schema = schema.with_metadata(schema.metadata | {b"pandas": json.dumps(described)})
    pq.ParquetWriter(empty := pa.BufferOutputStream(), schema).close()
    return bytes(empty.getvalue())


@accelerates(pd.DataFrame, "to_parquet")
def _to_parquet(
    frame: Any, path: Any, *, engine: Any = pd.api.extensions.no_default, compression: Any = "snappy", index: Any = None
) -> None:
    view, file = View(frame), paths.target(path)
    require_pyarrow(engine)
    require(compression in _CODECS and index in (None, True, False), "the compression is not supported")
    require(all(type(label) is str for label in view.columns), "pyarrow may warn of the columns' labels")
    labels = view.row_labels
    is_unsure = index is None and not labels.flat() and len(labels.names) == 1
    rows = view.index if is_unsure and isinstance(view.index, pd.RangeIndex) else None
    levels = [] if index is False or rows is not None else levels_of(view)
    sample = sample_with(view, levels) if rows is None else view.sample.rename_axis(rows.name)
    scan, values = scan_of([*view.sources, *levels])
    empty = _file_of_no_rows(sample, index, rows)
    options = ParquetOptions(empty, len(empty), _CODECS[compression], has_statistics=True)
    with (
        scan.table(list(map(_as_stored, values))) as (table, plan),
        parquet_writer(session.context, plan, len(values), options) as writer,
    ):
        writer.next_file(file)
        writer.add(Table(table.handle), 0, table.rows)
        writer.finish()
