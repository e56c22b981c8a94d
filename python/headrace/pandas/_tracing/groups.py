"""Stand-ins for the Series and the frame of one group."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from headrace._native import AggregateKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import aggregate, position_in_group
from headrace.pandas._dispatch import require_accepts
from headrace.pandas._dtypes import BOOL, FLOAT64, INT64, TEXT, UINT64
from headrace.pandas._methods.aggregates import (
    COUNTS,
    SHAPES,
    SPREADS,
    as_dtype,
    check_options,
    place_of_extreme,
    recipe,
)
from headrace.pandas._methods.casts import convert
from headrace.pandas._methods.correlation import moment
from headrace.pandas._methods.elementwise import clip, is_among, rounded
from headrace.pandas._methods.operators import apply_operator, apply_unary, require_condition
from headrace.pandas._methods.sequences import SEQUENCES
from headrace.pandas._methods.ufuncs import OPERATORS, apply_ufunc
from headrace.pandas._methods.window_statistics import STATISTICS, statistic_of
from headrace.pandas._session import require
from headrace.pandas._tracing import scalars
from headrace.pandas._tracing.paths import Path
from headrace.pandas._tracing.scalars import Indexer, Scalar, StandIn, is_traceable, with_operators
from headrace.pandas._tracing.tallies import Counts, Distinct, Modes
from headrace.pandas._values import Value, binary, fold, literal
from headrace.pandas._view import is_whole

AGGREGATES = {*COUNTS, *SPREADS, *SHAPES, "sum", "mean", "median", "quantile", "min", "max", "any", "all"} - {"size"}
_OF_ARRAYS = {"sum", "mean", "min", "max", "std", "var", "prod", "any", "all", "argmin", "argmax", "cumsum", "cumprod"}
_OF_ARRAYS |= {"size", "shape", "astype", "round"}
_FRAME_ATTRIBUTES = frozenset(dir(pd.DataFrame))


class GroupRows(StandIn):
    """Those of the group, or `only` some."""

    def __init__(self, path: Path, only: Value | None) -> None:
        super().__init__(path)
        self._only = only

    def _length(self) -> Scalar:
        return Scalar(self._path, aggregate(AggregateKind.LEN, None, self._only))

    def _chosen(self, mask: Any) -> Value:
        require(isinstance(mask, GroupSeries) and mask._only is self._only, "the rows are not chosen by a mask")
        chosen = require_condition(mask._value)
        return chosen & self._only if self._only else chosen


@with_operators
class GroupSeries(GroupRows):
    def __init__(self, path: Path, value: Value, only: Value | None = None) -> None:
        require(is_traceable(value.dtype), f"a function of {value.dtype} is not traced")
        super().__init__(path, only)
        self._value = value

    def _with(self, value: Value) -> "GroupSeries":
        return type(self)(self._path, value, self._only)

    def _sample(self) -> Any:
        return pd.Series(_dtypes.sample(self._value.dtype))

    def _shown(self) -> Value:
        return self._value.where(self._only) if self._only else self._value

    def _all_rows(self) -> Value:
        require(self._only is None, "a sequence skips rows")
        return self._value

    def _expect_no_gap(self) -> None:
        present = aggregate(AggregateKind.COUNT, self._shown())
        self._path.expect(present.test("eq", self._length()._value), "a value is missing")

    def _complete(self) -> "GroupSeries":
        """For what does not skip missing values."""
        self._path.expect(self._length()._value.test("gt", 0), "no row is chosen")
        self._expect_no_gap()
        return GroupSeries(self._path, self._value, self._only)

    def _paired(self, other: Any) -> Any:
        """An array gives each row the value at its position."""
        if type(other) is not np.ndarray or other.ndim != 1:
            return other
        require(other.dtype in (INT64, FLOAT64) and np.isfinite(other).all(), "the array is not of plain numbers")
        self._all_rows()
        self._path.expect(self._length()._value.test("eq", len(other)), "the lengths differ")
        start, size = position_in_group().call("multiply", other.itemsize), literal(other.itemsize, UINT64)
        item = binary(other.tobytes()).call("slice_bytes", start, size)
        return self._with(
            item.call("reinterpret_bytes", literal(True, BOOL), literal(None, other.dtype), dtype=other.dtype)
        )

    def _operand(self, other: Any) -> Any:
        """pandas gives a scalar the Series' type where it can."""
        if isinstance(other, GroupSeries):
            require(other._only is self._only, "the rows differ")
            return other._value
        if not isinstance(other, Scalar):
            return other[()] if type(other) is np.ndarray else other
        value, own = other._value, self._value.dtype
        return as_dtype(value, own) if value.dtype.kind == own.kind == "i" else value

    def _of_dtype(self, other: Any) -> Value:
        operand, dtype = self._operand(other), self._value.dtype
        if not isinstance(operand, Value):
            require(operand is not None and (operand == operand or dtype.kind == "f"), "the dtype may change")
            return _scalars.held_by(dtype, operand)
        require(operand.dtype == dtype or (dtype.kind, operand.dtype.kind) == ("f", "i"), "the dtype may change")
        return operand.cast(dtype)

    def _operate(self, name: str, left: Any, right: Any) -> "GroupSeries":
        sides = [self._paired(side) for side in (left, right)]
        return self._made_of(sides, apply_operator(name, *map(self._operand, sides)))

    def _made_of(self, operands: Sequence[Any], value: Value) -> "GroupSeries":
        """A Series if one of them is."""
        return next((each for each in operands if type(each) is GroupSeries), self)._with(value)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> "GroupSeries":
        require(method == "__call__", f"{ufunc.__name__}.{method} is not traced")
        if ufunc in OPERATORS:
            return self._operate(OPERATORS[ufunc], *inputs)
        operands = [each._shown() if each is self else self._operand(each) for each in inputs]
        return self._made_of(inputs, apply_ufunc(ufunc, *operands))

    def __neg__(self) -> "GroupSeries":
        return self._with(apply_unary("neg", self._value))

    def __invert__(self) -> "GroupSeries":
        return self._with(apply_unary("invert", self._value))

    def abs(self) -> "GroupSeries":
        return self._with(apply_unary("abs", self._value))

    __abs__ = abs

    def __getitem__(self, mask: Any) -> "GroupSeries":
        return type(self)(self._path, self._value, self._chosen(mask))

    def __getattr__(self, name: str) -> Any:
        if name in AGGREGATES:
            return functools.partial(self._aggregate, name)
        if name in ("argmin", "argmax"):
            return functools.partial(self._place_of_extreme, name)
        if name in SEQUENCES:
            return functools.partial(self._sequence, name)
        if name in ("rolling", "expanding", "ewm"):
            return lambda *args, **kwargs: _Windows(self, getattr(self._sample(), name)(*args, **kwargs))
        if (operation := {"div": "truediv"}.get(name, name)) in (*scalars.ARITHMETIC, *scalars.COMPARISONS):
            return functools.partial(self._operate, operation, self)
        raise AttributeError(name)

    def _scalar(self, value: Value) -> Scalar:
        if not _dtypes.holds_missing(value.dtype):
            self._path.expect(value.is_present(), "no row is chosen")
        return Scalar(self._path, value)

    def _aggregate(self, name: str, *args: Any, **options: Any) -> Scalar:
        require(not args or (name == "quantile" and len(args) == 1), "an argument has no keyword")
        options |= {"q": args[0]} if args else {}
        own = check_options(name, options)
        require(self._only is None or own.get("dropna", True), "missing values are counted")
        result = recipe(name, self._shown(), in_groups=False, **own).value
        if name == "median":
            self._path.expect(result.is_present(), "NumPy warns of the median of nothing")
        return self._scalar(as_dtype(result, pd.Series([getattr(self._sample(), name)(**options)]).dtype))

    def _place_of_extreme(self, name: str) -> Scalar:
        value, position = self._all_rows(), position_in_group()
        self._path.expect(aggregate(AggregateKind.COUNT, value).test("gt", 0), "every value is missing")
        return Scalar(self._path, place_of_extreme(name, value, position))

    def prod(self) -> Scalar:
        require(self._value.dtype == FLOAT64, "a product of integers may wrap")
        product = aggregate(AggregateKind.LAST, (running := self._sequence("cumprod")._value), running.is_present())
        return Scalar(self._path, product.otherwise(1))

    def mode(self) -> Modes:
        return Modes(self._path, self._shown())

    def value_counts(self, normalize: bool = False) -> Counts:
        return Counts(self._path, self._shown(), normalize=normalize)

    def unique(self) -> Distinct:
        return Distinct(self._path, self._value, self._only)

    def _joined(self, separator: str) -> Scalar:
        """Each text brings a separator, and the first of those is then cut off."""
        require(self._value.dtype == TEXT, "an item is no text")
        self._expect_no_gap()
        text = aggregate(AggregateKind.CONCAT, literal(separator, TEXT).call("concat", self._shown()))
        return Scalar(self._path, text.otherwise("").call("strip_prefix", separator))

    def _sequence(self, name: str, *args: Any, **kwargs: Any) -> "GroupSeries":
        require_accepts(SEQUENCES[name], name, None, None, *args, **kwargs)
        if (fill := kwargs.get("fill_value")) is not None:
            _scalars.plain_value(self._value.dtype, fill)
        dtype = getattr(self._sample(), name)(*args, **kwargs).dtype
        require(is_traceable(dtype), "the result would be of objects")
        return self._with(as_dtype(SEQUENCES[name](name, self._all_rows(), dtype, *args, **kwargs), dtype))

    def _end(self, position: Any) -> Scalar:
        require(is_whole(position) and position in (0, -1), "a row between the ends is chosen")
        self._path.expect(self._length()._value.test("gt", 0), "no row is chosen")
        return Scalar(
            self._path, aggregate(AggregateKind.LAST if position else AggregateKind.FIRST, self._value, self._only)
        )

    @property
    def iloc(self) -> Indexer:
        return Indexer(self._path, self._end)

    iat = iloc

    @property
    def loc(self) -> Indexer:
        return Indexer(self._path, self.__getitem__)

    @property
    def size(self) -> Scalar:
        return self._length()

    @property
    def shape(self) -> tuple[Scalar]:
        return (self._length(),)

    @property
    def empty(self) -> Scalar:
        return Scalar(self._path, self._length()._value.test("eq", 0))

    def to_numpy(self) -> "GroupArray":
        return GroupArray(self._path, self._value, self._only)

    values = property(to_numpy)

    def isna(self) -> "GroupSeries":
        return self._with(self._value.is_missing())

    def notna(self) -> "GroupSeries":
        return self._with(self._value.is_present())

    isnull, notnull = isna, notna

    def dropna(self) -> "GroupSeries":
        return self[self.notna()]

    def fillna(self, value: Any) -> "GroupSeries":
        require(not isinstance(value, GroupArray), "an array fills the gaps")
        is_whole_already = not _dtypes.holds_missing(self._value.dtype)
        return self if is_whole_already else self._with(self._value.otherwise(self._of_dtype(value)))

    def where(self, cond: Any, other: Any = np.nan) -> "GroupSeries":
        return self._with(self._value.where(require_condition(self._operand(cond)), self._of_dtype(other)))

    def mask(self, cond: Any, other: Any = np.nan) -> "GroupSeries":
        return self.where(~cond, other)

    def clip(self, lower: Any = None, upper: Any = None) -> "GroupSeries":
        if not any(isinstance(bound, StandIn) for bound in (lower, upper)):
            return self._with(clip(self._value, lower, upper))
        require(not any(isinstance(bound, GroupSeries) for bound in (lower, upper)), "a bound has rows")
        value, bounds = self._value, [None if bound is None else self._of_dtype(bound) for bound in (lower, upper)]
        if bounds[0] and bounds[1]:
            value = value.only_if(bounds[0].test("le", bounds[1]), "the bounds are in the wrong order")
        for test, bound in zip(("lt", "gt"), bounds, strict=True):
            value = bound.where(value.test(test, bound), value) if bound else value
        return self._with(value)

    def round(self, decimals: int = 0) -> "GroupSeries":
        return self._with(rounded(self._value, decimals))

    def between(self, left: Any, right: Any) -> Any:
        return self._operate("and", self._operate("ge", self, left), self._operate("le", self, right))

    def isin(self, values: Any) -> "GroupSeries":
        return self._with(is_among(self._value, values))

    def astype(self, dtype: Any) -> "GroupSeries":
        return self._with(convert(self._value, pd.api.types.pandas_dtype(getattr(dtype, "original", dtype))))

    def _moment(self, name: str, other: Any) -> Scalar:
        require(type(other) is GroupSeries, "the other is no Series")
        return Scalar(self._path, moment(name, self._shown(), self._operand(other)))

    def autocorr(self, lag: int = 1) -> Scalar:
        return self._moment("corr", self._sequence("shift", lag))

    corr, cov = functools.partialmethod(_moment, "corr"), functools.partialmethod(_moment, "cov")


class GroupArray(GroupSeries):
    """NumPy's array, which has fewer methods than a Series and skips no missing value."""

    def __init__(self, path: Path, value: Value, only: Value | None = None) -> None:
        require(value.dtype in (BOOL, INT64, FLOAT64), f"an array of {value.dtype} is not traced")
        super().__init__(path, value, only)

    def __getattribute__(self, name: str) -> Any:
        require(name.startswith("_") or name in _OF_ARRAYS, f"an array's {name} is not traced")
        return super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if isinstance(key, StandIn) else self._end(key)

    def _made_of(self, operands: Sequence[Any], value: Value) -> GroupSeries:
        if value.dtype.kind == "f":
            given = [each._value.is_missing() for each in operands if isinstance(each, GroupSeries | Scalar)]
            is_odd = ~fold("or", [value.test("is_finite").otherwise(False), *given])
            odd = aggregate(AggregateKind.LEN, None, is_odd & self._only if self._only else is_odd)
            self._path.expect(odd.test("eq", 0), "NumPy warns of a result that is not finite")
        return super()._made_of(operands, value)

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


class _Windows(StandIn):
    def __init__(self, series: GroupSeries, sample: Any) -> None:
        super().__init__(series._path)
        self._series, self._of_sample = series, sample

    def __getattr__(self, name: str) -> Any:
        if name not in STATISTICS:
            raise AttributeError(name)

        def compute(*args: Any, **kwargs: Any) -> GroupSeries:
            getattr(self._of_sample, name)(*args, **kwargs)
            return self._series._with(
                statistic_of(name, self._of_sample, None, *args, **kwargs)(self._series._all_rows())
            )

        return compute


class GroupFrame(GroupRows):
    def __init__(self, path: Path, read: Callable[[Any], Value], only: Value | None = None) -> None:
        super().__init__(path, only)
        self._read = read

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, StandIn):
            return GroupFrame(self._path, self._read, self._chosen(key))
        return GroupSeries(self._path, self._read(key), self._only)

    def __getattr__(self, name: str) -> Any:
        require(name not in _FRAME_ATTRIBUTES, f"a frame's {name} is not traced")
        return self[name]

    @property
    def loc(self) -> Indexer:
        def select(key: Any) -> Any:
            mask, *labels = key if type(key) is tuple else (key,)
            return functools.reduce(operator.getitem, labels, GroupFrame(self._path, self._read, self._chosen(mask)))

        return Indexer(self._path, select)


class Record(StandIn):
    """A Series that a function makes of a dict."""

    def __init__(self, data: Any) -> None:
        require(type(data) is dict and all(type(label) is str for label in data), "a Series is not made of a dict")
        self._items = data
