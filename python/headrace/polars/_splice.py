"""Replaces the scans of a query that has not been optimised with placeholders, and keeps each as a query of its own.

This is for scans that Polars does not show to engines, or not in full. Optimising then pushes projections, predicates
and limits into the placeholders, which it does show. It takes serialising the query, so it is a last resort.
"""

from collections.abc import Collection

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace.polars._inputs import is_url
from headrace.polars._serialised import Placeholder, SerialisedQuery, Tree, kind_of


def _stays(scan: Tree, kept: Collection[str]) -> bool:
    """The view of an NDJSON scan lacks its cloud options."""
    paths, file_format = scan["sources"].get("Paths"), kind_of(scan["scan_type"])
    if paths is None or file_format not in kept:
        return False
    return file_format != "NDJson" or not any(is_url(path["inner"]) for path in paths)


def splice(query: pl.LazyFrame, kept: Collection[str]) -> tuple[pl.LazyFrame, list[pl.LazyFrame]]:
    """The query with placeholders, and the scans that they number. Scans of paths in the `kept` formats stay."""
    plan = SerialisedQuery(query)
    scans: list[pl.LazyFrame] = []
    stand_ins: dict[bytes, Tree] = {}
    for node in list(plan.under(plan.root)):
        if kind_of(node) == "Scan" and not _stays(node["Scan"], kept):
            if (content := msgpack.packb(node)) not in stand_ins:
                scan = plan.query(node)
                stand_ins[content] = plan.source(scan.collect_schema(), Placeholder(len(scans)))
                scans.append(scan)
            plan.replace(node, stand_ins[content])
    return plan.query(), scans
