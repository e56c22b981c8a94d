"""Reading and changing expressions in their serialised form."""

import io
from collections.abc import Callable
from typing import Any

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace.polars._serialised import Tree

HOLE = pl.col("hole")
Replacement = Callable[[Tree], Tree | None]


def as_tree(expr: pl.Expr) -> Tree:
    return msgpack.unpackb(expr.meta.serialize(), strict_map_key=False)


def as_expr(tree: Tree) -> pl.Expr:
    return pl.Expr.deserialize(io.BytesIO(msgpack.packb(tree)))


def replaced(tree: Tree, replacement: Replacement) -> Tree:
    if (new := replacement(tree)) is not None:
        return new
    if isinstance(tree, dict):
        return {key: replaced(each, replacement) for key, each in tree.items()}
    is_bytes = isinstance(tree, list) and tree and isinstance(tree[0], int) and isinstance(tree[-1], int)
    return [replaced(each, replacement) for each in tree] if isinstance(tree, list) and not is_bytes else tree


def tags_in(tree: Tree) -> set[str]:
    """The names of its variants and fields, at any depth, and its texts."""
    tags: set[str] = set()

    def note(each: Tree) -> None:
        if isinstance(each, dict | str):
            tags.update([each] if isinstance(each, str) else each)

    replaced(tree, note)
    return tags


def part(tree: Tree, tag: str) -> Any:
    return tree[tag] if isinstance(tree, dict) and list(tree) == [tag] else None


def variant(tree: Tree) -> tuple[str, Tree]:
    """The name and the fields of one of an enum's variants. One with no fields is just its name."""
    return (tree, None) if isinstance(tree, str) else next(iter(tree.items()))


def filled(template: pl.Expr, *parts: Tree) -> Tree:
    """The template with the parts in place of its uses of HOLE."""
    rest, hole = iter(parts), as_tree(HOLE)
    return replaced(as_tree(template), lambda tree: next(rest) if tree == hole else None)


def within(tree: Tree, tag: str, replacement: Replacement) -> Tree:
    """Replaces, but not in the evaluation of an inner node with that tag, where names have another meaning."""

    def step(tree: Tree) -> Tree | None:
        inner = part(tree, tag)
        return {tag: inner | {"expr": replaced(inner["expr"], step)}} if inner else replacement(tree)

    return replaced(tree, step)
