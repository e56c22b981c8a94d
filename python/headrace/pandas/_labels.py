"""The row labels of a result, which become a pandas Index only when the host needs them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.core.internals import SingleBlockManager

from headrace.pandas._columns import Column

_PEEKED_ROWS = 32


class Level(NamedTuple):
    name: Hashable
    column: Column


class Labels:
    def __init__(self, build: Callable[[], Any], names: list[Hashable], levels: list[Level] | None = None) -> None:
        self.names = names
        self.levels = levels  # the index's values, if the device has them
        self._build: Callable[[], Any] | None = build
        self._index: Any = None
        self._lock = threading.Lock()

    def index(self) -> Any:
        """A view of its own, since an Index's name can be changed."""
        with self._lock:
            if self._build:
                self._index, self._build = self._build(), None
        return self._index.view()

    def flat(self) -> Level | None:
        """The values, if they and a name are all that there is to the index."""
        return None


class FlatLabels(Labels):
    def __init__(self, name: Hashable, column: Column) -> None:
        super().__init__(lambda: index_of(column, name), [name], [Level(name, column)])

    def flat(self) -> Level | None:
        return self.levels[0] if self.levels else None


class RowsOfRange(Labels):
    """Labels taken from a RangeIndex. pandas makes them a RangeIndex again if they are evenly spaced."""

    def __init__(self, origin: Any, column: Column) -> None:
        def build() -> Any:
            index = index_of(column, origin.name)
            ranged = origin._shallow_copy(index._data) if len(index) else origin[:0].take([])
            return ranged if isinstance(ranged, pd.RangeIndex) else index

        super().__init__(build, [origin.name], [Level(origin.name, column)])
        self._is_uneven: bool | None = None

    def flat(self) -> Level | None:
        assert self.levels
        level = self.levels[0]
        if self._is_uneven is None:
            steps = np.diff(level.column.slice(0, min(level.column.rows, _PEEKED_ROWS)).values())
            self._is_uneven = len(set(steps)) > 1
        return level if self._is_uneven else None


def index_of(column: Column, name: Hashable) -> Any:
    manager = SingleBlockManager(column.block().copy(deep=False), pd.RangeIndex(column.rows))
    series = pd.Series._from_mgr(manager, manager.axes)
    series._name = name
    return pd.Index(series, dtype=column.dtype, copy=False)
