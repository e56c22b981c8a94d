"""pandas' methods on the device. Importing a module registers its handlers."""

from headrace.pandas._methods import (
    casts,
    counts,
    dates,
    elementwise,
    group_methods,
    host_only,
    merge,
    operators,
    parquet,
    query,
    reductions,
    rows,
    sorting,
    structure,
    text,
)

__all__ = [
    "casts",
    "counts",
    "dates",
    "elementwise",
    "group_methods",
    "host_only",
    "merge",
    "operators",
    "parquet",
    "query",
    "reductions",
    "rows",
    "sorting",
    "structure",
    "text",
]
