"""`headrace bench`: from the parsed arguments to the report."""

import argparse
import dataclasses
from importlib.util import find_spec

from . import _groupby, _join, _machine, _overhead, _pdsh, _report
from ._arguments import ENGINES, require
from ._link import Link
from ._measure import Judge, measure, save_answers, warm_page_cache
from ._progress import say
from ._runners import find_device
from ._suite import BenchError, Suite


def run(arguments: argparse.Namespace) -> int:
    """Returns the exit status. Mistakes in the arguments are found before the slow work starts."""
    _check_outputs(arguments)
    if arguments.suite == "overhead":
        return _overhead.run(arguments.rows, arguments.json)
    engines = _engines(arguments.engines)
    options = {"device": arguments.device, "device_limit": arguments.device_limit}
    device = options["device"] = find_device(options) if "headrace" in engines else None

    suite = _suite(arguments)
    if arguments.save_answers:
        save_answers(suite, arguments.save_answers)
    judge = Judge(suite, arguments.answers or arguments.save_answers)
    warm_page_cache(suite)
    link = Link.measure(device, max(suite.paths(), key=lambda path: path.stat().st_size)) if device else None
    setting = _report.Setting(suite, arguments.repeats, device, link, _machine.describe(engines))

    # Each mode is shown and saved as it ends, so that an interrupted run keeps what it measured.
    reports = []
    for mode, outcomes in measure(suite, engines, arguments.mode, arguments.repeats, options, judge):
        reports.append(_report.Report(setting, mode, outcomes))
        if len(reports) == 1:
            _report.show_setting(setting)
        _report.show(reports[-1])
        if arguments.json:
            _report.save_json(setting, reports, arguments.json)
    if arguments.plot:
        _report.save_plot(reports, arguments.plot)
    return 1 if any(report.problems() for report in reports) else 0


def _engines(chosen: list[str] | None) -> list[str]:
    if chosen is None and find_spec("duckdb") is None:
        say("DuckDB is not installed, so it is left out.")
        return [engine for engine in ENGINES if engine != "duckdb"]
    if chosen and "duckdb" in chosen:
        require("duckdb")
    return chosen or list(ENGINES)


def _check_outputs(arguments: argparse.Namespace) -> None:
    for path in (arguments.json, arguments.plot):
        if path and not path.parent.is_dir():
            raise BenchError(f"cannot write {path}: its folder does not exist")
    if arguments.plot:
        require("matplotlib")
        if arguments.plot.suffix not in (".png", ".svg", ".pdf"):
            raise BenchError(f"cannot write {arguments.plot}: a chart's name ends in .png, .svg or .pdf")


def _suite(arguments: argparse.Namespace) -> Suite:
    if arguments.suite == "pdsh":
        suite = _pdsh.suite(arguments.data, arguments.scale, arguments.prices, arguments.compression)
    else:
        make = _groupby.suite if arguments.suite == "groupby" else _join.suite
        suite = make(arguments.data, arguments.rows, arguments.compression)
    numbers = arguments.queries or suite.queries
    if not set(numbers) <= set(suite.queries):
        raise BenchError(f"the queries of {arguments.suite} are numbered from 1 to {len(suite.queries)}")
    return dataclasses.replace(suite, queries={number: suite.queries[number] for number in numbers})
