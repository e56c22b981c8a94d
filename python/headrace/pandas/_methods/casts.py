"""`astype`. A value that pandas would refuse, or treat in a way of its own, leaves the call to it."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from headrace._errors import UnsupportedError
from headrace._native import CastMode
from headrace.pandas import _dtypes
from headrace.pandas._callers import passing_blame
from headrace.pandas._codes import codes_in, encoded, source_for
from headrace.pandas._columns import Column, HostColumn
from headrace.pandas._dispatch import BOTH, accelerates, rows_if
from headrace.pandas._dtypes import BOOL, FLOAT32, FLOAT64, INT64, TEXT, UINT32, Dtype
from headrace.pandas._labels import Item
from headrace.pandas._methods.distinct import by_distinct_values
from headrace.pandas._methods.elementwise import with_replaced
from headrace.pandas._methods.operators import ticks_in
from headrace.pandas._relations import Scan
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal, store
from headrace.pandas._view import View, assemble, dtypes_of, series_of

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


def as_text(number: Value) -> Value:
    """As Python prints it. The core starts on exponents later, and writes them with as few digits as it can."""
    if number.dtype.kind == "b":
        return literal("True", TEXT).where(number, "False").where(number.is_present())
    text = number.cast(TEXT)
    if number.dtype.kind != "f":
        return text
    size, once = number.call("abs"), literal(1, INT64)
    is_small = size.test("lt", 1e-4) & size.test("ne", 0)
    if _dtypes.plain(number.dtype) == FLOAT32:
        text = text.only_if(size.test("lt", 1e6), "releases of NumPy print a large float32 differently")
        is_small = size.cast(FLOAT64).test("lt", 1e-4) & size.test("ne", 0)
    small = text.where(is_small).call("regex_replace", r"0\.0000(\d)(\d+)$", "${1}.${2}e-5", once)
    small = small.call("regex_replace", r"0\.0000(\d)$", "${1}e-5", once).call(
        "regex_replace", r"^(-?)0\.0001$", "${1}1e-4", once
    )
    return small.call("regex_replace", r"e-(\d)$", "e-0${1}", once).where(is_small, text)


def convert(value: Value, dtype: Dtype) -> Value:
    source = value.dtype
    if _dtypes.is_number(source) and _dtypes.is_number(dtype):
        return _convert_number(value, dtype)
    if _dtypes.is_text(dtype) and (_dtypes.is_text(source) or (_dtypes.is_number(source) and source.kind in "iu")):
        return value.cast(dtype)
    if _dtypes.is_text(dtype) and _dtypes.is_number(source) and not _dtypes.is_masked(source):
        return as_text(value).named(dtype)
    if _dtypes.is_text(source):
        return _parse(value, dtype)
    if dtype == INT64 and (_dtypes.is_temporal(source) or _dtypes.is_period(source)):
        return store(value)[0].named(INT64)
    same_zone = str(getattr(source, "tz", None)) == str(getattr(dtype, "tz", None))
    same_kind = _dtypes.is_temporal(source) and _dtypes.is_temporal(dtype) and source.kind == dtype.kind
    require(same_kind and same_zone, f"{source} is not converted to {dtype}")
    return ticks_in(value, _dtypes.unit(dtype)).named(dtype)


def _as_categories(source: Item, dtype: Dtype) -> Column:
    """The dtype has no categories if they are to be found."""
    require(not _dtypes.is_categorical(source.dtype), "the categories change")
    if dtype.categories is not None:
        require(_dtypes.is_same(dtype.categories.dtype, source.dtype), "the categories are of another dtype")
        return Column(dtype, codes_in(source, source_for(dtype.categories)).buffers())
    codes, entries = encoded(source)
    return Column(pd.CategoricalDtype._from_fastpath(entries, dtype.ordered), codes.buffers())


def _converted(view: View, position: int, dtype: Dtype) -> Item:
    """For the conversions that need all of a column's values, or that only pandas knows."""
    if _dtypes.is_categorical(dtype):
        return _as_categories(view.source(position), dtype)
    column = View(series_of(view.source(position)))
    return View(by_distinct_values(column, lambda values: values.astype(dtype))).source()


@accelerates(BOTH, "astype")
@passing_blame
def _as_type(obj: Any, dtype: Any) -> Any:
    view, scan = View(obj), Scan()
    require(not isinstance(dtype, pd.Series), "the dtypes are a Series")
    like = view.sample.astype(dtype)
    targets = list(dtypes_of(like))
    for position in view.positions:
        is_asked = not (view.is_frame and isinstance(dtype, Mapping)) or view.columns[position] in dtype
        require(not (is_asked and is_object_dtype(targets[position])), "pandas may convert objects, as to np.str_")
    changed = {
        i: target for i, target in enumerate(targets) if not _dtypes.is_same(target, _dtypes.shown(view.dtype(i)))
    }
    if not changed:
        return with_replaced(view, like, {})
    require(all(map(_dtypes.is_supported, changed.values())), "a column would be of objects")
    is_free = (_shares_on_host(view, position, target) for position, target in changed.items())
    require(not all(is_free), "pandas only adds or drops a mask")
    columns, values = {}, {}
    for position, target in changed.items():
        source = view.dtype(position)
        if _dtypes.is_categorical(target):
            asked = dtype[view.columns[position] if view.is_frame else obj.name] if isinstance(dtype, dict) else dtype
            columns[position] = _converted(view, position, pd.api.types.pandas_dtype(asked))
        elif _dtypes.is_categorical(source) or (
            _dtypes.is_text(target) and source.kind in "mMO" and not _dtypes.is_text(source)
        ):
            columns[position] = _converted(view, position, target)
        else:
            values[position] = convert(scan.read(view.source(position)), target)
    columns |= dict(zip(values, scan.run(list(values.values())) if values else [], strict=True))
    return with_replaced(view, like, columns)


@accelerates(pd, "to_numeric", size=rows_if(pd.Series))
def _to_numeric(series: Any, errors: str = "raise", downcast: Any = None) -> Any:
    view = View(series)
    if downcast is None and _dtypes.is_number(view.dtype()):
        (copy := series.copy()).attrs = {}
        return copy
    if downcast is None and view.dtype() == TEXT and errors in ("raise", "coerce"):
        with contextlib.suppress(UnsupportedError):
            return _plain_numbers(view, coerces=errors == "coerce")
    return by_distinct_values(view, lambda values: pd.to_numeric(values, errors, downcast))


def _plain_numbers(view: View, *, coerces: bool) -> Any:
    """pandas parses up to 15 digits exactly. A text with none is no number, unless it names infinity."""
    scan = Scan()
    text = scan.read(view.source())
    is_short = text.call("len_bytes", dtype=UINT32).test("le", 15)
    is_plain = text.test("regex_contains", _PLAIN_NUMBER["f"]) & is_short
    is_no_number = ~text.test("regex_contains", "[0-9]|[Ii][Nn][Ff]") & literal(coerces, BOOL)
    text = text.where(is_plain).only_if(is_plain | is_no_number, "a text is not a plain number")
    (wholes,) = scan.counts([~text.test("contains", ".")])
    numbers = scan.run([text.cast(INT64 if wholes == view.rows else FLOAT64)])
    return assemble(pd.to_numeric(view.sample), numbers, view.same_rows())


def _shares_on_host(view: View, position: int, target: Dtype) -> bool:
    source = view.dtype(position)
    is_same = _dtypes.is_number(source) and _dtypes.is_number(target) and _dtypes.plain(source) == _dtypes.plain(target)
    return is_same and isinstance(view.source(position), HostColumn)
