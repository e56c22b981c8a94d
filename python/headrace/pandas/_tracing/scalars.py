"""Stand-ins for one number, text or time. They take only what means the same to Python, NumPy and the device."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.indexes.accessors import DatetimeProperties, TimedeltaProperties

from headrace.pandas import _dtypes, _scalars
from headrace.pandas._dtypes import BOOL, FLOAT64, INT64, TEXT, UINT32
from headrace.pandas._methods import patterns
from headrace.pandas._methods.casts import as_text
from headrace.pandas._methods.dates import TIME_METHODS
from headrace.pandas._methods.operators import apply_operator
from headrace.pandas._methods.splitting import Split, part_at
from headrace.pandas._methods.text import TEXT_METHODS
from headrace.pandas._methods.ufuncs import OPERATORS, apply_ufunc
from headrace.pandas._session import decline, require
from headrace.pandas._tracing.paths import Path
from headrace.pandas._tracing.purity import FOR_ANY_VALUE, JOIN
from headrace.pandas._values import Value, fold, literal
from headrace.pandas._view import is_flag, is_whole

ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_EXACT = 2**53  # up to here a float holds every integer
_OF_TEXT = {"lower", "upper", "capitalize", "title", "strip", "lstrip", "rstrip", "startswith", "endswith", "replace"}
_OF_TEXT |= {"zfill", "isdigit", "isalpha", "isalnum", "isupper", "islower", "removeprefix", "removesuffix", "find"}
_FIELDS = {
    "year",
    "month",
    "day",
    "hour",
    "minute",
    "second",
    "quarter",
    "day_of_week",
    "day_of_year",
    "days",
    "seconds",
}
_FIELDS |= {"dayofweek", "dayofyear"}
_OF_TIMES = {"weekday": INT64, "day_name": TEXT, "month_name": TEXT, "strftime": TEXT, "total_seconds": FLOAT64}


class StandIn:
    """It refuses whatever would let a function go on with something other than its argument's value."""

    __hash__ = None  # type: ignore[assignment]
    __pandas_priority__ = 5000

    def __init__(self, path: Path) -> None:
        self._path = path

    def _refuse(self, *_: Any, **__: Any) -> Any:
        decline("the function needs the value itself")

    __bool__ = __str__ = __repr__ = __format__ = __iter__ = __contains__ = __array__ = __eq__ = __ne__ = _refuse

    def _length(self) -> Any:
        return self._refuse()

    def _joined(self, separator: str) -> Any:
        return joined(separator, list(self))

    def _operate(self, name: str, left: Any, right: Any) -> Any:
        return self._refuse()


class Indexer(StandIn):
    def __init__(self, path: Path, select: Callable[[Any], Any]) -> None:
        super().__init__(path)
        self._select = select

    def __getitem__(self, key: Any) -> Any:
        return self._select(key)


def with_operators(kind: type[StandIn]) -> Any:
    for name in (*ARITHMETIC, *COMPARISONS):
        setattr(kind, f"__{name}__", lambda self, other, name=name: self._operate(name, self, other))
    for name in ARITHMETIC:
        setattr(kind, f"__r{name}__", lambda self, other, name=name: self._operate(name, other, self))
    return kind


def is_traceable(dtype: Any) -> bool:
    is_number = isinstance(dtype, np.dtype) and (dtype.kind in "bi" or dtype == FLOAT64)
    return is_number or _dtypes.is_temporal(dtype) or (_dtypes.is_text(dtype) and dtype == TEXT)


def unwrapped(thing: Any) -> Any:
    return thing._value if isinstance(thing, Scalar) else thing


@with_operators
class Scalar(StandIn):
    def __init__(self, path: Path, value: Value) -> None:
        require(is_traceable(value.dtype), f"a function of {value.dtype} is not traced")
        super().__init__(path)
        self._value = value

    def _with(self, value: Value) -> "Scalar":
        return Scalar(self._path, value)

    def _present(self) -> Value:
        self._path.expect(self._value.is_present(), "a value is missing")
        return self._path.confine(self._value)

    def _number(self) -> Value:
        value = self._path.confine(self._value)
        require(_dtypes.is_number(value.dtype), f"{value.dtype} is no number")
        if value.dtype == INT64:
            self._path.expect(value.test("ge", -_EXACT) & value.test("le", _EXACT), "an integer is too large")
        return value

    def _text(self) -> Value:
        require(_dtypes.is_text(self._value.dtype), f"{self._value.dtype} is no text")
        return self._present()

    def _length(self) -> "Scalar":
        return self._with(TEXT_METHODS["len"](self._text()).cast(INT64))

    def _finite(self, result: Value, operands: list[Any]) -> "Scalar":
        given = [each.is_missing() for each in operands if isinstance(each, Value)]
        self._path.expect(fold("or", [result.test("is_finite").otherwise(False), *given]), "a result is not finite")
        return self._with(result)

    def __bool__(self) -> bool:
        value = self._value
        require(not _dtypes.is_temporal(value.dtype), "a time is tested")
        test = value if value.dtype == BOOL else value.test("ne", "" if _dtypes.is_text(value.dtype) else 0)
        return self._path.decide(test.otherwise(True))

    def _operate(self, name: str, left: Any, right: Any) -> Any:
        if any(isinstance(side, StandIn) and not isinstance(side, Scalar) for side in (left, right)):
            return NotImplemented
        if _dtypes.is_number(self._value.dtype):
            return self._calculate(name, left, right)
        is_equality = name in ("eq", "ne")
        sides = [
            (side._value if is_equality else side._present()) if isinstance(side, Scalar) else side
            for side in (left, right)
        ]
        is_text = [_dtypes.is_text(side.dtype) if isinstance(side, Value) else type(side) is str for side in sides]
        require(all(is_text) or not any(is_text), "text meets another type")
        require(name != "truediv" or _dtypes.unit(self._value.dtype) != "ns", "a duration may be too large")
        return self._with(apply_operator(name, *sides))

    def _calculate(self, name: str, left: Any, right: Any) -> "Scalar":
        sides = [side._number() if isinstance(side, Scalar) else side for side in (left, right)]
        scalars = [side for side in sides if not isinstance(side, Value)]
        require(
            all(type(each) is not np.float32 and _scalars.is_number(each) for each in scalars), "no number is given"
        )
        require(all(abs(each) <= _EXACT for each in scalars if is_whole(each)), "an integer is too large")
        flags = [side.dtype == BOOL if isinstance(side, Value) else is_flag(side) for side in sides]
        if name in (*COMPARISONS, "and", "or", "xor"):
            return self._with(apply_operator(name, *sides))
        require(not all(flags), "Python and NumPy differ on booleans")
        sides = [side.cast(INT64) if isinstance(side, Value) and side.dtype == BOOL else side for side in sides]
        if name in ("truediv", "floordiv", "mod"):
            divisor = sides[1]
            require(isinstance(divisor, Value) or divisor != 0, "the function divides by zero")
            if isinstance(divisor, Value):
                self._path.expect(divisor.test("ne", 0), "the function divides by zero")
        result = apply_operator(name, *sides)
        if result.dtype.kind == "f":
            return self._finite(result, sides)
        size = apply_operator(name, *(side.cast(FLOAT64) if isinstance(side, Value) else side for side in sides))
        most = min(np.iinfo(result.dtype).max, _EXACT)
        self._path.expect(size.call("abs").test("le", most), "an integer is too large")
        return self._with(result)

    def __neg__(self) -> Any:
        return self._calculate("mul", self, -1)

    def __abs__(self) -> Any:
        require(self._value.dtype in (INT64, FLOAT64), f"abs of {self._value.dtype} is not traced")
        return self._with(self._number().call("abs"))

    def __round__(self, digits: int | None = None) -> Any:
        number = self._number()
        require(number.dtype == FLOAT64 and (digits is None or digits in range(16)), "this rounding is not traced")
        if digits is None:
            return self._with(number.call("round"))._whole()
        scaled = number.call("multiply", 10.0**digits)
        whole = scaled.call("round")
        is_clear = scaled.call("subtract", whole).call("abs").test("ne", 0.5) & scaled.call("abs").test("lt", 2**50)
        self._path.expect(is_clear, "Python and NumPy round a half differently")
        return self._with(whole.call("divide", 10.0**digits))

    def _whole(self) -> "Scalar":
        number = self._number()
        if number.dtype == FLOAT64:
            self._path.expect(self._value.call("abs").test("le", _EXACT).otherwise(False), "a float is no integer")
        return self._with(number.cast(INT64))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> Any:
        if any(isinstance(each, StandIn) and not isinstance(each, Scalar) for each in inputs):
            return NotImplemented
        require(method == "__call__", f"{ufunc.__name__}.{method} is not traced")
        inputs = tuple(each[()] if type(each) is np.ndarray else each for each in inputs)
        if ufunc in OPERATORS:
            return self._operate(OPERATORS[ufunc], *inputs)
        operands = [each._number() if isinstance(each, Scalar) else each for each in inputs]
        is_wide = all(each.dtype in (INT64, FLOAT64) for each in operands if isinstance(each, Value))
        require(is_wide, f"{ufunc.__name__} of this type is not traced")
        return self._with(apply_ufunc(ufunc, *operands))

    def __contains__(self, part: Any) -> bool:
        require(type(part) is str, "no text is looked for")
        return bool(self._with(self._text().test("contains", part)))

    def __getitem__(self, key: Any) -> "Scalar":
        part = self._with(TEXT_METHODS["__getitem__"](self._text(), key))
        return self._with(part._present())

    def __getattr__(self, name: str) -> Any:
        dtype = self._value.dtype
        if _dtypes.is_text(dtype) and (name in _OF_TEXT or name in ("split", "count")):
            return functools.partial(self._of_text, name)
        owner = DatetimeProperties if dtype.kind == "M" else TimedeltaProperties
        if not (
            _dtypes.is_temporal(dtype) and (name in _FIELDS or name in _OF_TIMES) and (owner, name) in TIME_METHODS
        ):
            raise AttributeError(name)
        require(name != "total_seconds" or _dtypes.unit(dtype) != "ns", "a Timedelta drops nanoseconds")

        def read(*args: Any) -> Scalar:
            return self._with(TIME_METHODS[owner, name](name, self._present(), *args).cast(_OF_TIMES.get(name, INT64)))

        return read() if name in _FIELDS else read

    def _of_text(self, name: str, *args: Any) -> Any:
        if name == "count":
            require(len(args) == 1 and type(args[0]) is str and args[0], "this count is not traced")
            return self._with(self._text().call("count_matches", *args, dtype=UINT32).cast(INT64))
        text = patterns.in_plain_ascii(self._text())
        if name == "split":
            require(len(args) <= 1 and all(type(each) is str and each for each in args), "this split is not traced")
            return Parts(self._path, Split(args[0] if args else None, -1).parts(text))
        require(len(args) <= 1 or (name == "replace" and len(args) == 2), f"this {name} is not traced")
        return self._with(TEXT_METHODS[name](text, *args))


class Parts(StandIn):
    """What `str.split` gives."""

    def __init__(self, path: Path, parts: Value) -> None:
        super().__init__(path)
        self._parts = parts

    def __getitem__(self, index: Any) -> Scalar:
        require(is_whole(index), "the parts are sliced")
        return Scalar(self._path, Scalar(self._path, part_at(self._parts, index))._present())

    def _length(self) -> Scalar:
        return Scalar(self._path, self._parts.call("list_len", dtype=INT64))


def traced(original: Any, of_stand_in: Callable[..., Any]) -> Any:
    """What takes the place of a function that would need its argument's value."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return (of_stand_in if any(isinstance(each, StandIn) for each in args) else original)(*args, **kwargs)

    call.__dict__["original"] = original
    return call


def joined(separator: str, items: Any) -> Any:
    if isinstance(items, StandIn):
        return items._joined(separator)
    items = list(items)
    scalars = [each for each in items if isinstance(each, Scalar)]
    if not scalars:
        return separator.join(items)
    require(all(isinstance(each, Scalar) or type(each) is str for each in items), "an item is no text")
    first, *rest = (each._text() if isinstance(each, Scalar) else literal(each, TEXT) for each in items)
    return scalars[0]._with(
        first.call("concat", *(part for text in rest for part in (separator, text))) if rest else first
    )


def _real(scalar: Scalar) -> Scalar:
    return scalar._with(scalar._number().cast(FLOAT64))


def _printed(scalar: Scalar) -> Scalar:
    value = scalar._value
    require(not _dtypes.is_temporal(value.dtype), "a time is printed")
    return scalar._with((value if _dtypes.is_text(value.dtype) else as_text(value)).otherwise("nan"))


def _of_maths(ufunc: Any, *numbers: Any) -> Any:
    require(len(numbers) == ufunc.nin, f"{ufunc.__name__} gets other arguments")
    result = ufunc(*(_real(each) if isinstance(each, Scalar) else each for each in numbers))
    return result._whole() if ufunc in (np.floor, np.ceil) else result


_MATHS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "log1p", "log2", "log10", "sin", "cos", "tan")}
_MATHS |= {name: getattr(np, name) for name in ("tanh", "radians", "degrees", "floor", "ceil", "fabs", "isnan")}
_MATHS |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atan2": np.arctan2, "pow": np.power}

FOR_SCALARS = FOR_ANY_VALUE | {
    ("builtins", "len"): traced(len, lambda each: each._length()),
    JOIN: joined,
    ("builtins", "int"): traced(int, lambda scalar: scalar._whole()),
    ("builtins", "float"): traced(float, _real),
    ("builtins", "str"): traced(str, _printed),
    **{
        ("math", name): traced(getattr(math, name), functools.partial(_of_maths, each)) for name, each in _MATHS.items()
    },
    **{
        ("pandas", name): traced(pd.isna, lambda each: each._with(each._value.is_missing()))
        for name in ("isna", "isnull")
    },
    **{
        ("pandas", name): traced(pd.notna, lambda each: each._with(each._value.is_present()))
        for name in ("notna", "notnull")
    },
}
