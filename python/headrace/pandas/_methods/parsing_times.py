"""`to_datetime` and `to_timedelta`."""

import re
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from headrace._errors import UnsupportedError
from headrace._native import AggregateKind, CastMode, Type, TypeId
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._callers import passing_blame
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import accelerates, rows_if
from headrace.pandas._dtypes import INT64
from headrace.pandas._methods.dates import PLAIN_FORMAT, YEARS_1900_TO_2099, per_second
from headrace.pandas._methods.distinct import by_distinct_values
from headrace.pandas._relations import Scan
from headrace.pandas._session import require
from headrace.pandas._values import Value
from headrace.pandas._view import View, assemble, require_flags, series_of

_MICROSECONDS = Type(TypeId.DATETIME, 2)
_PEEKED_ROWS = 1000


def _parsed(view: View, scan: Scan, given: str | None, options: dict[str, Any]) -> tuple[Value, Any]:
    """Only text that is exactly what the format would print is parsed here; pandas has its own leniencies."""
    text = scan.read(view.source())
    (first,) = scan.head(_PEEKED_ROWS).totals([aggregate(AggregateKind.FIRST, text, text.is_present())])
    require(isinstance(first, str), "with no text, pandas chooses another unit")
    is_iso = re.match(r"\d{4}[-/]", first)  # pandas warns where it has to guess that the day comes first
    layout = given or (guess_datetime_format(first) if is_iso or re.match(r"(0\d|1[0-2])/", first) else None)
    require(type(layout) is str, "there is no plain format")
    layout = re.sub("%z$", "Z", str(layout)) if first.endswith("Z") else str(layout)
    digits = len(first.rstrip("Z").rpartition(".")[2]) if "%f" in layout else 0
    require(
        digits in (0, 3, 6) and PLAIN_FORMAT.fullmatch(re.sub(r"(\.%f)?Z?$", "", layout)),
        "the format is not of plain numbers",
    )
    layout = layout.replace(".%f", f"%.{digits}f")
    like = pd.to_datetime(pd.Series([first], dtype=view.dtype(), name=view.obj.name), format=given, **options)
    require(_dtypes.is_temporal(like.dtype) and per_second(like.dtype) >= 10**digits, "the text is not a time")
    require(like.notna().all(), "the text is not a time")
    parsed = text.call("strptime_or_null", layout, Value("literal", None, detail=(_MICROSECONDS, None)))
    ticks = Value("cast", INT64, (parsed,), (Type(TypeId.INT64), CastMode.WRAPPING))
    ticks = ticks.only_if(
        parsed.call("strftime", layout).test("eq_missing", text), "the text does not follow the format"
    )
    earliest, latest = (seconds * 10**6 for seconds in YEARS_1900_TO_2099)
    ticks = ticks.within(earliest, latest, "a time is far")
    factor = per_second(like.dtype) / 10**6
    return ticks.call("multiply", int(factor)) if factor >= 1 else ticks.call("floor_divide", round(1 / factor)), like


def plainly_parsed(texts: Column, layout: str | None) -> Column:
    require(_dtypes.is_text(texts.dtype) and (layout is None or type(layout) is str), "the times are not text")
    scan = Scan()
    ticks, like = _parsed(View(series_of(texts)), scan, layout, {})
    return scan.run([ticks.named(like.dtype)])[0]


def _counted(view: View, scan: Scan, convert: Any) -> Any:
    """Whole numbers of a unit, whose length pandas shows on the sample."""
    like, zero = convert(view.sample), convert(view.sample * 0)
    require(
        view.dtype().kind == "i" and not _dtypes.is_masked(view.dtype()) and zero.astype(INT64).item() == 0,
        "the counts are not whole",
    )
    length = int(like.astype(INT64).item())
    count = scan.read(view.source()).cast(INT64).within(-(2**62) // length, 2**62 // length, "a time may overflow")
    if like.dtype.kind == "M":
        first, last = (seconds * per_second(like.dtype) // length for seconds in YEARS_1900_TO_2099)
        count = count.within(first, last, "a time is far")
    return assemble(like, scan.run([count.call("multiply", length).named(like.dtype)]), view.same_rows())


@accelerates(pd, "to_datetime", size=rows_if(pd.Series))
@passing_blame
def _to_datetime(series: Any, *, format: str | None = None, unit: str | None = None, **options: Any) -> Any:
    view, scan = View(series), Scan()
    require(options.keys() <= {"errors", "utc", "dayfirst", "yearfirst"}, "an argument is not supported")
    require_flags(options.get("utc", False))
    if unit is not None:
        return _counted(view, scan, lambda counts: pd.to_datetime(counts, format=format, unit=unit, **options))
    if view.dtype().kind == "M":
        like = pd.to_datetime(view.sample, format=format, **options)
        return assemble(like, scan.run([scan.read(view.source()).named(like.dtype)]), view.same_rows())
    try:
        require(_dtypes.is_text(view.dtype()) and options.keys() <= {"errors", "utc"}, "the values are not plain text")
        ticks, like = _parsed(view, scan, format, options)
        return assemble(like, scan.run([ticks.named(like.dtype)]), view.same_rows())
    except UnsupportedError:
        convert = passing_blame(lambda values: pd.to_datetime(values, format=format, **options))
        return by_distinct_values(view, convert)


@accelerates(pd, "to_timedelta", size=rows_if(pd.Series))
@passing_blame
def _to_timedelta(series: Any, unit: str | None = None, errors: str = "raise") -> Any:
    view = View(series)
    if view.dtype().kind == "i":
        return _counted(view, Scan(), lambda counts: pd.to_timedelta(counts, unit, errors))
    return by_distinct_values(view, lambda values: pd.to_timedelta(values, unit, errors))
