"""A function of rows that cannot be traced, but is pure: it is called once for each combination that it reads."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.api.types import is_scalar

from headrace._native import AggregateKind
from headrace.pandas._across_rows import aggregate
from headrace.pandas._codes import without_negative_zero
from headrace.pandas._columns import Column, as_text
from headrace.pandas._methods.distinct import spread_over
from headrace.pandas._relations import scan_of
from headrace.pandas._session import require
from headrace.pandas._tracing.elements import RowStandIn
from headrace.pandas._tracing.purity import FOR_REAL_VALUES, private_copy
from headrace.pandas._view import View

_FOR_REAL_ROWS = {name: each for name, each in FOR_REAL_VALUES.items() if name != ("builtins", "type")}


class _Row(RowStandIn):
    def __init__(self, values_of: Callable[[Any], list[Any]]) -> None:
        self._values_of, self._number = values_of, 0

    __len__ = RowStandIn._refuse

    def __getitem__(self, label: Any) -> Any:
        require(type(label) in (str, int), "a key is no plain label")
        return self._values_of(label)[self._number]


class _Combinations:
    """The distinct values of some columns, and the other columns' values in the first row of each."""

    def __init__(self, view: View, positions: list[int]) -> None:
        self._view, self._common = view, view.sample.iloc[0].dtype
        self.scan, self.keys = scan_of([as_text(view.source(at)) for at in positions or [0]])
        keys = list(map(without_negative_zero, self.keys)) if positions else []
        groups, keys, first = self.scan.group(keys, [aggregate(AggregateKind.MIN, self.scan.position)], ordered=True)
        self._firsts, *self.distinct = groups.run([*first, *keys])
        self.read = dict.fromkeys(positions)

    def results(self, function: Any) -> list[Any]:
        row, results = _Row(functools.cache(self._values_of)), []
        for row._number in range(self._firsts.rows):
            results.append(function(row))
        return results

    def _values_of(self, label: Any) -> list[Any]:
        """As the row's Series has them."""
        self.read[position := self._view.locate(label)] = None
        scan, (first,) = scan_of([self._firsts])
        rows, (value,) = scan.looking_up(first, [as_text(self._view.source(position))])
        values = Column(self._view.dtype(position), rows.run([value])[0].buffers()).values()
        return list(pd.Series(values, dtype=values.dtype, copy=False).astype(self._common)._values)


def of_each_combination(function: Any, view: View, extras: tuple[Any, ...]) -> Column:
    """The columns that it reads show only as it runs, so it runs again until it reads no more than were combined."""

    def call(row: Any) -> Any:
        return function(row, *extras)

    positions: list[int] = []
    with private_copy(call, _FOR_REAL_ROWS) as copy:
        while True:
            combinations = _Combinations(view, positions)
            results = combinations.results(copy)
            require(combinations.read and all(map(is_scalar, results)), "it reads no column, or gives no scalar")
            if len(combinations.read) == len(positions):
                break
            positions = list(combinations.read)
    return spread_over(combinations.scan, combinations.keys, combinations.distinct, pd.Series(results))[0]
