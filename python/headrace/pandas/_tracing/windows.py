"""Functions of each moving window's rows."""

from typing import Any

from headrace._native import AggregateKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import Span, aggregate, of_frames
from headrace.pandas._dtypes import FLOAT64
from headrace.pandas._session import require
from headrace.pandas._tracing.groups import FOR_GROUPS, GroupSeries
from headrace.pandas._tracing.paths import Path, explore, merged
from headrace.pandas._tracing.purity import private_copy
from headrace.pandas._tracing.scalars import Scalar, StandIn
from headrace.pandas._values import Value

_OF_ARRAYS = {"sum", "mean", "min", "max", "std", "var", "prod", "any", "all", "argmin", "argmax", "cumsum", "cumprod"}
_OF_ARRAYS |= {"size", "shape", "astype", "round"}


class _Array(GroupSeries):
    """NumPy's array, which has fewer methods than a Series and skips no missing value."""

    def __getattribute__(self, name: str) -> Any:
        require(name.startswith("_") or name in _OF_ARRAYS, f"an array's {name} is not traced")
        return super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if isinstance(key, StandIn) else self._end(key)

    def _aggregate(self, name: str, *args: Any, **options: Any) -> Scalar:
        require(options.keys() <= {"ddof"}, "an argument is not supported")
        if name in ("sum", "any", "all"):  # which take an empty array too
            self._expect_no_gap()
            return super()._aggregate(name, *args, **options)
        return self._complete()._aggregate(name, *args, **({"ddof": 0} if name in ("std", "var") else {}) | options)

    def _sequence(self, name: str, *args: Any, **kwargs: Any) -> GroupSeries:
        return self._with(self._complete()._sequence(name, *args, **kwargs)._value)

    def _place_of_extreme(self, name: str) -> Scalar:
        return self._complete()._place_of_extreme(name)


def _as_real(result: Any) -> Any:
    if isinstance(result, Scalar):
        require(_dtypes.is_number(result._value.dtype), "the function gives no number")
        return result._value.cast(FLOAT64)
    require(_scalars.is_number(result), "the function gives no number")
    return float(result)


def of_each_window(function: Any, value: Value, span: Span, least: int, *, raw: bool) -> Value:
    """Missing where a window has fewer than `least` values, since pandas does not call the function there."""
    is_called = aggregate(AggregateKind.COUNT, value).test("ge", least)

    def run(path: Path) -> Any:
        path.condition = is_called
        return _as_real(copy((_Array if raw else GroupSeries)(path, value)))

    with private_copy(function, FOR_GROUPS) as copy:
        outcomes = explore(run)
    return of_frames(merged(outcomes, lambda tests: [1] * len(tests)), span)
