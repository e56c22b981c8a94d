"""Functions of each moving window's rows."""

from typing import Any

from headrace._native import AggregateKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import Span, aggregate, of_frames
from headrace.pandas._dtypes import FLOAT64
from headrace.pandas._session import require
from headrace.pandas._tracing.groups import GroupArray, GroupSeries
from headrace.pandas._tracing.library import FOR_GROUPS
from headrace.pandas._tracing.paths import Path, explore, merged
from headrace.pandas._tracing.purity import private_copy
from headrace.pandas._tracing.scalars import Scalar
from headrace.pandas._values import Value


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
        return _as_real(copy((GroupArray if raw else GroupSeries)(path, value)))

    with private_copy(function, FOR_GROUPS) as copy:
        outcomes = explore(run)
    return of_frames(merged(outcomes, lambda tests: [1] * len(tests)), span)
