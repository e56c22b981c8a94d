"""Parquet sinks that the core encodes. Polars writes a file with no rows, which settles the schema and the metadata."""

import contextlib
import ctypes
import dataclasses
import io
from typing import Any

import polars as pl

from headrace._contexts import add_counters
from headrace._errors import UnsupportedError
from headrace._native import Compression, ParquetOptions, array
from headrace._parquet_writer import ParquetWriter, parquet_writer
from headrace.polars._types import is_widened, leaves
from headrace.sinks._encoders import Encoder, Rows
from headrace.sinks._partitions import Partitions, partitions_of
from headrace.sinks._targets import syncs

_LEFT_TO_POLARS = ("arrow_schema", "encryption")
_USUAL_ZSTD_LEVEL = 3


@dataclasses.dataclass
class _ParquetEncoder:
    options: dict[str, Any]
    schema: dict[str, pl.DataType]  # of the files
    partitions: Partitions | None
    formatter = None

    def arranged(self, query: pl.LazyFrame) -> pl.LazyFrame:
        return self.partitions.arranged(query, self.schema) if self.partitions else query

    def _write_no_rows(self, target: Any) -> None:
        options: dict[str, Any] = self.options | {"optimizations": pl.QueryOptFlags(), "sync_on_close": None}
        pl.StreamingEngine().sink_parquet(pl.LazyFrame(schema=self.schema), target, **options)

    def _writer(self, rows: Rows) -> contextlib.AbstractContextManager[ParquetWriter]:
        self._write_no_rows(empty := io.BytesIO())
        given = self.options
        dtypes = (leaf for dtype in self.schema.values() for leaf in leaves(dtype))
        coded = [at for at, dtype in enumerate(dtypes) if dtype == pl.Categorical]  # Polars 1 reads them no other way
        options = ParquetOptions(
            empty.getvalue(),
            len(empty.getvalue()),
            Compression[given["compression"].upper()],
            given["row_group_size"] or 0,
            given["data_page_size"] or 0,
            given["statistics"],
            syncs(given["sync_on_close"]),
            array(ctypes.c_int64, coded),
            len(coded),
        )
        return parquet_writer(rows.context, rows.plan, len(self.schema), options)

    def write(self, rows: Rows, target: Any) -> dict[str, int]:
        with self._writer(rows) as writer:
            if not self.partitions:
                writer.next_file(target)
                rows.cursor.each(lambda table: writer.add(table, 0, table.rows))
            elif not self.partitions.deal(rows, target, writer) and not self.partitions.keys:
                self._write_no_rows(target)
            return add_counters(rows.cursor.counters(), writer.finish())


def _has_usual_options(options: dict[str, Any]) -> bool:
    level, sizes = options["compression_level"], (options["row_group_size"], options["data_page_size"])
    return (
        options["compression"] in ("zstd", "snappy", "uncompressed")
        and (level is None or (options["compression"] == "zstd" and level in range(1, _USUAL_ZSTD_LEVEL + 1)))
        and isinstance(options["statistics"], bool)
        and all(size is None or (isinstance(size, int) and 0 < size < 2**30) for size in sizes)
        and all(options.get(name) is None for name in _LEFT_TO_POLARS)
    )


def parquet_encoder(options: dict[str, Any], schema: dict[str, pl.DataType], target: Any) -> Encoder | None:
    """Other readers take an Enum's order from its dictionary pages, which the core fills by first use."""
    try:
        dtypes = [leaf for dtype in schema.values() for leaf in leaves(dtype)]
    except UnsupportedError:
        return None
    if not _has_usual_options(options) or any(is_widened(dtype) or isinstance(dtype, pl.Enum) for dtype in dtypes):
        return None
    if not isinstance(target, pl.PartitionBy):
        return _ParquetEncoder(options, schema, None)
    partitions = partitions_of(target, schema)
    written = partitions and partitions.written(schema)
    return _ParquetEncoder(options, written, partitions) if written else None
