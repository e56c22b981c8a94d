"""The hardware and the versions on which a benchmark runs."""

import os
import platform
from pathlib import Path

import polars as pl

from headrace import _native

from ._data import usable_cores


def describe(engines: list[str]) -> dict[str, str]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    versions = [f"Headrace {_native.library.hr_version().decode()}", f"Polars {pl.__version__}"]
    if "duckdb" in engines:
        import duckdb

        versions.append(f"DuckDB {duckdb.__version__}")
    return {
        "host": f"{_processor()}, {usable_cores()} cores, {memory / 2**30:.0f} GiB",
        "versions": ", ".join([*versions, f"Python {platform.python_version()}"]),
        **{name: detail for name, found, detail in _native.describe_system() if found},
    }


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
