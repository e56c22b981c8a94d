"""NumPy arrays that are made of columns: `to_numpy` of a frame, `np.where` and `np.select`."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from headrace.pandas import _device, _dtypes, _scalars, _withheld
from headrace.pandas._callers import blames_the_user, is_on_host, passing_blame
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import accelerates, rewrites, route, rows_of, withheld_rows
from headrace.pandas._dtypes import BOOL, INT64, TEXT, UINT32
from headrace.pandas._methods.operators import require_condition
from headrace.pandas._origins import remember
from headrace.pandas._relations import Scan, counting
from headrace.pandas._session import require, session
from headrace.pandas._values import Value, literal, steps
from headrace.pandas._view import View

_LONGEST_WORD = 64


@accelerates(pd.DataFrame, "to_numpy", "values", "__array__", size=withheld_rows)
def _as_matrix(name: str, frame: Any, /, dtype: Any = None, copy: Any = None) -> Any:
    """Several blocks make a new array, into which each column can be downloaded."""
    view = View(frame)
    require(len(view.sample._mgr.blocks) > 1 and (name != "__array__" or copy is None), "the array is the frame's own")
    require(
        all(isinstance(each.dtype, np.dtype) and _dtypes.is_number(each.dtype) for each in view.sources),
        "a column is not of numbers",
    )
    common = view.sample.to_numpy(dtype).dtype
    require(
        _dtypes.is_number(common) and all(np.can_cast(each.dtype, common, "same_kind") for each in view.sources),
        "the dtypes are mixed",
    )
    require(
        common.kind != "f"
        or dtype is None
        or common.itemsize == 8
        or all(each.dtype != np.float64 for each in view.sources),
        "a float may overflow",
    )
    matrix = _device.allocate((view.width, view.rows), common)
    for row, source in zip(matrix, view.sources, strict=True):
        scan = Scan()
        column = source if source.dtype == common else scan.run([scan.read(source).cast(common)])[0]
        column.buffers()[0].download(row)
    return matrix.T


rewrites(pd.Series, "values")(blames_the_user)


@accelerates(pd.Series, "to_numpy", "values", size=withheld_rows)
@passing_blame
def _without_labels(name: str, series: Any, /) -> Any:
    plain = _withheld.stand_in(series, _withheld.manager_of_values(series))
    return plain.values if name == "values" else plain.to_numpy()


def _words_as_array(words: list[str], choice: Column, dtype: Any) -> Any:
    """NumPy holds text as four bytes for each character, which the device writes in place of a gather on one core."""
    width = dtype.itemsize // 4
    cells, cell = counting(choice.rows * width)
    rows, (chosen,) = cells.looking_up(cell.call("floor_divide", width), [choice])
    characters = np.array(words, dtype).view(np.uint32)
    table = steps(np.arange(len(characters)), characters)
    place = chosen.cast(INT64).call("multiply", width).call("add", cell.call("modulo", width))
    return rows.run([place.call("step", table).cast(UINT32)])[0].values().view(dtype)


def _choose(conditions: list[Any], choices: list[Any], like: Any) -> Any:
    """The last choice is for rows that meet no condition."""
    first = next(each for each in conditions if type(each) is pd.Series)
    scan = Scan()

    def read(operand: Any) -> Value:
        source = View(pd.Series(operand, copy=False) if type(operand) is np.ndarray else operand).source()
        require(
            operand.shape == first.shape and isinstance(source.dtype, np.dtype), "an operand has another shape or kind"
        )
        return scan.read(source)

    def chosen(values: list[Value]) -> Value:
        result = values[-1]
        for test, value in reversed(list(zip(tests, values, strict=False))):
            result = value.where(test, result)
        return result

    tests = [require_condition(read(each)) for each in conditions]
    if like.dtype.kind == "U":
        is_plain = all(type(word) is str and len(word) <= _LONGEST_WORD and "\0" not in word for word in choices)
        require(is_plain and pd.Index(["a"]).dtype == TEXT, "the choices are not short words")
        numbers, words = (
            [literal(each, dtype) for each in listed]
            for listed, dtype in ((range(len(choices)), UINT32), (choices, TEXT))
        )
        choice, column = scan.run([chosen(numbers), chosen(words)])
        return remember(_words_as_array(choices, choice, like.dtype), column)
    require(_dtypes.is_number(like.dtype), f"the result would be of {like.dtype}")
    values = [
        _scalars.held_by(like.dtype, like.dtype.type(each)) if _scalars.is_number(each) else read(each).cast(like.dtype)
        for each in choices
    ]
    require(
        like.dtype == BOOL or all(_scalars.holds(like.dtype, each) for each in choices if type(each) is int),
        "a choice does not fit",
    )
    (column,) = scan.run([chosen(values)])
    return remember(column.copy().values(), column)


def _sample(operand: Any) -> Any:
    if type(operand) is pd.Series:
        return View(operand).sample
    return operand[:1] if type(operand) is np.ndarray and operand.ndim == 1 else operand


def _where(condition: Any, x: Any, y: Any, /) -> Any:
    return _choose([condition], [x, y], np.where(*map(_sample, (condition, x, y))))


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    like = np.select(list(map(_sample, condlist)), list(map(_sample, choicelist)), _sample(default))
    return _choose(list(condlist), [*choicelist, default], like)


class _Function:
    """Stands in for one of NumPy's, and is equal to it, since other libraries keep tables of those."""

    def __init__(self, original: Any, handler: Any) -> None:
        self.__wrapped__, self._handler = original, handler
        self.__doc__, self.__module__ = original.__doc__, original.__module__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        first = args[0] if args else None
        first = first[0] if type(first) is list and first else first
        if type(first) is pd.Series and rows_of(first) >= session.min_rows and not is_on_host(sys._getframe(1)):
            return route(f"numpy.{self.__name__}", sys._getframe(1), self.__wrapped__, self._handler, args, kwargs)
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return str(self.__name__)


rewrites(np, "where")(lambda original: _Function(original, _where))
rewrites(np, "select")(lambda original: _Function(original, _select))
