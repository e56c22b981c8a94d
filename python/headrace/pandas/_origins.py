"""NumPy arrays that came from the device, which can use its own column again unless they have been written."""

import weakref
from typing import Any, NamedTuple

from headrace.pandas import _device
from headrace.pandas._columns import Column
from headrace.pandas._session import session


class _Origin(NamedTuple):
    array: "weakref.ref[Any]"
    hashes: Any
    column: Column


_origins: dict[int, _Origin] = {}


def _hashes(array: Any) -> Any:
    return array.dtype, array.strides, _device.hash_parts(array.ctypes.data, array.nbytes).tobytes()


def remember(array: Any, column: Column) -> Any:
    key = id(array)
    _origins[key] = _Origin(weakref.ref(array, lambda _, known=_origins: known.pop(key, None)), _hashes(array), column)  # type: ignore[misc]
    return array


def column_behind(array: Any) -> Column | None:
    origin = _origins.get(id(array))
    is_known = origin and session.min_rows <= len(array) and array.flags.c_contiguous
    return origin.column.copy() if origin and is_known and _hashes(array) == origin.hashes else None
