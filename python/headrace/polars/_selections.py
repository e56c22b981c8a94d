"""Spells the expressions that pick, join or make rows with numbered rows, filters and gathers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from headrace.polars._expressions import INPUT_ROWS, Expr, Graph, Kind
from headrace.polars._functions import decline
from headrace.polars._rewrites import numbered_rows, repeated_on_rows
from headrace.polars._types import INDEX


class Site(NamedTuple):
    """The node of Polars' plan that is being spelled."""

    graph: Graph
    node: int
    name: str
    options: tuple[Any, ...]

    def whole(self, number: int) -> Expr:
        return self.graph.literal(number, pl.Int64())

    def integer(self, name: str, *arguments: Expr) -> Expr:
        return self.graph.make(pl.Int64(), Kind.CALL, name, (), arguments)

    def result(self, name: str, *arguments: Expr) -> Expr:
        """A call that may ask for the node's dtype, and is given the node's name and options."""
        return self.graph.make(self.node, Kind.CALL, name, (self.name, *self.options), arguments)

    def aggregate(self, name: str, values: Expr, option: object = False) -> Expr:
        return self.graph.other(Kind.AGGREGATE, name, values, options=(option,))

    def length(self, values: Expr) -> Expr:
        return self.graph.cast(self.aggregate("count", values, True), pl.Int64())

    def filter(self, values: Expr, test: str, *operands: Expr) -> Expr:
        return self.graph.other(Kind.STEP, "filter", values, self.graph.test(test, *operands))

    def scalar(self, value: Expr) -> Expr:
        return value if value.domain is None else self.aggregate("item", value)

    def count_up(self, count: Expr) -> Expr:
        """So many rows, numbered from 0."""
        return self.graph.other(Kind.STEP, "count_up", count, count)

    def position(self, values: Expr) -> Expr:
        return self.graph.position(values)

    def first_of_each(self, shown: Expr, values: Expr) -> Expr:
        return self.graph.other(Kind.STEP, "unique", shown, values, options=(True,))

    def repeats(self, values: Expr) -> Expr:
        return self.graph.other(Kind.SEQUENCE, "repeats", values)


def _from_start(at: Site, values: Expr, index: Expr) -> Expr:
    return at.integer("index_within", index, at.length(values))


def _gather(at: Site, values: Expr, index: Expr) -> Expr:
    (is_scalar,), values = at.options, at.graph.as_rows(values)
    if not is_scalar:
        return at.graph.gather(values, at.graph.as_rows(_from_start(at, values, index)))
    wanted = _from_start(at, values, at.scalar(index))
    found = at.aggregate("first", at.filter(values, "Operator.Eq", at.position(values), wanted))
    return at.graph.other(Kind.CALL, "once_checked", found, wanted)


def _gather_every(at: Site, values: Expr) -> Expr:
    offset, step = at.options
    if not 0 < step < 2**63 or offset >= 2**63:
        decline(f"gather_every with a step of {step}")
    values = at.graph.as_rows(values)
    past = at.integer("Operator.Minus", at.position(values), at.whole(offset))
    on_step = at.graph.test("Operator.Eq", at.integer("Operator.Modulus", past, at.whole(step)), at.whole(0))
    return at.filter(values, "Operator.And", on_step, at.graph.test("Operator.GtEq", past, at.whole(0)))


def _slice(at: Site, values: Expr, offset: Expr, length: Expr) -> Expr:
    graph, values = at.graph, at.graph.as_rows(values)
    if offset.kind is Kind.LITERAL and length.kind is Kind.LITERAL:
        return graph.other(Kind.STEP, "slice", values, offset, length)
    start = at.integer("slice_start", at.scalar(offset), at.length(values))
    return at.filter(values, "is_in_slice", at.position(values), start, at.scalar(length))


def _over_as_lists(at: Site, values: Expr, *keys: Expr) -> Expr:
    result = values if values.domain is None else at.aggregate("implode", values)
    return at.graph.other(Kind.WINDOW, "", result, *keys, options=at.options)


def _over_exploded(at: Site, values: Expr, *keys: Expr) -> Expr:
    """Groups come in the order of their first rows, which `order_by` chooses."""
    if len(keys) == len(at.options) or (values.domain is None and not values.needs_other_rows):
        decline("over() that explodes a literal, or has no partition,")
    lists = _over_as_lists(at, values, *keys)
    if at.options:
        position = at.graph.other(Kind.WINDOW, "", at.graph.other(Kind.POSITION, ""), *keys, options=at.options)
        groups = at.graph.other(Kind.STEP, "filter", lists, at.graph.test("Operator.Eq", position, at.whole(0)))
    else:
        groups = at.graph.other(Kind.STEP, "unique", lists, *keys, options=(True,))
    return (
        groups if values.domain is None else at.graph.other(Kind.STEP, "explode", groups, groups, options=(True, True))
    )


def concat(at: Site, *parts: Expr) -> Expr:
    starts = [at.whole(0)]
    for part in parts:
        starts.append(at.integer("Operator.Plus", starts[-1], at.length(part)))
    position = at.count_up(starts.pop())
    pieces = [
        part if part.domain is None else at.graph.gather(part, at.integer("Operator.Minus", position, start))
        for part, start in zip(parts, starts, strict=True)
    ]
    result, *rest = pieces
    for piece, start in zip(rest, starts[1:], strict=True):
        result = at.graph.other(Kind.IF, "", at.graph.test("Operator.GtEq", position, start), piece, result)
    return result if rest else at.graph.as_rows(parts[0])


def _repeat(at: Site, value: Expr, times: Expr) -> Expr:
    value = at.scalar(value)
    rows = repeated_on_rows(at.graph, value, times)
    return rows or at.graph.other(Kind.REPEAT, "", value, at.count_up(at.integer("as_count", at.scalar(times))))


def _extend_constant(at: Site, values: Expr, value: Expr, times: Expr) -> Expr:
    rows = at.length(values)
    position = at.count_up(at.integer("Operator.Plus", rows, at.integer("as_count", at.scalar(times))))
    given = at.graph.gather(at.graph.as_rows(values), position)
    added = at.result("in_declared_dtype", at.scalar(value))
    return at.graph.other(Kind.IF, "", at.graph.test("Operator.Lt", position, rows), given, added)


def _range(at: Site, *bounds: Expr) -> Expr:
    if at.name.endswith("IntRange") and (numbers := numbered_rows(at.graph, at.options, *bounds)):
        return numbers
    scalars = [at.scalar(bound) for bound in bounds]
    position = at.count_up(at.result("range_length", *scalars))
    return at.result("range_item", position, *scalars)


def _index(at: Site, values: Expr) -> Expr:
    return at.graph.cast(at.position(values), INDEX)


def _arg_where(at: Site, condition: Expr) -> Expr:
    condition = at.graph.as_rows(condition)
    return at.graph.other(Kind.STEP, "filter", _index(at, condition), condition)


def _arg_unique(at: Site, values: Expr) -> Expr:
    values = at.graph.as_rows(values)
    return at.first_of_each(_index(at, values), values)


def _index_of(at: Site, values: Expr, wanted: Expr) -> Expr:
    values = at.graph.as_rows(values)
    return at.aggregate("first", at.filter(_index(at, values), "Operator.EqValidity", values, at.scalar(wanted)))


def _unique_counts(at: Site, values: Expr) -> Expr:
    values = at.graph.as_rows(values)
    return at.first_of_each(at.repeats(values), values)


def _value_counts(at: Site, values: Expr) -> Expr:
    (is_sorted, _, _, as_shares), graph, values = at.options, at.graph, at.graph.as_rows(values)
    counts = shown = at.repeats(values)
    if as_shares:
        reals = (graph.cast(count, pl.Float64()) for count in (counts, at.length(values)))
        shown = graph.make(pl.Float64(), Kind.CALL, "Operator.TrueDivide", (), tuple(reals))
    pairs = at.first_of_each(at.result("as_struct", values, shown), values)
    if not is_sorted:
        return pairs
    return graph.other(Kind.STEP, "sort", pairs, at.first_of_each(counts, values), options=((True,), (False,)))


def _mode(at: Site, values: Expr) -> Expr:
    values = at.graph.as_rows(values)
    counts = at.repeats(values)
    commonest = at.filter(values, "Operator.Eq", counts, at.aggregate("max", counts))
    return at.first_of_each(commonest, commonest)


def _runs(at: Site, values: Expr) -> Expr:
    """A run's length is the distance from its start to the next."""
    graph, values = at.graph, at.graph.as_rows(values)
    position = at.position(values)
    changes = graph.test("Operator.NotEqValidity", values, graph.other(Kind.SEQUENCE, "shift", values, at.whole(1)))
    is_first = graph.test("Operator.Eq", position, at.whole(0))
    start, value = (at.filter(shown, "Operator.Or", changes, is_first) for shown in (position, values))
    end = graph.other(Kind.SEQUENCE, "shift_and_fill", start, at.whole(-1), at.length(values))
    return at.result("as_struct", graph.cast(at.integer("Operator.Minus", end, start), INDEX), value)


def reshape(at: Site, values: Expr, height: int | None, *widths: int | None) -> Expr:
    """Each run of so many rows is gathered into a list, which its first row keeps."""
    graph, width = at.graph, widths[0] if widths else 1
    if height is not None or len(widths) > 1 or not width or values.domain != INPUT_ROWS:
        decline("reshape to other than (-1,) or (-1, width), or of rows that were filtered or reordered,")
    values = graph.other(Kind.CALL, "once_flat", values)
    if not widths:
        return values
    run, place = (
        at.integer(f"Operator.{name}", at.position(values), at.whole(width)) for name in ("FloorDivide", "Modulus")
    )
    lists = graph.other(Kind.WINDOW, "", at.aggregate("implode", values), run)
    return at.result("as_array", at.filter(lists, "Operator.Eq", place, at.whole(0)))


_RANGES = ("IntRange", "DateRange", "DatetimeRange", "TimeRange", "LinearSpace")

_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "gather": _gather,
    "gather_every": _gather_every,
    "concat": concat,
    "repeat": _repeat,
    "extend_constant": _extend_constant,
    "argwhere": _arg_where,
    "arg_unique": _arg_unique,
    "index_of": _index_of,
    "unique_counts": _unique_counts,
    "value_counts": _value_counts,
    "mode": _mode,
    "rle": _runs,
    **{f"RangeFunction.{name}": _range for name in _RANGES},
}
SPELLINGS = {(Kind.CALL, name): spelling for name, spelling in _FUNCTIONS.items()}
SPELLINGS |= {
    (Kind.STEP, "slice"): _slice,
    (Kind.WINDOW, "join"): _over_as_lists,
    (Kind.WINDOW, "explode"): _over_exploded,
}
