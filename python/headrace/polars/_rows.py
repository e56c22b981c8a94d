"""Turns expressions into Values. Each domain is one of the core's scopes, and the core plans what reads other rows."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from headrace._errors import UnsupportedError
from headrace._native import ALL_ROWS, CastMode, library
from headrace._native_windows import FrameKind, WindowKind
from headrace.polars import _aggregates, _logic, _nested, _sequences
from headrace.polars._expressions import (
    INPUT_ROWS,
    KEEPING_LENGTH,
    ONE_ROW,
    Domain,
    Expr,
    Graph,
    ItemPlan,
    Kind,
    Origin,
    Step,
    bottom_up,
    common_domain,
    have_any_length,
)
from headrace.polars._frame import Frame
from headrace.polars._functions import Call, Value, decline
from headrace.polars._functions._operands import with_integer
from headrace.polars._logic import same_dtype
from headrace.polars._periods import Period, as_time, time_span, without_nulls
from headrace.polars._scopes import Function, OrderKey, Scope
from headrace.polars._sequence_input import Input, Shared
from headrace.polars._types import is_widened, item_dtype

_MAKING_VALUES = ("explode", "series", "count_up")
_CONVERSIONS = ("StringFunction.Strptime", "StringFunction.ToInteger", "replace_strict", "trunc_int_div")


def is_row_wise(value: Value) -> bool:
    return value.handle is None or bool(library.hr_expr_is_row_wise(value.handle))


def _is_plain_number(dtype: pl.DataType) -> bool:
    return (dtype.is_integer() or dtype.is_float()) and not is_widened(dtype)


class Rows:
    """The Values of expressions whose input is the rows of `scope`."""

    def __init__(self, scope: Scope, declared: Callable[[Origin], pl.DataType]) -> None:
        self.scope, self.frame, self._context = scope, scope.frame, scope.context
        self._declared = declared
        self._values: dict[Expr, Value] = {}
        self._row_wise: dict[Expr, Value] = {}  # these are the same in every scope
        self._scopes = {INPUT_ROWS: scope}
        self._inner: dict[object, Rows] = {}
        self._shared = Shared()

    def on(self, scope: Scope) -> "Rows":
        rows = Rows(scope, self._declared)
        rows._row_wise = self._row_wise
        return rows

    def values(self, exprs: Sequence[Expr]) -> list[Value]:
        """One for each of the input's rows. Only the scope's own methods take them."""
        return [self.value(expr) for expr in Graph().aligned(exprs, INPUT_ROWS)]

    def evaluate(self, exprs: Sequence[Expr]) -> tuple[Frame, list[Value]]:
        """Like `values`, with a frame on which they are row-wise."""
        frame, values = self.frame, self.values(exprs)
        across = [value for value in dict.fromkeys(values) if not is_row_wise(value)]
        if not across:
            return frame, values
        wider = self.scope.select([*frame.columns(), *across])
        frame = frame.derive(wider.plan, wider.dtypes[frame.width :], frame.height)
        columns = dict(zip(across, frame.columns(self.frame.width), strict=True))
        return frame, [columns.get(value, value) for value in values]

    def select(self, exprs: Sequence[Expr], names: Sequence[str]) -> Frame:
        """On the rows that the expressions have values for. Scalars are repeated."""
        if have_any_length(exprs):
            decline("selecting only what a Python function or a plugin gives")
        domain, values = common_domain(exprs), [self.value(expr) for expr in exprs]
        if domain is not None:
            return self._scope(domain).select(values, names)
        if all(map(is_row_wise, values)):
            return Frame.blank(self._context, 1).project(values, names)
        return self.scope.reduce(values, names)

    def rolling(self, index: Value, offset: Period, period: Period, closed: str) -> "Rows":
        """The rows of a window of `index` around each of these."""
        if self.scope.has_order:
            decline("rolling() within over() with order_by")
        time = without_nulls(self._context, as_time(self._context, index, "rolling", offset, period))
        return self.on(self.scope.frames(time, time_span(self.scope, time, offset, period, closed)))

    def value(self, root: Expr) -> Value:
        values = self._values
        for expr in bottom_up(root, values, self._operands):
            known = self._row_wise if expr.is_row_wise else values
            if expr not in known:
                try:
                    known[expr] = self._compute(expr, [values[child] for child in self._operands(expr)])
                except UnsupportedError as error:
                    error.function = error.function or expr.name
                    raise
            values[expr] = known[expr]
        return values[root]

    @staticmethod
    def _operands(expr: Expr) -> Sequence[Expr]:
        """The first child of a window is evaluated in another scope."""
        return expr.children[1:] if expr.kind in (Kind.WINDOW, Kind.ROLLING) else expr.children

    def _compute(self, expr: Expr, args: list[Value]) -> Value:
        context = self._context
        match expr.kind:
            case Kind.COLUMN:
                return self.frame.named(expr.name)
            case Kind.CALL:
                call = Call(expr.name, args, expr.options, partial(self._declared, expr.origin))
                with context.about(expr.subject) if expr.name in _CONVERSIONS else contextlib.nullcontext():
                    return context.translate(call)
            case Kind.LITERAL:
                value, dtype = expr.options
                return Value(None, dtype, value) if expr.name == "series" else context.literal(value, dtype)
            case Kind.CAST:
                with context.about(expr.subject):
                    return context.translate_cast(args[0], expr.options[0], CastMode(expr.options[1]))
            case Kind.IF:
                condition, then, otherwise = args
                if not (then.is_untyped_null or otherwise.is_untyped_null):
                    then, otherwise = same_dtype(context, then, otherwise, "when/then")
                return context.if_else(condition, then, otherwise)
            case Kind.STEP if expr.name in _MAKING_VALUES and (made := self._scope(expr.domain).made):
                return made[0]
            case Kind.STEP | Kind.REPEAT:  # the same values, on other rows
                return args[0]
        return self._across_rows(expr, args)

    def _across_rows(self, expr: Expr, args: list[Value]) -> Value:
        match expr.kind:
            case Kind.AGGREGATE | Kind.AGGREGATE_OF_SCALAR:
                scope = self._scope(common_domain(expr.children)) if expr.kind is Kind.AGGREGATE else None
                return _aggregates.translate(self._context, scope, expr.name, args, expr.options)
            case Kind.SEQUENCE:
                return _sequences.translate(
                    Input(self._scope(expr.domain), expr.name, args, expr.options, self._shared)
                )
            case Kind.WINDOW:
                return self._rows_of_window(expr, args).value(expr.children[0])
            case Kind.ROLLING:
                rows = self._rows_of_window(expr, args)
                return rows.scope.of_frame(rows.value(expr.children[0]))
            case Kind.EACH_FRAME:
                return self._each_frame(expr, args[0])
            case Kind.ISLAND:
                from headrace.polars._islands import island_value

                return island_value(self._scope(expr.domain), expr.options[0], args, self._declared(expr.origin))
            case Kind.POSITION:
                return self.scope.position()
            case Kind.ROW_NUMBER:
                if self.scope.has_order:
                    decline("is_first_distinct or is_last_distinct within over() with order_by")
                return self.scope.row_number()
            case Kind.GATHER:
                return self._gather(expr, *args)
            case Kind.MEMBERSHIP:
                return self._membership(expr, *args)
        return self._each_list(expr, args[0])

    def _rows_of_window(self, expr: Expr, args: list[Value]) -> "Rows":
        key, options = (expr.kind, expr.children[1:], expr.options), expr.options
        if key in self._inner:
            return self._inner[key]
        if expr.kind is Kind.ROLLING:
            rows = self.rolling(args[0], Period(*options[0]), Period(*options[1]), options[2])
        else:
            count = len(args) - len(options)
            order = [OrderKey(value, *flags) for value, flags in zip(args[count:], options, strict=True)]
            rows = self.on(self.scope.over([value for value in args[:count] if not value.is_literal], order))
        return self._inner.setdefault(key, rows)

    def _gather(self, expr: Expr, positions: Value, values: Value) -> Value:
        domains = [child.domain or () for child in expr.children]
        here, source = map(self._scope, domains)
        is_as_long = all(step.name in KEEPING_LENGTH for steps in domains for step in steps) or (
            not here.keys and here.height == source.height
        )
        return here.pick(positions, source, values, expr.name == "aligned" and not is_as_long)

    def _membership(self, expr: Expr, needle: Value, member: Value) -> Value:
        context, (nulls_equal,) = self._context, expr.options
        needle, member = same_dtype(context, needle, member, "is_in")
        found = self.scope.is_among(needle, self._scope(expr.children[1].domain), member)
        return found if nulls_equal else _logic.only_if(context, _logic.is_not_null(context, needle), found)

    @staticmethod
    def _on_items(plan: ItemPlan, scope: Scope, result: Expr, item: Value) -> Value:
        rows = Rows(scope, plan.declared)
        rows._values[plan.item] = item
        return rows.value(result)

    def _each_frame(self, expr: Expr, values: Value) -> Value:
        (plan_for, span, min_count), context, scope = expr.options, self._context, self._scope(expr.domain)
        plan: ItemPlan = plan_for(values.dtype)
        is_mapped = expr.name == "rolling_map"
        if plan.gives_list or scope.has_order or (is_mapped and not _is_plain_number(values.dtype)):
            decline(f"this {expr.name}")
        frames = scope.frames(scope.position(), span._replace(kind=FrameKind.RANGE))
        count = scope.window(Function(WindowKind.COUNT, values, span=span))
        result = frames.of_frame(self._on_items(plan, frames, plan.result, values))
        result = _logic.only_if(context, with_integer(context, "ge", count, min_count), result)
        if not is_mapped or result.dtype == values.dtype:
            return result
        narrowed = context.translate_cast(result, values.dtype, CastMode.OR_NULL)
        fits = context.call("eq", _logic.is_null(context, narrowed), _logic.is_null(context, result))
        return _logic.require(context, narrowed, fits, "a rolling_map whose result does not fit its column's dtype")

    def _each_list(self, expr: Expr, lists: Value) -> Value:
        """A row-wise expression runs on the items. For any other, a subquery makes each list a group."""
        plan: ItemPlan = expr.options[0](item_dtype(lists.dtype))
        on_items = partial(Rows._on_items, plan)
        if plan.result.is_row_wise and plan.result.domain is not None:
            result = _nested.map_items(self._context, [lists], partial(on_items, self.scope, plan.result))
        else:
            arguments = Frame.of_arguments(self._context, [lists])
            groups = Scope(arguments).over([arguments.column(0)])
            items = groups.explode([arguments.column(1)], empty_as_null=False, keep_nulls=False)
            scalar = Graph().other(Kind.AGGREGATE, "implode", plan.result) if plan.gives_list else plan.result
            result = groups.reduce([on_items(items, scalar, items.made[0])]).as_subquery([lists])
            result = _logic.null_where(self._context, lists, result)
        dtype = self._declared(expr.origin)
        return self._context.cast(result, dtype) if isinstance(dtype, pl.Array) else result

    def _scope(self, domain: Domain) -> Scope:
        steps = domain or INPUT_ROWS
        if steps not in self._scopes:
            self._scopes[steps] = self._take(self._scope(steps[:-1]), steps[-1])
        return self._scopes[steps]

    def _take(self, scope: Scope, step: Step) -> Scope:
        context, operands = self._context, [self.value(operand) for operand in step.operands]
        match step.name:
            case ONE_ROW.name:
                return scope.groups()
            case "filter":
                return scope.filter(
                    context.cast(operands[0], pl.Boolean) if operands[0].is_untyped_null else operands[0]
                )
            case "drop_nulls":
                return scope.filter(_logic.is_not_null(context, operands[0]))
            case "drop_nans":
                return scope.filter(_logic.is_not_nan(context, operands[0]))
            case "sort":
                return scope.sort(operands, *step.options)
            case "reverse":
                return scope.reverse()
            case "unique":
                return scope.unique(operands, *step.options)
            case "explode" if isinstance(operands[0].dtype, pl.List | pl.Array):
                return scope.explode(operands, *step.options)
            case "count_up":
                return scope.repeat(operands[0])
            case "series":
                return scope.cross(Frame.of_columns(context, [operands[0].members("a Series")]))
            case "slice":
                offset, length = (operand.literal("a slice's bound") for operand in operands)
                if offset is None or (length is not None and length < 0):
                    decline("a slice with a null offset or a negative length")
                return scope.slice(offset, ALL_ROWS if length is None else length)
        return scope.unchanged()
