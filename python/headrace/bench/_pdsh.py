"""The PDS-H suite: its data, from tpchgen-cli, and its list of queries."""

import math
import os
import shutil
import subprocess
import sysconfig
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from . import _pdsh_queries as bodies
from ._data import Compression, generate, part_folder, table_files
from ._suite import BenchError, Body, Query, Suite, read_statements

Prices = Literal["float", "decimal"]

_TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
_SCALE_PER_PART = 2.5  # about 1 GB; tpchgen-cli takes a second to start, so smaller parts are slower


def suite_as_generated(data: Path, scale: float) -> Suite:
    """On the files that the generator writes by default: one for each table."""
    folder = data / f"pdsh-{scale:g}-as-generated"
    generate(folder, 1, lambda _, part: run_generator({"scale-factor": scale, "output-dir": part}))
    return _suite(folder, scale, "decimal", "snappy", ", a file for each table")


def suite(data: Path, scale: float, prices: Prices = "float", compression: Compression = "snappy") -> Suite:
    """Generates under `data` whatever is not there yet."""
    folder, snappy = (data / f"pdsh-{scale:g}-{prices}-{codec}" for codec in (compression, "snappy"))
    parts = math.ceil(scale / _SCALE_PER_PART)

    def write_part(index: int, part: Path) -> None:
        if prices == "float" and (twin := part_folder(snappy, index)).exists():  # far cheaper than generating it
            for file in twin.iterdir():
                _rewrite_with_floats(file, part / file.name, compression)
        else:
            _generate_part(scale, prices, compression, parts, index, part)

    generate(folder, parts, write_part)
    return _suite(folder, scale, prices, compression)


def _suite(folder: Path, scale: float, prices: Prices, compression: Compression, layout: str = "") -> Suite:
    return Suite(
        f"PDS-H at scale {scale:g}, {'Float64' if prices == 'float' else 'Decimal'} prices, {compression}{layout}",
        table_files(folder, _TABLES),
        _queries(scale),
        {"suite": "pdsh", "scale": scale, "prices": prices, "compression": compression},
    )


def _queries(scale: float) -> dict[int, Query]:
    fraction = 0.0001 / scale
    definitions: list[tuple[Body, str, int | None]] = [
        (bodies.pricing_summary, "l_returnflag l_linestatus", None),
        (bodies.minimum_cost_supplier, "-s_acctbal n_name s_name p_partkey", 100),
        (bodies.shipping_priority, "-revenue o_orderdate", 10),
        (bodies.order_priority, "o_orderpriority", None),
        (bodies.local_supplier_volume, "-revenue", None),
        (bodies.revenue_change, "", None),
        (bodies.volume_shipping, "supp_nation cust_nation l_year", None),
        (bodies.market_share, "o_year", None),
        (bodies.product_profit, "nation -o_year", None),
        (bodies.returned_items, "-revenue", 20),
        (partial(bodies.important_stock, fraction=fraction), "-value", None),
        (bodies.shipping_modes, "l_shipmode", None),
        (bodies.customer_distribution, "-custdist -c_count", None),
        (bodies.promotion_effect, "", None),
        (bodies.top_supplier, "s_suppkey", None),
        (bodies.part_suppliers, "-supplier_cnt p_brand p_type p_size", None),
        (bodies.small_quantity_revenue, "", None),
        (bodies.large_volume_customers, "-o_totalprice o_orderdate", 100),
        (bodies.discounted_revenue, "", None),
        (bodies.part_promotion, "s_name", None),
        (bodies.waiting_suppliers, "-numwait s_name", 100),
        (bodies.sales_opportunity, "cntrycode", None),
    ]
    statements = read_statements("_pdsh.sql")
    return {
        number: Query(body, statements[number - 1].format(fraction=fraction), tuple(order.split()), limit)
        for number, (body, order, limit) in enumerate(definitions, start=1)
    }


def _generate_part(
    scale: float, prices: Prices, compression: Compression, parts: int, index: int, folder: Path
) -> None:
    """Decimal files stay as tpchgen-cli wrote them. Polars rewrites them for Float64."""
    raw = folder / "raw"
    codec = "ZSTD(3)" if (prices, compression) == ("decimal", "zstd") else "SNAPPY"
    run_generator({"scale-factor": scale, "parts": parts, "part": index + 1, "compression": codec, "output-dir": raw})
    for file in raw.glob("*/*.parquet"):
        target = folder / f"{file.parent.name}.parquet"
        if prices == "decimal":
            file.rename(target)
        else:
            _rewrite_with_floats(file, target, compression)
    shutil.rmtree(raw)


def _rewrite_with_floats(source: Path, target: Path, compression: Compression) -> None:
    table = pl.scan_parquet(source, glob=False).with_columns(pl.selectors.decimal().cast(pl.Float64))
    table.sink_parquet(target, compression=compression, engine="streaming")


def run_generator(options: dict[str, object]) -> None:
    command = [_find_generator(), "parquet", "--quiet", *(f"--{name}={value}" for name, value in options.items())]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        raise BenchError(f"tpchgen-cli failed with status {process.returncode}: {process.stderr.strip()}")


def _find_generator() -> str:
    """Looks beside the interpreter too, since a virtual environment may be used without being activated."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    program = shutil.which("tpchgen-cli", path=os.pathsep.join(folders))
    if program is None:
        raise BenchError("tpchgen-cli is missing: pip install 'headrace[bench]'")
    return program
