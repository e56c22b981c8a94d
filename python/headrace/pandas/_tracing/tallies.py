"""Stand-ins for a group's `mode`, `value_counts` and `unique`. Each has one number of its own, not rows."""

from typing import Any

from headrace._native import AggregateKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate, repeats
from headrace.pandas._codes import without_negative_zero
from headrace.pandas._dtypes import FLOAT64
from headrace.pandas._session import require
from headrace.pandas._tracing.paths import Path
from headrace.pandas._tracing.scalars import Indexer, Scalar, StandIn
from headrace.pandas._values import Value
from headrace.pandas._view import is_whole, require_flags


class _Tally(StandIn):
    """`value` is missing in the rows that are left out."""

    def __init__(self, path: Path, value: Value) -> None:
        super().__init__(path)
        self._value = without_negative_zero(value)
        counts = repeats(self._value)
        self._most = aggregate(AggregateKind.MAX, counts)
        self._is_commonest = counts.test("eq", self._most) & value.is_present()
        self._count = aggregate(AggregateKind.COUNT, value)

    def _top(self, value: Value, position: Any = 0) -> Scalar:
        require(is_whole(position) and position == 0, "a value after the first is chosen")
        self._path.expect(self._count.test("gt", 0), "every value is missing")
        return Scalar(self._path, value)

    @property
    def empty(self) -> Scalar:
        return Scalar(self._path, self._count.test("eq", 0))


class Modes(_Tally):
    """They are sorted."""

    def __getitem__(self, position: Any) -> Scalar:
        return self._top(aggregate(AggregateKind.MIN, self._value, self._is_commonest), position)

    def _length(self) -> Scalar:
        return Scalar(self._path, aggregate(AggregateKind.N_UNIQUE, self._value, self._is_commonest))

    @property
    def iloc(self) -> Indexer:
        return Indexer(self._path, self.__getitem__)

    iat = iloc

    @property
    def values(self) -> Indexer:
        require(not _dtypes.is_temporal(self._value.dtype), "the times would be NumPy's")
        return self.iloc


class Counts(_Tally):
    """The largest comes first, and ties are in the order of their first rows."""

    def __init__(self, path: Path, value: Value, *, normalize: bool = False) -> None:
        require_flags(normalize)
        super().__init__(path, value)
        share = self._most.cast(FLOAT64).call("divide", self._count.cast(FLOAT64))
        self._largest = share if normalize else self._most

    def max(self) -> Scalar:
        return self._top(self._largest)

    def idxmax(self) -> Scalar:
        return self.index[0]  # type: ignore[no-any-return]

    @property
    def index(self) -> Indexer:
        first = aggregate(AggregateKind.FIRST, self._value, self._is_commonest)
        return Indexer(self._path, lambda position: self._top(first, position))

    @property
    def iloc(self) -> Indexer:
        return Indexer(self._path, lambda position: self._top(self._largest, position))

    values = iat = iloc


class Distinct(StandIn):
    """The distinct values among `only` some rows, or all. A missing one counts."""

    def __init__(self, path: Path, value: Value, only: Value | None) -> None:
        super().__init__(path)
        self._count = aggregate(AggregateKind.N_UNIQUE, without_negative_zero(value), only)

    def _length(self) -> Scalar:
        return Scalar(self._path, self._count)
