"""Spells the expressions about the order of values: peaks, whether they are sorted, and where others would go."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

import polars as pl

from headrace.polars._expressions import Expr, Kind
from headrace.polars._selections import Site, concat
from headrace.polars._types import INDEX


def _peaks(test: str, at: Site, values: Expr) -> Expr:
    """Zeros lie beyond both ends."""
    graph = at.graph
    if values.domain is None:
        return at.aggregate("first", _peaks(test, at, graph.as_rows(values)))
    number = graph.other(Kind.CALL, "as_held_number", values)
    zero = graph.other(Kind.CALL, "zero_like", number)
    neighbours = (graph.other(Kind.SEQUENCE, "shift_and_fill", number, at.whole(step), zero) for step in (1, -1))
    return graph.test("Operator.And", *(graph.test(test, number, other) for other in neighbours))


def _is_in_order(at: Site, values: Expr, descending: bool, nulls_last: bool) -> Expr:
    """Each value is compared with its neighbour on the side of the nulls, which is null at that end."""
    graph = at.graph
    neighbour = graph.other(Kind.SEQUENCE, "shift", values, at.whole(-1 if nulls_last else 1))
    follows = graph.test("Operator.GtEq" if descending == nulls_last else "Operator.LtEq", values, neighbour)
    follows = graph.test("Operator.And", graph.test("BooleanFunction.IsNotNull", values), follows)
    return at.aggregate(
        "all", graph.test("Operator.Or", graph.test("BooleanFunction.IsNull", neighbour), follows), True
    )


def _supported_if(at: Site, value: Expr, condition: Expr, problem: str) -> Expr:
    return at.graph.other(Kind.CALL, "supported_if", value, condition, at.graph.literal(problem, pl.String()))


def _is_sorted(at: Site, values: Expr) -> Expr:
    directions, placements = ((False, True) if flag is None else (flag,) for flag in at.options)
    values = at.graph.as_rows(values)

    def with_nulls(ends: Iterable[bool]) -> Expr:
        orders = (_is_in_order(at, values, descending, end) for descending in directions for end in ends)
        return reduce(partial(at.graph.test, "Operator.Or"), orders)

    # Where Polars remembers that it has sorted them, it overlooks which end the nulls are at.
    is_certain = at.graph.test("Operator.Eq", with_nulls(placements), with_nulls((False, True)))
    return _supported_if(at, with_nulls(placements), is_certain, "is_sorted of values whose nulls are at the other end")


def _search_sorted(at: Site, values: Expr, wanted: Expr) -> Expr:
    """Counts the values that come before. Those are the ones that lower a wanted value's rank by joining it."""
    (side, descending), graph, values = at.options, at.graph, at.graph.as_rows(values)
    has_no_nulls = graph.test("BooleanFunction.Not", at.aggregate("has_nulls", values))
    is_sound = graph.test("Operator.And", has_no_nulls, _is_in_order(at, values, descending, False))
    if wanted.domain is None:
        test = ("Gt" if descending else "Lt") + ("Eq" if side == "right" else "")
        count = at.aggregate("sum", graph.test(f"Operator.{test}", values, wanted))
    else:
        options = "max" if side == "right" else "min", descending, None
        among_all, among_own = (
            graph.other(Kind.SEQUENCE, "rank", each, options=options) for each in (concat(at, wanted, values), wanted)
        )
        count = graph.make(
            INDEX, Kind.CALL, "Operator.Minus", (), (graph.gather(among_all, at.position(wanted)), among_own)
        )
    count = graph.other(Kind.IF, "", graph.test("BooleanFunction.IsNull", wanted), graph.literal(0, INDEX), count)
    return graph.as_rows(_supported_if(at, count, is_sound, "searching values that are not sorted, or have nulls,"))


_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "peak_max": partial(_peaks, "Operator.Gt"),
    "peak_min": partial(_peaks, "Operator.Lt"),
    "BooleanFunction.IsSorted": _is_sorted,
    "search_sorted": _search_sorted,
}
SPELLINGS = {(Kind.CALL, name): spelling for name, spelling in _FUNCTIONS.items()}
