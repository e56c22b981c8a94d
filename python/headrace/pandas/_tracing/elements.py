"""Functions of each value of a Series, and of each row of a frame."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from headrace.pandas._columns import Column, Source
from headrace.pandas._dtypes import FLOAT32, FLOAT64, INT64, OBJECT
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._session import require
from headrace.pandas._tracing.paths import Path, explore, merged
from headrace.pandas._tracing.purity import private_copy
from headrace.pandas._tracing.scalars import FOR_SCALARS, Scalar, StandIn, is_traceable, unwrapped
from headrace.pandas._values import Value
from headrace.pandas._view import View

_SERIES_ATTRIBUTES = frozenset(dir(pd.Series))


def _in_python(value: Value) -> Value:
    """Python has one width of each kind of number."""
    is_narrow = value.dtype == FLOAT32 or (value.dtype.kind == "i" and is_traceable(value.dtype))
    return value.cast(FLOAT64 if value.dtype.kind == "f" else INT64) if is_narrow else value


def _applied(function: Any, scan: Scan, argument: Callable[[Path], Any], extras: tuple[Any, ...]) -> Column:
    def call(value: Any) -> Any:
        return function(value, *extras)

    with private_copy(call, FOR_SCALARS) as copy:
        outcomes = explore(lambda path: unwrapped(copy(argument(path))))
    return scan.run([merged(outcomes, scan.counts)])[0]


def of_each_value(function: Any, source: Source, extras: tuple[Any, ...] = ()) -> Column:
    scan, (value,) = scan_of([source])
    return _applied(function, scan, lambda path: Scalar(path, _in_python(value)), extras)


class RowStandIn(StandIn):
    def __getitem__(self, label: Any) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        require(name not in _SERIES_ATTRIBUTES, f"a row's {name} is not traced")
        return self[name]


class _Row(RowStandIn):
    def __init__(self, path: Path, read: Callable[[Any], Value], labels: Any) -> None:
        super().__init__(path)
        self._read, self._labels = read, labels

    def __getitem__(self, label: Any) -> Scalar:
        return Scalar(self._path, self._read(label))

    def __iter__(self) -> Iterator[Scalar]:
        return map(self.__getitem__, self._labels)


def of_each_row(function: Any, view: View, extras: tuple[Any, ...] = ()) -> Column:
    """A row has one dtype for all its values."""
    scan, common = Scan(), view.sample.iloc[0].dtype
    require(
        common in (OBJECT, INT64, FLOAT64) or all(each.dtype == common for each in view.sources), "the row is narrow"
    )

    def read(label: Any) -> Value:
        value = scan.read(view.source(view.locate(label)))
        return _in_python(value) if common == OBJECT else value.cast(common)

    return _applied(function, scan, lambda path: _Row(path, read, view.columns), extras)
