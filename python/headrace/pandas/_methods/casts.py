"""`astype`. A value that pandas would refuse, or treat in a way of its own, leaves the call to it."""

from typing import Any

import numpy as np
import pandas as pd

from headrace._native import CastMode
from headrace.pandas import _dtypes
from headrace.pandas._columns import HostColumn
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._dtypes import FLOAT32, FLOAT64, INT64, TEXT, Dtype
from headrace.pandas._methods.elementwise import with_replaced
from headrace.pandas._methods.operators import ticks_in
from headrace.pandas._relations import Scan
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import View, dtypes_of

_PLAIN_NUMBER = {"i": r"^-?[0-9]+$", "f": r"^-?[0-9]{1,15}(\.[0-9]{1,15})?$"}


def _convert_number(value: Value, dtype: Dtype) -> Value:
    if not _dtypes.holds_missing(dtype):
        value = value.only_if(value.is_present(), "a value is missing")
    if dtype.kind == "b":
        require(not _dtypes.is_masked(dtype) or value.dtype.kind == "b", "pandas checks that each value is 0 or 1")
        return value.test("ne", 0).named(dtype)
    if dtype.kind == "f":
        result = value.cast(dtype)
        is_narrowed = _dtypes.plain(dtype) == FLOAT32 and value.dtype.kind == "f"
        return (
            result.only_if(result.test("is_finite") | value.test("is_infinite"), "it overflows")
            if is_narrowed
            else result
        )
    if value.dtype.kind != "f" and not _dtypes.is_masked(dtype):
        return value.cast(dtype)
    result = value.cast(dtype, CastMode.OR_NULL)
    fits = result.is_present() | value.is_missing()
    if _dtypes.is_masked(dtype):
        fits &= result.cast(value.dtype).test("eq", value)
    return result.only_if(fits, "a value does not fit")


def _parse(text: Value, dtype: Dtype) -> Value:
    require(isinstance(dtype, np.dtype) and dtype in (INT64, FLOAT64), f"text is not converted to {dtype}")
    number = text.cast(dtype, CastMode.OR_NULL)
    is_plain = text.test("regex_contains", _PLAIN_NUMBER[dtype.kind]) & number.is_present()
    return number.only_if(
        is_plain | (text.is_missing() & literal(dtype.kind == "f" and text.dtype == TEXT, is_plain.dtype)),
        "the text is not a plain number",
    )


def convert(value: Value, dtype: Dtype) -> Value:
    source = value.dtype
    if _dtypes.is_number(source) and _dtypes.is_number(dtype):
        return _convert_number(value, dtype)
    if _dtypes.is_text(dtype) and (_dtypes.is_text(source) or (_dtypes.is_number(source) and source.kind in "iu")):
        return value.cast(dtype)
    if _dtypes.is_text(source):
        return _parse(value, dtype)
    same_zone = str(getattr(source, "tz", None)) == str(getattr(dtype, "tz", None))
    same_kind = _dtypes.is_temporal(source) and _dtypes.is_temporal(dtype) and source.kind == dtype.kind
    require(same_kind and same_zone, f"{source} is not converted to {dtype}")
    return ticks_in(value, _dtypes.unit(dtype)).named(dtype)


@accelerates(BOTH, "astype")
def _as_type(obj: Any, dtype: Any) -> Any:
    view, scan = View(obj), Scan()
    wanted = dtype.values() if isinstance(dtype, dict) else [dtype]
    require(not isinstance(dtype, pd.Series) and all(map(_is_fixed, wanted)), "the dtype depends on the values")
    like = view.sample.astype(dtype)
    changed = {i: target for i, target in enumerate(dtypes_of(like)) if target != view.dtype(i)}
    require(changed and all(map(_dtypes.is_supported, changed.values())), "nothing is converted to a supported dtype")
    is_free = (_shares_on_host(view, position, target) for position, target in changed.items())
    require(not all(is_free), "pandas only adds or drops a mask")
    values = [convert(scan.read(view.source(position)), target) for position, target in changed.items()]
    return with_replaced(view, like, dict(zip(changed, scan.run(values), strict=True)))


def _shares_on_host(view: View, position: int, target: Dtype) -> bool:
    source = view.dtype(position)
    is_same = _dtypes.is_number(source) and _dtypes.is_number(target) and _dtypes.plain(source) == _dtypes.plain(target)
    return is_same and isinstance(view.source(position), HostColumn)


def _is_fixed(dtype: Any) -> bool:
    return not _dtypes.is_categorical(pd.api.types.pandas_dtype(dtype))
