"""Describes an optimised plan so fully that plans with equal descriptions have the same translation.

Whatever a translator reads from a node's view must be listed here, or that kind of node left out.
"""

from collections.abc import Callable
from typing import Any

import polars as pl

from headrace.polars import _versions
from headrace.polars._inputs import is_url
from headrace.polars._reader import view_parts

_LONGEST = 1 << 18
_NO_GIVEN_SCHEMA = '"schema":null'  # a given one is checked against the first file while translating
_PRINTED_BY_ADDRESS = " object at 0x"


def _scan(view: Any) -> object:
    (file_format, options, *_), files, parts = view.scan_type, view.file_options, view.hive_parts
    if _NO_GIVEN_SCHEMA not in options or _versions.table_format_features(files) or any(map(is_url, view.paths)):
        return None
    if parts is not None:
        parts = [(str(part.dtype), part.name, part.to_physical().to_list()) for part in pl.DataFrame._from_pydf(parts)]
    policies = sorted(_versions.scan_allowances(files))
    return file_format, options, view.paths, parts, files.n_rows, files.row_index, files.include_file_paths, policies


def _group_by(view: Any) -> object:
    options = view.options
    by_time = options.rolling or options.dynamic
    windows = by_time and {name: getattr(by_time, name) for name in dir(by_time) if not name.startswith("_")}
    return len(view.keys), view.maintain_order, options.slice, windows


def _join(view: Any) -> object:
    predicate = _versions.join_predicate(view)
    return view.options, len(view.left_on), predicate and predicate.node


# What a view shows besides its inputs, expressions and schema. None means that the plan is not to be reused.
_FACTS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("Select", "HStack", "SimpleProjection", "Filter", "Cache"), lambda view: ()),
    "Scan": _scan,
    "Slice": lambda view: (view.offset, view.len),
    "Sort": lambda view: (view.sort_options, view.slice and view.slice[:2]),
    "GroupBy": _group_by,
    "Distinct": lambda view: view.options,
    "Join": _join,
    "HConcat": lambda view: view.options,
    "Union": lambda view: (view.slice,),
    "MapFunction": lambda view: view.function,
}


def _expressions(kind: str, view: Any, traverser: Any) -> list[Any]:
    if kind == "Scan":
        return [] if view.predicate is None else [view.predicate]
    if kind == "Join":
        return [*view.left_on, *view.right_on, *filter(None, [_versions.join_predicate(view)])]
    return traverser.get_exprs()  # type: ignore[no-any-return]


def fingerprint(traverser: Any, root: int) -> str | None:
    """None for a plan that is not to be reused, such as one that holds an in-memory frame."""
    facts: list[object] = []
    expressions: list[int] = []
    caches: dict[int, int] = {}
    stack, seen = [root], set()
    while stack:
        node = stack.pop()
        if node in seen:
            continue
        seen.add(node)
        traverser.set_node(node)
        view, inputs = traverser.view_current_node(), traverser.get_inputs()
        kind = type(view).__name__
        if kind not in _FACTS or (own := _FACTS[kind](view)) is None:
            return None
        facts += node, kind, inputs, own
        if kind == "Cache":
            facts.append(caches.setdefault(view.id_, len(caches)))  # the id itself is new for every plan
        elif kind == "Scan":
            facts.append(traverser.get_schema())
        elif kind in ("SimpleProjection", "Join"):
            facts.append(list(traverser.get_schema()))
        for expression in _expressions(kind, view, traverser):
            expressions.append(expression.node)
            facts += expression.node, expression.output_name
        stack += inputs
    seen.clear()
    while expressions:
        node = expressions.pop()
        if node not in seen:
            seen.add(node)
            role, *parts, children = view_parts(traverser, node)
            facts += role._name_, parts, children
            expressions += children
    text = repr(facts)
    return None if len(text) > _LONGEST or _PRINTED_BY_ADDRESS in text else text
