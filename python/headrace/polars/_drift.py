"""Parquet files whose columns differ, as runs of files that agree."""

import contextlib
import ctypes
import io
import itertools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import polars as pl
from polars.exceptions import PolarsError

from headrace._builder import Builder
from headrace._errors import UnsupportedError
from headrace._native import ParquetOutline, path_array
from headrace.polars import _versions
from headrace.polars._field_ids import FieldIds
from headrace.polars._query import HiddenScanError
from headrace.polars._types import Schema

Stored = dict[str, tuple[str, pl.DataType]]  # a file's name and dtype for each wanted column that it has

_MOST_RUNS = 64  # each is a scan, with pipelines of its own
_SIGNED, _UNSIGNED = (pl.Int8, pl.Int16, pl.Int32, pl.Int64), (pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_WIDER: dict[object, tuple[object, ...]] = {dtype: _SIGNED[at + 1 :] for at, dtype in enumerate(_SIGNED)}
_WIDER |= {dtype: _UNSIGNED[at + 1 :] + _SIGNED[at + 1 :] for at, dtype in enumerate(_UNSIGNED)}
_UNIT_POLICIES = {
    ("ns", "us"): "datetime_nanoseconds_downcast",
    ("ns", "ms"): "datetime_nanoseconds_downcast",
    ("us", "ms"): "datetime_microseconds_downcast",
}


class Outline(NamedTuple):
    rows: int
    schema: Schema
    empty_file: bytes  # the footer of a file with that schema, and no pages


class Run(NamedTuple):
    files: slice
    stored: Stored


def outlines_of(paths: list[str]) -> list[Outline]:
    """Files with one schema share those objects."""
    outlines: list[Outline] = []
    try:
        with contextlib.closing(builder := Builder()):
            address = builder.make("hr_outline_parquet_files", path_array(paths), len(paths))
            for found in (ParquetOutline * len(paths)).from_address(address):
                if found.model < len(outlines):
                    outlines.append(outlines[found.model]._replace(rows=found.rows))
                    continue
                footer = ctypes.string_at(found.footer, found.footer_size)
                file = b"".join([b"PAR1", footer, len(footer).to_bytes(4, "little"), b"PAR1"])
                outlines.append(Outline(found.rows, dict(pl.read_parquet_schema(io.BytesIO(file))), file))
    except (PolarsError, OSError, UnsupportedError) as error:
        raise HiddenScanError(f"a file whose columns cannot be read is not supported: {error}") from error
    return outlines


def _policy_for(stored: pl.DataType, wanted: pl.DataType) -> str | None:
    """The policy under which Polars makes that cast, if the core can too."""
    if type(wanted) in _WIDER.get(type(stored), ()):
        return "integer_upcast"
    if wanted in (pl.Float32, pl.Float64) and stored in (*_SIGNED, *_UNSIGNED):
        return "integer_to_float_cast"
    if {type(stored), type(wanted)} == {pl.Float32, pl.Float64}:
        return "float_upcast" if wanted == pl.Float64 else "float_downcast"
    if isinstance(stored, pl.Datetime) and isinstance(wanted, pl.Datetime) and stored.time_zone == wanted.time_zone:
        return _UNIT_POLICIES.get((stored.time_unit, wanted.time_unit))
    return None


def _stored(
    outline: Outline, wanted: Schema, known: Collection[str], allowed: set[str], ids: FieldIds | None
) -> Stored:
    found = outline.schema
    names = (
        ids.stored_names(outline.empty_file, list(wanted)) if ids else {name: name for name in wanted if name in found}
    )
    stored = {name: (own, found[own]) for name, own in names.items() if found[own] != pl.Null}
    needed = {_policy_for(dtype, wanted[name]) for name, (_, dtype) in stored.items() if dtype != wanted[name]}
    needed |= {"null_upcast" if name in names else "missing" for name in wanted if name not in stored}
    needed |= {"extra" for name in found if ids or name not in known}
    if not needed <= allowed or (ids and len(stored) < len(names)):
        raise HiddenScanError("these differences between the columns of files are not supported")
    return stored


def runs_of(
    outlines: Sequence[Outline], wanted: Schema, known: Collection[str] | None, file_options: Any, ids: FieldIds | None
) -> list[Run]:
    """`known` names the scan's columns, if those are not the first file's."""
    allowed, models = _versions.scan_allowances(file_options), {id(each.schema): each for each in outlines}
    by_model = {key: _stored(each, wanted, known or outlines[0].schema, allowed, ids) for key, each in models.items()}
    runs, first = [], 0
    for stored, files in itertools.groupby(by_model[id(each.schema)] for each in outlines):
        runs.append(Run(slice(first, first := first + len(list(files))), stored))
    if len(runs) > _MOST_RUNS:
        raise HiddenScanError("files whose columns differ so often are not supported")
    return runs
