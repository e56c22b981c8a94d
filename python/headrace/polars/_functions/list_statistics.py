"""The functions that make one value of a list's items."""

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, CastMode, Context, Value, decline, encoded_function
from headrace.polars._functions._operands import with_integer
from headrace.polars._functions.lists import method
from headrace.polars._functions.statistics import from_real
from headrace.polars._functions.text import as_string
from headrace.polars._types import INDEX, is_widened, item_dtype


def _count_where(each: _nested.Positions, condition: Value) -> Value:
    return each.aggregate("count", _logic.only_if(each.context, condition, condition))


def are_equal(context: Context, item: Value, wanted: Value) -> Value:
    """A null equals a null."""
    inner = item.dtype
    if wanted.is_literal and wanted.dtype.is_integer() and inner.is_integer():
        fitted = pl.Series([wanted.literal("an item")], dtype=wanted.dtype).cast(inner, strict=False)
        wanted = wanted if fitted.has_nulls() else context.literal(fitted.item(), inner)
    is_text = wanted.dtype == pl.String and isinstance(inner, pl.Categorical)
    if not (wanted.dtype == inner or wanted.is_untyped_null or is_text):
        decline(f"looking for {wanted.dtype} among {inner}")
    return context.call("eq_missing", item, context.cast(wanted, inner))


def _count(context: Context, items: Value, wanted: Value) -> Value:
    each = _nested.along(context, items)
    return _count_where(each, are_equal(context, each.item(items), wanted))


@method("CountMatches")
def _count_matches(context: Context, call: Call) -> Value:
    return context.cast(_count(context, *call.args), INDEX, CastMode.WRAPPING)


@method("Contains")
def _contains(context: Context, call: Call) -> Value:
    (items, wanted), (nulls_equal,) = call.args, call.options
    found = with_integer(context, "gt", _count(context, items, wanted), 0)
    return found if nulls_equal else _logic.null_where(context, wanted, found)


@method("Min", "Max", "ArgMin", "ArgMax")
def _extreme(context: Context, call: Call) -> Value:
    """Of equal texts, Polars finds the last greatest."""
    (items,), is_greatest = call.args, call.name.endswith("Max")
    each = _nested.along(context, items)
    item = each.item(items)
    if item.dtype.is_nested() or isinstance(item.dtype, pl.Enum):
        decline(f"{call.name} of {items.dtype}")
    extreme = each.aggregate("max" if is_greatest else "min", item, dtype=item.dtype)
    if "Arg" not in call.name:
        return extreme
    takes_last = is_greatest and isinstance(item.dtype, pl.String | pl.Binary | pl.Categorical)
    return context.cast(each.first_where(context.call("eq", item, extreme), takes_last), INDEX, CastMode.WRAPPING)


def _sum(each: _nested.Positions, term: Value, dtype: pl.DataType) -> Value:
    context, is_decimal = each.context, term.dtype.is_decimal()
    if not is_decimal:
        term = context.cast(term, pl.Float64 if term.dtype.is_float() else pl.Int64, CastMode.WRAPPING)
    return context.cast(each.aggregate("sum", term), dtype, CastMode.STRICT if is_decimal else CastMode.WRAPPING)


@method("Sum")
def _list_sum(context: Context, call: Call) -> Value:
    (items,) = call.args
    inner = item_dtype(items.dtype)
    if is_widened(inner) or not (inner.is_numeric() or inner in (pl.Boolean, pl.Duration)):
        decline(f"{call.name} of {items.dtype}")
    each = _nested.along(context, items)
    return _sum(each, each.item(items), call.dtype)


@encoded_function("ArrayFunction.Dot")
def _dot(context: Context, call: Call) -> Value:
    left, right = call.args
    inner = item_dtype(left.dtype)
    if left.dtype != right.dtype or is_widened(inner) or not (inner.is_integer() or inner.is_float()):
        decline(f"the dot product of {left.dtype} and {right.dtype}")
    each = _nested.up_to(context, _logic.null_where(context, right, _nested.length(context, left)))
    return _sum(each, context.apply("Operator.Multiply", each.item(left), each.item(right), dtype=inner), call.dtype)


def _reals(context: Context, call: Call) -> tuple[_nested.Positions, Value]:
    items = call.args[0]
    inner = item_dtype(items.dtype)
    is_instant = inner.is_temporal() and call.name.endswith(("Mean", "Median"))
    if is_widened(inner) or not (inner.is_numeric() or inner == pl.Boolean or is_instant):
        decline(f"{call.name} of {items.dtype}")
    each = _nested.along(context, items)
    return each, context.translate_cast(each.item(items), pl.Float64(), CastMode.STRICT)


def _average(context: Context, call: Call, real: Value) -> Value:
    inner = item_dtype(call.args[0].dtype)
    return from_real(context, real, inner) if inner.is_temporal() else context.cast(real, call.dtype)


@method("Mean")
def _mean(context: Context, call: Call) -> Value:
    each, real = _reals(context, call)
    return _average(context, call, each.aggregate("mean", real))


@method("Std", "Var")
def _variance(context: Context, call: Call) -> Value:
    each, real = _reals(context, call)
    variance = each.aggregate("var", real, context.literal(call.options[0], pl.Int64))
    return context.cast(context.call("sqrt", variance) if call.name.endswith("Std") else variance, call.dtype)


@method("Median")
def _median(context: Context, call: Call) -> Value:
    each, real = _reals(context, call)
    ranked, count = each.sorted(real, descending=False, nulls_last=True), each.aggregate("count", real)
    middles = (
        with_integer(context, "quotient", end, 2) for end in (with_integer(context, "subtract", count, 1), count)
    )
    low, high = (_nested.item(context, ranked, middle) for middle in middles)
    step = context.call("multiply", context.call("subtract", high, low), context.literal(0.5, pl.Float64))
    return _average(context, call, context.if_else(context.call("eq", low, high), low, context.call("add", low, step)))


def join_texts(each: _nested.Positions, text: Value, separator: Value) -> Value:
    """Without the nulls. Each text brings a separator, and the first of those is then cut off."""
    context = each.context
    return context.call("strip_prefix", each.aggregate("concat", context.call("concat", separator, text)), separator)


@method("Join")
def _join(context: Context, call: Call) -> Value:
    (items, separator), (ignores_nulls,) = call.args, call.options
    if item_dtype(items.dtype) != pl.String:
        decline(f"{call.name} of {items.dtype}")
    each = _nested.along(context, items)
    text = each.item(items)
    joined = join_texts(each, text, as_string(context, call, separator))
    if ignores_nulls:
        return joined
    return _logic.only_if(
        context, context.call("eq", each.aggregate("count", text), _nested.length(context, items)), joined
    )
