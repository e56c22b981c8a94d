"""pandas' aggregates in terms of the core's, for whole columns and for groups."""

from typing import Any, NamedTuple

from headrace._native import AggregateKind as Kind
from headrace._native import CastMode
from headrace._native_windows import Interpolation
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import aggregate, quantile
from headrace.pandas._dtypes import BOOL, FLOAT32, FLOAT64, INT64, UINT64, Dtype
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, fold, nan_as_missing
from headrace.pandas._view import is_whole

COUNTS = ("count", "size", "nunique")
SPREADS = ("var", "std", "sem")
SHAPES = ("skew", "kurt")
_MOST_CANCELLATION = 1e6  # which leaves ten good digits
_LARGEST_TERM = 1e140  # no sum of such terms, or of their squares, overflows
_LARGEST_NARROW_TERM = 1e14  # the same for float32
_LARGEST_BASE, _LEAST_SPREAD = 1e60, 1e-5  # of values whose fourth powers are summed; the second is for their size


class Recipe(NamedTuple):
    value: Value
    of_nothing: Any = None  # the result for a bin with no rows, if it is not missing
    is_traced: bool = False  # from a user's function, whose result for such a bin is unknown
    dtype: Dtype = None  # where a sample does not show it


def _single(kind: Kind, value: Value | None, only: Value | None = None) -> Recipe:
    return Recipe(aggregate(kind, value, only), 0 if kind <= Kind.SUM else None)


def is_narrow(value: Value) -> bool:
    return bool(_dtypes.plain(value.dtype) == FLOAT32)


def widened(value: Value) -> Value:
    dtype = value.dtype
    require(_dtypes.is_number(dtype), f"there is no arithmetic of {dtype}")
    return value.cast({"f": FLOAT64, "u": UINT64}.get(dtype.kind, INT64))


def finite(value: Value) -> Value:
    return value.only_if(value.test("is_finite"), "a value is infinite") if value.dtype.kind == "f" else value


def summable(value: Value) -> Value:
    """Widened. Whether a sum overflows depends on the order of its terms, and NumPy warns when it does."""
    term = widened(value)
    most = _LARGEST_NARROW_TERM if is_narrow(value) else _LARGEST_TERM
    return term.within(-most, most, "a sum may not be finite") if term.dtype == FLOAT64 else term


def unless_cancelled(total: Value, size: Value, factor: float) -> Value:
    """Leaves the call to pandas where the terms' `size` is more than `factor` times their total."""
    most = total.call("abs").call("add", 1).call("multiply", factor)
    return total.only_if(size.test("le", most), "large terms cancel in a sum")


def _float_total(kind: Kind, number: Value, *, compensated: bool) -> Recipe:
    """pandas compensates for rounding within groups, which shows where large terms cancel."""
    total = aggregate(kind, number)
    if compensated:
        total = unless_cancelled(total, aggregate(kind, number.call("abs")), _MOST_CANCELLATION)
    return Recipe(nan_as_missing(total), 0 if kind == Kind.SUM else None)


def _blend(name: str, low: Value, high: Value, part: Value, *, in_groups: bool) -> Value:
    """The formulas differ in the last bit. NumPy, which has whole columns, starts from the nearer end."""
    if name == "median":
        return low.call("add", high).call("multiply", 0.5).where(part.test("ne", 0), low)
    gap = high.call("subtract", low)
    from_low = low.call("add", gap.call("multiply", part))
    if in_groups:
        return from_low
    return from_low.where(part.test("lt", 0.5), high.call("add", gap.call("multiply", part.call("subtract", 1))))


def quantile_of(name: str, value: Value, q: Any, *, in_groups: bool) -> Recipe:
    """Between the two values that lie beside that place in the sorted group."""
    require(_scalars.is_float(q) and 0 <= q <= 1, "q is not one number from 0 to 1")
    require(value.dtype.kind != "b", "booleans have no quantile")
    require(not is_narrow(value) or name == "median", "NumPy blends float32 in a way of its own")
    number = finite(widened(value).cast(FLOAT64))
    low, high = (quantile(number, float(q), way) for way in (Interpolation.LOWER, Interpolation.HIGHER))
    place = aggregate(Kind.COUNT, number).call("subtract", 1).cast(FLOAT64).call("multiply", float(q))
    return Recipe(finite(_blend(name, low, high, place.call("subtract", place.call("floor")), in_groups=in_groups)))


def _spread(name: str, value: Value, ddof: int) -> Recipe:
    require(is_whole(ddof) and 0 <= ddof < 2**31, "ddof is not a small whole number")
    require(ddof <= 1 or not _dtypes.is_masked(value.dtype), "pandas may divide by a count of zero")
    variance = aggregate(Kind.VAR, summable(value).cast(FLOAT64), ddof=int(ddof))
    if name == "sem":
        variance = variance.call("divide", aggregate(Kind.COUNT, value).cast(FLOAT64))
    return Recipe(nan_as_missing(variance if name == "var" else variance.call("sqrt")))


def _shape(name: str, value: Value) -> Recipe:
    """Corrected for bias. Releases of pandas differ on values that hardly vary."""
    require(not is_narrow(value), "pandas sums the powers of float32 in a way of its own")
    number = widened(value).cast(FLOAT64).within(-_LARGEST_BASE, _LARGEST_BASE, "a power may not be finite")
    mean, count = aggregate(Kind.MEAN, number), aggregate(Kind.COUNT, number).cast(FLOAT64)
    distance = number.call("subtract", mean)
    order = 3 if name == "skew" else 4
    variance, moment = (aggregate(Kind.MEAN, fold("multiply", [distance] * each)) for each in (2, order))
    variance = variance.where(count.test("ge", order))
    deviation, least = variance.call("sqrt"), mean.call("abs").call("multiply", _LEAST_SPREAD)
    varies = deviation.test("gt", least.call("add", 1 / _LARGEST_BASE))
    ratio = moment.call("divide", fold("multiply", [deviation] * order))
    less_1, less_2, less_3 = (count.call("subtract", each) for each in (1, 2, 3))
    if name == "skew":
        result = ratio.call("multiply", count.call("multiply", less_1).call("sqrt")).call("divide", less_2)
    else:
        excess = ratio.call("multiply", count.call("add", 1)).call("subtract", less_1.call("multiply", 3))
        result = excess.call("multiply", less_1).call("divide", less_2.call("multiply", less_3))
    return Recipe(result.only_if(varies, "the values hardly vary"))


def _truth(name: str, value: Value) -> Recipe:
    require(_dtypes.is_number(value.dtype), f"{value.dtype} has no truth on the device")
    decides = value.test("ne" if name == "any" else "eq", 0)
    test = "gt" if name == "any" else "eq"
    return Recipe(aggregate(Kind.LEN, None, decides).test(test, 0), name == "all")


def place_of_extreme(name: str, value: Value, position: Value) -> Value:
    """The position of the first row that `idxmin`, `argmax` and their like find."""
    require(_dtypes.is_number(value.dtype) or _dtypes.is_temporal(value.dtype), f"{value.dtype} has no extreme")
    return aggregate(Kind.MIN, position, value.test("eq", aggregate(Kind[name[3:].upper()], value)))


def first_extreme(name: str, value: Value, position: Value) -> Value:
    found = place_of_extreme(name, value, position)
    return found.only_if(found.is_present(), "every value is missing")


def recipe(
    name: str, value: Value, *, ddof: int = 1, dropna: bool = True, q: float = 0.5, in_groups: bool = True
) -> Recipe:
    """Missing values are skipped."""
    match name:
        case "size":
            return _single(Kind.LEN, None)
        case "count":
            return _single(Kind.COUNT, value)
        case "nunique":
            return _single(Kind.N_UNIQUE, value, value.is_present() if dropna else None)
        case "min" | "max":
            return _single(Kind[name.upper()], value)
        case "first" | "last":
            return _single(Kind[name.upper()], value, value.is_present())
        case "median" | "quantile":
            return quantile_of(name, value, q, in_groups=in_groups)
        case "any" | "all":
            return _truth(name, value)
        case "skew" | "kurt":
            require(value.dtype.kind == "f" or not in_groups, "pandas gives integers if every group's result is one")
            return _shape(name, value)
        case "sum" | "mean":
            number = summable(value).cast(FLOAT64) if name == "mean" else summable(value)
            if number.dtype == FLOAT64:
                return _float_total(Kind[name.upper()], number, compensated=in_groups and value.dtype.kind == "f")
            return _single(Kind.SUM, number)
    if name not in SPREADS:
        decline(f"the aggregate {name!r} is not supported")
    return _spread(name, value, ddof)


def as_dtype(result: Value, dtype: Dtype) -> Value:
    """A result in the dtype that pandas gave for a sample. It gives a wider one where a sum does not fit."""
    require(_dtypes.is_supported(dtype), f"the result would be of {dtype}")
    if _dtypes.core_type(dtype) == _dtypes.core_type(result.dtype):
        return result.named(dtype)
    require(_dtypes.is_number(dtype) and _dtypes.is_number(result.dtype) and dtype != BOOL, f"the result is of {dtype}")
    if dtype.kind == result.dtype.kind == "f":
        return result.cast(dtype)
    narrowed = result.cast(dtype, CastMode.OR_NULL)
    return narrowed.only_if(narrowed.is_present() | result.is_missing(), "a total needs a wider dtype")


def as_dtypes(results: list[Value], recipes: list[Recipe], dtypes: list[Dtype]) -> list[Value]:
    return [
        as_dtype(result, dtype if each.dtype is None else each.dtype)
        for result, each, dtype in zip(results, recipes, dtypes, strict=True)
    ]


def check_options(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Takes a method's keywords, and gives those that `recipe` needs. Others must have their default."""
    own = {"ddof"} if name in SPREADS else {"nunique": {"dropna"}, "quantile": {"q"}}.get(name, set())
    defaults = {"skipna": True, "out": None, "dtype": None, "engine": None}
    for key, given in options.items():
        require(key in own or (key in defaults and given is defaults[key]), f"{key}={given!r} is not supported")
    return {key: options[key] for key in own & options.keys()}
