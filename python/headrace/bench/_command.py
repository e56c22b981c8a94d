"""`headrace bench`: from the parsed arguments to the report."""

import argparse
import dataclasses
from importlib.util import find_spec

from . import _groupby, _join, _machine, _pdsh, _report
from ._arguments import ENGINES, require
from ._measure import Judge, measure, save_answers
from ._progress import say
from ._runners import find_device
from ._suite import BenchError, Suite


def run(arguments: argparse.Namespace) -> int:
    """Returns the exit status. Mistakes in the arguments are found before the slow work starts."""
    engines = _engines(arguments.engines)
    _check_outputs(arguments)
    options = {"device": arguments.device, "device_limit": arguments.device_limit}
    device = options["device"] = find_device(options) if "headrace" in engines else None

    suite = _suite(arguments)
    if arguments.save_answers:
        save_answers(suite, arguments.save_answers)
    outcomes = measure(suite, engines, arguments.mode, arguments.repeats, options, Judge(suite, arguments.answers))

    report = _report.Report(suite, arguments.mode, arguments.repeats, device, _machine.describe(engines), outcomes)
    _report.show(report)
    if arguments.json:
        _report.save_json(report, arguments.json)
    if arguments.plot:
        _report.save_plot(report, arguments.plot)
    return 1 if report.problems() else 0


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
