"""Replaces the scans of a query that has not been optimised with placeholders, and keeps each as a query of its own.

This is for scans that Polars does not show to engines, or not in full. Optimising then pushes projections, predicates
and limits into the placeholders, which it does show. It takes serialising the query, so it is a last resort.
"""

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace.polars._inputs import is_url
from headrace.polars._serialised import Placeholder, SerialisedQuery, Tree, kind_of, parquet_paths


def _is_local_parquet(scan: Tree) -> bool:
    paths = parquet_paths(scan)
    return paths is not None and not any(map(is_url, paths))


def splice(query: pl.LazyFrame, keeps_parquet: bool) -> tuple[pl.LazyFrame, list[pl.LazyFrame]]:
    """The query with placeholders, and the scans that they number. Local Parquet scans may be kept as they are."""
    plan = SerialisedQuery(query)
    scans: list[pl.LazyFrame] = []
    stand_ins: dict[bytes, Tree] = {}
    for node in list(plan.under(plan.root)):
        if kind_of(node) == "Scan" and not (keeps_parquet and _is_local_parquet(node["Scan"])):
            if (content := msgpack.packb(node)) not in stand_ins:
                scan = plan.query(node)
                stand_ins[content] = plan.source(scan.collect_schema(), Placeholder(len(scans)))
                scans.append(scan)
            plan.replace(node, stand_ins[content])
    return plan.query(), scans
