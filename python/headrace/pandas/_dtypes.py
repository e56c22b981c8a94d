"""The pandas dtypes that the device can hold, and the arrays that each is made of."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.core.arrays import ArrowStringArray, DatetimeArray, PeriodArray, TimedeltaArray
from pandas.core.dtypes.dtypes import BaseMaskedDtype

from headrace._native import TypeId

Dtype = Any

BOOL, UINT8, INT32, INT64 = np.dtype(bool), np.dtype("uint8"), np.dtype("int32"), np.dtype("int64")
UINT32, UINT64, FLOAT32, FLOAT64 = np.dtype("uint32"), np.dtype("uint64"), np.dtype("float32"), np.dtype("float64")
OBJECT = np.dtype(object)
TEXT = pd.StringDtype("pyarrow", np.nan)
NOT_A_TIME = -(2**63)
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

CORE_UNITS = {"ms": 1, "us": 2, "ns": 3}
_CORE_TYPES = {np.dtype(kind.name.lower()): kind for kind in TypeId if TypeId.INT8 <= kind <= TypeId.FLOAT64}
_CORE_TYPES[BOOL] = TypeId.BOOLEAN
_PLAIN_KINDS = frozenset(map(type, _CORE_TYPES))


class Held(NamedTuple):
    """How the device stands in for a result of Python objects, which are made when it is downloaded."""

    dtype: Dtype
    to_objects: Callable[[Any], Any]  # from an array of that dtype
    detail: Any = None


def objects(held: Held) -> Dtype:
    """It equals NumPy's dtype for objects. Only results on the device have it."""
    return np.dtype(object, metadata={"held": held})


def held_as(dtype: Dtype) -> Held | None:
    return dtype.metadata.get("held") if isinstance(dtype, np.dtype) and dtype.metadata else None


def shown(dtype: Dtype) -> Dtype:
    return OBJECT if held_as(dtype) else dtype


def _dates_of(days: Any) -> Any:
    first = days.min(initial=days[0] if len(days) else 0)
    return np.arange(first, days.max(initial=first) + 1).astype("M8[D]").astype(object)[days - first]


DATES = objects(Held(INT32, _dates_of))  # none is missing, since pandas has several objects for that
TEXT_OBJECTS = objects(Held(TEXT, lambda text: text.to_numpy(object)))


def is_period(dtype: Dtype) -> bool:
    return isinstance(dtype, pd.PeriodDtype)


def is_text(dtype: Dtype) -> bool:
    return isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow"


def is_masked(dtype: Dtype) -> bool:
    return isinstance(dtype, BaseMaskedDtype)


def is_categorical(dtype: Dtype) -> bool:
    return isinstance(dtype, pd.CategoricalDtype)


def is_number(dtype: Dtype) -> bool:
    """Booleans count."""
    return is_masked(dtype) or (isinstance(dtype, np.dtype) and dtype in _CORE_TYPES)


def is_temporal(dtype: Dtype) -> bool:
    return isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and dtype.kind in "mM"


def is_supported(dtype: Dtype) -> bool:
    if is_masked(dtype):
        return not pd.get_option("future.distinguish_nan_and_na")
    is_time = is_temporal(dtype) or is_period(dtype) or dtype is DATES
    return is_number(dtype) or is_text(dtype) or is_time or is_categorical(dtype)


def is_same(dtype: Dtype, other: Dtype) -> bool:
    """Whether equal numbers on the device mean equal values. Unordered categories are equal in any order."""
    same = type(dtype) is type(other) and dtype == other and held_as(dtype) is held_as(other)
    return bool(same and (not is_categorical(dtype) or dtype.categories.identical(other.categories)))


def holds_missing(dtype: Dtype) -> bool:
    return not (isinstance(dtype, np.dtype) and dtype.kind in "biu")


def unit(dtype: Dtype) -> str:
    return str(np.datetime_data(dtype.base)[0])


def masked(dtype: Dtype) -> Dtype:
    return BaseMaskedDtype.from_numpy_dtype(plain(dtype))


def codes_for(entries: Any) -> Dtype:
    return pd.core.dtypes.cast.coerce_indexer_dtype(np.empty(0, np.intp), entries).dtype


def plain(dtype: Dtype) -> Dtype:
    """The NumPy dtype in which the device computes: ticks for times, and codes for categories. Text is itself."""
    if type(dtype) in _PLAIN_KINDS:  # most are, and each expression asks
        return dtype
    if is_masked(dtype):
        return dtype.numpy_dtype
    if is_categorical(dtype):
        return codes_for(dtype.categories)
    if held := held_as(dtype):
        return held.dtype
    return INT64 if is_temporal(dtype) or is_period(dtype) else dtype


def core_type(dtype: Dtype) -> TypeId:
    dtype = plain(dtype)
    return _CORE_TYPES[dtype] if type(dtype) in _PLAIN_KINDS or not is_text(dtype) else TypeId.STRING


def stored(dtype: Dtype) -> list[Dtype]:
    """The dtypes of the buffers that hold a column. Booleans are bytes there, as they are in NumPy."""
    first = plain(dtype)
    first = UINT8 if first.kind == "b" else first
    return [first, UINT8] if is_masked(dtype) else [first]


def arrays_of(values: Any) -> list[Any]:
    """The NumPy arrays that hold a pandas array, in the order of `stored`. Others, such as text, have none."""
    if isinstance(values, np.ndarray):
        return [values]
    if is_masked(values.dtype):
        return [values._data, values._mask]
    backing = getattr(values, "_ndarray", None)
    return [backing] if isinstance(backing, np.ndarray) else []


def from_arrays(dtype: Dtype, arrays: list[Any]) -> Any:
    """The reverse: a pandas array over the same memory."""
    first = arrays[0]
    if held := held_as(dtype):
        return held.to_objects(from_arrays(held.dtype, arrays))
    if is_period(dtype):
        return PeriodArray._simple_new(first, dtype=dtype)
    if is_text(dtype):
        return ArrowStringArray(first, dtype=dtype)
    if is_masked(dtype):
        return dtype.construct_array_type()(first.view(dtype.numpy_dtype), arrays[1].view(bool))
    if is_categorical(dtype):
        return pd.Categorical._simple_new(first, dtype)
    if is_temporal(dtype):
        kind = DatetimeArray if dtype.kind == "M" else TimedeltaArray
        return kind._simple_new(first.view(dtype.base), dtype=dtype)
    return first.view(dtype)


@functools.lru_cache(maxsize=256)
def _sample_text(dtype: Dtype) -> Any:
    return pd.array(["1"], dtype=dtype)


def sample(dtype: Dtype) -> Any:
    """One ordinary value, on which pandas can show the dtype and labels of a result, or raise."""
    if is_text(dtype):
        return _sample_text(dtype).copy()
    if held := held_as(dtype):
        return held.to_objects(sample(held.dtype))
    if is_categorical(dtype):
        return from_arrays(dtype, [np.full(1, min(len(dtype.categories) - 1, 0), plain(dtype))])
    return from_arrays(dtype, [np.ones(1, plain(dtype)), np.zeros(1, bool)])
