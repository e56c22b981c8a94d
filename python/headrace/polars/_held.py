"""Turns Polars' columns into those that the core holds, and back. `_types` says how each dtype is held."""

from typing import Any, cast

import polars as pl

from headrace._contexts import Table
from headrace._errors import UnsupportedError
from headrace.polars._types import (
    core_type,
    encode,
    exported_names,
    fields_of,
    is_encoded,
    item_dtype,
    leaves,
    map_leaves,
    polars_dtype,
    time_zone,
    widened_dtype,
)

_ROWS_FOR_A_CATEGORY = 256  # Python lists a Categorical's categories one by one
_MOST_CATEGORIES = 1 << 16  # they go with each chunk


def is_held_as_it_is(dtype: pl.DataType) -> bool:
    return not (is_encoded(dtype) or isinstance(dtype, pl.Null) or time_zone(dtype))


def _with_held_leaves(dtype: pl.DataType) -> pl.DataType:
    return map_leaves(
        dtype, lambda leaf: pl.String() if isinstance(leaf, pl.Enum | pl.Categorical) else widened_dtype(leaf)
    )


def capsule_of(column: pl.Series) -> object:
    """Without its name, since a zero byte in that makes Polars 1 abort. A stream of structs is one of frames."""
    column = column.alias("")
    return (column.to_frame().to_struct() if isinstance(column.dtype, pl.Struct) else column).__arrow_c_stream__()


def _cast(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    try:
        return column.cast(dtype)
    except pl.exceptions.PolarsError as error:
        raise UnsupportedError("a 128-bit integer of more than 38 digits is not supported") from error


def as_held(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    core = core_type(dtype)
    if dtype.is_nested():
        return column if dtype == (held := _with_held_leaves(dtype)) else _cast(column, held)
    held = polars_dtype(core)
    if time_zone(dtype) or isinstance(dtype, pl.Enum):
        return column.to_physical().cast(held)
    return column if dtype == held else _cast(column, held)


def as_coded(column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Codes and the held values that they stand for, if it has few categories for its rows; or else held values."""
    dtype, entries = column.dtype, None
    most = min(len(column) // _ROWS_FOR_A_CATEGORY, _MOST_CATEGORIES)
    if isinstance(dtype, pl.Enum) and 0 < len(dtype.categories) <= most:
        entries = pl.int_range(len(dtype.categories), eager=True).cast(column.to_physical().dtype)
    elif isinstance(dtype, pl.Categorical) and core_type(dtype):
        last = cast("int | None", column.to_physical().max())
        if last is not None and last < most:
            entries = pl.Series([dtype.categories[code] or "" for code in range(last + 1)])
    return as_held(column) if entries is None else column.to_physical(), entries


def held_frame(batch: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    """The core reads what it is given as the types that it was promised."""
    columns = [batch.get_column(name) for name in schema]
    for index, (column, dtype) in enumerate(zip(columns, schema.values(), strict=True)):
        if column.dtype == pl.Null:
            columns[index] = column.cast(dtype)
        elif column.dtype != dtype:
            raise pl.exceptions.SchemaError(
                f"a source gave the column {column.name!r} as {column.dtype}, but declared {dtype}"
            )
    held = [as_held(column).alias(str(index)) for index, column in enumerate(columns)]  # Arrow cannot carry every name
    return pl.DataFrame(held) if held else pl.DataFrame(height=batch.height)


def _with_nulls(held: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """No cast gives the type Null."""
    if not any(isinstance(leaf, pl.Null) for leaf in leaves(dtype)):
        return held
    if isinstance(dtype, pl.Struct):
        fields = enumerate(fields_of(dtype).items())
        return held.struct.with_fields(_with_nulls(held.struct[at], field).alias(name) for at, (name, field) in fields)
    if dtype.is_nested():
        return held.list.eval(_with_nulls(pl.element(), item_dtype(dtype)))
    return pl.when(held).then(None)


def restored(held: pl.Series, dtype: pl.DataType) -> pl.Series:
    if (
        isinstance(dtype, pl.Array)
        and held.dtype == pl.List(dtype.inner)
        and len(held) > 0
        and not held.has_nulls()
        and not dtype.inner.is_nested()
    ):
        return pl.concat(
            (part.explode().reshape((-1, dtype.size)) for part in held.get_chunks()), rechunk=False
        )  # with no copy
    if dtype.is_nested():
        whole = _with_nulls(pl.first(), dtype).cast(dtype).alias(held.name)
        return (
            held
            if held.dtype == dtype
            else held.to_frame().lazy().select(whole).collect(engine="streaming").to_series()
        )
    if isinstance(dtype, pl.Enum):
        return dtype.categories.cast(dtype).gather(held).alias(held.name)
    if isinstance(dtype, pl.Null):
        return pl.Series(held.name).clear(len(held))
    return (held.to_physical() if time_zone(dtype) else held).cast(dtype)


def restored_frame(stream: Any, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    frame = pl.DataFrame(stream)
    for index, dtype in enumerate(schema.values()):
        if not is_held_as_it_is(dtype):
            frame.replace_column(index, restored(frame.to_series(index), dtype))
    return frame


def exported(table: Table, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    with table.drain(exported_names(schema)) as stream:
        return restored_frame(stream, schema)


def as_one_row(value: Any, dtype: pl.DataType) -> pl.Series:
    """A list may be a Series of its items."""
    try:
        return value.implode().cast(dtype) if isinstance(value, pl.Series) else pl.Series([value], dtype=dtype)
    except (pl.exceptions.PolarsError, TypeError) as error:
        raise UnsupportedError(f"the literal {value!r} as {dtype} is not supported") from error


def held_literal(value: Any, dtype: pl.DataType) -> bytes:
    """A flat value that is not null, as hr_expr_literal takes it."""
    if not is_encoded(dtype):
        return encode(value, dtype)
    held = as_held(as_one_row(value, dtype))
    return encode(held.item(), held.dtype)
