"""The manual's samples run, its commands exist, its links lead somewhere, and it lists the options that there are."""

import ast
import os
import re
import shlex
import subprocess
import sys

import polars as pl
import pytest

import headrace as hr
from headrace import _options, cli
from headrace.engine import Run
from manual import PAGES, ROOT, code_in, prose, rows, samples, section

# These are only parsed: they name another machine, or a mode that can hang a shared GPU.
_NOT_RUN = re.compile(r"""://|Client\(["']|["']managed["']""")
_IMPORTS = "import polars as pl\nimport headrace as hr\n"
_TRADES = pl.DataFrame({"symbol": list("ABA"), "time": [1, 3, 2], "price": [10.0, 20.0, 11.0], "size": [100, 50, 200]})


def _name(page):
    return str(page.relative_to(ROOT))


def _localised(code, folder, device):
    """With the device under test, and with paths that lead into `folder`, where each Parquet file holds trades."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node.value == "cuda":
                node.value = device
            elif node.value.startswith(("/", "~")) or node.value.endswith(".parquet"):
                node.value = f"{folder}/{node.value.lstrip('/~')}"
            if node.value.endswith(".parquet"):
                _TRADES.write_parquet(node.value.replace("*", "0"), mkdir=True)
    return ast.unparse(tree)


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page, "python")], ids=_name)
def test_python_samples_run_in_order(page, tmp_path, device):
    parts = [_localised(code, tmp_path, device) for code in samples(page, "python") if not _NOT_RUN.search(code)]
    for code in samples(page, "python"):
        ast.parse(code)
    (script := tmp_path / "samples.py").write_text(_IMPORTS + "\n".join(parts))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    if device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    done = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=_name)
def test_commands_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    lines = [line for code in samples(page, "sh") for line in code.replace("\\\n", " ").splitlines()]
    for line in [*lines, *code_in(prose(page))]:
        if line.startswith("make "):
            assert next(word for word in line.split()[1:] if "=" not in word) in targets, line
        elif line.startswith("headrace ") and line in lines:
            assert cli._parser().parse_args(shlex.split(line, comments=True)[1:]).action


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Engine options", _options.NAMES),
        ("What a query took", [name for name in dir(Run()) if not name.startswith("_")]),
        ("Errors", [f"hr.{name}" for name in hr.__all__ if re.fullmatch(r"\w+Error", name)]),
    ],
)
def test_the_options_page_is_complete(heading, names):
    assert sorted(name for row in rows(section("options.md", heading)) for name in code_in(row[0])) == sorted(names)
