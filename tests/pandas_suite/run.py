"""Runs the installed pandas' own tests on the accelerator, and reports the share that passes and the share of calls
that ran on the device. It fails if under 99.9% of the tests that plain pandas passes pass here."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

HERE, PANDAS = Path(__file__).resolve().parent, Path(pd.__file__).parent
FOLDERS = ["frame", "groupby", "reshape", "copy_view", "series", "strings", "window", "resample", "io/parser"]
FOLDERS += ["apply", "arithmetic", "extension", "generic", "indexing", "reductions", "tools"]
MARKERS = ["slow", "network", "db", "single_cpu", "clipboard"]
LEAST_SHARE = 0.999


def run_tests(tests, record, *options):
    """The record of each test that ran, by its name."""
    record.write_text("")
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-rN", "--durations=1", "--no-strict-data-files"]
    command += [
        "-p",
        "accelerator_plugin",
        "-p",
        "no:cacheprovider",
        "--continue-on-collection-errors",
        "--assert=plain",
    ]
    command += ["-m", " and ".join(f"not {marker}" for marker in MARKERS), f"--headrace-record={record}", *options]
    search_path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory() as folder:
        command += [str(PANDAS / test) for test in tests]
        finished = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": search_path}, check=False)
    if finished.returncode not in (0, 1):
        sys.exit(f"pytest stopped with status {finished.returncode}")
    return {line["test"]: line for line in map(json.loads, record.read_text().splitlines())}


def failures_of_plain_pandas(suspects, folder):
    if not suspects:
        return set()
    only = folder / "suspects"
    only.write_text(json.dumps(suspects))
    files = sorted({test.partition("::")[0] for test in suspects})
    plain = run_tests(files, folder / "plain", "--headrace-off", f"--headrace-only={only}")
    return {test for test, line in plain.items() if line["error"]}


def report(name, results):
    """Gives the share that passed."""
    passed = sum(not line["error"] for line in results)
    on_device, on_host = (sum(line[key] for line in results) for key in ("device_calls", "host_calls"))
    share, calls = passed / max(len(results), 1), on_device + on_host
    print(f"{name}: {passed} of {len(results)} pass ({share:.2%}); {on_device} of {calls} calls ran on the device")
    return share


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=FOLDERS, help="folders or files under pandas/tests")
    parser.add_argument("--record", type=Path, help="keep each test's outcome in this file")
    arguments = parser.parse_args()
    tests = [f"tests/{name}" for name in arguments.tests]
    with tempfile.TemporaryDirectory() as folder:
        results = run_tests(tests, (arguments.record or Path(folder, "accelerated")).resolve())
        unfair = failures_of_plain_pandas([test for test, line in results.items() if line["error"]], Path(folder))
    fair = [line for test, line in results.items() if test not in unfair]
    for line in fair:
        if line["error"]:
            print(f"FAILED {line['test']}: {' '.join(line['error'].split())[:240]}")
    print(f"\nOf the tests that plain pandas {pd.__version__} passes:")
    for name in tests:
        report(name, [line for line in fair if line["test"].startswith(name)])
    return 0 if report("all", fair) >= LEAST_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
