"""A pytest plugin that runs pandas' own tests on the accelerator, with no least size. run.py loads it.

It writes a line of JSON for each test to the file that --headrace-record names.
"""

import json
import os
from pathlib import Path

import pytest

import headrace as hr
import headrace.pandas


def pytest_addoption(parser):
    parser.addoption("--headrace-record", type=Path, required=True)
    parser.addoption("--headrace-off", action="store_true", help="record what plain pandas does")
    parser.addoption("--headrace-only", type=Path, help="a JSON list of the tests to run")


def pytest_collection_modifyitems(config, items):
    if only := config.getoption("--headrace-only"):
        wanted = set(json.loads(only.read_text()))
        items[:] = [item for item in items if item.nodeid in wanted]


def pytest_load_initial_conftests(args):
    """Before any test is imported, since some compare a function that they hold with pandas' own."""
    if "--headrace-off" not in args:
        headrace.pandas.install(hr.Engine(device=os.environ.get("HEADRACE_TEST_DEVICE", "cpu")), min_rows=0)


_before = pytest.StashKey()


def pytest_runtest_setup(item):
    item.stash[_before] = headrace.pandas.stats()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed or (call.when == "call" and report.passed):
        error = str(getattr(getattr(report.longrepr, "reprcrash", None), "message", report.longrepr))
        after = headrace.pandas.stats()
        before = item.stash.get(_before, after)
        calls = {name: getattr(after, name) - getattr(before, name) for name in ("device_calls", "host_calls")}
        with item.config.getoption("--headrace-record").open("a") as record:
            record.write(json.dumps({"test": item.nodeid, "error": error if report.failed else None, **calls}) + "\n")
    return report
