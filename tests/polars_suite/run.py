"""Runs Polars' own unit tests through Headrace, and reports the shares that pass and that run with no fallback.

The installed Polars must match the checkout. It fails if a test that plain Polars passes fails here, unless
docs/polars-tests.md lists it. With --record, a run goes on where the last one stopped.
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
FOLDERS = ["operations", "lazyframe", "expr", "datatypes", "functions", "sql", "dataframe", "series", "streaming"]
# The rest of the io folder tests Polars' eager readers, or needs a network.
SCANS = "collect_batches hive io_plugin lazy_count_star lazy_csv lazy_ipc lazy_json lazy_parquet multiscan parquet"
FOLDERS += [f"io/test_{name}.py" for name in f"{SCANS} partition scan_lines scan_options".split()]
SKIPPED_BY_POLARS = ["slow", "release", "docs", "hypothesis", "benchmark", "ci_only"]


def read(record):
    """Each test's latest line, by its name."""
    record.touch()
    return {line["test"]: line for line in map(json.loads, record.read_text().splitlines())}


def run_tests(root, tests, record, *options):
    """Starts pytest again after a test that ends the process."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-rN", "--rootdir=."]
    command += ["-p", "headrace_plugin", "-p", "no:cacheprovider", "-o", "addopts=", "--import-mode=importlib"]
    command += [
        "-m",
        " and ".join(f"not {marker}" for marker in SKIPPED_BY_POLARS),
        "-W",
        "ignore::pytest.PytestWarning",
    ]
    command += ["--continue-on-collection-errors", f"--headrace-record={record}", *options, *tests]
    search_path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    lines = read(record)
    while tests:
        status = subprocess.run(command, cwd=root, env=os.environ | {"PYTHONPATH": search_path}, check=False).returncode
        before, lines = len(lines), read(record)
        if len(lines) == before and status not in (0, 1, 5):
            sys.exit(f"pytest stopped with status {status}")
        if len(lines) == before or not str([*lines.values()][-1]["error"]).startswith("the process ended"):
            break
    return lines


def forget(record, pattern):
    """Drops the tests whose name, error or first fallback reason matches, and gives their files."""
    kept, files = [], set()
    for test, line in read(record).items():
        problems = list(filter(None, [line["error"], next(filter(None, line["reasons"]), None)]))
        if problems and re.search(pattern, "\n".join([test, *problems])):
            files.add(test.partition("::")[0])
        else:
            kept.append(json.dumps(line) + "\n")
    record.write_text("".join(kept))
    return sorted(files)


def function_of(test):
    return test.partition("[")[0]


def known_failures():
    return set(re.findall(r"`(test_\w+)`", (HERE.parents[1] / "docs/polars-tests.md").read_text()))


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
    unknown = [line for line in failed if function_of(line["test"]).rpartition("::")[2] not in known]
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
    parser.add_argument("--again", metavar="PATTERN", help="rerun just the recorded failures and fallbacks that match")
    parser.add_argument("--causes", type=int, default=20, help="how many causes of fallback to list")
    parser.add_argument("--eager", action="store_true", help="also send eager calls, to look for wrong values")
    arguments = parser.parse_intermixed_args()
    root = arguments.checkout / "py-polars"
    if not (root / "tests/unit").is_dir():
        parser.error(f"{arguments.checkout} has no py-polars/tests/unit")
    with tempfile.TemporaryDirectory() as folder:
        record = (arguments.record or Path(folder, "headrace")).resolve()
        tests = [f"tests/unit/{name}" for name in arguments.tests]
        if arguments.again:
            tests = forget(record, arguments.again)
        results = run_tests(root, tests, record, *["--headrace-eager"] * arguments.eager)
        reached = {test: line for test, line in results.items() if line["reasons"]}
        suspects = sorted({function_of(test) for test, line in reached.items() if line["error"]})
        plain = run_tests(root, suspects, record.with_suffix(".plain"), "--headrace-off")
    fair = [line for test, line in reached.items() if not (test in plain and plain[test]["error"])]
    return 0 if report(fair, arguments.causes) else 1


if __name__ == "__main__":
    sys.exit(main())
