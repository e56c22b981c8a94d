"""The ways through a function, and the one expression that they make."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from headrace._errors import UnsupportedError
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._dtypes import BOOL
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, fold, literal

_MOST_DECISIONS, _MOST_PATHS = 24, 64

Counter = Callable[[list[Value]], list[int]]  # the rows in which each condition is true


class Path:
    """One run of a function. It makes the given decisions, and takes every later test to be true."""

    def __init__(self, decisions: list[bool]) -> None:
        self.decisions, self._made = decisions, 0
        self.condition: Value | None = None  # true where the function goes this way
        self.guards: list[tuple[Value, str]] = []

    def decide(self, test: Value) -> bool:
        require(self._made < _MOST_DECISIONS, "the function makes too many decisions")
        if self._made == len(self.decisions):
            self.decisions.append(True)
        outcome, self._made = self.decisions[self._made], self._made + 1
        test = test if outcome else ~test
        self.condition = self.condition & test if self.condition else test
        return outcome

    def expect(self, condition: Value, reason: str) -> None:
        """Where it is false, the function would raise, warn, or give what the device does not."""
        self.guards.append((condition | ~self.condition if self.condition else condition, reason))

    def confine(self, value: Value) -> Value:
        """Missing off this path, where no check of it should fail."""
        return value.where(self.condition) if self.condition else value


class Outcome(NamedTuple):
    condition: Value | None
    result: Any


class Outcomes(NamedTuple):
    every: list[Outcome]
    guards: list[tuple[Value, str]]

    def mapped(self, change: Callable[[Any], Any]) -> "Outcomes":
        return Outcomes([Outcome(condition, change(result)) for condition, result in self.every], self.guards)


def explore(run: Callable[[Path], Any]) -> Outcomes:
    """A path that cannot be traced does no harm unless a row takes it."""
    waiting, found = [list[bool]()], Outcomes([], [])
    for _ in range(_MOST_PATHS):
        path = Path(waiting.pop())
        given = len(path.decisions)
        try:
            result = run(path)
            found.every.append(Outcome(path.condition, result))
        except Exception as error:
            reason = str(error) if isinstance(error, UnsupportedError) else f"the function cannot be traced ({error})"
            require(path.condition, reason)
            path.expect(literal(False, BOOL), reason)
        found.guards.extend(path.guards)
        waiting += [[*path.decisions[:at], False] for at in range(given, len(path.decisions))]
        if not waiting:
            require(found.every, found.guards[-1][1] if found.guards else "")
            return found
    return decline("the function has too many branches")


def example_of(result: Any) -> Any:
    """A scalar of its type."""
    return pd.Series(_dtypes.sample(result.dtype)).iloc[0] if isinstance(result, Value) else result


def _dtype_of(results: list[Any]) -> Any:
    """As pandas infers it from what the function returns."""
    examples = list(map(example_of, results))
    return pd.Series(range(len(examples))).map(examples.__getitem__).dtype


def merged(outcomes: Outcomes, count: Counter) -> Value:
    """The results are Values or scalars. Only those that some row gets have a say in the dtype."""
    every = outcomes.every
    require(all(isinstance(each, Value) or pd.api.types.is_scalar(each) for _, each in every), "a result is no scalar")
    dtypes = [_dtype_of([result]) for _, result in every]
    may_lack_a_type = any(isinstance(each, Value) and not _dtypes.is_number(each.dtype) for _, each in every)
    if may_lack_a_type or any(dtype != dtypes[0] for dtype in dtypes):
        tests = [
            fold(
                "and",
                [test, *([] if _dtypes.is_number(each.dtype) and each.dtype.kind != "f" else [each.is_present()])],
            )
            if isinstance(each, Value)
            else test
            for condition, each in every
            for test in [condition or literal(True, BOOL)]
        ]
        every = [outcome for outcome, rows in zip(every, count(tests), strict=True) if rows]
        require(every, "every result is missing")
    dtype = _dtype_of([result for _, result in every])
    require(_dtypes.is_supported(dtype) and dtype is not _dtypes.DATES, "the results are Python objects")
    value = literal(None, dtype)
    for condition, result in every:
        result = result.cast(dtype) if isinstance(result, Value) else _scalars.held_by(dtype, result)
        value = result.where(condition, value) if condition else result
    if not _dtypes.holds_missing(dtype):
        value = value.only_if(value.is_present(), "a result is missing")
    for reason in dict.fromkeys(reason for _, reason in outcomes.guards):
        value = value.only_if(
            fold("and", (test.otherwise(True) for test, own in outcomes.guards if own == reason)), reason
        )
    return value
