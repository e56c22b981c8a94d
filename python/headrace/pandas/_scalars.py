"""Python values as literals, where pandas would store or compare them without changing a column's dtype."""

import datetime as dt
import math
from typing import Any

import numpy as np
import pandas as pd

from headrace.pandas import _dtypes
from headrace.pandas._dtypes import Dtype
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import is_flag, is_whole


def is_float(scalar: object) -> bool:
    return isinstance(scalar, float | np.float32)


def is_number(scalar: object) -> bool:
    return is_flag(scalar) or (is_whole(scalar) and not isinstance(scalar, np.timedelta64)) or is_float(scalar)


def is_missing_for(dtype: Dtype, scalar: Any) -> bool:
    if scalar is None or (is_float(scalar) and math.isnan(scalar)):
        return True
    if scalar is pd.NA:
        return _dtypes.is_masked(dtype) or _dtypes.is_text(dtype)
    return scalar is pd.NaT and _dtypes.is_temporal(dtype)


def as_time(dtype: Dtype, scalar: Any) -> Any:
    """A Timestamp or Timedelta that can be compared with the dtype."""
    if dtype.kind == "m":
        require(isinstance(scalar, str | dt.timedelta | np.timedelta64), f"{scalar!r} is not a duration")
        time = pd.Timedelta(scalar)
    else:
        require(isinstance(scalar, str | dt.datetime | np.datetime64), f"{scalar!r} is not a time")
        zone = getattr(dtype, "tz", None)
        time = pd.Timestamp(scalar, tz=zone) if isinstance(scalar, str) and zone else pd.Timestamp(scalar)
        require((time.tz is None) == (zone is None), "only one side has a time zone")
    require(time is not pd.NaT, "the time is missing")
    return time


def holds(dtype: Dtype, number: Any) -> bool:
    """Whether it is within the range of a NumPy dtype."""
    return dtype.kind not in "iu" or bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


def _plain_number(dtype: Dtype, scalar: Any) -> Any:
    require(is_number(scalar) and is_flag(scalar) == (dtype.kind == "b"), f"{dtype} does not hold {scalar!r}")
    number = scalar.item() if isinstance(scalar, np.generic) else scalar
    require(holds(dtype, number), f"{dtype} does not hold {scalar!r}")
    with np.errstate(all="ignore"):
        held = dtype.type(number).item()
    require(held == number, f"{dtype} does not hold {scalar!r}")
    return held


def plain_value(dtype: Dtype, scalar: Any) -> Any:
    """What the device holds for the scalar in a column of the dtype. None stands for a missing value."""
    if is_missing_for(dtype, scalar):
        return None
    if _dtypes.is_number(dtype):
        return _plain_number(_dtypes.plain(dtype), scalar)
    if _dtypes.is_temporal(dtype):
        return as_time(dtype, scalar).as_unit(_dtypes.unit(dtype), round_ok=False)._value
    if _dtypes.is_period(dtype) and (type(scalar) is str or (type(scalar) is pd.Period and scalar.freq == dtype.freq)):
        return pd.Period(scalar, dtype.freq).ordinal
    if dtype is _dtypes.DATES and type(scalar) is dt.date:
        return (scalar - dt.date(1970, 1, 1)).days
    if _dtypes.is_categorical(dtype) and (type(scalar) is str or is_whole(scalar)):
        code = dtype.categories.get_loc(scalar) if scalar in dtype.categories else None
        require(isinstance(code, int), f"{scalar!r} is not a category")
        return code
    if not (_dtypes.is_text(dtype) and isinstance(scalar, str)):
        decline(f"{dtype} does not hold a {type(scalar).__name__}")
    return scalar


def held_by(dtype: Dtype, scalar: Any) -> Value:
    return literal(plain_value(dtype, scalar), dtype)
