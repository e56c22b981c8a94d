"""Joins that search sorted values: as-of joins, and range joins on inequalities."""

from collections.abc import Iterator, Sequence
from ctypes import byref
from typing import NamedTuple

import polars as pl

from headrace._native_windows import AsofJoin, AsofStrategy, Inequality, RangeJoin
from headrace.polars._expressions import Expr, Kind, bottom_up
from headrace.polars._frame import Frame, handles
from headrace.polars._functions import Context, Value, decline
from headrace.polars._logic import same_dtype
from headrace.polars._node import Node
from headrace.polars._types import is_widened

_STRATEGIES = {
    "backward": AsofStrategy.BACKWARD,
    "forward": AsofStrategy.FORWARD,
    "nearest": AsofStrategy.NEAREST_LAST,
}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}
_BETWEEN = {"both": ("GtEq", "LtEq"), "left": ("GtEq", "Lt"), "right": ("Gt", "LtEq"), "none": ("Gt", "Lt")}

KeyPairs = Sequence[tuple[Value, Value]]


def _key_arrays(pairs: KeyPairs) -> tuple[object, object, int]:
    if any(key.dtype.is_nested() for key, _ in pairs):
        decline("an as-of or range join on lists or structs")
    return handles(left for left, _ in pairs), handles(right for _, right in pairs), len(pairs)


def _tolerance(context: Context, dtype: pl.DataType, amount: object, text: str | None) -> int | None:
    if amount is None and text is None:
        return None
    if not isinstance(amount, int | float) or not (dtype.is_float() or 0 <= amount < 2**63):
        decline(f"an as-of join with the tolerance {text or amount!r}")
    return (context.literal(amount, dtype) if dtype.is_float() else context.literal(int(amount), pl.Int64)).expr


def asof(node: Node) -> Frame:
    view, context = node.view, node.context
    how, _, bounds, suffix, coalesce, _ = view.options
    _, strategy, tolerance, tolerance_text, left_by, right_by, allows_equal, _ = how
    left, (left_on,) = node.input_rows(0).evaluate(node.read(view.left_on))
    right, (right_on,) = node.input_rows(1).evaluate(node.read(view.right_on))
    dtype = left_on.dtype
    is_ordered = dtype.is_integer() or dtype.is_float() or dtype.is_temporal() or dtype in (pl.String, pl.Binary)
    if dtype != right_on.dtype or not is_ordered or is_widened(dtype):
        decline(f"an as-of join between {dtype} and {right_on.dtype}")
    names = zip(left_by or (), right_by or (), strict=True)
    keys = [same_dtype(context, left.named(a), right.named(b), "an as-of join") for a, b in names]
    reach = _tolerance(context, dtype, tolerance, tolerance_text)
    spec = AsofJoin(
        _STRATEGIES[strategy], left_on.expr, right_on.expr, *_key_arrays(keys), reach, not allows_equal, True
    )
    frame = left.derive(
        context.make("hr_plan_asof_join", left.plan, right.plan, byref(spec)), right.dtypes, left.height
    )

    dropped, on_name = set(right_by or ()), view.right_on[0].output_name
    if coalesce and on_name == view.left_on[0].output_name:
        dropped.add(on_name)
    columns = left.named_columns()
    for name, index in right.names.items():
        if name not in dropped:
            columns[name + suffix if name in left.names else name] = frame.column(left.width + index)
    if list(columns) != list(node.schema()):
        decline("an as-of join that names its columns in this way")
    return frame.with_only(columns).slice(bounds)


class Comparison(NamedTuple):
    operator: str  # as in "LtEq"
    left: Value
    right: Value

    @property
    def can_be_searched(self) -> bool:
        dtype = self.left.dtype
        return dtype == self.right.dtype and (dtype.is_numeric() or dtype.is_temporal())


def bounds_of(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Those that a range join searches: one each way at most, and about one side's points if there are such."""
    below, above = (
        [c for c in comparisons if c.operator.startswith(way) and c.can_be_searched] for way in ("Lt", "Gt")
    )
    about_points = ([a, b] for a in below for b in above if a.left is b.left or a.right is b.right)
    return next(about_points, below[:1] + above[:1])


def range_join(left: Frame, right: Frame, keys: KeyPairs, bounds: Sequence[Comparison]) -> Frame:
    """The right side's columns follow the left's, with no names."""
    left_below = right_below = Inequality()
    for operator, a, b in bounds:
        if operator.startswith("Lt"):
            left_below = Inequality(a.expr, b.expr, operator == "LtEq")
        else:
            right_below = Inequality(b.expr, a.expr, operator == "GtEq")
    spec = RangeJoin(left_below, right_below, *_key_arrays(keys))
    return left.derive(left.context.make("hr_plan_range_join", left.plan, right.plan, byref(spec)), right.dtypes)


def _inequalities(predicate: Expr) -> Iterator[tuple[str, Expr, Expr]]:
    """Those that the predicate implies."""
    stack = [predicate]
    while stack:
        expr = stack.pop()
        name, children = expr.name.removeprefix("Operator.") if expr.kind is Kind.CALL else "", expr.children
        if name in ("And", "LogicalAnd"):
            stack += children
        elif name in _MIRRORED:
            yield name, children[0], children[1]
        elif name == "BooleanFunction.IsBetween":
            for operator, bound in zip(_BETWEEN[expr.options[0]], children[1:], strict=True):
                yield operator, children[0], bound


def _columns_read(root: Expr) -> set[str]:
    seen: set[Expr] = set()
    for expr in bottom_up(root, seen):
        seen.add(expr)
    return {expr.name for expr in seen if expr.kind is Kind.COLUMN}


def comparisons_in(node: Node, predicate: Expr, left: Frame, right: Frame) -> list[Comparison]:
    """The predicate's inequalities between the sides, whose columns are named as it names them."""
    sides, found = (node.output_rows(left), node.output_rows(right)), []
    for operator, *pair in _inequalities(predicate):
        for name, (a, b) in ((operator, pair), (_MIRRORED[operator], pair[::-1])):
            reads = _columns_read(a), _columns_read(b)
            is_between_sides = all(reads) and reads[0] <= left.names.keys() and reads[1] <= right.names.keys()
            if is_between_sides and a.is_row_wise and b.is_row_wise:
                found.append(Comparison(name, sides[0].value(a), sides[1].value(b)))
    return found
