"""Iceberg knows a column by a number, whatever a file calls it, and has a value for one that a file lacks."""

import io
from collections.abc import Iterator
from typing import Any

import polars as pl

from headrace.polars._query import HiddenScanError


def _stored_ids(field: Any) -> Iterator[int]:
    """Depth first. The entries of a map have none."""
    if number := (field.metadata or {}).get(b"PARQUET:field_id"):
        yield int(number)
    for index in range(field.type.num_fields):
        yield from _stored_ids(field.type.field(index))


def _wanted_ids(part: Any) -> Iterator[int]:
    match part:
        case str(), int(number), kind:
            yield number
            yield from _wanted_ids(kind)
        case dict() | tuple():
            for child in part.values() if isinstance(part, dict) else part:
                yield from _wanted_ids(child)


class FieldIds:
    def __init__(self, file_options: Any) -> None:
        self._ids = {field[0]: list(_wanted_ids(field)) for field in file_options.column_mapping[1].values()}
        given: Any = file_options.default_values or (None, ({}, {}))
        self._partition_values, self._defaults = given[1]

    def stored_names(self, empty_file: bytes, wanted: list[str]) -> dict[str, str]:
        """A file's name for each of those columns that it has."""
        import pyarrow.parquet as pq

        fields = pq.read_schema(io.BytesIO(empty_file))
        stored = {ids[0]: (field.name, ids) for field in fields if field.metadata and (ids := list(_stored_ids(field)))}
        if len(stored) < len(fields) or not self._ids.keys() >= set(wanted):
            raise HiddenScanError("a table's files whose columns have no ids are not supported")
        found = {name: stored[self._ids[name][0]] for name in wanted if self._ids[name][0] in stored}
        if any(ids != self._ids[name] for name, (_, ids) in found.items()):
            raise HiddenScanError("a table whose nested fields have changed is not supported")
        return {name: own for name, (own, _) in found.items()}

    def values_where_missing(self, name: str, dtype: pl.DataType, files: slice) -> pl.Series:
        """One for each of those files."""
        number, *inner = self._ids[name]
        given, count = self._partition_values.get(number), files.stop - files.start
        if isinstance(given, str) or any(each in self._partition_values or each in self._defaults for each in inner):
            raise HiddenScanError("this table's default values are not supported")
        if given is None:
            return pl.repeat(self._defaults.get(number), count, dtype=dtype, eager=True)
        values = pl.Series._from_pyseries(given)[files].cast(dtype)
        return values.extend_constant(None, count - len(values))  # it ends where the field left the partitioning
