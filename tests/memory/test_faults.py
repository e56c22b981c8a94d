"""Failures end cleanly and nothing leaks. These run in a process of their own, on a copy of the library."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
LIBRARY = TESTS.parent / "build" / "libheadrace_faulty.so"

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="`make build` makes this library along with the C tests")


def run(*arguments, kernels="interpreted"):
    command = [sys.executable, TESTS / "support" / "fault_sweep.py", LIBRARY, *arguments]
    process = subprocess.run(
        command, env=os.environ | {"HEADRACE_KERNELS": kernels}, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("kernels", ["interpreted", "fused"])
def test_a_failure_at_any_call_site_ends_cleanly(kernels):
    counts = run("faults", "2", kernels=kernels)
    assert counts.keys() >= {"host", "device", "copy", "compile", "launch", "open", "read", "spill", "thread"}


def test_ten_thousand_queries_leak_nothing():
    assert all(run("leaks", "10000")["after"].values())
