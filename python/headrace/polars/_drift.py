"""Parquet files whose columns differ, as runs of files that agree."""

import itertools
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import polars as pl
from polars.exceptions import PolarsError

from headrace.polars import _versions
from headrace.polars._query import HiddenScanError

Schema = dict[str, pl.DataType]

_MOST_RUNS = 64  # each is a scan, with pipelines of its own
_SIGNED, _UNSIGNED = (pl.Int8, pl.Int16, pl.Int32, pl.Int64), (pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_WIDER: dict[object, tuple[object, ...]] = {dtype: _SIGNED[at + 1 :] for at, dtype in enumerate(_SIGNED)}
_WIDER |= {dtype: _UNSIGNED[at + 1 :] + _SIGNED[at + 1 :] for at, dtype in enumerate(_UNSIGNED)}
_UNIT_POLICIES = {
    ("ns", "us"): "datetime_nanoseconds_downcast",
    ("ns", "ms"): "datetime_nanoseconds_downcast",
    ("us", "ms"): "datetime_microseconds_downcast",
}


class Run(NamedTuple):
    files: slice
    stored: Schema  # of the wanted columns, those that its files have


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


def _stored(found: Schema, wanted: Schema, known: Collection[str], file_options: Any) -> Schema:
    allowed = _versions.scan_allowances(file_options)
    stored = {name: found[name] for name in wanted if found.get(name, pl.Null) != pl.Null}
    needed = {_policy_for(dtype, wanted[name]) for name, dtype in stored.items() if dtype != wanted[name]}
    needed |= {"null_upcast" if name in found else "missing" for name in wanted if name not in stored}
    needed |= {"extra" for name in found if name not in known}
    if not needed <= allowed:
        raise HiddenScanError("these differences between the columns of files are not supported")
    return stored


def runs_of(paths: list[str], wanted: Schema, known: Collection[str] | None, file_options: Any) -> list[Run]:
    """`known` names the scan's columns, if those are not the first file's."""
    try:
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            schemas = list(threads.map(lambda path: dict(pl.scan_parquet(path, glob=False).collect_schema()), paths))
    except (PolarsError, OSError) as error:
        raise HiddenScanError(f"a file whose columns cannot be read is not supported: {error}") from error
    runs, first = [], 0
    for stored, files in itertools.groupby(
        _stored(each, wanted, known or schemas[0], file_options) for each in schemas
    ):
        runs.append(Run(slice(first, first := first + len(list(files))), stored))
    if len(runs) > _MOST_RUNS:
        raise HiddenScanError("files whose columns differ so often are not supported")
    return runs
