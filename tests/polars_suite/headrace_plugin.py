"""A pytest plugin that sends the lazy queries of Polars' own tests to Headrace, and records what became of them.

run.py loads it. It appends lines of JSON to the file that --headrace-record names, where a test's last line counts, and
it leaves out the tests that the file already has.
"""

import contextlib
import faulthandler
import json
import os
import sys
import traceback
from pathlib import Path

import polars as pl
import pytest

import headrace as hr

ENTRY_POINTS = ("collect", "execute", "collect_all", "collect_batches", "sink_batches", "sink_parquet", "sink_csv")
ENTRY_POINTS += ("sink_ipc", "sink_ndjson")

SECONDS_PER_TEST = 600

_reasons = []  # for each query of the current test, why Polars ran it, or None


def _reason_after_error(engine, query):
    """A query that raises leaves no run behind."""
    with contextlib.suppress(BaseException):
        declined, _, reason = engine.explain(query).partition("Polars would run this query: ")
        return None if declined else reason
    return None


def _recording(name):
    def method(self, query, *args, **options):
        try:
            result = getattr(hr.Engine, name)(self, query, *args, **options)
        except BaseException:
            _reasons.append(_reason_after_error(self, query))
            raise
        _reasons.append(self.last_run and self.last_run.fallback_reason)
        return result

    return method


RecordingEngine = type("RecordingEngine", (hr.Engine,), {name: _recording(name) for name in ENTRY_POINTS})


def pytest_addoption(parser):
    parser.addoption("--headrace-record", type=Path, required=True)
    parser.addoption("--headrace-off", action="store_true", help="record what plain Polars does")
    parser.addoption("--headrace-eager", action="store_true", help="also send the methods of eager frames and Series")


def _send_eager_calls(engine, monkeypatch):
    """Headrace makes eager calls of its own, and so does the comparison of results. Those stay with Polars."""
    collect_on_polars = pl.LazyFrame._collect_eager

    def collect(query, **options):
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        if next((name for name in modules if not _is_polars_proper(name)), "").startswith("tests."):
            return query.collect(engine=engine, **options)
        return collect_on_polars(query, **options)

    monkeypatch.setattr(pl.LazyFrame, "_collect_eager", collect)


def _is_polars_proper(module):
    return module == __name__ or (module.startswith("polars.") and not module.startswith("polars.testing"))


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group: used by Polars' tests")


@pytest.fixture(autouse=True)
def _headrace(request, monkeypatch):
    if not request.config.getoption("--headrace-off"):
        engine = RecordingEngine(device=os.environ.get("HEADRACE_TEST_DEVICE", "cpu"))
        pl.Config.set_engine_affinity(engine)
        if request.config.getoption("--headrace-eager"):
            _send_eager_calls(engine, monkeypatch)
    yield
    pl.Config.set_engine_affinity(None)


def pytest_collection_modifyitems(config, items):
    lines = config.getoption("--headrace-record").read_text().splitlines()
    done = {json.loads(line)["test"] for line in lines}
    items[:] = [item for item in items if item.nodeid not in done]


def _record(item, error, reasons):
    with item.config.getoption("--headrace-record").open("a") as record:
        record.write(json.dumps({"test": item.nodeid, "error": error, "reasons": reasons}) + "\n")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    _reasons.clear()
    _record(item, "the process ended during the test", [None])
    faulthandler.dump_traceback_later(SECONDS_PER_TEST, exit=True, file=sys.__stderr__)
    return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" or (call.when == "setup" and not report.passed):
        error = str(getattr(getattr(report.longrepr, "reprcrash", None), "message", report.longrepr))
        _record(item, error[:1000] if report.failed else None, [] if report.skipped else _reasons)
    return report
