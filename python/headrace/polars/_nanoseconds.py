"""Views give times as Python's values, which end at microseconds. The rest is read from the text of the plan.

That text does not say which literal is which. They are told apart by their microseconds, and by what they are an
operand of: Polars compares a column of nanoseconds with a coarser time by adding 999 to it, or by not doing so.
"""

import collections
import datetime as dt
import functools
import re
from collections.abc import Callable
from typing import Any

import polars as pl

from headrace.polars._functions import decline
from headrace.polars._types import leaves, physical

# What is printed before an operand, by its function and its position.
PLACES = {
    **{
        (f"Operator.{name}", 1): f" {sign} "
        for name, sign in {"Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">=", "Eq": "==", "NotEq": "!="}.items()
    },
    ("BooleanFunction.IsBetween", 1): "is_between([",
    ("BooleanFunction.IsBetween", 2): "])",  # this one comes after
}
_IN_LIST = ""
_TIME = re.compile(
    r"( [<>]=? | [=!]= |is_between\(\[)?((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(?:\.(\d+))?(?:(?: [^] ]+)?(\]\)))?"
)

Table = dict[str, dict[str, set[int]]]  # the nanoseconds that are printed, by time and place


def _holds_nanoseconds(dtype: pl.DataType) -> bool:
    return any(isinstance(leaf, pl.Time) or getattr(leaf, "time_unit", None) == "ns" for leaf in leaves(dtype))


class Nanoseconds:
    """Of one plan. It is falsy until a literal has needed it."""

    def __init__(self, describe: Callable[[], str]) -> None:
        self._describe = describe

    def __bool__(self) -> bool:
        return "_text" in vars(self)

    @functools.cached_property
    def _text(self) -> str:
        if "…" not in (text := self._describe()):
            return text
        with pl.Config(fmt_table_cell_list_len=-1):
            return self._describe()

    @functools.cached_property
    def table(self) -> Table:
        table: Table = collections.defaultdict(lambda: collections.defaultdict(set))
        table["durations"][_IN_LIST] = {int(digits) for digits in re.findall(r"(\d+)ns\b", self._text)}
        for before, seconds, fraction, after in _TIME.findall(self._text):
            digits = fraction.ljust(9, "0")
            table[f"{seconds}.{digits[:6]}"][before or after].add(int(digits[6:]))
        return table

    @functools.cached_property
    def _has_any(self) -> bool:
        return any(any(found) for places in self.table.values() for found in places.values())

    def _of(self, value: dt.datetime | dt.time, place: str | None) -> int:
        plain = value.replace(tzinfo=None)
        places = self.table.get(plain.isoformat(timespec="microseconds").replace("T", " "), {})
        found = places.get(place) if place is not None else None
        found = found or set().union(*places.values())
        if len(found) != 1:
            decline("a literal with a fraction of a microsecond that Polars does not show")
        return next(iter(found))

    def exact(self, value: Any, dtype: pl.DataType, place: str | None) -> Any:
        """A view's value. Where it lacks nanoseconds, the number that is held instead."""
        if value is None or isinstance(dtype, pl.Duration) or not _holds_nanoseconds(dtype):
            return value
        if any(isinstance(leaf, pl.Duration) for leaf in leaves(dtype)) and self.table["durations"][_IN_LIST]:
            decline("a nested literal of durations with a fraction of a microsecond")
        if not self._has_any:
            return value
        if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Datetime | pl.Time):
            return [None if item is None else physical(item, dtype.inner) + self._of(item, _IN_LIST) for item in value]
        if dtype.is_nested():
            decline("a nested literal with a fraction of a microsecond")
        nanoseconds = self._of(value, place)
        return physical(value, dtype) + nanoseconds if nanoseconds else value
