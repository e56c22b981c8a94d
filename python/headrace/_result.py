"""What `query.execute(engine=engine)` gives."""

import ctypes
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from headrace import _capsules
from headrace._arrays import Array, table_of
from headrace._contexts import CoreContext
from headrace._native import array, check, library
from headrace.polars._kept import Kept, OnDevice
from headrace.polars._types import core_type, exported_names, is_widened, leaves, polars_dtype, time_zone

_HEAD_ROWS = 5


def _is_plain_number(dtype: pl.DataType) -> bool:
    return (dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean) and not is_widened(dtype)


def _texts(texts: list[str | None]) -> Any:
    return array(ctypes.c_char_p, [None if text is None else text.encode() for text in texts])


class Result:
    """A query's rows, which stay on the device or on a cluster's workers until the last reference to them goes."""

    def __init__(self, rows: Kept, open_device: Callable[[], CoreContext]) -> None:
        self._rows, self._open_device = rows, open_device

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self._rows.schema)

    @property
    def n_rows_total(self) -> int:
        return self._rows.height

    @property
    def head(self) -> pl.DataFrame:
        """The first five rows, on the host."""
        return self._rows.collect(_HEAD_ROWS)

    def lazy(self) -> pl.LazyFrame:
        """Headrace reads the rows where they are. Polars' own engines download those that they need."""
        return self._rows.lazy()

    def __repr__(self) -> str:
        return f"headrace.Result of {self.n_rows_total} rows; head:\n{self.head}"

    def _repr_html_(self) -> str:
        return f"<p>headrace.Result of {self.n_rows_total} rows; head:</p>{self.head._repr_html_()}"

    def __getitem__(self, name: str) -> Array:
        """A column of Booleans, integers or floats that has no nulls."""
        if not isinstance(name, str):
            raise TypeError(f"a result is indexed by the name of a column, not by {name!r}")
        if name not in self._rows.schema:
            raise pl.exceptions.ColumnNotFoundError(f"{name!r} is not among the columns {list(self._rows.schema)}")
        if not _is_plain_number(dtype := self._rows.schema[name]):
            raise TypeError(f"the column {name!r} is {dtype}, which DLPack lacks; cast it to an integer or a float")
        rows = self._rows.only([name]).on_device(self._open_device)
        return Array(rows.context.device, rows.table, {list(rows.schema).index(name): name}, core_type(dtype), False)

    def to_matrix(self, dtype: Any = pl.Float64) -> Array:
        """All columns as one array of two dimensions, whose rows lie end to end. Nulls are NaN among floats."""
        if not _is_plain_number(dtype := pl.Series(dtype=dtype).dtype):
            raise TypeError(f"a matrix is of Booleans, integers, or floats of 32 or 64 bits, not of {dtype}")
        casts = {}
        for name, own in self._rows.schema.items():
            if not (own.is_numeric() or own in (pl.Boolean, pl.Null)):
                raise TypeError(f"the column {name!r} is {own}, and a matrix takes numbers; drop it, or cast it")
            if own != dtype and not (dtype.is_float() and _is_plain_number(own)):
                casts[name] = dtype
        rows = self._rows.on_device(self._open_device).cast(casts)
        return Array(rows.context.device, rows.table, dict(enumerate(rows.schema)), core_type(dtype), True)

    def _to_arrow(self, function: Any, options: dict[str, object], *names: bytes) -> tuple[object, ...]:
        if given := [name for name, value in options.items() if value is not None]:
            raise NotImplementedError(f"the options {given} are not supported")
        enums = {name: pl.String() for name, dtype in self._rows.schema.items() if isinstance(dtype, pl.Enum)}
        rows: OnDevice = self._rows.on_device(self._open_device).cast(dict(enums))
        flat = [leaf for dtype in rows.schema.values() for leaf in leaves(dtype)]
        zones = [time_zone(leaf) or None for leaf in flat if isinstance(leaf, pl.Datetime)]
        capsules, addresses = zip(*map(_capsules.for_arrow_struct, names), strict=True)
        check(function, rows.table, _texts([*exported_names(rows.schema)]), _texts(zones), *addresses)
        return capsules

    def __arrow_c_device_array__(self, requested_schema: object = None, **options: object) -> tuple[object, ...]:
        return self._to_arrow(library.hr_table_to_device_array, options, b"arrow_schema", b"arrow_device_array")

    def __arrow_c_device_stream__(self, requested_schema: object = None, **options: object) -> object:
        return self._to_arrow(library.hr_table_to_device_stream, options, b"arrow_device_array_stream")[0]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """On the host."""
        return self._rows.collect().__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        from polars.lazyframe.query_result import SingleNodeQueryResult

        return SingleNodeQueryResult, (self._rows.collect(),)


def from_arrays(arrays: Mapping[str, object], open_device: Callable[[], CoreContext]) -> Result:
    if not isinstance(arrays, Mapping) or not all(isinstance(name, str) and "\0" not in name for name in arrays):
        raise TypeError("from_dlpack takes a dict from the columns' names to their arrays")
    table = table_of(context := open_device(), list(arrays), list(arrays.values()))
    schema = {name: polars_dtype(library.hr_table_column_type(table, place)) for place, name in enumerate(arrays)}
    return Result(OnDevice(context, table, schema), open_device)
