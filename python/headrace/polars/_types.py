"""Polars' dtypes and Python's values, as the core holds them.

A Datetime with a time zone is held as its UTC instant, and a Null column as Booleans that are all null. An Enum is held
as its codes, a Categorical as its text, an Array as a List, and a Map as the List of its entries. Float16 is held as
Float32, and a 128-bit integer as a Decimal.
"""

import ctypes
import datetime as dt
import decimal
import functools
import struct
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from headrace._errors import UnsupportedError
from headrace._native import Type, TypeId, array, check, library
from headrace.polars._versions import MAP

Schema = dict[str, pl.DataType]

INDEX = pl.Series(dtype=pl.get_index_type()).dtype  # of counts and row numbers

# Each plain type's id, and the struct format of its values.
_PLAIN: dict[type[pl.DataType], tuple[TypeId, str]] = {
    pl.Boolean: (TypeId.BOOLEAN, "<?"),
    pl.Int8: (TypeId.INT8, "<b"),
    pl.Int16: (TypeId.INT16, "<h"),
    pl.Int32: (TypeId.INT32, "<i"),
    pl.Int64: (TypeId.INT64, "<q"),
    pl.UInt8: (TypeId.UINT8, "<B"),
    pl.UInt16: (TypeId.UINT16, "<H"),
    pl.UInt32: (TypeId.UINT32, "<I"),
    pl.UInt64: (TypeId.UINT64, "<Q"),
    pl.Float32: (TypeId.FLOAT32, "<f"),
    pl.Float64: (TypeId.FLOAT64, "<d"),
    pl.String: (TypeId.STRING, ""),
    pl.Binary: (TypeId.BINARY, ""),
    pl.Date: (TypeId.DATE, "<i"),
    pl.Time: (TypeId.TIME, "<q"),
}
_PLAIN_TYPES = {kind: Type(type_id) for kind, (type_id, _) in _PLAIN.items()} | {pl.Null: Type(TypeId.BOOLEAN)}
_PLAIN_DTYPES = {int(type_id): kind() for kind, (type_id, _) in _PLAIN.items()}
_NESTED = (pl.List, pl.Array, pl.Struct, MAP)
_WIDENED: dict[type[pl.DataType], pl.DataType] = {pl.Float16: pl.Float32()}
_WIDENED |= dict.fromkeys((pl.Int128, pl.UInt128), pl.Decimal(38, 0))
_ENCODED = {*_NESTED, *_WIDENED, pl.Enum, pl.Categorical}
_UNITS: tuple[Any, ...] = (None, "ms", "us", "ns")
_NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = dt.datetime(1970, 1, 1)
_EXACT = decimal.Context(prec=100)


def core_type(dtype: pl.DataType) -> Type:
    plain = _PLAIN_TYPES.get(type(dtype))
    if plain is not None:
        return plain
    if isinstance(dtype, pl.Decimal):
        return Type(TypeId.DECIMAL, 0, dtype.precision or 38, dtype.scale)
    if isinstance(dtype, pl.Datetime):
        return Type(TypeId.DATETIME, _UNITS.index(dtype.time_unit))
    if isinstance(dtype, pl.Duration):
        return Type(TypeId.DURATION, _UNITS.index(dtype.time_unit))
    if is_widened(dtype):
        return core_type(widened_dtype(dtype))
    if isinstance(dtype, pl.Enum):
        return core_type(pl.Series(dtype=dtype).to_physical().dtype)
    if isinstance(dtype, pl.Categorical) and dtype.categories.physical() == pl.UInt32:  # narrower ones can run out
        return Type(TypeId.STRING)
    if isinstance(dtype, _NESTED):
        return _nested_type(dtype)
    raise UnsupportedError(f"the type {dtype} is not supported")


def _nested_type(dtype: pl.DataType) -> Type:
    children = [core_type(pl.String() if isinstance(child, pl.Enum) else child) for child in children_of(dtype)]
    kind, made = TypeId.STRUCT_TYPE if isinstance(dtype, pl.Struct) else TypeId.LIST_TYPE, Type()
    check(library.hr_type_nested, kind, array(Type, children), len(children), ctypes.byref(made))
    return made


def is_encoded(dtype: pl.DataType) -> bool:
    """Whether the core's functions for the type that it is held as would be wrong for it."""
    return type(dtype) in _ENCODED


def is_widened(dtype: pl.DataType) -> bool:
    return type(dtype) in _WIDENED


def widened_dtype(dtype: pl.DataType) -> pl.DataType:
    return _WIDENED.get(type(dtype), dtype)


def _instance(dtype: Any) -> pl.DataType:
    return dtype() if isinstance(dtype, type) else dtype  # type: ignore[no-any-return]


def item_dtype(dtype: pl.DataType) -> pl.DataType:
    if isinstance(dtype, MAP):
        return pl.Struct({"key": dtype.key, "value": dtype.value})
    if not isinstance(dtype, pl.List | pl.Array) or getattr(dtype, "size", None) == 0:  # Polars cannot import those
        raise UnsupportedError(f"taking {dtype} for a list is not supported")
    return _instance(dtype.inner)


def fields_of(dtype: pl.DataType) -> dict[str, pl.DataType]:
    if not isinstance(dtype, pl.Struct) or not dtype.fields:
        raise UnsupportedError(f"taking {dtype} for a struct with fields is not supported")
    if any("\0" in field.name for field in dtype.fields):  # Arrow cannot carry it
        raise UnsupportedError("a zero byte in the name of a struct's field is not supported")
    return {field.name: _instance(field.dtype) for field in dtype.fields}


def children_of(dtype: pl.DataType) -> list[pl.DataType]:
    if isinstance(dtype, pl.Struct):
        return list(fields_of(dtype).values())
    return [item_dtype(dtype)] if isinstance(dtype, _NESTED) else []


def parts(dtype: pl.DataType) -> list[pl.DataType]:
    """Itself and all that it holds, depth first."""
    return [dtype, *(part for child in children_of(dtype) for part in parts(child))]


def leaves(dtype: pl.DataType) -> list[pl.DataType]:
    return [part for part in parts(dtype) if not isinstance(part, _NESTED)]


def map_leaves(dtype: pl.DataType, change: Callable[[pl.DataType], pl.DataType]) -> pl.DataType:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: map_leaves(field, change) for name, field in fields_of(dtype).items()})
    if not isinstance(dtype, _NESTED):
        return change(dtype)
    inner = map_leaves(item_dtype(dtype), change)
    if isinstance(dtype, MAP):
        return MAP(*children_of(inner))  # type: ignore[no-any-return]
    return pl.Array(inner, dtype.size) if isinstance(dtype, pl.Array) else pl.List(inner)


def exported_names(schema: dict[str, pl.DataType]) -> Iterator[str]:
    """As hr_table_export takes them."""
    for name, dtype in schema.items():
        yield name
        while isinstance(dtype, _NESTED) and not isinstance(dtype, pl.Struct):
            dtype = item_dtype(dtype)
        if isinstance(dtype, pl.Struct):
            yield from exported_names(fields_of(dtype))


def polars_dtype(core: Type) -> pl.DataType:
    return _PLAIN_DTYPES.get(core.id) or _parametric_dtype(core.id, core.unit, core.precision, core.scale)


@functools.cache
def _parametric_dtype(type_id: int, unit: int, precision: int, scale: int) -> pl.DataType:
    if type_id == TypeId.DECIMAL:
        return pl.Decimal(precision, scale)
    return pl.Datetime(_UNITS[unit]) if type_id == TypeId.DATETIME else pl.Duration(_UNITS[unit])


def time_zone(dtype: pl.DataType) -> str | None:
    return dtype.time_zone if isinstance(dtype, pl.Datetime) else None


def physical(value: Any, dtype: pl.DataType) -> Any:
    """The number that stands for a temporal or decimal value. An int given for a temporal type is that number."""
    if isinstance(dtype, pl.Decimal):
        return int(decimal.Decimal(value).scaleb(dtype.scale, _EXACT).to_integral_value(context=_EXACT))
    if isinstance(value, dt.datetime):
        value = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())
    elif isinstance(value, dt.date):
        value = value - _EPOCH.date()
    elif isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value, tzinfo=None) - _EPOCH
    if not isinstance(value, dt.timedelta):
        return value
    if isinstance(dtype, pl.Date):
        return value.days
    return value // dt.timedelta(microseconds=1) * 1000 // _NANOSECONDS[getattr(dtype, "time_unit", "ns")]


def encode(value: Any, dtype: pl.DataType) -> bytes:
    """A value that is not null, as hr_expr_literal takes it."""
    if isinstance(value, str | bytes) and isinstance(dtype, pl.String | pl.Binary):
        return value.encode() if isinstance(value, str) else value
    try:
        number = physical(value, dtype)
        if isinstance(dtype, pl.Decimal):
            return int(number).to_bytes(16, "little", signed=True)
        return struct.pack(_PLAIN[type(dtype)][1] if type(dtype) in _PLAIN else "<q", number)
    except (struct.error, ArithmeticError, TypeError, ValueError) as error:
        raise UnsupportedError(f"the literal {value!r} as {dtype} is not supported") from error
