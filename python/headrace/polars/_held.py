"""Turns Polars' columns into those that the core holds, and back. `_types` says how each dtype is held."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from headrace._arrow import Stream, stream_address
from headrace._errors import UnsupportedError
from headrace._native import check, library
from headrace.polars._types import core_type, encode, is_encoded, map_leaves, polars_dtype, time_zone, widened_dtype

_ROWS_PER_TASK = 1 << 18


def is_held_as_it_is(dtype: pl.DataType) -> bool:
    return not (is_encoded(dtype) or isinstance(dtype, pl.Null) or time_zone(dtype))


def _with_held_leaves(dtype: pl.DataType) -> pl.DataType:
    return map_leaves(
        dtype, lambda leaf: pl.String() if isinstance(leaf, pl.Enum | pl.Categorical) else widened_dtype(leaf)
    )


def capsule_of(column: pl.Series) -> object:
    """Without its name, since a zero byte in that makes Polars 1 abort."""
    return column.alias("").__arrow_c_stream__()


def _convert(function: Callable[..., int], column: pl.Series, *others: pl.Series) -> pl.Series:
    def convert_part(start: int) -> pl.Series:
        capsules = [capsule_of(series) for series in (column.slice(start, _ROWS_PER_TASK), *others)]
        with Stream() as stream:
            check(function, *map(stream_address, capsules), stream.address, invalid=UnsupportedError)
            return pl.Series(stream).alias(column.name)

    if len(column) <= _ROWS_PER_TASK:
        return convert_part(0)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return pl.concat(pool.map(convert_part, range(0, len(column), _ROWS_PER_TASK)), rechunk=False)


def _cast(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    try:
        return column.cast(dtype)
    except pl.exceptions.PolarsError as error:
        raise UnsupportedError("a 128-bit integer of more than 38 digits is not supported") from error


def as_held(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    held = polars_dtype(core_type(dtype))
    if dtype.is_nested():
        return _convert(library.hr_arrow_pack, _cast(column, _with_held_leaves(dtype)))
    if time_zone(dtype) or isinstance(dtype, pl.Enum):
        return column.to_physical().cast(held)
    return column if dtype == held else _cast(column, held)


def restored(held: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype.is_nested():
        return _convert(library.hr_arrow_unpack, held, pl.Series(dtype=_with_held_leaves(dtype))).cast(dtype)
    if isinstance(dtype, pl.Enum):
        return dtype.categories.cast(dtype).gather(held).alias(held.name)
    if isinstance(dtype, pl.Null):
        return pl.Series(held.name).clear(len(held))
    return (held.to_physical() if time_zone(dtype) else held).cast(dtype)


def held_literal(value: Any, dtype: pl.DataType) -> bytes:
    """A value that is not null, as hr_expr_literal takes it. A list may be a Series of its items."""
    if not is_encoded(dtype):
        return encode(value, dtype)
    try:
        column = value.implode().cast(dtype) if isinstance(value, pl.Series) else pl.Series([value], dtype=dtype)
    except (pl.exceptions.PolarsError, TypeError) as error:
        raise UnsupportedError(f"the literal {value!r} as {dtype} is not supported") from error
    held = as_held(column)
    return encode(held.item(), held.dtype)
