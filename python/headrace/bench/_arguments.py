"""The command line of `headrace bench`. It is parsed without the packages that the benchmarks need."""

import argparse
import math
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from ._suite import BenchError

# Polars runs first, since its answers are the reference.
ENGINES = ("polars", "duckdb", "headrace")
CUDF_EXECUTORS: dict[str, Literal["streaming", "in-memory"]] = {
    "cudf-streaming": "streaming",
    "cudf-in-memory": "in-memory",
}
# In this order, no mode meets device memory that an earlier one still holds.
MODES = ("first-run", "files", "resident")


def require(package: str, extra: str = "bench") -> None:
    if find_spec(package) is None:
        raise BenchError(f"{package} is missing: pip install 'headrace[{extra}]'")


def _number(text: str, least: float, most: float) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise argparse.ArgumentTypeError(f"expected a number from {least:g} to {most:g}, not {text!r}")
    return value


def _count(text: str) -> int:
    return int(_number(text, 1, 1e9))


def _scale(text: str) -> float:
    return _number(text, 0.001, 100_000)


def _query_numbers(text: str) -> list[int]:
    numbers: set[int] = set()
    for item in text.split(","):
        first, last = item.split("-", 1) if "-" in item else (item, item)
        if not (first.isdecimal() and last.isdecimal() and int(first) <= int(last) < 1000):
            raise argparse.ArgumentTypeError(f"expected query numbers such as 1,6,10-12, not {text!r}")
        numbers.update(range(int(first), int(last) + 1))
    return sorted(numbers)


def _limits(text: str) -> dict[str, str | None]:
    """The option's value, by name. The engine checks them."""
    return {limit: None if limit == "default" else limit for limit in text.split(",")}


def _some_of(choices: tuple[str, ...], text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(choices):
        raise argparse.ArgumentTypeError(f"expected some of {','.join(choices)}, not {text!r}")
    return [name for name in choices if name in names]


def _add_setting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", help="cuda, cuda:N, cpu, or auto to let Headrace choose Polars (default: the GPU, else cpu)")
    add("--data", type=Path, default=Path("bench-data"), metavar="DIR", help="kept between runs (default: bench-data)")
    add("--json", type=Path, metavar="FILE", help="save the results")


def _common_options() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add(
        "--mode",
        type=partial(_some_of, MODES),
        default=["files"],
        metavar="LIST",
        help="files: read them every time (default); resident: keep the tables in memory; first-run: a new process",
    )
    add("--compression", choices=["snappy", "zstd"], default="snappy", help="of the Parquet files (default: snappy)")
    add("--queries", type=_query_numbers, metavar="LIST", help="such as 1,6,10-12 (default: all)")
    add(
        "--engines",
        type=partial(_some_of, (*ENGINES, *CUDF_EXECUTORS)),
        metavar="LIST",
        help=f"default: {','.join(ENGINES)}; also {','.join(CUDF_EXECUTORS)}",
    )
    add(
        "--cudf-python", default=sys.executable, metavar="PROGRAM", help="a Python that has cudf-polars (default: this)"
    )
    add("--kernels", choices=["auto", "interpreted", "fused"], help="Headrace's option of that name")
    add("--repeats", type=_count, default=3, metavar="N", help="timed passes, of which the best counts (default: 3)")
    add(
        "--device-limit",
        type=_limits,
        default={"default": None},
        metavar="LIST",
        help="Headrace's memory budget, such as 8GiB or 80%%; or several to compare, such as default,8GiB,1GiB",
    )
    add("--store", metavar="URL", help="copy the tables there, such as to s3://bucket, and read them from there")
    add("--workers", type=_count, metavar="N", help="run Headrace on a local Dask cluster of so many workers")
    add("--answers", type=Path, metavar="DIR", help="check against q1.parquet and so on, instead of running Polars")
    add("--save-answers", type=Path, metavar="DIR", help="store Polars' answers for --answers, and check against them")
    _add_setting(common)
    add("--plot", type=Path, metavar="FILE", help="save a chart, as .png, .svg or .pdf")
    return common


def _add_pandas(suite: argparse.ArgumentParser) -> None:
    add = suite.add_argument
    add(
        "--work",
        choices=["scripts", "calls", "small"],
        default="scripts",
        help="the first runs of whole scripts (default); single calls; or the scripts on 1,000 rows",
    )
    add("--rows", type=_count, default=2_000_000, help="default: 2e6")
    add("--scripts", type=lambda text: text.split(","), metavar="LIST", help="names or paths (default: all)")
    add("--cudf-python", metavar="PROGRAM", help="a Python that has cudf.pandas, to run the scripts there too")
    add("--repeats", type=_count, default=3, metavar="N", help="for calls and small data; the best counts (default: 3)")
    add(
        "--at-once",
        type=_count,
        default=1,
        metavar="N",
        help="scripts that plain pandas runs side by side (default: 1)",
    )
    add("--no-pandas", action="store_true", help="skip plain pandas, and so the check of each answer")
    add("--device-limit", metavar="SIZE", help="Headrace's memory budget, such as 8GiB or 80%%")
    _add_setting(suite)
    suite.set_defaults(plot=None)


def add_suites(parser: argparse.ArgumentParser) -> None:
    suites = parser.add_subparsers(title="suites", dest="suite", required=True)
    parents = [_common_options()]

    pdsh = suites.add_parser("pdsh", parents=parents, help="the 22 PDS-H queries, derived from TPC-H")
    pdsh.add_argument("--scale", type=_scale, default=1.0, help="each unit is 6 million line items (default: 1)")
    pdsh.add_argument("--prices", choices=["float", "decimal"], default="float", help="their type (default: float)")
    pdsh.add_argument(
        "--as-generated", action="store_true", help="the generator's defaults: whole files, with decimals"
    )

    everyday = suites.add_parser("everyday", parents=parents, help="other formats, frames in memory and sinks")
    everyday.add_argument("--scale", type=_scale, default=1.0, help="as for pdsh (default: 1)")

    shapes = suites.add_parser("shapes", parents=parents, help="wide files, long text, many files, and tables")
    shapes.add_argument("--scale", type=_scale, default=1.0, help="as for pdsh (default: 1)")

    for name, about in (
        ("groupby", "from 100 groups to one for each row"),
        ("join", "right sides of three sizes"),
        ("timeseries", "windows, time bars and as-of joins, beside Polars"),
        ("operations", "each of Polars' expressions alone"),
    ):
        suite = suites.add_parser(name, parents=parents, help=about)
        suite.add_argument("--rows", type=_count, default=10_000_000, help="such as 1e8 (default: 1e7)")

    _add_pandas(suites.add_parser("pandas", help="pandas scripts and calls, beside pandas and cudf.pandas"))

    choice = suites.add_parser("choice", help="whether the estimates choose the quicker engine, on random plans")
    choice.add_argument("--rows", type=_count, default=30_000_000, help="of the largest table (default: 3e7)")
    choice.add_argument("--plans", type=_count, default=200, help="default: 200")
    choice.add_argument("--seed", type=_count, default=1, help="of the first plan (default: 1)")
    _add_setting(choice)
    choice.set_defaults(plot=None)

    script = suites.add_parser("script", help="a script of three queries as a whole process, on four sizes of input")
    script.add_argument("--scale", type=_scale, default=5.0, help="of the third size, as for pdsh (default: 5)")
    script.add_argument("--repeats", type=_count, default=3, metavar="N", help="the median counts (default: 3)")
    _add_setting(script)
    script.set_defaults(plot=None)

    overhead = suites.add_parser("overhead", help="what the import costs, and a query that is left to Polars")
    overhead.add_argument("--rows", type=_count, default=10_000, help="default: 10000")
    overhead.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    overhead.set_defaults(plot=None)
