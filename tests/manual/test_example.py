"""The C example, built against the header and the library that the package ships."""

import os
import shlex
import subprocess
from pathlib import Path

import polars as pl
import pytest

import headrace as hr


@pytest.fixture(scope="module")
def revenue(tmp_path_factory, device):
    package = Path(hr.__file__).parent
    program = tmp_path_factory.mktemp("example") / "revenue"
    source = Path(__file__).parents[2] / "examples" / "revenue.c"
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    linking = [f"-L{package}", f"-Wl,-rpath,{package}", "-lheadrace"]
    subprocess.run([*compiler, source, f"-I{package}/include", *linking, "-o", program], check=True)
    return lambda file: subprocess.run([program, file, device], capture_output=True, text=True, check=False)


def test_it_prints_revenue_by_product(revenue, tmp_path):
    sales = [
        ("tea", 2.5, 4),
        ("a name too long for a view", 10.0, 3),
        ("twelve bytes", None, 1),
        (None, 0.25, 2),
        ("tea", 3.0, 1),
        ("tea", 3.0, -1),
        ("returned", 9.0, -2),
    ]
    pl.DataFrame(sales, ["product", "price", "quantity"], orient="row").write_parquet(tmp_path / "sales.parquet")
    process = revenue(tmp_path / "sales.parquet")
    assert process.returncode == 0, process.stderr
    assert [line.split("\t") for line in process.stdout.splitlines()] == [
        ["product", "revenue", "sales"],
        ["a name too long for a view", "30.00", "1"],
        ["tea", "13.00", "2"],
        ["null", "0.50", "1"],
        ["twelve bytes", "0.00", "1"],
    ]


def test_it_names_a_file_that_it_cannot_use(revenue, tmp_path):
    pl.DataFrame({"product": ["tea"]}).write_parquet(tmp_path / "narrow.parquet")
    for name in ("narrow.parquet", "absent.parquet"):
        process = revenue(tmp_path / name)
        assert process.returncode == 1
        assert name in process.stderr
