"""Runs Polars' own unit tests through Headrace, and reports the shares that pass and that run with no fallback.

The installed Polars must match the checkout. It fails if a test that plain Polars passes fails here, unless
known_failures.txt gives a reason for it.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOLDERS = ["operations", "lazyframe", "expr", "datatypes", "functions", "sql"]
MARKERS = [
    "slow",
    "write_disk",
    "release",
    "docs",
    "hypothesis",
    "benchmark",
    "ci_only",
]  # Polars skips them by default


def run_tests(root, tests, record, *options):
    """The record of each test that ran, by its name."""
    record.write_text("")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=no",
        "-rN",
        "-p",
        "headrace_plugin",
        "-p",
        "no:cacheprovider",
    ]
    command += ["-o", "addopts=", "--import-mode=importlib", "--continue-on-collection-errors"]
    command += ["-m", " and ".join(f"not {marker}" for marker in MARKERS), "-W", "ignore::pytest.PytestWarning"]
    search_path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path, "PYTHONDONTWRITEBYTECODE": "1"}
    command += [f"--headrace-record={record}", *options, *tests]
    status = subprocess.run(command, cwd=root, env=environment, check=False).returncode
    if status not in (0, 1):
        sys.exit(f"pytest stopped with status {status}")
    return {line["test"]: line for line in map(json.loads, record.read_text().splitlines())}


def function_of(test):
    return test.removeprefix("tests/unit/").partition("[")[0]


def known_failures():
    """The names of test functions. In the file, each group of them follows its reason, which starts with #."""
    return {line for line in (HERE / "known_failures.txt").read_text().splitlines() if line and line[0] != "#"}


def report(results, causes_shown):
    """Gives whether every failure is known."""
    failed = [line for line in results if line["error"]]
    whole = [line for line in results if not line["error"] and not any(line["reasons"])]
    causes = collections.Counter(
        re.sub(r"\(.*|'.*'", "…", next(filter(None, line["reasons"]))) for line in results if any(line["reasons"])
    )
    print("\nThe commonest causes of fallback, counting each test's first:")
    for cause, count in causes.most_common(causes_shown):
        print(f"{count:6}  {cause[:160]}")
    known = known_failures()
    unknown = [line for line in failed if function_of(line["test"]) not in known]
    for line in unknown:
        print(f"FAILED {line['test']}: {' '.join(line['error'].split())[:240]}")
    total = max(len(results), 1)
    print(f"\n{len(results)} tests pass on plain Polars and reach the engine.")
    print(f"{len(results) - len(failed)} ({1 - len(failed) / total:.2%}) pass; {len(unknown)} failures are not known.")
    print(f"{len(whole)} ({len(whole) / total:.2%}) pass with no fallback.")
    return not unknown


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of pola-rs/polars")
    parser.add_argument("tests", nargs="*", default=FOLDERS, help="folders or files under py-polars/tests/unit")
    parser.add_argument("--record", type=Path, help="keep each test's outcome in this file")
    parser.add_argument("--causes", type=int, default=20, help="how many causes of fallback to list")
    parser.add_argument("--eager", action="store_true", help="also send eager calls, to look for wrong values")
    arguments = parser.parse_args()
    root = arguments.checkout / "py-polars"
    if not (root / "tests/unit").is_dir():
        parser.error(f"{arguments.checkout} has no py-polars/tests/unit")
    with tempfile.TemporaryDirectory() as folder:
        record = (arguments.record or Path(folder, "headrace")).resolve()
        tests = [f"tests/unit/{name}" for name in arguments.tests]
        results = run_tests(root, tests, record, *["--headrace-eager"] * arguments.eager)
        reached = {test: line for test, line in results.items() if line["reasons"]}
        suspects = sorted({f"tests/unit/{function_of(test)}" for test, line in reached.items() if line["error"]})
        plain = run_tests(root, suspects, Path(folder, "polars"), "--headrace-off") if suspects else {}
    fair = [line for test, line in reached.items() if not (test in plain and plain[test]["error"])]
    return 0 if report(fair, arguments.causes) else 1


if __name__ == "__main__":
    sys.exit(main())
