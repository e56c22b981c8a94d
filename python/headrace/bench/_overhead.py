"""What Headrace costs where it cannot help: importing it, and a query that is small enough to go to Polars."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import headrace as hr

from ._data import label, random_amount, random_below

_IMPORTS = 7
_QUERIES = 300
# The package loads its modules on first use, so making an engine is part of the cost.
_TIME_IMPORT = """import polars, time
start = time.perf_counter()
import headrace
headrace.Engine()
print(time.perf_counter() - start)"""


def run(rows: int, json_path: Path | None) -> int:
    """Prints medians, and returns the exit status."""
    import_seconds = statistics.median(_time_import() for _ in range(_IMPORTS))
    print(f"Importing headrace after polars, and making an engine: {import_seconds * 1000:.1f} ms")
    numbers = pl.select(row=pl.int_range(rows, dtype=pl.UInt64))
    table = numbers.select(key=label(random_below(100, 1), 3), amount=random_amount(2))
    queries = {}
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(file := Path(folder, "table.parquet"))
        for name, source in (("memory", table.lazy()), ("Parquet", pl.scan_parquet(file))):
            queries[name] = result = _compare(source.filter(pl.col("amount") > 10).group_by("key").sum().sort("key"))
            polars, headrace = result["polars"] * 1000, result["headrace"] * 1000
            print(
                f"Filtering, grouping and sorting {rows:,} rows from {name}: Polars {polars:.3f} ms,",
                f"Headrace with default options {headrace:.3f} ms ({headrace - polars:+.3f} ms)",
            )
    if json_path:
        document = {"suite": "overhead", "rows": rows, "import_seconds": import_seconds, "query_seconds": queries}
        json_path.write_text(json.dumps(document, indent=1) + "\n")
    return 0


def _time_import() -> float:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return float(subprocess.check_output([sys.executable, "-c", _TIME_IMPORT], env=environment))


def _compare(query: pl.LazyFrame) -> dict[str, float]:
    """The engines take turns, so that a change in the machine's load touches both."""
    engine = hr.Engine()
    times: dict[str, list[float]] = {"polars": [], "headrace": []}
    for _ in range(_QUERIES):
        for name, each in times.items():
            start = time.perf_counter()
            query.collect(engine=engine if name == "headrace" else "auto")
            each.append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}
