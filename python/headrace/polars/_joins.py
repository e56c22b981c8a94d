"""Joins, and horizontal concatenation, which is a join on row numbers."""

import functools
from collections.abc import Sequence
from typing import Any

import polars as pl
from polars.exceptions import ShapeError

from headrace._native import JoinKind, JoinOrder
from headrace.polars import _logic, _ordered_joins, _versions
from headrace.polars._frame import Frame
from headrace.polars._functions import Value, decline
from headrace.polars._logic import same_dtype
from headrace.polars._node import Node
from headrace.polars._scopes import row_count

_OUTER = (JoinKind.LEFT, JoinKind.RIGHT, JoinKind.FULL)


def _parse_how(how: Any) -> tuple[JoinKind, list[str]]:
    """The kind of join, and the operators that compare its keys if they are not equalities."""
    name, *details = (how,) if isinstance(how, str) else how
    name = "Inner" if name == "IEJoin" else name
    if name.upper() not in JoinKind.__members__:
        decline(f"the {name} join")
    if details in (["fused_predicate"], ["cross_and_filter"]):
        details = []
    return JoinKind[name.upper()], [str(operator).removeprefix("Operator.") for operator in details if operator]


class _Join:
    def __init__(self, node: Node) -> None:
        self.node = node
        how, self.nulls_equal, self.bounds, self.suffix, coalesce, order = node.view.options
        self.kind, self.operators = _parse_how(how)
        self.order = JoinOrder[order.upper()]
        self.predicate = _versions.join_predicate(node.view)
        self.left, left_keys = self._side(0, node.view.left_on)
        self.right, right_keys = self._side(1, node.view.right_on)
        self.keys = [same_dtype(node.context, *pair, "a join") for pair in zip(left_keys, right_keys, strict=True)]
        self.is_equi = bool(self.keys) and not self.operators
        names = zip(node.view.left_on, node.view.right_on, strict=True) if coalesce and self.is_equi else ()
        self.coalesced = [(left.output_name, right.output_name) for left, right in names]

    def _side(self, index: int, views: Sequence[Any]) -> tuple[Frame, list[Value]]:
        return self.node.input_rows(index).evaluate(self.node.read(views))

    def translate(self) -> Frame:
        suspicions = self.node.translation.suspicions
        suspicions.has_equi_join |= self.is_equi
        suspicions.has_outer_join |= self.kind in _OUTER
        if self.kind in (JoinKind.INNER, JoinKind.CROSS):
            frame = self._matches(self.left)
        elif self.is_equi and self.predicate is None:
            frame = self._on_keys(self.left, self.kind)
            frame = frame.with_only(self._columns(frame, self.left.width))
        elif self.kind == JoinKind.LEFT and (self.operators or self.predicate is not None):
            frame = self._left_on_condition()
        else:
            decline(f"a {self.kind.name.lower()} join on a condition other than equal keys")
        schema = self.node.schema()
        if frame.names.keys() != schema.keys():
            decline("a join that names its columns in this way")
        return frame.select(schema).slice(self.bounds)

    def _on_keys(self, left: Frame, kind: JoinKind) -> Frame:
        left_keys, right_keys = zip(*self.keys, strict=True)
        return left.join(self.right, kind, left_keys, right_keys, order=self.order, nulls_equal=self.nulls_equal)

    def _matches(self, left: Frame, extra: Sequence[Value] = ()) -> Frame:
        """The pairs of rows that meet every condition, as the join's columns followed by `extra`."""
        frame = self._in_ranges(left) or self._on_inequalities(left)
        columns = self._columns(frame, frame.width - self.right.width)
        frame = frame.project([*columns.values(), *extra], columns)
        return self.node.filtered(self.node.output_rows(frame), self.predicate)

    def _in_ranges(self, left: Frame) -> Frame | None:
        """A join on equal keys, which also searches if the predicate bounds a value from both sides."""
        if not self.is_equi:
            return None
        if self.predicate is not None and self.order == JoinOrder.NONE and not self.nulls_equal:
            dropped = {name for _, name in self.coalesced}
            kept = {name: value for name, value in self.right.named_columns().items() if name not in dropped}
            renamed = self.right.derive(self.right.plan)
            renamed.names = {name + self.suffix * (name in left.names): self.right.names[name] for name in kept}
            (predicate,) = self.node.read([self.predicate])
            bounds = _ordered_joins.bounds_of(_ordered_joins.comparisons_in(self.node, predicate, left, renamed))
            if len(bounds) == 2 and not any(key.dtype.is_nested() for key, _ in self.keys):
                return _ordered_joins.range_join(left, self.right, self.keys, bounds)
        return self._on_keys(left, JoinKind.INNER)

    def _on_inequalities(self, left: Frame) -> Frame:
        """The right side's keys, then its columns, follow the left side's columns."""
        right = self.right.project([key for _, key in self.keys] + self.right.columns()) if self.keys else self.right
        keys: dict[Value, Value] = {}  # one column for a key that is compared twice, which makes it a point
        comparisons = [
            _ordered_joins.Comparison(operator, key, keys.setdefault(right_key, right.column(index)))
            for index, (operator, (key, right_key)) in enumerate(zip(self.operators, self.keys, strict=True))
        ]
        bounds = _ordered_joins.bounds_of(comparisons) if self.order == JoinOrder.NONE else []
        if bounds:
            frame = _ordered_joins.range_join(left, right, (), bounds)
        else:
            frame = left.join(right, JoinKind.CROSS, order=self.order)
        for index, comparison in enumerate(comparisons):
            if comparison not in bounds:
                right_key = frame.column(left.width + index)
                frame = frame.filter(_logic.compare(frame.context, comparison.operator, comparison.left, right_key))
        return frame

    def _left_on_condition(self) -> Frame:
        """Finds the matches, and then joins them to the left rows that they came from."""
        if self.order not in (JoinOrder.NONE, JoinOrder.LEFT):
            decline("keeping the right side's order in a left join on a condition")
        left = self.left.append_row_index()
        number = left.column(left.width - 1)
        matches = self._matches(left, [number])
        frame = left.join(matches, JoinKind.LEFT, [number], [matches.column(len(matches.names))], order=self.order)
        found = {name: frame.column(left.width + index) for name, index in matches.names.items()}
        return frame.with_only(found | left.named_columns())

    def _columns(self, joined: Frame, right_start: int) -> dict[str, Value]:
        left = self.left.named_columns()
        if self.kind in (JoinKind.SEMI, JoinKind.ANTI):
            return left
        right = {name: joined.column(right_start + index) for name, index in self.right.names.items()}
        if self.kind == JoinKind.FULL:
            if any(len(set(names)) < len(names) for names in zip(*self.coalesced, strict=True)):
                decline("coalescing a column that is a key twice")
            for left_name, right_name in self.coalesced:
                pair = same_dtype(joined.context, left[left_name], right[right_name], "coalescing")
                left[left_name] = _logic.coalesce(joined.context, *pair)
                self.node.translation.suspicions.coalesced_keys.add(left_name)
        for left_name, right_name in self.coalesced:
            if self.kind == JoinKind.RIGHT:
                left.pop(left_name, None)
            else:
                right.pop(right_name, None)
        columns = left | {name + self.suffix if name in left else name: value for name, value in right.items()}
        if len(columns) < len(left) + len(right):
            decline("a join whose suffixed names clash")
        return columns


def join(node: Node) -> Frame:
    return _ordered_joins.asof(node) if node.view.options[0][0] == "AsOf" else _Join(node).translate()


def _side_by_side(left: Frame, right: Frame, repeats_single_rows: bool) -> Frame:
    if right.height == 1 and (repeats_single_rows or left.height == 1):
        frame = left.look_up(right, [])
    elif left.height == 1 and repeats_single_rows:
        frame = left.join(right, JoinKind.CROSS, order=JoinOrder.RIGHT)
        frame.height = right.height
    elif repeats_single_rows and left.height != right.height:
        decline("a horizontal concat that broadcasts frames of unknown height")
    else:
        same_height = left.height == right.height
        left, right = left.append_row_index(), right.append_row_index()
        kind, order = (JoinKind.INNER, JoinOrder.LEFT) if same_height else (JoinKind.FULL, JoinOrder.LEFT_RIGHT)
        frame = left.join(right, kind, left.columns()[-1:], right.columns()[-1:], order=order)
        if same_height:
            frame.height = left.height
    appended = {name: frame.column(left.width + index) for name, index in right.names.items()}
    return frame.with_only(left.named_columns() | appended)


def _require_same_height(node: Node, left: Frame, right: Frame) -> None:
    """A frame with neither rows nor columns goes with any other."""
    context, has_columns = node.context, bool(right.names)
    left, right = row_count(left), row_count(right)
    heights = left.look_up(right, [])
    if not has_columns:
        heights = heights.filter(context.cast(heights.column(1), pl.Boolean))
    different = heights.filter(_logic.compare(context, "NotEq", *heights.columns()))
    error = functools.partial(ShapeError, "cannot concat frames of different heights horizontally")
    node.translation.checks.append((different.plan, error))


def horizontal_concat(node: Node) -> Frame:
    _, strict, broadcast = node.view.options
    first, *others = node.inputs
    model = next((frame for frame in node.inputs if frame.names), first)
    for other in node.inputs:
        if strict and not broadcast and other.height != model.height:
            _require_same_height(node, model, other)
    return functools.reduce(lambda left, right: _side_by_side(left, right, broadcast), others, first)
